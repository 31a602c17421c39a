//! The articles that extensions and bids open.

use serde::{Deserialize, Serialize};

use super::{
    ApprovalRules, Article, ArticleCommand, coverage::articles_about, matching::match_request, status::finish,
};
use crate::{
    ArticleStatus, Id, WorkItemId,
    kernel::{Decided, Subject, SubjectState, Task, UnitOfWork},
    rules::Section,
    work_items::{Charge, ChargeKind, DatedFact, LONG_ITEM_DELAY, Standing, WorkItem},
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
    let standing = unit.get::<WorkItem>(&subject, id)?.state().charge(charge).standing;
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
        unit.execute::<Article>(&subject, &last, ArticleCommand::NoteApprovalElsewhere)?;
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

/// Whether a charge that another system approved too early is still neither authorized nor withdrawn.
pub(crate) fn is_any_unauthorized(state: &SubjectState) -> bool {
    let flagged = state.all::<Article>().filter(|(_, article)| article.approved_elsewhere);
    flagged.filter_map(|(_, article)| article.submission.charge()).any(|charge| {
        let covers = |article: &Article| article.status() == ArticleStatus::Authorized && !article.exceeded;
        state.only::<WorkItem>().is_some_and(|item| item.state().charge(&charge).standing != Standing::Withdrawn)
            && !articles_about(state, Some(&charge)).iter().any(|(_, article)| covers(article))
    })
}
