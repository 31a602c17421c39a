//! The rule book's `[exceptions]` and `[on_demand]`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    ArticleId, ExceptionType, Id, JobId, Text,
    calendar::Allowance,
    rules::{
        Document, Expected, Expression, FieldValues, Located, Mistake, Rules, Section, Templates, Unanswered, Value,
        Variable, Written, read_id, read_name, vet,
    },
    values::same_name,
    work_items::{ITEM_FIELDS, ItemState, OwnFields, Priority},
};

type Item = Variable<ItemState>;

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
    after: Allowance,
    after_by_priority: BTreeMap<Priority, Allowance>,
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

    fn changed(&self, new: &Rules, old: &Rules) -> impl Iterator<Item = &ExceptionRule> {
        let (earlier, is_same_calendar) = (old.section::<Self>(), new.calendar == old.calendar);
        let (fields, earlier_fields) = (new.section::<OwnFields>(), old.section::<OwnFields>());
        self.all.iter().filter(move |rule| {
            earlier.get(&rule.name).is_none_or(|old| !old.judges_like(rule))
                || (!is_same_calendar && rule.counts_business_hours())
                || rule.reads_own().any(|name| fields.get(name) != earlier_fields.get(name))
        })
    }
}

impl Section for ExceptionRules {
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake> {
        let item = &Item {
            name: "item",
            fields: &ITEM_FIELDS,
            own: earlier.section::<OwnFields>().examples(),
            is_open: false,
        };
        let mut all = Vec::from_iter(document.take::<BTreeMap<Written, ExceptionSection>>("exceptions")?);
        all.sort_by_key(|(name, _)| name.span().start);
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
        self.changed(new, old).map(|rule| rule.name.id().clone()).collect()
    }
}

impl ExceptionRule {
    pub(super) fn condition_text(&self) -> &str {
        &self.condition.source
    }

    pub(super) fn allowance(&self, priority: Priority) -> Allowance {
        self.after_by_priority.get(&priority).copied().unwrap_or(self.after)
    }

    /// One bit for each of the [`ITEM_FIELDS`] that the rule reads.
    pub(super) fn reads(&self) -> u64 {
        self.condition.reads | self.since.reads
    }

    pub(super) fn reads_own(&self) -> impl Iterator<Item = &Id> {
        let (first, second) = (&self.condition.reads_own, &self.since.reads_own);
        first.iter().chain(second.iter().filter(|name| !first.contains(name)))
    }

    pub(super) fn reads_own_change(&self, before: &FieldValues<ItemState>, after: &FieldValues<ItemState>) -> bool {
        [&self.condition, &self.since].iter().any(|part| before.differs_in(after, &part.reads_own))
    }

    /// If the condition holds, the moment from which its time counts.
    /// A rule that needs a field the item does not have does not hold.
    pub(super) fn running_since(&self, fields: &FieldValues<ItemState>) -> Result<Option<Timestamp>, Unanswered> {
        if self.condition.holds_for(fields)? { self.since.time_for(fields) } else { Ok(None) }
    }

    fn counts_business_hours(&self) -> bool {
        self.after.business || self.after_by_priority.values().any(|allowance| allowance.business)
    }

    fn judges_like(&self, other: &Self) -> bool {
        (self.active, &self.condition, &self.since, self.after, &self.after_by_priority)
            == (other.active, &other.condition, &other.since, other.after, &other.after_by_priority)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExceptionSection {
    active: Option<bool>,
    check: Option<Written>,
    r#while: Written,
    since: Written,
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
        let mut after_by_priority = BTreeMap::new();
        for (priority, allowance) in &self.after_by_priority {
            if after_by_priority.insert(read_name::<Priority>(priority)?, *allowance).is_some() {
                return Err(priority.mistake("this priority is given twice"));
            }
        }
        if let Some(check) = self.check.as_ref().filter(|check| !check.get_ref().starts_with("Check")) {
            return Err(check.mistake("the name of a check message begins with Check"));
        }
        Ok(ExceptionRule {
            name: read_id(title)?,
            active: self.active.unwrap_or(true),
            check: self.check.as_ref().map(read_id).transpose()?,
            condition: self.r#while.read(|source| vet(source, item, Expected::Condition))?,
            since: self.since.read(|source| vet(source, item, Expected::Time))?,
            after: self.after,
            after_by_priority,
            templates: templates(item, self.subject, self.comment)?,
        })
    }
}
