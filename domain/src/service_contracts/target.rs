//! How long a rule's condition may hold.

use std::{collections::BTreeMap, fmt};

use serde::Deserialize;
use toml::Spanned;

use crate::{
    calendar::Allowance,
    rules::{Located, Mistake, Written, read_name},
    work_items::Priority,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Target {
    pub is_off: bool,
    /// A contract may leave it to the rule.
    after: Option<Allowance>,
    by_priority: BTreeMap<Priority, Allowance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TargetSection {
    after: Option<Allowance>,
    #[serde(default)]
    after_by_priority: BTreeMap<String, Allowance>,
}

impl Target {
    pub fn new(after: Option<Allowance>, given: &BTreeMap<Written, Allowance>) -> Result<Self, Mistake> {
        let mut by_priority = BTreeMap::new();
        for (priority, allowance) in given {
            if by_priority.insert(read_name::<Priority>(priority)?, *allowance).is_some() {
                return Err(priority.mistake("this priority is given twice"));
            }
        }
        Ok(Self { is_off: false, after, by_priority })
    }

    /// A length of time, `"off"`, or a table with a rule's keys.
    pub(super) fn read(given: &Spanned<toml::Value>) -> Result<Self, Mistake> {
        match given.get_ref() {
            toml::Value::String(text) if text.trim().eq_ignore_ascii_case("off") => {
                Ok(Self { is_off: true, ..Self::default() })
            }
            toml::Value::String(text) => Self::new(Some(given.read(|_| text.parse())?), &BTreeMap::new()),
            toml::Value::Table(table) if !table.is_empty() => {
                let section: TargetSection =
                    given.read(|_| table.clone().try_into().map_err(|error| error.message().to_owned()))?;
                let located =
                    section.after_by_priority.into_iter().map(|(name, one)| (Spanned::new(given.span(), name), one));
                Self::new(section.after, &located.collect())
            }
            _ => Err(given
                .mistake("a target is a time such as \"4bh\", \"off\", or a table with after and after_by_priority")),
        }
    }

    pub fn allowance(&self, priority: Priority) -> Option<Allowance> {
        self.by_priority.get(&priority).copied().or(self.after)
    }

    pub fn counts_business_hours(&self) -> bool {
        self.after.iter().chain(self.by_priority.values()).any(|allowance| allowance.business)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let special = self.by_priority.iter().map(|(priority, allowance)| format!("{allowance} if {priority}"));
        let all = Vec::from_iter(self.after.map(|after| after.to_string()).into_iter().chain(special));
        formatter.write_str(&if self.is_off { "off".into() } else { all.join(" or ") })
    }
}
