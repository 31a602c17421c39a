//! Finding an article by its id, an alias or what it refers to.

use std::collections::BTreeSet;

use super::{Article, ArticleId, Reference, work_item_among};
use crate::{
    Refusal,
    engine::{Decided, Lookup, Subject, UnitOfWork},
};

const MAX_REFERENCES: usize = 50;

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

pub(super) fn locate(unit: &UnitOfWork, id: ArticleId) -> Decided<Option<(Subject, ArticleId)>> {
    let subjects = unit.look_up(Lookup::Article(id))?.iter().cloned();
    find_article(unit, subjects, |own, article| own == id || article.aliases.contains(&id))
}

/// The live article for the same work item, or else with the very same references.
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
        return find_article(unit, [Subject::WorkItem(item.clone())], |_, article| alike(article));
    }
    let Some(first) = references.first() else { return Ok(None) };
    let (subjects, wanted) = (unit.look_up(Lookup::Reference(first.clone()))?, BTreeSet::from_iter(references));
    find_article(unit, subjects.iter().cloned(), |_, article| {
        alike(article) && BTreeSet::from_iter(&article.submission.references) == wanted
    })
}
