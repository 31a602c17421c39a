use async_graphql::{Context, Enum, ID, InputObject, Json, Object};
use docket_domain::{
    ArticleId, Id,
    Scope::{Admin, Approve, Dispatch, Read, Submit},
    approvals::{CancelArticle, FinishStep, NotifyAssignees, ReassignStep, StepId, Submission, SubmitArticle},
    kernel::Command,
    rules::{Attributes, Value},
    work_items::submitted_attribute,
};
use docket_projections::{approvals, fields::Values};
use jiff::Timestamp;

use super::types::{Article, Step};
use crate::graphql::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    fields,
    paging::{Paged, Paging, page, page_cost},
    scalars::{self, optional_id, optional_text},
    work_items::ArticleStatus,
};

#[derive(Default)]
pub(in crate::graphql) struct ArticleQueries;

#[Object]
impl ArticleQueries {
    /// An article, by its id or an alias. A proposal's is only for its people, its approvers and user officers.
    /// Any other is for all who have the scope read, and for its submitter and its approvers.
    #[graphql(guard = "Needs([Read, Approve])")]
    async fn article(&self, context: &Context<'_>, id: i32, as_of: Option<Timestamp>) -> Answered<Option<Article>> {
        Article::find(context, id.into(), as_of.map(scalars::time).transpose()?).await
    }

    /// The articles that the caller may read and that match all parts of the filter, oldest first.
    #[graphql(guard = "Needs([Read, Approve])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn articles(
        &self,
        context: &Context<'_>,
        filter: Option<ArticleFilter>,
        #[graphql(default)] newest_first: bool,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Article>> {
        let ArticleFilter { reference, status, submitted_by, assignee, fields } = filter.unwrap_or_default();
        fields.as_ref().map_or(Ok(()), |_| context.asker().require_any(&[Read]))?;
        let filter = approvals::ArticleFilter {
            reference: reference.map(|reference| reference.parse()).transpose()?,
            status: status.map(Into::into),
            submitter: optional_id(submitted_by)?,
            assignee: optional_id(assignee)?,
            id: None,
            fields: fields::filter(context, fields).await?,
        };
        let articles = approvals::articles(filter);
        page(
            context,
            if newest_first { articles.reversed() } else { articles },
            Paging { first, after, last, before },
            Article::from,
        )
        .await
    }

    /// The steps that the caller may decide now, oldest article first.
    #[graphql(guard = "Needs([Approve, Read])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn my_pending_steps(
        &self,
        context: &Context<'_>,
        article_id: Option<i32>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Step>> {
        let mine = approvals::ArticleFilter {
            id: article_id.map(ArticleId),
            assignee: Some(context.asker().person.clone()),
            ..Default::default()
        };
        page(context, approvals::articles(mine), Paging { first, after, last, before }, |view| {
            Article::from(view).into_current_step()
        })
        .await
    }
}

#[derive(Default, InputObject)]
struct ArticleFilter {
    /// As "domain~~type~~id".
    reference: Option<String>,
    /// In this status.
    status: Option<ArticleStatus>,
    /// As in `Article.submittedBy`.
    submitted_by: Option<ID>,
    /// With a pending step that this person may decide.
    assignee: Option<ID>,
    /// Own fields with the values that its work item must have, as in {region: "West"}. A list must include the given ones.
    /// It needs the scope read.
    fields: Option<Json<Values>>,
}

#[derive(Default)]
pub(in crate::graphql) struct ArticleMutations;

#[Object]
impl ArticleMutations {
    /// Decides one step. Sending the same decision again changes nothing.
    #[graphql(guard = "Needs([Approve])")]
    async fn finish_step(&self, context: &Context<'_>, input: FinishStepInput) -> Answered<Article> {
        let step = StepId { article: input.article_id.into(), number: input.step_id };
        commit(context, FinishStep { step, decision: input.decision.into(), comment: optional_text(input.comment) })
            .await
    }

    /// Asks for approval. If no rule matches, the article is held. Referring to a work item also needs the scope read.
    #[graphql(guard = "Needs([Submit])")]
    async fn submit_article(&self, context: &Context<'_>, input: SubmitArticleInput) -> Answered<Article> {
        let submission = Submission {
            object_type: input.object_type_id,
            references: input.references.iter().map(|reference| reference.parse()).collect::<Result<_, _>>()?,
            attributes: input.attributes.map(|given| attributes(given.0)).transpose()?.unwrap_or_default(),
            idempotency_key: input.idempotency_key.map(|key| scalars::id(&key)).transpose()?,
            ..Submission::default()
        };
        commit(context, SubmitArticle(submission)).await
    }

    /// Withdraws an article that you submitted, or with `admin` any.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn cancel_article(&self, context: &Context<'_>, id: i32, reason: Option<String>) -> Answered<Article> {
        commit(context, CancelArticle { id: id.into(), reason: optional_text(reason) }).await
    }

    /// Notifies a pending step's assignees again, as after a mail server has been mended.
    #[graphql(guard = "Needs([Dispatch, Admin])")]
    async fn notify_assignees(&self, context: &Context<'_>, article_id: i32, step_id: i32) -> Answered<bool> {
        context.request(NotifyAssignees(StepId { article: article_id.into(), number: step_id })).await.map(|_| true)
    }

    /// Gives a step to named people instead of its role.
    #[graphql(guard = "Needs([Admin])")]
    async fn reassign_step(&self, context: &Context<'_>, input: ReassignStepInput) -> Answered<Article> {
        let to = input.to.iter().map(|person| scalars::id(person)).collect::<Answered<_>>()?;
        let step = StepId { article: input.article_id.into(), number: input.step_id };
        commit(context, ReassignStep { step, to, reason: optional_text(input.reason) }).await
    }
}

#[derive(InputObject)]
struct FinishStepInput {
    /// The article's id or an alias.
    article_id: i32,
    /// From 1.
    step_id: i32,
    /// A denial ends the article.
    decision: Decision,
    /// Kept with the decision.
    comment: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::approvals::Decision")]
enum Decision {
    Authorize,
    Deny,
}

#[derive(InputObject)]
struct SubmitArticleInput {
    /// Chooses the rules that apply; 1 is for work items.
    object_type_id: i32,
    /// Each as "domain~~type~~id".
    #[graphql(default)]
    references: Vec<String>,
    /// An object of values for the rules. A referenced work item's attributes win; its amount only for object type 1.
    attributes: Option<Json<serde_json::Value>>,
    /// Submitting the same content with the same key again returns the first article.
    idempotency_key: Option<String>,
}

#[derive(InputObject)]
struct ReassignStepInput {
    /// The article's id or an alias.
    article_id: i32,
    /// From 1.
    step_id: i32,
    /// Empty gives the step back to its role.
    to: Vec<ID>,
    /// Kept in the history.
    reason: Option<String>,
}

fn attributes(given: serde_json::Value) -> Answered<Attributes> {
    let serde_json::Value::Object(fields) = given else { return Err(Failure::invalid("attributes must be an object")) };
    let attribute = |(name, value): (String, Value)| {
        let name = scalars::id::<Id>(&name)?.to_string();
        Ok((name.clone(), submitted_attribute(&name, value)?))
    };
    fields
        .into_iter()
        .filter_map(|(name, value)| Some((name, Value::of_json(&value.to_string())?)))
        .map(attribute)
        .collect()
}

async fn commit(context: &Context<'_>, command: impl Command<Reply = ArticleId>) -> Answered<Article> {
    Ok(context.written(approvals::articles_with_ids(&[context.request(command).await?])).await?.into())
}
