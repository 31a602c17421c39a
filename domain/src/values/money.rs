use std::{fmt, str::FromStr};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Text, ValueError, stored_as_text};

/// An exact decimal that keeps its scale, stored as a string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Money(Decimal);

impl Money {
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// Without zeros at the end of its fraction.
    pub fn normalized(self) -> Self {
        Self(self.0.normalize())
    }
}

impl FromStr for Money {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let digits = text.trim();
        let parsed = match digits.contains(['e', 'E']) {
            true => Decimal::from_scientific(digits),
            false => Decimal::from_str_exact(digits),
        };
        parsed.map(Self).map_err(|_| ValueError::NotMoney(Text::excerpt(text)))
    }
}

stored_as_text!(Money);

impl fmt::Display for Money {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
