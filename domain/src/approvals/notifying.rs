//! Telling people, and noticing when that fails.

use serde::{Deserialize, Serialize};

use super::{
    Announcement, Article, ArticleCommand, ArticleHeading, ArticleId, Person, Remark, Step, StepCommand, StepId,
    notice_text, progress::advance, status::pending_steps, timeouts::timer,
};
use crate::{
    ArticleStatus, Channel, NotificationOutcome, PersonId, Reference, Text,
    directory::destination_of,
    kernel::{Decided, Effect, Routing, Subject, SubjectState, UnitOfWork},
    values::with,
    work_items::{Charge, WorkItem},
};

/// Plain text for one person on one channel. `title`, `body` and `name` may hold what users wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub article: ArticleHeading,
    /// Unset for the submitter.
    pub step: Option<i32>,
    /// It asks the submitter for an answer.
    #[serde(default)]
    pub is_question: bool,
    pub person: PersonId,
    pub name: Option<Text>,
    pub channel: Channel,
    pub address: Text,
    pub title: Text,
    pub body: Text,
}

impl Effect for Notification {
    const NAME: &str = "Notify";

    fn routing(&self, _: &Subject) -> Routing {
        Routing::new(
            destination_of(self.channel),
            format!("article:{}/{}/{}", self.article.id, self.person, self.channel),
        )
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
    if !unit.may_notify(subject) {
        return Ok(());
    }
    let concerned = |person: &&PersonId| match occasion {
        Occasion::Assigned => !step.notices.contains_key(*person),
        Occasion::Requested | Occasion::Reminder => true,
        Occasion::Missed => step.is_untold(person),
        Occasion::ContactChanged(changed) => *person == changed && !step.has_reached(person),
    };
    unit.need(step.assignees().filter(concerned).map(Subject::of))?;
    if !step.assignees().any(|person| concerned(&person)) {
        return Ok(());
    }
    let (title, body) = notice_text::for_step(unit, subject, id, occasion == Occasion::Reminder)?;
    for person in step.assignees().filter(concerned) {
        let contact = &Person::of(unit, person)?.contact;
        // Trying a person with no channel again would only raise the same exception again.
        if matches!(occasion, Occasion::Reminder | Occasion::Missed) && contact.routes().is_empty() {
            continue;
        }
        let request = StepCommand::Notify { person: person.clone(), channels: contact.routes().into_keys().collect() };
        if unit.execute::<Step>(subject, &id, request)? {
            let heading = ArticleHeading::of(id.article, &article);
            send(unit, subject, &heading, Recipient::Assignee(id.number), person, (&title, &body))?;
        }
    }
    Ok(())
}

pub(super) fn on_activated(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let pending: Vec<_> = pending_steps(unit.state(subject)?).map(|(id, _)| id).collect();
    pending.into_iter().try_for_each(|id| tell_assignees(unit, subject, id, Occasion::Assigned))
}

pub(crate) fn send_missed_notices(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    for id in pending_steps(unit.state(subject)?).map(|(id, _)| id).collect::<Vec<_>>() {
        let step = unit.get::<Step>(subject, &id)?;
        unit.need(step.assignees().map(Subject::of))?;
        let mut is_news = false;
        for person in step.assignees() {
            is_news |= Person::of(unit, person)?.contact.routes().values().any(Option::is_some);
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
    Ok(())
}

pub(super) fn ask_submitter(
    unit: &mut UnitOfWork,
    subject: &Subject,
    article: &ArticleHeading,
    person: &PersonId,
    question: &Remark,
) -> Decided {
    let title = format!("Article {} was sent back to you", article.id);
    let asked = notice_text::one_line(question.comment.as_deref().unwrap_or_default());
    let body = format!("{title}.{}\n{} asks: {asked}", about(article), notice_text::named(unit, &question.by.person)?);
    send(unit, subject, article, Recipient::Asked, person, (&title, &body))
}

fn about(article: &ArticleHeading) -> String {
    let item = article.references.iter().find_map(Reference::work_item_id);
    with("\nWork item: ", &item) + &with("\nAbout: ", &Charge::among(&article.references))
}

pub(super) fn tell_submitter(
    unit: &mut UnitOfWork,
    subject: &Subject,
    article: &ArticleHeading,
    person: &PersonId,
    status: ArticleStatus,
) -> Decided {
    if !unit.may_notify(subject) {
        return Ok(());
    }
    let title = format!("Article {} is {}", article.id, status.to_string().to_lowercase());
    let body = format!("{title}.{}", about(article));
    send(unit, subject, article, Recipient::Informed, person, (&title, &body))
}

#[derive(Clone, Copy, PartialEq)]
enum Recipient {
    /// Of the step with this number.
    Assignee(i32),
    Asked,
    Informed,
}

/// Sends on each of the person's channels. One that cannot even be tried has its outcome at once.
fn send(
    unit: &mut UnitOfWork,
    subject: &Subject,
    article: &ArticleHeading,
    recipient: Recipient,
    person: &PersonId,
    (title, body): (&str, &str),
) -> Decided {
    let contact = Person::of(unit, person)?.contact.clone();
    let (routes, step) = (contact.routes(), if let Recipient::Assignee(step) = recipient { Some(step) } else { None });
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
            is_question: recipient == Recipient::Asked,
            person: person.clone(),
            name: contact.name.clone(),
            channel,
            address,
            title: title.into(),
            body: body.into(),
        };
        unit.send(subject, notification)?;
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
    unit.send(subject, announcement)?;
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
pub(crate) fn unreached(state: &SubjectState) -> Vec<(ArticleId, &PersonId)> {
    let foreign = state.only::<WorkItem>().into_iter().flat_map(|item| item.state().unreached_approvers());
    let own = pending_steps(state).flat_map(|(id, step)| {
        step.assignees().filter(|person| step.failed_to_reach(person)).map(move |person| (id.article, person))
    });
    foreign.map(|outcome| (outcome.article_id, &outcome.person)).chain(own).collect()
}

/// Whether every assignee of every pending step has been reached.
pub(crate) fn has_reached_all(state: &SubjectState) -> bool {
    pending_steps(state).all(|(_, step)| step.assignees().all(|person| step.has_reached(person)))
}
