use cqrs_es::test::AggregateResultValidator;
use jiff::SignedDuration;

use crate::jobs::{
    Action, Intervention, Job, JobCommand as Command, JobEvent as Event, JobRefusal, JobStatus, Order, Origin, Outcome,
    RetryPolicy,
};
use crate::tests::given::{at, given, id};

fn order() -> Order {
    Order { id: id("one"), ..Order::default() }
}

/// It arrived, and then had these events. The command comes in minute 10.
fn after(events: impl IntoIterator<Item = Event>, command: Command) -> AggregateResultValidator<Job> {
    let received = Event::Received { order: order(), origin: Origin::Queue, at: at(0) };
    given::<Job>([received].into_iter().chain(events)).when((command, at(10)))
}

fn started() -> Event {
    Event::AttemptStarted { token: id("token"), at: at(10) }
}

fn failure() -> Outcome {
    Outcome::Failed("503".into())
}

fn ended(outcome: Outcome) -> Event {
    Event::AttemptEnded { outcome, at: at(10) }
}

fn given_up() -> Event {
    Event::GivenUp { dead_letter_queue: Some(id("failed")) }
}

fn failed_for_good() -> Vec<Event> {
    vec![started(), ended(failure()), given_up()]
}

/// Up to three attempts, a minute apart at first.
fn end(outcome: Outcome, idempotent: bool) -> Command {
    let (back_off, dead_letter_queue) = (SignedDuration::from_mins(1), Some(id("failed")));
    Command::End {
        outcome,
        error_codes: None,
        retry_policy: RetryPolicy { attempts: 3, idempotent, back_off, dead_letter_queue },
    }
}

fn running_after(failures: usize) -> Vec<Event> {
    let failed = [started(), ended(failure()), Event::RetryPlanned { at: at(10) }];
    std::iter::repeat_n(failed, failures).flatten().chain([started()]).collect()
}

fn intervene(action: Action) -> Command {
    Command::Intervene { action, by: "ann".into(), reason: "mended".into() }
}

fn intervention(action: Action) -> Intervention {
    Intervention { action, at: at(10), by: "ann".into(), reason: "mended".into() }
}

#[test]
fn it_is_received_once() {
    after([], Command::Receive(order(), Origin::Queue)).then_expect_events(vec![]);
}

#[test]
fn a_queued_one_starts() {
    after([], Command::Start { token: id("token") }).then_expect_events(vec![started()]);
}

#[test]
fn a_running_one_does_not_start_again() {
    after([started()], Command::Start { token: id("other") }).then_expect_events(vec![]);
}

#[test]
fn an_imported_one_never_starts() {
    given::<Job>([Event::Received { order: order(), origin: Origin::Import, at: at(0) }])
        .when((Command::Start { token: id("token") }, at(10)))
        .then_expect_events(vec![]);
}

#[test]
fn success_ends_it() {
    after([started()], end(Outcome::Succeeded(None), false)).then_expect_events(vec![ended(Outcome::Succeeded(None))]);
}

#[test]
fn a_failure_is_tried_again_after_the_back_off() {
    after([started()], end(failure(), false))
        .then_expect_events(vec![ended(failure()), Event::RetryPlanned { at: at(11) }]);
}

#[test]
fn the_back_off_doubles() {
    after(running_after(1), end(failure(), false))
        .then_expect_events(vec![ended(failure()), Event::RetryPlanned { at: at(12) }]);
}

#[test]
fn it_is_given_up_after_its_last_attempt() {
    after(running_after(2), end(failure(), false)).then_expect_events(vec![ended(failure()), given_up()]);
}

#[test]
fn a_rejection_is_not_tried_again() {
    let rejected = Outcome::Rejected("400".into());
    after([started()], end(rejected.clone(), true)).then_expect_events(vec![ended(rejected), given_up()]);
}

#[test]
fn an_unknown_outcome_is_not_tried_again() {
    let unknown = Outcome::Unknown("timeout".into());
    after([started()], end(unknown.clone(), false)).then_expect_events(vec![ended(unknown), given_up()]);
}

#[test]
fn an_unknown_outcome_is_tried_again_if_the_handler_is_idempotent() {
    let unknown = Outcome::Unknown("timeout".into());
    after([started()], end(unknown.clone(), true))
        .then_expect_events(vec![ended(unknown), Event::RetryPlanned { at: at(11) }]);
}

#[test]
fn a_failed_one_is_replayed() {
    after(failed_for_good(), intervene(Action::Replayed))
        .then_expect_events(vec![Event::Replayed(intervention(Action::Replayed))]);
}

#[test]
fn a_replayed_one_has_all_its_attempts_again() {
    let replayed = vec![ended(failure()), given_up(), Event::Replayed(intervention(Action::Replayed)), started()];
    after([running_after(2), replayed].concat(), end(failure(), false))
        .then_expect_events(vec![ended(failure()), Event::RetryPlanned { at: at(11) }]);
}

#[test]
fn one_that_has_succeeded_is_not_replayed() {
    after([started(), ended(Outcome::Succeeded(None))], intervene(Action::Replayed))
        .then_expect_error(JobRefusal::JobNotEligible(id("one"), JobStatus::Succeeded).into());
}

#[test]
fn a_running_one_is_not_discarded() {
    after([started()], intervene(Action::Discarded))
        .then_expect_error(JobRefusal::JobNotEligible(id("one"), JobStatus::Running).into());
}
