use std::{
    os::unix::{fs::chown, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use nix::unistd::{User, geteuid};
use sqlx::{Connection, PgConnection};
use uuid::Uuid;

use super::{
    Options,
    process::{Tethered, find_program, free_ports, private_folder},
};

pub struct Postgres {
    pub url: String,
    server: Tethered,
}

impl Postgres {
    pub async fn start(parent: &Path, options: &Options) -> anyhow::Result<Self> {
        let initdb = find_program("initdb", debian_folders());
        let initdb = initdb
            .context("PostgreSQL is not installed: run ./dev up, or install the package postgresql")?
            .canonicalize()?;
        let (folder, password, [port]) =
            (private_folder(parent, "postgres")?, Uuid::new_v4().simple().to_string(), free_ports()?);
        std::fs::write(folder.join("password"), &password)?;
        if let Some(tls) = &options.tls {
            std::fs::copy(&tls.certificate, folder.join("tls.crt"))?;
            std::fs::copy(&tls.key, folder.join("tls.key"))?;
        }
        let owner = unprivileged_user()?;
        if let Some(user) = &owner {
            for path in std::fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).chain([folder.clone()]) {
                chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
            }
        }
        let as_owner = |mut command: Command| {
            command.current_dir(&folder).env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C");
            if let Some(user) = &owner {
                command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
            }
            command
        };

        let mut create = tokio::process::Command::from(as_owner(Command::new(&initdb)));
        create.args([
            "--pgdata=data",
            "--username=docket",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        ]);
        let created = create.kill_on_drop(true).output().await?;
        ensure!(created.status.success(), "initdb failed: {}", String::from_utf8_lossy(&created.stderr));

        // SIGQUIT stops it at once, which is right for data that is about to be deleted.
        let mut command = as_owner(Tethered::command(initdb.with_file_name("postgres"), "QUIT"));
        command.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        let mut url = format!("postgres://docket:{password}@127.0.0.1:{port}/postgres");
        if let Some(tls) = &options.tls {
            command.args(["--ssl=on", "--ssl_cert_file=../tls.crt", "--ssl_key_file=../tls.key"]);
            url += &format!("?sslmode=verify-full&sslrootcert={}", tls.authority.display());
        }
        Self { url, server: Tethered::spawn(command, folder.join("log"))? }.answering().await
    }

    /// As after a crash.
    pub async fn restart(mut self) -> anyhow::Result<Self> {
        self.server.restart().await?;
        self.answering().await
    }

    async fn answering(mut self) -> anyhow::Result<Self> {
        self.server.wait_until("PostgreSQL", async || PgConnection::connect(&self.url).await.is_ok()).await?;
        Ok(self)
    }
}

/// Newest first. Debian keeps the server's programs off the `PATH`.
fn debian_folders() -> Vec<PathBuf> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut versions: Vec<_> =
        versions.filter_map(|entry| Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path()))).collect();
    versions.sort();
    versions.into_iter().rev().map(|(_, folder)| folder.join("bin")).collect()
}

/// PostgreSQL refuses to run as root.
fn unprivileged_user() -> anyhow::Result<Option<User>> {
    if !geteuid().is_root() {
        return Ok(None);
    }
    let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
    user.context("there is no user postgres or nobody to run PostgreSQL as").map(Some)
}
