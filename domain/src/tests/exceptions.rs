//! Holds, priorities, backlogs, late facts, people's decisions and changed rules.

use super::{
    approvals::reader,
    bench::{Bench, ITEM, at, id},
    facts::{Status::*, *},
};
use crate::{
    DEFAULT_RULES,
    exceptions::{
        ChangeException, ExceptionChange, ExceptionMessage, ExceptionRefusal, ExceptionRequest, Resolution,
        TicketAction, TicketOrder,
    },
};

const SLOW: &str = "
[exceptions.slow]
while = 'item.open'
since = 'item.createdAt'
after = '8h'
after_by_priority = { High = '4h' }
";

fn created_at_eight(more_rules: &str) -> Bench {
    let mut bench = Bench::with_rules(more_rules);
    bench.on("Mon 08:00", [created(with_provider())]);
    bench
}

fn ticket_actions(bench: &Bench, kind: &str) -> Vec<TicketAction> {
    let exception = bench.exception_id(kind);
    bench
        .effects::<TicketOrder>()
        .into_iter()
        .filter(|order| order.exception == exception)
        .map(|order| order.action)
        .collect()
}

fn resolution(bench: &Bench, kind: &str) -> Option<Resolution> {
    bench.exceptions(kind).pop()?.solution.map(|solution| solution.resolution)
}

fn solve_by_hand(bench: &mut Bench, kind: &str) {
    let solve = ChangeException(bench.exception_id(kind), ExceptionChange::Solve { reason: "Called".into() });
    bench.ask(&reader("dana"), solve).unwrap();
}

#[test]
fn time_used_and_time_on_hold_count_as_they_did_when_the_priority_changes() {
    for at_three in [[status(Resumed), priority(Priority::High)], [priority(Priority::High), status(Resumed)]] {
        let mut bench = created_at_eight(SLOW);
        bench.on("Mon 09:00", [status(OnHold)]).on("Mon 15:00", at_three);
        assert_eq!(bench.all::<crate::exceptions::TicketException>().len(), 0);
        assert!(bench.deadlines().contains(&("slow", at("Mon 18:00"))));
        assert_eq!(bench.until(at("Mon 19:00")).exceptions("slow")[0].raised.due_at, at("Mon 18:00"));
    }
}

#[test]
fn a_priority_whose_time_is_already_used_is_due_when_it_is_given() {
    let mut bench = created_at_eight(SLOW);
    bench.on("Mon 14:00", [priority(Priority::High)]);
    assert_eq!(bench.exceptions("slow")[0].raised.due_at, at("Mon 14:00"));
}

#[test]
fn business_hours_count_in_the_items_zone() {
    let mut bench = Bench::with_rules(&SLOW.replace("8h", "2bh"));
    bench.on("Fri 22:00", [created(Details { time_zone: "Central Standard Time".parse().ok(), ..with_provider() })]);
    assert!(bench.deadlines().contains(&("slow", "2026-03-09T14:00:00Z".parse().unwrap())));
}

#[test]
fn the_check_for_an_eta_that_was_moved_changes_nothing() {
    let mut bench = created_at_eight("");
    bench.on("Mon 08:30", [eta(at("Mon 10:00"))]).on("Mon 09:30", [eta(at("Mon 16:00"))]).until(at("Mon 12:00"));
    let (events, check) = (bench.events.len(), id("CheckServiceProviderMissedCheckIn"));
    bench.apply(ExceptionMessage { item: id(ITEM), request: ExceptionRequest::Check(check) }).unwrap();
    assert_eq!((bench.events.len(), bench.deadlines()), (events, vec![("missed_check_in", at("Mon 18:00"))]));
}

#[test]
fn a_backlog_raises_no_false_alarm_and_its_breaches_keep_their_true_times() {
    for (answered, breaches) in [("Mon 09:59", 0), ("Mon 10:00", 0), ("Mon 10:30", 1)] {
        let mut bench = Bench::new();
        bench.now = at("Mon 11:00");
        for (time, fact) in [("Mon 08:00", created(with_provider())), (answered, eta(at("Tue 09:00")))] {
            bench.read_until = Some(at(time));
            bench.late(at(time), fact);
        }
        bench.read_until = None;
        let exceptions = bench.until(at("Mon 12:00")).exceptions("missing_eta");
        let times: Vec<_> = exceptions.into_iter().map(|one| (one.raised.due_at, one.solution.unwrap().at)).collect();
        assert_eq!(times, vec![(at("Mon 10:00"), at(answered)); breaches]);
        assert!(bench.outgoing.is_empty(), "{:?}", bench.outgoing);
    }
}

#[test]
fn a_late_fact_that_shows_it_was_never_due_retracts_an_exception() {
    let mut bench = created_at_eight("");
    bench.until(at("Mon 11:00")).late(at("Mon 09:00"), eta(at("Tue 09:00")));
    assert_eq!(resolution(&bench, "missing_eta"), Some(Resolution::Retracted));
    assert_eq!(
        ticket_actions(&bench, "missing_eta"),
        [TicketAction::Create { priority: Priority::Normal }, TicketAction::Solve]
    );
}

#[test]
fn what_a_person_solved_stays_solved_until_its_condition_ends_and_begins_again() {
    let mut bench = created_at_eight("");
    bench.on("Mon 09:00", [status(Unassigned)]).until(at("Mon 11:00"));
    solve_by_hand(&mut bench, "sp_not_assigned");
    let first = bench.exception_id("sp_not_assigned");
    bench.on("Mon 12:00", [priority(Priority::Critical), status(Unassigned)]).until(at("Tue 08:00"));
    assert_eq!(bench.open("sp_not_assigned"), [false]);

    bench.on("Tue 09:00", [status(Assigned)]).on("Tue 10:00", [status(Unassigned)]).until(at("Tue 11:00"));
    assert_eq!(bench.open("sp_not_assigned"), [false, true]);
    assert_eq!(bench.exceptions("sp_not_assigned")[1].raised.previous, Some(first.clone()));
    let reopen = ChangeException(first, ExceptionChange::Reopen { reason: None });
    assert_eq!(
        bench.ask(&reader("dana"), reopen),
        Err(ExceptionRefusal::AnotherExceptionOpen(bench.exception_id("sp_not_assigned")).into())
    );
}

#[test]
fn a_failed_notification_is_raised_again_only_by_a_later_failure() {
    let failure = || Fact::NotificationFailed { party: Party::Customer, reason: "Mailbox full".into() };
    let mut bench = created_at_eight("");
    bench.on("Mon 08:10", [failure()]).on("Mon 08:20", [failure()]);
    solve_by_hand(&mut bench, "unable_to_notify_customer");
    assert_eq!(bench.on("Mon 08:30", [status(Assigned)]).open("unable_to_notify_customer"), [false]);
    assert_eq!(bench.on("Mon 08:40", [failure()]).open("unable_to_notify_customer"), [false, true]);
    assert!(bench.exceptions("unable_to_notify_customer")[1].raised.comment.ends_with("Mailbox full"));
}

#[test]
fn cancelling_ends_every_deadline_and_exception() {
    let mut bench = created_at_eight("");
    let raise = ExceptionMessage {
        item: id(ITEM),
        request: ExceptionRequest::Raise { kind: id("vip"), subject: None, comment: None },
    };
    bench.apply(raise).unwrap();
    bench.on("Mon 11:00", [status(Cancelled)]);
    assert_eq!(bench.deadlines(), []);
    assert_eq!(["vip", "missing_eta"].map(|kind| resolution(&bench, kind)), [Some(Resolution::Cancelled); 2]);
}

#[test]
fn a_rule_that_reaches_into_the_past_opens_a_ticket_only_with_backfill() {
    for backfill in [false, true] {
        let mut bench = created_at_eight("");
        bench.until(at("Tue 08:00")).publish(&format!("{DEFAULT_RULES}{SLOW}"), backfill);
        assert_eq!(bench.until(at("Tue 09:00")).open("slow"), [true]);
        assert_eq!(ticket_actions(&bench, "slow").len(), usize::from(backfill));

        bench.publish(&format!("{DEFAULT_RULES}{SLOW}active = false"), false);
        assert_eq!(resolution(&bench, "slow"), Some(Resolution::Withdrawn));
    }
}

#[test]
fn an_approved_extension_raises_the_cap_once() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(Details { not_to_exceed: "500.50".parse().ok(), ..with_provider() })]);
    bench.on("Mon 09:00", [extension("a", ExtensionStatus::Created), extension("b", ExtensionStatus::Declined)]);
    bench.on("Mon 09:10", [extension("a", ExtensionStatus::Approved), extension("a", ExtensionStatus::Approved)]);
    assert_eq!(bench.item().state().not_to_exceed(), "600.50".parse().ok());
}

fn solve_by_message(bench: &mut Bench, kind: &str, sent: &str) {
    bench
        .apply_late(ExceptionMessage { item: id(ITEM), request: ExceptionRequest::Solve(id(kind)) }, at(sent))
        .unwrap();
}

#[test]
fn a_solve_message_in_a_backlog_solves_what_was_open_when_it_was_sent() {
    let mut bench = created_at_eight("");
    (bench.now, bench.read_until) = (at("Mon 11:00"), Some(at("Mon 09:00")));
    solve_by_message(&mut bench, "MissingEta", "Mon 10:30");
    bench.read_until = None;
    assert_eq!(resolution(bench.until(at("Mon 11:01")), "missing_eta"), Some(Resolution::ByMessage));
    assert!(bench.outgoing.is_empty(), "{:?}", bench.outgoing);
}

#[test]
fn a_late_solve_message_leaves_a_recurrence_open() {
    let mut bench = created_at_eight("");
    bench.on("Mon 08:10", [eta(at("Mon 09:00"))]).on("Mon 12:00", [eta(at("Mon 13:00"))]).until(at("Mon 16:00"));
    solve_by_message(&mut bench, "missed_check_in", "Mon 11:30");
    assert_eq!(bench.open("missed_check_in"), [false, true]);
}

#[test]
fn one_reopened_after_its_condition_ended_is_solved_with_its_item_or_its_rule() {
    for by_completion in [true, false] {
        let mut bench = created_at_eight(SLOW.replace("item.open", "!has(item.eta)").as_str());
        bench.on("Tue 08:00", [eta(at("Sun 08:00"))]).until(at("Tue 09:00"));
        let reopen = ChangeException(bench.exception_id("slow"), ExceptionChange::Reopen { reason: None });
        bench.ask(&reader("dana"), reopen).unwrap();
        assert_eq!(bench.on("Tue 10:00", [status(CheckedIn)]).open("slow"), [true]);
        match by_completion {
            true => drop(bench.on("Tue 11:00", [status(Completed)])),
            false => bench.publish(DEFAULT_RULES, false),
        }
        assert_eq!(bench.open("slow"), [false]);
    }
}

#[test]
fn what_a_second_raising_says_is_kept_as_a_note() {
    let failure = |reason: &str| Fact::NotificationFailed { party: Party::Customer, reason: reason.into() };
    let mut bench = created_at_eight("");
    bench.on("Mon 08:10", [failure("Mailbox full")]).on("Mon 08:20", [failure("Wrong number"), status(Assigned)]);
    let notes = bench.exceptions("unable_to_notify_customer").remove(0).notes;
    assert_eq!(Vec::from_iter(notes.iter().map(|note| &*note.text)), ["Wrong number"]);
}
