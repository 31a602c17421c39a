use std::fmt;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// Free text. NUL becomes U+FFFD, because PostgreSQL cannot hold it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Text(pub(super) SmolStr);

impl Text {
    /// The start of `text`, for quoting input of any length in an error.
    pub fn excerpt(text: &str) -> Self {
        Self::excerpt_of(text, 80)
    }

    pub(crate) fn excerpt_of(text: &str, characters: usize) -> Self {
        text.chars().take(characters).collect::<String>().into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(if text.contains('\0') { text.replace('\0', "\u{FFFD}").into() } else { text.into() })
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, formatter)
    }
}

macro_rules! reads_as_str {
    ($($name:ty),*) => {$(
        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    )*};
}
pub(crate) use reads_as_str;
reads_as_str!(Text);

/// The conversions that `#[serde(into = "String", try_from = "String")]` needs.
macro_rules! stored_as_text {
    ($name:ty) => {
        impl TryFrom<String> for $name {
            type Error = <Self as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    };
}
pub(crate) use stored_as_text;
