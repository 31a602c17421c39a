use std::collections::BTreeSet;

use jiff::Timestamp;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use strum::VariantArray;

use super::{
    bench::{Bench, at, id, item, minutes},
    facts::*,
};
use crate::{ExceptionType, exceptions::TicketException};

fn any<T: VariantArray + Copy>(random: &mut StdRng) -> T {
    *T::VARIANTS.choose(random).unwrap()
}

fn any_fact(random: &mut StdRng, time: Timestamp) -> Fact {
    let key = ["a", "b"].choose(random).unwrap();
    match random.random_range(0..20) {
        0 => priority(any(random)),
        1 | 2 => eta(time + minutes(random.random_range(-60..600))),
        3..=5 => bid(key, any(random)),
        6 => bid_message(key, any(random)),
        7 => bid_modified(key),
        8 => attachment(any(random), random.random()),
        9 => extension(key, any(random)),
        10 => [
            Fact::ProjectAuthorized {},
            Fact::ComplexityChanged { is_complex: random.random() },
            Fact::DocumentationJudged { met: random.random() },
        ]
        .choose(random)
        .unwrap()
        .clone(),
        11 => Fact::NotificationFailed { party: any(random), reason: "No answer".into() },
        12 => Fact::SolveRequested {
            exception_type: id(["missing_eta", "unable_to_notify_customer"].choose(random).unwrap()),
        },
        _ => status(any(random)),
    }
}

/// On a coarse grid, so that some facts occur at the same instant, or at one at which something is due.
fn history(random: &mut StdRng) -> Vec<(Timestamp, Fact)> {
    let details = Details {
        priority: Some(any(random)),
        workflow: Some(any(random)),
        requires_document: random.random(),
        time_zone: "America/Chicago".parse().ok(),
        ..Details::default()
    };
    let mut facts = vec![(at("Mon 09:00"), created(details))];
    for _ in 0..random.random_range(1..16) {
        let time = at("Mon 08:00") + minutes(60 * random.random_range(0..48));
        facts.push((time, any_fact(random, time)));
    }
    facts
}

/// Each fact is given with the time of its arrival.
fn outcome(mut arrivals: Vec<(Timestamp, Timestamp, Fact)>, restarts: bool) -> (ItemState, Vec<ExceptionType>) {
    let mut bench = Bench::new();
    arrivals.sort_by_key(|(arrival, ..)| *arrival);
    for (arrival, occurred_at, fact) in arrivals {
        bench.until(arrival).late(occurred_at, fact);
        if restarts {
            bench.forget(&item());
        }
    }
    let exceptions = bench.until(at("Fri 12:00")).all::<TicketException>().into_iter();
    let mut open: Vec<_> = exceptions.filter(|(_, one)| one.is_open()).map(|(_, one)| one.raised.kind).collect();
    open.sort();
    assert!(open.windows(2).all(|pair| pair[0] != pair[1]), "two of one type are open: {open:?}");
    (bench.item().state().clone(), open)
}

#[test]
fn shuffled_and_repeated_facts_end_in_the_same_state_and_open_exceptions() {
    let mut types_seen = BTreeSet::new();
    for seed in 0..300 {
        let random = &mut StdRng::seed_from_u64(seed);
        let facts = history(random);
        let in_order = outcome(facts.iter().map(|(time, fact)| (*time, *time, fact.clone())).collect(), false);
        // Those of one instant stay together, because only their order tells which came last.
        let mut delayed = vec![];
        for instant in BTreeSet::from_iter(facts.iter().map(|(time, _)| *time)) {
            let arrival = instant + minutes(random.random_range(0..2880));
            let together = Vec::from_iter(facts.iter().filter(|(time, _)| *time == instant));
            for (_, fact) in &together {
                let again = if together.len() > 1 { arrival } else { instant + minutes(random.random_range(0..2880)) };
                let arrivals = [arrival, again].into_iter().take(random.random_range(1..=2));
                delayed.extend(arrivals.map(|arrival| (arrival, instant, fact.clone())));
            }
        }
        assert_eq!(outcome(delayed, seed % 2 == 0), in_order, "seed {seed}: {facts:#?}");
        types_seen.extend(in_order.1);
    }
    assert!(types_seen.len() >= 20, "the histories are too tame: {types_seen:?}");
}
