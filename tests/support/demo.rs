use std::{collections::BTreeMap, process::Stdio};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use super::{Client, DOCKET};

/// `docket dev`, with servers of its own.
pub struct Demo {
    process: Child,
    _output: Lines<BufReader<ChildStdout>>,
    /// What its `export` lines set.
    pub exported: BTreeMap<String, String>,
}

impl Demo {
    pub async fn start() -> Self {
        let mut command = Command::new(DOCKET);
        command.arg("dev").env("DOCKET_LISTEN", "127.0.0.1:0").env_remove("DOCKET_CONFIG");
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let (mut lines, mut printed) = (BufReader::new(process.stdout.take().unwrap()).lines(), String::new());
        while !printed.contains("in a browser") {
            printed += &(lines.next_line().await.unwrap().unwrap() + "\n");
        }
        let exported = printed.lines().filter_map(|line| line.trim().strip_prefix("export ")?.split_once('='));
        Self { process, _output: lines, exported: exported.map(|(name, value)| (name.into(), value.into())).collect() }
    }

    pub fn url(&self) -> &str {
        self.exported["DOCKET_URL"].trim_end_matches("/graphql")
    }

    pub fn client(&self) -> Client {
        Client::new(self.url(), &self.exported["DOCKET_TOKEN"])
    }

    pub async fn token(&self, person: &str, scopes: &str) -> String {
        let mut command = Command::new(DOCKET);
        command.args(["token", "create", "--person", person, "--scopes", scopes]).envs(&self.exported);
        String::from_utf8(command.output().await.unwrap().stdout).unwrap().trim().into()
    }

    /// As with Ctrl-C, after which its servers must be gone.
    pub async fn stop(mut self) {
        kill(Pid::from_raw(self.process.id().unwrap() as i32), Signal::SIGINT).unwrap();
        assert!(self.process.wait().await.unwrap().success());
        for name in ["DATABASE_URL", "AMQP_URL"] {
            let port = url::Url::parse(&self.exported[name]).unwrap().port().unwrap();
            assert!(tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err(), "{name} still answers");
        }
    }
}
