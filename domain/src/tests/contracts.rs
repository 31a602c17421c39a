//! Calendars, contracts and pauses.

use super::{
    bench::{Bench, ITEM, at, id},
    facts::*,
};
use crate::{
    DEFAULT_RULES, RULE_READER,
    approvals::Step,
    exceptions::{Resolution, TicketOrder, Verdict, WhyNot, why_not},
    rules::Rules,
};

pub const HARBOR: &str = r#"
[calendars.harbor]
time_zone = "America/New_York"
hours = { Mon-Fri = ["08:00-12:00", "13:00-17:00"], Sat = ["09:00-11:00"] }

[[contracts]]
name = "harbor gold"
customers = ["harbor", 7]
calendar = "harbor"
targets = { missing_eta = "4bh", notify_customer_of_missing_eta = "off" }
"#;

pub fn of_customer(customer: &str) -> Details {
    Details { customer_id: Some(id(customer)), ..with_provider() }
}

fn rules(more: &str) -> Rules {
    RULE_READER.parse(&format!("{DEFAULT_RULES}{more}")).unwrap()
}

fn explained(bench: &Bench, more: &str, rule: &str) -> WhyNot {
    why_not(&id(ITEM), bench.state_from_events(), &rules(more), &id(rule), bench.now).unwrap()
}

fn due(more: &str, time: &str, details: Details) -> String {
    let mut bench = Bench::with_rules(more);
    bench
        .on(time, [created(details)])
        .deadlines()
        .into_iter()
        .find(|(name, _)| *name == "missing_eta")
        .unwrap()
        .1
        .to_string()
}

#[test]
fn four_business_hours_from_friday_afternoon_end_on_monday_after_the_clocks_change() {
    let in_tokyo = Details { time_zone: Some(id("Asia/Tokyo")), ..of_customer("harbor") };
    assert_eq!(due(HARBOR, "Fri 21:00", in_tokyo), "2026-03-09T13:00:00Z");
    assert_eq!(due(HARBOR, "Fri 21:00", of_customer("7")), "2026-03-09T13:00:00Z");
    assert_eq!(due(HARBOR, "Fri 21:00", of_customer("other")), "2026-03-06T23:00:00Z");
}

#[test]
fn the_first_contract_applies_whose_customer_condition_and_period_all_fit() {
    let contract =
        |name, keys: &str| format!("[[contracts]]\nname = '{name}h'\ntargets.missing_eta = '{name}h'\n{keys}\n");
    let book = [
        contract(3, "customers = ['a']\nuntil = 2026-03-02"),
        contract(4, "when = \"item.category == 'Roof'\""),
        contract(5, "customers = ['a']\nfrom = '2026-03-04'"),
        contract(6, "customers = ['b']\nwhen = 'item.amount > 10'"),
    ];
    for (day, customer, category, hours) in [
        ("Mon", "a", "Roof", 3),
        ("Tue", "a", "Door", 2),
        ("Wed", "a", "Roof", 4),
        ("Wed", "a", "Door", 5),
        ("Wed", "b", "Door", 2),
    ] {
        let details = Details { category: Some(category.into()), ..of_customer(customer) };
        assert!(
            due(&book.concat(), &format!("{day} 10:00"), details).ends_with(&format!("T1{hours}:00:00Z")),
            "{day} {customer} {category}"
        );
    }
}

#[test]
fn the_exception_and_why_not_name_the_contract_and_its_target() {
    let mut bench = Bench::with_rules(HARBOR);
    bench.on("Mon 13:00", [created(of_customer("harbor"))]);
    assert!(
        explained(&bench, HARBOR, "missing_eta")
            .sentence
            .ends_with("It is under the contract harbor gold with the target 4bh.")
    );
    bench.until(at("Sun 00:00"));
    let sentences = Vec::from_iter(bench.events.iter().map(|new| new.event.sentence())).concat();
    assert!(
        sentences.contains("raised as missing_eta under the contract harbor gold with the target 4bh: No ETA for 1"),
        "{sentences}"
    );
    assert_eq!(explained(&bench, HARBOR, "notify_customer_of_missing_eta").verdict, Verdict::OffByContract);
    assert_eq!(bench.open("notify_customer_of_missing_eta"), [false; 0]);
}

#[test]
fn a_change_of_contract_neither_undoes_a_breach_nor_makes_one_in_the_past() {
    let book = |target| format!("[[contracts]]\nname = 'c'\nwhen = 'item.isComplex'\ntargets.missing_eta = '{target}'");
    for (target, changed_at, due_at) in
        [("9h", "Mon 11:00", "Mon 10:00"), ("9h", "Mon 09:00", "Mon 17:00"), ("10m", "Mon 09:00", "Mon 09:00")]
    {
        let mut bench = Bench::with_rules(&book(target));
        bench
            .on("Mon 08:00", [created(with_provider())])
            .on(changed_at, [Fact::ComplexityChanged { is_complex: true }]);
        let raised = bench.on("Tue 08:00", [priority(Priority::Low)]).exceptions("missing_eta");
        assert_eq!(
            Vec::from_iter(raised.iter().map(|one| (one.raised.due_at, one.is_open()))),
            [(at(due_at), true)],
            "{target} {changed_at}"
        );
    }
}

#[test]
fn a_new_contract_opens_no_ticket_about_the_past_and_withdraws_what_it_switches_off() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [created(of_customer("a"))]).until(at("Mon 09:00"));
    bench.publish(&format!("{DEFAULT_RULES}[[contracts]]\nname = 'c'\ntargets.missing_eta = '10m'"), false);
    assert_eq!(
        (bench.until(at("Mon 09:30")).open("missing_eta"), bench.effects::<TicketOrder>().len()),
        (vec![true], 0)
    );
    bench.publish(&format!("{DEFAULT_RULES}[[contracts]]\nname = 'c'\ntargets.missing_eta = 'off'"), false);
    assert_eq!(bench.exceptions("missing_eta")[0].solution.as_ref().unwrap().resolution, Resolution::Withdrawn);
}

#[test]
fn why_not_names_a_pause_that_holds() {
    let rule =
        "[exceptions.slow]\nwhile = 'item.open'\nsince = 'item.createdAt'\nafter = '8h'\npause = 'item.isComplex'";
    let mut bench = Bench::with_rules(rule);
    bench
        .on("Mon 08:00", [created(with_provider())])
        .on("Mon 09:00", [Fact::ComplexityChanged { is_complex: true }])
        .until(at("Fri 00:00"));
    assert!(explained(&bench, rule, "slow").sentence.ends_with("so does its pause: item.isComplex"));
    assert_eq!(bench.open("missing_eta"), [true]);
}

#[test]
fn an_approvals_business_hours_are_the_contracts() {
    let rule =
        "[[approvals]]\nname = 'all'\nobject_type = 1\nwhen = 'true'\nsteps = [{ role = 'west', timeout = '4bh' }]";
    let mut bench = super::teams::staffed(&format!("{HARBOR}{rule}"));
    bench.on("Fri 21:00", [created(of_customer("harbor"))]);
    assert_eq!(bench.all::<Step>()[0].1.timer.unwrap().due_at.to_string(), "2026-03-09T13:00:00Z");
}

#[test]
fn a_diff_says_which_contract_and_calendar_changed_and_only_their_rules_count_as_changed() {
    let (old, new) = (rules(HARBOR), rules(&HARBOR.replace("4bh", "2bh")));
    assert_eq!(new.changes_from(&old), ["changes the contract harbor gold (missing_eta from 4bh to 2bh)"]);
    assert_eq!(new.changed_since(&old), ["[[contracts]]", "missing_eta@7", "missing_eta@harbor"].map(id::<crate::Id>));
    let new = rules(&HARBOR.replace(r#""09:00-11:00"] }"#, "'09:00-12:00'] }\nholidays = [2027-01-01]"));
    assert_eq!(new.changes_from(&old), ["changes the calendar harbor (hours on Saturday, new holiday 2027-01-01)"]);
}

#[test]
fn a_mistake_in_a_contract_a_calendar_or_a_route_is_named_with_its_line() {
    let book = format!("{DEFAULT_RULES}{HARBOR}{}", super::teams::ROUTES);
    for (right, wrong, cause) in [
        (r#"{ missing_eta = "4bh""#, r#"{ missing_etaa = "4bh""#, "did you mean missing_eta?"),
        (r#"eta = "4bh""#, r#"eta = "4 business days""#, "is not a length of time"),
        (r#"eta = "4bh""#, r#"eta = { after_by_priority = { Urgent = "1h" } }"#, "Critical"),
        (r#"calendar = "harbor""#, r#"calendar = "port""#, "there is no [calendars.port]"),
        (r#"["harbor", 7]"#, "[]", "name a customer"),
        ("Sat = ", "Fri = ", "Friday is given twice"),
        ("13:00-17:00", "1pm-5pm", "is not a time of day"),
        (r#""75%""#, "0.75", "write a share"),
        ("exception.type", "exception.kind", "`exception` is unknown"),
        (r#"unless = "solved""#, r#"unless = "done""#, "Claimed"),
    ] {
        let line = 1 + book[..book.find(right).unwrap()].matches('\n').count();
        let mistake = RULE_READER.parse(&book.replacen(right, wrong, 1)).expect_err(wrong);
        assert!(mistake.line == line && mistake.cause.contains(cause), "{wrong}: {mistake}");
    }
}

#[test]
fn a_missed_target_keeps_its_time_when_its_contract_comes_back() {
    let mut bench = Bench::with_rules("[[contracts]]\nname = 'c'\nwhen = 'item.isComplex'\ntargets.missing_eta = '9h'");
    bench.on("Mon 08:00", [created(with_provider())]).on("Mon 11:00", [Fact::ComplexityChanged { is_complex: true }]);
    bench.on("Mon 12:00", [Fact::ComplexityChanged { is_complex: false }]).on("Mon 13:00", [priority(Priority::Low)]);
    assert_eq!(Vec::from_iter(bench.exceptions("missing_eta").iter().map(|one| one.raised.due_at)), [at("Mon 10:00")]);
}

#[test]
fn one_customers_new_contract_takes_no_ticket_from_another_whose_breach_is_in_a_backlog() {
    for (customer, tickets) in [("other", 1), ("harbor", 0)] {
        let mut bench = Bench::new();
        bench.on("Mon 08:00", [created(of_customer(customer))]);
        (bench.now, bench.read_until) = (at("Mon 10:30"), Some(at("Mon 09:00")));
        let contract = "[[contracts]]\nname = 'c'\ncustomers = ['harbor']\ntargets.missing_eta = '1h'";
        bench.publish(&format!("{DEFAULT_RULES}{contract}"), false);
        bench.read_until = None;
        assert_eq!(bench.until(at("Mon 10:31")).effects::<TicketOrder>().len(), tickets, "{customer}");
    }
}

#[test]
fn a_contract_that_an_earlier_one_hides_is_refused() {
    let renewal = |keys| {
        RULE_READER.parse(&format!("{DEFAULT_RULES}{HARBOR}[[contracts]]\nname = 'new'\nfrom = 2027-01-01\n{keys}"))
    };
    assert!(renewal("customers = ['harbor']").unwrap_err().cause.ends_with("put it above the contract harbor gold"));
    assert!(renewal("customers = ['harbor', 'hill']").is_ok() && renewal("").is_ok());
}
