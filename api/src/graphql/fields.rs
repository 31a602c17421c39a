//! A company's own fields.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Json, Object, SimpleObject};
use docket_domain::{
    Scope::{Admin, Analyse, Audit, Read},
    work_items::{self, OwnFields},
};
use docket_projections::fields::{self, FieldFilter, FieldStatus, Values};

use super::{
    access::{Access, Needs},
    errors::Answered,
    loaders::{load, related},
};

related!(Declared(()) -> Arc<OwnFields> = |session, _once| [((), session.own_fields().await?, 0)]);

/// Without those that the rule book no longer has.
pub(super) async fn shown(context: &Context<'_>, values: &Option<Values>) -> Answered<Json<Values>> {
    let Some(mut values) = values.clone() else { return Ok(Json(Values::new())) };
    let declared = load(context, Declared(())).await?.pop().unwrap_or_default();
    values.retain(|name, _| declared.get(name).is_some());
    Ok(Json(values))
}

pub(super) async fn filter(context: &Context<'_>, given: Option<Json<Values>>) -> Answered<FieldFilter> {
    Ok(FieldFilter::new(context.session(), given.map(|given| given.0).unwrap_or_default()).await?)
}

#[derive(Default)]
pub(super) struct FieldQueries;

#[Object]
impl FieldQueries {
    /// The fields that the rules in force declare, by name.
    #[graphql(guard = "Needs([Read, Audit, Analyse, Admin])", complexity = "5000 + child_complexity")]
    async fn own_fields(&self, context: &Context<'_>) -> Answered<Vec<OwnField>> {
        Ok(context.session().own_fields().await?.0.iter().cloned().map(Into::into).collect())
    }

    /// The same, with how far each is filled and its values that cannot be read.
    #[graphql(guard = "Needs([Read, Audit, Analyse, Admin])", complexity = "20_000 + child_complexity")]
    async fn field_status(&self, context: &Context<'_>) -> Answered<Vec<OwnFieldStatus>> {
        let shown = |FieldStatus { field, progress, unreadable, example }| OwnFieldStatus {
            field: field.into(),
            progress,
            unreadable,
            example: example
                .filter(|_| context.asker().require_any(&[Read, Audit]).is_ok())
                .map(|(item, cause)| UnreadableValue { work_item_id: item.into(), cause }),
        };
        Ok(fields::status(context.session()).await?.into_iter().map(shown).collect())
    }
}

/// A field that the rule book declares.
#[derive(SimpleObject)]
struct OwnField {
    /// As in `WorkItem.fields`.
    name: String,
    /// What its values must be.
    #[graphql(name = "type")]
    kind: FieldType,
    /// Where it is read, each as "MessageType: path".
    from: Vec<String>,
}

impl From<work_items::OwnField> for OwnField {
    fn from(field: work_items::OwnField) -> Self {
        Self { name: field.name.to_string(), kind: field.kind.into(), from: field.sources().collect() }
    }
}

#[derive(SimpleObject)]
struct OwnFieldStatus {
    #[graphql(flatten)]
    field: OwnField,
    /// From 0 to 1 while earlier messages are being read for it, and then null.
    progress: Option<f64>,
    /// For how many work items the latest value is not of its type, so that they lack the field.
    unreadable: i64,
    /// One of those. Null without the scope read or audit.
    example: Option<UnreadableValue>,
}

#[derive(SimpleObject)]
pub(super) struct UnreadableValue {
    /// The work item that has it.
    pub work_item_id: ID,
    /// What is wrong with it.
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "work_items::FieldType")]
pub(super) enum FieldType {
    Text,
    Number,
    Flag,
    Time,
    List,
}
