//! Reads the messages of facts that were recorded before a field was declared.

use std::collections::BTreeMap;

use docket_domain::{
    kernel::{Event, MessageBody},
    work_items::{FillFields, Filling},
};
use futures::TryStreamExt;
use sqlx::{PgConnection, Row};

use crate::{Database, StoreError, history::History, inbox::Decompressor};

/// Gives each the messages that it wants. Only one is in memory at a time.
pub(crate) async fn read_messages(
    database: &Database,
    connection: &mut PgConnection,
    mut fills: Vec<&mut FillFields>,
) -> Result<(), StoreError> {
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    for (place, fill) in fills.iter().enumerate() {
        fill.wanted()
            .for_each(|sequence| wanted.entry((fill.id.to_string(), sequence as i64)).or_default().push(place));
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let mut decompressor = Decompressor::new(database, &mut *connection, None).await?;
    let query = format!(include_str!("sql/messages_of_facts.sql"), columns = Decompressor::columns(database));
    let (ids, sequences): (Vec<_>, Vec<_>) = wanted.keys().cloned().unzip();
    let (places, query) = (Vec::from_iter(wanted.iter()), sqlx::query(&query).bind(ids).bind(sequences));
    let mut rows = query.fetch(connection);
    while let Some(row) = rows.try_next().await? {
        let (((_, sequence), places), original) =
            (places[row.try_get::<i64, _>(0)? as usize - 1], decompressor.original(&row, 1)?);
        places.iter().for_each(|place| fills[*place].take(*sequence as usize, original.payload()));
    }
    Ok(())
}

/// For each history, the event that each filling would add to it. It blocks, so it is for the work of a
/// [`scan`](crate::history::scan).
pub fn simulate<const N: usize>(
    database: &Database,
    fillings: [Option<&Filling>; N],
    histories: &[History],
) -> Result<Vec<[Option<Event>; N]>, StoreError> {
    if fillings.iter().all(Option::is_none) {
        return Ok(histories.iter().map(|_| [const { None }; N]).collect());
    }
    let states = Vec::from_iter(histories.iter().map(History::fold));
    let mut fills = Vec::from_iter(states.iter().map(|state| fillings.map(|filling| filling?.begin(state))));
    tokio::runtime::Handle::current().block_on(async {
        read_messages(database, &mut *database.pool().acquire().await?, fills.iter_mut().flatten().flatten().collect())
            .await
    })?;
    Ok(std::iter::zip(fills, &states).map(|(fills, state)| fills.map(|fill| fill?.event(state))).collect())
}
