//! Works out the deadlines and lookups again from the log, as after a restore.

use docket_domain::{
    FIRST_OWN_ID,
    approvals::Article,
    engine::{Change, Subject},
    rules::Rules,
};
use futures::TryStreamExt;
use sqlx::{Connection, Executor};

use crate::{
    Database, StoreError, deadlines,
    history::{self, Basis, History, Meter},
    log, lookups,
};

/// Writers wait meanwhile.
pub async fn rederive(database: &Database, meter: &Meter) -> Result<(), StoreError> {
    let mut connection = database.own_connection("SET jit = off").await?;
    let mut transaction = connection.begin().await?;
    log::lock_head(&mut transaction).await?;
    transaction.execute("DELETE FROM deadlines; DELETE FROM lookups").await?;
    let Basis { position, rules: book, .. } = Basis::now(database).await?;
    let rules = Rules::parse(&book.source)?;
    let derive = move |history: History| {
        let (mut dossier, subject) = (history.fold(), history.subject);
        let keyed = if let Subject::Proposal(id) | Subject::Call(id) = subject { Some(id) } else { None };
        let highest_id = dossier.all::<Article>().map(|(id, _)| *id).chain(keyed).max();
        let (deadlines, filed) =
            (Some(dossier.deadlines(&subject, &rules, &book)), dossier.lookups().into_iter().collect());
        (Change { subject, deadlines, stored_deadlines: Some(vec![]), filed, unfiled: vec![] }, highest_id)
    };
    let work = move |chunk: Vec<History>| Ok::<(Vec<_>, Vec<_>), StoreError>(chunk.into_iter().map(&derive).unzip());
    let (mut chunks, mut highest) = (std::pin::pin!(history::scan(database, position, meter, work)), FIRST_OWN_ID - 1);
    while let Some((changes, ids)) = chunks.try_next().await? {
        deadlines::write(&mut transaction, &changes).await?;
        lookups::write(&mut transaction, &changes).await?;
        highest = ids.into_iter().flatten().fold(highest, i32::max);
    }
    sqlx::query("UPDATE log_head SET next_own_id = $1").bind(i64::from(highest) + 1).execute(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}
