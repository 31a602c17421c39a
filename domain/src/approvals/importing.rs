//! Approvals in an archive. Its outcomes stand as they are, and Docket asks only for what is still open at its end.

use jiff::{SignedDuration, Timestamp};

use super::{
    ApprovalRefusal, ApprovalRules, Article, ArticleCommand, ArticleHeading, ArticleId, ArticleKind, Ending,
    ImportedOutcome, Step, Submission, WORK_ITEM_OBJECT_TYPE, finding::find_article, matching::rematch,
    planning::attributes_for, rematching::match_latest_facts, status::finish,
};
use crate::{
    ArticleStatus, IdOrigin, WorkItemId,
    kernel::{Decided, Source, Subject, UnitOfWork},
    rules::{Attributes, Section, Value},
    work_item_among,
    work_items::{DatedFact, Fact, WorkItem, record_fact},
};

/// Once a person has decided something in Docket, an archive is only another system's word.
pub(super) fn takes_outcomes(unit: &UnitOfWork, subject: &Subject) -> Decided<bool> {
    Ok(unit.is_importing() && unit.state(subject)?.all::<Step>().all(|(_, step)| step.verdicts().next().is_none()))
}

fn reason(status: ArticleStatus) -> String {
    format!("another system finished it as {status} before the import")
}

/// The article that takes the outcome of one that Docket does not know: a new one, or the one with which Docket is
/// asking for the same, as it does when an earlier file ended before the outcome.
pub(super) fn place_for(unit: &mut UnitOfWork, heading: &ArticleHeading) -> Decided<Option<(Subject, ArticleId)>> {
    let (true, Ok(item)) = (unit.is_importing(), work_item_among(&heading.references)) else { return Ok(None) };
    if heading.id.origin() == IdOrigin::Docket {
        return Err(ApprovalRefusal::ArticleIdReserved(heading.id).into());
    }
    let subject = item.as_ref().map_or(Subject::of(&heading.id), Subject::of);
    if !takes_outcomes(unit, &subject)? {
        return Ok(None);
    }
    let is_asking = |article: &Article| {
        article.is_live()
            && article.submission.automatic
            && article.submission.kind() == ArticleKind::WORK_ITEM
            && heading.object_type_said() == WORK_ITEM_OBJECT_TYPE
    };
    let Some((_, asking)) = find_article(unit, [subject.clone()], |_, article| is_asking(article))? else {
        return Ok(Some((subject, heading.id)));
    };
    unit.execute::<Article>(&subject, &asking, ArticleCommand::Alias(heading.id))?;
    Ok(Some((subject, asking)))
}

pub(super) fn import_outcome(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    heading: &ArticleHeading,
    status: ArticleStatus,
) -> Decided {
    let known = unit.state(subject)?.get::<Article>(&id).cloned();
    let at = unit.occurred_at();
    // The same outcome again approves nothing that was added since.
    let stands = |ending: &Ending| if ending.status == status { ending.at <= at } else { ending.at > at };
    if known.as_ref().is_some_and(|known| known.imported.is_some() && known.ending.as_ref().is_some_and(stands)) {
        return Ok(());
    }
    let submission = known.as_ref().map_or_else(
        || Submission {
            object_type: heading.object_type_said(),
            references: heading.references.clone(),
            ..Submission::default()
        },
        |known| known.submission.clone(),
    );
    let (true, Some(item)) =
        &(record_outcome(unit, subject, id, submission, (status, at))?, subject.id::<WorkItemId>())
    else {
        return Ok(());
    };
    record_fact(unit, item, Fact::ApprovalFinished { article_id: id, status })?;
    match unit.state(subject)?.is_dormant() {
        true => Ok(()),
        false => unit.because_of_last_event(|unit| rematch(unit, item, known.is_some())),
    }
}

pub(super) fn record_outcome(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: ArticleId,
    submission: Submission,
    (status, at): (ArticleStatus, Timestamp),
) -> Decided<bool> {
    let opened_at = match unit.get::<Article>(subject, &id)?.submitted_at {
        Some(opened_at) if !submission.automatic && opened_at <= at => Some(opened_at),
        // Format 1 may not show where the outcome stood among the facts of its time.
        _ => at.checked_sub(SignedDuration::from_micros(1)).ok().filter(|_| unit.source() == Source::Upgrade),
    };
    let attributes = decided_on(unit, subject, (id, submission.object_type), opened_at, at)?;
    let ending = Ending { status, at, reason: Some(reason(status).into()) };
    let outcome = ImportedOutcome { submission, attributes, ending };
    unit.execute::<Article>(subject, &id, ArticleCommand::Import(outcome))
}

/// What the other system's approvers saw: the work item when the article was opened, or else when it was finished, and
/// of each sum the lower of the two.
fn decided_on(
    unit: &UnitOfWork,
    subject: &Subject,
    (id, object_type): (ArticleId, i32),
    opened_at: Option<Timestamp>,
    finished_at: Timestamp,
) -> Decided<Attributes> {
    let Some((ref item_id, item)) = subject.id::<WorkItemId>().zip(unit.state(subject)?.only::<WorkItem>()) else {
        return Ok(Attributes::new());
    };
    let is_outcome = |dated: &DatedFact| {
        dated.occurred_at == finished_at
            && matches!(dated.fact, Fact::ApprovalFinished { article_id, .. } if article_id == id)
    };
    let until = |time| item.state_while(|dated| dated.occurred_at <= time && !is_outcome(dated));
    let mut attributes = attributes_for(unit, object_type, item_id, &until(finished_at));
    if let Some(opened) = opened_at.map(until).filter(|state| state.created_at.is_some()) {
        for (name, then) in attributes_for(unit, object_type, item_id, &opened) {
            let sums = then.number().zip(attributes.get(&name).and_then(Value::number));
            attributes.insert(name, sums.map_or(then, |(then, later)| Value::Number(then.min(later))));
        }
    }
    // A comparison works these out, so that declaring one need not record the outcome again.
    attributes.retain(|name, _| ApprovalRules::of(unit).own_fields.get(name).is_none());
    Ok(attributes)
}

/// For a dormant subject, once the archive has been read.
pub(super) fn end_import(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let state = unit.state(subject)?;
    if unit.is_importing() || !state.is_dormant() {
        return Ok(());
    }
    let is_completed = state.only::<WorkItem>().is_some_and(|item| item.state().completed());
    for (id, article) in Vec::from_iter(state.all::<Article>().map(|(id, article)| (*id, article.clone()))) {
        match &article.ending {
            // Facts from before an outcome may have stood after it in the file.
            Some(ending) if article.imported.is_some() => {
                record_outcome(unit, subject, id, article.submission.clone(), (ending.status, ending.at))?;
            }
            None if is_completed => {
                finish(unit, subject, id, ArticleStatus::Cancelled, Some("the work was completed before the import"))?
            }
            _ => {}
        }
    }
    match_latest_facts(unit, subject)
}
