use cqrs_es::test::AggregateResultValidator;

use crate::tests::given::{at, given, id};
use crate::{
    ArticleId, ArticleStatus,
    proposals::{
        Change, Instrument, ManagementDecision, Particulars, Proposal, ProposalCommand, ProposalEvent,
        ProposalRefusal as Refused,
    },
};

const SUBMITTED: Change = Change::Submitted {};
const DELETED: Change = Change::Deleted {};
const OPENED: Change = Change::ApprovalOpened { article_id: ArticleId(9) };
const ACCEPTED: Change = Change::Decided { decision: Some(ManagementDecision::Accepted), comment: None };

fn titled(title: &str) -> Box<Particulars> {
    Particulars { title: Some(title.into()), ..Particulars::default() }.into()
}

fn by_proposer(change: Change) -> ProposalCommand {
    ProposalCommand::Request { change, officer: false, editable: false }
}

fn by_officer(change: Change) -> ProposalCommand {
    ProposalCommand::Request { change, officer: true, editable: false }
}

/// It was created as "Ice", and then had these changes.
fn after(changes: impl IntoIterator<Item = Change>, command: ProposalCommand) -> AggregateResultValidator<Proposal> {
    let changes = [Change::Created(titled("Ice"))].into_iter().chain(changes);
    given::<Proposal>(changes.map(|change| ProposalEvent { at: at(0), change })).when((command, at(10)))
}

fn recorded(change: Change) -> Vec<ProposalEvent> {
    vec![ProposalEvent { at: at(10), change }]
}

#[test]
fn a_draft_is_updated() {
    after([], by_proposer(Change::Updated(titled("Snow"))))
        .then_expect_events(recorded(Change::Updated(titled("Snow"))));
}

#[test]
fn an_update_that_says_nothing_new_changes_nothing() {
    after([], by_proposer(Change::Updated(titled("Ice")))).then_expect_events(vec![]);
}

#[test]
fn it_is_submitted_once() {
    after([SUBMITTED], by_proposer(SUBMITTED)).then_expect_events(vec![]);
}

#[test]
fn a_submitted_one_is_locked() {
    after([SUBMITTED], by_proposer(Change::Updated(titled("Snow"))))
        .then_expect_error(Refused::ProposalLocked(id("SUBMITTED")).into());
}

#[test]
fn an_editable_status_lifts_the_lock() {
    let change = Change::Updated(titled("Snow"));
    after([SUBMITTED], ProposalCommand::Request { change: change.clone(), officer: false, editable: true })
        .then_expect_events(recorded(change));
}

#[test]
fn its_proposer_cannot_delete_a_submitted_one() {
    after([SUBMITTED], by_proposer(DELETED)).then_expect_error(Refused::ProposalLocked(id("SUBMITTED")).into());
}

#[test]
fn a_user_officer_deletes_a_submitted_one() {
    after([SUBMITTED], by_officer(DELETED)).then_expect_events(recorded(DELETED));
}

#[test]
fn a_deleted_one_takes_no_request() {
    after([DELETED], by_officer(SUBMITTED)).then_expect_error(Refused::ProposalNotFound.into());
}

#[test]
fn its_proposer_cannot_accept_it() {
    after([SUBMITTED], by_proposer(ACCEPTED)).then_expect_error(Refused::NotAUserOfficer.into());
}

#[test]
fn its_proposer_cannot_give_it_time() {
    let time = Change::InstrumentAssigned(Instrument { id: 1, short_code: None, allocated_seconds: 60 });
    after([SUBMITTED], by_proposer(time)).then_expect_error(Refused::NotAUserOfficer.into());
}

#[test]
fn a_draft_is_not_decided() {
    after([], by_officer(ACCEPTED)).then_expect_error(Refused::ProposalNotSubmitted.into());
}

#[test]
fn it_is_not_accepted_while_its_article_is_open() {
    after([SUBMITTED, OPENED], by_officer(ACCEPTED))
        .then_expect_error(Refused::ApprovalOutstanding(ArticleId(9)).into());
}

#[test]
fn it_is_not_accepted_after_its_article_was_denied() {
    after([SUBMITTED, OPENED, Change::ApprovalEnded { status: ArticleStatus::Denied }], by_officer(ACCEPTED))
        .then_expect_error(Refused::ApprovalOutstanding(ArticleId(9)).into());
}

#[test]
fn it_is_accepted_once_its_article_is_authorized() {
    after([SUBMITTED, OPENED, Change::ApprovalEnded { status: ArticleStatus::Authorized }], by_officer(ACCEPTED))
        .then_expect_events(recorded(ACCEPTED));
}

#[test]
fn an_amended_one_is_not_accepted_on_its_old_approval() {
    let authorized = Change::ApprovalEnded { status: ArticleStatus::Authorized };
    after([SUBMITTED, OPENED, authorized, Change::Amended {}], by_officer(ACCEPTED))
        .then_expect_error(Refused::ProposalNotSubmitted.into());
}

#[test]
fn what_has_already_happened_elsewhere_is_recorded_despite_the_lock() {
    let change = Change::Updated(titled("Snow"));
    after([SUBMITTED], ProposalCommand::Record(change.clone())).then_expect_events(recorded(change));
}
