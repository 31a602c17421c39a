//! The articles of extensions and bids.

use super::{
    approvals::{reader, requested},
    bench::{Bench, ITEM, id},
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
    assert_eq!(bench.on("Mon 09:30", [modified("9001")]).statuses(), [Is::Authorized, Is::Pending]);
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
