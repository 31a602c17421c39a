use std::collections::{BTreeMap, BTreeSet};

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{
    CustomerId, ExceptionType, FacilityId, Id, ProviderId, RoleId, Text, WorkItemId,
    rules::Value,
    values::vocabulary,
    work_items::{OwnFields, Priority},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub work_items: u64,
    pub facts: u64,
    pub exceptions: BTreeMap<ExceptionType, TypeReport>,
    /// Each exception that is added, removed or moved.
    pub differences: Vec<Difference>,
    pub approvals: Approvals,
    /// The draft's own fields.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<Id, FieldReport>,
    /// By customer, contract and team. Empty unless one of the books has contracts or routes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub load: BTreeMap<Dimension, BTreeMap<String, TeamLoad>>,
}

/// What dispatchers would have had to do. Escalations go by the claims that really happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TeamLoad {
    pub exceptions: Load,
    pub warnings: Load,
    pub escalations: Load,
    /// Those of exceptions that were never really raised, so that nobody could claim them.
    pub unclaimable: Load,
}

impl TeamLoad {
    pub fn add(&mut self, other: Self) {
        let ours = [&mut self.exceptions, &mut self.warnings, &mut self.escalations, &mut self.unclaimable];
        std::iter::zip(ours, [other.exceptions, other.warnings, other.escalations, other.unclaimable])
            .for_each(|(ours, theirs)| ours.add(theirs));
    }
}

impl Load {
    fn add(&mut self, other: Self) {
        (self.baseline, self.scenario) = (self.baseline + other.baseline, self.scenario + other.scenario);
    }
}

/// Counts of work items.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldReport {
    pub with_value: u64,
    pub unreadable: u64,
    /// One of the latter, and the cause there.
    pub example: Option<(WorkItemId, Text)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TypeReport {
    #[serde(flatten)]
    pub counts: Counts,
    /// The work items for which the draft's rule could not be evaluated.
    #[serde(default)]
    pub failures: u64,
    /// Work items without a facility or provider are under the empty name.
    pub by: BTreeMap<Dimension, BTreeMap<String, Counts>>,
    /// The same for the draft's own fields. A list counts under each of its values.
    #[serde(default, rename = "byField", skip_serializing_if = "BTreeMap::is_empty")]
    pub by_field: BTreeMap<Id, BTreeMap<String, Counts>>,
}

vocabulary!(
    #[serde(rename_all = "lowercase")]
    Dimension { Week, Priority, Facility, Provider, Customer, Contract, Team }
);
vocabulary!(
    #[serde(rename_all = "lowercase")]
    #[strum(serialize_all = "lowercase")]
    Effect { Added, Removed, Moved }
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub baseline: u64,
    pub scenario: u64,
    pub added: u64,
    pub removed: u64,
    pub moved: u64,
    /// Of `baseline` and `scenario`, those that are open at the end.
    pub baseline_open: u64,
    pub scenario_open: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub effect: Effect,
    #[serde(flatten)]
    pub case: Case,
}

/// One breach, as either rule book sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    pub work_item_id: WorkItemId,
    #[serde(rename = "type")]
    pub kind: ExceptionType,
    pub baseline_due_at: Option<Timestamp>,
    pub scenario_due_at: Option<Timestamp>,
    /// The Monday, in the rule book's zone, of the first of those times.
    pub week: Date,
    pub priority: Priority,
    pub facility_id: Option<FacilityId>,
    pub service_provider_id: Option<ProviderId>,
    #[serde(default)]
    pub customer_id: Option<CustomerId>,
    /// Under the baseline and the scenario. A side that does not raise it has the other's.
    #[serde(default)]
    pub contracts: [Option<Id>; 2],
    #[serde(default)]
    pub teams: [Option<RoleId>; 2],
    /// Its groups under each of the draft's own fields that has a value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<Id, Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Approvals {
    pub rerouted: Vec<Rerouting>,
    /// The steps planned for each. A denial would have ended some articles sooner.
    pub roles: BTreeMap<RoleId, Load>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rerouting {
    pub subject: String,
    pub baseline: String,
    pub scenario: String,
}

/// A count under each book.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub baseline: u64,
    pub scenario: u64,
}

impl Counts {
    pub fn differ(&self) -> bool {
        self.added + self.removed + self.moved > 0
    }

    fn add(&mut self, other: Self) {
        self.baseline += other.baseline;
        self.scenario += other.scenario;
        self.added += other.added;
        self.removed += other.removed;
        self.moved += other.moved;
        self.baseline_open += other.baseline_open;
        self.scenario_open += other.scenario_open;
    }
}

/// A field may have a value of its own for each work item, and the whole report is kept in memory.
const MAX_FIELD_GROUPS: usize = 1000;
const TOO_MANY: &str = "(over 1,000 values)";

fn limit(groups: &mut BTreeMap<String, Counts>) {
    if groups.len() > MAX_FIELD_GROUPS || (groups.len() > 1 && groups.contains_key(TOO_MANY)) {
        let mut all = Counts::default();
        groups.values().for_each(|counts| all.add(*counts));
        *groups = [(TOO_MANY.into(), all)].into();
    }
}

/// A time counts under its day in UTC, or each would be a group of its own.
pub(super) fn groups_of(value: &Value) -> Option<Vec<String>> {
    let groups = match value.readable()? {
        Value::Structure(list) => Vec::from_iter(serde_json::from_str::<BTreeSet<String>>(list).ok()?),
        Value::Time(time) => vec![time.strftime("%F").to_string()],
        Value::Number(number) => vec![number.normalized().to_string()],
        other => vec![other.in_words()],
    };
    Some(groups).filter(|groups| !groups.is_empty())
}

fn add_groups<K: Ord>(ours: &mut BTreeMap<K, BTreeMap<String, Counts>>, theirs: BTreeMap<K, BTreeMap<String, Counts>>) {
    for (grouping, groups) in theirs {
        let known = ours.entry(grouping).or_default();
        groups.into_iter().for_each(|(group, counts)| known.entry(group).or_default().add(counts));
    }
}

impl Report {
    pub(super) fn count_value(&mut self, field: &Id, item: &WorkItemId, value: Option<&Value>) {
        let Some(value) = value else { return };
        let counts = self.fields.entry(field.clone()).or_default();
        if let Value::Unreadable(cause) = value {
            counts.unreadable += 1;
            counts.example.get_or_insert_with(|| (item.clone(), cause.clone()));
        } else {
            counts.with_value += 1;
        }
    }

    pub(super) fn count(&mut self, case: Case, fields: &OwnFields, [baseline_open, scenario_open]: [bool; 2]) {
        let effect = match (case.baseline_due_at, case.scenario_due_at) {
            (None, _) => Some(Effect::Added),
            (_, None) => Some(Effect::Removed),
            (old, new) => (old != new).then_some(Effect::Moved),
        };
        let is = |wanted| u64::from(effect == Some(wanted));
        let one = Counts {
            baseline: 1 - is(Effect::Added),
            scenario: 1 - is(Effect::Removed),
            added: is(Effect::Added),
            removed: is(Effect::Removed),
            moved: is(Effect::Moved),
            baseline_open: baseline_open.into(),
            scenario_open: scenario_open.into(),
        };
        let name = |id: Option<&str>| id.unwrap_or_default().to_owned();
        let of_type = self.exceptions.entry(case.kind.clone()).or_default();
        of_type.counts.add(one);
        for (dimension, group) in [
            (Dimension::Week, case.week.to_string()),
            (Dimension::Priority, case.priority.to_string()),
            (Dimension::Facility, name(case.facility_id.as_deref())),
            (Dimension::Provider, name(case.service_provider_id.as_deref())),
            (Dimension::Customer, name(case.customer_id.as_deref())),
        ] {
            of_type.by.entry(dimension).or_default().entry(group).or_default().add(one);
        }
        let old = Counts { baseline: one.baseline, baseline_open: one.baseline_open, ..Counts::default() };
        for (side, counts) in [old, Counts { baseline: 0, baseline_open: 0, ..one }].into_iter().enumerate() {
            for (dimension, group) in
                [(Dimension::Contract, case.contracts[side].as_deref()), (Dimension::Team, case.teams[side].as_deref())]
            {
                of_type.by.entry(dimension).or_default().entry(name(group)).or_default().add(counts);
            }
        }
        for field in &fields.0 {
            let groups = of_type.by_field.entry(field.name.clone()).or_default();
            for group in case.fields.get(&field.name).map_or(&[String::new()][..], |groups| groups) {
                groups.entry(group.clone()).or_default().add(one);
            }
        }
        self.differences.extend(effect.map(|effect| Difference { effect, case }));
    }

    /// Takes in the report on other subjects.
    pub fn merge(&mut self, other: Self) {
        (self.work_items, self.facts) = (self.work_items + other.work_items, self.facts + other.facts);
        for (kind, theirs) in other.exceptions {
            let ours = self.exceptions.entry(kind).or_default();
            ours.counts.add(theirs.counts);
            ours.failures += theirs.failures;
            add_groups(&mut ours.by, theirs.by);
            add_groups(&mut ours.by_field, theirs.by_field);
            ours.by_field.values_mut().for_each(limit);
        }
        for (name, theirs) in other.fields {
            let ours = self.fields.entry(name).or_default();
            (ours.with_value, ours.unreadable) =
                (ours.with_value + theirs.with_value, ours.unreadable + theirs.unreadable);
            ours.example = ours.example.take().or(theirs.example);
        }
        self.differences.extend(other.differences);
        self.approvals.rerouted.extend(other.approvals.rerouted);
        for (role, load) in other.approvals.roles {
            self.approvals.roles.entry(role).or_default().add(load);
        }
        for (dimension, groups) in other.load {
            let ours = self.load.entry(dimension).or_default();
            groups.into_iter().for_each(|(group, load)| ours.entry(group).or_default().add(load));
        }
    }
}
