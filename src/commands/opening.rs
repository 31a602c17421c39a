//! What commands open, and in whose name.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
    sync::Arc,
};

use anyhow::anyhow;
use docket_domain::{Asker, PersonId};
use docket_ingest::Intake;
use docket_store::{Database, Session, Store};

use crate::{config::Config, database, service::write_path};

/// Standard input for `-`.
pub(super) fn open_input(file: &Path) -> anyhow::Result<Box<dyn BufRead>> {
    if file == Path::new("-") {
        return Ok(Box::new(std::io::stdin().lock()));
    }
    let opened = File::open(file).map_err(|error| anyhow!("cannot read {}: {error}", file.display()))?;
    Ok(Box::new(BufReader::with_capacity(1 << 16, opened)))
}

pub(super) fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected an = in it")
}

/// A writer of this command's own. It takes turns with running instances through the head lock.
pub(super) async fn open_write_path() -> anyhow::Result<(Store, Arc<Intake>)> {
    let config = Config::load()?;
    let (store, intake, writer) = write_path(database::open().await?, &config);
    tokio::spawn(writer);
    Ok((store, intake))
}

pub(super) fn session(database: &Database) -> Session {
    Session::new(database, &operator())
}

/// Who the log names for what a command does.
pub(super) fn operator() -> Asker {
    let uid = nix::unistd::getuid();
    let name = nix::unistd::User::from_uid(uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name);
    Asker::operator(format!("cli:{name}").parse().unwrap_or_else(|_| PersonId::fixed("cli")))
}
