//! What real messages hold.

use async_graphql::{Context, Enum, Object, SimpleObject};
use docket_domain::Scope::{Admin, Analyse, Audit};

use super::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    fields::FieldType,
    scalars::shown_text,
};

const MAX_LAST: usize = 100_000;

#[derive(Default)]
pub(super) struct InspectionQueries;

#[Object]
impl InspectionQueries {
    /// The types and paths in the `last` MassTransit messages, and in as many dead letters that wait.
    #[graphql(guard = "Needs([Analyse, Audit, Admin])", complexity = "100_000 + child_complexity")]
    async fn inspect_messages(
        &self,
        context: &Context<'_>,
        #[graphql(name = "type")] kind: Option<String>,
        #[graphql(default = 2000)] last: usize,
    ) -> Answered<Inspection> {
        if last > MAX_LAST {
            return Err(Failure::invalid(&format!(
                "last can be at most {MAX_LAST}; docket messages inspect takes more"
            )));
        }
        let found = context.services().intake.inspect(context.session(), last, kind.as_deref()).await?;
        let (messages, dead_letters, is_cut_short) = (found.messages, found.dead_letters, found.is_cut_short);
        let (mut types, mut paths) = (vec![], vec![]);
        for (name, seen) in found.types {
            paths.extend(seen.paths.iter().map(|(path, one)| SeenPath {
                kind: name.clone(),
                path: path.clone(),
                kinds: one.kinds.iter().map(|kind| (*kind).into()).collect(),
                count: one.count,
                example: shown_text(&one.example),
                used_by: one.used_by.clone(),
                suggested_name: one.suggested_name.clone(),
                suggested_type: one.kind().into(),
            }));
            let (handling, messages, dead_letters) = (seen.handling.into(), seen.messages, seen.dead_letters);
            types.push(SeenType { name, namespace: seen.namespace, handling, messages, dead_letters });
        }
        Ok(Inspection { messages, dead_letters, is_cut_short, types, paths })
    }
}

#[derive(SimpleObject)]
struct Inspection {
    /// How many messages that took effect were looked at, of any format.
    messages: usize,
    /// The same for dead letters.
    dead_letters: usize,
    /// Whether there were over 200 types, or over 300 paths in one, and the rest are left out.
    is_cut_short: bool,
    /// By name.
    types: Vec<SeenType>,
    /// By type and path. Of a list of objects, only the first is entered.
    paths: Vec<SeenPath>,
}

#[derive(SimpleObject)]
struct SeenType {
    /// As a field's `from` names it.
    name: String,
    /// Of the newest, if it has one.
    namespace: Option<String>,
    /// What Docket does with it now.
    handling: Handling,
    /// How many took effect.
    messages: usize,
    /// How many did not.
    dead_letters: usize,
}

#[derive(SimpleObject)]
struct SeenPath {
    /// The message type's name.
    #[graphql(name = "type")]
    kind: String,
    /// As a field's `from` writes it.
    path: String,
    /// Those of its values.
    kinds: Vec<FieldType>,
    /// How many have a value there.
    count: usize,
    /// The start of the newest value. Null without the scope audit.
    example: Option<String>,
    /// The built-in and own fields that are read from it. None if Docket does not use it yet.
    used_by: Vec<String>,
    /// For a new field. Null if the path is used, or no field can be read from the type.
    suggested_name: Option<String>,
    /// For the same.
    suggested_type: FieldType,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_contracts::masstransit::Handling")]
enum Handling {
    BuiltIn,
    /// Under `[messages.own]`.
    Own,
    Ignored,
    /// It becomes a dead letter.
    Unknown,
}
