use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Json, Object, SimpleObject};
use docket_domain::{ArticleId, Scope::Read, approvals, kernel::SubjectState, rules::Value};
use docket_projections::approvals::ArticleView;
use docket_store::lookups;
use jiff::Timestamp;

use crate::graphql::{
    access::{Access, Needs},
    errors::Answered,
    loaders::{ArticleWithId, AsOf, load, past},
    paging::list_cost,
    scalars::{Decimal, shown_id, shown_json},
    work_items::WorkItem,
};

#[derive(Clone)]
pub(in crate::graphql) struct Article(pub(super) Arc<ArticleView>, AsOf);

impl From<ArticleView> for Article {
    fn from(view: ArticleView) -> Self {
        Self(view.into(), None)
    }
}

impl Article {
    pub(super) async fn find(context: &Context<'_>, id: ArticleId) -> Answered<Option<Self>> {
        Ok(load(context, ArticleWithId(id)).await?.pop().map(Self::from))
    }

    pub fn past(id: ArticleId, subject_state: &SubjectState, as_of: Timestamp) -> Option<Self> {
        Some(Self(ArticleView::of(id, subject_state)?.into(), Some(as_of)))
    }

    pub(super) async fn as_of(&self, context: &Context<'_>, as_of: Timestamp) -> Answered<Option<Self>> {
        let Some(subject) = lookups::subject_under(context.pool(), approvals::by_id(self.0.id)).await? else {
            return Ok(None);
        };
        Ok(Self::past(self.0.id, &*past(context, subject, as_of).await?, as_of))
    }

    fn all_steps(&self) -> impl Iterator<Item = Step> {
        (1..).zip(&self.0.steps).map(|(id, state)| Step { article: self.clone(), id, state: state.clone() })
    }

    /// For an article that is listed because it has a pending step.
    pub fn into_current_step(self) -> Step {
        let current = self.all_steps().find(|step| !step.state.is_finished());
        current.unwrap_or_else(|| Step { article: self, id: 0, state: Arc::default() })
    }
}

/// Something that needs approval.
#[Object]
impl Article {
    /// Docket's own ids start at 1,000,000,000.
    async fn id(&self) -> i32 {
        self.0.id.0
    }

    /// The ids that other systems gave the same article.
    async fn aliases(&self) -> Vec<i32> {
        self.0.state.aliases.iter().map(|id| id.0).collect()
    }

    /// Where it stands.
    async fn status(&self) -> ArticleStatus {
        self.0.state.status().into()
    }

    /// 1 for work items.
    async fn object_type_id(&self) -> i32 {
        self.0.state.submission.object_type
    }

    /// What it is about, each as "domain~~type~~id".
    async fn references(&self) -> Vec<String> {
        self.0.state.submission.references.iter().map(ToString::to_string).collect()
    }

    /// The amount that approvers are asked for.
    async fn amount(&self) -> Option<Decimal> {
        self.0.state.amount().map(Decimal)
    }

    /// What its steps were planned on. Numbers are decimal strings.
    async fn attributes(&self) -> Json<serde_json::Value> {
        let shown = |value: &Value| match value {
            Value::Flag(flag) => serde_json::json!(flag),
            Value::Number(number) => serde_json::json!(number),
            Value::Text(text) => serde_json::json!(text),
            Value::Time(time) => serde_json::json!(time),
            Value::Structure(json) => shown_json(json).0,
        };
        Json(self.0.state.attributes().iter().map(|(name, value)| (name, shown(value))).collect())
    }

    /// Who submitted it, or requested its work item.
    async fn submitted_by(&self) -> Option<ID> {
        self.0.state.owners().next().map(ID::from)
    }

    /// When Docket recorded it. For an imported one, when the archive says, if it does.
    async fn submitted_at(&self) -> Option<Timestamp> {
        self.0.state.submitted_at
    }

    /// The earlier article for the same work, whose request has changed since.
    async fn supersedes(&self) -> Option<i32> {
        self.0.state.submission.supersedes.map(|id| id.0)
    }

    /// The name of the rule that planned its steps.
    async fn rule(&self) -> Option<&str> {
        self.0.state.plan.as_ref().map(|plan| &*plan.rule)
    }

    /// The version of the rule book that planned its steps.
    async fn rule_version(&self) -> Option<u32> {
        self.0.state.plan.as_ref().map(|plan| plan.rule_version)
    }

    /// Why it is held.
    async fn hold(&self) -> Option<Hold> {
        self.0.state.hold.as_ref().map(|hold| Hold { cause: hold.cause.into(), detail: hold.detail.to_string() })
    }

    /// Whether its outcome comes from an archive, and not from Docket's steps.
    async fn imported(&self) -> bool {
        self.0.state.imported.is_some()
    }

    /// When it ended.
    async fn finished_at(&self) -> Option<Timestamp> {
        self.0.state.ending.as_ref().map(|ending| ending.at)
    }

    /// Why it ended, where its steps do not say.
    async fn finish_reason(&self) -> Option<&str> {
        self.0.state.ending.as_ref()?.reason.as_deref()
    }

    /// In the order in which they run.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn steps(&self) -> Vec<Step> {
        self.all_steps().collect()
    }

    /// The work item that it refers to.
    #[graphql(guard = "Needs([Read])")]
    async fn work_item(&self, context: &Context<'_>) -> Answered<Option<WorkItem>> {
        WorkItem::find(context, self.0.work_item_id(), self.1).await
    }
}

pub(in crate::graphql) struct Step {
    article: Article,
    id: i32,
    state: Arc<approvals::Step>,
}

/// One role's say on an article.
#[Object]
impl Step {
    /// Unique among all steps: "articleId/stepId".
    async fn id(&self) -> ID {
        format!("{}/{}", self.article.0.id, self.id).into()
    }

    /// From 1, within its article. It is what `finishStep` takes.
    async fn step_id(&self) -> i32 {
        self.id
    }

    /// The id of its article.
    async fn article_id(&self) -> i32 {
        self.article.0.id.0
    }

    /// Its article.
    async fn article(&self) -> &Article {
        &self.article
    }

    /// The role that has it: the planned one, or the fallback.
    async fn role(&self) -> ID {
        self.state.role().into()
    }

    /// Where it stands.
    async fn status(&self) -> StepStatus {
        self.state.status.into()
    }

    /// Who may decide it, delegates included. A finished step keeps those it had at the end.
    async fn assignees(&self) -> Vec<ID> {
        self.state.assignees().map(ID::from).collect()
    }

    /// The assignees who have been reached on some channel.
    async fn notified(&self) -> Vec<ID> {
        self.state.assignees().filter(|person| self.state.has_reached(person)).map(ID::from).collect()
    }

    /// When its clock last started.
    async fn activated_at(&self) -> Option<Timestamp> {
        self.state.activated_at
    }

    /// When it times out.
    async fn due_at(&self) -> Option<Timestamp> {
        self.state.timer.map(|timer| timer.due_at)
    }

    /// What a timeout does.
    async fn on_timeout(&self) -> Option<OnTimeout> {
        self.state.plan.timeout.map(|_| self.state.plan.on_timeout.into())
    }

    /// Whether a timeout sent it to the fallback role.
    async fn escalated(&self) -> bool {
        self.state.escalated
    }

    /// Whether a timeout, and not a person, gave it its status.
    async fn timed_out(&self) -> bool {
        self.state.timed_out
    }

    /// The person who decided it.
    async fn decided_by(&self) -> Option<ID> {
        self.state.verdict.as_ref().map(|verdict| ID::from(&verdict.by.person))
    }

    /// The person whose delegate decided it.
    async fn on_behalf_of(&self) -> Option<ID> {
        shown_id(&self.state.verdict.as_ref()?.by.on_behalf_of)
    }

    /// When it was decided, or ended in another way.
    async fn decided_at(&self) -> Option<Timestamp> {
        self.state.finished_at
    }

    /// What the deciding person wrote.
    async fn comment(&self) -> Option<&str> {
        self.state.verdict.as_ref()?.comment.as_deref()
    }

    /// The version of the rule book that planned it.
    async fn rule_version(&self) -> Option<u32> {
        self.article.0.state.plan.as_ref().map(|plan| plan.rule_version)
    }
}

/// Why an article cannot go on. It does so by itself once the cause is mended.
#[derive(SimpleObject)]
struct Hold {
    /// For programs.
    cause: HoldCause,
    /// For people.
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::ArticleStatus")]
pub(in crate::graphql) enum ArticleStatus {
    Pending,
    Held,
    Authorized,
    Denied,
    Expired,
    Cancelled,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "approvals::HoldCause")]
enum HoldCause {
    WorkItemUnknown,
    RulesUndecidable,
    NoRuleMatches,
    NobodyEligible,
    EveryStepBypassed,
    NobodyNotified,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "approvals::StepStatus")]
enum StepStatus {
    /// For the steps before it.
    Waiting,
    Pending,
    /// It is its turn, and nobody is eligible.
    Blocked,
    Authorized,
    Denied,
    Bypassed,
    Expired,
    Cancelled,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "approvals::OnTimeout")]
enum OnTimeout {
    Expire,
    Escalate,
    Approve,
    Deny,
}
