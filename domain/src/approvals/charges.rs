//! The articles that extensions and bids open.

use serde::{Deserialize, Serialize};

use super::{
    ApprovalRules, Article, ArticleCommand,
    coverage::{Route, articles_about},
    matching::match_request,
    planning::attributes_of_charge,
    status::finish,
};
use crate::{
    ArticleStatus, Id, WorkItemId,
    kernel::{Decided, Subject, Task, UnitOfWork},
    rules::Section,
    work_items::{Charge, ChargeKind, ChargeState, DatedFact, ItemState, LONG_ITEM_DELAY, Standing, WorkItem},
};

fn matters(unit: &UnitOfWork, subject: &Subject, charge: &Charge) -> Decided<bool> {
    Ok(ApprovalRules::of(unit).opened_by(charge.kind).is_some()
        || !articles_about(unit.state(subject)?, Some(charge)).is_empty())
}

pub(super) fn on_fact(unit: &mut UnitOfWork, subject: &Subject, id: &WorkItemId, dated: &DatedFact) -> Decided {
    let Some(charge) = Charge::of(&dated.fact) else { return Ok(()) };
    // An archive's approvals stand as they are.
    if unit.awaits_import(subject)? || !matters(unit, subject, &charge)? {
        return Ok(());
    }
    match unit.get::<WorkItem>(subject, id)?.is_costly_to_read() {
        true => unit.defer(ReportCharge(charge.kind, charge.id), subject, LONG_ITEM_DELAY),
        false => report(unit, id, &charge),
    }
}

/// For a long work item.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ReportCharge(ChargeKind, Id);

impl Task for ReportCharge {
    const NAME: &str = "ReportCharge";

    fn run(&self, unit: &mut UnitOfWork, subject: &Subject) -> Decided {
        subject.id().map_or(Ok(()), |id| report(unit, &id, &Charge { kind: self.0, id: self.1.clone() }))
    }
}

/// Acts on what the other system has just said of the charge.
pub(super) fn report(unit: &mut UnitOfWork, id: &WorkItemId, charge: &Charge) -> Decided {
    let subject = Subject::of(id);
    let ChargeState { standing, since, .. } = unit.get::<WorkItem>(&subject, id)?.state().charge(charge);
    if matches!(standing, Standing::Awaited | Standing::Withdrawn) {
        let why =
            format!("{charge} was {}", if standing == Standing::Awaited { "requested anew" } else { "withdrawn" });
        let live = articles_about(unit.state(&subject)?, Some(charge)).into_iter().filter(|(_, one)| one.is_live());
        let live = Vec::from_iter(live.map(|(article, _)| article));
        return live
            .into_iter()
            .try_for_each(|article| finish(unit, &subject, article, ArticleStatus::Cancelled, Some(&why)));
    }
    if match_request(unit, id, Some(charge), true)?
        && standing == Standing::Approved
        && let Some((last, _)) = articles_about(unit.state(&subject)?, Some(charge)).pop()
    {
        unit.execute::<Article>(&subject, &last, ArticleCommand::NoteApprovalElsewhere(since))?;
    }
    Ok(())
}

/// After a change of the work item. What the other system has settled is left alone, unless Docket is still asking.
pub(super) fn rematch_charges(unit: &mut UnitOfWork, id: &WorkItemId) -> Decided {
    let subject = Subject::of(id);
    let item = unit.get::<WorkItem>(&subject, id)?;
    for charge in item.state().charges() {
        let is_asking = articles_about(unit.state(&subject)?, Some(&charge)).iter().any(|(_, one)| one.is_live());
        if is_asking
            || (item.state().charge(&charge).standing == Standing::Undecided && matters(unit, &subject, &charge)?)
        {
            report(unit, id, &charge)?;
        }
    }
    Ok(())
}

/// When a work item is created or reopened: for what Docket could not act on, or broke off, while it was not wanted.
pub(super) fn report_missed(unit: &mut UnitOfWork, id: &WorkItemId, before: &ItemState) -> Decided {
    let subject = Subject::of(id);
    let item = unit.get::<WorkItem>(&subject, id)?;
    for charge in item.state().charges() {
        let is_missed = before.created_at.is_none() || Some(item.state().charge(&charge).since) >= before.cancelled_at;
        if is_missed || !articles_about(unit.state(&subject)?, Some(&charge)).is_empty() {
            report(unit, id, &charge)?;
        }
    }
    Ok(())
}

/// Whether a charge that another system approved too early still needs an authorization that it lacks.
pub(crate) fn is_any_unauthorized(unit: &UnitOfWork, subject: &Subject) -> Decided<bool> {
    let (state, rules) = (unit.state(subject)?, ApprovalRules::of(unit));
    let Some((id, item)) = state.all::<WorkItem>().next() else { return Ok(false) };
    let flagged = state.all::<Article>().filter(|(_, article)| article.approved_elsewhere.is_some());
    Ok(flagged.filter_map(|(_, article)| article.submission.charge()).any(|charge| {
        let (articles, item) = (articles_about(state, Some(&charge)), item.state());
        let is_routed = |kind| Route::of(&rules, kind, &attributes_of_charge(unit, id, item, &charge)) != Route::None;
        matches!(item.charge(&charge).standing, Standing::Approved | Standing::Undecided)
            && articles.iter().all(|(_, one)| one.status() != ArticleStatus::Authorized || one.exceeded)
            && (articles.iter().any(|(_, one)| one.is_live()) || rules.opened_by(charge.kind).is_some_and(is_routed))
    }))
}
