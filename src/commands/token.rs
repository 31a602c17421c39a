use anyhow::ensure;
use clap::Subcommand;
use docket_domain::{PersonId, Scope, Vocabulary, calendar::Allowance};
use docket_store::now;
use docket_store::tokens;

use super::{opening::session, output::print_table};
use crate::database;

#[derive(Subcommand)]
pub enum Command {
    /// Print a new token. It cannot be shown again
    Create {
        /// Whom the token acts as
        #[arg(long)]
        person: PersonId,
        /// Any of read, dispatch, approve, submit, audit, analyse, admin
        #[arg(long, required = true, value_delimiter = ',', value_parser = Scope::from_name)]
        scopes: Vec<Scope>,
        /// How long it works, such as 8h or 90d [default: until revoked]
        #[arg(long)]
        expires_in: Option<Allowance>,
    },
    /// List the tokens, without their secrets
    List,
    /// Stop a token from working, at once
    Revoke {
        /// The id that `list` shows, or the token itself
        token: String,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let database = database::open().await?;
        match self {
            Self::Create { person, scopes, expires_in } => {
                let expires_at = expires_in.map(|life| now().checked_add(life.length)).transpose()?;
                println!("{}", tokens::create(&session(&database), &person, &scopes, expires_at).await?);
            }
            Self::List => {
                let row = |token: tokens::TokenRecord| {
                    let state = match (token.revoked_at, token.expires_at) {
                        (Some(time), _) => format!("revoked {time:.0}"),
                        (None, Some(time)) if time <= now() => format!("expired {time:.0}"),
                        (None, Some(time)) => format!("active until {time:.0}"),
                        (None, None) => "active".into(),
                    };
                    let scopes: Vec<_> = token.scopes.iter().map(Scope::to_string).collect();
                    [
                        token.id.to_string(),
                        token.person.to_string(),
                        scopes.join(","),
                        format!("{:.0}", token.created_at),
                        state,
                    ]
                };
                print_table(
                    ["ID", "PERSON", "SCOPES", "CREATED", "STATE"],
                    tokens::list(&session(&database)).await?.into_iter().map(row),
                )?;
            }
            Self::Revoke { token } => {
                ensure!(tokens::revoke(&session(&database), token.trim()).await?, "there is no such token")
            }
        }
        Ok(())
    }
}
