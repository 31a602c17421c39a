//! Random commands, removals and timeouts, checked against a model that knows only what the test did.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    approvals::{requested, rule},
    bench::{Bench, id, minutes},
    facts::priced,
};
use crate::{
    ArticleStatus,
    approvals::*,
    directory::{ChangePerson, PersonChange, RoleCommand},
};

const PEOPLE: [&str; 5] = ["ana", "ben", "cy", "dee", "rita"];
const ROLES: [&str; 3] = ["a", "b", "c"];

struct Planned {
    roles: Vec<&'static str>,
    on_timeout: &'static str,
    on_empty: &'static str,
    need: usize,
}

#[derive(Default)]
struct Model {
    members: BTreeSet<(&'static str, &'static str)>,
    /// Those whose limit allows nothing. They are not among the members.
    limited: BTreeSet<(&'static str, &'static str)>,
    /// Principal, delegate and end.
    delegations: Vec<(&'static str, &'static str, Timestamp)>,
    authorized: BTreeSet<(StepId, &'static str)>,
    notified: BTreeSet<(StepId, &'static str)>,
    bypassed: BTreeSet<StepId>,
}

impl Model {
    fn check_new_bypasses(&mut self, bench: &Bench, plan: &[Planned]) {
        let steps = bench.all::<Step>();
        for (id, _) in steps.iter().filter(|(_, step)| step.status == StepStatus::Bypassed) {
            let verdicts =
                steps.iter().filter(|(other, _)| other.article == id.article).flat_map(|(_, step)| step.verdicts());
            let spent: Vec<_> =
                verdicts.flat_map(|verdict| verdict.by.on_behalf_of.iter().chain([&verdict.by.person])).collect();
            let is_free = |person: &str| spent.iter().all(|other| ***other != *person);
            let eligible = self
                .members
                .union(&self.limited)
                .find(|(role, person)| plan[id.number as usize - 1].roles.contains(role) && is_free(person));
            assert!(
                !self.bypassed.insert(*id) || eligible.is_none(),
                "{id} was bypassed although there was {eligible:?}"
            );
        }
    }

    fn may_decide(&self, person: &'static str, step: &Planned, now: Timestamp) -> bool {
        let is_member =
            |person| person != "rita" && step.roles.iter().any(|role| self.members.contains(&(role, person)));
        let stands_in =
            self.delegations.iter().any(|&(from, to, until)| to == person && now < until && is_member(from));
        person != "rita" && (is_member(person) || stands_in)
    }
}

fn plan(random: &mut StdRng) -> (Vec<Planned>, String) {
    let (mut plan, mut written) = (vec![], vec![]);
    for _ in 0..random.random_range(1..=3) {
        let on_timeout = *["expire", "approve", "approve", "deny", "escalate"].choose(random).unwrap();
        let count = if on_timeout == "escalate" { 2 } else { random.random_range(1..=2) };
        let roles: Vec<_> = ROLES.choose_multiple(random, count).copied().collect();
        let on_empty = *["hold", "bypass"].choose(random).unwrap();
        let fallback = roles.get(1).map(|role| format!(", fallback_role = '{role}'")).unwrap_or_default();
        let need = *[1, 1, 2].choose(random).unwrap();
        written.push(format!(
            "{{ role = '{}', need = {need}, timeout = '4h', on_timeout = '{on_timeout}', on_empty = '{on_empty}'{fallback} }}",
            roles[0]
        ));
        plan.push(Planned { roles, on_timeout, on_empty, need });
    }
    let steps = written.join(", ");
    (plan, rule(&if random.random_bool(0.3) { format!("{{ all = [{steps}] }}") } else { steps }))
}

fn act(bench: &mut Bench, model: &mut Model, plan: &[Planned], random: &mut StdRng) {
    let (role, person) = (*ROLES.choose(random).unwrap(), *PEOPLE.choose(random).unwrap());
    let number = random.random_range(1..=plan.len());
    let step = StepId { article: bench.all::<Article>().pop().unwrap().0, number: number as i32 };
    match random.random_range(0..27) {
        0..=3 => {
            bench.limit(role, person, "");
            model.members.insert((role, person));
            model.limited.remove(&(role, person));
        }
        4..=7 => {
            bench.change_role(RoleCommand::Remove, role, person);
            model.members.remove(&(role, person));
            model.limited.remove(&(role, person));
        }
        24 => {
            bench.limit(role, person, "1");
            model.members.remove(&(role, person));
            model.limited.insert((role, person));
        }
        25 => drop(bench.send_back(step.number, person)),
        26 => drop(bench.resubmit("rita")),
        8 => {
            let (to, until) = (*PEOPLE.choose(random).unwrap(), bench.now + minutes(120));
            let delegation = ChangePerson {
                person: id(person),
                change: PersonChange::Delegate { to: id(to), role: None, from: None, until },
            };
            model.delegations.extend(bench.apply(delegation).map(|()| (person, to, until)));
        }
        9 | 10 => drop(bench.until(bench.now + minutes(random.random_range(30..300)))),
        11 | 14 | 15 => {
            let some = PEOPLE
                .choose_multiple(random, 3)
                .filter(|person| model.may_decide(person, &plan[number - 1], bench.now));
            for person in Vec::from_iter(some) {
                bench.reach(step.number, person);
                model.notified.insert((step, person));
            }
        }
        12 => {
            let heading = ArticleHeading { id: step.article, object_type: 1, references: vec![] };
            bench.on_article(ArticleReport::Finished { heading, status: ArticleStatus::Authorized }).unwrap();
            bench.on_article(ArticleReport::Evaluate).unwrap();
        }
        13 => bench.late(bench.now, priced(&random.random_range(1600..4000).to_string())),
        _ if bench.finish(step.number, person, Decision::Authorize).is_ok()
            && !model.authorized.contains(&(step, person)) =>
        {
            assert!(model.may_decide(person, &plan[number - 1], bench.now), "{person} was not eligible for {step}");
            let twice = model.authorized.iter().any(|(other, by)| other.article == step.article && *by == person);
            assert!(!twice, "{person} decided two steps");
            model.authorized.insert((step, person));
        }
        _ => {}
    }
}

#[test]
fn nothing_is_authorized_without_an_eligible_persons_decision_or_a_rule_that_says_so() {
    let mut ways = BTreeSet::new();
    for seed in 0..200 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (plan, rule) = plan(random);
        let (mut bench, mut model) = (Bench::with_rules(&rule), Model::default());
        model.check_new_bypasses(bench.on("Mon 08:00", [requested("2000")]), &plan);
        for _ in 0..60 {
            act(&mut bench, &mut model, &plan, random);
            model.check_new_bypasses(&bench, &plan);
        }

        let steps: BTreeMap<_, _> = bench.all::<Step>().into_iter().collect();
        let authorized =
            bench.all::<Article>().into_iter().filter(|(_, one)| one.status() == ArticleStatus::Authorized);
        for (article, _) in authorized {
            let way = |(number, planned): (i32, &Planned)| {
                let id = StepId { article, number };
                let count = |people: &BTreeSet<(StepId, _)>| people.iter().filter(|(step, _)| *step == id).count();
                match steps[&id].status {
                    StepStatus::Authorized if count(&model.authorized) == planned.need => {
                        if planned.need > 1 {
                            "vote"
                        } else {
                            "decision"
                        }
                    }
                    StepStatus::Authorized
                        if planned.on_timeout == "approve"
                            && count(&(&model.notified | &model.authorized)) >= planned.need =>
                    {
                        "timeout"
                    }
                    StepStatus::Bypassed if planned.on_empty == "bypass" => "bypass",
                    other => panic!("seed {seed}: step {id} is {other} for no reason"),
                }
            };
            let used: Vec<_> = (1..).zip(&plan).map(way).collect();
            assert!(used.iter().any(|way| *way != "bypass"), "seed {seed}: every step was bypassed");
            ways.extend(used);
        }
    }
    assert_eq!(ways, ["bypass", "decision", "timeout", "vote"].into());
}
