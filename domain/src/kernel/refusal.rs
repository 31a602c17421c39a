//! Why Docket will not do what it was asked. Each feature has an enum of its own reasons, and a [`Refusal`] can hold any
//! of them, so no list of all reasons is needed. A refusal ends the whole decision, and nothing of it is recorded.

use std::{any::Any, error::Error, fmt, sync::Arc};

use crate::values::{Text, ValueError};

pub trait Reason: Error + Any + Send + Sync {
    /// What clients see as `extensions.code`.
    fn code(&self) -> &'static str;
}

/// Declares an enum of [`Reason`]s. A variant's name, in capitals, is its code.
macro_rules! refusals {
    ($(#[$doc:meta])* $name:ident { $($body:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
        #[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
        pub enum $name { $($body)* }

        impl $crate::kernel::Reason for $name {
            fn code(&self) -> &'static str {
                self.into()
            }
        }
    };
}
pub(crate) use refusals;

refusals!(CommonRefusal {
    #[error("{0}")]
    InvalidInput(Text),
    #[error("{0}")]
    Forbidden(Text),
    #[error("this would set off more than {0} events at once")]
    CascadeTooLong(usize),
    #[error("Docket has given out every 32-bit id")]
    IdsExhausted,
    #[error("Docket is not wired for {0}")]
    Failed(Text),
});

#[derive(Clone, Debug)]
pub struct Refusal(Arc<dyn Reason>);

impl Refusal {
    pub fn invalid(why: impl Into<Text>) -> Self {
        CommonRefusal::InvalidInput(why.into()).into()
    }

    pub fn forbidden(why: impl Into<Text>) -> Self {
        CommonRefusal::Forbidden(why.into()).into()
    }

    pub fn code(&self) -> &'static str {
        self.0.code()
    }

    /// The reason, if it is one of that enum's.
    pub fn reason<R: Reason>(&self) -> Option<&R> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl<R: Reason> From<R> for Refusal {
    fn from(reason: R) -> Self {
        Self(Arc::new(reason))
    }
}

impl Reason for ValueError {
    fn code(&self) -> &'static str {
        "INVALID_INPUT"
    }
}

/// Equal if a client could not tell them apart.
impl PartialEq for Refusal {
    fn eq(&self, other: &Self) -> bool {
        self.code() == other.code() && self.to_string() == other.to_string()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, formatter)
    }
}

impl Error for Refusal {}
