//! What is kept between facts, to spare going through them all, gives the right values.

use super::{
    approvals::pending,
    bench::{Bench, at, id, item, minutes},
    facts::*,
};
use crate::{ArticleStatus, DEFAULT_RULES, FEATURES, approvals::Decision, backtest::Simulation, kernel::StateCache};

#[test]
fn many_holds_each_move_the_deadline() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(with_provider())]);
    for minute in 0..200 {
        bench
            .until(bench.now + minutes(1))
            .late(at("Mon 08:01") + minutes(minute), status([Status::OnHold, Status::Resumed][minute as usize % 2]));
    }
    assert!(bench.deadlines().contains(&("missing_eta", at("Mon 11:40"))), "{:?}", bench.deadlines());
}

#[test]
fn holds_before_an_eta_do_not_move_what_counts_from_it() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(with_provider()), eta(at("Mon 12:00"))]);
    for (hold, resume) in [("Mon 09:00", "Mon 10:00"), ("Mon 11:00", "Mon 12:30")] {
        bench.on(hold, [status(Status::OnHold)]).on(resume, [status(Status::Resumed)]);
    }
    assert_eq!(bench.deadlines(), [("missed_check_in", at("Mon 14:30"))]);
}

#[test]
fn each_of_many_breaches_has_one_exception_however_often_they_are_judged() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(with_provider())]);
    for visit in 0..40 {
        let time = at("Mon 09:00") + minutes(180 * visit);
        bench.until(time).late(time, status(Status::CheckedIn));
        bench.late(time, status(Status::CheckedOut));
    }
    bench.until(at("Sun 12:00")).forget(&item());
    bench.late(at("Mon 08:30"), priced("10"));
    assert_eq!(bench.open("tech_departed"), [vec![false; 39], vec![true]].concat());
}

#[test]
fn parts_that_are_alike_count_until_the_last_is_gone() {
    let invoice = |name, removed| Fact::AttachmentUpdated {
        attachment_id: id(name),
        removed,
        kind: Some(AttachmentKind::Invoice),
    };
    let parts =
        |name| [invoice(name, false), bid(name, BidStatus::Requested), extension(name, ExtensionStatus::Created)];
    let ends =
        |name| [invoice(name, true), bid(name, BidStatus::Cancelled), extension(name, ExtensionStatus::Approved)];
    let waiting = |bench: &mut Bench| {
        let state = bench.item().state().clone();
        (
            state.has_attachment(AttachmentKind::Invoice),
            state.quoting.oldest_request(),
            state.oldest_undecided_extension(),
        )
    };
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(Details { not_to_exceed: "500.00".parse().ok(), ..with_provider() })]);
    bench.on("Mon 09:00", parts("a").into_iter().chain(parts("b")));
    assert_eq!(waiting(bench.on("Mon 09:10", ends("a"))), (true, Some(at("Mon 09:00")), Some(at("Mon 09:00"))));
    assert_eq!(waiting(bench.on("Mon 09:20", ends("b"))), (false, None, None));

    let cap = |bench: &mut Bench| bench.item().state().not_to_exceed().unwrap().to_string();
    assert_eq!(cap(bench.on("Mon 09:30", ends("b"))), "700.00");
    assert_eq!(cap(bench.on("Mon 09:40", [extension("a", ExtensionStatus::Declined)])), "600.00");
}

#[test]
fn a_backlog_of_very_many_breaches_is_recorded_in_pieces_and_in_order() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(with_provider())]);
    (bench.read_until, bench.now) = (Some(bench.now), bench.now + minutes(180 * 601));
    for visit in 0..600 {
        let time = at("Mon 09:00") + minutes(180 * visit);
        bench.late(time, status(Status::CheckedIn));
        bench.late(time, status(Status::CheckedOut));
    }
    bench.read_until = None;
    bench.wake(item());
    assert_eq!(bench.open("tech_departed"), [false; 500]);
    assert_eq!(bench.until(bench.now).open("tech_departed"), [vec![false; 599], vec![true]].concat());

    let facts = Simulation::facts_among(bench.events.iter().map(|new| &new.event));
    let mut backtest = Simulation::new(DEFAULT_RULES, bench.now, false).unwrap();
    assert_eq!(backtest.run(&item(), &facts).unwrap().exceptions().count(), 600);
}

/// Its step approves on Monday at 12:00. Just before, a late cancellation has come, and is not matched yet.
fn cancelled_at_the_last_moment() -> Bench {
    let mut bench = pending("{ role = 'a', timeout = '4h', on_timeout = 'approve' }", "a:ana");
    bench.reach(1, "ana");
    bench.on("Mon 11:00", (0..=MANY_FACTS).map(|_| Fact::ComplexityChanged { is_complex: false }));
    bench.until(at("Mon 12:00") - jiff::SignedDuration::from_millis(500));
    bench.late(at("Mon 10:00"), status(Status::Cancelled));
    assert_eq!(bench.statuses(), [ArticleStatus::Pending]);
    bench
}

#[test]
fn no_timeout_approves_a_long_item_whose_cancellation_waits_to_be_matched() {
    assert_eq!(cancelled_at_the_last_moment().until(at("Mon 12:01")).statuses(), [ArticleStatus::Cancelled]);
}

#[test]
fn nobody_authorizes_a_long_item_whose_cancellation_waits_to_be_matched() {
    let refusal = cancelled_at_the_last_moment().finish(1, "ana", Decision::Authorize).unwrap_err();
    assert_eq!(refusal.code(), "ARTICLE_FINISHED");
}

#[test]
fn one_that_outweighs_the_cache_is_kept_while_it_is_in_use_and_no_longer() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", (0..200).map(|_| Fact::ComplexityChanged { is_complex: false }));
    let mut cache = StateCache::new(&FEATURES.catalog);
    cache.load(item(), bench.state()).unwrap();
    let mut is_kept_after = |batches| {
        for _ in 0..batches {
            cache.end_batch();
            cache.trim(100);
        }
        cache.state(&item()).is_some()
    };
    assert_eq!((is_kept_after(10), is_kept_after(100)), (true, false));
}
