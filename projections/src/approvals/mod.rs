//! Articles and their steps.

mod rows;

use docket_domain::{
    ArticleId, ArticleStatus, Money, PersonId, ProviderId, Reference,
    Scope::{self, Approve, Read},
    WorkItemId,
    work_items::Priority,
};
use docket_store::{
    Listing, Parameter,
    audit::{self, LoggedEvent},
};
pub use rows::{ArticleRow, ArticleView, StepRow};
use serde::Deserialize;

use crate::{
    ReadModel,
    directory::IS_READER,
    fields::{FieldFilter, HAS_FIELDS, Values},
};

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "articles",
    version: 4,
    tables: &["articles", "steps"],
    definition: include_str!("../sql/articles.sql"),
    indexes: "",
    project: Some(rows::rows),
};

const SCOPES: &[Scope] = &[Read, Approve];
const HAS_ID: &str = "id = ANY($?) OR aliases && $?";
const VIEW: &str = "json_build_object('article', articles, 'steps',
    (SELECT coalesce(json_agg(steps ORDER BY number), '[]') FROM steps WHERE article_id = articles.id))";

#[derive(Debug, Default)]
pub struct ArticleFilter {
    /// Or an alias.
    pub id: Option<ArticleId>,
    pub reference: Option<Reference>,
    pub status: Option<ArticleStatus>,
    pub submitter: Option<PersonId>,
    /// Someone who may decide the pending step.
    pub assignee: Option<PersonId>,
    /// Of its work item.
    pub fields: FieldFilter,
}

pub fn articles(filter: ArticleFilter) -> Listing<ArticleView> {
    Listing::new(SCOPES, "articles", VIEW, "position")
        .only_for_readers(IS_READER)
        .filter(HAS_ID, filter.id.map(|id| vec![id.0]))
        .filter("refs @> ARRAY[$?]", filter.reference.map(Parameter::text))
        .filter("status = $?", filter.status.map(Parameter::text))
        .filter("submitter = $?", filter.submitter)
        .filter("assignees @> ARRAY[$?]", filter.assignee)
        .filter(HAS_FIELDS, filter.fields.json())
}

/// By id or alias.
pub fn articles_with_ids(ids: &[ArticleId]) -> Listing<ArticleView> {
    articles(ArticleFilter::default()).filter(HAS_ID, Some(Vec::from_iter(ids.iter().map(|id| id.0))))
}

pub fn articles_of_work_items(ids: &[WorkItemId]) -> Listing<ArticleView> {
    articles(ArticleFilter::default()).filter("work_item_id = ANY($?)", Some(Parameter::texts(ids)))
}

/// What may have changed about a work item without a new approval.
#[derive(Clone, Debug, Deserialize)]
pub struct PresentWork {
    pub article: ArticleId,
    pub priority: Option<Priority>,
    pub provider: Option<ProviderId>,
    pub not_to_exceed: Option<Money>,
    pub fields: Option<Values>,
}

/// An approver may not read work items, and learns this much of one only while its article is under way.
pub fn present_work(ids: &[ArticleId]) -> Listing<PresentWork> {
    let joined = "(SELECT articles.id AS article, articles.position, readers, priority, provider, not_to_exceed, fields
                   FROM articles JOIN work_items ON work_items.id = work_item_id WHERE finished_at IS NULL) AS work";
    Listing::new(SCOPES, joined, "to_json(work)", "position")
        .only_for_readers(IS_READER)
        .filter("article = ANY($?)", Some(Vec::from_iter(ids.iter().map(|id| id.0))))
}

/// The events after which an approver's list may be different.
pub fn changes() -> Listing<LoggedEvent> {
    audit::events_for(SCOPES, Default::default()).filter("aggregate_type IN ('Article', 'Step')", Some(true))
}
