use async_graphql::{Context, InputObject, Object, SimpleObject};
use docket_domain::{engine::Input, rules::Publish};
use docket_store::log;

use super::{
    access::{Access, Needs},
    errors::Answered,
    scalars::{optional_text, shown_text},
};
use crate::auth::Scope::{Admin, Analyse, Read};

#[derive(Default)]
pub(super) struct RuleQueries;

#[Object]
impl RuleQueries {
    /// The rules in force.
    #[graphql(guard = "Needs([Read, Analyse, Admin])", complexity = 1000)]
    async fn rules(&self, context: &Context<'_>) -> Answered<RuleBook> {
        RuleBook::in_force(context).await
    }
}

#[derive(Default)]
pub(super) struct RuleMutations;

#[Object]
impl RuleMutations {
    /// Replaces the whole rule book. Open work items and held articles are then judged again.
    #[graphql(guard = "Needs([Admin])")]
    async fn publish_rules(&self, context: &Context<'_>, input: PublishRulesInput) -> Answered<RuleBook> {
        let PublishRulesInput { source, reason, replaces, backfill } = input;
        context
            .request(Input::PublishRules(Publish {
                source: source.into(),
                reason: optional_text(reason),
                replaces,
                backfill,
            }))
            .await?;
        RuleBook::in_force(context).await
    }
}

#[derive(SimpleObject)]
struct RuleBook {
    /// From 1, which is Docket's defaults.
    version: u32,
    /// The TOML document.
    source: String,
    /// Why it was published.
    reason: Option<String>,
}

impl RuleBook {
    async fn in_force(context: &Context<'_>) -> Answered<Self> {
        let book = log::rules_in_force(context.pool()).await?;
        Ok(Self { version: book.version, source: book.source.to_string(), reason: shown_text(&book.reason) })
    }
}

#[derive(InputObject)]
struct PublishRulesInput {
    /// The TOML document.
    source: String,
    /// Kept in the history.
    reason: Option<String>,
    /// The version that was edited. If another is in force by now, the publication is refused.
    replaces: Option<u32>,
    /// Open tickets also for breaches that exist only because a changed rule reaches into the past.
    #[graphql(default)]
    backfill: bool,
}
