use std::{fmt, str::FromStr};

use crate::{ArticleId, Text, ValueError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepId {
    pub article: ArticleId,
    /// From 1.
    pub number: i32,
}

impl fmt::Display for StepId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.article, self.number)
    }
}

impl FromStr for StepId {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let parts = text.split_once('/');
        let id = parts
            .and_then(|(article, number)| Some(Self { article: article.parse().ok()?, number: number.parse().ok()? }));
        id.ok_or_else(|| ValueError::ForeignId(Text::excerpt(text)))
    }
}
