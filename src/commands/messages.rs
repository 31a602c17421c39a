use clap::Subcommand;
use serde_json::json;

use super::{
    opening::{open_write_path, session},
    output::{Format, print_rows},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the types and paths in the latest messages and dead letters, and which of them Docket uses
    Inspect {
        /// Only this type
        r#type: Option<String>,
        /// How many messages to look at, and as many dead letters
        #[arg(long, default_value_t = 20_000)]
        last: u32,
        #[command(flatten)]
        format: Format,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (Self::Inspect { r#type, last, format }, (store, intake)) = (self, open_write_path().await?);
        let found = intake.inspect(&session(store.database()), last as usize, r#type.as_deref()).await?;
        eprintln!("looked at the last {} messages and {} dead letters", found.messages, found.dead_letters);
        if found.is_cut_short {
            eprintln!("there are too many types or paths to list them all");
        }
        if let Some(name) = r#type.filter(|_| found.types.is_empty()) {
            anyhow::bail!("none of them is of the type {name}; give Docket's short name for it, or a higher --last");
        }
        let rows = found.types.iter().flat_map(|(name, seen)| {
            let (handling, of) = (seen.handling.to_string(), seen.messages + seen.dead_letters);
            let without_paths = seen.paths.is_empty().then(|| json!([name, handling, null, null, 0, of, null, null]));
            let paths = seen.paths.iter().map(move |(path, one)| {
                let kinds = Vec::from_iter(one.kinds.iter().map(|kind| kind.to_string().to_lowercase())).join(" or ");
                let used_by = if one.used_by.is_empty() { "unused".into() } else { one.used_by.join(", ") };
                json!([name, handling, path, kinds, one.count, of, used_by, one.example])
            });
            paths.chain(without_paths)
        });
        Ok(print_rows(format, &["type", "handling", "path", "kind", "seen", "of", "used_by", "example"], rows)?)
    }
}
