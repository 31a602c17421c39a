//! The Article aggregate: something that needs approval.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ApprovalRefusal, ArticleKind, Assignee, StepPlan, route_in_words};
use crate::{
    ArticleId, ArticleStatus, Id, Money, NotificationOutcome, PersonId, ProposalPk, Reference, Refusal, Text,
    WorkItemId,
    kernel::{Decider, Upcaster, cqrs_aggregate, events, only_if},
    rules::{Attributes, Value},
    values::{lower, vocabulary, with},
    work_items::Charge,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Article {
    pub submission: Submission,
    pub submitted_at: Option<Timestamp>,
    pub aliases: Vec<ArticleId>,
    pub plan: Option<Plan>,
    pub hold: Option<Hold>,
    pub ending: Option<Ending>,
    /// Set if its ending is an archive's: the work item's attributes at that time.
    pub imported: Option<Attributes>,
    /// Who cancelled it, if a person did.
    pub withdrawn_by: Option<PersonId>,
    /// It was authorized, but its work item now asks for more or for something else.
    pub exceeded: bool,
    /// Also that of the articles that it supersedes.
    pub conversation: Vec<Remark>,
    pub is_returned: bool,
    /// When another system last approved its extension or bid while it was not authorized.
    pub approved_elsewhere: Option<Timestamp>,
}

/// An approver's question, or the answer to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub by: Assignee,
    /// Set for a question.
    pub step: Option<i32>,
    pub comment: Option<Text>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Submission {
    pub object_type: i32,
    pub references: Vec<Reference>,
    pub attributes: Attributes,
    pub submitter: Option<PersonId>,
    /// Others whose own matter it is, such as co-proposers.
    pub parties: Vec<PersonId>,
    pub idempotency_key: Option<Id>,
    /// Nobody asked for it: a rule matched a work item. It lapses when no rule does any more.
    pub automatic: bool,
    /// The article that this one replaces because the request changed.
    pub supersedes: Option<ArticleId>,
}

/// Fixed once made, whatever happens to the rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub rule: Text,
    pub rule_version: u32,
    pub attributes: Attributes,
    pub steps: Vec<StepPlan>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub cause: HoldCause,
    pub detail: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub status: ArticleStatus,
    pub at: Timestamp,
    pub reason: Option<Text>,
}

/// How another system ended an article, as an archive tells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImportedOutcome {
    pub submission: Submission,
    pub attributes: Attributes,
    pub ending: Ending,
}

vocabulary!(HoldCause {
    WorkItemUnknown,
    RulesUndecidable,
    NoRuleMatches,
    NoStepApplies,
    NobodyEligible,
    EveryStepBypassed,
    NobodyNotified,
});

pub enum ArticleCommand {
    Submit(Submission, Timestamp),
    Alias(ArticleId),
    Plan(Plan),
    /// For changes that need no new approval.
    Revise(Attributes),
    Hold(Hold),
    Resume,
    Return(Remark),
    Resubmit(Remark),
    TakeOverConversation(Vec<Remark>),
    NoteApprovalElsewhere(Timestamp),
    Finish(Ending),
    Withdraw {
        by: PersonId,
        ending: Ending,
    },
    /// It replaces any ending that the article has.
    Import(ImportedOutcome),
    /// With the reason, if the authorization no longer covers its work item.
    Cover(Result<(), Text>),
    RecordNotification(NotificationOutcome),
}

events!(ArticleEvent of Article, "Article" {
    Submitted { submission: Submission, at: Timestamp },
    Aliased { alias: ArticleId },
    Planned(Plan),
    AmountLowered { amount: Money },
    Revised { attributes: Attributes },
    Held(Hold),
    Resumed {},
    Returned(Remark),
    Resubmitted(Remark),
    ConversationTakenOver { remarks: Vec<Remark> },
    ApprovedElsewhere { at: Timestamp },
    Withdrawn { by: PersonId },
    Finished(Ending),
    Imported(ImportedOutcome),
    Exceeded { reason: Text },
    Reinstated {},
    SubmitterNotified(NotificationOutcome),
});

impl Ending {
    pub(super) fn refusal(&self) -> Refusal {
        let why = self.reason.as_ref().map(|reason| format!(", because {reason}")).unwrap_or_default();
        ApprovalRefusal::ArticleFinished(format!("{}{why}", self.status).into()).into()
    }
}

impl Submission {
    pub fn work_item_id(&self) -> Option<WorkItemId> {
        self.references.iter().find_map(Reference::work_item_id)
    }

    /// The extension or bid for which a rule opened it.
    pub fn charge(&self) -> Option<Charge> {
        self.automatic.then(|| Charge::among(&self.references)).flatten()
    }

    pub fn kind(&self) -> ArticleKind {
        ArticleKind { object_type: self.object_type, opened_by: self.charge().map(|charge| charge.kind) }
    }

    /// Whether the rules demand it of a work item or a proposal, so that it is not for its owners to shape or withdraw.
    pub(super) fn is_demanded(&self) -> bool {
        self.automatic || self.proposals().next().is_some()
    }

    /// The proposals that it is about.
    pub fn proposals(&self) -> impl Iterator<Item = ProposalPk> {
        self.references.iter().filter_map(Reference::proposal_pk)
    }
}

impl Article {
    pub fn status(&self) -> ArticleStatus {
        match (&self.ending, &self.hold) {
            (Some(ending), _) => ending.status,
            _ if self.is_returned => ArticleStatus::Returned,
            (None, Some(_)) => ArticleStatus::Held,
            (None, None) => ArticleStatus::Pending,
        }
    }

    pub fn is_live(&self) -> bool {
        self.ending.is_none()
    }

    /// Those that it was decided or planned on; until then, the submitted ones.
    pub fn attributes(&self) -> &Attributes {
        self.imported
            .as_ref()
            .or(self.plan.as_ref().map(|plan| &plan.attributes))
            .unwrap_or(&self.submission.attributes)
    }

    pub fn amount(&self) -> Option<Money> {
        amount_in(self.attributes())
    }

    fn revise(&self, attributes: Attributes) -> Vec<ArticleEvent> {
        let but_amount =
            |all: &Attributes| Vec::from_iter(all.clone().into_iter().filter(|(name, _)| name != "amount"));
        match amount_in(&attributes) {
            _ if attributes == *self.attributes() => vec![],
            Some(amount) if but_amount(&attributes) == but_amount(self.attributes()) => {
                vec![ArticleEvent::AmountLowered { amount }]
            }
            _ => vec![ArticleEvent::Revised { attributes }],
        }
    }

    pub fn text_attribute(&self, name: &str) -> Option<&Text> {
        if let Some(Value::Text(text)) = self.attributes().get(name) { Some(text) } else { None }
    }

    pub(super) fn facility(&self) -> Option<&str> {
        self.text_attribute("facilityId").map(|facility| facility.trim())
    }

    /// The submitter, whoever requested the work, and the other parties. None of them may decide a step.
    pub fn owners(&self) -> impl Iterator<Item = PersonId> {
        let requester = self.text_attribute("requestedBy").and_then(|text| text.parse().ok());
        self.submission.submitter.clone().into_iter().chain(requester).chain(self.submission.parties.clone())
    }
}

pub fn amount_in(attributes: &Attributes) -> Option<Money> {
    attributes.get("amount").and_then(Value::number)
}

cqrs_aggregate!(Article as "Article": ArticleCommand => ArticleEvent);

impl Decider for Article {
    type Key = ArticleId;

    const UPCASTERS: &[Upcaster] = &[None];

    fn version(event: &ArticleEvent) -> usize {
        let steps = if let ArticleEvent::Planned(plan) = event { &plan.steps[..] } else { &[] };
        steps.iter().map(StepPlan::version).max().unwrap_or(1)
    }

    fn decide(&self, command: ArticleCommand) -> Result<Vec<ArticleEvent>, Refusal> {
        use ArticleCommand as Command;
        use ArticleEvent as Event;
        match (command, &self.ending) {
            (Command::Submit(submission, at), _) => {
                only_if(self.submitted_at.is_none(), Event::Submitted { submission, at })
            }
            (Command::RecordNotification(outcome), _) => Ok(vec![Event::SubmitterNotified(outcome)]),
            (Command::Finish(again) | Command::Withdraw { ending: again, .. }, Some(ending))
                if again.status == ending.status =>
            {
                Ok(vec![])
            }
            (Command::Import(outcome), ending) => {
                let is_known =
                    self.imported.as_ref() == Some(&outcome.attributes) && ending.as_ref() == Some(&outcome.ending);
                only_if(!is_known, Event::Imported(outcome))
            }
            (Command::Cover(Err(reason)), _) => only_if(!self.exceeded, Event::Exceeded { reason }),
            (Command::Cover(Ok(())), _) => only_if(self.exceeded, Event::Reinstated {}),
            (Command::NoteApprovalElsewhere(at), _) => {
                only_if(self.approved_elsewhere != Some(at), Event::ApprovedElsewhere { at })
            }
            (_, Some(ending)) => Err(ending.refusal()),
            (Command::Return(remark), None) => only_if(!self.is_returned, Event::Returned(remark)),
            (Command::Resubmit(remark), None) => only_if(self.is_returned, Event::Resubmitted(remark)),
            (Command::TakeOverConversation(remarks), None) => {
                only_if(!remarks.is_empty(), Event::ConversationTakenOver { remarks })
            }
            (Command::Alias(alias), None) => only_if(!self.aliases.contains(&alias), Event::Aliased { alias }),
            (Command::Plan(plan), None) => only_if(self.plan.is_none(), Event::Planned(plan)),
            (Command::Revise(attributes), None) => Ok(self.revise(attributes)),
            (Command::Withdraw { by, ending }, None) => Ok(vec![Event::Withdrawn { by }, Event::Finished(ending)]),
            (Command::Hold(hold), None) => only_if(self.hold.as_ref() != Some(&hold), Event::Held(hold)),
            (Command::Resume, None) => only_if(self.hold.is_some(), Event::Resumed {}),
            (Command::Finish(ending), None) => Ok(vec![Event::Finished(ending)]),
        }
    }

    fn evolve(&mut self, event: &ArticleEvent) {
        match event.clone() {
            ArticleEvent::Submitted { submission, at } => (self.submission, self.submitted_at) = (submission, Some(at)),
            ArticleEvent::Aliased { alias } => self.aliases.push(alias),
            ArticleEvent::Planned(plan) => self.plan = Some(plan),
            ArticleEvent::AmountLowered { amount } => {
                if let Some(plan) = &mut self.plan {
                    plan.attributes.insert("amount".into(), Value::Number(amount));
                }
            }
            ArticleEvent::Revised { attributes } => {
                if let Some(plan) = &mut self.plan {
                    plan.attributes = attributes;
                }
            }
            ArticleEvent::Withdrawn { by } => self.withdrawn_by = Some(by),
            ArticleEvent::Returned(remark) | ArticleEvent::Resubmitted(remark) => {
                self.is_returned = remark.step.is_some();
                self.conversation.push(remark);
            }
            ArticleEvent::ConversationTakenOver { remarks } => self.conversation = remarks,
            ArticleEvent::ApprovedElsewhere { at } => self.approved_elsewhere = Some(at),
            ArticleEvent::Exceeded { .. } => self.exceeded = true,
            ArticleEvent::Reinstated {} => self.exceeded = false,
            ArticleEvent::Held(hold) => self.hold = Some(hold),
            ArticleEvent::Resumed {} => self.hold = None,
            ArticleEvent::Finished(ending) => (self.ending, self.hold) = (Some(ending), None),
            ArticleEvent::Imported(ImportedOutcome { submission, attributes, ending }) => {
                (self.submission, self.imported) = (submission, Some(attributes));
                (self.ending, self.hold) = (Some(ending), None);
            }
            ArticleEvent::SubmitterNotified(_) => {}
        }
    }

    fn occurred_at(event: &ArticleEvent) -> Option<Timestamp> {
        if let ArticleEvent::Imported(outcome) = event { Some(outcome.ending.at) } else { None }
    }

    fn sentence(id: &ArticleId, event: &ArticleEvent) -> String {
        let words = match event {
            ArticleEvent::Submitted { submission, .. } if submission.automatic => {
                format!("was opened{}, because a rule asks for approval", with(" for ", &submission.charge()))
            }
            ArticleEvent::Submitted { submission, .. } => {
                format!("was submitted{}", with(" by ", &submission.submitter))
            }
            ArticleEvent::Aliased { alias } => format!("is known elsewhere as {alias}"),
            ArticleEvent::Planned(Plan { rule, rule_version, steps, .. }) => {
                let route =
                    if steps.is_empty() { "no steps".into() } else { route_in_words(steps, ", ", StepPlan::who) };
                format!("was planned by the rule \"{rule}\" of version {rule_version}: {route}")
            }
            ArticleEvent::AmountLowered { amount } => format!("had its amount lowered to {amount}"),
            ArticleEvent::Revised { .. } => "took over a change of its work item that needs no new approval".into(),
            ArticleEvent::Withdrawn { by } => format!("was withdrawn by {by}"),
            ArticleEvent::Returned(Remark { by, comment, .. }) => {
                format!("was sent back by {by}{}", with(": ", comment))
            }
            ArticleEvent::Resubmitted(Remark { by, comment, .. }) => {
                format!("was resubmitted by {by}{}", with(": ", comment))
            }
            ArticleEvent::ConversationTakenOver { .. } => {
                "took over the conversation of the one that it supersedes".into()
            }
            ArticleEvent::ApprovedElsewhere { .. } => {
                "was not authorized when another system approved what it is about".into()
            }
            ArticleEvent::Imported(outcome) => {
                format!("was imported as {} by another system", lower(outcome.ending.status))
            }
            ArticleEvent::Exceeded { reason } => format!("no longer covers its work item, because {reason}"),
            ArticleEvent::Reinstated {} => "covers its work item again".into(),
            ArticleEvent::Held(hold) => format!("was held: {}", hold.detail),
            ArticleEvent::Resumed {} => "went on".into(),
            ArticleEvent::Finished(ending) => {
                format!("ended as {}{}", lower(ending.status), with(", because ", &ending.reason))
            }
            ArticleEvent::SubmitterNotified(outcome) => outcome.in_words(),
        };
        format!("Article {id} {words}")
    }

    fn number(id: &ArticleId) -> Option<i32> {
        Some(id.0)
    }
}
