//! Ninety days in the life of an invented company, taken in through the real write path.

pub(super) mod handler;
mod people;
mod research;
mod script;
mod work_items;

use std::collections::BTreeMap;

use anyhow::Context;
use docket_domain::{
    Asker, DEFAULT_RULES, PersonId, Scope,
    approvals::Notification,
    exceptions::{TicketAction, TicketCreated, TicketOrder},
    jobs::{ChangeJob, HandlerCall, JobCommand, Outcome, RetryPolicy, StartJob},
    kernel::{AnyCommand, AnyEffect},
    rules::Publish,
};
use docket_ingest::Intake;
use docket_projections::{Projections, rebuild};
use docket_store::{CommandEntry, Database, Entry, Environment, LaneQueues, Store, deadlines, now};
use jiff::{SignedDuration, Timestamp};
use rand::{SeedableRng, rngs::StdRng};
pub use script::VISITOR;
use script::{DAYS, SHIFT, Script};
use serde_json::json;

use crate::{config::Config, service::write_path};

/// One transaction. A deadline that is both set and due within one is fired in the next.
const TICK: SignedDuration = SignedDuration::from_hours(2);

/// The company's own message types.
pub(super) const MESSAGES: &str = "[messages]\nignore = [\"IHeartbeat\"]\n\n[messages.own.ISurveyReceived]\n";

/// What the company has added to the default rules.
const OWN_RULES: &str = include_str!("rules.toml");

const JOBS: [(&str, &str); 4] = [
    ("intt_gsb_queue", "gsb-create-dp"),
    ("intt_gsb_queue", "gsb-sync-speed"),
    ("intt_kci_queue", "create-kci"),
    ("intt_ctt_queue", "tmf-update-ctt-list"),
];

/// Fills a new log. `with_jobs` leaves two jobs for the running instance, whose handlers must then be the demo's.
pub async fn seed(database: Database, with_jobs: bool) -> anyhow::Result<()> {
    // No queue holds its deadlines back, and it speaks the default formats, whatever the configuration maps.
    let environment = Environment { clock, senders: |effect| Some(answers(effect)) };
    let (store, writer) =
        Store::new(database.clone(), LaneQueues::default(), Box::new(Projections::all()), environment);
    let intake = Intake::new(store.clone(), toml::from_str::<Config>(MESSAGES)?.wiring()).into();
    tokio::spawn(writer);
    let end = Timestamp::from_second(now().as_second())?;
    let start = end - SignedDuration::from_hours(24 * DAYS);
    let mut script =
        Script { entries: BTreeMap::new(), written: 0, random: StdRng::seed_from_u64(DAYS as u64), intake, start, end };

    let (source, reason) =
        (format!("{DEFAULT_RULES}{OWN_RULES}").into(), Some("The demo's own fields and rules".into()));
    script.request(start, Asker::docket(), Publish { source, reason, ..Publish::default() });
    play(&store, &mut script, start).await?;
    people::hire(&mut script);
    work_items::write(&mut script);
    research::write(&mut script);
    let order_service = Asker::new(PersonId::fixed("order-service"), [Scope::Admin]);
    for order in 0..4 * DAYS {
        let (at, kind) = (start + SignedDuration::from_hours(6 * order) + script.about(60), script.pick(&JOBS));
        let job = script.job(at, kind, json!({ "order": 52_000 + order }));
        script.request(at, &order_service, job);
    }
    for until in std::iter::successors(Some(start), |time| (*time < end).then(|| end.min(*time + TICK))) {
        play(&store, &mut script, until).await?;
        if until.duration_since(start).as_secs() % SHIFT.as_secs() == 0 {
            people::look_at_their_lists(&store, &mut script, until).await?;
            research::move_on(&store, &mut script, until).await?;
        }
    }

    rebuild::rebuild(store.database(), &rebuild::named(Some("restated"))?, &Default::default()).await?;

    let (store, _, writer) = write_path(database, &Config::default());
    tokio::spawn(writer);
    for (kind, data) in [
        (JOBS[0], json!({ "order": 53_001 })),
        (JOBS[3], json!({ "order": 53_002, "fail": "the ticket system is in maintenance" })),
    ] {
        if with_jobs {
            store.request(script.job(end, kind, data), &order_service).await?;
        }
    }
    Ok(())
}

/// Commits what happens up to `until`, and the deadlines that are known to fall due by then, each at its time.
async fn play(store: &Store, script: &mut Script, until: Timestamp) -> anyhow::Result<()> {
    for (subject, due_at) in deadlines::due(store.pool(), &until, until, i64::MAX).await?.0 {
        // The second time opens the ticket for an exception that the first has raised.
        (0..2).for_each(|_| script.add(due_at, CommandEntry::deadline(subject.clone(), due_at).into()));
    }
    let later = script.entries.split_off(&(until, usize::MAX));
    let due = std::mem::replace(&mut script.entries, later).into_values();
    // As in life, people are refused when a timeout or a colleague was quicker.
    store.enqueue(due.collect()).await.map(drop).context("the writer has stopped")
}

/// Everything is recorded at the time that the script gave it.
fn clock(entry: &Entry, _: Timestamp) -> Timestamp {
    match entry {
        Entry::Message(message) => message.original.received_at,
        Entry::Command(command) => command.asked_at,
        Entry::Watermark { .. } | Entry::Barrier => Timestamp::MIN,
    }
}

/// What the outside world would have answered. Tickets get no ids, which a configured Zendesk would take for its own.
fn answers(effect: &AnyEffect) -> Vec<AnyCommand> {
    if let Some(TicketOrder { exception, action: TicketAction::Create { .. }, .. }) = effect.read() {
        return vec![TicketCreated { id: exception, ticket_id: None }.into()];
    }
    if let Some(notification) = effect.read::<Notification>() {
        return vec![notification.report(Ok(())).into()];
    }
    let Some(HandlerCall { job, pattern, not_before, .. }) = effect.read() else { return vec![] };
    let outcome = match job.starts_with('0') && not_before.is_none() {
        true => Outcome::Failed("the vendor answered 503".into()),
        false => Outcome::Succeeded(Some(json!({ "done": pattern }).to_string().into())),
    };
    let end = JobCommand::End {
        outcome,
        error_codes: None,
        retry_policy: RetryPolicy { attempts: 3, ..RetryPolicy::default() },
    };
    vec![StartJob { id: job.clone(), token: job.id().clone() }.into(), ChangeJob(job, end).into()]
}
