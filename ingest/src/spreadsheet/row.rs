//! Turns a row into the messages that its work item would have had.

use std::collections::BTreeMap;

use csv::StringRecord;
use docket_domain::{
    Text, path,
    work_items::{CELL, FieldType, OCCURRENCE, Status},
};
use jiff::Timestamp;
use serde_json::{Value, json};
use strum::VariantArray;

use super::{Column, Spelling, columns::CREATION};

const ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"];

/// A cell's value in a message, or `None` if it is empty.
pub(super) fn value(column: &Column, cell: &str, spelling: &Spelling) -> Result<Option<Value>, String> {
    let is_rounded = || {
        cell.to_uppercase().split_once("E+").is_some_and(|(digits, _)| digits.replace(',', ".").parse::<f64>().is_ok())
    };
    let whole = cell.strip_suffix(".0").filter(|whole| whole.bytes().all(|digit| digit.is_ascii_digit()));
    match column {
        // Its type is not known yet, and the file's spelling will not be known later.
        Column::Kept(_) if !cell.is_empty() => {
            let reading =
                |kind: &FieldType| Some((kind.to_string(), typed(*kind, cell, spelling).ok()?.unwrap_or(json!(""))));
            Ok(Some(json!({ CELL: Value::from_iter(FieldType::VARIANTS.iter().filter_map(reading)) })))
        }
        _ if ERRORS.contains(&cell) => Err(format!("{cell} is a spreadsheet's error; mend the cell or empty it")),
        Column::Id if is_rounded() => Err(format!(
            "the spreadsheet has rounded {:?}; format the column as text, and save it again",
            Text::excerpt(cell)
        )),
        Column::Id | Column::Detail("customerId" | "facilityId" | "serviceProviderId") => {
            typed(FieldType::Text, whole.unwrap_or(cell), spelling)
        }
        _ => typed(column.holds().unwrap_or(FieldType::Text), cell, spelling),
    }
}

fn typed(kind: FieldType, cell: &str, spelling: &Spelling) -> Result<Option<Value>, String> {
    // Databases export a missing value in these ways.
    let is_null = |nulls: &[&str]| nulls.iter().any(|null| null.eq_ignore_ascii_case(cell));
    if is_null(&["", "NULL", "\\N"]) || (kind != FieldType::Text && is_null(&["-", "N/A"])) {
        return Ok(None);
    }
    Ok(Some(match kind {
        FieldType::Time => json!(spelling.time(cell)?),
        FieldType::Number => json!(spelling.number(cell)?),
        FieldType::Flag => match &*cell.to_lowercase() {
            "true" | "yes" | "y" | "1" | "x" => json!(true),
            "false" | "no" | "n" | "0" => json!(false),
            _ => return Err(format!("{:?} is neither true nor false", Text::excerpt(cell))),
        },
        FieldType::List => cell.split([',', ';', '|']).map(str::trim).filter(|one| !one.is_empty()).collect(),
        FieldType::Text => json!(cell),
    }))
}

/// The work item's id and its messages, earliest first. Each has an id that follows from what it is about, so importing
/// it again changes nothing.
pub(super) fn messages(
    (header, columns): (&StringRecord, &[Column]),
    row: &StringRecord,
    spelling: &Spelling,
) -> Result<(String, Vec<Value>), String> {
    if row.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
        return Err(format!(
            "it has {} cells, and the header {}; is a separator in a text not quoted?",
            row.len(),
            columns.len()
        ));
    }
    let mut cells = vec![];
    for ((name, column), cell) in header.iter().zip(columns).zip(row) {
        let value = value(column, cell, spelling).map_err(|cause| format!("{}: {cause}", Text::excerpt(name)))?;
        cells.extend(value.map(|value| (name, column, value)));
    }
    let of = |wanted: &Column| cells.iter().find(|(_, column, _)| *column == wanted).map(|(.., value)| value);
    let as_time = |value: &Value| value.as_str()?.parse::<Timestamp>().ok();
    let id = of(&Column::Id).and_then(Value::as_str).ok_or("it has no id")?;
    let created = of(&Column::Created).and_then(as_time).ok_or("it has no time of creation")?;
    let day_of_creation = created.to_zoned(spelling.zone.clone()).start_of_day().ok().map(|start| start.timestamp());
    let assigned = of(&Column::Milestone(Status::Assigned)).and_then(as_time);

    // By type and status, each with its time if it has one.
    let mut all = BTreeMap::<(&str, Option<Status>), (Option<Timestamp>, Value)>::from([(
        (CREATION, None),
        (Some(created), json!({})),
    )]);
    for (name, column, value) in &cells {
        let status = |status| ("IStatusEventV1", Some(status));
        let (message, path) = match column {
            Column::Id | Column::Created => continue,
            Column::Detail(field @ "serviceProviderId") if assigned.is_some() => (status(Status::Assigned), *field),
            Column::Detail(field) => ((CREATION, None), *field),
            Column::Kept(path) => ((CREATION, None), &**path),
            Column::Milestone(reached) => (status(*reached), OCCURRENCE),
            Column::Eta => (status(Status::EtaProvided), "eta"),
            Column::Invoiced => (("IAttachmentUpdated", None), OCCURRENCE),
            Column::Own(_, message, path) if message.eq_ignore_ascii_case(CREATION) => ((CREATION, None), &**path),
            Column::Own(_, message, path) => ((&**message, None), &**path),
        };
        let (at, payload) = all.entry(message).or_insert((None, json!({})));
        match as_time(value).filter(|_| path == OCCURRENCE) {
            // A date without a time of day.
            Some(time) if time < created && day_of_creation == Some(time) => *at = at.or(Some(created)),
            Some(time) if time < created => return Err(format!("{name}: {time} is before the creation, {created}")),
            Some(time) => *at = at.or(Some(time)),
            None => *path::place(payload, path) = value.clone(),
        }
    }
    let last = all.values().filter_map(|(at, _)| *at).max().unwrap_or(created);
    let mut dated = Vec::from_iter(all.into_iter().map(|((kind, status), (at, mut payload))| {
        let at = at.unwrap_or(if status.is_some() { assigned.unwrap_or(created) } else { last });
        match status {
            Some(status) => payload["status"] = json!(status),
            None if kind == "IAttachmentUpdated" => (payload["attachmentId"], payload["kind"]) = (json!("invoice"), json!("Invoice")),
            None => {}
        }
        payload["authorizationNumber"] = json!(id);
        let message_id = format!("spreadsheet {id} {}", status.map_or("", Into::into));
        let envelope = json!({ "messageId": message_id, "messageType": [format!("urn:message:Docket:{kind}")], "sentTime": at, "message": payload });
        // Dates without a time of day are often the same.
        ((at, kind != CREATION, status.is_none(), status), envelope)
    }));
    dated.sort_by_key(|(order, _)| *order);
    Ok((id.into(), dated.into_iter().map(|(_, envelope)| envelope).collect()))
}
