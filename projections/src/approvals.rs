use std::{collections::BTreeMap, sync::Arc};

use docket_domain::{
    Id, Text,
    approvals::{Article, ArticleId, ArticleStatus, Person, Reference, Role, Step, StepStatus, steps_of},
    engine::{Dossier, Stored},
};
use docket_store::{Listing, Progress, Projection, StoreError};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::upsert::{Keyed, upsert};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArticleView {
    pub id: ArticleId,
    pub state: Arc<Article>,
    pub steps: Vec<Arc<Step>>,
}

impl ArticleView {
    pub fn of(id: ArticleId, dossier: &Dossier) -> Option<Self> {
        let steps = steps_of(dossier, id).map(|(_, step)| step.clone()).collect();
        Some(Self { id, state: dossier.get::<Article>(&id)?.clone(), steps })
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
    submitter: Option<Id>,
    aliases: Vec<ArticleId>,
    refs: Vec<Reference>,
    assignees: Vec<Id>,
    document: ArticleView,
}

pub(crate) struct Articles;

#[async_trait::async_trait]
impl Projection for Articles {
    async fn apply(&self, connection: &mut PgConnection, progress: &Progress<'_>) -> Result<(), StoreError> {
        let through_steps =
            progress.changed::<Step>().into_iter().map(|step| (step.key.article, (step.dossier, step.position)));
        let directly = progress
            .changed::<Article>()
            .into_iter()
            .map(|article| (*article.key, (article.dossier, article.position)));
        let changed: BTreeMap<_, _> = through_steps.chain(directly).collect();
        let row = |(id, (dossier, position))| {
            let view = ArticleView::of(id, dossier)?;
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
                document: view,
            })
        };
        let rows = changed.into_iter().filter_map(row).collect();
        upsert(connection, "articles", &["status", "submitter", "aliases", "assignees", "document"], rows).await
    }
}

#[derive(Debug, Default)]
pub struct ArticleFilter {
    pub reference: Option<Reference>,
    pub status: Option<ArticleStatus>,
    pub submitter: Option<Id>,
    /// Someone who may decide the pending step.
    pub assignee: Option<Id>,
}

pub fn articles(filter: ArticleFilter) -> Listing<ArticleView> {
    Listing::new("articles", "document", "position")
        .filter("refs @> ARRAY[$?]", filter.reference.map(|reference| Text::from(reference.to_string())))
        .filter("status = $?", filter.status.map(|status| Text::from(status.to_string())))
        .filter("submitter = $?", filter.submitter)
        .filter("assignees @> ARRAY[$?]", filter.assignee)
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

pub(crate) struct Directory;

#[async_trait::async_trait]
impl Projection for Directory {
    async fn apply(&self, connection: &mut PgConnection, progress: &Progress<'_>) -> Result<(), StoreError> {
        upsert(connection, "roles", &["document"], listed::<Role>(progress)).await?;
        upsert(connection, "people", &["document"], listed::<Person>(progress)).await
    }
}

fn listed<'a, A: Stored<Key = Id> + 'a>(progress: &Progress<'a>) -> Vec<Keyed<'a, Id, Listed<A>>> {
    let changed = progress.changed::<A>().into_iter();
    changed
        .map(|one| Keyed {
            id: one.key,
            position: one.position,
            document: Listed { id: one.key.clone(), state: one.state.clone() },
        })
        .collect()
}

pub fn roles(id: Option<Id>) -> Listing<Listed<Role>> {
    Listing::new("roles", "document", "position").filter("id = $?", id)
}

pub fn people(id: Option<Id>) -> Listing<Listed<Person>> {
    Listing::new("people", "document", "position").filter("id = $?", id)
}
