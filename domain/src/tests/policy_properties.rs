//! Random policies and actions. A model that shares no code with Docket says which decisions count, and where the
//! article stands after each action.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    approvals::{reader, requested, rule},
    bench::{Bench, id},
    charges::extended,
    facts::{ExtensionStatus, priced},
};
use crate::{
    ArticleStatus as Is,
    approvals::{Article, Decision, FinishStep, Step, StepId},
    directory::{ImportPeople, Membership, RoleCommand, Roster},
};

type Name = &'static str;

const REQUESTER: Name = "rita";
const PEOPLE: [Name; 8] = ["a", "b", "c", "d", "e", "f", "g", REQUESTER];
const ROLES: [Name; 3] = ["x", "y", "z"];
const AMOUNTS: [u32; 6] = [1000, 2000, 2500, 4000, 6000, 9000];
/// As in [`rule`].
const NEEDS_APPROVAL_ABOVE: u32 = 1500;

#[derive(Clone, Copy, PartialEq)]
struct Term {
    role: Name,
    need: usize,
    veto: bool,
}

#[derive(Clone, Copy)]
struct Vote {
    step: usize,
    by: Name,
    principal: Name,
    is_yes: bool,
}

#[derive(Default)]
struct Model {
    /// Each stage's steps, with the amount above which each applies.
    policy: Vec<Vec<(u32, Term)>>,
    limits: BTreeMap<(Name, Name), Option<u32>>,
    delegations: BTreeSet<(Name, Name)>,
    asked: u32,
    /// Of the article under way.
    amount: Option<u32>,
    votes: Vec<Vote>,
    is_returned: bool,
    is_denied: bool,
}

impl Model {
    fn stages(&self, amount: u32) -> Vec<Vec<Term>> {
        let applying = |stage: &Vec<(u32, Term)>| {
            Vec::from_iter(stage.iter().filter(|(above, _)| amount > *above).map(|(_, term)| *term))
        };
        self.policy.iter().map(applying).filter(|stage| !stage.is_empty()).collect()
    }

    fn lacks(&self, step: usize, term: Term) -> usize {
        term.need - self.votes.iter().filter(|vote| vote.step == step && vote.is_yes).count()
    }

    /// Those whose turn it is, by their numbers.
    fn open_steps(&self) -> Vec<(usize, Term)> {
        let mut numbers = 1..;
        let stages = self.amount.map(|amount| self.stages(amount)).unwrap_or_default().into_iter();
        let numbered =
            stages.map(|stage| Vec::from_iter(stage.into_iter().map(|term| (numbers.next().unwrap(), term))));
        let mut open =
            numbered.map(|stage| Vec::from_iter(stage.into_iter().filter(|(step, term)| self.lacks(*step, *term) > 0)));
        open.find(|stage| !stage.is_empty()).unwrap_or_default()
    }

    fn is_free(&self, person: Name) -> bool {
        person != REQUESTER && self.votes.iter().all(|vote| vote.by != person && vote.principal != person)
    }

    fn members(&self, role: Name) -> Vec<Name> {
        let may = |person: &Name| {
            self.limits.get(&(role, person)).is_some_and(|limit| limit.is_none() || *limit >= self.amount)
        };
        PEOPLE.into_iter().filter(|person| self.is_free(person) && may(person)).collect()
    }

    /// In whose name the person could act on the step now.
    fn principal(&self, step: usize, person: Name) -> Option<(Name, Term)> {
        let (_, term) = self.open_steps().into_iter().find(|(number, _)| *number == step)?;
        let members = self.members(term.role);
        let own = members.iter().find(|member| **member == person);
        let principal = own.or(members.iter().find(|member| self.delegations.contains(&(member, person))))?;
        (self.is_free(person) && !self.is_returned && members.len() >= self.lacks(step, term))
            .then_some((principal, term))
    }

    fn status(&self) -> Option<Is> {
        let open = self.open_steps();
        Some(match () {
            () if self.stages(self.amount?).is_empty() => Is::Held,
            () if self.is_denied => Is::Denied,
            () if self.is_returned => Is::Returned,
            () if open.is_empty() => Is::Authorized,
            () if open.iter().any(|(step, term)| self.members(term.role).len() < self.lacks(*step, *term)) => Is::Held,
            () => Is::Pending,
        })
    }

    fn start_over(&mut self) {
        (self.amount, self.votes, self.is_returned) =
            (Some(self.asked).filter(|asked| *asked > NEEDS_APPROVAL_ABOVE), vec![], false);
    }

    fn ask_for(&mut self, amount: u32) {
        self.asked = amount;
        match self.amount {
            _ if amount <= NEEDS_APPROVAL_ABOVE => self.start_over(),
            _ if self.is_returned => {}
            Some(old) if amount <= old && self.stages(old) == self.stages(amount) => self.amount = Some(amount),
            _ => self.start_over(),
        }
    }

    fn decide(&mut self, step: usize, by: Name, is_yes: bool) {
        let Some((principal, term)) = self.principal(step, by) else { return };
        self.votes.push(Vote { step, by, principal, is_yes });
        self.is_denied =
            !is_yes && (term.need == 1 || term.veto || self.members(term.role).len() < self.lacks(step, term));
    }
}

fn policy(random: &mut StdRng) -> (Vec<Vec<(u32, Term)>>, String) {
    let step = |random: &mut StdRng| {
        let need = *[1, 1, 2, 2, 3].choose(random).unwrap();
        (
            *[0, 0, 3000, 5000].choose(random).unwrap(),
            Term { role: ROLES.choose(random).unwrap(), need, veto: need > 1 && random.random_bool(0.3) },
        )
    };
    let stages = Vec::from_iter(
        (0..random.random_range(1..=2)).map(|_| Vec::from_iter((0..random.random_range(1..=2)).map(|_| step(random)))),
    );
    let written = |(above, Term { role, need, veto }): &(u32, Term)| {
        format!("{{ role = '{role}', need = {need}, veto = {veto}, when = 'article.amount > {above}' }}")
    };
    let written =
        stages.iter().map(|stage| format!("{{ all = [{}] }}", Vec::from_iter(stage.iter().map(written)).join(", ")));
    let written = rule(&Vec::from_iter(written).join(", "));
    (stages, written)
}

fn limit(random: &mut StdRng) -> Option<u32> {
    *[None, None, None, Some(2500), Some(6000)].choose(random).unwrap()
}

fn import_people(bench: &mut Bench, model: &mut Model, random: &mut StdRng) {
    let mut roster = Roster { has_limits: true, ..Roster::default() };
    model.limits.clear();
    for (role, person) in ROLES.into_iter().flat_map(|role| PEOPLE.map(|person| (role, person))) {
        if random.random_bool(0.9) {
            let (limit, region) =
                (limit(random), *[None, None, Some("here"), Some("elsewhere")].choose(random).unwrap());
            model.limits.extend((region != Some("elsewhere")).then_some(((role, person), limit)));
            let member = Membership {
                limit: limit.map(|limit| id(&limit.to_string())),
                region: region.map(id),
                ..Membership::new(id(person), None)
            };
            roster.roles.entry(id(role)).or_default().insert(member);
        }
    }
    bench.apply(ImportPeople { roster, synced: ROLES.map(id).into(), expected: None }).unwrap();
}

fn ask_for(bench: &mut Bench, model: &mut Model, amount: u32, is_extension: bool) {
    let text = &amount.to_string();
    bench.late(bench.now, if is_extension { extended("1", ExtensionStatus::Created, text) } else { priced(text) });
    model.ask_for(amount);
}

/// Returns the code of any refusal.
fn act(bench: &mut Bench, model: &mut Model, random: &mut StdRng, is_extension: bool) -> Option<&'static str> {
    let ([person, other], role) = ([(); 2].map(|()| *PEOPLE.choose(random).unwrap()), *ROLES.choose(random).unwrap());
    let step = model
        .open_steps()
        .choose(random)
        .map(|(step, _)| *step)
        .filter(|_| random.random_bool(0.85))
        .unwrap_or(random.random_range(1..=4));
    match random.random_range(0..40) {
        0 => import_people(bench, model, random),
        1 | 2 => {
            let limit = limit(random);
            bench.change_role(RoleCommand::Remove, role, person);
            bench.limit(role, person, &limit.map(|limit| limit.to_string()).unwrap_or_default());
            model.limits.insert((role, person), limit);
        }
        3 | 4 => {
            bench.change_role(RoleCommand::Remove, role, person);
            model.limits.remove(&(role, person));
        }
        5..=8 if person != other => {
            bench.delegate(person, other);
            model.delegations.insert((person, other));
        }
        choice if choice == 9 || model.amount.is_none() || (choice < 14 && model.is_returned) => {
            ask_for(bench, model, *AMOUNTS.choose(random).unwrap(), is_extension)
        }
        10 | 11 => {
            model.is_returned |= model.principal(step, person).is_some();
            return bench.send_back(step as i32, person).err().map(|refusal| refusal.code());
        }
        14..=22 if model.is_returned => {
            bench.resubmit(REQUESTER).unwrap();
            if model.amount == Some(model.asked) { model.is_returned = false } else { model.start_over() }
        }
        _ => {
            let is_yes = random.random_bool(0.88);
            let shown = if random.random_bool(0.1) { *AMOUNTS.choose(random).unwrap() } else { model.amount.unwrap() };
            if Some(shown) == model.amount {
                model.decide(step, person, is_yes);
            }
            let (step, amount) =
                (StepId { article: bench.last_article(), number: step as i32 }, Some(id(&shown.to_string())));
            let decision = if is_yes { Decision::Authorize } else { Decision::Deny };
            let finish = FinishStep { step, decision, comment: None, amount };
            return bench.ask(&reader(person), finish).err().map(|refusal| refusal.code());
        }
    }
    None
}

#[test]
fn docket_counts_the_same_decisions_and_reaches_the_same_status_as_the_model() {
    let mut seen = BTreeSet::new();
    for seed in 0..150 {
        let (random, is_extension) = (&mut StdRng::seed_from_u64(seed), seed % 3 == 0);
        let (policy, rule) = policy(random);
        let rule = if is_extension {
            rule.replace("object_type = 1", "object_type = 3\nopened_by = 'extension'")
        } else {
            rule
        };
        let (mut bench, mut model) = (
            Bench::with_rules(&format!("[regions]\nhere = ['north']\nelsewhere = ['south']\n{rule}")),
            Model { policy, ..Model::default() },
        );
        import_people(bench.on("Mon 08:00", [requested("1")]), &mut model, random);
        ask_for(&mut bench, &mut model, *AMOUNTS[1..].choose(random).unwrap(), is_extension);
        for action in 0..60 {
            seen.extend(act(&mut bench, &mut model, random, is_extension));
            let (status, articles) =
                (Some(bench.status()).filter(|status| *status != Is::Cancelled), bench.all::<Article>());
            assert_eq!(status, model.status(), "seed {seed}, action {action}");
            assert!(articles.iter().rev().skip(1).all(|(_, one)| one.status() == Is::Cancelled), "seed {seed}");
            let steps = bench
                .all::<Step>()
                .into_iter()
                .filter(|(step, _)| step.article == bench.last_article() && status.is_some());
            let counted = steps.flat_map(|(_, step)| {
                Vec::from_iter(step.verdicts().flat_map(|one| one.by.people()).map(ToString::to_string))
            });
            let mut counted = Vec::from_iter(counted);
            counted.sort();
            let voters = BTreeSet::from_iter(model.votes.iter().flat_map(|vote| [vote.by, vote.principal]));
            assert_eq!(counted, Vec::from_iter(voters), "seed {seed}, action {action}");
            seen.extend(status.map(<&str>::from));
            seen.extend(
                (status == Some(Is::Authorized) && model.votes.iter().any(|vote| vote.by != vote.principal))
                    .then_some("by a delegate"),
            );
            if matches!(status, Some(Is::Authorized | Is::Denied)) {
                break;
            }
        }
    }
    for case in [
        "Authorized",
        "Denied",
        "Held",
        "Returned",
        "by a delegate",
        "OVER_LIMIT",
        "ALREADY_VOTED",
        "ARTICLE_RETURNED",
        "AMOUNT_CHANGED",
    ] {
        assert!(seen.contains(case), "{case} never came up");
    }
}
