use crate::{
    exceptions::{
        ExceptionCommand as Command, ExceptionEvent as Event, ExceptionRefusal as Refused, Note, Raising, Resolution,
        Solution, TicketException,
    },
    tests::given::{at, given, id},
};

fn raising() -> Raising {
    Raising { kind: id("no_eta"), due_at: at(10), began_at: at(10), wants_ticket: true, ..Raising::default() }
}

fn raised() -> Event {
    Event::Raised(raising())
}

fn solution(minute: i64) -> Solution {
    Solution::automatic(at(minute), Resolution::ConditionEnded)
}

fn claimed(by: &str) -> Event {
    Event::Claimed { by: id(by) }
}

fn reopened(minute: i64) -> Event {
    Event::Reopened { at: at(minute), by: None, reason: None }
}

#[test]
fn it_is_raised() {
    given::<TicketException>([]).when(Command::Raise(raising())).then_expect_events(vec![raised()]);
}

#[test]
fn raising_it_again_changes_nothing() {
    given::<TicketException>([raised()]).when(Command::Raise(raising())).then_expect_events(vec![]);
}

#[test]
fn one_that_was_never_raised_cannot_be_solved() {
    given::<TicketException>([])
        .when(Command::Solve(solution(20)))
        .then_expect_error(Refused::ExceptionNotFound.into());
}

#[test]
fn it_is_solved_once() {
    given::<TicketException>([raised(), Event::Solved(solution(20))])
        .when(Command::Solve(solution(30)))
        .then_expect_events(vec![]);
}

#[test]
fn it_is_never_solved_before_it_began() {
    given::<TicketException>([raised()])
        .when(Command::Solve(solution(5)))
        .then_expect_events(vec![Event::Solved(solution(10))]);
}

#[test]
fn it_is_never_solved_before_its_reopening() {
    given::<TicketException>([raised(), Event::Solved(solution(20)), reopened(40)])
        .when(Command::Solve(solution(30)))
        .then_expect_events(vec![Event::Solved(solution(40))]);
}

#[test]
fn an_open_one_is_not_reopened() {
    given::<TicketException>([raised()])
        .when(Command::Reopen { at: at(20), by: None, reason: None })
        .then_expect_events(vec![]);
}

#[test]
fn someone_elses_claim_is_refused() {
    given::<TicketException>([raised(), claimed("ann")])
        .when(Command::Claim { by: id("bob"), take_over: false })
        .then_expect_error(Refused::ClaimedByAnother(id("ann")).into());
}

#[test]
fn a_claim_can_be_taken_over() {
    given::<TicketException>([raised(), claimed("ann")])
        .when(Command::Claim { by: id("bob"), take_over: true })
        .then_expect_events(vec![claimed("bob")]);
}

#[test]
fn only_its_holder_releases_a_claim() {
    given::<TicketException>([raised(), claimed("ann")])
        .when(Command::Release { by: id("bob"), at: Default::default() })
        .then_expect_error(Refused::ClaimedByAnother(id("ann")).into());
}

#[test]
fn a_solved_one_cannot_be_snoozed() {
    given::<TicketException>([raised(), Event::Solved(solution(20))])
        .when(Command::Snooze { by: id("ann"), until: Some(at(90)) })
        .then_expect_error(Refused::ExceptionSolved.into());
}

#[test]
fn a_solved_one_still_takes_a_note() {
    let note = Note { at: at(30), by: Some(id("ann")), text: "Called the site.".into() };
    given::<TicketException>([raised(), Event::Solved(solution(20))])
        .when(Command::Note(note.clone()))
        .then_expect_events(vec![Event::Noted(note)]);
}

#[test]
fn an_open_one_gets_a_ticket() {
    given::<TicketException>([raised()])
        .when(Command::RequestTicket)
        .then_expect_events(vec![Event::TicketRequested {}]);
}

#[test]
fn a_solved_one_gets_no_ticket() {
    given::<TicketException>([raised(), Event::Solved(solution(20))])
        .when(Command::RequestTicket)
        .then_expect_events(vec![]);
}

#[test]
fn one_that_has_a_ticket_gets_no_second() {
    given::<TicketException>([raised(), Event::TicketRequested {}, Event::TicketLinked { ticket_id: id("7") }])
        .when(Command::RequestTicket)
        .then_expect_events(vec![]);
}
