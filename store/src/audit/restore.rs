use std::io::BufRead;

use docket_domain::FEATURES;
use serde_json::value::RawValue;
use sqlx::{Connection, Executor, PgConnection};

use super::{
    AuditError, Checkpoint,
    export::{Line, Reader},
    verify::Checker,
};
use crate::{
    Cause, Database, StoreError,
    history::Meter,
    hosts::INSTANCES,
    inbox::{self, Compressor, Mark},
    log::{Appended, Head},
    statement::Statement,
    tasks, upgrade,
};

const BATCH_BYTES: usize = 2 << 20;
const INSERTS: [&str; 3] = [
    include_str!("../sql/restore_dead_letters.sql"),
    include_str!("../sql/restore_deliveries.sql"),
    include_str!("../sql/restore_tasks.sql"),
];

#[derive(Default)]
struct Batch {
    events: Appended,
    messages: Vec<Mark>,
    /// In the order of [`INSERTS`].
    rows: [Vec<Box<RawValue>>; 3],
    bytes: usize,
}

/// Takes in an export whole or not at all, checking it on the way. What is derived from the log is marked as missing.
pub async fn restore(database: &Database, export: impl BufRead, meter: &Meter) -> Result<Checkpoint, AuditError> {
    let (mut reader, header) = Reader::open(export)?;
    let mut connection = database.own_connection("").await?;
    let mut transaction = connection.begin().await?;
    let mut head = Head::lock(&mut transaction).await?;
    let unwanted = [
        ("events", "events"),
        ("inbox", "messages"),
        ("dead_letters", "dead letters"),
        (INSTANCES, "a running Docket"),
    ];
    for (rows, name) in unwanted {
        if sqlx::query_scalar(&format!("SELECT EXISTS (SELECT FROM {rows})")).fetch_one(&mut *transaction).await? {
            return Err(AuditError::NotEmpty(name));
        }
    }
    let (mut checker, mut batch) = (Checker::new(header.head, &[]), Batch::default());
    let mut compressor = Compressor::new(&mut transaction).await?;
    meter.start(header.head.position);
    loop {
        let row = match reader.next()? {
            Line::Event(link) => {
                checker.take(&link)?;
                let readable = FEATURES.catalog.decode(
                    &link.aggregate_type,
                    &link.aggregate_id,
                    &link.event_version,
                    &link.payload,
                );
                readable.map_err(|cause| StoreError::Event { position: link.position, cause })?;
                (head.position, head.hash, head.recorded_at) = (link.position, link.hash, link.recorded_at);
                batch.bytes += 400 + link.payload.len();
                batch.events.links.push(*link);
                meter.advance(1);
                None
            }
            Line::Message(message) => {
                checker.take_message(&message);
                batch.bytes += message.body.len();
                let (id, possible_repeat) = (message.id, message.possible_repeat);
                batch.messages.push(Mark::new(id, possible_repeat, &(*message).into(), &mut compressor)?);
                None
            }
            Line::DeadLetter(row) => Some((0, row)),
            Line::Delivery(row) => Some((1, row)),
            Line::Task(row) => Some((2, row)),
            Line::Docket(_) => continue,
            Line::End { .. } => break,
        };
        if let Some((table, row)) = row {
            batch.bytes += row.get().len();
            batch.rows[table].push(row);
        }
        if batch.bytes > BATCH_BYTES {
            std::mem::take(&mut batch).write(&mut transaction, &head).await?;
            compressor.keep_up(&mut transaction).await?;
        }
    }
    batch.write(&mut transaction, &head).await?;
    let restored = checker.finish()?;
    transaction.execute("ANALYZE events, inbox").await?;
    sqlx::query("UPDATE log_head SET log_id = $1").bind(header.log_id).execute(&mut *transaction).await?;
    let loose_ends = "DELETE FROM derived; DELETE FROM watermarks; SELECT move_restaffing_to_tasks();
                      SELECT setval(pg_get_serial_sequence('dead_letters', 'id'), max(id)) FROM dead_letters";
    transaction.execute(loose_ends).await?;
    if let Some(version) = header.rejudging {
        let cause = if version == 0 { Cause::Deadline } else { Cause::Rules(version) };
        tasks::write(&mut transaction, &[], &[tasks::wake_all(cause)?]).await?;
    }
    if header.format == 1 && head.position > 0 {
        upgrade::owe(&mut transaction, head.recorded_at).await?;
    }
    transaction.commit().await?;
    Ok(restored)
}

impl Batch {
    async fn write(self, connection: &mut PgConnection, head: &Head) -> Result<(), StoreError> {
        let parts = Vec::from_iter(self.events.parts(head)?.into_iter().chain(inbox::parts(&self.messages)?));
        Statement::new(&parts)?.execute(connection).await?;
        for (insert, rows) in std::iter::zip(INSERTS, self.rows).filter(|(_, rows)| !rows.is_empty()) {
            sqlx::query(insert).bind(serde_json::to_string(&rows)?).execute(&mut *connection).await?;
        }
        Ok(())
    }
}
