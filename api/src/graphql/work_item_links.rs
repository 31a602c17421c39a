//! The fields that lead from a work item to what the features keep about it.

use async_graphql::{ComplexObject, Context, Enum, Json, SimpleObject};
use docket_domain::{
    FEATURES, WorkItemId,
    approvals::STEP_TIMEOUT,
    exceptions::{BREACH, TicketException},
    kernel::Subject,
};
use docket_projections::{
    approvals::{self, ArticleView},
    exceptions::{self, ExceptionView},
    fields::Values,
};
use docket_store::deadlines::StoredDeadline;
use jiff::Timestamp;

use super::{
    access::Access,
    approvals::Article,
    errors::Answered,
    exceptions::Exception,
    fields,
    loaders::{load, past, related},
    paging::list_cost,
    work_items::WorkItem,
};

related!(ExceptionsOf(WorkItemId) -> ExceptionView = |session, ids| {
    let found = exceptions::of_work_items(&ids).all_if_modest(session).await?;
    found.filter_map(|(exception, size)| Some((exception.id.subject.id::<WorkItemId>()?, exception, size)))
});
related!(ArticlesOf(WorkItemId) -> ArticleView = |session, ids| {
    let found = approvals::articles_of_work_items(&ids).all_if_modest(session).await?;
    found.filter_map(|(view, size)| Some((view.article.work_item_id.clone()?, view, size)))
});
related!(DeadlinesOf(Subject) -> StoredDeadline = |session, ids| {
    session.deadlines(&ids).await?.into_iter().map(|(id, deadline)| (id, deadline, 0))
});

#[ComplexObject]
impl WorkItem {
    /// The company's own fields that have a value, as an object. A number that a double would round is a string.
    async fn fields(&self, context: &Context<'_>) -> Answered<Json<Values>> {
        fields::shown(context, &self.own_values).await
    }

    /// Open and solved, oldest first.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn exceptions(&self, context: &Context<'_>) -> Answered<Vec<Exception>> {
        if let Some(as_of) = self.as_of {
            let then = past(context, self.subject(), as_of).await?;
            return Ok(then.all::<TicketException>().filter_map(|(id, _)| Exception::past(id, &then, as_of)).collect());
        }
        Ok(load(context, ExceptionsOf(self.key.clone())).await?.into_iter().map(Exception::from).collect())
    }

    /// Its approvals, oldest first.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn articles(&self, context: &Context<'_>) -> Answered<Vec<Article>> {
        let present = load(context, ArticlesOf(self.key.clone())).await?.into_iter().map(Article::from);
        let Some(as_of) = self.as_of else { return Ok(present.collect()) };
        let then = past(context, self.subject(), as_of).await?;
        Ok(present.filter_map(|article| article.in_state(&then, as_of)).collect())
    }

    /// The exceptions and step timeouts that are coming, soonest first.
    #[graphql(complexity = "list_cost(child_complexity)")]
    async fn deadlines(&self, context: &Context<'_>) -> Answered<Vec<Deadline>> {
        let shown = |deadline: StoredDeadline| {
            let kinds = [(BREACH.name, DeadlineKind::Exception), (STEP_TIMEOUT.name, DeadlineKind::StepTimeout)];
            let (_, kind) = kinds.into_iter().find(|(name, _)| *name == deadline.kind)?;
            Some(Deadline { kind, name: deadline.name.to_string(), due_at: deadline.due_at })
        };
        let mut deadlines = match self.as_of {
            None => load(context, DeadlinesOf(self.subject())).await?,
            Some(as_of) => {
                let (rules, then) =
                    (context.session().rules(self.as_of).await?, past(context, self.subject(), as_of).await?);
                FEATURES
                    .deadlines_of(&self.subject(), (*then).clone(), &rules.into())?
                    .into_iter()
                    .map(Into::into)
                    .collect()
            }
        };
        deadlines.sort_by_key(|deadline| deadline.due_at);
        Ok(deadlines.into_iter().filter_map(shown).collect())
    }
}

/// Something that will happen unless it is answered first.
#[derive(SimpleObject)]
struct Deadline {
    /// What will happen.
    kind: DeadlineKind,
    /// The exception's type, or the step as "articleId/stepId".
    #[graphql(name = "type")]
    name: String,
    /// When.
    due_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum DeadlineKind {
    Exception,
    StepTimeout,
}
