//! Routes, warnings and escalation.

use super::{
    bench::{Bench, at, id},
    facts::*,
};
use crate::{
    Asker, DEFAULT_RULES, Scope,
    directory::{ChangePerson, ChangeRole, Contact, Membership, Notice, PersonChange, RoleCommand},
    exceptions::{
        ChangeException, ExceptionChange, ExceptionEvent, TicketException, TicketOrder, WarningEvent, Warnings,
    },
};

/// An exception for a missing ETA is recorded at 10:00.
pub const ROUTES: &str = r#"
[[routes]]
when = "exception.type == 'missing_eta' && !item.isComplex"
team = "west"
warn_at = "75%"
escalate = [{ after = "30m", to = "leads" }, { after = "2h", to = "directors", unless = "solved" }]

[[routes]]
team = "east"
"#;

pub fn staffed(rules: &str) -> Bench {
    let mut bench = Bench::with_rules(rules);
    for (role, person, facility) in
        [("west", "wes", None), ("west", "far", Some("elsewhere")), ("leads", "lee", None), ("directors", "dot", None)]
    {
        let change = RoleCommand::Add(Membership::new(id(person), facility.map(id)));
        bench.apply(ChangeRole { role: id(role), change, announce: false }).unwrap();
        let contact = Contact { email: Some(format!("{person}@example.com").into()), ..Contact::default() };
        bench.apply(ChangePerson { person: id(person), change: PersonChange::Contact(contact) }).unwrap();
    }
    bench
}

fn waiting() -> Bench {
    let mut bench = staffed(ROUTES);
    bench.on("Mon 08:00", [created(with_provider())]);
    bench
}

fn act(bench: &mut Bench, time: &str, change: ExceptionChange) {
    let exception = bench.until(at(time)).exception_id("missing_eta");
    bench.ask(&Asker::new(id("wes"), [Scope::Dispatch]), ChangeException(exception, change)).unwrap();
}

/// By the end of the day, as "leads 10:30".
fn escalations(bench: &mut Bench) -> Vec<String> {
    let events =
        bench.until(at("Tue 00:00")).events.iter().filter_map(|new| match new.event.of::<TicketException>()? {
            (_, ExceptionEvent::Escalated { level, .. }) => {
                Some(format!("{} {}", level.to, new.occurred_at.strftime("%H:%M")))
            }
            _ => None,
        });
    events.collect()
}

fn notices(bench: &Bench) -> Vec<String> {
    bench.effects::<Notice>().iter().map(|notice| format!("{}: {}", notice.person, notice.title())).collect()
}

#[test]
fn the_team_is_warned_once_and_then_each_level_is_told_and_the_ticket_too() {
    let mut bench = waiting();
    assert_eq!(notices(bench.until(at("Mon 09:29"))), [""; 0]);
    bench.on("Mon 09:45", [priority(Priority::Low)]);
    assert_eq!(bench.open("missing_eta"), [false; 0]);
    assert_eq!(escalations(&mut bench), ["leads 10:30", "directors 12:00"]);
    let expected = [
        "wes: Warning: missing_eta on 1 falls due at 2026-03-02 10:00 UTC",
        "lee: Escalated, because it was not claimed within 30m: No ETA for 1",
        "dot: Escalated, because it was not solved within 2h: No ETA for 1",
    ];
    assert_eq!(notices(&bench), expected);
    assert!(bench.effects::<TicketOrder>().iter().any(|order| order.comment.starts_with("Escalated to leads")));
}

#[test]
fn an_answer_or_a_hold_keeps_the_warning_away() {
    for fact in [eta(at("Fri 09:00")), status(Status::OnHold)] {
        assert_eq!(notices(waiting().on("Mon 09:00", [fact]).until(at("Tue 00:00"))), [""; 0]);
    }
}

#[test]
fn a_backlog_gives_no_warning_of_what_is_already_due() {
    let mut bench = waiting();
    (bench.now, bench.read_until) = (at("Mon 11:00"), Some(at("Mon 09:40")));
    bench.wake(super::bench::item());
    assert!(bench.events.iter().any(|new| matches!(new.event.of::<Warnings>(), Some((_, WarningEvent::Missed(_))))));
    bench.read_until = None;
    assert_eq!(escalations(&mut bench), ["leads 11:30", "directors 13:00"]);
    assert_eq!(notices(&bench).len(), 2);
}

#[test]
fn a_claim_a_solution_and_a_snooze_each_do_their_part() {
    let (claim, solve) =
        (ExceptionChange::Claim { take_over: false }, ExceptionChange::Solve { reason: "Done".into() });
    for (changes, expected) in [
        (vec![("Mon 10:10", claim.clone())], &["directors 12:00"][..]),
        (vec![("Mon 10:10", ExceptionChange::AssignTo(id("lee")))], &["directors 12:00"]),
        (vec![("Mon 10:40", solve.clone())], &["leads 10:30"]),
        (vec![("Mon 10:10", ExceptionChange::SnoozeUntil(Some(at("Mon 11:00"))))], &["leads 11:00", "directors 12:00"]),
        (vec![("Mon 10:10", claim), ("Mon 11:00", ExceptionChange::Release)], &["leads 11:30", "directors 12:00"]),
        (
            vec![("Mon 10:40", solve), ("Mon 15:00", ExceptionChange::Reopen { reason: None })],
            &["leads 10:30", "leads 15:30", "directors 17:00"],
        ),
    ] {
        let mut bench = waiting();
        changes.into_iter().for_each(|(time, change)| act(&mut bench, time, change));
        assert_eq!(escalations(&mut bench), expected);
    }
}

#[test]
fn after_an_outage_the_team_gets_time_and_the_levels_keep_their_distance() {
    let mut bench = waiting();
    bench.until(at("Mon 10:05"));
    (bench.now, bench.serving_since) = (at("Mon 16:00"), at("Mon 16:00"));
    assert_eq!(escalations(&mut bench), ["leads 16:15", "directors 17:45"]);
}

#[test]
fn new_routes_give_old_exceptions_a_team_and_skip_the_levels_that_are_past() {
    let mut bench = staffed("");
    bench.on("Mon 08:00", [created(with_provider())]).until(at("Mon 11:00"));
    bench.publish(&format!("{DEFAULT_RULES}{ROUTES}"), false);
    assert_eq!(bench.exceptions("missing_eta")[0].raised.team, Some(id("west")));
    assert_eq!(escalations(&mut bench), ["directors 12:00"]);
}

#[test]
fn an_open_exception_follows_its_work_item_to_another_team() {
    let mut bench = waiting();
    bench.on("Mon 10:10", [Fact::ComplexityChanged { is_complex: true }]);
    assert_eq!(bench.exceptions("missing_eta")[0].raised.team, Some(id("east")));
    assert_eq!(escalations(&mut bench), [""; 0]);
}

#[test]
fn a_mistyped_assignee_is_refused() {
    let mut bench = waiting();
    let exception = bench.until(at("Mon 10:10")).exception_id("missing_eta");
    assert_eq!(
        bench.apply(ChangeException(exception, ExceptionChange::AssignTo(id("wess")))).unwrap_err().code(),
        "PERSON_UNKNOWN"
    );
}

#[test]
fn a_second_period_in_the_same_backlog_gets_its_own_warning() {
    let mut bench = waiting();
    (bench.now, bench.read_until) = (at("Mon 11:00"), Some(at("Mon 09:40")));
    bench.wake(super::bench::item());
    let another = StatusChange { service_provider_id: Some(id("8")), ..Status::Assigned.into() };
    bench.late(at("Mon 09:50"), Fact::StatusChanged(another));
    bench.read_until = None;
    assert_eq!(
        notices(bench.until(at("Mon 11:30"))),
        ["wes: Warning: missing_eta on 1 falls due at 2026-03-02 11:50 UTC"]
    );
}

#[test]
fn a_reopened_exception_takes_the_routes_that_came_meanwhile() {
    let mut bench = staffed("");
    bench.on("Mon 08:00", [created(with_provider())]);
    act(&mut bench, "Mon 10:10", ExceptionChange::Solve { reason: "Done".into() });
    bench.publish(&format!("{DEFAULT_RULES}{ROUTES}"), false);
    act(&mut bench, "Mon 11:00", ExceptionChange::Reopen { reason: None });
    assert_eq!(escalations(&mut bench), ["leads 11:30", "directors 13:00"]);
}

#[test]
fn a_release_after_an_outage_starts_only_its_own_levels_again() {
    let mut bench = waiting();
    act(&mut bench, "Mon 10:10", ExceptionChange::Claim { take_over: false });
    (bench.now, bench.serving_since) = (at("Mon 16:00"), at("Mon 16:00"));
    act(&mut bench, "Mon 16:10", ExceptionChange::Release);
    assert_eq!(escalations(&mut bench), ["directors 16:15", "leads 16:40"]);
}

#[test]
fn a_critical_items_business_hours_escalate_at_night() {
    let mut bench = staffed(&ROUTES.replace("30m", "1bh"));
    bench.on("Mon 20:00", [created(Details { priority: Some(Priority::Critical), ..with_provider() })]);
    assert_eq!(escalations(&mut bench), ["leads 21:30", "directors 22:30"]);
}
