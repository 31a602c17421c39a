use std::sync::Arc;

use async_graphql::{Context, ID, Json, Object};
use docket_domain::{
    ArticleId,
    Scope::{Approve, Read, Submit},
    approvals,
    kernel::SubjectState,
    rules::Value,
};
use docket_projections::{
    approvals::{
        ArticleRow, ArticleView, Costs, PendingStep, PresentWork, StepRow, articles_with_ids, present_work,
        similar_work,
    },
    fields::{Values, values_among},
};
use jiff::Timestamp;
use serde_json::json;

use super::parts::{Hold, OnTimeout, Remark, SimilarWork, StepStatus, Vote};
use crate::graphql::{
    access::Needs,
    errors::Answered,
    fields,
    loaders::{AsOf, load, past, related},
    paging::list_cost,
    scalars::{Decimal, shown_id, shown_json, shown_text},
    work_items::{ArticleStatus, WorkItem},
};

#[derive(Clone)]
pub(in crate::graphql) struct Article(Arc<ArticleView>, AsOf);

impl From<ArticleView> for Article {
    fn from(view: ArticleView) -> Self {
        Self(view.into(), None)
    }
}

related!(ArticleWithId(ArticleId) -> ArticleView = |session, ids| {
    articles_with_ids(&ids).all_if_modest(session).await?.flat_map(|(view, size)| {
        [&[view.article.id], &view.article.aliases[..]].concat().into_iter().map(move |id| (id, view.clone(), size))
    })
});

related!(WorkOf(ArticleId) -> PresentWork = |session, ids| {
    present_work(&ids).all_if_modest(session).await?.map(|(work, size)| (work.article, work, size))
});

related!(CostsFor(ArticleId) -> Vec<Costs> = |session, ids| {
    similar_work(&ids).all_if_modest(session).await?.map(|(work, size)| (work.article, work.costs, size))
});

impl Article {
    pub(super) async fn find(context: &Context<'_>, id: ArticleId, as_of: AsOf) -> Answered<Option<Self>> {
        match (load(context, ArticleWithId(id)).await?.pop().map(Self::from), as_of) {
            (Some(present), Some(as_of)) => {
                Ok(present.in_state(&*past(context, present.row().subject.clone(), as_of).await?, as_of))
            }
            (present, _) => Ok(present),
        }
    }

    /// The same article in an earlier state of its subject.
    pub fn in_state(&self, then: &SubjectState, as_of: Timestamp) -> Option<Self> {
        Some(Self(ArticleView::of(self.row().id, &self.row().subject, then)?.into(), Some(as_of)))
    }

    fn row(&self) -> &ArticleRow {
        &self.0.article
    }

    fn shown_attributes(&self) -> serde_json::Value {
        let shown = |value: &Value| match value {
            Value::Flag(flag) => json!(flag),
            Value::Number(number) => json!(number),
            Value::Text(text) => json!(text),
            Value::Time(time) => json!(time),
            Value::Structure(json) => shown_json(json).0,
            Value::Unreadable(_) => json!(null),
        };
        self.row().attributes.iter().map(|(name, value)| (name, shown(value))).collect()
    }

    fn step(&self, row: &StepRow) -> Step {
        Step { article: self.clone(), row: row.clone() }
    }
}

impl From<PendingStep> for Step {
    fn from(PendingStep { number, of }: PendingStep) -> Self {
        let row = of.steps.iter().find(|step| step.number == number).cloned().unwrap_or_default();
        Self { article: of.into(), row }
    }
}

/// Something that needs approval.
#[Object]
impl Article {
    /// Docket's own ids start at 1,000,000,000.
    async fn id(&self) -> i32 {
        self.row().id.0
    }

    /// The ids that other systems gave the same article.
    async fn aliases(&self) -> Vec<i32> {
        self.row().aliases.iter().map(|id| id.0).collect()
    }

    /// Where it stands.
    async fn status(&self) -> ArticleStatus {
        self.row().status.into()
    }

    /// 1 for work items.
    async fn object_type_id(&self) -> i32 {
        self.row().object_type
    }

    /// What it is about, each as "domain~~type~~id".
    async fn references(&self) -> Vec<String> {
        self.row().refs.iter().map(ToString::to_string).collect()
    }

    /// The amount that approvers are asked for.
    async fn amount(&self) -> Option<Decimal> {
        approvals::amount_in(&self.row().attributes).map(Decimal)
    }

    /// What its steps were planned on. Numbers are decimal strings.
    async fn attributes(&self) -> Json<serde_json::Value> {
        Json(self.shown_attributes())
    }

    /// The same, but until it ends, with its work item's present `priority`, `serviceProviderId` and `notToExceed`.
    /// A change of those starts no new approval unless a rule reads them. One that was sent back also has the present `amount`.
    #[graphql(guard = "Needs([Read, Approve, Submit])")]
    async fn current_attributes(&self, context: &Context<'_>) -> Answered<Json<serde_json::Value>> {
        let mut shown = self.shown_attributes();
        if self.1.is_none()
            && let Some(work) = load(context, WorkOf(self.row().id)).await?.pop()
        {
            shown["priority"] = json!(work.priority.unwrap_or_default().to_string());
            (shown["serviceProviderId"], shown["notToExceed"]) = (json!(work.provider), json!(work.not_to_exceed));
            if self.row().status == docket_domain::ArticleStatus::Returned
                && self.row().object_type == approvals::WORK_ITEM_OBJECT_TYPE
            {
                shown["amount"] = json!(work.amount);
            }
        }
        Ok(Json(shown))
    }

    /// The company's own fields of its work item: the present ones until it ends, and then those that a rule opened
    /// it with. No submitted attribute is among them.
    #[graphql(guard = "Needs([Read, Approve, Submit])")]
    async fn fields(&self, context: &Context<'_>) -> Answered<Json<Values>> {
        let present = if self.1.is_none() { load(context, WorkOf(self.row().id)).await?.pop() } else { None };
        let planned = || values_among(&self.row().attributes).filter(|_| self.row().automatic);
        fields::shown(context, &present.map_or_else(planned, |work| work.fields)).await
    }

    /// Whether it was opened because a rule asks for it, and not submitted by hand.
    async fn automatic(&self) -> bool {
        self.row().automatic
    }

    /// Who submitted it, or requested its work item.
    async fn submitted_by(&self) -> Option<ID> {
        shown_id(&self.row().submitter)
    }

    /// When Docket recorded it. For an imported one, when the archive says, if it does.
    async fn submitted_at(&self) -> Option<Timestamp> {
        self.row().submitted_at
    }

    /// The earlier article for the same work, whose request has changed since.
    async fn supersedes(&self) -> Option<i32> {
        self.row().supersedes.map(|id| id.0)
    }

    /// The name of the rule that planned its steps.
    async fn rule(&self) -> Option<&str> {
        self.row().rule.as_deref()
    }

    /// The version of the rule book that planned its steps.
    async fn rule_version(&self) -> Option<u32> {
        self.row().rule_version
    }

    /// Why it is held.
    async fn hold(&self) -> Option<Hold> {
        Some(Hold { cause: self.row().hold_cause?.into(), detail: shown_text(&self.row().hold_detail)? })
    }

    /// Whether its outcome comes from an archive, and not from Docket's steps.
    async fn imported(&self) -> bool {
        self.row().imported
    }

    /// When it ended.
    async fn finished_at(&self) -> Option<Timestamp> {
        self.row().finished_at
    }

    /// Why it ended, where its steps do not say.
    async fn finish_reason(&self) -> Option<&str> {
        self.row().finish_reason.as_deref()
    }

    /// In the order in which they run.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn steps(&self) -> Vec<Step> {
        self.0.steps.iter().map(|row| self.step(row)).collect()
    }

    /// The questions and answers since it, or one that it supersedes, was first sent back. Oldest first.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn conversation(&self) -> Vec<Remark> {
        self.row().conversation.iter().map(Remark::from).collect()
    }

    /// What whole work items like its own have cost: at its facility, and for its customer. Empty once it has ended.
    #[graphql(guard = "Needs([Read, Approve])", complexity = "2000 + child_complexity")]
    async fn similar_work(&self, context: &Context<'_>) -> Answered<Vec<SimilarWork>> {
        let costs = if self.1.is_none() { load(context, CostsFor(self.row().id)).await? } else { vec![] };
        Ok(costs.into_iter().flatten().map(SimilarWork::from).collect())
    }

    /// The work item that it refers to.
    #[graphql(guard = "Needs([Read])")]
    async fn work_item(&self, context: &Context<'_>) -> Answered<Option<WorkItem>> {
        WorkItem::find(context, self.row().work_item_id.clone(), self.1).await
    }
}

pub(in crate::graphql) struct Step {
    article: Article,
    row: StepRow,
}

/// One role's say on an article.
#[Object]
impl Step {
    /// Unique among all steps: "articleId/stepId".
    async fn id(&self) -> ID {
        ID::from(&self.row.id)
    }

    /// From 1, within its article. It is what `finishStep` takes.
    async fn step_id(&self) -> i32 {
        self.row.number
    }

    /// The id of its article.
    async fn article_id(&self) -> i32 {
        self.row.article_id.0
    }

    /// Its article.
    async fn article(&self) -> &Article {
        &self.article
    }

    /// The role that has it: the planned one, or the fallback.
    async fn role(&self) -> ID {
        ID::from(&self.row.role)
    }

    /// Where it stands.
    async fn status(&self) -> StepStatus {
        self.row.status.into()
    }

    /// From 1. The steps of one stage are pending side by side.
    async fn stage(&self) -> usize {
        self.article.0.steps.iter().filter(|step| step.number <= self.row.number && !step.with_previous).count()
    }

    /// How many different people must approve. Above 1, it is a vote.
    async fn need(&self) -> usize {
        self.row.need
    }

    /// Whether one no ends the vote.
    async fn veto(&self) -> bool {
        self.row.veto
    }

    /// Of a vote, oldest first. It has no `decidedBy`.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn votes(&self) -> Vec<Vote> {
        self.row.votes.iter().map(Vote::from).collect()
    }

    /// Who may decide it, delegates included, and in a vote has not yet. A finished step keeps those it had at the end.
    async fn assignees(&self) -> Vec<ID> {
        self.row.assignees.iter().map(ID::from).collect()
    }

    /// The assignees who have been reached on some channel.
    async fn notified(&self) -> Vec<ID> {
        self.row.notified.iter().map(ID::from).collect()
    }

    /// When its clock last started.
    async fn activated_at(&self) -> Option<Timestamp> {
        self.row.activated_at
    }

    /// When it times out.
    async fn due_at(&self) -> Option<Timestamp> {
        self.row.due_at
    }

    /// What a timeout does.
    async fn on_timeout(&self) -> Option<OnTimeout> {
        self.row.on_timeout.map(Into::into)
    }

    /// Whether a timeout sent it to the fallback role.
    async fn escalated(&self) -> bool {
        self.row.escalated
    }

    /// Whether a timeout, and not a person, gave it its status.
    async fn timed_out(&self) -> bool {
        self.row.timed_out
    }

    /// The person who decided it.
    async fn decided_by(&self) -> Option<ID> {
        shown_id(&self.row.decided_by)
    }

    /// The person whose delegate decided it.
    async fn on_behalf_of(&self) -> Option<ID> {
        shown_id(&self.row.on_behalf_of)
    }

    /// When it was decided, or ended in another way.
    async fn decided_at(&self) -> Option<Timestamp> {
        self.row.finished_at
    }

    /// What the deciding person wrote.
    async fn comment(&self) -> Option<&str> {
        self.row.comment.as_deref()
    }

    /// The version of the rule book that planned it.
    async fn rule_version(&self) -> Option<u32> {
        self.article.row().rule_version
    }
}
