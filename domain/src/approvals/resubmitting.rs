//! The submitter's answer to an article that was sent back.

use super::{
    ApprovalRefusal, Article, ArticleCommand, ArticleId, Assignee, Remark, Submission,
    access::{Knows, knows},
    deciding::{checked_remark, repeats_last_remark},
    finding::{by_id, require_article},
    matching::compare,
    planning::{current_attributes, start_over},
    rematching::match_if_long,
};
use crate::{
    Asker, Refusal, Scope, Text,
    kernel::{Command, Decided, Lookup, UnitOfWork},
    rules::Attributes,
};

/// The reply is the article that goes on: this one, or one in its place if the request has changed.
#[derive(Clone, Debug)]
pub struct ResubmitArticle {
    pub id: ArticleId,
    pub comment: Option<Text>,
    /// They replace the submitted ones of the same names.
    pub attributes: Attributes,
}

impl Command for ResubmitArticle {
    type Reply = ArticleId;

    const SCOPES: &[Scope] = &[Scope::Submit, Scope::Admin];

    fn lookup(&self) -> Option<Lookup> {
        Some(by_id(self.id))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided<ArticleId> {
        let ((subject, id), by) = (require_article(unit, self.id)?, unit.asker());
        match_if_long(unit, &subject)?;
        let (article, comment) = (unit.get::<Article>(&subject, &id)?, checked_remark(self.comment.as_ref())?);
        if knows(unit, &subject, id)? == Knows::Nothing {
            return Err(ApprovalRefusal::ArticleNotFound(id).into());
        }
        if !by.has(Scope::Admin) && article.owners().all(|owner| owner != by.person) {
            return Err(ApprovalRefusal::NotTheirsToResubmit.into());
        }
        let attributes =
            Attributes::from_iter(article.submission.attributes.clone().into_iter().chain(self.attributes.clone()));
        let is_edited = attributes != article.submission.attributes;
        match &article.ending {
            _ if article.conversation.is_empty() => return Err(ApprovalRefusal::ArticleNotReturned.into()),
            Some(ending) => return Err(ending.refusal().into()),
            None if article.is_returned => {}
            None if !is_edited && repeats_last_remark(&article, &by.person, &comment) => return Ok(id),
            None => return Err(ApprovalRefusal::ArticleNotReturned.into()),
        }
        if is_edited {
            may_edit(&article.submission, by)?;
            // They say who decides, and an approver who has asked a question must not be got rid of.
            if ["requestedBy", "facilityId"]
                .iter()
                .any(|name| attributes.get(*name) != article.submission.attributes.get(*name))
            {
                return Err(Refusal::invalid("an answer cannot change requestedBy or facilityId").into());
            }
        }
        let remark = Remark {
            by: Assignee { person: by.person.clone(), on_behalf_of: None },
            step: None,
            comment,
            at: unit.now(),
        };
        unit.execute::<Article>(&subject, &id, ArticleCommand::Resubmit(remark))?;

        // Whoever changes the request has no say in it, even an administrator.
        let editor = (is_edited && article.owners().all(|owner| owner != by.person)).then(|| by.person.clone());
        let parties = article.submission.parties.iter().cloned().chain(editor).collect();
        let submission = Submission { attributes, parties, ..article.submission.clone() };
        let now = current_attributes(unit, &subject, &submission)?;
        let changed = compare(unit, &subject, id, &now, |comparison| comparison.changed_fields().join(" and "))?;
        if changed.is_empty() && !is_edited {
            return Ok(id);
        }
        let why = format!(
            "it was resubmitted with a change of {}",
            if changed.is_empty() { "its attributes" } else { &changed }
        );
        start_over(unit, &subject, id, submission, &why)
    }
}

/// Only what someone submitted by hand is theirs to change.
fn may_edit(submission: &Submission, by: &Asker) -> Result<(), Refusal> {
    match submission.submitter.as_ref().filter(|_| !submission.is_demanded()) {
        None => Err(Refusal::invalid("it was not submitted by hand, so change its work item or proposal instead")),
        Some(submitter) if *submitter == by.person || by.has(Scope::Admin) => Ok(()),
        Some(_) => Err(Refusal::forbidden("only its submitter or an administrator can change its attributes")),
    }
}
