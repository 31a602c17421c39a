use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};
use docket_domain::{
    ExceptionType,
    Scope::{Audit, Read},
    backtest,
};
use docket_projections::{
    rule_diff,
    runs::{self, Kept, Run},
};
use jiff::Timestamp;

use super::run_status::RunStatus;
use crate::graphql::{
    access::Access,
    errors::{Answered, Failure},
    fields::UnreadableValue,
    paging::{Paged, Paging, list_cost, page, page_cost},
    rules::RuleBook,
    scalars::{optional_text, shown_id},
    work_items::Priority,
};

pub(super) struct Backtest(pub Run);

/// A draft of the rules, tried on all of history.
#[Object]
impl Backtest {
    /// Opaque.
    async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// As given.
    async fn name(&self) -> &str {
        &self.0.name
    }

    /// Where it stands.
    async fn status(&self) -> RunStatus {
        self.0.status.into()
    }

    /// From 0 to 1.
    async fn progress(&self) -> f64 {
        self.0.progress
    }

    /// Who started it.
    async fn started_by(&self) -> &str {
        &self.0.started_by
    }

    /// When.
    async fn started_at(&self) -> Timestamp {
        self.0.started_at
    }

    /// Why it failed.
    async fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }

    /// Null until it has finished.
    async fn findings(&self) -> Option<Findings<'_>> {
        self.0.result.as_ref().map(|kept| Findings(self.0.id, kept))
    }
}

struct Findings<'a>(i64, &'a Kept);

/// The rules in force, the baseline, beside the draft, the scenario.
#[Object]
impl Findings<'_> {
    /// The draft.
    async fn source(&self) -> &str {
        &self.1.source
    }

    /// The baseline's version.
    async fn rule_version(&self) -> u32 {
        self.1.findings.rule_version
    }

    /// The last event that counted.
    async fn position(&self) -> i64 {
        self.1.findings.position
    }

    /// The time up to which history was judged.
    async fn until(&self) -> Timestamp {
        self.1.findings.until
    }

    /// How many work items were simulated.
    async fn work_items(&self) -> u64 {
        self.1.findings.report.work_items
    }

    /// How many facts they have.
    async fn facts(&self) -> u64 {
        self.1.findings.report.facts
    }

    /// What the draft changes, in a line for each rule.
    async fn changes(&self) -> &[String] {
        &self.1.findings.changes
    }

    /// The draft beside the baseline, as a unified diff.
    async fn diff(&self, context: &Context<'_>) -> Answered<String> {
        let baseline = RuleBook::find(context, Some(self.1.findings.rule_version)).await?;
        Ok(rule_diff::diff(("baseline", &baseline.source), ("draft", &self.1.source)))
    }

    /// The roles that the draft names, and that had no members.
    async fn empty_roles(&self) -> Vec<ID> {
        self.1.findings.empty_roles.iter().map(ID::from).collect()
    }

    /// The draft's own fields, as history would fill them.
    async fn fields(&self, context: &Context<'_>) -> Vec<FieldFindings> {
        let shown = |(name, report): (&docket_domain::Id, &backtest::FieldReport)| FieldFindings {
            name: name.to_string(),
            with_value: report.with_value,
            unreadable: report.unreadable,
            example: report
                .example
                .as_ref()
                .filter(|_| context.asker().has(Audit))
                .map(|(item, cause)| UnreadableValue { work_item_id: item.into(), cause: cause.to_string() }),
        };
        self.1.findings.report.fields.iter().map(shown).collect()
    }

    /// For each type of exception.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn exceptions(&self) -> Vec<TypeFindings<'_>> {
        self.1.findings.report.exceptions.iter().map(|(kind, report)| TypeFindings(kind, report)).collect()
    }

    /// Each exception that is added, removed or moved.
    #[graphql(complexity = "page_cost(first.or(last), child_complexity)")]
    async fn differences(
        &self,
        context: &Context<'_>,
        filter: Option<DifferenceFilter>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Difference>> {
        let DifferenceFilter { kind, effect, by, field, group } = filter.unwrap_or_default();
        field.as_ref().map_or(Ok(()), |_| context.asker().require_any(&[Read, Audit]))?;
        let field_group = field.map(|field| [field, group.clone().unwrap_or_default()]);
        let group = by.map(|by| (by.into(), group.unwrap_or_default().into()));
        page(
            context,
            runs::differences(self.0, optional_text(kind), effect.map(Into::into), group, field_group),
            Paging { first, after, last, before },
            Difference::from,
        )
        .await
    }

    /// What would have taken another route to approval.
    #[graphql(complexity = "page_cost(first.or(last), child_complexity)")]
    async fn rerouted(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Rerouting>> {
        let shown = |backtest::Rerouting { subject, baseline, scenario }| Rerouting { subject, baseline, scenario };
        page(context, runs::rerouted(self.0), Paging { first, after, last, before }, shown).await
    }

    /// What dispatchers would have had to do, by `TEAM`, `CONTRACT` or `CUSTOMER`. Empty if neither book has contracts or routes.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn load(&self, #[graphql(default_with = "Dimension::Team")] by: Dimension) -> Answered<Vec<TeamLoad>> {
        if ![Dimension::Team, Dimension::Contract, Dimension::Customer].contains(&by) {
            return Err(Failure::invalid("the load is counted by TEAM, CONTRACT or CUSTOMER"));
        }
        let shown = |(group, load): (&String, &backtest::TeamLoad)| {
            let [exceptions, warnings, escalations, unclaimable] =
                [load.exceptions, load.warnings, load.escalations, load.unclaimable]
                    .map(|backtest::Load { baseline, scenario }| BothCounts { baseline, scenario });
            TeamLoad { group: group.clone(), exceptions, warnings, escalations, unclaimable }
        };
        Ok(self.1.findings.report.load.get(&by.into()).into_iter().flatten().map(shown).collect())
    }

    /// The steps planned for each role. No decision is invented, so a denial that would have ended an article sooner is not.
    async fn roles(&self) -> Vec<RoleLoad> {
        let loads = self.1.findings.report.approvals.roles.iter();
        loads
            .map(|(role, load)| RoleLoad { role: role.into(), baseline: load.baseline, scenario: load.scenario })
            .collect()
    }
}

struct TypeFindings<'a>(&'a ExceptionType, &'a backtest::TypeReport);

/// The findings for one type of exception.
#[Object]
impl TypeFindings<'_> {
    /// The rule's name.
    #[graphql(name = "type")]
    async fn kind(&self) -> &str {
        self.0
    }

    #[graphql(flatten)]
    async fn counts(&self) -> Counts {
        self.1.counts.into()
    }

    /// The work items for which the draft's rule could not be evaluated.
    async fn failures(&self) -> u64 {
        self.1.failures
    }

    /// The counts for each group, such as each week or provider, or for each value of one of the draft's own fields.
    /// A field needs the scope read or audit.
    async fn groups(
        &self,
        context: &Context<'_>,
        by: Option<Dimension>,
        field: Option<String>,
    ) -> Answered<Vec<GroupFindings>> {
        field.as_ref().map_or(Ok(()), |_| context.asker().require_any(&[Read, Audit]))?;
        let groups = match (by, field) {
            (Some(by), None) => self.1.by.get(&by.into()),
            (None, Some(field)) => self.1.by_field.iter().find(|(name, _)| ***name == *field).map(|(_, groups)| groups),
            _ => return Err(Failure::invalid("give either by or field")),
        };
        Ok(groups
            .into_iter()
            .flatten()
            .map(|(group, counts)| GroupFindings { group: group.clone(), counts: (*counts).into() })
            .collect())
    }
}

#[derive(SimpleObject)]
struct FieldFindings {
    /// The field's.
    name: String,
    /// How many work items have a value.
    with_value: u64,
    /// For how many the latest one is not of its type.
    unreadable: u64,
    /// One of those. Null without the scope audit.
    example: Option<UnreadableValue>,
}

#[derive(SimpleObject)]
struct GroupFindings {
    /// A week's Monday, a priority, an id or a field's value; empty for work items that have none.
    group: String,
    #[graphql(flatten)]
    counts: Counts,
}

#[derive(SimpleObject)]
struct Counts {
    /// Raised under the rules in force.
    baseline: u64,
    /// Raised under the draft.
    scenario: u64,
    /// Only under the draft.
    added: u64,
    /// Only under the rules in force.
    removed: u64,
    /// Under both, but due at another time.
    moved: u64,
    /// Of `baseline`, those that are open at the end.
    baseline_open: u64,
    /// Of `scenario`, those that are open at the end.
    scenario_open: u64,
}

impl From<backtest::Counts> for Counts {
    fn from(counts: backtest::Counts) -> Self {
        let backtest::Counts { baseline, scenario, added, removed, moved, baseline_open, scenario_open } = counts;
        Self { baseline, scenario, added, removed, moved, baseline_open, scenario_open }
    }
}

#[derive(Default, InputObject)]
struct DifferenceFilter {
    /// Of this type.
    #[graphql(name = "type")]
    kind: Option<String>,
    /// With this effect.
    effect: Option<DifferenceEffect>,
    /// What `group` names.
    by: Option<Dimension>,
    /// Or the own field whose value it is.
    field: Option<String>,
    /// As in `GroupFindings.group`.
    group: Option<String>,
}

/// One breach that the two rule books judge differently.
#[derive(SimpleObject)]
struct Difference {
    /// What the draft does to it.
    effect: DifferenceEffect,
    /// Its work item.
    work_item_id: ID,
    /// The rule's name.
    #[graphql(name = "type")]
    kind: String,
    /// Null if it is added.
    baseline_due_at: Option<Timestamp>,
    /// Null if it is removed.
    scenario_due_at: Option<Timestamp>,
    /// The work item's.
    priority: Priority,
    /// The work item's.
    facility_id: Option<ID>,
    /// The work item's.
    service_provider_id: Option<ID>,
}

impl From<backtest::Difference> for Difference {
    fn from(backtest::Difference { effect, case }: backtest::Difference) -> Self {
        Self {
            effect: effect.into(),
            work_item_id: case.work_item_id.into(),
            kind: case.kind.to_string(),
            baseline_due_at: case.baseline_due_at,
            scenario_due_at: case.scenario_due_at,
            priority: case.priority.into(),
            facility_id: shown_id(&case.facility_id),
            service_provider_id: shown_id(&case.service_provider_id),
        }
    }
}

#[derive(SimpleObject)]
struct Rerouting {
    /// Such as "workitem:67890" or "article:1000000007".
    subject: String,
    /// Its route under the rules in force, in words.
    baseline: String,
    /// Its route under the draft.
    scenario: String,
}

#[derive(SimpleObject)]
struct TeamLoad {
    /// A team, a contract or a customer; empty for what has none.
    group: String,
    /// Those raised.
    exceptions: BothCounts,
    /// Those that would have gone out.
    warnings: BothCounts,
    /// By the claims, snoozes and solutions that really happened, which other rules might have changed.
    escalations: BothCounts,
    /// The escalations of exceptions that were never really raised, so that nobody could claim them.
    unclaimable: BothCounts,
}

#[derive(SimpleObject)]
struct BothCounts {
    /// Under the rules in force.
    baseline: u64,
    /// Under the draft.
    scenario: u64,
}

#[derive(SimpleObject)]
struct RoleLoad {
    /// The role.
    role: ID,
    /// Its steps under the rules in force.
    baseline: u64,
    /// Its steps under the draft.
    scenario: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "backtest::Dimension")]
enum Dimension {
    Week,
    Priority,
    Facility,
    Provider,
    Customer,
    /// Each book's exceptions count under the contract that it gives them. A difference is under the draft's.
    Contract,
    /// The same.
    Team,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "backtest::Effect")]
enum DifferenceEffect {
    Added,
    Removed,
    Moved,
}
