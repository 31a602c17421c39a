use async_graphql::{Context, ID, InputObject, Json, Object};
use docket_domain::{
    ArticleId, Id,
    Scope::{Admin, Approve, Dispatch, Read, Submit},
    approvals::{
        CancelArticle, Decision as Said, FinishStep, NotifyAssignees, ReassignStep, ResubmitArticle, ReturnStep,
        StepId, Submission, SubmitArticle,
    },
    kernel::Command,
    rules::{Attributes, Value},
    work_items::submitted_attribute,
};
use docket_projections::approvals;
use jiff::Timestamp;

use super::{
    filter::{ArticleFilter, ArticleOrder},
    parts::Decision,
    types::{Article, Step},
};
use crate::graphql::{
    access::{Access, Needs},
    bulk_result::BulkResult,
    errors::{Answered, Failure},
    paging::{Paged, Paging, page, page_cost},
    scalars::{self, Decimal, optional_text},
};

const MAX_AT_ONCE: usize = 1000;

#[derive(Default)]
pub(in crate::graphql) struct ArticleQueries;

#[Object]
impl ArticleQueries {
    /// An article, by its id or an alias. A proposal's is only for its people, its approvers and user officers.
    /// Any other is for all who have the scope read, and for its submitter, its approvers and whom it was sent back to.
    #[graphql(guard = "Needs([Read, Approve, Submit])")]
    async fn article(&self, context: &Context<'_>, id: i32, as_of: Option<Timestamp>) -> Answered<Option<Article>> {
        Article::find(context, id.into(), as_of.map(scalars::time).transpose()?).await
    }

    /// The articles that the caller may read and that match all parts of the filter, oldest first.
    #[graphql(guard = "Needs([Read, Approve, Submit])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn articles(
        &self,
        context: &Context<'_>,
        filter: Option<ArticleFilter>,
        order_by: Option<ArticleOrder>,
        #[graphql(default)] newest_first: bool,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Article>> {
        let order = match (order_by, newest_first) {
            (Some(_), true) => return Err(Failure::invalid("give either orderBy or newestFirst")),
            (None, true) => approvals::ArticleOrder::Newest,
            (order, false) => order.map(Into::into).unwrap_or_default(),
        };
        let articles = approvals::articles_by(filter.unwrap_or_default().checked(context).await?, order);
        page(context, articles, Paging { first, after, last, before }, Article::from).await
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
        let mine = approvals::pending_steps(context.asker().person.clone(), article_id.map(ArticleId));
        page(context, mine, Paging { first, after, last, before }, Step::from).await
    }
}

#[derive(Default)]
pub(in crate::graphql) struct ArticleMutations;

#[Object]
impl ArticleMutations {
    /// Decides one step. Sending the same decision again changes nothing.
    #[graphql(guard = "Needs([Approve])")]
    async fn finish_step(&self, context: &Context<'_>, input: FinishStepInput) -> Answered<Article> {
        match input.checked()? {
            Say::Decide(command) => commit(context, command).await,
            Say::Return(command) => commit(context, command).await,
        }
    }

    /// The same for up to 1,000 steps, each with its own result. Its ids are "articleId/stepId", as given.
    #[graphql(guard = "Needs([Approve])", complexity = 50_000)]
    async fn finish_steps(&self, context: &Context<'_>, inputs: Vec<FinishStepInput>) -> Answered<BulkResult> {
        if inputs.len() > MAX_AT_ONCE {
            return Err(Failure::invalid(&format!("at most {MAX_AT_ONCE} steps can be decided at once")));
        }
        let (mut result, mut ids, mut commands) = (BulkResult::default(), vec![], vec![]);
        for input in inputs {
            let id = ID::from(input.step());
            match input.checked() {
                Ok(Say::Decide(command)) => commands.push(command.into()),
                Ok(Say::Return(command)) => commands.push(command.into()),
                Err(failure) => {
                    result.add(id, Err(failure));
                    continue;
                }
            }
            ids.push(id);
        }
        let results = context.services().store.request_each(commands, context.asker()).await?;
        std::iter::zip(ids, results).for_each(|(id, changed)| result.add(id, changed.map_err(Into::into)));
        Ok(result)
    }

    /// Answers an article that was sent back to you, or with `admin` any. If what the rules read has changed meanwhile,
    /// the result is a new article that supersedes it.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn resubmit_article(
        &self,
        context: &Context<'_>,
        id: i32,
        comment: Option<String>,
        #[graphql(desc = "For one that was submitted by hand: the attributes that change.")] attributes: Option<
            Json<serde_json::Value>,
        >,
    ) -> Answered<Article> {
        commit(
            context,
            ResubmitArticle {
                id: id.into(),
                comment: optional_text(comment),
                attributes: checked_attributes(attributes)?,
            },
        )
        .await
    }

    /// Asks for approval. If no rule matches, the article is held. Referring to a work item also needs the scope read.
    #[graphql(guard = "Needs([Submit])")]
    async fn submit_article(&self, context: &Context<'_>, input: SubmitArticleInput) -> Answered<Article> {
        let submission = Submission {
            object_type: input.object_type_id,
            references: input.references.iter().map(|reference| reference.parse()).collect::<Result<_, _>>()?,
            attributes: checked_attributes(input.attributes)?,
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
    /// In a vote, it is one person's yes or no.
    decision: Decision,
    /// Kept with the decision. RETURN needs one.
    comment: Option<String>,
    /// The amount that the approver was shown. If the article's is another, the decision is refused.
    amount: Option<Decimal>,
}

enum Say {
    Decide(FinishStep),
    Return(ReturnStep),
}

impl FinishStepInput {
    fn step(&self) -> StepId {
        StepId { article: self.article_id.into(), number: self.step_id }
    }

    fn checked(self) -> Answered<Say> {
        let (step, comment, amount) = (self.step(), optional_text(self.comment), self.amount.map(|amount| amount.0));
        let decision = match self.decision {
            Decision::Authorize => Said::Authorize,
            Decision::Deny => Said::Deny,
            Decision::Return => {
                let question = comment.ok_or_else(|| Failure::invalid("sending an article back needs a comment"))?;
                return Ok(Say::Return(ReturnStep { step, question, amount }));
            }
        };
        Ok(Say::Decide(FinishStep { step, decision, comment, amount }))
    }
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

fn checked_attributes(given: Option<Json<serde_json::Value>>) -> Answered<Attributes> {
    let Some(Json(given)) = given else { return Ok(Attributes::new()) };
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
