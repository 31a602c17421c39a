//! The one list of features, and the policies that join two of them.

use std::sync::LazyLock;

use jiff::Timestamp;

use crate::{
    ArticleId, ArticleStatus, ExceptionType, JobId, NotificationOutcome, ProposalPk, Reference, WorkItemId,
    approvals::{
        self, ApprovalRules, Article, ArticleEvent, ArticleKind, ProposalPort, Step, StepEvent, StepId, Submission,
    },
    diagnostics, directory,
    exceptions::{self, Resolution, Solution},
    jobs::{self, Job, JobEvent, Origin, Outcome},
    kernel::{Command, Decided, Features, Kernel, Registry, Subject, SubjectState, UnitOfWork},
    proposals::{self, ApprovalPort, Change, Proposal, ProposalEvent},
    rules::{self, RuleReader, Section},
    scheduler, service_contracts,
    values::{lower, with},
    work_items,
    work_items::{Charge, DatedFact, Fact, WorkItem},
};

/// The rules that a new log starts with.
pub const DEFAULT_RULES: &str = include_str!("default_rules.toml");

const PROPOSAL_OBJECT_TYPE: i32 = 2;
const APPROVAL_BLOCKED: &str = "approval_blocked";
const APPROVER_NOT_NOTIFIED: &str = "approver_not_notified";
const APPROVED_WITHOUT_AUTHORIZATION: &str = "approved_without_authorization";
const JOB_FAILED: &str = "job_failed";

/// Policies for the same event run in this order.
pub fn add_features(to: &mut impl Registry) {
    to.add(Kernel);
    to.add(rules::RuleBooks { defaults: DEFAULT_RULES });
    to.add(work_items::WorkItems);
    to.add(service_contracts::ServiceContracts);
    to.add(directory::Directory);
    to.add(exceptions::Exceptions);
    to.add(approvals::Approvals(PROPOSALS));
    to.add(proposals::Proposals(APPROVALS));
    to.add(jobs::Jobs);
    to.add(scheduler::Scheduler);
    to.add(diagnostics::Diagnostics);
}

pub static FEATURES: LazyLock<Features> = LazyLock::new(|| {
    let mut features = Features::default();
    add_features(&mut features);
    features.on::<Article>(held_article_is_an_exception);
    features.on::<Article>(approval_elsewhere_is_an_exception);
    features.on::<WorkItem>(changed_charge_may_need_no_authorization);
    features.on::<Article>(finished_article_moves_its_proposal);
    features.on::<Proposal>(people_of_a_proposal_stay_out_of_its_articles);
    features.on::<WorkItem>(foreign_approver_not_reached_is_an_exception);
    features.on::<Step>(approver_not_reached_is_an_exception);
    features.on::<Job>(failed_job_is_an_exception);
    features
});

/// Reads rule books with every feature's section.
pub static RULE_READER: LazyLock<RuleReader> = LazyLock::new(|| FEATURES.catalog.port().cloned().unwrap_or_default());

// Proposals and approvals.

const PROPOSALS: ProposalPort = ProposalPort {
    people: |unit, pk| Ok(unit.get::<Proposal>(&Subject::of(&pk), &pk)?.people().cloned().collect()),
    require_readable: |unit, pk| proposals::readable_proposal(unit, pk).map(drop),
    article_replaced: proposals::article_replaced,
};

const APPROVALS: ApprovalPort = ApprovalPort {
    is_needed: |unit, attributes| {
        !matches!(ApprovalRules::of(unit).matching(ArticleKind::plain(PROPOSAL_OBJECT_TYPE), attributes), Ok(None))
    },
    open: |unit, id, pk, attributes, submitter| {
        let (object_type, references) = (PROPOSAL_OBJECT_TYPE, vec![Reference::to_proposal(pk)]);
        approvals::submit(
            unit,
            id,
            Submission { object_type, references, attributes, submitter, ..Submission::default() },
        )
    },
    cancel: |unit, id, reason| approvals::finish(unit, &Subject::of(&id), id, ArticleStatus::Cancelled, Some(reason)),
};

fn finished_article_moves_its_proposal(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: &ArticleId,
    event: &ArticleEvent,
) -> Decided {
    let ArticleEvent::Finished(ending) = event else { return Ok(()) };
    let proposal = unit.get::<Article>(subject, id)?.submission.proposals().next();
    proposal.map_or(Ok(()), |pk| proposals::approval_ended(unit, pk, *id, ending.status))
}

fn people_of_a_proposal_stay_out_of_its_articles(
    unit: &mut UnitOfWork,
    _: &Subject,
    pk: &ProposalPk,
    event: &ProposalEvent,
) -> Decided {
    match &event.change {
        Change::Created(given) | Change::Updated(given) if given.proposer.is_some() || given.members.is_some() => {
            approvals::follow_people_of(unit, *pk)
        }
        _ => Ok(()),
    }
}

// Approvals and exceptions.

fn raise(
    unit: &mut UnitOfWork,
    subject: &Subject,
    kind: &'static str,
    reason: &str,
    article: Option<ArticleId>,
) -> Decided {
    exceptions::raise_on_demand(unit, subject, ExceptionType::fixed(kind), &reason.into(), article)
}

fn solve(unit: &mut UnitOfWork, subject: &Subject, kind: &'static str, at: Timestamp) -> Decided {
    exceptions::solve_open(
        unit,
        subject,
        &ExceptionType::fixed(kind),
        Solution::automatic(at, Resolution::ConditionEnded),
    )
}

fn held_article_is_an_exception(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: &ArticleId,
    event: &ArticleEvent,
) -> Decided {
    let is_any_held = |state: &SubjectState| state.all::<Article>().any(|(_, article)| article.hold.is_some());
    match event {
        ArticleEvent::Held(hold) if unit.get::<Article>(subject, id)?.hold.is_some() => {
            raise(unit, subject, APPROVAL_BLOCKED, &hold.detail, Some(*id))
        }
        ArticleEvent::Resumed {} | ArticleEvent::Finished(_) | ArticleEvent::Imported(_)
            if !is_any_held(unit.state(subject)?) =>
        {
            solve(unit, subject, APPROVAL_BLOCKED, unit.now())
        }
        _ => Ok(()),
    }
}

fn approval_elsewhere_is_an_exception(
    unit: &mut UnitOfWork,
    subject: &Subject,
    id: &ArticleId,
    event: &ArticleEvent,
) -> Decided {
    let article = unit.get::<Article>(subject, id)?;
    match (event, article.submission.charge()) {
        (ArticleEvent::ApprovedElsewhere { .. }, Some(charge)) => {
            let (amount, status) = (with(" for ", &article.amount()), lower(article.status()));
            let reason = format!("{charge}{amount} was approved in the other system, but article {id} is {status}");
            raise(unit, subject, APPROVED_WITHOUT_AUTHORIZATION, &reason, Some(*id))
        }
        (ArticleEvent::Finished(_) | ArticleEvent::Reinstated {}, Some(_)) => review_unauthorized(unit, subject),
        _ => Ok(()),
    }
}

fn changed_charge_may_need_no_authorization(
    unit: &mut UnitOfWork,
    subject: &Subject,
    _: &WorkItemId,
    event: &DatedFact,
) -> Decided {
    Charge::of(&event.fact).map_or(Ok(()), |_| review_unauthorized(unit, subject))
}

fn review_unauthorized(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let was_raised = unit.state(subject)?.all::<Article>().any(|(_, article)| article.approved_elsewhere.is_some());
    match was_raised && !approvals::is_any_unauthorized(unit, subject)? {
        true => solve(unit, subject, APPROVED_WITHOUT_AUTHORIZATION, unit.now()),
        false => Ok(()),
    }
}

fn approver_not_reached_is_an_exception(
    unit: &mut UnitOfWork,
    subject: &Subject,
    _: &StepId,
    event: &StepEvent,
) -> Decided {
    match event {
        StepEvent::NotificationEnded(outcome) => review_unreached(unit, subject, Some(outcome)),
        StepEvent::Planned(_) | StepEvent::NotificationRequested { .. } => Ok(()),
        _ => review_unreached(unit, subject, None),
    }
}

fn foreign_approver_not_reached_is_an_exception(
    unit: &mut UnitOfWork,
    subject: &Subject,
    _: &WorkItemId,
    event: &DatedFact,
) -> Decided {
    match &event.fact {
        Fact::ApproverNotified(outcome) => review_unreached(unit, subject, Some(outcome)),
        Fact::ApprovalFinished { .. } | Fact::OtherApprovalFinished { .. } => review_unreached(unit, subject, None),
        _ => Ok(()),
    }
}

/// Raises the exception if `latest` leaves its approver unreached, and solves it once nobody is.
fn review_unreached(unit: &mut UnitOfWork, subject: &Subject, latest: Option<&NotificationOutcome>) -> Decided {
    let state = unit.state(subject)?;
    let unreached = approvals::unreached(state);
    match latest.filter(|outcome| unreached.contains(&(outcome.article_id, &outcome.person))) {
        Some(NotificationOutcome { article_id, person, reason, .. }) => {
            let reason =
                format!("{person} was reached on no channel ({})", reason.as_deref().unwrap_or("no reason given"));
            raise(unit, subject, APPROVER_NOT_NOTIFIED, &reason, Some(*article_id))
        }
        None if unreached.is_empty() && approvals::has_reached_all(state) => {
            solve(unit, subject, APPROVER_NOT_NOTIFIED, unit.occurred_at())
        }
        None => Ok(()),
    }
}

/// What a deployment is set up to send.
#[derive(Clone, Copy, Debug)]
pub struct Sending {
    pub notices: bool,
    pub tickets: bool,
}

/// Sends the tickets and notices that the subject missed while they were switched off.
#[derive(Clone, Debug)]
pub struct CatchUp(pub Subject, pub Sending);

impl Command for CatchUp {
    type Reply = ();

    const ACTIVATES: bool = false;

    fn subject(&self) -> Option<Subject> {
        Some(self.0.clone())
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let Self(subject, sending) = self;
        unit.need([subject.clone()])?;
        if !unit.may_notify(subject) {
            return Ok(());
        }
        if sending.notices {
            approvals::send_missed_notices(unit, subject)?;
            // It needs no ticket now. A notice that fails again raises it again.
            if approvals::unreached(unit.state(subject)?).is_empty() {
                solve(unit, subject, APPROVER_NOT_NOTIFIED, unit.occurred_at())?;
            }
        }
        if sending.tickets { exceptions::open_missed_tickets(unit, subject) } else { Ok(()) }
    }
}

// Jobs and exceptions.

fn failed_job_is_an_exception(unit: &mut UnitOfWork, subject: &Subject, id: &JobId, event: &JobEvent) -> Decided {
    match event {
        JobEvent::Received { origin: Origin::DeadLetterQueue, .. } | JobEvent::GivenUp { .. } => {
            let job = unit.get::<Job>(subject, id)?;
            let reason = format!("{} on {}: {}", job.order.pattern, job.order.queue, job.error().unwrap_or_default());
            raise(unit, subject, JOB_FAILED, &reason, None)
        }
        JobEvent::AttemptEnded { outcome: Outcome::Succeeded(_), at } => solve(unit, subject, JOB_FAILED, *at),
        JobEvent::Discarded(discard) => {
            let (by, reason) = (discard.by.parse().ok(), Some(discard.reason.clone()));
            let solution = Solution { at: discard.at, resolution: Resolution::ByPerson, by, reason };
            exceptions::solve_open(unit, subject, &ExceptionType::fixed(JOB_FAILED), solution)
        }
        _ => Ok(()),
    }
}
