//! The directory from a spreadsheet.

use std::{io::Read, path::PathBuf};

use anyhow::anyhow;
use clap::Subcommand;
use docket_api::people_import::{PeopleImport, Preview};
use docket_domain::{
    approvals::{StepStatus, amount_in},
    directory::{ImportPeople, fingerprint},
};
use docket_ingest::spreadsheet::MAX_ROSTER_BYTES;

use super::{
    opening::{open_input, open_write_path, operator},
    output::{print_table, printable},
};

#[derive(Subcommand)]
pub enum Command {
    /// Load people, roles and limits from a CSV file, all or nothing
    Import {
        /// With the columns id, name, email, phone, role, facility and limit; - for standard input
        file: PathBuf,
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
        /// Also end every membership, of any role, that the file lacks
        #[arg(long)]
        sync: bool,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (Self::Import { file, dry_run, sync }, mut csv) = (self, vec![]);
        open_input(&file)?.take(MAX_ROSTER_BYTES as u64 + 1).read_to_end(&mut csv)?;
        let store = open_write_path().await?.0;
        let session = store.session(&operator());
        let import = PeopleImport::read(&session, &csv, sync).await;
        let import = import
            .map_err(|error| anyhow!("{}: {}; nothing is imported", file.display(), printable(&error.to_string())))?;
        let preview = import.preview(&store, &session).await?;
        print(&preview)?;
        import.warnings.iter().for_each(|warning| eprintln!("{}", printable(warning)));
        let count = preview.changes.len();
        if !dry_run {
            store
                .request(
                    ImportPeople { expected: Some(fingerprint(&preview.changes)), ..import.command },
                    session.asker(),
                )
                .await?;
        }
        eprintln!("Changes {}: {count}", if dry_run { "that would be made" } else { "made" });
        Ok(())
    }
}

fn print(Preview { changes, articles }: &Preview) -> std::io::Result<()> {
    if !changes.is_empty() {
        let rows =
            changes.iter().map(|one| [one.kind.to_string().to_lowercase(), one.person.to_string(), one.what.clone()]);
        print_table(["change", "person", "what"], rows)?;
    }
    if articles.is_empty() {
        return Ok(());
    }
    let rows = articles.iter().map(|view| {
        let pending = view.steps.iter().filter(|step| step.status == StepStatus::Pending);
        let assignees = Vec::from_iter(pending.flat_map(|step| &step.assignees).map(ToString::to_string));
        let bypassed =
            view.steps.iter().filter(|step| step.status == StepStatus::Bypassed).map(|step| step.role.to_string());
        let amount = amount_in(&view.article.attributes).map(|amount| amount.to_string());
        [
            view.article.id.to_string(),
            amount.unwrap_or_default(),
            view.article.status.to_string(),
            assignees.join(", "),
            Vec::from_iter(bypassed).join(", "),
        ]
    });
    println!();
    print_table(["article", "amount", "afterwards", "with", "bypassed"], rows)
}
