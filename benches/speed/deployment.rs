//! The `docket` program as shipped, on a database of its own, with the default rules and an approval rule.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use docket_contracts::{Properties, Wiring};
use docket_domain::DEFAULT_RULES;
use docket_ingest::Intake;
use docket_projections::Projections;
use docket_store::{Database, Environment, Store, now};
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::process::{Child, Command};

use crate::{
    Lab,
    workload::{self, CONTENT_TYPE, EVERY, MESSAGES_PER_ITEM, QUEUE, Workload},
};

const POLL: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(1800);
const APPROVALS: &str = "[[approvals]]\nname = 'large spend'\nobject_type = 1\nwhen = 'article.amount > 1500'\nsteps = [{ role = 'manager', timeout = '24h' }]\n";

pub struct Deployment<'l> {
    pub lab: &'l Lab,
    pub pool: PgPool,
    url: String,
    token: String,
    port: u16,
    http: reqwest::Client,
    config: tempfile::NamedTempFile,
    /// How many work items it has been sent.
    pub items: usize,
}

pub struct Process(Child);

impl Process {
    /// The most that it has had so far, in MB.
    pub fn peak_memory(&self) -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id()?)).ok()?;
        let kilobytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
        Some(kilobytes * 1024.0 / 1e6)
    }

    pub async fn stop(mut self) -> anyhow::Result<()> {
        nix::sys::signal::kill(
            nix::unistd::Pid::from_raw(self.0.id().context("Docket has ended")? as i32),
            nix::sys::signal::SIGTERM,
        )?;
        ensure!(self.0.wait().await?.success(), "Docket failed");
        Ok(())
    }
}

pub struct Drained {
    pub seconds: f64,
    pub megabytes: f64,
}

pub struct Finished {
    pub seconds: f64,
    pub megabytes: f64,
    pub output: tempfile::NamedTempFile,
}

impl Finished {
    pub fn text(&self) -> std::io::Result<String> {
        std::fs::read_to_string(&self.output)
    }
}

pub async fn until(mut condition: impl AsyncFnMut() -> anyhow::Result<bool>) -> anyhow::Result<()> {
    let started = Instant::now();
    while !condition().await? {
        ensure!(started.elapsed() < TIMEOUT, "gave up waiting");
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

impl<'l> Deployment<'l> {
    pub async fn new(lab: &'l Lab) -> anyhow::Result<Self> {
        let (url, [port]) = (lab.new_database().await?, docket::dev::free_ports()?);
        let http = reqwest::Client::builder().no_proxy().build()?;
        let mut new = Self {
            lab,
            pool: PgPool::connect(&url).await?,
            url,
            token: String::new(),
            port,
            http,
            config: tempfile::NamedTempFile::new()?,
            items: 0,
        };
        new.token = new
            .run(&[
                "token",
                "create",
                "--person",
                "ana",
                "--scopes",
                "read,dispatch,approve,submit,audit,analyse,admin",
            ])
            .await?
            .text()?
            .trim()
            .into();
        let (server, rules) = (new.serve().await?, json!(format!("{DEFAULT_RULES}{APPROVALS}")));
        new.ask(&format!(r#"mutation {{ publishRules(input: {{source: {rules}, replaces: 1}}) {{ version }} addRoleMember(role: "manager", personId: "ana") {{ id }} }}"#)).await?;
        until(async || Ok(new.number("SELECT count(*) FROM tasks").await? == 0)).await?;
        server.stop().await.map(|()| new)
    }

    pub fn configure(&self, toml: &str) -> std::io::Result<()> {
        std::fs::write(&self.config, toml)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_docket"));
        command.args(arguments).env_clear().kill_on_drop(true).env("DOCKET_LISTEN", format!("127.0.0.1:{}", self.port));
        command.env("DOCKET_CONFIG", self.config.path()).envs([
            ("DATABASE_URL", &*self.url),
            ("AMQP_URL", &self.lab.servers.rabbitmq.url),
            ("DOCKET_LOG", "error"),
        ]);
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> anyhow::Result<Finished> {
        let (file, started) = (tempfile::NamedTempFile::new()?, Instant::now());
        let (mut process, mut megabytes) = (Process(self.command(arguments).stdout(file.reopen()?).spawn()?), 0.0);
        loop {
            megabytes = process.peak_memory().unwrap_or(megabytes);
            if let Ok(status) = tokio::time::timeout(POLL, process.0.wait()).await {
                ensure!(status?.success(), "docket {arguments:?} failed");
                return Ok(Finished { seconds: started.elapsed().as_secs_f64(), megabytes, output: file });
            }
        }
    }

    pub async fn serve(&self) -> anyhow::Result<Process> {
        let process = Process(self.command(&["serve"]).spawn()?);
        let ready = async || self.http.get(format!("http://127.0.0.1:{}/readyz", self.port)).send().await;
        until(async || Ok(ready().await.is_ok_and(|answer| answer.status().is_success()))).await.map(|()| process)
    }

    /// The data, and the milliseconds that it took.
    pub async fn ask(&self, query: &str) -> anyhow::Result<(Value, f64)> {
        let (request, started) = (
            self.http.post(format!("http://127.0.0.1:{}/graphql", self.port)).bearer_auth(&self.token),
            Instant::now(),
        );
        let mut answer: Value = request.json(&json!({ "query": query })).send().await?.json().await?;
        ensure!(answer["errors"].is_null(), "{query}: {answer}");
        Ok((answer["data"].take(), started.elapsed().as_secs_f64() * 1000.0))
    }

    /// Finishes the article's one step, and returns the milliseconds that it took.
    pub async fn authorize(&self, article: i32) -> anyhow::Result<f64> {
        let input = format!("{{articleId: {article}, stepId: 1, decision: AUTHORIZE}}");
        let (answer, time) = self.ask(&format!("mutation {{ finishStep(input: {input}) {{ status }} }}")).await?;
        ensure!(answer["finishStep"]["status"] == "AUTHORIZED", "{answer}");
        Ok(time)
    }

    pub async fn number(&self, query: &str) -> anyhow::Result<usize> {
        Ok(sqlx::query_scalar::<_, i64>(query).fetch_one(&self.pool).await? as usize)
    }

    /// A console page, and the milliseconds that it took.
    pub async fn page(&self, page: &str) -> anyhow::Result<(String, f64)> {
        self.browse(self.http.get(format!("http://127.0.0.1:{}/{page}", self.port))).await
    }

    /// The same for the page that a form leads to.
    pub async fn submit(&self, page: &str, form: &[(&str, &str)]) -> anyhow::Result<(String, f64)> {
        self.browse(self.http.post(format!("http://127.0.0.1:{}/{page}", self.port)).form(form)).await
    }

    async fn browse(&self, request: reqwest::RequestBuilder) -> anyhow::Result<(String, f64)> {
        let (request, started) = (request.header("cookie", format!("docket_session={}", self.token)), Instant::now());
        let html = request.send().await?.error_for_status()?.text().await?;
        Ok((html, started.elapsed().as_secs_f64() * 1000.0))
    }

    pub async fn bytes(&self) -> anyhow::Result<usize> {
        self.number("SELECT pg_database_size(current_database())").await
    }

    /// Its position.
    pub async fn last_fact(&self) -> anyhow::Result<usize> {
        self.number("SELECT coalesce((SELECT position FROM events WHERE aggregate_type = 'WorkItem' ORDER BY 1 DESC LIMIT 1), 0)").await
    }

    pub fn next_workload(&mut self, work_items: usize) -> Workload {
        self.items += work_items;
        Workload::new(self.items - work_items, work_items)
    }

    /// Whether the workload's last message has been committed.
    pub async fn has_taken(&self, workload: &Workload) -> anyhow::Result<bool> {
        let last = format!(
            "SELECT count(*) FROM work_items WHERE id = '{}' AND completed",
            workload::id(workload.items.end - 1)
        );
        Ok(self.number(&last).await? == 1)
    }

    /// Messages a second for new work items.
    pub async fn drain(&mut self, work_items: usize) -> anyhow::Result<f64> {
        let (workload, before) = (self.next_workload(work_items), self.number("SELECT position FROM log_head").await?);
        workload.fill(&self.lab.broker).await?;
        let seconds = self.time_draining(async || self.has_taken(&workload).await).await?.seconds;
        self.check(&workload, before).await?;
        Ok(workload.len() as f64 / seconds)
    }

    /// From when it begins to consume a full queue until all is committed and what that led to is delivered.
    pub async fn time_draining(&self, is_committed: impl AsyncFn() -> anyhow::Result<bool>) -> anyhow::Result<Drained> {
        self.lab.checkpoint().await?;
        let (channel, server, mut started) =
            (self.lab.broker.channel().await?, Process(self.command(&["serve"]).spawn()?), Instant::now());
        until(async || {
            // The last moment at which it was known not to have begun.
            let (asked, consumers) = (Instant::now(), workload::inspect(&channel).await?.consumer_count());
            started = if consumers == 0 { asked } else { started };
            Ok(consumers > 0)
        })
        .await?;
        until(async || Ok(is_committed().await? && self.number("SELECT count(*) FROM outbox").await? == 0)).await?;
        let seconds = started.elapsed().as_secs_f64();
        let megabytes = server.peak_memory().context("no memory figure")?;
        self.stop_when_idle(server).await.map(|()| Drained { seconds, megabytes })
    }

    /// Some of Docket's own announcements come back through the queue, behind the workload.
    pub async fn stop_when_idle(&self, server: Process) -> anyhow::Result<()> {
        until(async || Ok(self.number("SELECT count(*) FROM outbox").await? == 0)).await?;
        let read = format!("SELECT count(*) FROM watermarks WHERE queue = '{QUEUE}' AND read_until > '{}'", now());
        until(async || Ok(self.number(&read).await? == 1)).await?;
        let due = "SELECT count(*) FROM (SELECT FROM deadlines WHERE kind IN ('Exception', 'Ticket') AND due_at < now() UNION ALL SELECT FROM outbox LIMIT 1) AS due";
        until(async || Ok(self.number(due).await? == 0)).await?;
        server.stop().await
    }

    /// `before` is the log's position before the workload.
    pub async fn check(&self, workload: &Workload, before: usize) -> anyhow::Result<()> {
        workload::check_empty(&self.lab.broker).await?;
        let items = workload.items.len();
        for (rows, expected) in [
            (
                "events WHERE aggregate_type = 'WorkItem' AND event_type <> 'WorkItemApprovalFinished'",
                items * MESSAGES_PER_ITEM,
            ),
            ("work_items WHERE completed", items),
            ("articles WHERE true", items / EVERY),
            ("exceptions WHERE type = 'missing_eta' AND NOT open", items / EVERY),
        ] {
            let found = self.number(&format!("SELECT count(*) FROM {rows} AND position > {before}")).await?;
            ensure!(found == expected, "{rows}: {found}, not {expected}");
        }
        ensure!(self.number("SELECT count(*) FROM dead_letters").await? == 0, "there are dead letters");
        Ok(())
    }

    /// Makes history through the real write path, but without the broker, which is quicker.
    pub async fn grow(&self, workload: &Workload) -> anyhow::Result<()> {
        let (store, writer) = Store::new(
            Database::open(vec![self.url.parse()?], false).await?,
            docket_ingest::lane_queues(&Wiring::default()),
            Box::new(Projections::all()),
            Environment::LIVE,
        );
        let (writer, intake, mut messages) =
            (tokio::spawn(writer), Intake::new(store.clone(), Wiring::default()), workload.messages().peekable());
        let (properties, mut earlier) =
            (Properties { content_type: Some(CONTENT_TYPE.into()), ..Properties::default() }, store.enqueue(vec![]));
        while messages.peek().is_some() {
            let entries =
                messages.by_ref().take(1000).filter_map(|(_, body)| intake.entry_for(QUEUE, &properties, body, now()));
            std::mem::replace(&mut earlier, store.enqueue(entries.collect())).await;
        }
        drop((earlier.await, intake, store));
        Ok(writer.await?)
    }

    /// Lets it deliver what history has left in the outbox, and lets PostgreSQL catch up as it would overnight.
    pub async fn settle(&self) -> anyhow::Result<()> {
        let server = self.serve().await?;
        let unsummed = "SELECT position - (SELECT coalesce(max(block), 0) FROM event_counts) FROM log_head";
        until(async || Ok(self.number(unsummed).await? < 10_000)).await?;
        self.stop_when_idle(server).await?;
        sqlx::raw_sql("VACUUM ANALYZE").execute(&self.pool).await?;
        self.lab.checkpoint().await
    }
}
