use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Text, ValueError, kernel::Subject, values::text_ids};

text_ids!(
    /// In Zendesk.
    TicketId
);

/// `workitem:67890/2` is the second exception of work item 67890.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ExceptionId {
    pub subject: Subject,
    pub number: u32,
}

impl fmt::Display for ExceptionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.subject, self.number)
    }
}

impl FromStr for ExceptionId {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let parts = text.rsplit_once('/');
        let id = parts
            .and_then(|(subject, number)| Some(Self { subject: subject.parse().ok()?, number: number.parse().ok()? }));
        id.ok_or_else(|| ValueError::ForeignId(Text::excerpt(text)))
    }
}

crate::values::stored_as_text!(ExceptionId);
