//! Any list of a page as CSV: `/exceptions?status=SOLVED&csv=exceptions`. The page's own query is cut down to that
//! list, so the file has the page's filters, and a column for each field that the page reads.

use std::collections::BTreeSet;

use async_graphql::{
    Name, Positioned, Request, Variables,
    parser::{
        parse_query,
        types::{DocumentOperations, ExecutableDocument, Field, OperationDefinition, Selection, SelectionSet},
    },
};
use axum::{
    body::Body,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use docket_domain::Asker;
use futures::{StreamExt, stream};
use serde_json::Value;

use super::{
    form::Fields,
    operation::{self, Operation},
    problem::Problem,
};
use crate::{graphql::Api, spreadsheet};

/// Few enough that the answer is not heavy.
const ROWS_AT_ONCE: i32 = 500;

struct Download {
    api: Api,
    asker: Asker,
    query: OperationDefinition,
    variables: Variables,
    /// The names that lead from the answer to the list.
    path: Vec<String>,
    /// The names that lead from a row to each cell.
    columns: Vec<Vec<String>>,
}

pub(super) async fn csv(
    api: &Api,
    asker: Asker,
    queries: &[Operation],
    given: &Fields,
    list: &str,
) -> Result<Response, Problem> {
    let download = queries.iter().find_map(|query| Download::new(api, &asker, query, given, list));
    let mut download = download.ok_or_else(Problem::no_page)?;
    download.add_own_fields().await?;
    // A refusal can be shown only before the file begins. A later failure breaks the download off.
    let (first, next) = download.page(None).await?;
    let name = given
        .get("name")
        .filter(|name| list == "report" && !name.is_empty())
        .or(download.path.last())
        .cloned()
        .unwrap_or_default();
    let rest = stream::try_unfold((download, next), |(download, after)| async move {
        let Some(after) = after else { return Ok(None) };
        let (bytes, next) = download.page(Some(after)).await?;
        Ok::<_, Problem>(Some((bytes, (download, next))))
    });
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{}.csv\"", name.to_lowercase())),
    ];
    Ok((headers, Body::from_stream(stream::iter([Ok(first)]).chain(rest))).into_response())
}

impl Download {
    fn new(api: &Api, asker: &Asker, operation: &Operation, given: &Fields, list: &str) -> Option<Self> {
        let mut query = parse_query(&operation.text).ok()?.operations.iter().next()?.1.node.clone();
        let path = Vec::from_iter(list.split('.').map(String::from));
        let list = &mut only(&mut query.selection_set.node, &path)?.selection_set.node;
        let rows = fields(list).find(|field| field.name.node == "nodes");
        let columns = leaves(rows.map_or(list, |nodes| &nodes.selection_set.node));
        if rows.is_some() {
            retain(list, |name| ["nodes", "pageInfo"].contains(&name));
        }
        let (api, asker, variables) = (api.clone(), asker.clone(), operation.variables(asker, given));
        Some(Self { api, asker, query, variables, path, columns })
    }

    /// Gives each of the company's own fields a column, in place of the one for all.
    async fn add_own_fields(&mut self) -> Result<(), Problem> {
        let Some(place) = self.columns.iter().position(|path| path.last().is_some_and(|name| name == "fields")) else {
            return Ok(());
        };
        let answer = operation::execute(&self.api, Request::new("{ ownFields { name } }"), &self.asker, None).await?;
        let names =
            answer["data"]["ownFields"].as_array().into_iter().flatten().filter_map(|field| field["name"].as_str());
        let all = self.columns.remove(place);
        self.columns.extend(names.map(|name| [&all[..], &[name.into()]].concat()));
        Ok(())
    }

    /// Its lines, and the cursor of the next page.
    async fn page(&self, after: Option<String>) -> Result<(Vec<u8>, Option<String>), Problem> {
        let is_first = after.is_none();
        let answer = operation::execute(&self.api, self.request(after), &self.asker, None).await?;
        let list = self.path.iter().fold(&answer["data"], |value, name| &value[name]);
        let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let (header, rows): (_, Vec<_>) = match list.get("nodes").unwrap_or(list) {
            Value::Array(rows) => (
                Vec::from_iter(self.columns.iter().map(|path| path.join(".").into())),
                rows.iter().map(|row| self.columns.iter().map(|path| cell(row, path)).collect()).collect(),
            ),
            report if report["rows"].is_array() => {
                (each(&report["columns"]), each(&report["rows"]).iter().map(each).collect())
            }
            _ => return Err(Problem::no_page()),
        };
        let write = || {
            let mut writer = if is_first { spreadsheet::begin(vec![])? } else { spreadsheet::writer(vec![]) };
            for row in is_first.then_some(&header).into_iter().chain(&rows) {
                writer.write_record(row.iter().map(spreadsheet::inert))?;
            }
            writer.into_inner().map_err(|error| error.into_error())
        };
        let next = list["pageInfo"]["endCursor"].as_str().filter(|_| list["pageInfo"]["hasNextPage"] == true);
        Ok((write().map_err(|error| Problem::new("FAILED", error))?, next.map(Into::into)))
    }

    fn request(&self, after: Option<String>) -> Request {
        let mut query = self.query.clone();
        for (name, value) in
            only(&mut query.selection_set.node, &self.path).into_iter().flat_map(|list| &mut list.arguments)
        {
            match name.node.as_str() {
                "first" => value.node = async_graphql::Value::from(ROWS_AT_ONCE).into_value(),
                "after" => value.node = after.clone().map_or(async_graphql::Value::Null, Into::into).into_value(),
                _ => {}
            }
        }
        // GraphQL refuses a variable that is not used.
        let used = variables_in(&query.selection_set.node);
        query.variable_definitions.retain(|variable| used.contains(&variable.node.name.node));
        let operations = DocumentOperations::Single(Positioned::new(query, Default::default()));
        let mut request = Request::new("").variables(self.variables.clone());
        request.set_parsed_query(ExecutableDocument { operations, fragments: Default::default() });
        request
    }
}

fn fields(set: &SelectionSet) -> impl Iterator<Item = &Field> {
    set.items.iter().filter_map(|item| if let Selection::Field(field) = &item.node { Some(&field.node) } else { None })
}

fn retain(set: &mut SelectionSet, is_kept: impl Fn(&str) -> bool) {
    set.items.retain(|item| matches!(&item.node, Selection::Field(field) if is_kept(&field.node.response_key().node)));
}

/// Drops all that is not on the way to a field, and the conditions on that way.
fn only<'s>(set: &'s mut SelectionSet, path: &[String]) -> Option<&'s mut Field> {
    let (name, rest) = path.split_first()?;
    retain(set, |key| key == name);
    let Selection::Field(field) = &mut set.items.first_mut()?.node else { return None };
    field.node.directives.clear();
    if rest.is_empty() { Some(&mut field.node) } else { only(&mut field.node.selection_set.node, rest) }
}

fn leaves(set: &SelectionSet) -> Vec<Vec<String>> {
    let under = |field: &Field| {
        let (name, mut paths) = (field.response_key().node.to_string(), leaves(&field.selection_set.node));
        paths.iter_mut().for_each(|path| path.insert(0, name.clone()));
        if paths.is_empty() { vec![vec![name]] } else { paths }
    };
    fields(set).flat_map(under).collect()
}

fn variables_in(set: &SelectionSet) -> BTreeSet<Name> {
    let mut used = BTreeSet::new();
    for field in fields(set) {
        for (_, value) in field.arguments.iter().chain(field.directives.iter().flat_map(|one| &one.node.arguments)) {
            value.node.clone().into_const_with(|name| Ok::<_, ()>(used.insert(name).into())).ok();
        }
        used.extend(variables_in(&field.selection_set.node));
    }
    used
}

/// A list within a row shares one cell.
fn cell(value: &Value, path: &[String]) -> Value {
    match (value, path) {
        (Value::Array(list), _) if list.iter().all(|one| cell(one, path).is_null()) => Value::Null,
        (Value::Array(list), _) => {
            Vec::from_iter(list.iter().map(|one| spreadsheet::text(&cell(one, path)))).join(", ").into()
        }
        (_, [name, rest @ ..]) => cell(&value[name], rest),
        (_, []) => value.clone(),
    }
}
