//! The indexes that decisions use to find subjects.

use std::collections::HashMap;

use docket_domain::kernel::{IndexChange, Lookup, Subject};
use sqlx::PgConnection;

use crate::{StoreError, statement::Part};

pub(crate) async fn read(
    connection: &mut PgConnection,
    lookups: Vec<Lookup>,
) -> Result<Vec<(Lookup, Vec<Subject>)>, StoreError> {
    if lookups.is_empty() {
        return Ok(vec![]);
    }
    let mut found: HashMap<_, _> = lookups.into_iter().map(|lookup| (lookup.to_string(), (lookup, vec![]))).collect();
    let keys: Vec<_> = found.keys().cloned().collect();
    let rows: Vec<(String, String)> =
        sqlx::query_as("SELECT key, subject FROM lookups WHERE key = ANY($1)").bind(keys).fetch_all(connection).await?;
    for (key, subject) in rows {
        if let Some((_, subjects)) = found.get_mut(&key) {
            subjects.push(subject.parse()?);
        }
    }
    Ok(found.into_values().collect())
}

pub(crate) fn parts(changes: &[IndexChange]) -> Result<Vec<Part<'static>>, StoreError> {
    let rows = |lookups: fn(&IndexChange) -> &[Lookup]| -> (Vec<_>, Vec<_>) {
        let of = |change| lookups(change).iter().map(move |lookup| (lookup.to_string(), change.subject.to_string()));
        changes.iter().flat_map(of).unzip()
    };
    let (indexed, unindexed) = (rows(|change| &change.indexed), rows(|change| &change.unindexed));
    if indexed.0.is_empty() && unindexed.0.is_empty() {
        return Ok(vec![]);
    }
    let old = Part::new("DELETE FROM lookups WHERE (key, subject) IN (SELECT * FROM unnest($1, $2))");
    let new = Part::new("INSERT INTO lookups SELECT * FROM unnest($1, $2)");
    Ok(vec![old.bind(unindexed.0)?.bind(unindexed.1)?, new.bind(indexed.0)?.bind(indexed.1)?])
}
