use std::{collections::BTreeMap, sync::Arc};

use docket_domain::{
    Id, PersonId, Text,
    approvals::{Article, ArticleId, ArticleStatus, Person, Reference, Role, Step, StepStatus, private_to, steps_of},
    engine::{Stored, SubjectState},
};
use docket_store::{Listing, Progress, Rows, StoreError};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArticleView {
    pub id: ArticleId,
    pub state: Arc<Article>,
    pub steps: Vec<Arc<Step>>,
}

impl ArticleView {
    pub fn of(id: ArticleId, subject_state: &SubjectState) -> Option<Self> {
        let steps = steps_of(subject_state, id).map(|(_, step)| step.clone()).collect();
        Some(Self { id, state: subject_state.get::<Article>(&id)?.clone(), steps })
    }

    /// Who besides user officers may see it, if it is about a proposal.
    pub fn readers(&self) -> Option<Vec<PersonId>> {
        private_to(&self.state, self.steps.iter())
    }

    pub fn work_item_id(&self) -> Option<&Id> {
        self.state.submission.references.iter().find_map(Reference::work_item_id)
    }
}

#[derive(Serialize)]
struct ArticleRow {
    id: ArticleId,
    position: i64,
    work_item_id: Option<Id>,
    status: ArticleStatus,
    submitter: Option<PersonId>,
    aliases: Vec<ArticleId>,
    refs: Vec<Reference>,
    assignees: Vec<PersonId>,
    readers: Option<Vec<PersonId>>,
    document: ArticleView,
}

pub(crate) fn article_rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let through_steps =
        progress.changed::<Step>().into_iter().map(|step| (step.key.article, (step.subject_state, step.position)));
    let directly = progress
        .changed::<Article>()
        .into_iter()
        .map(|article| (*article.key, (article.subject_state, article.position)));
    let changed: BTreeMap<_, _> = through_steps.chain(directly).collect();
    let row = |(id, (subject_state, position))| {
        let view = ArticleView::of(id, subject_state)?;
        let pending = view.steps.iter().filter(|step| step.status == StepStatus::Pending);
        let submitter = view.state.owners().next();
        Some(ArticleRow {
            id,
            position,
            work_item_id: view.work_item_id().cloned(),
            status: view.state.status(),
            submitter,
            aliases: view.state.aliases.clone(),
            refs: view.state.submission.references.clone(),
            assignees: pending.flat_map(|step| step.assignees()).cloned().collect(),
            readers: view.readers(),
            document: view,
        })
    };
    let rows = changed.into_iter().filter_map(row).collect();
    Ok(vec![Rows::of("articles", &["status", "submitter", "aliases", "assignees", "readers", "document"], rows)?])
}

#[derive(Debug, Default)]
pub struct ArticleFilter {
    pub reference: Option<Reference>,
    pub status: Option<ArticleStatus>,
    pub submitter: Option<PersonId>,
    /// Someone who may decide the pending step.
    pub assignee: Option<PersonId>,
    /// Leaves out those about proposals that are not this person's business.
    pub reader: Option<PersonId>,
}

pub fn articles(filter: ArticleFilter) -> Listing<ArticleView> {
    Listing::new("articles", "document", "position")
        .filter("refs @> ARRAY[$?]", filter.reference.map(|reference| Text::from(reference.to_string())))
        .filter("status = $?", filter.status.map(|status| Text::from(status.to_string())))
        .filter("submitter = $?", filter.submitter)
        .filter("assignees @> ARRAY[$?]", filter.assignee)
        .filter("readers IS NULL OR $? = ANY(readers)", filter.reader)
}

/// By id or alias.
pub fn articles_with_ids(ids: Vec<ArticleId>) -> Listing<ArticleView> {
    articles(ArticleFilter::default()).filter("id = ANY($?) OR aliases && $?", Some(ids))
}

pub fn articles_of_work_items(ids: &[Id]) -> Listing<ArticleView> {
    articles(ArticleFilter::default()).filter("work_item_id = ANY($?)", Some(ids))
}

/// A role or a person, with its id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed<A> {
    pub id: Id,
    pub state: Arc<A>,
}

pub(crate) fn directory_rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    Ok(vec![listed::<Role>("roles", progress)?, listed::<Person>("people", progress)?])
}

fn listed<'a, A: Stored<Key = Id> + Serialize + 'a>(
    table: &'static str,
    progress: &Progress<'a>,
) -> Result<Rows, StoreError> {
    let changed = progress.changed::<A>().into_iter();
    Rows::documents(
        table,
        &["document"],
        changed.map(|one| (one.key, one.position, Listed { id: one.key.clone(), state: one.state.clone() }, [])),
    )
}

pub fn roles(id: Option<Id>) -> Listing<Listed<Role>> {
    Listing::new("roles", "document", "position").filter("id = $?", id)
}

pub fn people(id: Option<Id>) -> Listing<Listed<Person>> {
    let unmerged = "(SELECT * FROM people WHERE document -> 'state' ->> 'merged_into' IS NULL) AS people";
    Listing::new(unmerged, "document", "position").filter("id = $?", id)
}
