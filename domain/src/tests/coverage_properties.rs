//! Random changes to a request, with decisions and articles by hand, checked against what each approver was asked for.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    approvals::reader,
    bench::{Bench, ITEM, at, id, minutes},
    facts::*,
    rematching::{book, complex, extended},
};
use crate::{
    ArticleId, ArticleStatus, Reference,
    approvals::*,
    directory::RoleCommand,
    proposals::{CallDetails, Change, ChangeProposal, CreateCall, CreateProposal, Participant, Particulars, TimeUnit},
    rules::Value,
};

/// Each is the only member of the role of their name, so their steps may never be bypassed. The role `vacant` has none.
const APPROVERS: [&str; 3] = ["ana", "ben", "cy"];

type Rule = (&'static str, fn(&Asked) -> bool, &'static str);

const RULES: [Rule; 14] = [
    ("article.amount > 5000", |asked| asked.amount > 5000, "ana ben"),
    ("article.amount > 1500", |asked| asked.amount > 1500, "ana"),
    ("article.notToExceed > 3000", |asked| asked.cap > 3000, "ben"),
    ("article.isComplex", |asked| asked.is_complex, "cy vacant ana"),
    ("article.requiresDocument", |asked| asked.has("requiresDocument"), "vacant"),
    ("article.workflow == 'C2Q'", |asked| asked.has("workflow"), "ben vacant"),
    ("has(article.customerId)", |asked| asked.has("customerId"), "cy ben"),
    ("has(article.facilityId)", |asked| asked.has("facilityId"), "ana"),
    ("has(article.timeZone)", |asked| asked.has("timeZone"), "cy"),
    ("has(article.description)", |asked| asked.has("description"), "ben ana"),
    ("has(article.requestedBy)", |asked| asked.requester.is_some(), "ana cy"),
    ("article.priority == 'Critical'", |asked| asked.is_critical, "cy"),
    ("article.serviceProviderId == '8'", |asked| asked.provider == 8, "ben cy"),
    ("has(article.category) && article.amount > 500", |asked| asked.has("category") && asked.amount > 500, "ana cy"),
];

#[derive(Clone, Debug)]
struct Asked {
    amount: u32,
    cap: u32,
    is_complex: bool,
    is_critical: bool,
    provider: u32,
    requester: Option<&'static str>,
    /// The details that can only be filled in.
    given: BTreeSet<&'static str>,
}

impl Asked {
    fn has(&self, detail: &str) -> bool {
        self.given.contains(detail)
    }
}

struct Model {
    rules: Vec<Rule>,
    asked: Asked,
    /// Who approved a step of each article, and what the work item asked for at that moment.
    approvals: BTreeMap<ArticleId, Vec<(&'static str, Asked)>>,
}

impl Model {
    fn route(&self) -> Vec<&'static str> {
        let rule = self.rules.iter().find(|(_, holds, _)| holds(&self.asked));
        rule.map(|(.., roles)| roles.split(' ').collect()).unwrap_or_default()
    }

    fn is_approved(&self) -> bool {
        let reads_cap = self.rules.iter().any(|(when, ..)| when.contains("notToExceed"));
        let covers = |then: &Asked| then.amount >= self.asked.amount && (!reads_cap || then.cap >= self.asked.cap);
        self.approvals.values().any(|given| {
            let has_approved = |role: &&str| given.iter().any(|(by, _)| by == role);
            given.iter().all(|(by, then)| covers(then) && self.asked.requester != Some(by))
                && self.route() != ["vacant"]
                && self.route().iter().all(|role| *role == "vacant" || has_approved(role))
        })
    }
}

fn address(name: &str, random: &mut StdRng) -> String {
    let mut letter = |letter: char| if random.random() { letter.to_ascii_uppercase() } else { letter };
    format!("{name}@example.com").chars().map(&mut letter).collect()
}

fn begin(random: &mut StdRng) -> (Bench, Model) {
    let rules: Vec<_> = RULES.choose_multiple(random, 3).copied().collect();
    let written = book(&Vec::from_iter(rules.iter().map(|(when, _, roles)| (*when, *roles))));
    let mut bench = Bench::with_rules(&written.replace("' }", "', on_empty = 'bypass' }"));
    APPROVERS.iter().for_each(|name| bench.change_role(RoleCommand::Add, name, &address(name, random)));
    let (requester, given) = Default::default();
    let mut asked =
        Asked { amount: 2000, cap: 2000, is_complex: false, is_critical: false, provider: 7, requester, given };
    let details =
        Details { amount: "2000".parse().ok(), not_to_exceed: "2000".parse().ok(), ..filled_in(&mut asked, random) };
    bench.on("Mon 08:00", [created(details)]);
    (bench, Model { rules, asked, approvals: BTreeMap::new() })
}

/// For a creation. A repeated one adds what was unknown.
fn filled_in(asked: &mut Asked, random: &mut StdRng) -> Details {
    if asked.requester.is_none() && random.random() {
        asked.requester = ["rita", "rita", "ana", "cy"].choose(random).copied();
    }
    let details = ["category", "workflow", "customerId", "facilityId", "timeZone", "description", "requiresDocument"];
    asked.given.extend(details.choose(random));
    Details {
        category: asked.has("category").then(|| "Roof".into()),
        workflow: asked.has("workflow").then_some(Workflow::C2Q),
        customer_id: asked.has("customerId").then(|| id("harbor")),
        facility_id: asked.has("facilityId").then(|| id("north")),
        time_zone: "Europe/Berlin".parse().ok().filter(|_| asked.has("timeZone")),
        description: asked.has("description").then(|| "Leak".into()),
        requires_document: asked.has("requiresDocument"),
        requested_by: asked.requester.map(|name| id(&address(name, random))),
        ..with_provider()
    }
}

fn change(asked: &mut Asked, random: &mut StdRng) -> Fact {
    match random.random_range(0..8) {
        6 | 7 => created(filled_in(asked, random)),
        0 | 1 => {
            asked.amount = *[100, 1000, 1800, 2000, 4000, 9000].choose(random).unwrap();
            priced(&asked.amount.to_string())
        }
        2 => {
            asked.cap += 700;
            extended(&asked.cap.to_string(), "700")
        }
        3 => {
            asked.is_complex ^= true;
            complex(asked.is_complex)
        }
        4 => {
            asked.is_critical ^= true;
            priority(if asked.is_critical { Priority::Critical } else { Priority::Low })
        }
        _ => {
            asked.provider = 15 - asked.provider;
            let service_provider_id = Some(id(&asked.provider.to_string()));
            Fact::StatusChanged(StatusChange { service_provider_id, ..Status::Assigned.into() })
        }
    }
}

fn act(bench: &mut Bench, model: &mut Model, random: &mut StdRng) {
    bench.now += minutes(1);
    let articles = bench.all::<Article>();
    let chosen = articles.iter().filter(|(_, article)| article.is_live()).collect::<Vec<_>>().choose(random).copied();
    match (random.random_range(0..10), chosen) {
        (0..=2, _) => bench.late(bench.now, change(&mut model.asked, random)),
        (3, _) => {
            let submission = Submission {
                object_type: *[1, 1, 3].choose(random).unwrap(),
                references: vec![Reference::to_work_item(&id(ITEM))],
                attributes: [
                    ("amount".into(), Value::Number(id("1"))),
                    ("category".into(), Value::Text("Roof".into())),
                ]
                .into(),
                parties: APPROVERS.choose_multiple(random, 1).map(|name| id(&address(name, random))).collect(),
                ..Submission::default()
            };
            bench.ask(&reader("sue"), SubmitArticle(submission)).ok();
        }
        (4, Some((article, _))) => {
            bench.ask(&reader("sue"), CancelArticle { id: *article, reason: None }).ok();
        }
        (_, Some((article, state))) => {
            for (step, name) in (1..=3).flat_map(|step| APPROVERS.map(|name| (step, name))) {
                let (by, decision) = (
                    reader(&address(name, random)),
                    if random.random_bool(0.1) { Decision::Deny } else { Decision::Authorize },
                );
                let (request, events) = (
                    FinishStep {
                        step: StepId { article: *article, number: step },
                        decision,
                        comment: None,
                        amount: None,
                    },
                    bench.events.len(),
                );
                if bench.ask(&by, request).is_ok() && bench.events.len() > events {
                    let is_party = state.submission.parties.iter().any(|party| party.starts_with(name));
                    assert!(Some(name) != model.asked.requester && !is_party, "{name} approved their own request");
                    let approval = (decision == Decision::Authorize).then(|| (name, model.asked.clone()));
                    model.approvals.entry(*article).or_default().extend(approval);
                    break;
                }
            }
        }
        _ => {}
    }
}

#[test]
fn no_work_item_is_authorized_for_more_than_was_approved() {
    let mut seen = BTreeSet::new();
    for seed in 0..100 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (mut bench, mut model) = begin(random);
        for turn in 0..50 {
            act(&mut bench, &mut model, random);
            let standing = bench.standing();
            let is_right = match standing {
                Some(ArticleStatus::Authorized) => model.is_approved(),
                Some(ArticleStatus::Pending | ArticleStatus::Held | ArticleStatus::Denied) => true,
                _ => model.route().is_empty(),
            };
            assert!(
                is_right,
                "seed {seed}, turn {turn}: {standing:?} for {:?} after {:?}",
                model.asked, model.approvals
            );
        }
        seen.extend(bench.events.iter().map(|new| new.event.event_type()));
    }
    for kind in
        ["ArticleExceeded", "ArticleReinstated", "ArticleRevised", "ArticleWithdrawn", "StepBlocked", "StepBypassed"]
    {
        assert!(seen.contains(kind), "no run had {kind}");
    }
}

/// A proposal of Pat's with co-proposers, its own article, and one that Pat submits by hand.
fn members(names: &[&str], random: &mut StdRng) -> Option<Vec<Participant>> {
    let member = |name: &&str| {
        let (first_name, last_name, email) = Default::default();
        Participant { id: id(&address(name, random)), first_name, last_name, email }
    };
    Some(names.iter().map(member).collect())
}

/// Returns whether some of the co-proposers joined only after the article by hand had been submitted.
fn propose(bench: &mut Bench, co_proposers: &[&str], random: &mut StdRng) -> bool {
    let (title, description, cycle_starts_at, cycle_ends_at) = Default::default();
    let (opens_at, closes_at, time_unit) = (at("Mon 00:00"), at("Fri 00:00"), TimeUnit::Day);
    let details = CallDetails {
        short_code: id("c"),
        title,
        description,
        opens_at,
        closes_at,
        cycle_starts_at,
        cycle_ends_at,
        time_unit,
    };
    let call = bench.ask(&reader("admin"), CreateCall(details)).unwrap();
    let first = random.random_range(0..=co_proposers.len());
    let particulars = Particulars {
        title: Some("Ice".into()),
        r#abstract: Some("Cold".into()),
        members: members(&co_proposers[..first], random),
        ..Particulars::default()
    };
    let pk = bench.ask(&reader("pat"), CreateProposal(call, particulars)).unwrap();
    let references = vec![id(&format!("UserOffice~~proposals:pk~~{pk}"))];
    let submission = Submission { object_type: 3, references, ..Submission::default() };
    bench.ask(&reader("pat"), SubmitArticle(submission)).unwrap();
    let all = Particulars { members: members(co_proposers, random), ..Particulars::default() };
    for change in [Change::Updated(all.into()), Change::Submitted {}] {
        bench.ask(&reader("pat"), ChangeProposal(pk, change)).unwrap();
    }
    first < co_proposers.len()
}

#[test]
fn an_article_about_a_proposal_is_authorized_only_if_no_approver_is_among_its_people() {
    let rule = book(&[("true", "ana ben")]).replace("' }", "', on_empty = 'bypass' }");
    let rules = Bench::with_rules(&["= 2\n", "= 3\n"].map(|object_type| rule.replace("= 1\n", object_type)).concat());
    for seed in 0..30 {
        let (random, mut bench) = (&mut StdRng::seed_from_u64(seed), rules.clone());
        APPROVERS.iter().for_each(|name| bench.change_role(RoleCommand::Add, name, &address(name, random)));
        let co_proposers = Vec::from_iter(APPROVERS.into_iter().filter(|_| random.random_bool(0.3)));
        let started_over = propose(&mut bench, &co_proposers, random);
        let articles =
            BTreeSet::from_iter(bench.events.iter().filter_map(|new| new.event.of::<Article>().map(|(id, _)| *id)));
        for (article, (step, name)) in articles.iter().flat_map(|id| [(*id, (1, "ana")), (*id, (2, "ben"))]) {
            let (by, decision) = (reader(&address(name, random)), Decision::Authorize);
            let request = FinishStep { step: StepId { article, number: step }, decision, comment: None, amount: None };
            bench.ask(&by, request).ok();
        }
        let authorized = bench.events.iter().filter(|new| {
            matches!(new.event.of::<Article>(), Some((_, ArticleEvent::Finished(how))) if how.status == ArticleStatus::Authorized)
        });
        let expected = if co_proposers.iter().all(|name| *name == "cy") { 2 } else { 0 };
        assert_eq!(
            (articles.len(), authorized.count()),
            (2 + usize::from(started_over), expected),
            "seed {seed}: {co_proposers:?}"
        );
    }
}
