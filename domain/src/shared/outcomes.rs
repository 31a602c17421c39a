//! How approvals and notices end. Work items and proposals record these too.

use serde::{Deserialize, Serialize};

use crate::{
    ArticleId, PersonId, Text,
    values::{lower, vocabulary, with},
};

vocabulary!(ArticleStatus { Pending, Held, Returned, Authorized, Denied, Expired, Cancelled });
vocabulary!(Channel { Email, Sms, Push });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NotificationOutcome {
    pub article_id: ArticleId,
    pub step: Option<i32>,
    pub person: PersonId,
    /// Unset if the person has none.
    pub channel: Option<Channel>,
    pub delivered: bool,
    pub reason: Option<Text>,
}

impl NotificationOutcome {
    pub(crate) fn is_about_same_approver(&self, other: &Self) -> bool {
        (self.article_id, self.step, &self.person) == (other.article_id, other.step, &other.person)
    }

    pub(crate) fn in_words(&self) -> String {
        let verb = if self.delivered { "reached" } else { "did not reach" };
        format!("{verb} {}{}{}", self.person, with(" by ", &self.channel.map(lower)), with(": ", &self.reason))
    }
}
