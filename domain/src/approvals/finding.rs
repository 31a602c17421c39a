//! Finding an article by its id, an alias or what it refers to.

use std::collections::BTreeSet;

use super::{ApprovalRefusal, Article, ArticleId};
use crate::{
    Id, PersonId, ProposalPk, Reference, Refusal,
    kernel::{Decided, Lookup, Subject, SubjectState, UnitOfWork},
    work_item_among,
    work_items::Charge,
};

const MAX_REFERENCES: usize = 50;

/// By its id or an alias.
pub(super) fn by_id(id: ArticleId) -> Lookup {
    Lookup::new("article", id)
}

/// Only while it is unfinished.
fn by_reference(reference: &Reference) -> Lookup {
    Lookup::new("reference", reference)
}

/// The same.
pub(super) fn by_proposal(pk: ProposalPk) -> Lookup {
    Lookup::new("proposal", pk)
}

pub(super) fn by_idempotency_key(submitter: &PersonId, key: &Id) -> Lookup {
    Lookup::new("submission", format_args!("{submitter}\t{key}"))
}

pub(super) fn lookups(state: &SubjectState) -> Vec<Lookup> {
    let mut lookups = vec![];
    for (id, article) in state.all::<Article>() {
        let submission = &article.submission;
        lookups.extend(article.aliases.iter().chain([id]).copied().map(by_id));
        // An article of a work item is found through the work item.
        let is_indexed = article.is_live() && submission.charge().is_none();
        let others = submission.references.iter().filter(|reference| is_indexed && reference.work_item_id().is_none());
        lookups.extend(others.map(by_reference));
        lookups.extend(submission.proposals().filter(|_| article.is_live()).map(by_proposal));
        if let (Some(by), Some(key)) = (&submission.submitter, &submission.idempotency_key) {
            lookups.push(by_idempotency_key(by, key));
        }
    }
    lookups
}

pub(super) fn find_article(
    unit: &UnitOfWork,
    subjects: impl IntoIterator<Item = Subject>,
    wanted: impl Fn(ArticleId, &Article) -> bool,
) -> Decided<Option<(Subject, ArticleId)>> {
    for subject in subjects {
        let found =
            unit.state(&subject)?.all::<Article>().find(|(id, article)| wanted(**id, article)).map(|(id, _)| *id);
        if let Some(id) = found {
            return Ok(Some((subject, id)));
        }
    }
    Ok(None)
}

/// The same as [`locate`], for a person's command.
pub(super) fn require_article(unit: &mut UnitOfWork, id: ArticleId) -> Decided<(Subject, ArticleId)> {
    let (subject, id) = locate(unit, id)?.ok_or(ApprovalRefusal::ArticleNotFound(id))?;
    unit.activate(&subject).map(|()| (subject, id))
}

pub(super) fn locate(unit: &UnitOfWork, id: ArticleId) -> Decided<Option<(Subject, ArticleId)>> {
    let subjects = unit.look_up(by_id(id))?.iter().cloned();
    find_article(unit, subjects, |own, article| own == id || article.aliases.contains(&id))
}

/// The live article for the same work item, extension or bid, or else with the very same references.
pub(super) fn live_twin(
    unit: &UnitOfWork,
    object_type: i32,
    references: &[Reference],
) -> Decided<Option<(Subject, ArticleId)>> {
    if references.len() > MAX_REFERENCES {
        return Err(Refusal::invalid(format!("an article can have at most {MAX_REFERENCES} references")).into());
    }
    let alike = |article: &Article| article.is_live() && article.submission.object_type == object_type;
    if let Some(item) = work_item_among(references)? {
        let charge = Charge::among(references);
        return find_article(unit, [Subject::of(&item)], |_, article| {
            alike(article) && article.submission.charge().is_none_or(|own| Some(own) == charge)
        });
    }
    let Some(first) = references.first() else { return Ok(None) };
    let (subjects, wanted) = (unit.look_up(by_reference(first))?, BTreeSet::from_iter(references));
    find_article(unit, subjects.iter().cloned(), |_, article| {
        alike(article) && BTreeSet::from_iter(&article.submission.references) == wanted
    })
}
