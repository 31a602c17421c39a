//! One contract: which work items it covers, and what it promises for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::civil::Date;
use serde::Deserialize;
use toml::Spanned;

use super::Target;
use crate::{
    CustomerId, ExceptionType, Id,
    calendar::Calendar,
    rules::{
        Expected, Expression, FieldValues, Located, Mistake, Unanswered, Variable, Written, date, read_id,
        read_id_or_number, vet,
    },
    work_items::{BusinessHours, ItemState},
};

#[derive(Debug)]
pub struct Contract {
    pub name: Id,
    pub(crate) coverage: Coverage,
    calendar: Option<(Id, Arc<Calendar>)>,
    critical_round_the_clock: bool,
    pub(crate) targets: BTreeMap<ExceptionType, Target>,
    /// For the rules' section to check, which is read later.
    pub(crate) rules_named: Vec<Written>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Coverage {
    /// Empty for any.
    pub customers: BTreeSet<CustomerId>,
    pub when: Option<Expression>,
    from: Option<Date>,
    /// Its last day.
    until: Option<Date>,
}

impl Coverage {
    /// For a customer that both are open to.
    pub(super) fn includes(&self, other: &Self) -> bool {
        self.when.is_none()
            && self.from <= other.from
            && self.until.is_none_or(|ours| other.until.is_some_and(|theirs| theirs <= ours))
    }

    /// All but its customers.
    pub fn conditions(&self) -> impl PartialEq {
        (&self.when, self.from, self.until)
    }
}

impl Contract {
    pub(crate) fn hours<'r>(&'r self, general: &'r Calendar) -> BusinessHours<'r> {
        let calendar = self.calendar.as_ref().map_or(general, |(_, own)| own);
        BusinessHours { calendar, critical_round_the_clock: self.critical_round_the_clock }
    }

    /// For a work item of one of its customers.
    pub(super) fn covers(
        &self,
        general: &Calendar,
        item: &ItemState,
        fields: &FieldValues<ItemState>,
    ) -> Result<bool, Unanswered> {
        let (Coverage { when, from, until, .. }, Some(created_at)) = (&self.coverage, item.created_at) else {
            return Ok(false);
        };
        let day =
            || self.hours(general).calendar.zone_for(item.details.time_zone.as_ref()).to_datetime(created_at).date();
        if from.is_some_and(|from| day() < from) || until.is_some_and(|until| day() > until) {
            return Ok(false);
        }
        when.as_ref().map_or(Ok(true), |when| when.holds_for(fields))
    }

    pub(super) fn differences(&self, old: &Self) -> Vec<String> {
        let ([ours, theirs], calendar) =
            ([self, old].map(|one| &one.coverage), |one: &Self| one.calendar.as_ref().map(|(name, _)| name.clone()));
        let parts = [
            ("customers", ours.customers != theirs.customers),
            ("condition", ours.when != theirs.when),
            ("period", (ours.from, ours.until) != (theirs.from, theirs.until)),
            ("another calendar", calendar(self) != calendar(old)),
            ("how Critical items count", self.critical_round_the_clock != old.critical_round_the_clock),
        ];
        let rules = BTreeSet::from_iter(self.targets.keys().chain(old.targets.keys())).into_iter();
        let targets = rules.filter(|rule| self.targets.get(rule) != old.targets.get(rule)).map(|rule| {
            let [from, to] =
                [old, self].map(|one| one.targets.get(rule).map_or("the rule's".into(), Target::to_string));
            format!("{rule} from {from} to {to}")
        });
        parts.into_iter().filter(|(_, differs)| *differs).map(|(part, _)| part.into()).chain(targets).collect()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ContractSection {
    pub name: Written,
    customers: Option<Spanned<Vec<Spanned<toml::Value>>>>,
    when: Option<Written>,
    from: Option<Spanned<toml::Value>>,
    until: Option<Spanned<toml::Value>>,
    calendar: Option<Written>,
    critical_round_the_clock: Option<bool>,
    #[serde(default)]
    targets: BTreeMap<Written, Spanned<toml::Value>>,
}

impl ContractSection {
    pub fn compile(
        &self,
        item: &Variable<ItemState>,
        calendars: &BTreeMap<Id, Arc<Calendar>>,
    ) -> Result<Contract, Mistake> {
        let calendar = |name: &Written| {
            let found = calendars.get_key_value(&read_id::<Id>(name)?).map(|(name, one)| (name.clone(), one.clone()));
            found.ok_or_else(|| name.mistake(format!("there is no [calendars.{}]", name.get_ref())))
        };
        let targets = self.targets.iter().map(|(rule, target)| Ok((read_id(rule)?, Target::read(target)?)));
        Ok(Contract {
            name: read_id(&self.name)?,
            coverage: self.coverage(item)?,
            calendar: self.calendar.as_ref().map(calendar).transpose()?,
            critical_round_the_clock: self.critical_round_the_clock.unwrap_or(true),
            targets: targets.collect::<Result<_, Mistake>>()?,
            rules_named: self.targets.keys().cloned().collect(),
        })
    }

    fn coverage(&self, item: &Variable<ItemState>) -> Result<Coverage, Mistake> {
        if let Some(none) = self.customers.as_ref().filter(|given| given.get_ref().is_empty()) {
            return Err(none.mistake("name a customer, or leave the key out to cover all"));
        }
        let [from, until] = [&self.from, &self.until].map(|day| day.as_ref().map(|day| day.read(date)).transpose());
        let (from, until) = (from?, until?);
        if let Some(last) = self.until.as_ref().filter(|_| until < from) {
            return Err(last.mistake("the contract ends before it begins"));
        }
        Ok(Coverage {
            customers: self
                .customers
                .iter()
                .flat_map(Spanned::get_ref)
                .map(read_id_or_number)
                .collect::<Result<_, _>>()?,
            when: self
                .when
                .as_ref()
                .map(|when| when.read(|source| vet(source, item, Expected::Condition)))
                .transpose()?,
            from,
            until,
        })
    }
}
