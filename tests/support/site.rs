//! A test's own database, virtual host and configuration, and the Docket processes that use them.

use std::{
    path::PathBuf,
    process::{ExitStatus, Output, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sqlx::{Connection, Executor, PgConnection, PgPool, postgres::PgPoolOptions};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use uuid::Uuid;

use super::{Bus, Client, Value, becomes, eventually};

pub const ALL_SCOPES: &str = "read,dispatch,approve,submit,audit,analyse,admin";

pub fn server(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run the tests with ./dev test"))
}

pub struct Site {
    pub database_url: String,
    pub pool: PgPool,
    pub bus: Bus,
    pub environment: Vec<(&'static str, String)>,
    /// How many files Docket may open.
    pub file_limit: Option<u32>,
    folder: TempDir,
}

impl Site {
    pub async fn new() -> Self {
        Self::on(&server("DOCKET_TEST_POSTGRES"), Bus::new().await).await
    }

    pub async fn on(admin_url: &str, bus: Bus) -> Self {
        let (name, mut url) = (format!("test_{}", Uuid::new_v4().simple()), url::Url::parse(admin_url).unwrap());
        PgConnection::connect(admin_url).await.unwrap().execute(&*format!("CREATE DATABASE {name}")).await.unwrap();
        url.set_path(&name);
        let database_url = url.to_string();
        let pool = PgPoolOptions::new().max_connections(3).connect_lazy(&database_url).unwrap();
        let site = Self {
            database_url,
            pool,
            bus,
            environment: vec![],
            file_limit: None,
            folder: tempfile::tempdir().unwrap(),
        };
        site.configure("");
        site
    }

    /// Of this site's database on another server.
    pub fn url_on(&self, server: &str) -> String {
        let mut url = url::Url::parse(server).unwrap();
        url.set_path(url::Url::parse(&self.database_url).unwrap().path());
        url.into()
    }

    /// For a site that has its PostgreSQL to itself.
    pub async fn reconfigure(&self, setting: &str) {
        self.sql(&format!("ALTER SYSTEM SET {setting}")).await;
        self.sql("SELECT pg_reload_conf()").await;
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path.to_str().unwrap().into()
    }

    pub fn configure(&self, toml: &str) {
        self.file("docket.toml", toml);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(if self.file_limit.is_some() { "/bin/sh" } else { super::DOCKET });
        if let Some(files) = self.file_limit {
            command.args(["-c", &format!(r#"ulimit -n {files} && exec "$0" "$@""#), super::DOCKET]);
        }
        command
            .args(arguments)
            .env_clear()
            .kill_on_drop(true)
            .env("DOCKET_CONFIG", self.folder.path().join("docket.toml"));
        command.envs([
            ("DATABASE_URL", &*self.database_url),
            ("AMQP_URL", &self.bus.url),
            ("DOCKET_LISTEN", "127.0.0.1:0"),
        ]);
        command.envs(self.environment.clone());
        command
    }

    /// The standard output of a command that must succeed.
    pub async fn run(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().await.unwrap();
        assert!(status.success(), "docket {arguments:?}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// The standard error of a command that must fail.
    pub async fn fail(&self, arguments: &[&str]) -> String {
        let output = tokio::time::timeout(super::TIMEOUT, self.command(arguments).output()).await.unwrap().unwrap();
        assert!(!output.status.success(), "docket {arguments:?} succeeded");
        String::from_utf8(output.stderr).unwrap()
    }

    pub async fn token(&self, person: &str, scopes: &str) -> String {
        self.run(&["token", "create", "--person", person, "--scopes", scopes]).await.trim_end().into()
    }

    pub async fn publish_rules(&self, source: &str) {
        self.run(&["rules", "publish", &self.file("rules.toml", source)]).await;
    }

    pub async fn count(&self, rows: &str) -> i64 {
        sqlx::query_scalar(&format!("SELECT count(*) FROM {rows}")).fetch_one(&self.pool).await.unwrap()
    }

    /// Starts `docket serve` and waits until it listens.
    pub async fn spawn(&self) -> Instance {
        let log = self.folder.path().join(format!("{}.log", Uuid::new_v4()));
        let process = self
            .command(&["serve"])
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let url = eventually(async || {
            let text = std::fs::read_to_string(&log).unwrap();
            let line = text.split_once("listening on ").and_then(|(_, rest)| rest.split_once('\n'));
            line.map(|(rest, _)| rest.split('"').next().unwrap().to_owned()).ok_or(text.clone())
        });
        Instance { url: url.await, process, log }
    }

    /// The same, until it is ready.
    pub async fn serve(&self) -> Instance {
        let instance = self.spawn().await;
        instance.ready().await;
        instance
    }
}

pub struct Instance {
    pub url: String,
    process: Child,
    log: PathBuf,
}

impl Instance {
    pub fn client(&self, token: &str) -> Client {
        Client::new(&self.url, token)
    }

    pub async fn get(&self, path: &str) -> (u16, String) {
        let response = super::http().get(format!("{}{path}", self.url)).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    pub async fn ready(&self) {
        becomes((200, "ready\n".into()), || self.get("/readyz")).await;
    }

    pub async fn unready_because(&self, words: &str) {
        eventually(async || match self.get("/readyz").await {
            (503, problems) if problems.contains(words) => Ok(()),
            other => Err(format!("{other:?}")),
        })
        .await;
    }

    pub async fn metric(&self, name: &str) -> Value {
        let (_, text) = self.get("/metrics").await;
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.map_or(Value::Null, |value| value.parse().unwrap())
    }

    /// The most that it has had so far.
    pub fn peak_megabytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id().unwrap())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.id().unwrap() as i32), signal).unwrap();
    }

    pub async fn end(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.process.wait().await.unwrap()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "--- The end of Docket's log\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(4000))..]
            );
        }
    }
}
