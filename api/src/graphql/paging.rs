//! Relay connections over the store's listings.

use async_graphql::{
    Context, OutputType, SimpleObject,
    connection::{Connection, Edge},
};
use docket_store::{Listing, StoreError};
use serde::de::DeserializeOwned;

use super::{
    access::Access,
    errors::{Answered, Failure},
};

const DEFAULT_PAGE: i32 = 100;
const MAX_PAGE: i32 = 1000;
/// What a list that is not paged, such as an article's steps, is expected to hold.
const USUAL_LIST: usize = 5;

#[derive(SimpleObject)]
pub(super) struct Total {
    /// How many there are in all, whatever the page.
    total_count: i64,
    /// The same without a long wait: counting may stop at 100,000.
    quick_count: QuickCount,
}

/// A count that may have stopped early.
#[derive(SimpleObject)]
struct QuickCount {
    /// There are never fewer.
    at_least: i64,
    /// If false, there are more.
    is_exact: bool,
}

pub(super) type Paged<T> = Connection<String, T, Total>;

/// Capped, so that sums and products of costs cannot overflow.
fn cost(rows: usize, row_cost: usize) -> usize {
    rows.saturating_mul(row_cost).min(u32::MAX as usize) + 1
}

pub(super) fn page_cost(first: Option<i32>, row_cost: usize) -> usize {
    // Even an empty page is a query.
    500 + cost(first.unwrap_or(DEFAULT_PAGE).clamp(0, MAX_PAGE) as usize, row_cost)
}

pub(super) fn list_cost(row_cost: usize) -> usize {
    cost(USUAL_LIST, row_cost)
}

pub(super) async fn page<Row: DeserializeOwned + Send + Unpin + 'static, Node: OutputType>(
    context: &Context<'_>,
    listing: Listing<Row>,
    (first, after): (Option<i32>, Option<String>),
    node: impl Fn(Row) -> Node,
) -> Answered<Paged<Node>> {
    try_page(context, listing, (first, after), |row| Ok(node(row))).await
}

pub(super) async fn try_page<Row: DeserializeOwned + Send + Unpin + 'static, Node: OutputType>(
    context: &Context<'_>,
    listing: Listing<Row>,
    (first, after): (Option<i32>, Option<String>),
    node: impl Fn(Row) -> Result<Node, StoreError>,
) -> Answered<Paged<Node>> {
    let size = first.unwrap_or(DEFAULT_PAGE);
    if !(0..=MAX_PAGE).contains(&size) {
        return Err(Failure::new("PAGE_SIZE", format!("first must be from 0 to {MAX_PAGE}")));
    }
    let after = after.map(|after| after.parse()).transpose().map_err(|_| Failure::invalid("after is not a cursor"))?;
    let page = listing.page(context.session(), after, size as usize).await?;
    context.budget().spend(page.sizes.iter().sum()).await;
    let is_wanted = |field| context.look_ahead().field(field).exists();
    let exact = match after.is_none() && !page.has_more {
        true => Some(page.rows.len() as i64),
        false if is_wanted("totalCount") => Some(listing.count(context.session()).await?),
        false => None,
    };
    let quick_count = if exact.is_none() && is_wanted("quickCount") {
        let docket_store::QuickCount { at_least, is_exact } = listing.quick_count(context.session()).await?;
        QuickCount { at_least, is_exact }
    } else {
        QuickCount { at_least: exact.unwrap_or_default(), is_exact: exact.is_some() }
    };
    let total = Total { total_count: exact.unwrap_or_default(), quick_count };
    let mut connection = Connection::with_additional_fields(after.is_some(), page.has_more, total);
    for (cursor, row) in page.rows {
        connection.edges.push(Edge::new(cursor.to_string(), node(row)?));
    }
    Ok(connection)
}
