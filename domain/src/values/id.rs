//! Ids. Each kind has a type of its own, so that one cannot be passed for another.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Text, ValueError, error::MAX_ID_BYTES, text::reads_as_str};

/// Docket numbers its own articles, proposals and calls from here.
pub const FIRST_OWN_ID: i32 = 1_000_000_000;

/// A name or an identifier that was chosen outside Docket, short enough for any index.
/// The empty default belongs to aggregates that have no event yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(SmolStr);

impl Id {
    /// For names written in Docket's own source.
    pub fn fixed(name: &'static str) -> Self {
        Self(SmolStr::new_static(name))
    }
}

impl FromStr for Id {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        match text.trim() {
            "" => Err(ValueError::EmptyId),
            id if id.len() > MAX_ID_BYTES => Err(ValueError::LongId),
            id if id.contains(char::is_control) => Err(ValueError::ControlInId),
            id => Ok(Self(id.into())),
        }
    }
}

impl From<Id> for Text {
    fn from(id: Id) -> Self {
        Self(id.0)
    }
}

reads_as_str!(Id);

/// An id of any kind, to and from its text.
pub trait AsId: Sized {
    fn to_id(&self) -> Id;
    fn from_id(id: &Id) -> Option<Self>;
}

/// Declares ids that are text. They are stored as that text.
macro_rules! text_ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name($crate::values::Id);

        impl From<$crate::values::Id> for $name {
            fn from(id: $crate::values::Id) -> Self {
                Self(id)
            }
        }

        $crate::values::wraps_id!($name);
    )*};
}
pub(crate) use text_ids;

/// For a type that holds an [`Id`], and is made from one.
macro_rules! wraps_id {
    ($name:ident) => {
        impl $name {
            /// For names written in Docket's own source.
            pub fn fixed(name: &'static str) -> Self {
                $crate::values::Id::fixed(name).into()
            }

            pub fn id(&self) -> &$crate::values::Id {
                &self.0
            }
        }

        impl $crate::values::AsId for $name {
            fn to_id(&self) -> $crate::values::Id {
                self.0.clone()
            }

            fn from_id(id: &$crate::values::Id) -> Option<Self> {
                Some(id.clone().into())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::values::ValueError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse::<$crate::values::Id>().map(Self::from)
            }
        }

        impl From<$name> for $crate::values::Text {
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }

        $crate::values::reads_as_str!($name);
    };
}
pub(crate) use wraps_id;

/// Who gave out a numeric id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdOrigin {
    Docket,
    AnotherSystem,
}

/// Declares ids that are numbers, which Docket and other systems take from separate ranges.
macro_rules! number_ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub i32);

        impl $name {
            pub fn origin(self) -> $crate::values::IdOrigin {
                match self.0 {
                    $crate::values::FIRST_OWN_ID.. => $crate::values::IdOrigin::Docket,
                    _ => $crate::values::IdOrigin::AnotherSystem,
                }
            }
        }

        impl From<i32> for $name {
            fn from(number: i32) -> Self {
                Self(number)
            }
        }

        impl $crate::values::AsId for $name {
            fn to_id(&self) -> $crate::values::Id {
                self.0.into()
            }

            fn from_id(id: &$crate::values::Id) -> Option<Self> {
                id.parse().ok()
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}
pub(crate) use number_ids;

impl From<i32> for Id {
    fn from(number: i32) -> Self {
        Self(number.to_string().into())
    }
}
