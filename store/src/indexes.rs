//! Works out the deadlines and lookups from the log, to restore them or to check them.

use docket_domain::{
    FEATURES, FIRST_OWN_ID, RULE_READER,
    kernel::{IndexChange, RulesInForce, Subject, SubjectState},
};
use futures::TryStreamExt;
use jiff_sqlx::ToSqlx;
use sqlx::{Connection, Executor, PgConnection};

use crate::{
    Database, StoreError, deadlines,
    history::{self, Basis, History, Meter},
    log, lookups,
    statement::Statement,
};

/// Writers wait meanwhile.
pub async fn rederive(database: &Database, meter: &Meter) -> Result<(), StoreError> {
    let mut connection = database.own_connection("").await?;
    let mut transaction = connection.begin().await?;
    log::lock_head(&mut transaction).await?;
    transaction.execute("DELETE FROM deadlines; DELETE FROM lookups").await?;
    let Basis { position, rules: book, .. } = Basis::now(database).await?;
    let rules = RULE_READER.compile(book)?.into();
    let work = move |chunk: Vec<History>| {
        let highest =
            chunk.iter().flat_map(|history| &history.events).filter_map(|(_, event)| event.aggregate_number()).max();
        Ok::<_, StoreError>((
            chunk
                .iter()
                .map(|history| derive(history.subject.clone(), history.fold(), &rules))
                .collect::<Result<Vec<_>, _>>()?,
            highest,
        ))
    };
    let (mut chunks, mut highest) = (std::pin::pin!(history::scan(database, position, meter, work)), FIRST_OWN_ID - 1);
    while let Some((changes, number)) = chunks.try_next().await? {
        let parts = Vec::from_iter(deadlines::parts(&changes)?.into_iter().chain(lookups::parts(&changes)?));
        Statement::new(&parts)?.execute(&mut transaction).await?;
        highest = number.into_iter().fold(highest, i32::max);
    }
    sqlx::query("UPDATE log_head SET next_own_id = $1").bind(i64::from(highest) + 1).execute(&mut *transaction).await?;
    // They are summed up again in the background. A delete could miss the block being added, and so leave a gap.
    transaction.execute("TRUNCATE event_counts").await?;
    Ok(transaction.commit().await?)
}

fn derive(subject: Subject, state: SubjectState, rules: &RulesInForce) -> Result<IndexChange, StoreError> {
    let indexed = FEATURES.catalog.lookups(&state).into_iter().collect();
    let deadlines = Some(FEATURES.deadlines_of(&subject, state, rules)?);
    Ok(IndexChange { subject, deadlines, indexed, unindexed: vec![] })
}

/// What the tables lack for these subjects, in words. One too many would do no harm.
pub(crate) async fn lacking(
    connection: &mut PgConnection,
    states: Vec<(Subject, SubjectState)>,
    rules: &RulesInForce,
) -> Result<Vec<String>, StoreError> {
    let (mut due, mut indexed) = ((vec![], vec![], vec![]), (vec![], vec![]));
    for (subject, state) in states {
        let change = derive(subject, state, rules)?;
        let subject = change.subject.to_string();
        due.extend(change.deadlines.iter().flatten().map(|one| (subject.clone(), one.kind.name, one.due_at.to_sqlx())));
        indexed.extend(change.indexed.iter().map(|key| (subject.clone(), key.to_string())));
    }
    let query = sqlx::query_scalar(include_str!("sql/lacking_indexes.sql")).bind(due.0).bind(due.1).bind(due.2);
    Ok(query.bind(indexed.0).bind(indexed.1).fetch_all(connection).await?)
}
