//! What messages and people can ask of approvals.

use jiff::Timestamp;

use super::{
    Announcement, Article, ArticleCommand, ArticleHeading, ArticleId, ArticleStatus, Contact, Decision,
    NotificationOutcome, Person, PersonCommand, Reference, Role, RoleCommand, StepId, Submission,
    WORK_ITEM_OBJECT_TYPE,
    finding::{live_twin, locate},
    importing::{import_outcome, place_for, takes_outcomes},
    notifying::{self, Occasion},
    planning::{live_articles, submit},
    progress::announce,
    requests::{cancel, finish_step, hand_over, submit_once},
    timeouts::wake,
};
use crate::{
    Asker, FIRST_OWN_ID, Id, PersonId, Refusal, Text,
    engine::{Answer, Decided, Subject, UnitOfWork},
    work_items::{Fact, WorkItem},
};

#[derive(Clone, Debug)]
pub enum ApprovalInput {
    /// `by` becomes the submitter.
    Submit {
        by: Asker,
        submission: Submission,
    },
    /// `id` may be an alias.
    Article {
        id: ArticleId,
        request: ArticleRequest,
    },
    /// A removal that came as a message is not announced again.
    Role {
        role: Id,
        command: RoleCommand,
        announce: bool,
    },
    ChangeContact {
        person: PersonId,
        change: Contact,
    },
    /// Without `from`, it begins now.
    Delegate {
        person: PersonId,
        to: PersonId,
        role: Option<Id>,
        from: Option<Timestamp>,
        until: Timestamp,
    },
    EndDelegation {
        person: PersonId,
        id: i32,
    },
}

#[derive(Clone, Debug)]
pub enum ArticleRequest {
    FinishStep {
        step: i32,
        by: Asker,
        decision: Decision,
        comment: Option<Text>,
    },
    /// With nobody named, the step goes back to its role.
    HandOver {
        step: i32,
        to: Vec<PersonId>,
        reason: Option<Text>,
    },
    Cancel {
        by: Asker,
        reason: Option<Text>,
    },

    // The rest come from other systems, and may be about articles that Docket does not run.
    Created {
        object_type: i32,
        references: Vec<Reference>,
    },
    Notify {
        step: i32,
    },
    /// Reassigns, bypasses or times out, as far as any of that is due.
    Evaluate,
    Finished {
        heading: ArticleHeading,
        status: ArticleStatus,
    },
    Notified {
        references: Vec<Reference>,
        outcome: NotificationOutcome,
        by_docket: bool,
    },
}

impl ApprovalInput {
    pub(crate) fn subject(&self) -> Option<Subject> {
        match self {
            Self::Submit { submission: Submission { references, .. }, .. }
            | Self::Article { request: ArticleRequest::Created { references, .. }, .. }
            | Self::Article {
                request: ArticleRequest::Finished { heading: ArticleHeading { references, .. }, .. },
                ..
            } => references.iter().find_map(Reference::work_item_id).cloned().map(Subject::WorkItem),
            Self::Article { .. } => None,
            Self::Role { role, .. } => Some(Subject::Role(role.clone())),
            Self::ChangeContact { person, .. } | Self::Delegate { person, .. } | Self::EndDelegation { person, .. } => {
                Some(person.into())
            }
        }
    }
}

pub(crate) fn handle(unit: &mut UnitOfWork, input: &ApprovalInput) -> Decided<Answer> {
    match input.clone() {
        ApprovalInput::Submit { by, submission } => return submit_once(unit, &by, submission).map(Answer::Article),
        ApprovalInput::Article { id, request } => match locate(unit, id)? {
            Some((subject, id)) => return on_known(unit, &subject, id, request).map(|()| Answer::Article(id)),
            None => on_unknown(unit, id, request)?,
        },
        // Roles are filled as they are today, which an archive's removals came before.
        ApprovalInput::Role { .. } if unit.is_importing() => {}
        ApprovalInput::Role { role, command, announce: wanted } => {
            let subject = Subject::Role(role.clone());
            let changed = unit.execute::<Role>(&subject, &role, command.clone())?;
            if let (RoleCommand::Remove(member), true) = (command, changed && wanted) {
                // The message has no facility, so to its readers it means that the person has left the role.
                if unit.get::<Role>(&subject, &role)?.memberships.iter().all(|held| held.person != member.person) {
                    announce(unit, &subject, Announcement::RoleUserRemoved { role, person: member.person });
                }
            }
        }
        ApprovalInput::ChangeContact { person, change } => {
            on_person(unit, person, PersonCommand::ChangeContact(change, unit.occurred_at()))?;
        }
        ApprovalInput::Delegate { person, to, .. } if to == person => {
            return Err(Refusal::invalid("nobody can delegate to themselves").into());
        }
        ApprovalInput::Delegate { person, to, role, from, until } => {
            let from = from.map_or(unit.now(), |from| from.max(unit.now()));
            on_person(unit, person, PersonCommand::Delegate { to, role, from, until })?;
        }
        ApprovalInput::EndDelegation { person, id } => on_person(unit, person, PersonCommand::EndDelegation(id))?,
    }
    Ok(Answer::Done)
}

fn on_person(unit: &mut UnitOfWork, person: PersonId, command: PersonCommand) -> Decided {
    unit.execute::<Person>(&Subject::from(&person), person.id(), command).map(drop)
}

fn on_known(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId, request: ArticleRequest) -> Decided {
    unit.activate(subject)?;
    let article = unit.get::<Article>(subject, &id)?;
    match request {
        ArticleRequest::FinishStep { step: number, by, decision, comment } => {
            finish_step(unit, subject, StepId { article: id, number }, &by, (decision, comment))
        }
        ArticleRequest::HandOver { step: number, to, reason } => {
            hand_over(unit, subject, StepId { article: id, number }, to, reason)
        }
        ArticleRequest::Cancel { by, reason } => cancel(unit, subject, id, by, reason),
        ArticleRequest::Notify { step: number } => {
            notifying::tell_assignees(unit, subject, StepId { article: id, number }, Occasion::Requested)
        }
        ArticleRequest::Evaluate => wake(unit, subject),
        ArticleRequest::Notified { outcome, by_docket, .. } => {
            let outcome = NotificationOutcome { article_id: id, ..outcome };
            match by_docket {
                true => notifying::record_own(unit, subject, &article.submission.references, outcome),
                false => notifying::record(unit, subject, outcome),
            }
        }
        ArticleRequest::Finished { heading, status } if heading.id < FIRST_OWN_ID && takes_outcomes(unit, subject)? => {
            import_outcome(unit, subject, id, &heading, status)
        }
        // Its opening stood after its outcome in the file.
        ArticleRequest::Created { .. } if unit.is_importing() && article.imported.is_some() => {
            submit(unit, id, article.submission.clone())
        }
        // Only Docket ends its articles, and it tells their submitters when it does.
        ArticleRequest::Created { .. } | ArticleRequest::Finished { .. } => Ok(()),
    }
}

fn on_unknown(unit: &mut UnitOfWork, id: ArticleId, request: ArticleRequest) -> Decided {
    match request {
        ArticleRequest::FinishStep { .. } | ArticleRequest::HandOver { .. } | ArticleRequest::Cancel { .. } => {
            Err(Refusal::ArticleNotFound(id).into())
        }
        ArticleRequest::Created { .. } if id >= FIRST_OWN_ID => Err(Refusal::ArticleIdReserved(id).into()),
        ArticleRequest::Created { object_type, references } => match live_twin(unit, object_type, &references)? {
            Some((subject, twin)) => unit.execute::<Article>(&subject, &twin, ArticleCommand::Alias(id)).map(drop),
            None => submit(unit, id, Submission { object_type, references, ..Submission::default() }),
        },
        ArticleRequest::Notify { .. } | ArticleRequest::Evaluate => Ok(()),
        ArticleRequest::Finished { heading, status } => {
            if let Some((subject, id)) = place_for(unit, &heading)? {
                return import_outcome(unit, &subject, id, &heading, status);
            }
            let fact = match heading.object_type_said() {
                WORK_ITEM_OBJECT_TYPE => Fact::ApprovalFinished { article_id: id, status },
                object_type => Fact::OtherApprovalFinished { article_id: id, object_type, status },
            };
            for item in heading.references.iter().filter_map(Reference::work_item_id) {
                let subject = Subject::WorkItem(item.clone());
                unit.activate(&subject)?;
                unit.record_fact(item, fact.clone())?;
                let requester = unit.get::<WorkItem>(&subject, item)?.state().details.requested_by.clone();
                // While Docket has an article for the item, another system's word would mislead.
                let is_ours = !live_articles(unit.state(&subject)?).is_empty();
                if let Some(person) = requester.filter(|_| !is_ours && !unit.is_importing()) {
                    notifying::tell_submitter(unit, &subject, &heading, &person, status)?;
                }
            }
            Ok(())
        }
        ArticleRequest::Notified { references, outcome, by_docket: true } => {
            announce(unit, &Subject::Article(id), Announcement::NotificationOutcome { references, outcome });
            Ok(())
        }
        ArticleRequest::Notified { references, outcome, by_docket: false } => {
            let mut items = references.iter().filter_map(Reference::work_item_id).filter(|_| outcome.step.is_some());
            items.try_for_each(|item| unit.record_fact(item, Fact::ApproverNotified(outcome.clone())))
        }
    }
}
