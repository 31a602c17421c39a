//! Values that are checked once, where they enter, and are safe to store afterwards.

mod error;
mod id;
pub mod json;
mod money;
pub mod path;
mod person_id;
mod text;
mod time;
mod vocabulary;
mod wording;

pub use error::ValueError;
pub use id::{AsId, FIRST_OWN_ID, Id, IdOrigin};
pub(crate) use id::{number_ids, text_ids, wraps_id};
pub use money::Money;
pub use person_id::PersonId;
pub(crate) use person_id::{in_lower_case, with_guid_in_lower_case};
pub use text::Text;
pub(crate) use text::{reads_as_str, stored_as_text};
pub use time::{Latest, parse_time, to_stored_time};
pub use vocabulary::Vocabulary;
pub(crate) use vocabulary::{same_name, vocabulary};
pub(crate) use wording::{listed, lower, with};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_or_inexact_amounts_are_refused() {
        for text in ["1,500", "$5", "", "NaN", "1e400", "0.00000000000000000000000000000001"] {
            assert_eq!(text.parse::<Money>(), Err(ValueError::NotMoney(text.into())));
        }
    }

    #[test]
    fn ids_are_trimmed_and_bounded() {
        assert_eq!(" 42 ".parse(), Ok(Id::fixed("42")));
        assert_eq!("4\u{0}2".parse::<Id>(), Err(ValueError::ControlInId));
        assert_eq!("9".repeat(201).parse::<Id>(), Err(ValueError::LongId));
    }
}
