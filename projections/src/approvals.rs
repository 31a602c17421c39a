use std::{collections::BTreeMap, sync::Arc};

use docket_domain::{
    ArticleId, ArticleStatus, AsId, Id, PersonId, Reference, Text, WorkItemId,
    approvals::{Article, Step, StepStatus, steps_of},
    directory::{Person, Role},
    kernel::{Decider, Event, Outcome, SubjectState},
};
use docket_store::{Listing, Parameter, Progress, Rows, StoreError};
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

    /// Those that a decision would change, as they would be afterwards.
    pub fn changed_in(outcome: Outcome) -> Vec<Self> {
        let article =
            |event: &Event| event.of::<Article>().map(|(id, _)| *id).or(event.of::<Step>().map(|(id, _)| id.article));
        let changed: BTreeMap<_, _> =
            outcome.events.iter().filter_map(|new| Some((article(&new.event)?, &new.subject))).collect();
        changed.into_iter().filter_map(|(id, subject)| Self::of(id, outcome.state(subject)?)).collect()
    }

    /// Who besides user officers may see it, if it is about a proposal.
    pub fn readers(&self) -> Option<Vec<PersonId>> {
        self.state.submission.proposals().next()?;
        Some(self.state.owners().chain(self.steps.iter().flat_map(|step| step.assignees()).cloned()).collect())
    }

    pub fn work_item_id(&self) -> Option<WorkItemId> {
        self.state.submission.work_item_id()
    }
}

#[derive(Serialize)]
struct ArticleRow {
    id: ArticleId,
    position: i64,
    work_item_id: Option<WorkItemId>,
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
            work_item_id: view.work_item_id(),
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
    articles(ArticleFilter::default())
        .filter("id = ANY($?) OR aliases && $?", Some(Vec::from_iter(ids.iter().map(|id| id.0))))
}

pub fn articles_of_work_items(ids: &[WorkItemId]) -> Listing<ArticleView> {
    articles(ArticleFilter::default()).filter("work_item_id = ANY($?)", Some(Parameter::texts(ids)))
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

fn listed<A: Decider<Key: AsId>>(table: &'static str, progress: &Progress<'_>) -> Result<Rows, StoreError> {
    let changed = progress.changed::<A>().into_iter();
    Rows::documents(
        table,
        &["document"],
        changed.map(|one| (one.key, one.position, Listed { id: one.key.to_id(), state: one.state.clone() }, [])),
    )
}

pub fn roles(id: Option<Id>) -> Listing<Listed<Role>> {
    Listing::new("roles", "document", "position").filter("id = $?", id)
}

pub fn people(id: Option<Id>) -> Listing<Listed<Person>> {
    let unmerged = "(SELECT * FROM people WHERE document -> 'state' ->> 'merged_into' IS NULL) AS people";
    Listing::new(unmerged, "document", "position").filter("id = $?", id)
}
