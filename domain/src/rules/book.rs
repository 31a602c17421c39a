use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Id, Refusal, Text,
    kernel::{Decider, cqrs_aggregate, events, only_if, refusals},
    values::with,
};

/// Stands before an own field's name among the rules that a version has changed.
pub(crate) const FIELD_CHANGE: &str = "fields.";

/// The rule document in force. Version 0 is a log that has none yet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RuleBook {
    pub version: u32,
    pub source: Text,
    pub reason: Option<Text>,
    pub published_at: Timestamp,
    /// When each rule last changed.
    pub changes: BTreeMap<Id, RuleChange>,
    /// Whether the log began in format 1, and has been upgraded.
    pub is_upgraded: bool,
    /// The own fields that are new or changed, until they have been read from all earlier messages.
    pub unfilled: BTreeSet<Id>,
    /// The last version that added to those, and its time.
    pub fields_changed: (u32, Timestamp),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RuleChange {
    pub version: u32,
    pub at: Timestamp,
    pub backfill: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Publish {
    pub source: Text,
    pub reason: Option<Text>,
    /// The version that the author edited; if another is in force, the publication is refused.
    pub replaces: Option<u32>,
    /// Who published it from which file, so that they can publish that file again.
    pub working_copy: Option<Text>,
    /// Open tickets also for breaches that exist only because a changed rule reaches into the past.
    pub backfill: bool,
}

pub enum RuleBookCommand {
    /// `changed` are the rules that could now judge the past differently.
    Publish {
        publish: Publish,
        changed: Vec<Id>,
        at: Timestamp,
    },
    Upgrade {
        format: u32,
        judged_until: Timestamp,
        new_defaults: bool,
    },
    /// With the version whose fields are filled.
    EndFilling(u32),
}

refusals!(RulesRefusal {
    #[error("the rules are at version {current}, not {expected}: someone published in between")]
    RulesChanged { expected: u32, current: u32 },
});

events!(RuleBookEvent of RuleBook, "Rules" {
    Published { version: u32, source: Text, reason: Option<Text>, working_copy: Option<Text>, changed: Vec<Id>, backfill: bool, at: Timestamp },
    Upgraded { format: u32, judged_until: Timestamp, new_defaults: bool },
    FieldsFilled { version: u32 },
});

impl RuleBook {
    pub fn last_change(&self, rule: &Id) -> RuleChange {
        self.changes.get(rule).copied().unwrap_or_default()
    }

    pub(crate) fn last_change_of_field(&self, field: &Id) -> RuleChange {
        format!("{FIELD_CHANGE}{field}").parse().map(|name| self.last_change(&name)).unwrap_or_default()
    }

    pub(super) fn would_change(&self, publish: &Publish) -> Result<bool, RulesRefusal> {
        match publish.replaces {
            _ if publish.source == self.source && self.version > 0 => Ok(false),
            Some(expected) if expected != self.version => {
                Err(RulesRefusal::RulesChanged { expected, current: self.version })
            }
            _ => Ok(true),
        }
    }
}

cqrs_aggregate!(RuleBook as "RuleBook": RuleBookCommand => RuleBookEvent);

impl Decider for RuleBook {
    type Key = Id;

    fn decide(&self, command: RuleBookCommand) -> Result<Vec<RuleBookEvent>, Refusal> {
        match command {
            RuleBookCommand::Publish { publish, changed, at } => {
                let (is_new, version) = (self.would_change(&publish)?, self.version + 1);
                let Publish { source, reason, working_copy, backfill, .. } = publish;
                only_if(
                    is_new,
                    RuleBookEvent::Published { version, source, reason, working_copy, changed, backfill, at },
                )
            }
            RuleBookCommand::Upgrade { format, judged_until, new_defaults } => {
                Ok(vec![RuleBookEvent::Upgraded { format, judged_until, new_defaults }])
            }
            RuleBookCommand::EndFilling(version) => only_if(
                version == self.fields_changed.0 && !self.unfilled.is_empty(),
                RuleBookEvent::FieldsFilled { version },
            ),
        }
    }

    fn evolve(&mut self, event: &RuleBookEvent) {
        match event.clone() {
            RuleBookEvent::Published { version, source, reason, changed, backfill, at, .. } => {
                (self.version, self.source, self.reason, self.published_at) = (version, source, reason, at);
                for field in changed.iter().filter_map(|name| name.strip_prefix(FIELD_CHANGE)?.parse().ok()) {
                    self.unfilled.insert(field);
                    self.fields_changed = (version, at);
                }
                self.changes.extend(changed.into_iter().map(|rule| (rule, RuleChange { version, at, backfill })));
            }
            RuleBookEvent::FieldsFilled { .. } => self.unfilled.clear(),
            // Facts are read differently from here on, which is like a change to every rule.
            RuleBookEvent::Upgraded { judged_until, new_defaults, .. } => {
                self.is_upgraded = true;
                for change in self.changes.values_mut().filter(|change| new_defaults || change.at < judged_until) {
                    *change = RuleChange { at: judged_until, backfill: false, ..*change };
                }
            }
        }
    }

    fn sentence(_: &Id, event: &RuleBookEvent) -> String {
        match event {
            RuleBookEvent::Published { version, reason, .. } => {
                format!("Version {version} of the rules was published{}", with(": ", reason))
            }
            RuleBookEvent::FieldsFilled { version } => {
                format!("The fields of version {version} of the rules were read from all earlier messages")
            }
            RuleBookEvent::Upgraded { format, judged_until, .. } => format!(
                "The log was upgraded to format {format}; a breach from before {judged_until:.0} gets no new ticket"
            ),
        }
    }
}
