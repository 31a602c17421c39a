//! What other systems and Docket's own senders report about articles, also about ones that Docket does not run.

use super::{
    Announcement, ApprovalRefusal, Article, ArticleCommand, ArticleHeading, Notification, StepId, Submission,
    WORK_ITEM_OBJECT_TYPE, WorkItem,
    finding::{by_id, live_twin, locate},
    importing::{import_outcome, place_for, takes_outcomes},
    notifying::{self, Occasion},
    planning::submit,
    policies::wake,
    status::live_articles,
};
use crate::{
    ArticleId, ArticleStatus, IdOrigin, NotificationOutcome, Reference, Text,
    kernel::{Command, Decided, Lookup, Subject, UnitOfWork},
    work_items::{Fact, record_fact},
};

/// The id may be an alias.
#[derive(Clone, Debug)]
pub struct ReportArticle(pub ArticleId, pub ArticleReport);

#[derive(Clone, Debug)]
pub enum ArticleReport {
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

impl Notification {
    /// How sending it ended: with the reason, if it failed.
    pub fn report(&self, result: Result<(), Text>) -> ReportArticle {
        let outcome = NotificationOutcome {
            article_id: self.article.id,
            step: self.step,
            person: self.person.clone(),
            channel: Some(self.channel),
            delivered: result.is_ok(),
            reason: result.err(),
        };
        let references = self.article.references.clone();
        ReportArticle(self.article.id, ArticleReport::Notified { references, outcome, by_docket: true })
    }
}

impl Command for ReportArticle {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        let (ArticleReport::Created { references, .. }
        | ArticleReport::Finished { heading: ArticleHeading { references, .. }, .. }) = &self.1
        else {
            return None;
        };
        references.iter().find_map(Reference::work_item_id).as_ref().map(Subject::of)
    }

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.0))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        match locate(unit, self.0)? {
            Some((subject, id)) => on_known(unit, &subject, id, self.1.clone()),
            None => on_unknown(unit, self.0, self.1.clone()),
        }
    }
}

fn on_known(unit: &mut UnitOfWork, subject: &Subject, id: ArticleId, report: ArticleReport) -> Decided {
    unit.activate(subject)?;
    let article = unit.get::<Article>(subject, &id)?;
    match report {
        ArticleReport::Notify { step: number } => {
            notifying::tell_assignees(unit, subject, StepId { article: id, number }, Occasion::Requested)
        }
        ArticleReport::Evaluate => wake(unit, subject),
        ArticleReport::Notified { outcome, by_docket, .. } => {
            let outcome = NotificationOutcome { article_id: id, ..outcome };
            match by_docket {
                true => notifying::record_own(unit, subject, &article.submission.references, outcome),
                false => notifying::record(unit, subject, outcome),
            }
        }
        ArticleReport::Finished { heading, status }
            if heading.id.origin() == IdOrigin::AnotherSystem && takes_outcomes(unit, subject)? =>
        {
            import_outcome(unit, subject, id, &heading, status)
        }
        // Its opening stood after its outcome in the file.
        ArticleReport::Created { .. } if unit.is_importing() && article.imported.is_some() => {
            submit(unit, id, article.submission.clone())
        }
        // Only Docket ends its articles, and it tells their submitters when it does.
        ArticleReport::Created { .. } | ArticleReport::Finished { .. } => Ok(()),
    }
}

fn on_unknown(unit: &mut UnitOfWork, id: ArticleId, report: ArticleReport) -> Decided {
    match report {
        ArticleReport::Created { .. } if id.origin() == IdOrigin::Docket => {
            Err(ApprovalRefusal::ArticleIdReserved(id).into())
        }
        ArticleReport::Created { object_type, references } => match live_twin(unit, object_type, &references)? {
            Some((subject, twin)) => unit.execute::<Article>(&subject, &twin, ArticleCommand::Alias(id)).map(drop),
            None => submit(unit, id, Submission { object_type, references, ..Submission::default() }),
        },
        ArticleReport::Notify { .. } | ArticleReport::Evaluate => Ok(()),
        ArticleReport::Finished { heading, status } => {
            if let Some((subject, id)) = place_for(unit, &heading)? {
                return import_outcome(unit, &subject, id, &heading, status);
            }
            let fact = match heading.object_type_said() {
                WORK_ITEM_OBJECT_TYPE => Fact::ApprovalFinished { article_id: id, status },
                object_type => Fact::OtherApprovalFinished { article_id: id, object_type, status },
            };
            for item in &Vec::from_iter(heading.references.iter().filter_map(Reference::work_item_id)) {
                let subject = Subject::of(item);
                unit.activate(&subject)?;
                record_fact(unit, item, fact.clone())?;
                let requester = unit.get::<WorkItem>(&subject, item)?.state().details.requested_by.clone();
                // While Docket has an article for the item, another system's word would mislead.
                let is_ours = !live_articles(unit.state(&subject)?).is_empty();
                if let Some(person) = requester.filter(|_| !is_ours) {
                    notifying::tell_submitter(unit, &subject, &heading, &person, status)?;
                }
            }
            Ok(())
        }
        ArticleReport::Notified { references, outcome, by_docket: true } => {
            unit.send(&Subject::of(&id), Announcement::NotificationOutcome { references, outcome })
        }
        ArticleReport::Notified { references, outcome, by_docket: false } => {
            let mut items = references.iter().filter_map(Reference::work_item_id).filter(|_| outcome.step.is_some());
            items.try_for_each(|item| record_fact(unit, &item, Fact::ApproverNotified(outcome.clone())))
        }
    }
}
