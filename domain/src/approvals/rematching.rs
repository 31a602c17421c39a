//! Notices when a work item's request has changed, and has it matched again.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ApprovalRules, Article, ArticleKind,
    charges::{rematch_charges, report_missed},
    coverage::request_fields,
    matching::rematch,
};
use crate::{
    WorkItemId,
    kernel::{Decided, Subject, SubjectState, Task, UnitOfWork},
    rules::{Rules, Section, Value},
    work_items::{ChargeKind, ItemState, LONG_ITEM_DELAY, MANY_FACTS, WorkItem, attributes_among, field_bit},
};

/// All that approvals depend on in a work item. Nothing is matched again while it stays the same.
#[derive(Default, PartialEq)]
pub(crate) struct Request {
    /// With the latest reopening. Unset before the creation, and while the work is cancelled.
    own: Option<(Vec<Option<Value>>, Option<Timestamp>)>,
    /// What the rules for live articles of other object types read.
    others: Vec<Option<Value>>,
    /// What the requests of all its extensions and bids have in common. Unset like `own`.
    charges: Option<Vec<Option<Value>>>,
    cancelled: bool,
}

impl Request {
    pub fn of(rules: &ApprovalRules, state: &SubjectState, id: &WorkItemId, item: &ItemState) -> Self {
        let values = |kind, built_in| {
            let own = rules.own_fields_read(kind).into_iter().map(|name| item.own_value(name).cloned());
            attributes_among(built_in).map(|field| field.read(id.id(), item)).chain(own)
        };
        let live = state.all::<Article>().filter(|(_, article)| article.is_live());
        let (of_charges, others): (Vec<_>, Vec<_>) =
            live.map(|(_, one)| one.submission.kind()).partition(|kind| kind.opened_by.is_some());
        let is_wanted = item.created_at.is_some() && !item.cancelled();
        let own = || values(ArticleKind::WORK_ITEM, request_fields(rules, ArticleKind::WORK_ITEM)).collect();
        let charges = || {
            let kinds =
                [ChargeKind::Extension, ChargeKind::Bid].into_iter().filter_map(|charge| rules.opened_by(charge));
            let shared = |kind| values(kind, request_fields(rules, kind) & !const { field_bit("amount") });
            kinds.chain(of_charges.first().copied()).flat_map(shared).collect()
        };
        Self {
            own: is_wanted.then(|| (own(), item.reopened_at)),
            others: others.into_iter().flat_map(|kind| values(kind, rules.fields_read(kind))).collect(),
            charges: is_wanted.then(charges),
            cancelled: item.cancelled(),
        }
    }
}

/// Matches the work item again if the fact that was just recorded changed its request.
pub(super) fn on_change(unit: &mut UnitOfWork, subject: &Subject, before: &WorkItem) -> Decided {
    let (state, rules) = (unit.state(subject)?, ApprovalRules::of(unit));
    let Some((id, after)) = state.all::<WorkItem>().next() else { return Ok(()) };
    // An import is matched when it ends. Reading old messages for a new field changes no request.
    if before.fact_count() == after.fact_count()
        || (rules.is_empty() && state.only::<Article>().is_none())
        || unit.awaits_import(subject)?
    {
        return Ok(());
    }
    if before.is_costly_to_read() || after.is_costly_to_read() {
        return unit.defer(Rematch, subject, LONG_ITEM_DELAY);
    }
    let id = id.clone();
    let [then, now] = [before, after].map(|item| Request::of(&rules, state, &id, item.state()));
    if then != now {
        rematch(unit, &id, then.own != now.own)?;
    }
    if then.charges != now.charges {
        rematch_charges(unit, &id)?;
    }
    if then.charges.is_none() && now.charges.is_some() {
        report_missed(unit, &id, before.state())?;
    }
    Ok(())
}

/// Matches a long work item whose facts were recorded without that.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Rematch;

impl Task for Rematch {
    const NAME: &str = "Rematch";

    fn run(&self, unit: &mut UnitOfWork, subject: &Subject) -> Decided {
        subject.id().map_or(Ok(()), |id| rematch(unit, &id, true).and_then(|()| rematch_charges(unit, &id)))
    }
}

/// Makes up for any facts that were recorded without being matched. Rules that came after them do not reach back.
pub(super) fn match_latest_facts(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let published_at = Rules::of(unit).book.published_at;
    match unit.state(subject)?.only::<WorkItem>().is_some_and(|item| item.last_recorded_at >= published_at) {
        true => Rematch.run(unit, subject),
        false => Ok(()),
    }
}

/// Before a step is decided or times out, because a [`Rematch`] that would cancel its article may still be waiting.
pub(super) fn match_if_long(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let is_long = unit.state(subject)?.only::<WorkItem>().is_some_and(|item| item.fact_count() > MANY_FACTS);
    if is_long && !unit.awaits_import(subject)? { match_latest_facts(unit, subject) } else { Ok(()) }
}
