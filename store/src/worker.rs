//! Hands due deadlines and tasks to the writer. One that fails is postponed, so that it cannot hold up the others.

use std::time::{Duration, Instant};

use docket_domain::{Asker, FEATURES, rules::EndFilling};

use crate::{Cause, CommandEntry, Entry, Lease, Store, StoreError, deadlines, now, tasks, watermarks::QueueWatermarks};

const DEADLINES_AT_ONCE: i64 = 256;
const TICK: Duration = Duration::from_millis(50);
const FIELDS_TICK: Duration = Duration::from_secs(1);

/// Works on whichever instance holds the lease.
pub async fn run(store: Store, mut lease: Lease) {
    let mut looked_at_fields = Instant::now();
    loop {
        lease.acquired().await;
        let round = async {
            if looked_at_fields.elapsed() > FIELDS_TICK {
                looked_at_fields = Instant::now();
                end_filling_if_done(&store).await?;
            }
            Ok::<_, StoreError>(fire_deadlines(&store).await? | run_tasks(&store).await?)
        };
        match round.await {
            Ok(true) => {}
            Ok(false) => tokio::time::sleep(TICK).await,
            Err(error) => {
                tracing::warn!("deadlines wait for the database: {error}");
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        }
    }
}

/// Wakes every subject, as after an import. A running instance helps, and finishes it if this is interrupted.
pub async fn wake_all(store: &Store) -> Result<(), StoreError> {
    tasks::write(&mut *store.pool().acquire().await?, &[], &[tasks::wake_all(Cause::Deadline)?]).await?;
    finish_tasks(store).await
}

/// Returns when no task is due.
pub async fn finish_tasks(store: &Store) -> Result<(), StoreError> {
    while run_tasks(store).await? {}
    Ok(())
}

/// Returns whether more may be due already.
async fn fire_deadlines(store: &Store) -> Result<bool, StoreError> {
    let watermarks = QueueWatermarks::read(store.pool(), store.lane_queues()).await?;
    let (due, may_be_more) = deadlines::due(store.pool(), &watermarks, now(), DEADLINES_AT_ONCE).await?;
    let entries = due.iter().map(|(subject, due_at)| CommandEntry::deadline(subject.clone(), *due_at).into());
    let results = store.enqueue(entries.collect()).await.ok_or(StoreError::Timeout)?;
    for ((subject, due_at), result) in std::iter::zip(&due, results) {
        store.metrics().deadline_lateness.observe(now().duration_since(*due_at).as_secs_f64());
        if let Err(rejection) = result {
            tracing::error!(%subject, "a deadline cannot be handled, and is tried again in a minute: {rejection}");
            deadlines::postpone(store.pool(), subject).await?;
        }
    }
    Ok(may_be_more)
}

/// Returns whether there were any.
async fn run_tasks(store: &Store) -> Result<bool, StoreError> {
    let (due, mut handed_over, mut entries, mut failed) = (tasks::due(store.pool()).await?, vec![], vec![], vec![]);
    for task in &due {
        let entry = || {
            let command = FEATURES.read_task(&task.task, task.subject.parse()?)?;
            Ok::<Entry, StoreError>(CommandEntry::task(command, task.number, task.cause.parse()?, task.follows).into())
        };
        match (!task.subject.is_empty()).then(entry) {
            None => tasks::split(store.pool(), task).await?,
            Some(Ok(entry)) => {
                handed_over.push(task);
                entries.push(entry);
            }
            Some(Err(error)) => failed.push((task, error.to_string())),
        }
    }
    let results = store.enqueue(entries).await.ok_or(StoreError::Timeout)?;
    failed.extend(
        std::iter::zip(handed_over, results).filter_map(|(task, result)| Some((task, result.err()?.to_string()))),
    );
    for (task, cause) in failed {
        tracing::error!(task.subject, task.task, "a task cannot be run, and is tried again in a minute: {cause}");
        tasks::postpone(store.pool(), task.number).await?;
    }
    Ok(!due.is_empty())
}

/// Records that the fields are filled, once every work item has been woken since they changed.
async fn end_filling_if_done(store: &Store) -> Result<(), StoreError> {
    // The rules first: a later version comes with its task.
    let rules = store.session(Asker::docket()).rules(None).await?;
    let is_waking = sqlx::query_scalar(r#"SELECT EXISTS (SELECT FROM tasks WHERE task = '{"Wake":null}')"#);
    if !rules.book.unfilled.is_empty() && !is_waking.fetch_one(store.pool()).await? {
        let version = rules.book.fields_changed.0;
        store
            .enqueue(vec![CommandEntry::by_docket(EndFilling(version).into(), Cause::Rules(version), None).into()])
            .await;
    }
    Ok(())
}
