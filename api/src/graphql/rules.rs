use async_graphql::{ComplexObject, Context, InputObject, Object, SimpleObject};
use docket_domain::{
    RULE_READER, Refusal,
    Scope::{Admin, Analyse, Audit, Read},
    rules::{Field, Publish},
    work_items::{ITEM_FIELDS, OwnFields, article_fields},
};
use docket_projections::{
    rule_diff,
    rule_versions::{self, RuleVersion},
};
use jiff::Timestamp;

use super::{
    access::{Access, Needs},
    errors::Answered,
    paging::{Paged, Paging, page, page_cost},
    scalars::{optional_text, required_text, shown_text},
};

#[derive(Default)]
pub(super) struct RuleQueries;

#[Object]
impl RuleQueries {
    /// The rules in force, or an earlier version.
    #[graphql(guard = "Needs([Read, Audit, Analyse, Admin])", complexity = "1000 + child_complexity")]
    async fn rules(&self, context: &Context<'_>, version: Option<u32>) -> Answered<RuleBook> {
        RuleBook::find(context, version).await
    }

    /// Every version of the rules, newest first.
    #[graphql(
        guard = "Needs([Read, Audit, Analyse, Admin])",
        complexity = "page_cost(first.or(last), child_complexity)"
    )]
    async fn rule_versions(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<RuleBook>> {
        page(context, rule_versions::after(0).reversed(), Paging { first, after, last, before }, RuleBook::from).await
    }

    /// Checks a draft, and says how it differs from the rules in force. `startBacktest` says what that would lead to.
    #[graphql(guard = "Needs([Analyse, Admin])", complexity = 50_000)]
    async fn preview_rules(&self, context: &Context<'_>, source: String) -> Answered<RulePreview> {
        let old = context.session().rule_book().await?;
        let (changes, mistake) = match RULE_READER.parse_draft(&source) {
            Ok(draft) => (draft.changes_from(&RULE_READER.parse(&old.source).map_err(Refusal::from)?), None),
            Err(error) => (vec![], Some(RuleMistake { line: error.line, cause: error.cause })),
        };
        let diff = rule_diff::diff((&format!("version {}", old.version), &old.source), ("draft", &source));
        Ok(RulePreview { replaces: old.version, mistake, changes, diff })
    }
}

#[derive(Default)]
pub(super) struct RuleMutations;

#[Object]
impl RuleMutations {
    /// Replaces the whole rule book. Open work items and held articles are then judged again.
    #[graphql(guard = "Needs([Admin])", complexity = "50_000 + child_complexity")]
    async fn publish_rules(&self, context: &Context<'_>, input: PublishRulesInput) -> Answered<RuleBook> {
        let PublishRulesInput { source, reason, replaces, backfill } = input;
        let publish = Publish {
            source: source.into(),
            reason: optional_text(reason),
            replaces: Some(replaces),
            backfill,
            working_copy: None,
        };
        context.request(publish).await?;
        RuleBook::find(context, None).await
    }

    /// Publishes an earlier version again, as a new one. `replaces` is the version in force.
    #[graphql(guard = "Needs([Admin])", complexity = "50_000 + child_complexity")]
    async fn revert_rules(&self, context: &Context<'_>, to: u32, replaces: u32, reason: String) -> Answered<RuleBook> {
        let (reason, source) =
            (Some(required_text("reason", reason)?), rule_versions::find(context.session(), to).await?.source);
        context.request(Publish { source, reason, replaces: Some(replaces), ..Publish::default() }).await?;
        RuleBook::find(context, None).await
    }
}

/// One version of the rules.
#[derive(SimpleObject)]
#[graphql(complex)]
pub(super) struct RuleBook {
    /// From 1, which is Docket's defaults.
    pub version: u32,
    /// The TOML document.
    pub source: String,
    /// Why it was published.
    reason: Option<String>,
    /// Null for the defaults of a log that is still empty.
    published_at: Option<Timestamp>,
    /// Who published it.
    published_by: Option<String>,
}

#[ComplexObject]
impl RuleBook {
    /// What its rules can read, such as `item.eta`.
    #[graphql(complexity = 5000)]
    async fn fields(&self) -> Answered<Vec<FieldDefinition>> {
        let own = RULE_READER.parse(&self.source).map_err(Refusal::from)?.section::<OwnFields>();
        let of = |variable: &'static str, fields: &'static [Field<_>]| {
            let built_in = fields.iter().map(|field| (field.name, field.kind(), field.meaning.into()));
            let own = own.0.iter().map(|field| {
                (
                    &*field.name,
                    field.kind.to_string().to_lowercase(),
                    format!("From {}", Vec::from_iter(field.sources()).join(", ")),
                )
            });
            own.chain(built_in).map(move |(name, kind, meaning)| FieldDefinition {
                path: format!("{variable}.{name}"),
                kind,
                meaning,
            })
        };
        Ok(of("item", &ITEM_FIELDS).chain(of("article", article_fields())).collect())
    }

    /// How it differs from another version, in words: a line for each rule, contract, calendar, route and field.
    /// By default, from the one before.
    #[graphql(complexity = 50_000)]
    async fn changes(&self, context: &Context<'_>, from: Option<u32>) -> Answered<Vec<String>> {
        let old = Self::find(context, Some(from.unwrap_or(1.max(self.version - 1)))).await?;
        Ok(RULE_READER.parse(&self.source)?.changes_from(&RULE_READER.parse(&old.source)?))
    }

    /// A unified diff from another version; by default, from the one before.
    #[graphql(complexity = 1000)]
    async fn diff(&self, context: &Context<'_>, from: Option<u32>) -> Answered<String> {
        let old = Self::find(context, Some(from.unwrap_or(1.max(self.version - 1)))).await?;
        let name = |book: &Self| format!("version {}", book.version);
        Ok(rule_diff::diff((&name(&old), &old.source), (&name(self), &self.source)))
    }
}

impl RuleBook {
    pub async fn find(context: &Context<'_>, version: Option<u32>) -> Answered<Self> {
        let in_force = context.session().rule_book().await?;
        let version = version.unwrap_or(in_force.version);
        if version == 1 && in_force.published_at == Timestamp::default() {
            return Ok(Self {
                version,
                source: in_force.source.to_string(),
                reason: None,
                published_at: None,
                published_by: None,
            });
        }
        Ok(rule_versions::find(context.session(), version).await?.into())
    }
}

impl From<RuleVersion> for RuleBook {
    fn from(RuleVersion { version, source, reason, at, by, .. }: RuleVersion) -> Self {
        Self {
            version,
            source: source.to_string(),
            reason: shown_text(&reason),
            published_at: Some(at),
            published_by: Some(by),
        }
    }
}

#[derive(SimpleObject)]
struct FieldDefinition {
    /// As a rule writes it.
    path: String,
    /// Its type in words, or the values that it can have.
    #[graphql(name = "type")]
    kind: String,
    /// What it holds.
    meaning: String,
}

/// A draft beside the rules in force.
#[derive(SimpleObject)]
struct RulePreview {
    /// The version in force.
    replaces: u32,
    /// Null if it can be published.
    mistake: Option<RuleMistake>,
    /// What it changes, in a line for each rule.
    changes: Vec<String>,
    /// A unified diff.
    diff: String,
}

#[derive(SimpleObject)]
struct RuleMistake {
    /// From 1.
    line: usize,
    /// What is wrong there.
    cause: String,
}

#[derive(InputObject)]
struct PublishRulesInput {
    /// The TOML document.
    source: String,
    /// Kept in the history.
    reason: Option<String>,
    /// The version that was edited. If another is in force by now, the publication is refused.
    replaces: u32,
    /// Open tickets also for breaches that exist only because a changed rule reaches into the past.
    #[graphql(default)]
    backfill: bool,
}
