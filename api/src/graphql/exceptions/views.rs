//! Filters of the queue that dispatchers keep and share.

use async_graphql::{Context, ID, InputObject, InputType, Json, Object, SimpleObject};
use docket_domain::{
    Scope::{Dispatch, Read},
    exceptions::{DeleteView, SaveView},
};
use docket_projections::saved_views::{self, ViewRow};
use serde_json::{Value, json};

use super::filter::{ExceptionFilter, ExceptionGrouping, ExceptionOrder};
use crate::graphql::{
    access::{Access, Needs},
    errors::Answered,
    paging::{Paged, Paging, page, page_cost},
    scalars::{self, optional_id, required_text, shown_id},
};

#[derive(Default)]
pub(super) struct ViewQueries;

#[Object]
impl ViewQueries {
    /// The caller's own, and those that are shared with a role of theirs, oldest first.
    #[graphql(guard = "Needs([Read])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn saved_views(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<SavedView>> {
        page(
            context,
            saved_views::of_person(&context.asker().person),
            Paging { first, after, last, before },
            SavedView::from,
        )
        .await
    }
}

#[derive(Default)]
pub(super) struct ViewMutations;

#[Object]
impl ViewMutations {
    /// Keeps a filter under a name. It replaces the caller's view of that name.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn save_view(&self, context: &Context<'_>, input: SaveViewInput) -> Answered<SavedView> {
        let SaveViewInput { name, filter, order_by, group_by, team } = input;
        let filter = filter.unwrap_or_default();
        filter.clone().checked(context, false).await?;
        let (name, filter) = (required_text("name", name)?, filter.given_parts());
        let settings = json!({ "filter": filter, "orderBy": order_by.to_value(), "groupBy": group_by.to_value() });
        let save =
            SaveView { name: scalars::id(&name)?, team: optional_id(team)?, settings: settings.to_string().into() };
        Ok(context.written(saved_views::with_id(&context.request(save).await?)).await?.into())
    }

    /// For its owner or an administrator. It answers with the id.
    #[graphql(guard = "Needs([Dispatch])")]
    async fn delete_view(&self, context: &Context<'_>, id: ID) -> Answered<ID> {
        context.request(DeleteView(scalars::id(&id)?)).await.map(|()| id)
    }
}

#[derive(InputObject)]
struct SaveViewInput {
    /// At most 200 bytes.
    name: String,
    /// As for `exceptions`.
    filter: Option<ExceptionFilter>,
    /// The same.
    order_by: Option<ExceptionOrder>,
    /// As for `exceptionCounts`.
    group_by: Option<ExceptionGrouping>,
    /// A role of the caller's, whose members then see it too.
    team: Option<ID>,
}

/// A filter of the queue that someone has kept.
#[derive(SimpleObject)]
struct SavedView {
    /// Opaque.
    id: ID,
    /// As given.
    name: String,
    /// Who saved it.
    owner: ID,
    /// The role that it is shared with.
    team: Option<ID>,
    /// It can be passed as a variable to `exceptions`.
    filter: Json<Value>,
    /// As given.
    order_by: Option<ExceptionOrder>,
    /// As given.
    group_by: Option<ExceptionGrouping>,
}

impl From<ViewRow> for SavedView {
    fn from(row: ViewRow) -> Self {
        let mut settings: Value = serde_json::from_str(&row.settings).unwrap_or_default();
        let mut take = |name: &str| settings.get_mut(name).map(Value::take).unwrap_or_default();
        let [order_by, group_by] = ["orderBy", "groupBy"].map(|name| async_graphql::Value::from_json(take(name)).ok());
        Self {
            id: row.id.into(),
            name: row.name.to_string(),
            owner: row.owner.into(),
            team: shown_id(&row.team),
            filter: Json(take("filter")),
            order_by: InputType::parse(order_by).ok(),
            group_by: InputType::parse(group_by).ok(),
        }
    }
}
