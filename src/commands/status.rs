use std::io::Write;

use docket_projections::rule_failures;
use docket_store::status::seconds_since;
use jiff::{SignedDuration, Timestamp};

use super::{opening::session, output::print_table};
use crate::{config, database};

pub async fn run(json: bool) -> anyhow::Result<()> {
    let database = database::open_existing().await?;
    anyhow::ensure!(database.is_migrated(), database::NOT_UPGRADED);
    let (mut status, mut out, config) =
        (rule_failures::status(&session(&database)).await?, std::io::stdout(), config::Config::load()?);
    if let Ok(buses) = config.buses() {
        docket_ingest::add_depths(&mut status, &config.wiring(), &buses).await;
    }
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&status)?)?);
    }
    let age = |time: Option<Timestamp>| {
        time.map_or("-".into(), |time| format!("{:#}", SignedDuration::from_secs(seconds_since(time))))
    };
    let rejudging = if status.rejudging { ", under which everything is being judged again" } else { "" };
    writeln!(
        out,
        "instances: {}\nevents: {}\nrules: version {}{rejudging}",
        status.instances, status.position, status.rule_version
    )?;
    writeln!(out, "oldest deadline that has not fired: {}\n", age(status.oldest_due))?;
    let queues = status.queues.into_iter().map(|one| {
        [
            one.name,
            one.depth.map_or("-".into(), |depth| depth.to_string()),
            age(one.read_until),
            one.dead_letters.to_string(),
        ]
    });
    print_table(["QUEUE", "DEPTH", "LAG", "DEAD LETTERS"], queues)?;
    if !status.destinations.is_empty() {
        writeln!(out)?;
        let rows = status.destinations.into_iter().map(|one| {
            [one.name, one.waiting.to_string(), one.parked.to_string(), age(one.oldest), one.unrouted.to_string()]
        });
        print_table(["DESTINATION", "WAITING", "PARKED", "OLDEST", "UNROUTED"], rows)?;
    }
    if !status.failing_rules.is_empty() {
        writeln!(out)?;
        let rows =
            status.failing_rules.into_iter().map(|one| [one.name, one.work_items.to_string(), one.example, one.cause]);
        print_table(["FAILING RULE", "WORK ITEMS", "SUCH AS", "CAUSE"], rows)?;
    }
    Ok(())
}
