//! Server processes that cannot outlive the program that started them.

use std::{
    ffi::OsStr,
    fs::File,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::bail;

const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs the server, and signals it when standard input closes. That happens however this program ends, even by kill -9.
const TETHER: &str = r#"
signal=$1; shift
exec 3<&0
"$@" 3<&- </dev/null &
server=$!
( read -r _ <&3; kill -s "$signal" "$server" ) &
watcher=$!
wait "$server"
kill "$watcher" 2>/dev/null
wait
"#;

pub struct Tethered {
    shell: Child,
    command: Command,
    log: PathBuf,
}

impl Tethered {
    /// A command that runs `program`, to which arguments and environment can be added. `signal` stops it.
    pub fn command(program: impl AsRef<OsStr>, signal: &str) -> Command {
        let mut command = Command::new("sh");
        // In a group of its own, so that Ctrl-C reaches Docket first and the servers when it has stopped.
        command.args(["-c", TETHER, "sh", signal]).arg(program).stdin(Stdio::piped()).process_group(0);
        command
    }

    pub fn spawn(mut command: Command, log: PathBuf) -> std::io::Result<Self> {
        let output = File::create(&log)?;
        Ok(Self { shell: command.stdout(output.try_clone()?).stderr(output).spawn()?, command, log })
    }

    pub async fn stop(&mut self) -> std::io::Result<()> {
        drop(self.shell.stdin.take());
        while self.shell.try_wait()?.is_none() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    /// Stops the server if it runs, and starts it again on the same data.
    pub async fn restart(&mut self) -> std::io::Result<()> {
        self.stop().await?;
        self.shell = self.command.spawn()?;
        Ok(())
    }

    pub async fn wait_until<F: Future<Output = bool>>(
        &mut self,
        name: &str,
        answers: impl Fn() -> F,
    ) -> anyhow::Result<()> {
        let started = Instant::now();
        while !answers().await {
            if self.shell.try_wait()?.is_some() || started.elapsed() > START_TIMEOUT {
                let log = std::fs::read_to_string(&self.log).unwrap_or_default();
                let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
                bail!("{name} did not start: {}", lines[lines.len().saturating_sub(10)..].join(" | "));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        // Waiting closes standard input first.
        self.shell.wait().ok();
    }
}

/// They lie below those that the system hands out, so they stay free while a server starts or restarts.
pub fn free_ports<const N: usize>() -> std::io::Result<[u16; N]> {
    let candidates: [SocketAddr; 100] =
        std::array::from_fn(|_| (Ipv4Addr::LOCALHOST, rand::random_range(10_000..32_768)).into());
    let (mut ports, mut held) = ([0; N], vec![]);
    for port in &mut ports {
        let listener = TcpListener::bind(&candidates[..])?;
        *port = listener.local_addr()?.port();
        held.push(listener);
    }
    Ok(ports)
}

/// The first of `PATH`, and then of `folders`, that has `program`. Debian's `sbin` has only wrappers that run the system's servers.
pub(super) fn find_program(program: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path =
        std::env::split_paths(&path).filter(|folder| !["/usr/sbin", "/sbin"].map(Path::new).contains(&&**folder));
    on_path.chain(folders).map(|folder| folder.join(program)).find(|file| file.is_file())
}

/// A folder that only its owner can enter.
pub(super) fn private_folder(parent: &Path, name: &str) -> std::io::Result<PathBuf> {
    let folder = parent.join(name);
    std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700).create(&folder)?;
    Ok(folder)
}
