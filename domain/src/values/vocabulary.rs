use super::{Text, ValueError};

/// An enum whose names people type: letter case, spaces, `-` and `_` do not matter.
pub trait Vocabulary: strum::VariantArray + strum::VariantNames + Copy {
    fn from_name(name: &str) -> Result<Self, ValueError> {
        let names = <Self as strum::VariantNames>::VARIANTS;
        std::iter::zip(names, <Self as strum::VariantArray>::VARIANTS)
            .find_map(|(known, value)| same_name(known, name).then_some(*value))
            .ok_or_else(|| ValueError::UnknownName { found: Text::excerpt(name), known: names })
    }
}

impl<T: strum::VariantArray + strum::VariantNames + Copy> Vocabulary for T {}

pub(crate) fn same_name(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b" _-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(left).eq(letters(right))
}

/// Declares a stored enum that is also a [`Vocabulary`].
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($body:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray, strum::VariantNames)]
        $(#[$doc])*
        pub enum $name { $($body)* }
    };
}
pub(crate) use vocabulary;
