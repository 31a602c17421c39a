use std::process::Stdio;

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use super::{TIMEOUT, Value};

/// A script of `tests/clients`, which runs a real client library.
pub struct Node {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Node {
    pub fn start(script: &str, url: &str, option: &str) -> Self {
        let mut command = Command::new("node");
        command.args([&format!("{}/tests/clients/{script}.js", env!("CARGO_MANIFEST_DIR")), url, option]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// `{"value": ...}` or `{"error": ...}`.
    pub async fn attempt(&mut self, call: Value) -> Value {
        self.process.stdin.as_mut().unwrap().write_all(format!("{call}\n").as_bytes()).await.unwrap();
        loop {
            let line = tokio::time::timeout(TIMEOUT, self.output.next_line()).await;
            let line = line.unwrap_or_else(|_| panic!("{call} got no answer")).unwrap().expect("the script ended");
            if let Some(answer) = line.strip_prefix("@@") {
                return serde_json::from_str(answer).unwrap();
            }
        }
    }

    pub async fn call(&mut self, call: Value) -> Value {
        let mut answer = self.attempt(call.clone()).await;
        assert!(answer["error"].is_null(), "{call}: {answer}");
        answer["value"].take()
    }
}
