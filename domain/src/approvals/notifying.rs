//! Telling people, and noticing when that fails.

use serde::{Deserialize, Serialize};

use super::{
    Announcement, Article, ArticleCommand, ArticleHeading, ArticleId, ArticleStatus, Channel, Reference, Step,
    StepCommand, StepId,
    progress::{advance, announce},
    timeouts::{pending_steps, timer},
};
use crate::{
    Id, PersonId, Text,
    engine::{Decided, Effect, Subject, SubjectState, UnitOfWork},
    exceptions::{self, Resolution, Solution},
    rules::Value,
    work_items::WorkItem,
};

const APPROVER_NOT_NOTIFIED: &str = "approver_not_notified";
const MAX_DESCRIPTION_CHARS: usize = 500;

/// Plain text for one person on one channel. Only `body` and `name` hold anything that users wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub article: ArticleHeading,
    /// Unset when the submitter is told the outcome.
    pub step: Option<i32>,
    pub person: PersonId,
    pub name: Option<Text>,
    pub channel: Channel,
    pub address: Text,
    pub title: Text,
    pub body: Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NotificationOutcome {
    pub article_id: ArticleId,
    pub step: Option<i32>,
    pub person: PersonId,
    /// Unset if the person has none.
    pub channel: Option<Channel>,
    pub delivered: bool,
    pub reason: Option<Text>,
}

impl NotificationOutcome {
    pub(crate) fn is_about_same_approver(&self, other: &Self) -> bool {
        (self.article_id, self.step, &self.person) == (other.article_id, other.step, &other.person)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion<'a> {
    /// For those who have not been told yet.
    Assigned,
    /// For everyone, because a message asks for it.
    Requested,
    Reminder,
    /// For those who can be reached, and were not.
    Missed,
    /// For this person, if they have not been reached.
    ContactChanged(&'a PersonId),
}

pub(super) fn tell_assignees(unit: &mut UnitOfWork, subject: &Subject, id: StepId, occasion: Occasion) -> Decided {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    if !unit.may_notify(subject)? {
        return Ok(());
    }
    let concerned = |person: &&PersonId| match occasion {
        Occasion::Assigned => !step.notices.contains_key(*person),
        Occasion::Requested | Occasion::Reminder => true,
        Occasion::Missed => step.is_untold(person),
        Occasion::ContactChanged(changed) => *person == changed && !step.has_reached(person),
    };
    unit.need(step.assignees().filter(concerned).map(Subject::from))?;
    let opening = if occasion == Occasion::Reminder { "Reminder: article" } else { "Article" };
    let title = format!("{opening} {} awaits your decision", id.article);
    let body = format!("{title} (step {}, {}).{}", id.number, step.role(), particulars(&article, &step));
    for person in step.assignees().filter(concerned) {
        let contact = &unit.person(person)?.contact;
        // Trying a person with no channel again would only raise the same exception again.
        if matches!(occasion, Occasion::Reminder | Occasion::Missed) && contact.routes().is_empty() {
            continue;
        }
        let request = StepCommand::Notify { person: person.clone(), channels: contact.routes().into_keys().collect() };
        if unit.execute::<Step>(subject, &id, request)? {
            let heading = ArticleHeading::of(id.article, &article);
            send(unit, subject, &heading, Some(id.number), person, (&title, &body))?;
        }
    }
    Ok(())
}

pub(crate) fn on_activated(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let pending: Vec<_> = pending_steps(unit.state(subject)?).map(|(id, _)| id).collect();
    pending.into_iter().try_for_each(|id| tell_assignees(unit, subject, id, Occasion::Assigned))
}

pub(crate) fn send_missed_notices(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    for id in pending_steps(unit.state(subject)?).map(|(id, _)| id).collect::<Vec<_>>() {
        let step = unit.get::<Step>(subject, &id)?;
        unit.need(step.assignees().map(Subject::from))?;
        let mut is_news = false;
        for person in step.assignees() {
            is_news |= unit.person(person)?.contact.routes().values().any(Option::is_some);
        }
        // Otherwise a timeout could decide the step a moment after its first notice.
        if is_news && step.assignees().all(|person| step.is_untold(person)) {
            let restart = StepCommand::Restart { timer: timer(unit, subject, &step.plan)?, at: unit.now() };
            unit.execute::<Step>(subject, &id, restart)?;
            tell_assignees(unit, subject, id, Occasion::Assigned)?;
            advance(unit, subject, id.article)?;
        } else if is_news {
            tell_assignees(unit, subject, id, Occasion::Missed)?;
        }
    }
    // It needs no ticket now. A notice that fails again raises it again.
    match unreached(unit.state(subject)?).is_empty() {
        true => solve_unreached(unit, subject),
        false => Ok(()),
    }
}

/// So that a description cannot pose as one of the other lines.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn particulars(article: &Article, step: &Step) -> String {
    let item = article.submission.references.iter().find_map(Reference::work_item_id);
    let description =
        article.text_attribute("description").map(|text| one_line(text).chars().take(MAX_DESCRIPTION_CHARS).collect());
    let lines = [
        ("Work item", item.map(Id::to_string)),
        ("Amount", article.amount().map(|amount| amount.to_string())),
        ("Not to exceed", article.attributes().get("notToExceed").and_then(Value::number).map(|cap| cap.to_string())),
        ("Decide by", step.timer.map(|timer| timer.due_at.strftime("%Y-%m-%d %H:%M UTC").to_string())),
        ("Description", description),
    ];
    lines.into_iter().filter_map(|(label, value)| Some(format!("\n{label}: {}", value?))).collect()
}

pub(super) fn tell_submitter(
    unit: &mut UnitOfWork,
    subject: &Subject,
    article: &ArticleHeading,
    person: &PersonId,
    status: ArticleStatus,
) -> Decided {
    if !unit.may_notify(subject)? {
        return Ok(());
    }
    let title = format!("Article {} is {}", article.id, status.to_string().to_lowercase());
    let item = article.references.iter().find_map(Reference::work_item_id);
    let body = format!("{title}.{}", item.map(|id| format!("\nWork item: {id}")).unwrap_or_default());
    send(unit, subject, article, None, person, (&title, &body))
}

/// Sends on each of the person's channels. One that cannot even be tried has its outcome at once.
fn send(
    unit: &mut UnitOfWork,
    subject: &Subject,
    article: &ArticleHeading,
    step: Option<i32>,
    person: &PersonId,
    (title, body): (&str, &str),
) -> Decided {
    let contact = unit.person(person)?.contact.clone();
    let routes = contact.routes();
    let failure = |channel, reason: &str| NotificationOutcome {
        article_id: article.id,
        step,
        person: person.clone(),
        channel,
        delivered: false,
        reason: Some(reason.into()),
    };
    if routes.is_empty() {
        return record_own(
            unit,
            subject,
            &article.references,
            failure(None, "the person has no contact details, or has chosen no channel"),
        );
    }
    for (channel, address) in routes {
        let Some(address) = address.cloned() else {
            record_own(unit, subject, &article.references, failure(Some(channel), "the channel has no address"))?;
            continue;
        };
        let notification = Notification {
            article: article.clone(),
            step,
            person: person.clone(),
            name: contact.name.clone(),
            channel,
            address,
            title: title.into(),
            body: body.into(),
        };
        unit.send(subject, Effect::Notify(notification));
    }
    Ok(())
}

/// Records and announces how one of Docket's own attempts ended.
pub(super) fn record_own(
    unit: &mut UnitOfWork,
    subject: &Subject,
    references: &[Reference],
    outcome: NotificationOutcome,
) -> Decided {
    let announcement = Announcement::NotificationOutcome { references: references.to_vec(), outcome: outcome.clone() };
    announce(unit, subject, announcement);
    record(unit, subject, outcome)
}

pub(super) fn record(unit: &mut UnitOfWork, subject: &Subject, outcome: NotificationOutcome) -> Decided {
    let (state, article) = (unit.state(subject)?, outcome.article_id);
    match outcome.step.map(|number| StepId { article, number }) {
        Some(id) if state.get::<Step>(&id).is_some() => {
            unit.execute::<Step>(subject, &id, StepCommand::RecordNotification(outcome))?;
        }
        None if state.get::<Article>(&article).is_some() => {
            unit.execute::<Article>(subject, &article, ArticleCommand::RecordNotification(outcome))?;
        }
        _ => {}
    }
    Ok(())
}

/// The approvers, of Docket's articles and of other systems', whom every channel has failed to reach.
fn unreached(state: &SubjectState) -> Vec<(ArticleId, &PersonId)> {
    let foreign = state.only::<WorkItem>().into_iter().flat_map(|item| item.state().unreached_approvers());
    let own = pending_steps(state).flat_map(|(id, step)| {
        step.assignees().filter(|person| step.failed_to_reach(person)).map(move |person| (id.article, person))
    });
    foreign.map(|outcome| (outcome.article_id, &outcome.person)).chain(own).collect()
}

fn solve_unreached(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let solution = Solution::automatic(unit.occurred_at(), Resolution::ConditionEnded);
    exceptions::solve_open(unit, subject, &Id::fixed(APPROVER_NOT_NOTIFIED), solution)
}

/// Raises the exception if `latest` leaves its approver unreached, and solves it once nobody is.
pub(super) fn review_unreached(
    unit: &mut UnitOfWork,
    subject: &Subject,
    latest: Option<&NotificationOutcome>,
) -> Decided {
    let state = unit.state(subject)?;
    let unreached = unreached(state);
    let still_trying = pending_steps(state).any(|(_, step)| step.assignees().any(|person| !step.has_reached(person)));
    match latest.filter(|outcome| unreached.contains(&(outcome.article_id, &outcome.person))) {
        Some(NotificationOutcome { article_id, person, reason, .. }) => {
            let reason =
                format!("{person} was reached on no channel ({})", reason.as_deref().unwrap_or("no reason given"));
            exceptions::raise_on_demand(
                unit,
                subject,
                Id::fixed(APPROVER_NOT_NOTIFIED),
                &reason.into(),
                Some(*article_id),
            )
        }
        None if unreached.is_empty() && !still_trying => solve_unreached(unit, subject),
        None => Ok(()),
    }
}
