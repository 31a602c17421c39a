//! A person's id, in the one spelling under which Docket compares and stores it.

use serde::{Deserialize, Serialize};

use super::{AsId, Id, wraps_id};

/// An email address or a GUID names one person in any letter case, so it is held in lower case. Other ids are exact.
/// Stored ids pass through the same conversion as they are read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Id")]
pub struct PersonId(Id);

impl PersonId {
    pub fn ignores_case(&self) -> bool {
        is_email_address(self) || is_guid(self)
    }
}

/// Letters that only resemble another, such as the Kelvin sign, stay as they are: they must not name someone else.
pub(crate) fn in_lower_case(text: &str) -> String {
    let lower = |letter: char| {
        let is_its_pair = |lower: &char| lower.len_utf8() == letter.len_utf8() && lower.to_uppercase().eq([letter]);
        letter.to_lowercase().next().filter(is_its_pair).unwrap_or(letter)
    };
    text.chars().map(lower).collect()
}

fn is_email_address(id: &str) -> bool {
    id.rsplit_once('@').is_some_and(|(name, domain)| !name.is_empty() && !domain.is_empty())
}

/// With or without hyphens and braces, as .NET writes them.
fn is_guid(id: &str) -> bool {
    let bare = id.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(id);
    (bare.split('-').map(str::len).eq([8, 4, 4, 4, 12]) || bare.split('-').map(str::len).eq([32]))
        && bare.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// .NET and SQL Server write the same GUID in different letter cases.
pub(crate) fn with_guid_in_lower_case<T: AsId + From<Id>>(id: &T) -> T {
    let id = id.to_id();
    if is_guid(&id) { PersonId::from(id).0 } else { id }.into()
}

impl From<Id> for PersonId {
    fn from(id: Id) -> Self {
        match Self(id) {
            person if person.ignores_case() => Self(in_lower_case(&person).parse().unwrap_or(person.0)),
            exact => exact,
        }
    }
}

wraps_id!(PersonId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_email_addresses_and_guids_ignore_letter_case() {
        for (given, held) in [
            (" Sam@Example.com", "sam@example.com"),
            ("JÖRG@Example.de", "jörg@example.de"),
            ("3F2504E0-4F89-11D3-9A0C-0305E82C3301", "3f2504e0-4f89-11d3-9a0c-0305e82c3301"),
            ("{3F2504E0-4F89-11D3-9A0C-0305E82C3301}", "{3f2504e0-4f89-11d3-9a0c-0305e82c3301}"),
            ("3F2504E04F8911D39A0C0305E82C3301", "3f2504e04f8911d39a0c0305e82c3301"),
            ("\u{212A}im@example.com", "\u{212A}im@example.com"),
            ("Sam", "Sam"),
            ("@Sam", "@Sam"),
            ("00uA1bCdEfGh", "00uA1bCdEfGh"),
        ] {
            assert_eq!(&*given.parse::<PersonId>().unwrap(), held);
            assert_eq!(&*serde_json::from_value::<PersonId>(given.trim().into()).unwrap(), held);
        }
    }
}
