//! Takes in work items from a CSV file, one a row. The whole file is checked before any of it is taken in. The module
//! `people` reads the directory from such a file.

mod columns;
mod error;
mod people;
mod row;
mod spelling;
mod table;

use std::{collections::HashMap, path::Path};

pub use columns::Column;
use docket_contracts::Properties;
use docket_domain::{
    Asker, Text, WorkItemId,
    kernel::Subject,
    work_items::{CELL, FieldType},
};
use docket_store::{Entry, history, history::Meter, now};
pub use error::SpreadsheetError;
pub use people::{KnownNames, MAX_ROSTER_BYTES, RosterError, RosterFile, read_roster};
use serde_json::Value;
pub use spelling::{DateOrder, DecimalMark, Spelling};
use table::{Input, Table};

use crate::{Imported, Intake, import::Importing, intake::SPREADSHEET};

const MAX_NAMED: usize = 20;

/// A file, and how it is read.
pub struct Spreadsheet {
    table: Table,
    columns: Vec<Column>,
    pub spelling: Spelling,
    pub work_items: usize,
    /// Those of them that Docket has already.
    pub known_items: usize,
    pub messages: usize,
    /// For each column: how many rows fill it, and the first cell with what was made of it.
    filled: Vec<(usize, Option<(String, Value)>)>,
    pub bad_rows: usize,
    /// The first of those, with their lines.
    pub problems: Vec<(usize, String)>,
}

impl Spreadsheet {
    pub fn separator(&self) -> char {
        self.table.separator.into()
    }

    pub fn header_line(&self) -> usize {
        self.table.header_line
    }

    /// Each one's header, its meaning, how many rows fill it, and an example.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Column, usize, Option<&(String, Value)>)> {
        let all = self.table.header.iter().zip(&self.columns).zip(&self.filled);
        all.map(|((name, column), (count, example))| (name, column, *count, example.as_ref()))
    }

    fn messages_of(&self, row: &csv::StringRecord) -> Result<(String, Vec<Value>), String> {
        row::messages((&self.table.header, &self.columns), row, &self.spelling)
    }
}

impl Intake {
    /// Changes nothing. `renamed` are the file's headers, each with Docket's name for it.
    pub async fn check_spreadsheet(
        &self,
        file: &Path,
        renamed: &[(String, String)],
        mut spelling: Spelling,
    ) -> Result<Spreadsheet, SpreadsheetError> {
        let own = self.store.session(Asker::docket()).own_fields().await?;
        let ours = |header: &str| {
            renamed
                .iter()
                .find(|(theirs, _)| columns::is_same(theirs, header))
                .map_or(header, |(_, ours)| ours)
                .to_owned()
        };
        let table = Table::open(Input::File(file.into()), |row| {
            let is_own = |name: &String| own.0.iter().any(|field| columns::is_same(&field.name, name));
            let built_in = Vec::from_iter(
                row.iter().map(ours).filter(|name| !is_own(name)).filter_map(|name| Column::built_in(&name)),
            );
            [Column::Id, Column::Created].into_iter().all(|needed| built_in.contains(&needed))
        })?
        .ok_or(SpreadsheetError::NoHeader)?;
        let refuse = |header: &str, cause| SpreadsheetError::Column(Text::excerpt(header), cause);
        if let Some((theirs, _)) =
            renamed.iter().find(|(theirs, _)| table.header.iter().all(|header| !columns::is_same(theirs, header)))
        {
            return Err(refuse(theirs, "the header does not have it".into()));
        }
        let mut columns = vec![];
        for (place, header) in (1..).zip(&table.header) {
            let name = Some(ours(header)).filter(|name| !name.is_empty()).unwrap_or(format!("column{place}"));
            let column =
                match Column::named(&name, &own, &self.wiring.mapping).map_err(|cause| refuse(header, cause))? {
                    Column::Kept(_) if name == "unused" => Column::kept(header),
                    Column::Kept(_) if ours(header) != header => {
                        return Err(refuse(header, format!("Docket has no column or field {name:?}")));
                    }
                    column => column,
                };
            if columns.contains(&column) {
                return Err(refuse(
                    header,
                    format!(
                        "an earlier column is also read as {column}; rename one, or set it aside as in --column \"{header}=unused\""
                    ),
                ));
            }
            columns.push(column);
        }
        for row in table.rows()? {
            for (column, cell) in columns.iter().zip(&row?.1) {
                match column.holds() {
                    Some(FieldType::Time) => spelling.learn_from_time(cell),
                    Some(FieldType::Number) => spelling.learn_from_number(cell),
                    _ => {}
                }
            }
        }
        let filled = vec![(0, None); columns.len()];
        self.check_rows(Spreadsheet {
            table,
            columns,
            spelling,
            work_items: 0,
            known_items: 0,
            messages: 0,
            filled,
            bad_rows: 0,
            problems: vec![],
        })
        .await
    }

    async fn check_rows(&self, mut sheet: Spreadsheet) -> Result<Spreadsheet, SpreadsheetError> {
        let (mut lines, mut filled, mut problems) = (HashMap::new(), std::mem::take(&mut sheet.filled), vec![]);
        let (mut messages, mut bad_rows) = (0, 0);
        for row in sheet.table.rows()? {
            let (line, row) = row?;
            let checked = sheet.messages_of(&row).and_then(|(id, all)| {
                for message in &all {
                    if let Some(Entry::Message(inbound)) = self.spreadsheet_entry(message).0 {
                        inbound.content.as_ref().map_err(Text::to_string)?;
                    }
                }
                lines.insert(id, line).map_or(Ok(all.len()), |earlier| Err(format!("line {earlier} has the same id")))
            });
            match checked {
                Ok(count) => messages += count,
                Err(problem) => {
                    bad_rows += 1;
                    problems.extend((bad_rows <= MAX_NAMED).then_some((line, problem)));
                }
            }
            for (((count, example), column), cell) in filled.iter_mut().zip(&sheet.columns).zip(&row) {
                if let Ok(Some(value)) = row::value(column, cell, &sheet.spelling) {
                    *count += 1;
                    example
                        .get_or_insert_with(|| (cell.into(), value.get(CELL).map_or(value.clone(), |_| cell.into())));
                }
            }
        }
        let subjects = Vec::from_iter(lines.keys().filter_map(|id| Some(Subject::of(&id.parse::<WorkItemId>().ok()?))));
        let known_items = history::count_known(self.store.pool(), &subjects).await?;
        Ok(Spreadsheet { work_items: lines.len(), known_items, messages, filled, bad_rows, problems, ..sheet })
    }

    /// With its size.
    fn spreadsheet_entry(&self, message: &Value) -> (Option<Entry>, usize) {
        let body = message.to_string().into_bytes();
        let bytes = body.len();
        (self.entry_for(SPREADSHEET, &Properties::default(), body, now()), bytes)
    }

    /// For one that has no bad rows. `meter` counts rows.
    pub async fn import_spreadsheet(&self, sheet: &Spreadsheet, meter: &Meter) -> Result<Imported, SpreadsheetError> {
        let mut importing = Importing::new(&self.store);
        meter.start(sheet.work_items as i64);
        for row in sheet.table.rows()? {
            let (line, row) = row?;
            let changed =
                |cause| std::io::Error::other(format!("it has changed meanwhile, and at line {line} {cause}"));
            for message in sheet.messages_of(&row).map_err(changed)?.1 {
                let (entry, bytes) = self.spreadsheet_entry(&message);
                importing.add(line, bytes, entry).await?;
            }
            meter.advance(1);
        }
        Ok(importing.finish().await?)
    }
}
