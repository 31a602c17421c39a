//! What work like an article's has cost.

use docket_domain::{ArticleId, Money};
use serde::Deserialize;

pub(super) const SOURCE: &str =
    "(SELECT articles.id AS article, articles.position, readers, work_item_id, category, customer_id, facility_id
    FROM articles JOIN work_items ON work_items.id = work_item_id WHERE finished_at IS NULL) AS asked";
pub(super) const DOCUMENT: &str = include_str!("../sql/similar_work.sql");

#[derive(Clone, Debug, Deserialize)]
pub struct SimilarWork {
    pub article: ArticleId,
    pub costs: Vec<Costs>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Costs {
    pub at_facility: bool,
    pub count: i64,
    pub quartiles: [Money; 3],
}
