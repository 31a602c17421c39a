//! Relay connections over the store's listings.

use async_graphql::{
    Context, OutputType, SimpleObject,
    connection::{Connection, Edge},
};
use docket_store::{Cursor, Listing, StoreError};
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

/// Relay's arguments.
pub(super) struct Paging {
    pub first: Option<i32>,
    pub after: Option<String>,
    pub last: Option<i32>,
    pub before: Option<String>,
}

impl Paging {
    /// The page's size, the cursor that it begins beside, and whether it is read backwards from there.
    fn checked(self) -> Answered<(usize, Option<Cursor>, bool)> {
        let is_backward = self.last.is_some() || self.before.is_some();
        if is_backward && (self.first.is_some() || self.after.is_some()) {
            return Err(Failure::invalid("page either with first and after, or with last and before"));
        }
        let (size_name, cursor_name) = if is_backward { ("last", "before") } else { ("first", "after") };
        let size = self.first.or(self.last).unwrap_or(DEFAULT_PAGE);
        if !(0..=MAX_PAGE).contains(&size) {
            return Err(Failure::new("PAGE_SIZE", format!("{size_name} must be from 0 to {MAX_PAGE}")));
        }
        let cursor = self.after.or(self.before).map(|cursor| cursor.parse()).transpose();
        let cursor = cursor.map_err(|_| Failure::invalid(&format!("{cursor_name} is not a cursor")))?;
        Ok((size as usize, cursor, is_backward))
    }
}

/// Capped, so that sums and products of costs cannot overflow.
fn cost(rows: usize, row_cost: usize) -> usize {
    rows.saturating_mul(row_cost).min(u32::MAX as usize) + 1
}

pub(super) fn page_cost(size: Option<i32>, row_cost: usize) -> usize {
    // Even an empty page is a query.
    500 + cost(size.unwrap_or(DEFAULT_PAGE).clamp(0, MAX_PAGE) as usize, row_cost)
}

pub(super) fn list_cost(row_cost: usize) -> usize {
    cost(USUAL_LIST, row_cost)
}

pub(super) async fn page<Row: DeserializeOwned + Send + Unpin + 'static, Node: OutputType>(
    context: &Context<'_>,
    listing: Listing<Row>,
    paging: Paging,
    node: impl Fn(Row) -> Node,
) -> Answered<Paged<Node>> {
    try_page(context, listing, paging, |row| Ok(node(row))).await
}

pub(super) async fn try_page<Row: DeserializeOwned + Send + Unpin + 'static, Node: OutputType>(
    context: &Context<'_>,
    listing: Listing<Row>,
    paging: Paging,
    node: impl Fn(Row) -> Result<Node, StoreError>,
) -> Answered<Paged<Node>> {
    let (size, cursor, is_backward) = paging.checked()?;
    let listing = if is_backward { listing.reversed() } else { listing };
    let mut page = listing.page(context.session(), cursor, size).await?;
    context.budget().spend(page.sizes.iter().sum()).await;
    let is_wanted = |field| context.look_ahead().field(field).exists();
    let exact = match cursor.is_none() && !page.has_more {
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
    let (has_previous, has_next) = if is_backward {
        page.rows.reverse();
        (page.has_more, cursor.is_some())
    } else {
        (cursor.is_some(), page.has_more)
    };
    let mut connection = Connection::with_additional_fields(has_previous, has_next, total);
    for (cursor, row) in page.rows {
        connection.edges.push(Edge::new(cursor.to_string(), node(row)?));
    }
    Ok(connection)
}
