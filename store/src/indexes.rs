//! Works out the deadlines and lookups from the log, to restore them or to check them.

use docket_domain::{
    FIRST_OWN_ID,
    approvals::Article,
    engine::{Change, Subject},
    rules::{RuleBook, Rules},
};
use futures::TryStreamExt;
use jiff_sqlx::ToSqlx;
use sqlx::{Connection, Executor, PgConnection};

use crate::{
    Database, StoreError, deadlines,
    history::{self, Basis, History, Meter},
    log, lookups,
};

/// Writers wait meanwhile.
pub async fn rederive(database: &Database, meter: &Meter) -> Result<(), StoreError> {
    let mut connection = database.own_connection("").await?;
    let mut transaction = connection.begin().await?;
    log::lock_head(&mut transaction).await?;
    transaction.execute("DELETE FROM deadlines; DELETE FROM lookups").await?;
    let Basis { position, rules: book, .. } = Basis::now(database).await?;
    let rules = Rules::parse(&book.source)?;
    let work = move |chunk: Vec<History>| {
        Ok::<(Vec<_>, Vec<_>), StoreError>(chunk.iter().map(|history| derive(history, &rules, &book)).unzip())
    };
    let (mut chunks, mut highest) = (std::pin::pin!(history::scan(database, position, meter, work)), FIRST_OWN_ID - 1);
    while let Some((changes, ids)) = chunks.try_next().await? {
        deadlines::write(&mut transaction, &changes).await?;
        lookups::write(&mut transaction, &changes).await?;
        highest = ids.into_iter().flatten().fold(highest, i32::max);
    }
    sqlx::query("UPDATE log_head SET next_own_id = $1").bind(i64::from(highest) + 1).execute(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

/// Also the highest id that the subject has taken.
fn derive(history: &History, rules: &Rules, book: &RuleBook) -> (Change, Option<i32>) {
    let (mut subject_state, subject) = (history.fold(), history.subject.clone());
    let keyed = if let Subject::Proposal(id) | Subject::Call(id) = subject { Some(id) } else { None };
    let highest_id = subject_state.all::<Article>().map(|(id, _)| *id).chain(keyed).max();
    let (deadlines, indexed) =
        (Some(subject_state.deadlines(&subject, rules, book)), subject_state.lookups().into_iter().collect());
    (Change { subject, deadlines, stored_deadlines: Some(vec![]), indexed, unindexed: vec![] }, highest_id)
}

/// What the tables lack for these subjects, in words. One too many would do no harm.
pub(crate) async fn lacking(
    connection: &mut PgConnection,
    histories: &[History],
    rules: &Rules,
    book: &RuleBook,
) -> Result<Vec<String>, StoreError> {
    let (mut due, mut indexed) = ((vec![], vec![], vec![]), (vec![], vec![]));
    for (change, _) in histories.iter().map(|history| derive(history, rules, book)) {
        let subject = change.subject.to_string();
        due.extend(
            change
                .deadlines
                .iter()
                .flatten()
                .map(|one| (subject.clone(), <&str>::from(one.lane()), one.due_at.to_sqlx())),
        );
        indexed.extend(change.indexed.iter().map(|key| (subject.clone(), key.to_string())));
    }
    let query = sqlx::query_scalar(include_str!("sql/lacking_indexes.sql")).bind(due.0).bind(due.1).bind(due.2);
    Ok(query.bind(indexed.0).bind(indexed.1).fetch_all(connection).await?)
}
