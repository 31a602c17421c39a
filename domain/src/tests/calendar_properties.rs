//! Due times agree with a model that looks at the wall clock minute by minute.

use std::collections::BTreeSet;

use jiff::{Timestamp, ToSpan, Zoned, civil::Date};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    bench::{Bench, minutes},
    facts::*,
};

/// Each with a day shortly before its clocks change.
const ZONES: [(&str, &str); 5] = [
    ("America/New_York", "2026-03-05"),
    ("America/New_York", "2026-10-29"),
    ("Europe/Berlin", "2026-03-26"),
    ("Australia/Lord_Howe", "2026-04-02"),
    ("Asia/Kolkata", "2026-06-01"),
];
const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

struct Model {
    /// Minutes of the day.
    shifts: [Vec<(i64, i64)>; 7],
    holidays: BTreeSet<Date>,
    critical_round_the_clock: bool,
    /// Business minutes, for Normal and for Critical.
    targets: [i64; 2],
}

impl Model {
    fn random(random: &mut StdRng, first_day: Date) -> Self {
        // Shifts span the hours in which clocks change, but no wall clock says when one begins there.
        let time =
            |random: &mut StdRng| 30 * *[0, 1].into_iter().chain(8..48).collect::<Vec<_>>().choose(random).unwrap();
        let shifts = std::array::from_fn(|day| {
            (0..random.random_range(usize::from(day == 2)..3)).map(|_| (time(random), time(random))).collect()
        });
        let holidays = (0..3).map(|_| first_day + random.random_range(0..9).days()).collect();
        Self {
            shifts,
            holidays,
            critical_round_the_clock: random.random(),
            targets: [random.random_range(60..2400), random.random_range(30..900)],
        }
    }

    fn book(&self, zone: &str) -> String {
        let shift = |(opens, closes): &(i64, i64)| {
            format!("{:02}:{:02}-{:02}:{:02}", opens / 60, opens % 60, closes / 60, closes % 60)
        };
        let hours = std::iter::zip(DAYS, &self.shifts)
            .map(|(day, shifts)| format!("{day} = {:?}", Vec::from_iter(shifts.iter().map(shift))));
        let [usual, critical] = self.targets.map(|target| format!("{}bh {}m", target / 60, target % 60));
        format!(
            "[exceptions.slow]\nwhile = 'item.open'\nsince = 'item.createdAt'\nafter = '1m'\npause = 'item.isComplex'
             [calendars.own]\ntime_zone = '{zone}'\nhours = {{ {} }}\nholidays = {:?}
             [[contracts]]\nname = 'c'\ncalendar = 'own'\ncritical_round_the_clock = {}
             targets.slow = {{ after = '{usual}', after_by_priority.Critical = '{critical}' }}",
            Vec::from_iter(hours).join(", "),
            Vec::from_iter(self.holidays.iter().map(Date::to_string)),
            self.critical_round_the_clock,
        )
    }

    fn is_open(&self, time: &Zoned) -> bool {
        let minute = i64::from(time.hour()) * 60 + i64::from(time.minute());
        let of = |day: Date| {
            self.shifts[day.weekday().to_monday_zero_offset() as usize]
                .iter()
                .filter(move |_| !self.holidays.contains(&day))
        };
        of(time.date()).any(|(opens, closes)| *opens <= minute && (minute < *closes || closes <= opens))
            || of(time.date().yesterday().unwrap()).any(|(opens, closes)| closes <= opens && minute < *closes)
    }

    fn due(&self, mut time: Zoned, facts: &[(Timestamp, Fact)]) -> Timestamp {
        let (mut used, mut is_held, mut is_paused, mut is_critical) = (0, false, false, false);
        loop {
            match facts.iter().find(|(at, _)| *at == time.timestamp()).map(|(_, fact)| fact) {
                Some(Fact::StatusChanged(change)) => is_held = change.status == Status::OnHold,
                Some(Fact::ComplexityChanged { is_complex }) => is_paused = *is_complex,
                Some(Fact::PriorityChanged { priority }) => is_critical = *priority == Priority::Critical,
                _ => {}
            }
            let (target, is_running) = (self.targets[usize::from(is_critical)], !is_held && !is_paused);
            if is_running && used >= target {
                return time.timestamp();
            }
            used += i64::from(is_running && (self.is_open(&time) || (is_critical && self.critical_round_the_clock)));
            time += minutes(1);
            if is_running && used >= target {
                return time.timestamp();
            }
        }
    }
}

#[test]
fn a_due_time_is_the_models_over_random_calendars_holds_and_clock_changes() {
    for seed in 0..150 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (zone, first_day) = ZONES.choose(random).map(|(zone, day)| (*zone, day.parse::<Date>().unwrap())).unwrap();
        let (model, start) =
            (Model::random(random, first_day), first_day.in_tz(zone).unwrap() + minutes(random.random_range(0..4000)));
        let changes = [
            status(Status::OnHold),
            Fact::ComplexityChanged { is_complex: true },
            priority(Priority::Critical),
            priority(Priority::Normal),
            status(Status::Resumed),
            Fact::ComplexityChanged { is_complex: false },
        ];
        let mut chosen =
            Vec::from_iter((0..random.random_range(0..12)).map(|_| changes.choose(random).unwrap().clone()));
        chosen.extend_from_slice(&changes[4..]);
        let mut time = start.timestamp();
        let facts = Vec::from_iter(chosen.into_iter().map(|fact| {
            time += minutes(random.random_range(1..700));
            (time, fact)
        }));

        let mut bench = Bench::new();
        bench.publish(&model.book(zone), false);
        for (time, fact) in [(start.timestamp(), created(Details::default()))].into_iter().chain(facts.clone()) {
            bench.until(time).late(time, fact);
        }
        let due = model.due(start, &facts);
        let raised =
            Vec::from_iter(bench.until(due + minutes(1)).exceptions("slow").into_iter().map(|one| one.raised.due_at));
        assert_eq!(raised, [due], "seed {seed}: {}", model.book(zone));
    }
}
