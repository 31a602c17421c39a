use crate::tests::given::{at, given, id};
use crate::{
    ArticleId, Channel, NotificationOutcome,
    approvals::{
        ApprovalRefusal as Refused, Assignee, Decision, OnTimeout, Staff, Step, StepCommand as Command,
        StepEvent as Event, StepPlan, StepStatus, Timer, Verdict,
    },
};

fn planned(on_timeout: OnTimeout) -> Event {
    Event::Planned(StepPlan {
        role: id("manager"),
        fallback_role: Some(id("director")),
        on_timeout,
        ..StepPlan::default()
    })
}

fn assignee(person: &str) -> Assignee {
    Assignee { person: id(person), on_behalf_of: None }
}

fn staff(people: &[&str]) -> Staff {
    Staff { role: id("manager"), assignees: people.iter().map(|person| assignee(person)).collect(), review_at: None }
}

fn timer(minute: i64) -> Option<Timer> {
    Some(Timer { due_at: at(minute), remind_at: None })
}

/// With ann and bob, until minute 60, and then `later`.
fn pending(on_timeout: OnTimeout, later: impl IntoIterator<Item = Event>) -> Vec<Event> {
    let activated = Event::Activated { staff: staff(&["ann", "bob"]), timer: timer(60), at: at(0) };
    [planned(on_timeout), activated].into_iter().chain(later).collect()
}

fn finish(by: &str, decision: Decision) -> Command {
    Command::Finish { by: id(by), decision, comment: None, at: at(30) }
}

fn authorized(by: Assignee) -> Event {
    Event::Decided { verdict: Verdict { by, decision: Decision::Authorize, comment: None }, at: at(30) }
}

fn told(person: &str, delivered: bool) -> Event {
    let (article_id, step, channel) = (ArticleId(1), Some(1), Some(Channel::Email));
    Event::NotificationEnded(NotificationOutcome {
        article_id,
        step,
        person: id(person),
        channel,
        delivered,
        reason: None,
    })
}

fn timed_out(status: StepStatus) -> Event {
    Event::TimedOut { status, due_at: at(60), at: at(61) }
}

#[test]
fn an_assignee_decides_it() {
    given::<Step>(pending(OnTimeout::Expire, []))
        .when(finish("ann", Decision::Authorize))
        .then_expect_events(vec![authorized(assignee("ann"))]);
}

#[test]
fn a_delegates_decision_names_whom_they_stand_in_for() {
    let delegate = Assignee { person: id("dee"), on_behalf_of: Some(id("ann")) };
    given::<Step>(pending(
        OnTimeout::Expire,
        [Event::Reassigned(Staff { assignees: vec![delegate.clone()], ..staff(&[]) })],
    ))
    .when(finish("dee", Decision::Authorize))
    .then_expect_events(vec![authorized(delegate)]);
}

#[test]
fn nobody_else_decides_it() {
    given::<Step>(pending(OnTimeout::Expire, []))
        .when(finish("eve", Decision::Authorize))
        .then_expect_error(Refused::NotAnAssignee(id("eve")).into());
}

#[test]
fn someone_who_was_replaced_does_not_decide_it() {
    given::<Step>(pending(OnTimeout::Expire, [Event::Reassigned(staff(&["bob"]))]))
        .when(finish("ann", Decision::Authorize))
        .then_expect_error(Refused::NotAnAssignee(id("ann")).into());
}

#[test]
fn it_is_not_decided_before_its_turn() {
    given::<Step>([planned(OnTimeout::Expire)])
        .when(finish("ann", Decision::Authorize))
        .then_expect_error(Refused::StepNotPending(StepStatus::Waiting).into());
}

#[test]
fn the_same_decision_again_changes_nothing() {
    given::<Step>(pending(OnTimeout::Expire, [authorized(assignee("ann"))]))
        .when(finish("ann", Decision::Authorize))
        .then_expect_events(vec![]);
}

#[test]
fn a_second_decision_is_refused() {
    given::<Step>(pending(OnTimeout::Expire, [authorized(assignee("ann"))]))
        .when(finish("bob", Decision::Deny))
        .then_expect_error(Refused::StepAlreadyDecided { by: id("ann"), status: StepStatus::Authorized }.into());
}

#[test]
fn a_decision_after_its_timeout_is_refused() {
    given::<Step>(pending(OnTimeout::Expire, [timed_out(StepStatus::Expired)]))
        .when(finish("ann", Decision::Authorize))
        .then_expect_error(Refused::StepTimedOut(StepStatus::Expired).into());
}

#[test]
fn a_timeout_after_a_decision_changes_nothing() {
    given::<Step>(pending(OnTimeout::Deny, [authorized(assignee("ann"))]))
        .when(Command::TimeOut(at(61)))
        .then_expect_events(vec![]);
}

#[test]
fn a_timeout_denies_it_if_its_rule_says_so() {
    given::<Step>(pending(OnTimeout::Deny, []))
        .when(Command::TimeOut(at(61)))
        .then_expect_events(vec![timed_out(StepStatus::Denied)]);
}

#[test]
fn a_timeout_approves_it_once_an_assignee_was_reached() {
    given::<Step>(pending(OnTimeout::Approve, [told("ann", true)]))
        .when(Command::TimeOut(at(61)))
        .then_expect_events(vec![timed_out(StepStatus::Authorized)]);
}

#[test]
fn a_timeout_does_not_approve_it_if_no_assignee_was_reached() {
    given::<Step>(pending(OnTimeout::Approve, [told("ann", false), told("eve", true)]))
        .when(Command::TimeOut(at(61)))
        .then_expect_events(vec![Event::TimeoutWithheld {}]);
}

#[test]
fn a_timeout_escalates_it() {
    given::<Step>(pending(OnTimeout::Escalate, []))
        .when(Command::TimeOut(at(61)))
        .then_expect_events(vec![Event::Escalated { due_at: at(60) }]);
}

#[test]
fn it_is_escalated_only_once() {
    let directors =
        Event::Activated { staff: Staff { role: id("director"), ..staff(&["dee"]) }, timer: timer(60), at: at(30) };
    given::<Step>(pending(OnTimeout::Escalate, [Event::Escalated { due_at: at(30) }, directors]))
        .when(Command::TimeOut(at(61)))
        .then_expect_events(vec![timed_out(StepStatus::Expired)]);
}

#[test]
fn its_first_role_cannot_decide_it_after_an_escalation() {
    given::<Step>(pending(OnTimeout::Escalate, [Event::Escalated { due_at: at(60) }]))
        .when(finish("ann", Decision::Authorize))
        .then_expect_error(Refused::StepEscalated(id("director")).into());
}

#[test]
fn its_clock_runs_on_while_any_assignee_stays() {
    given::<Step>(pending(OnTimeout::Expire, []))
        .when(Command::Assign { staff: staff(&["bob", "cy"]), timer: timer(90), at: at(30) })
        .then_expect_events(vec![Event::Reassigned(staff(&["bob", "cy"]))]);
}

#[test]
fn its_clock_starts_over_for_wholly_new_people() {
    given::<Step>(pending(OnTimeout::Expire, []))
        .when(Command::Assign { staff: staff(&["cy"]), timer: timer(90), at: at(30) })
        .then_expect_events(vec![Event::Activated { staff: staff(&["cy"]), timer: timer(90), at: at(30) }]);
}
