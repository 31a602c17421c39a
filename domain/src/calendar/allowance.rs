use std::{fmt, str::FromStr};

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};

use crate::Text;

const LONGEST: SignedDuration = SignedDuration::from_hours(366 * 24);

/// A length of time as a rule states it: `90m`, `1h 30m`, `2 hours`, `3d`, or `9bh` of business hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Allowance {
    pub length: SignedDuration,
    pub business: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AllowanceError {
    #[error("{0:?} is not a length of time: write it like \"90m\", \"1h 30m\", \"3 days\" or \"9bh\"")]
    Unreadable(Text),
    #[error("{0:?} is not between zero and 366 days")]
    OutOfRange(Text),
}

impl FromStr for Allowance {
    type Err = AllowanceError;

    fn from_str(text: &str) -> Result<Self, AllowanceError> {
        let lower = text.trim().to_lowercase();
        let plain = lower.replace("business hour", "hour").replace("bh", "h");
        let business = plain != lower;
        let span = plain.parse::<Span>().ok().filter(|span| !business || span.get_days() + span.get_weeks() == 0);
        let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        match length.ok_or_else(|| AllowanceError::Unreadable(Text::excerpt(text)))? {
            length if length.is_negative() || length > LONGEST => Err(AllowanceError::OutOfRange(Text::excerpt(text))),
            length => Ok(Self { length: SignedDuration::from_millis(length.as_millis() as i64), business }),
        }
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.business {
            return write!(formatter, "{:#}", self.length);
        }
        let hours = self.length.as_hours();
        match self.length - SignedDuration::from_hours(hours) {
            SignedDuration::ZERO => write!(formatter, "{hours}bh"),
            rest => write!(formatter, "{hours}bh {rest:#}"),
        }
    }
}

crate::values::stored_as_text!(Allowance);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_as_people_write_them_and_survive_storing() {
        let cases = [
            ("90m", 90, false),
            ("1h 30m", 90, false),
            ("1.5H", 90, false),
            (" 2 hours ", 120, false),
            ("3d", 4320, false),
            ("9bh", 540, true),
            ("0.5bh", 30, true),
            ("2 business hours", 120, true),
        ];
        for (text, minutes, business) in cases {
            let expected = Allowance { length: SignedDuration::from_mins(minutes), business };
            assert_eq!(text.parse(), Ok(expected), "{text}");
            assert_eq!(expected.to_string().parse(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn unclear_lengths_are_refused() {
        for text in ["2", "", "1 month", "2 business days", "1d 2bh", "-1h", "400d", "soon"] {
            assert!(text.parse::<Allowance>().is_err(), "{text}");
        }
    }
}
