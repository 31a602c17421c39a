use std::collections::{BTreeMap, BTreeSet};

use docket_domain::{
    ArticleId, ArticleStatus, Money, PersonId, Reference, RoleId, Text, WorkItemId,
    approvals::{Article, HoldCause, OnTimeout, Remark, Step, StepId, StepStatus, Vote, readers, steps_of},
    kernel::{Event, Outcome, Subject, SubjectState},
    rules::Attributes,
};
use docket_store::{Progress, Rows, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::directory::names;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArticleRow {
    pub id: ArticleId,
    pub subject: Subject,
    pub work_item_id: Option<WorkItemId>,
    pub status: ArticleStatus,
    pub object_type: i32,
    pub submitter: Option<PersonId>,
    pub submitted_at: Option<Timestamp>,
    pub automatic: bool,
    pub aliases: Vec<ArticleId>,
    pub refs: Vec<Reference>,
    pub supersedes: Option<ArticleId>,
    pub attributes: Attributes,
    pub rule: Option<Text>,
    pub rule_version: Option<u32>,
    pub hold_cause: Option<HoldCause>,
    pub hold_detail: Option<Text>,
    pub imported: bool,
    pub finished_at: Option<Timestamp>,
    pub finish_reason: Option<Text>,
    pub conversation: Vec<Remark>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepRow {
    pub id: String,
    pub article_id: ArticleId,
    pub number: i32,
    pub planned_role: RoleId,
    pub role: RoleId,
    pub status: StepStatus,
    pub with_previous: bool,
    pub need: usize,
    pub veto: bool,
    pub votes: Vec<Vote>,
    pub assignees: Vec<PersonId>,
    pub notified: Vec<PersonId>,
    pub activated_at: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
    pub on_timeout: Option<OnTimeout>,
    pub escalated: bool,
    pub first_activated_at: Option<Timestamp>,
    pub escalated_at: Option<Timestamp>,
    pub timed_out: bool,
    pub decided_by: Option<PersonId>,
    pub on_behalf_of: Option<PersonId>,
    pub comment: Option<Text>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArticleView {
    pub article: ArticleRow,
    /// In the order in which they run.
    pub steps: Vec<StepRow>,
}

impl ArticleRow {
    fn of(id: ArticleId, subject: &Subject, state: &SubjectState) -> Option<Self> {
        let article = state.get::<Article>(&id)?;
        let (plan, hold, ending) = (article.plan.as_ref(), article.hold.as_ref(), article.ending.as_ref());
        Some(Self {
            id,
            subject: subject.clone(),
            work_item_id: article.submission.work_item_id(),
            status: article.status(),
            object_type: article.submission.object_type,
            submitter: article.owners().next(),
            submitted_at: article.submitted_at,
            automatic: article.submission.automatic,
            aliases: article.aliases.clone(),
            refs: article.submission.references.clone(),
            supersedes: article.submission.supersedes,
            attributes: article.attributes().clone(),
            rule: plan.map(|plan| Text::from(&*plan.rule)),
            rule_version: plan.map(|plan| plan.rule_version),
            hold_cause: hold.map(|hold| hold.cause),
            hold_detail: hold.map(|hold| hold.detail.clone()),
            imported: article.imported.is_some(),
            finished_at: ending.map(|ending| ending.at),
            finish_reason: ending.and_then(|ending| ending.reason.clone()),
            conversation: article.conversation.clone(),
        })
    }
}

impl StepRow {
    fn of(id: StepId, step: &Step) -> Self {
        let (verdict, (first_activated_at, escalated_at)) = (step.verdict.as_ref(), step.first_period.unzip());
        Self {
            id: id.to_string(),
            article_id: id.article,
            number: id.number,
            planned_role: step.plan.role.clone(),
            role: step.role().clone(),
            status: step.status,
            with_previous: step.plan.with_previous,
            need: step.plan.need(),
            veto: step.plan.has_veto(),
            votes: step.votes.0.clone(),
            assignees: step.assignees().cloned().collect(),
            notified: step.assignees().filter(|person| step.has_reached(person)).cloned().collect(),
            activated_at: step.activated_at,
            due_at: step.timer.map(|timer| timer.due_at),
            on_timeout: step.plan.timeout.map(|_| step.plan.on_timeout),
            escalated: step.escalated,
            first_activated_at,
            escalated_at,
            timed_out: step.timed_out,
            decided_by: verdict.map(|verdict| verdict.by.person.clone()),
            on_behalf_of: verdict.and_then(|verdict| verdict.by.on_behalf_of.clone()),
            comment: verdict.and_then(|verdict| verdict.comment.clone()),
            finished_at: step.finished_at,
        }
    }
}

impl ArticleView {
    pub fn of(id: ArticleId, subject: &Subject, state: &SubjectState) -> Option<Self> {
        let steps = steps_of(state, id).map(|(id, step)| StepRow::of(id.to_owned(), step)).collect();
        Some(Self { article: ArticleRow::of(id, subject, state)?, steps })
    }

    /// Those that a decision would change, as they would be afterwards.
    pub fn changed_in(outcome: Outcome) -> Vec<Self> {
        let article =
            |event: &Event| event.of::<Article>().map(|(id, _)| *id).or(event.of::<Step>().map(|(id, _)| id.article));
        let changed: BTreeMap<_, _> =
            outcome.events.iter().filter_map(|new| Some((article(&new.event)?, &new.subject))).collect();
        changed.into_iter().filter_map(|(id, subject)| Self::of(id, subject, outcome.state(subject)?)).collect()
    }
}

/// With the columns by which it is found.
#[derive(Serialize)]
struct ListedArticle<'a> {
    #[serde(flatten)]
    article: ArticleRow,
    position: i64,
    amount: Option<Money>,
    assignees: Vec<&'a PersonId>,
    deciders: Vec<&'a PersonId>,
    readers: BTreeSet<String>,
}

pub(super) fn rows(progress: &Progress<'_>) -> Result<Vec<Rows>, StoreError> {
    let steps = progress.changed::<Step>();
    let through_steps = steps.iter().map(|step| (step.key.article, (step.subject, step.subject_state, step.position)));
    let directly = progress.changed::<Article>().into_iter();
    let directly = directly.map(|article| (*article.key, (article.subject, article.subject_state, article.position)));
    let changed: BTreeMap<_, _> = through_steps.chain(directly).collect();
    let articles = changed.into_iter().filter_map(|(id, (subject, state, position))| {
        let pending = steps_of(state, id).filter(|(_, step)| step.status == StepStatus::Pending);
        Some(ListedArticle {
            article: ArticleRow::of(id, subject, state)?,
            position,
            assignees: pending.flat_map(|(_, step)| step.assignees()).collect(),
            amount: state.get::<Article>(&id)?.amount(),
            deciders: steps_of(state, id)
                .flat_map(|(_, step)| step.verdicts())
                .flat_map(|one| one.by.people())
                .collect(),
            readers: names(readers(state, id)),
        })
    });
    let steps = steps.iter().map(|step| StepRow::of(*step.key, step.state));
    Ok(vec![Rows::of("articles", articles.collect())?, Rows::of("steps", steps.collect())?])
}
