//! How a work item's facts are read: equal times, reopening, and a change of provider.

use jiff::Timestamp;

use super::{
    bench::{Bench, at, id, minutes},
    facts::{Status::*, *},
};
use crate::exceptions::TicketException;

fn created_at_eight() -> Bench {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(with_provider())]);
    bench
}

fn due_times(bench: &Bench, rule: &str) -> Vec<Timestamp> {
    bench.exceptions(rule).iter().map(|one| one.raised.due_at).collect()
}

fn after_one_instant(facts: impl IntoIterator<Item = Fact>) -> ItemState {
    created_at_eight().on("Mon 09:00", facts).item().state().clone()
}

#[test]
fn of_two_facts_with_the_same_time_the_later_in_the_queue_wins() {
    for pair in [[Priority::Low, Priority::High], [Priority::High, Priority::Low]] {
        assert_eq!(after_one_instant(pair.map(priority)).priority(), pair[1]);
    }
    for pair in [[Resumed, OnHold], [OnHold, Resumed]] {
        assert_eq!(after_one_instant(pair.map(status)).on_hold, pair[1] == OnHold);
    }
    for pair in [[Assigned, Unassigned], [Unassigned, Assigned], [Reopened, Completed], [Completed, Reopened]] {
        assert_eq!(after_one_instant(pair.map(status)).status, Some(pair[1]));
    }
    for pair in [["900", "100"], ["100", "900"]] {
        assert_eq!(after_one_instant(pair.map(priced)).details.amount, pair[1].parse().ok());
    }
    for removals in [[true, false], [false, true]] {
        let state = after_one_instant(removals.map(|removed| attachment(AttachmentKind::Invoice, removed)));
        assert_eq!(state.has_attachment(AttachmentKind::Invoice), !removals[1]);
    }
}

#[test]
fn a_step_with_the_same_time_as_the_end_leaves_the_work_finished() {
    for end in [WorkDone, Completed, Cancelled] {
        for step in [status(CheckedIn), status(PartsNeeded), status(BidNeeded), eta(at("Mon 10:00"))] {
            let [late, early] = [[status(end), step.clone()], [step.clone(), status(end)]].map(after_one_instant);
            assert_eq!(
                (late.status, &late.visit, &late.quoting),
                (Some(end), &early.visit, &early.quoting),
                "{step:?}"
            );
        }
    }
}

#[test]
fn the_creation_comes_first_among_facts_of_its_time() {
    let mut bench = Bench::new();
    assert!(!bench.on("Mon 08:00", [status(Unassigned), created(with_provider())]).item().state().assigned);
}

#[test]
fn nothing_is_due_before_the_fact_that_began_it() {
    let last_year = "2025-03-02T09:00:00Z".parse().ok();
    let parts = Fact::StatusChanged(StatusChange { parts_expected_at: last_year, ..PartsOrdered.into() });
    for (fact, rule) in [(eta(last_year.unwrap()), "missed_check_in"), (parts, "parts_lead_time_passed")] {
        assert_eq!(due_times(created_at_eight().on("Mon 09:00", [fact]), rule), [at("Mon 09:00")]);
    }
}

fn assigned_to(provider: &str) -> Fact {
    Fact::StatusChanged(StatusChange { service_provider_id: Some(id(provider)), ..Assigned.into() })
}

#[test]
fn reopening_starts_a_new_wait_for_an_eta() {
    for end in [WorkDone, Completed, Cancelled] {
        for visit in
            [vec![], vec![eta(at("Mon 08:20"))], vec![status(CheckedIn)], vec![status(CheckedIn), status(CheckedOut)]]
        {
            let mut bench = created_at_eight();
            bench.on("Mon 08:10", visit).on("Mon 08:30", [status(end)]);
            let reopened = if end == WorkDone { "Mon 09:00" } else { "Sat 09:00" };
            let before = bench.on(reopened, [status(Reopened)]).all::<TicketException>().len();
            let raised = bench.until(at(reopened) + minutes(20 * 60)).all::<TicketException>();
            assert_eq!(
                (before, Vec::from_iter(raised.iter().map(|(_, one)| (&*one.raised.kind, one.raised.due_at)))),
                (
                    0,
                    vec![
                        ("missing_eta", at(reopened) + minutes(120)),
                        ("notify_customer_of_missing_eta", at(reopened) + minutes(240))
                    ]
                )
            );
        }
    }
}

#[test]
fn reopening_what_is_open_changes_nothing() {
    let mut bench = created_at_eight();
    bench.on("Mon 08:10", [eta(at("Mon 15:00"))]).on("Mon 09:00", [status(Reopened)]);
    assert_eq!(bench.deadlines(), [("missed_check_in", at("Mon 17:00"))]);
}

#[test]
fn closed_time_does_not_count() {
    for end in [Completed, Cancelled] {
        let mut bench = Bench::new();
        bench.on("Mon 08:00", [created(Details::default())]).on("Mon 08:40", [status(end)]);
        bench.on("Fri 09:00", [status(Reopened)]).until(at("Fri 10:00"));
        assert_eq!(due_times(&bench, "sp_not_assigned"), [at("Fri 09:20")]);
    }
}

#[test]
fn closed_time_counts_for_a_condition_that_holds_meanwhile() {
    let mut bench =
        Bench::with_rules("[exceptions.bill]\nwhile = '!item.hasInvoice'\nsince = 'item.createdAt'\nafter = '8h'");
    bench
        .on("Mon 08:00", [created(with_provider())])
        .on("Mon 09:00", [status(Completed)])
        .on("Mon 17:00", [status(Reopened)]);
    assert_eq!((due_times(&bench, "bill"), bench.open("bill")), (vec![at("Mon 16:00")], vec![true]));
}

#[test]
fn the_next_provider_is_asked_for_an_eta_and_does_not_answer_for_the_last_ones() {
    for first in [
        eta(at("Mon 12:00")),
        status(CheckedIn),
        status(CheckedOut),
        status(Assigned),
        status(PartsNeeded),
        status(PartsOrdered),
    ] {
        for taken_off in [vec![status(Unassigned)], vec![]] {
            let mut bench = created_at_eight();
            bench.on("Mon 08:30", [first.clone()]).on("Mon 09:00", taken_off).on("Mon 09:30", [assigned_to("b")]);
            assert_eq!(bench.item().state().visit.standing_eta(), None);
            let raised = bench.until(at("Tue 09:00")).all::<TicketException>();
            let kinds = Vec::from_iter(raised.iter().map(|(_, one)| &*one.raised.kind));
            assert_eq!(kinds, ["missing_eta", "notify_customer_of_missing_eta"], "{first:?}");
            assert_eq!(due_times(&bench, "missing_eta"), [at("Mon 11:30")], "{first:?}");
        }
    }
}

#[test]
fn the_customer_hears_of_a_missing_eta_however_many_providers_were_asked() {
    let mut bench = created_at_eight();
    bench.on("Mon 09:30", [assigned_to("b")]).on("Mon 11:00", [assigned_to("c")]).until(at("Mon 12:30"));
    assert_eq!(due_times(&bench, "notify_customer_of_missing_eta"), [at("Mon 12:00")]);
    assert_eq!(due_times(&bench, "missing_eta"), []);
}

#[test]
fn the_first_provider_or_the_same_one_again_starts_no_new_count() {
    let mut bench = Bench::new();
    bench
        .on("Mon 08:00", [created(Details::default())])
        .on("Mon 08:30", [assigned_to("a")])
        .on("Mon 09:00", [assigned_to("a")]);
    assert_eq!(due_times(bench.until(at("Mon 11:00")), "missing_eta"), [at("Mon 10:00")]);
}

#[test]
fn a_lapsed_eta_counts_again_only_if_it_is_given_as_an_eta() {
    for (how, deadline) in
        [(EtaProvided, ("missed_check_in", at("Mon 17:00"))), (Assigned, ("missing_eta", at("Mon 11:00")))]
    {
        let mut bench = created_at_eight();
        bench.on("Mon 08:30", [eta(at("Mon 15:00"))]).on("Mon 09:00", [assigned_to("b")]);
        bench.on("Mon 09:10", [Fact::StatusChanged(StatusChange { eta: Some(at("Mon 15:00")), ..how.into() })]);
        assert!(bench.deadlines().contains(&deadline), "{:?}", bench.deadlines());
    }
}

#[test]
fn nobody_is_asked_for_an_eta_for_work_that_is_done() {
    let mut bench = created_at_eight();
    bench.on("Mon 08:30", [status(CheckedIn), status(WorkDone)]).on("Mon 09:00", [assigned_to("b")]);
    assert_eq!(due_times(bench.until(at("Mon 20:00")), "missing_eta"), []);
}

#[test]
fn a_lowered_priority_leaves_a_raised_exception_open() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(Details { priority: Some(Priority::Critical), ..with_provider() })]);
    bench.on("Mon 08:45", [priority(Priority::Low)]);
    assert_eq!((due_times(&bench, "missing_eta"), bench.open("missing_eta")), (vec![at("Mon 08:30")], vec![true]));
}

#[test]
fn late_news_that_the_last_provider_has_left_does_not_remove_the_next() {
    let left = Fact::StatusChanged(StatusChange { service_provider_id: Some(id("a")), ..Unassigned.into() });
    let state = after_one_instant([assigned_to("a"), assigned_to("b"), left]);
    assert_eq!((state.assigned, state.details.service_provider_id), (true, Some(id("b"))));
}

#[test]
fn a_guid_names_one_provider_or_extension_in_any_letter_case() {
    let (lower, upper) = ("6f9619ff-8b86-d011-b42d-00c04fc964ff", "6F9619FF-8B86-D011-B42D-00C04FC964FF");
    let state = after_one_instant([
        assigned_to(lower),
        eta(at("Mon 12:00")),
        assigned_to(upper),
        extension(lower, ExtensionStatus::Created),
        extension(upper, ExtensionStatus::Approved),
    ]);
    assert_eq!((state.visit.standing_eta(), state.oldest_undecided_extension()), (Some(at("Mon 12:00")), None));
}

#[test]
fn an_exception_that_a_changed_rule_dates_later_stays_open() {
    let mut bench = Bench::new();
    bench.publish(&crate::DEFAULT_RULES.replace("item.providerEtaNeededAt", "item.etaNeededAt"), false);
    bench.on("Mon 08:00", [created(with_provider())]).on("Mon 11:00", [assigned_to("b")]).until(at("Tue 08:00"));
    bench.publish(crate::DEFAULT_RULES, false);
    assert_eq!((bench.open("missing_eta"), due_times(&bench, "missing_eta")), (vec![true], vec![at("Mon 13:00")]));
}
