use super::Text;

pub(super) const MAX_ID_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ValueError {
    #[error("an id cannot be empty")]
    EmptyId,
    #[error("an id can have at most {MAX_ID_BYTES} bytes")]
    LongId,
    #[error("an id cannot contain control characters")]
    ControlInId,
    #[error("{0:?} is not an exact decimal such as 1250.50")]
    NotMoney(Text),
    #[error("{found:?} is not one of {}", .known.join(", "))]
    UnknownName { found: Text, known: &'static [&'static str] },
    #[error("{0:?} is neither an IANA nor a Windows time zone")]
    UnknownZone(Text),
    #[error("{0:?} is not a reference of the form domain~~type~~id")]
    NotAReference(Text),
    #[error("{0:?} is not an id that Docket gave out")]
    ForeignId(Text),
}
