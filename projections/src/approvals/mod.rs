//! Articles and their steps.

mod costs;
mod rows;

pub use costs::{Costs, SimilarWork};
use docket_domain::{
    ArticleId, ArticleStatus, Money, PersonId, ProviderId, Reference,
    Scope::{self, Approve, Read, Submit},
    Text, WorkItemId,
    work_items::Priority,
};
use docket_store::{
    Listing, Parameter,
    audit::{self, LoggedEvent},
};
use jiff::Timestamp;
pub use rows::{ArticleRow, ArticleView, StepRow};
use serde::{Deserialize, Serialize};

use crate::{
    ReadModel,
    directory::IS_READER,
    fields::{FieldFilter, HAS_FIELDS, Values},
};

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "articles",
    version: 6,
    tables: &["articles", "steps"],
    definition: include_str!("../sql/articles.sql"),
    indexes: "",
    project: Some(rows::rows),
};

const SCOPES: &[Scope] = &[Read, Approve, Submit];
const HAS_ID: &str = "id = ANY($?) OR aliases && $?";

macro_rules! view {
    () => {
        "json_build_object('article', articles, 'steps',
            (SELECT coalesce(json_agg(steps ORDER BY number), '[]') FROM steps WHERE article_id = articles.id))"
    };
}

/// One value of a list is enough.
#[derive(Debug, Default)]
pub struct ArticleFilter {
    pub reference: Option<Reference>,
    pub statuses: Option<Vec<ArticleStatus>>,
    pub object_types: Option<Vec<i32>>,
    pub rules: Option<Vec<Text>>,
    pub submitter: Option<PersonId>,
    /// Someone who may decide a pending step.
    pub assignee: Option<PersonId>,
    pub deciders: Option<Vec<PersonId>>,
    pub amount_from: Option<Money>,
    pub amount_to: Option<Money>,
    pub submitted_from: Option<Timestamp>,
    pub submitted_before: Option<Timestamp>,
    pub finished_from: Option<Timestamp>,
    pub finished_before: Option<Timestamp>,
    /// Of its work item.
    pub fields: FieldFilter,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArticleOrder {
    #[default]
    Oldest,
    Newest,
    AmountHighest,
    AmountLowest,
}

pub fn articles(filter: ArticleFilter) -> Listing<ArticleView> {
    articles_by(filter, ArticleOrder::Oldest)
}

pub fn articles_by(filter: ArticleFilter, order: ArticleOrder) -> Listing<ArticleView> {
    // A cursor holds a bigint. One without an amount is below all.
    const CENTS: &str = "least(greatest(amount * 100, -9e18), 9e18)::bigint";
    let all = Listing::new(SCOPES, "articles", view!(), "position").only_for_readers(IS_READER);
    let sorted = match order {
        ArticleOrder::Oldest => all,
        ArticleOrder::Newest => all.reversed(),
        ArticleOrder::AmountHighest => all.sorted_by(CENTS, true),
        ArticleOrder::AmountLowest => all.sorted_by(CENTS, false),
    };
    // With `= ANY`, the index would not give the rows in their order.
    let sorted = match filter.statuses.as_deref() {
        Some([only]) => sorted.filter("status = $?", Some(Parameter::text(only))),
        several => sorted.filter("status = ANY($?)", several.map(Parameter::texts)),
    };
    sorted
        .filter("refs @> ARRAY[$?]", filter.reference.map(Parameter::text))
        .filter("object_type = ANY($?)", filter.object_types)
        .filter("rule = ANY($?)", filter.rules.map(Parameter::texts))
        .filter("submitter = $?", filter.submitter)
        .filter("assignees @> ARRAY[$?]", filter.assignee)
        .filter("deciders && $?", filter.deciders.map(Parameter::texts))
        .filter("amount >= $?::numeric", filter.amount_from.map(Parameter::text))
        .filter("amount <= $?::numeric", filter.amount_to.map(Parameter::text))
        .filter("submitted_at >= $?", filter.submitted_from)
        .filter("submitted_at < $?", filter.submitted_before)
        .filter("finished_at >= $?", filter.finished_from)
        .filter("finished_at < $?", filter.finished_before)
        .filter(HAS_FIELDS, filter.fields.json())
}

/// A step's article and number.
#[derive(Debug, Serialize, Deserialize)]
pub struct PendingStep {
    pub number: i32,
    pub of: ArticleView,
}

/// Those that the person may decide now, oldest article first.
pub fn pending_steps(person: PersonId, article: Option<ArticleId>) -> Listing<PendingStep> {
    const SOURCE: &str = "articles JOIN (SELECT article_id, number::bigint AS own, assignees AS awaited FROM steps
                                         WHERE status = 'Pending') AS pending ON pending.article_id = id";
    Listing::new(&[Read, Approve], SOURCE, concat!("json_build_object('number', own, 'of', ", view!(), ")"), "own")
        .sorted_by("position", false)
        .filter("assignees @> ARRAY[$?] AND $? = ANY(awaited)", Some(person))
        .filter(HAS_ID, article.map(|id| vec![id.0]))
}

/// For articles that are under way.
pub fn similar_work(ids: &[ArticleId]) -> Listing<SimilarWork> {
    Listing::new(SCOPES, costs::SOURCE, costs::DOCUMENT, "position")
        .only_for_readers(IS_READER)
        .filter("article = ANY($?)", Some(Vec::from_iter(ids.iter().map(|id| id.0))))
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
    pub amount: Option<Money>,
    pub not_to_exceed: Option<Money>,
    pub fields: Option<Values>,
}

/// An approver may not read work items, and learns this much of one only while its article is under way.
pub fn present_work(ids: &[ArticleId]) -> Listing<PresentWork> {
    let joined =
        "(SELECT articles.id AS article, articles.position, readers, priority, provider, work_items.amount, not_to_exceed, fields
                   FROM articles JOIN work_items ON work_items.id = work_item_id WHERE finished_at IS NULL) AS work";
    Listing::new(SCOPES, joined, "to_json(work)", "position")
        .only_for_readers(IS_READER)
        .filter("article = ANY($?)", Some(Vec::from_iter(ids.iter().map(|id| id.0))))
}

/// The events after which an approver's list may be different.
pub fn changes() -> Listing<LoggedEvent> {
    audit::events_for(SCOPES, Default::default()).filter("aggregate_type IN ('Article', 'Step')", Some(true))
}
