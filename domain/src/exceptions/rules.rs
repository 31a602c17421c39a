//! The rule book's `[exceptions]` and `[on_demand]`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    ArticleId, CustomerId, ExceptionType, Id, JobId, Text,
    calendar::{Allowance, Calendar},
    kernel::SubjectState,
    rules::{
        Document, Expected, Expression, FieldValues, Located, Mistake, Reads, RuleBook, RuleChange, Rules, Section,
        Templates, Unanswered, Value, Variable, Written, nearest, read_id, vet,
    },
    service_contracts::{Contract, Contracts, Target, business_hours},
    values::{same_name, with},
    work_items::{ItemState, OwnFields, Priority, WorkItem},
};

type Item = Variable<ItemState>;

/// A change for more counts as one for all.
const MAX_CUSTOMERS_NAMED: usize = 100;

#[derive(Debug, Default)]
pub struct ExceptionRules {
    /// In the order of the book.
    pub all: Vec<ExceptionRule>,
    on_demand: BTreeMap<ExceptionType, Templates>,
}

#[derive(Debug)]
pub struct ExceptionRule {
    pub name: ExceptionType,
    pub active: bool,
    pub check: Option<Id>,
    condition: Expression,
    since: Expression,
    pub(super) pause: Option<Expression>,
    target: Target,
    /// By `condition` and `since`.
    pub(super) reads: Reads,
    templates: Templates,
}

/// What a template can say besides the work item's fields.
#[derive(Default)]
pub(super) struct Occasion {
    pub due_at: Timestamp,
    pub reason: Option<Text>,
    pub article_id: Option<ArticleId>,
    pub job_id: Option<JobId>,
}

impl Occasion {
    pub fn values(self) -> [(&'static str, Value); 4] {
        [
            ("dueAt", Value::Time(self.due_at)),
            ("reason", Value::Text(self.reason.unwrap_or_default())),
            ("articleId", Value::Text(self.article_id.map(|id| id.to_string().into()).unwrap_or_default())),
            ("jobId", Value::Text(self.job_id.map(Text::from).unwrap_or_default())),
        ]
    }
}

impl ExceptionRules {
    pub fn get(&self, name: &ExceptionType) -> Option<&ExceptionRule> {
        self.all.iter().find(|rule| rule.name == *name)
    }

    /// The rule book's spelling of an exception type, so that `MissingEta` is `missing_eta`.
    pub(super) fn spelling(&self, given: &ExceptionType) -> ExceptionType {
        let mut known = self.all.iter().map(|rule| &rule.name).chain(self.on_demand.keys());
        known.find(|name| same_name(name, given)).unwrap_or(given).clone()
    }

    pub(super) fn templates(&self, kind: &ExceptionType) -> Option<&Templates> {
        self.get(kind).map(|rule| &rule.templates).or_else(|| self.on_demand.get(kind))
    }

    /// Those that are written differently, or count by something that is. Contracts have their own words.
    fn changed(&self, new: &Rules, old: &Rules) -> impl Iterator<Item = &ExceptionRule> {
        let (earlier, is_same_calendar) = (old.section::<Self>(), new.calendar == old.calendar);
        let fields =
            Vec::from_iter(new.section::<OwnFields>().changed_since(&old.section()).map(|field| field.name.clone()));
        self.all.iter().filter(move |rule| {
            earlier.get(&rule.name).is_none_or(|old| !old.judges_like(rule))
                || (!is_same_calendar && rule.target.counts_business_hours())
                || rule.all_reads().own.iter().any(|name| fields.contains(name))
        })
    }
}

impl Section for ExceptionRules {
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake> {
        let item = &earlier.section::<OwnFields>().item();
        let mut all = Vec::from_iter(document.take::<BTreeMap<Written, ExceptionSection>>("exceptions")?);
        all.sort_by_key(|(name, _)| name.span().start);
        for named in earlier.section::<Contracts>().all.iter().flat_map(|contract| &contract.rules_named) {
            if all.iter().all(|(name, _)| name != named) {
                let near = nearest(named.get_ref(), all.iter().map(|(name, _)| &**name.get_ref()));
                return Err(named.mistake(format!(
                    "there is no rule {}{}",
                    named.get_ref(),
                    with("; did you mean ", &near.map(|near| format!("{near}?")))
                )));
            }
        }
        let on_demand = document.take::<BTreeMap<Written, OnDemandSection>>("on_demand")?.into_iter();
        let on_demand =
            on_demand.map(|(name, texts)| Ok((read_id(&name)?, templates(item, texts.subject, texts.comment)?)));
        Ok(Self {
            all: all.into_iter().map(|(name, rule)| rule.compile(&name, item)).collect::<Result<_, _>>()?,
            on_demand: on_demand.collect::<Result<_, Mistake>>()?,
        })
    }

    fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn changes(&self, new: &Rules, old: &Rules) -> Vec<String> {
        let earlier = old.section::<Self>();
        let changed = self.changed(new, old).map(|ExceptionRule { name, active, .. }| match earlier.get(name) {
            _ if !active => format!("switches off {name}"),
            None => format!("adds {name}"),
            Some(_) => format!("changes {name}"),
        });
        let removed = earlier.all.iter().filter(|rule| self.get(&rule.name).is_none());
        changed.chain(removed.map(|rule| format!("removes {}", rule.name))).collect()
    }

    fn changed_rules(&self, new: &Rules, old: &Rules) -> Vec<Id> {
        let (rewritten, sides) = (
            Vec::from_iter(self.changed(new, old).map(|rule| &rule.name)),
            [new, old].map(|side| side.section::<Contracts>()),
        );
        let is_same_coverage = new
            .section::<OwnFields>()
            .changed_since(&old.section())
            .all(|field| !sides[0].reads.own.contains(&field.name));
        let customers = BTreeSet::from_iter(sides.iter().flat_map(|side| side.customers()));
        let changed = self.all.iter().flat_map(|rule| {
            let differs_for = |customer: Option<&CustomerId>| {
                let ours = rule.terms_in(sides[0].open_to(customer), &new.calendar);
                ours != rule.terms_in(sides[1].open_to(customer), &old.calendar)
                    || !(ours.is_empty() || is_same_coverage)
            };
            let (whole, mut concerned) = (rule.name.id(), customers.iter().filter(|one| differs_for(Some(one))));
            let names = (!rewritten.contains(&&rule.name) && !differs_for(None))
                .then(|| concerned.by_ref().take(MAX_CUSTOMERS_NAMED).map(|one| for_customer(whole, one)).collect());
            names.flatten().filter(|_| concerned.next().is_none()).unwrap_or_else(|| vec![whole.clone()])
        });
        changed.collect()
    }
}

/// The name under which the book records that a rule has changed for only this customer.
fn for_customer(rule: &Id, customer: &CustomerId) -> Option<Id> {
    format!("{rule}@{customer}").parse().ok()
}

/// When the rule last changed for the subject's customer.
pub(super) fn last_change(book: &RuleBook, rule: &ExceptionType, state: &SubjectState) -> RuleChange {
    let customer = state.only::<WorkItem>().and_then(|item| item.state().details.customer_id.as_ref());
    let own = customer.and_then(|customer| for_customer(rule.id(), customer)).map(|name| book.last_change(&name));
    let general = book.last_change(rule.id());
    own.filter(|own| own.version > general.version).unwrap_or(general)
}

impl ExceptionRule {
    pub(super) fn condition_text(&self) -> &str {
        &self.condition.source
    }

    pub(super) fn is_off_under(&self, contract: Option<&Contract>) -> bool {
        contract.and_then(|contract| contract.targets.get(&self.name)).is_some_and(|target| target.is_off)
    }

    pub(super) fn allowance(&self, contract: Option<&Contract>, priority: Priority) -> Allowance {
        let promised = contract.and_then(|contract| contract.targets.get(&self.name)?.allowance(priority));
        promised.or(self.target.allowance(priority)).unwrap_or_default()
    }

    pub(super) fn all_reads(&self) -> Reads {
        Reads::of([&self.condition, &self.since].into_iter().chain(&self.pause))
    }

    /// All that contracts say about it. Those after the last that says anything cannot matter.
    fn terms_in<'r, C: Iterator<Item = &'r Contract>>(
        &self,
        contracts: C,
        general: &'r Calendar,
    ) -> Vec<impl PartialEq + use<'r, C>> {
        let terms = |contract: &'r Contract| {
            let (target, hours) = (contract.targets.get(&self.name), contract.hours(general));
            let is_own = target.is_some_and(Target::counts_business_hours)
                || (self.target.counts_business_hours() && hours != business_hours(None, general));
            (contract.coverage.conditions(), target, is_own.then_some(hours))
        };
        let mut all = Vec::from_iter(contracts.map(terms));
        while all.pop_if(|(_, target, hours)| target.is_none() && hours.is_none()).is_some() {}
        all
    }

    /// If the condition holds, the moment from which its time counts.
    /// A rule that needs a field the item does not have does not hold.
    pub(super) fn running_since(&self, fields: &FieldValues<ItemState>) -> Result<Option<Timestamp>, Unanswered> {
        if self.condition.holds_for(fields)? { self.since.time_for(fields) } else { Ok(None) }
    }

    fn judges_like(&self, other: &Self) -> bool {
        (self.active, &self.condition, &self.since, &self.pause, &self.target)
            == (other.active, &other.condition, &other.since, &other.pause, &other.target)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExceptionSection {
    active: Option<bool>,
    check: Option<Written>,
    r#while: Written,
    since: Written,
    pause: Option<Written>,
    after: Allowance,
    #[serde(default)]
    after_by_priority: BTreeMap<Written, Allowance>,
    subject: Option<Written>,
    comment: Option<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnDemandSection {
    subject: Option<Written>,
    comment: Option<Written>,
}

fn templates(item: &Item, subject: Option<Written>, comment: Option<Written>) -> Result<Templates, Mistake> {
    let (mut templates, example) =
        (Templates::new(), Occasion { article_id: Some(ArticleId(1)), ..Occasion::default() }.values());
    for (part, source) in [("subject", subject), ("comment", comment)] {
        source.map_or(Ok(()), |source| source.read(|text| templates.add(part, text, item, &example)))?;
    }
    Ok(templates)
}

impl ExceptionSection {
    fn compile(self, title: &Written, item: &Item) -> Result<ExceptionRule, Mistake> {
        let target = Target::new(Some(self.after), &self.after_by_priority)?;
        if let Some(check) = self.check.as_ref().filter(|check| !check.get_ref().starts_with("Check")) {
            return Err(check.mistake("the name of a check message begins with Check"));
        }
        let condition = |written: &Written| written.read(|source| vet(source, item, Expected::Condition));
        let (pause, condition) = (self.pause.as_ref().map(condition).transpose()?, condition(&self.r#while)?);
        let since = self.since.read(|source| vet(source, item, Expected::Time))?;
        Ok(ExceptionRule {
            name: read_id(title)?,
            active: self.active.unwrap_or(true),
            check: self.check.as_ref().map(read_id).transpose()?,
            reads: Reads::of([&condition, &since]),
            condition,
            since,
            pause,
            target,
            templates: templates(item, self.subject, self.comment)?,
        })
    }
}
