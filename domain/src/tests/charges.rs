//! The articles of extensions and bids.

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    approvals::{reader, requested},
    bench::{Bench, ITEM, id, minutes},
    facts::*,
};
use crate::{
    ArticleStatus as Is, DEFAULT_RULES, Reference,
    approvals::{Decision::*, *},
    directory::RoleCommand,
    kernel::Source,
};

const UNAUTHORIZED: &str = "approved_without_authorization";

fn rules(when: &str) -> String {
    let rule = |(kind, object_type)| {
        format!(
            "[[approvals]]\nname = '{kind}'\nobject_type = {object_type}\nopened_by = '{kind}'\nwhen = '{when}'\nsteps = [{{ role = 'finance' }}]\n"
        )
    };
    [("extension", 3), ("bid", 4)].map(rule).concat()
}

fn staffed(when: &str) -> Bench {
    let mut bench = Bench::with_rules(&rules(when));
    bench.change_role(RoleCommand::Add, "finance", "fay");
    bench
}

fn under_way() -> Bench {
    let mut bench = staffed("article.amount > 5000");
    bench.on("Mon 08:00", [requested("100")]);
    bench
}

pub fn extended(extension: &str, status: ExtensionStatus, amount: &str) -> Fact {
    Fact::ExtensionChanged { extension_id: id(extension), status, amount: amount.parse().ok() }
}

fn asked(extension: &str, amount: &str) -> Fact {
    extended(extension, ExtensionStatus::Created, amount)
}

fn approved(extension: &str, amount: &str) -> Fact {
    extended(extension, ExtensionStatus::Approved, amount)
}

fn offered(status: BidStatus, amount: &str) -> Fact {
    Fact::BidStatusChanged { bid_id: id("b"), status, amount: amount.parse().ok() }
}

#[test]
fn each_opens_its_own_article_at_its_own_amount_and_a_withdrawal_cancels_only_that() {
    let mut bench = under_way();
    bench.on(
        "Mon 09:00",
        [asked("1", "6000"), asked("2", "7000"), asked("3", "10"), offered(BidStatus::Received, "8000")],
    );
    let shown = |(_, one): (_, Article)| {
        format!("{} {} {}", one.submission.object_type, one.submission.references[1], one.amount().unwrap())
    };
    let expected = ["3 TELS~~extensions:id~~1 6000", "3 TELS~~extensions:id~~2 7000", "4 TELS~~bids:id~~b 8000"];
    assert_eq!(Vec::from_iter(bench.all().into_iter().map(shown)), expected);
    bench.on("Mon 10:00", [extended("1", ExtensionStatus::Declined, ""), offered(BidStatus::Cancelled, "")]);
    assert_eq!(
        (bench.statuses(), approval_status(&bench.state())),
        (vec![Is::Cancelled, Is::Pending, Is::Cancelled], None)
    );
}

#[test]
fn a_changed_bid_is_matched_again() {
    let modified = |amount: &str| Fact::BidModified { bid_id: id("b"), amount: amount.parse().ok() };
    let mut bench = under_way();
    assert_eq!(
        bench.on("Mon 09:00", [offered(BidStatus::Requested, ""), offered(BidStatus::Received, "4000")]).statuses(),
        []
    );
    bench.on("Mon 09:10", [modified("9000")]).finish(1, "fay", Authorize).unwrap();
    assert_eq!(
        bench.on("Mon 09:20", [modified("8000"), offered(BidStatus::SentToCustomer, "")]).statuses(),
        [Is::Authorized]
    );
    assert_eq!(
        bench.on("Mon 09:30", [offered(BidStatus::Approved, ""), modified("9001")]).statuses(),
        [Is::Authorized, Is::Pending]
    );
    assert_eq!(bench.open(UNAUTHORIZED), [true]);
}

#[test]
fn an_approval_elsewhere_is_an_exception_until_docket_authorizes_it() {
    let mut bench = under_way();
    assert_eq!(
        bench.on("Mon 09:00", [asked("1", "6000"), approved("1", ""), approved("1", "")]).open(UNAUTHORIZED),
        [true]
    );
    bench.finish(1, "fay", Authorize).unwrap();
    assert_eq!(bench.open(UNAUTHORIZED), [false]);
}

#[test]
fn it_is_one_after_a_denial_for_more_than_was_authorized_and_without_a_request() {
    for (decision, amount, raised) in [(Authorize, "6000", 0), (Authorize, "6001", 1), (Deny, "", 1), (Deny, "10", 0)] {
        let mut bench = under_way();
        bench.on("Mon 09:00", [asked("1", "6000")]).finish(1, "fay", decision).unwrap();
        assert_eq!(
            bench.on("Mon 10:00", [approved("1", amount)]).open(UNAUTHORIZED).len(),
            raised,
            "{decision} {amount}"
        );
    }
    assert_eq!(under_way().on("Mon 09:00", [offered(BidStatus::Approved, "9000")]).open(UNAUTHORIZED), [true]);
    assert_eq!(staffed("true").on("Mon 08:00", [approved("1", "9"), requested("100")]).open(UNAUTHORIZED), [true]);
}

#[test]
fn an_extensions_own_approval_is_no_change_of_the_cap_that_it_was_authorized_on() {
    let mut bench = staffed("article.amount > article.notToExceed");
    bench.on(
        "Mon 08:00",
        [created(Details { not_to_exceed: "1000".parse().ok(), ..with_provider() }), asked("1", "6000")],
    );
    bench.finish(1, "fay", Authorize).unwrap();
    assert_eq!(
        (bench.on("Mon 09:00", [approved("1", "")]).statuses(), bench.open(UNAUTHORIZED)),
        (vec![Is::Authorized], vec![])
    );
}

#[test]
fn new_rules_and_an_archive_raise_nothing_about_what_was_approved_before() {
    let mut bench = Bench::new();
    bench.on("Mon 08:00", [requested("100"), approved("1", "9000")]);
    bench.publish(&format!("{DEFAULT_RULES}{}", rules("article.isComplex || article.amount > 1")), false);
    assert_eq!(bench.on("Mon 09:00", [Fact::ComplexityChanged { is_complex: true }]).statuses(), []);

    let mut bench = staffed("true");
    bench.source = Source::Import;
    bench.on("Mon 08:00", [requested("100"), approved("1", "9000"), asked("2", "9000")]);
    bench.source = Source::Docket;
    bench.wake(super::bench::item());
    assert_eq!((bench.statuses(), bench.open(UNAUTHORIZED)), (vec![Is::Pending], vec![]));
}

#[test]
fn nobody_submits_an_article_that_poses_as_an_extensions() {
    let references = vec![Reference::to_work_item(&id(ITEM)), id("tels~~Extensions:ID~~1")];
    let refusal = under_way()
        .ask(&reader("sue"), SubmitArticle(Submission { object_type: 3, references, ..Submission::default() }));
    assert_eq!(refusal.unwrap_err().code(), "INVALID_INPUT");
}

#[test]
fn an_archives_outcome_for_the_work_item_does_not_decide_an_extension() {
    let mut bench = under_way();
    bench.on("Mon 09:00", [asked("1", "6000")]).source = Source::Import;
    let heading = ArticleHeading { id: 7.into(), object_type: 1, references: vec![Reference::to_work_item(&id(ITEM))] };
    bench.apply(ReportArticle(heading.id, ArticleReport::Finished { heading, status: Is::Authorized })).unwrap();
    assert_eq!(bench.statuses(), [Is::Authorized, Is::Pending]);
}

/// What the test has said of an extension or a bid, and what was authorized of it.
#[derive(Clone, Copy, Default)]
struct Said {
    is_asked: bool,
    is_approved: bool,
    is_withdrawn: bool,
    amount: Option<u32>,
    authorized: Option<u32>,
}

impl Said {
    fn lacks_authorization(&self) -> bool {
        self.is_asked
            && !self.is_withdrawn
            && self.amount.is_none_or(|amount| amount > 5000 && Some(amount) > self.authorized)
    }

    /// `action` asks for it, approves it or withdraws it.
    fn tell(&mut self, name: &str, action: usize, amount: Option<u32>) -> Fact {
        let text = amount.map(|amount| amount.to_string()).unwrap_or_default();
        if name.starts_with('e') && action == 0 && (self.is_approved || self.is_withdrawn) {
            // A decided extension is not created again.
            self.amount = self.amount.or(amount);
        } else {
            *self = Self {
                is_asked: true,
                is_approved: action == 1,
                is_withdrawn: action == 2,
                amount: amount.or(self.amount),
                ..*self
            };
        }
        if name.starts_with('e') {
            return extended(
                name,
                [ExtensionStatus::Created, ExtensionStatus::Approved, ExtensionStatus::Declined][action],
                &text,
            );
        }
        let status = [BidStatus::Received, BidStatus::Approved, BidStatus::Cancelled][action];
        Fact::BidStatusChanged { bid_id: id(name), status, amount: text.parse().ok() }
    }
}

#[test]
fn whatever_is_said_of_several_charges_none_is_approved_unnoticed_or_authorized_for_more() {
    const NAMES: [&str; 3] = ["e1", "e2", "b1"];
    let (start, mut raised, mut authorized) = (under_way(), 0, 0);
    for seed in 0..120 {
        let (random, mut bench, mut said, mut is_cancelled) =
            (&mut StdRng::seed_from_u64(seed), start.clone(), [Said::default(); 3], false);
        let live = |bench: &Bench, name: &str| {
            let mut all = bench
                .all::<Article>()
                .into_iter()
                .filter(|(_, one)| one.is_live() && *one.submission.references[1].identifier == *name);
            let first = all.next();
            assert!(all.next().is_none(), "seed {seed}: {name} has two live articles");
            first
        };
        for _ in 0..25 {
            let which = random.random_range(0..3);
            bench.until(bench.now + minutes(1));
            match (random.random_range(0..12), live(&bench, NAMES[which])) {
                (0, _) => {
                    is_cancelled ^= true;
                    bench.late(bench.now, status(if is_cancelled { Status::Cancelled } else { Status::Reopened }));
                }
                (choice @ 1..=5, Some((article, _))) => {
                    let decision = if choice < 4 { Authorize } else { Deny };
                    let finish =
                        FinishStep { step: StepId { article, number: 1 }, decision, comment: None, amount: None };
                    if bench.ask(&reader("fay"), finish).is_ok() && decision == Authorize {
                        said[which].authorized = said[which].authorized.max(said[which].amount);
                        authorized += 1;
                    }
                }
                _ => {
                    let (action, amount) =
                        ([0, 0, 1, 1, 2].choose(random), [None, Some(100), Some(6000), Some(9000)].choose(random));
                    bench.late(bench.now, said[which].tell(NAMES[which], *action.unwrap(), *amount.unwrap()));
                }
            }
            let (lacking, is_open) =
                (said.map(|one| one.lacks_authorization() && !is_cancelled), bench.open(UNAUTHORIZED).contains(&true));
            let is_owed = std::iter::zip(said, lacking).any(|(one, lacks)| lacks && one.is_approved);
            assert!(if is_open { lacking.contains(&true) } else { !is_owed }, "seed {seed}: open is {is_open}");
            for ((name, one), lacks) in NAMES.into_iter().zip(said).zip(lacking) {
                let asking = live(&bench, name).map(|(_, article)| article.amount().map(|amount| amount.to_string()));
                assert!(
                    asking.is_none_or(|amount| lacks && amount == one.amount.map(|amount| amount.to_string())),
                    "seed {seed}: {name}"
                );
            }
            raised += usize::from(is_open);
        }
    }
    assert!(raised > 100 && authorized > 50, "{raised} {authorized}");
}
