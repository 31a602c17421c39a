//! The rule book's `[[contracts]]` and `[calendars]`: what each customer has been promised.

mod contract;
mod target;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use contract::Contract;
use contract::ContractSection;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
pub(crate) use target::Target;

use crate::{
    CustomerId, Id, Text,
    calendar::{Allowance, Calendar, Countdown, Zone},
    kernel::{Feature, Features, Registry, SubjectState},
    rules::{
        CalendarSection, Document, FieldValues, Located, Mistake, Reads, RuleReader, Rules, Section, Written,
        changes_among, read_id,
    },
    to_stored_time,
    values::listed,
    work_items::{BusinessHours, ItemState, OwnFields, Priority, WorkItem, field_bit, item_fields},
};

/// The name under which a failing condition of a contract is recorded, as a rule's is.
pub const CONTRACTS: &str = "[[contracts]]";

pub(crate) struct ServiceContracts;

impl Feature for ServiceContracts {
    fn aggregates(_: &mut impl Registry) {}

    fn register(self, features: &mut Features) {
        RuleReader::add_section::<Contracts>(features);
    }
}

#[derive(Debug, Default)]
pub struct Contracts {
    /// In the order of the book.
    pub all: Vec<Contract>,
    calendars: BTreeMap<Id, Arc<Calendar>>,
    /// Places in `all`. Those that list no customers are under `None`.
    by_customer: foldhash::HashMap<Option<CustomerId>, Vec<usize>>,
    /// All that decides which applies.
    pub(crate) reads: Reads,
}

impl Contracts {
    /// The place of the first that covers the work item. One whose condition fails does not, and is told to `failed`.
    pub(crate) fn matching(
        &self,
        general: &Calendar,
        (item, fields): (&ItemState, &FieldValues<ItemState>),
        mut failed: impl FnMut(Text),
    ) -> Option<usize> {
        let mut first_of = |customer: Option<CustomerId>, before: Option<usize>| {
            let places = self
                .by_customer
                .get(&customer)?
                .iter()
                .take_while(|place| before.is_none_or(|before| **place < before));
            places.copied().find(|place| {
                let (contract, covers) = (&self.all[*place].name, self.all[*place].covers(general, item, fields));
                covers.inspect_err(|cause| failed(format!("the contract {contract}: {cause}").into())).unwrap_or(false)
            })
        };
        let listed = item.details.customer_id.clone().and_then(|customer| first_of(Some(customer), None));
        first_of(None, listed).or(listed)
    }

    /// Those that some contract lists.
    pub(crate) fn customers(&self) -> impl Iterator<Item = &CustomerId> {
        self.by_customer.keys().flatten()
    }

    /// Those that could cover the customer's work, in the book's order. `None` stands for one that no contract lists.
    pub(crate) fn open_to(&self, customer: Option<&CustomerId>) -> impl Iterator<Item = &Contract> + use<'_> {
        let lists = [Some(None), customer.cloned().map(Some)].map(|key| self.by_customer.get(&key?));
        let mut places = Vec::from_iter(lists.into_iter().flatten().flatten());
        places.sort();
        places.into_iter().map(|place| &self.all[*place])
    }

    /// The one that covers a subject's work item now.
    pub(crate) fn of_subject(&self, general: &Calendar, state: &SubjectState) -> Option<&Contract> {
        let (id, item) = state.all::<WorkItem>().next().filter(|_| !self.all.is_empty())?;
        self.all.get(self.matching(general, (item.state(), &item_fields(id, item.state())), drop)?)
    }
}

pub(crate) fn business_hours<'r>(contract: Option<&'r Contract>, general: &'r Calendar) -> BusinessHours<'r> {
    contract.map_or(BusinessHours { calendar: general, critical_round_the_clock: true }, |one| one.hours(general))
}

/// Asks the calendar of the subject's work item, with its zone.
fn by_calendar<T>(
    rules: &Rules,
    state: &SubjectState,
    business: bool,
    ask: impl FnOnce(&Calendar, Option<&Zone>) -> T,
) -> T {
    let contracts = rules.section::<Contracts>();
    let contract = business.then(|| contracts.of_subject(&rules.calendar, state)).flatten();
    let zone = state.only::<WorkItem>().and_then(|item| item.state().details.time_zone.as_ref());
    ask(business_hours(contract, &rules.calendar).calendar, zone)
}

/// When `allowance` runs out for the subject. No hold interrupts it.
pub(crate) fn time_after(rules: &Rules, state: &SubjectState, from: Timestamp, allowance: Allowance) -> Timestamp {
    to_stored_time(by_calendar(rules, state, allowance.business, |calendar, zone| {
        calendar.after(zone, from, allowance)
    }))
}

/// The reverse: how much time, or how many of the subject's business hours, a period has.
pub(crate) fn time_between(
    rules: &Rules,
    state: &SubjectState,
    (from, until): (Timestamp, Timestamp),
    business: bool,
) -> SignedDuration {
    let whole = until.duration_since(from);
    match business
        .then(|| by_calendar(rules, state, true, |calendar, zone| calendar.count_down(zone, whole, from, until)))
    {
        Some(Countdown::Left(closed)) => whole - closed,
        _ => whole,
    }
}

/// Where the subject's work is done: its own zone, else its contract's or the book's.
pub(crate) fn zone_of(rules: &Rules, state: &SubjectState) -> TimeZone {
    by_calendar(rules, state, true, |calendar, zone| zone.unwrap_or(&calendar.zone).rules().clone())
}

/// Whether the subject's work item is Critical, under terms that count all of its hours.
pub(crate) fn counts_round_the_clock(rules: &Rules, state: &SubjectState) -> bool {
    let (contracts, general) = (rules.section::<Contracts>(), &rules.calendar);
    state.only::<WorkItem>().is_some_and(|item| item.state().priority() == Priority::Critical)
        && business_hours(contracts.of_subject(general, state), general).critical_round_the_clock
}

impl Section for Contracts {
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake> {
        let (mut new, item, mut names) = (Self::default(), earlier.section::<OwnFields>().item(), BTreeSet::new());
        for (name, section) in document.take::<BTreeMap<Written, CalendarSection>>("calendars")? {
            new.calendars.insert(read_id(&name)?, section.compile_named(&earlier.calendar)?.into());
        }
        for (place, section) in document.take::<Vec<ContractSection>>("contracts")?.iter().enumerate() {
            let contract = section.compile(&item, &new.calendars)?;
            if !names.insert(contract.name.clone()) {
                return Err(section.name.mistake("an earlier contract has this name"));
            }
            let customers = &contract.coverage.customers;
            let customers = Vec::from_iter(customers.iter().map(Some).chain(customers.is_empty().then_some(None)));
            let wider =
                |customer: &Option<_>| new.open_to(*customer).find(|one| one.coverage.includes(&contract.coverage));
            if let Some([first, ..]) = customers.iter().map(wider).collect::<Option<Vec<_>>>().as_deref() {
                return Err(section
                    .name
                    .mistake(format!("no work item gets here; put it above the contract {}", first.name)));
            }
            for customer in customers {
                new.by_customer.entry(customer.cloned()).or_default().push(place);
            }
            new.all.push(contract);
        }
        if !new.all.is_empty() {
            new.reads = Reads::of(new.all.iter().filter_map(|contract| contract.coverage.when.as_ref()));
            new.reads.built_in |= const { field_bit("customerId") | field_bit("createdAt") | field_bit("timeZone") };
        }
        Ok(new)
    }

    /// Contracts alone make no book.
    fn is_empty(&self) -> bool {
        true
    }

    fn changes(&self, _: &Rules, old: &Rules) -> Vec<String> {
        let earlier = old.section::<Self>();
        let [ours, theirs] =
            [self, &*earlier].map(|side| BTreeMap::from_iter(side.all.iter().map(|one| (one.name.clone(), one))));
        let in_words =
            |new: &&Contract, old: &&Contract| Some(listed(new.differences(old))).filter(|words| !words.is_empty());
        let order = [(self, &theirs), (&*earlier, &ours)].map(|(side, other)| {
            Vec::from_iter(side.all.iter().map(|one| &one.name).filter(|name| other.contains_key(name)))
        });
        let mut all = changes_among("calendar", [&self.calendars, &earlier.calendars], |new, old| new.differences(old));
        all.extend(changes_among("contract", [&ours, &theirs], in_words));
        all.extend((order[0] != order[1]).then(|| "changes the order of the contracts".into()));
        all
    }

    fn changed_rules(&self, new: &Rules, old: &Rules) -> Vec<Id> {
        Vec::from_iter((!self.changes(new, old).is_empty()).then(|| Id::fixed(CONTRACTS)))
    }
}
