//! What an approval covers when its work item changes, or someone submits or cancels an article by hand.

use super::{
    approvals::{pending, reader, requested, rule},
    bench::{Bench, ITEM, at, id, item},
    facts::*,
};
use crate::{
    ArticleId, ArticleStatus as Is, ArticleStatus, DEFAULT_RULES, Reference, Refusal,
    approvals::{Decision::*, *},
    directory::{ChangePerson, Contact, PersonChange, RoleCommand},
    kernel::Source,
    rules::Value,
    upgrade::Upgrade,
};

/// Each rule is its condition and its roles. Everyone is the only member of the role of their name.
pub fn book(rules: &[(&str, &str)]) -> String {
    let one = |(when, roles): &(&str, &str)| {
        let steps: Vec<_> = roles.split_whitespace().map(|role| format!("{{ role = '{role}' }}")).collect();
        rule(&steps.join(", ")).replace("'article.amount > 1500'", &format!("\"{when}\""))
    };
    rules.iter().map(one).collect()
}

pub fn under(rules: &str) -> Bench {
    let mut bench = Bench::with_rules(rules);
    ["ana", "ben", "cy"].iter().for_each(|name| bench.change_role(RoleCommand::Add, name, name));
    bench
}

pub fn complex(is_complex: bool) -> Fact {
    Fact::ComplexityChanged { is_complex }
}

pub fn extended(extension: &str, amount: &str) -> Fact {
    Fact::ExtensionChanged {
        extension_id: id(extension),
        status: ExtensionStatus::Approved,
        amount: amount.parse().ok(),
    }
}

fn capped(cap: &str) -> Fact {
    created(Details { amount: "100".parse().ok(), not_to_exceed: cap.parse().ok(), ..with_provider() })
}

impl Bench {
    pub fn standing(&self) -> Option<ArticleStatus> {
        approval_status(&self.state())
    }

    pub fn after(&mut self, fact: Fact) -> Option<ArticleStatus> {
        self.now += super::bench::minutes(1);
        self.late(self.now, fact);
        self.standing()
    }

    fn approved_by(&mut self, people: &str) -> &mut Self {
        (1..).zip(people.split(' ')).for_each(|(step, person)| self.finish(step, person, Authorize).unwrap());
        self
    }

    pub fn submit_by_hand(&mut self, object_type: i32, attributes: &[(&str, Value)]) -> Result<(), Refusal> {
        let submission = Submission {
            object_type,
            references: vec![Reference::to_work_item(&id(ITEM))],
            attributes: attributes.iter().map(|(name, value)| ((*name).into(), value.clone())).collect(),
            ..Submission::default()
        };
        self.ask(&reader("sue"), SubmitArticle(submission)).map(drop)
    }

    pub fn cancel(&mut self, by: &str) -> Result<(), Refusal> {
        self.ask(&reader(by), CancelArticle { id: self.last_article(), reason: None }).map(drop)
    }
}

#[test]
fn a_raised_cap_needs_fresh_approval_if_the_rules_read_it() {
    let mut bench = under(&book(&[("article.notToExceed > 1500", "ana")]));
    bench.on("Mon 08:00", [capped("2000")]).approved_by("ana");
    assert_eq!(bench.after(extended("1", "50000")), Some(Is::Pending));
    assert_eq!(
        (bench.after(extended("2", "1")), bench.statuses()),
        (Some(Is::Pending), vec![Is::Authorized, Is::Cancelled, Is::Pending])
    );
    bench.finish(1, "ana", Deny).unwrap();
    assert_eq!(bench.standing(), Some(Is::Denied));
}

#[test]
fn an_item_that_comes_to_match_a_rule_gets_an_article() {
    for (when, change) in [
        ("article.isComplex", complex(true)),
        ("article.priority == 'Low'", priority(Priority::Low)),
        ("article.requiresDocument", Fact::DocumentationJudged { met: false }),
        ("!has(article.serviceProviderId)", status(Status::Unassigned)),
        ("has(article.category)", created(Details { category: Some("Roof".into()), ..Details::default() })),
        ("article.notToExceed > 500", extended("1", "1")),
    ] {
        let mut bench = under(&book(&[(when, "ana")]));
        assert_eq!((bench.after(capped("500")), bench.after(change)), (None, Some(Is::Pending)), "{when}");
    }
}

#[test]
fn a_change_that_the_rules_do_not_read_reopens_nothing() {
    let changes = || [complex(true), priority(Priority::Critical), extended("1", "50000"), status(Status::Unassigned)];
    let mut bench = under(&book(&[("article.amount > 50", "ana")]));
    assert_eq!(bench.on("Mon 08:00", [capped("500")]).on("Mon 08:10", changes()).statuses(), [Is::Pending]);
    assert_eq!(bench.approved_by("ana").on("Mon 08:20", [complex(false)]).statuses(), [Is::Authorized]);

    let mut older_than_the_rule = under("");
    older_than_the_rule.on("Mon 08:00", [capped("500")]).until(at("Mon 08:05"));
    older_than_the_rule.publish(&format!("{DEFAULT_RULES}{}", book(&[("article.amount > 50", "ana")])), false);
    assert_eq!(older_than_the_rule.on("Mon 08:10", changes()).statuses(), []);
}

#[test]
fn a_change_that_leads_to_the_same_route_keeps_the_article_and_its_outcome() {
    for (decision, then) in [(None, Is::Pending), (Some(Authorize), Is::Authorized), (Some(Deny), Is::Denied)] {
        let mut bench = under(&book(&[("article.amount > 1500 && article.priority != 'Low'", "ana")]));
        bench.after(requested("2000"));
        decision.into_iter().for_each(|decision| bench.finish(1, "ana", decision).unwrap());
        assert_eq!((bench.after(priority(Priority::High)), bench.statuses()), (Some(then), vec![then]));
    }
}

#[test]
fn an_approval_covers_another_route_only_if_each_of_its_roles_approved() {
    let rules = book(&[
        ("article.isComplex", "ana cy"),
        ("article.amount > 5000", "ana ben"),
        ("article.amount > 1500", "ana"),
        ("article.amount > 500", "cy"),
    ]);
    let mut bench = under(&rules);
    bench.on("Mon 08:00", [requested("9000")]).approved_by("ana ben");
    let changes = [priced("2000"), priced("600"), priced("9000"), complex(true), complex(false), priced("20")];
    let expected = [Is::Authorized, Is::Pending, Is::Authorized, Is::Pending, Is::Authorized, Is::Authorized];
    assert_eq!(changes.map(|change| bench.after(change)), expected.map(Some));
}

#[test]
fn a_bypassed_step_approved_nothing_for_another_route() {
    let rules =
        book(&[("article.isComplex", "safety")]) + &rule("{ role = 'ana' }, { role = 'safety', on_empty = 'bypass' }");
    let mut bench = under(&rules);
    assert_eq!(bench.on("Mon 08:00", [requested("2000")]).approved_by("ana").standing(), Some(Is::Authorized));
    assert_eq!(bench.after(complex(true)), Some(Is::Held));
}

#[test]
fn an_approver_who_turns_out_to_be_the_requester_has_approved_nothing() {
    for approvers in ["ana", "ana ben"] {
        let mut bench = under(&book(&[("true", "ana ben")]));
        bench.on("Mon 08:00", [capped("500")]).approved_by(approvers);
        assert_eq!(
            bench.after(created(Details { requested_by: Some(id("ana")), ..Details::default() })),
            Some(Is::Held)
        );
    }
}

#[test]
fn a_request_that_is_back_within_an_earlier_approval_asks_nobody() {
    let mut bench = pending("{ role = 'a' }", "a:ana");
    bench.approved_by("ana").after(priced("9000"));
    assert_eq!(
        (bench.after(priced("2000")), bench.statuses()),
        (Some(Is::Authorized), vec![Is::Authorized, Is::Cancelled])
    );
}

#[test]
fn reopened_work_asks_again_after_a_denial() {
    let mut bench = pending("{ role = 'a' }", "a:ana");
    bench.finish(1, "ana", Deny).unwrap();
    assert_eq!(
        [Status::Cancelled, Status::Reopened].map(|to| bench.after(status(to))),
        [Is::Denied, Is::Pending].map(Some)
    );
}

#[test]
fn a_late_change_to_a_very_long_work_item_is_matched_with_its_review() {
    let mut bench = under(&book(&[("article.isComplex", "ana")]));
    bench.on("Mon 08:00", [capped("500")]).on("Mon 08:30", vec![status(Status::Assigned); 1100]);
    bench.late(at("Mon 08:10"), complex(true));
    assert_eq!(bench.until(at("Mon 08:31")).standing(), Some(Is::Pending));
}

#[test]
fn an_article_by_hand_neither_hides_nor_undoes_an_outcome() {
    for (decision, outcome) in [(Authorize, Is::Authorized), (Deny, Is::Denied)] {
        let mut bench = pending("{ role = 'a' }", "a:ana");
        bench.finish(1, "ana", decision).unwrap();
        bench.until(at("Mon 09:00")).submit_by_hand(1, &[]).unwrap();
        assert_eq!(bench.standing(), Some(if decision == Deny { Is::Pending } else { Is::Authorized }));
        bench.cancel("sue").unwrap();
        assert_eq!((bench.standing(), bench.statuses()), (Some(outcome), vec![outcome, Is::Cancelled]));
        bench.submit_by_hand(1, &[]).unwrap();
        bench.finish(1, "ana", Deny).unwrap();
        assert_eq!(bench.standing(), Some(outcome));
    }
}

#[test]
fn cancelling_an_article_that_stood_in_for_a_required_one_opens_that() {
    for by in ["sue", "admin"] {
        let mut bench = under(&book(&[("article.amount > 1500", "ana")]));
        bench.on("Mon 08:00", [requested("20")]).submit_by_hand(1, &[]).unwrap();
        bench.after(priced("9000"));
        assert_eq!(bench.cancel("rita"), Err(ApprovalRefusal::NotTheSubmitter.into()));
        bench.cancel(by).unwrap();
        assert_eq!((bench.standing(), bench.statuses()), (Some(Is::Pending), vec![Is::Cancelled, Is::Pending]));
        assert_eq!(bench.cancel("sue"), Err(ApprovalRefusal::NotTheSubmitter.into()));
    }
}

#[test]
fn what_an_administrator_cancelled_is_asked_again_only_when_the_request_changes() {
    let mut bench = under(&book(&[("article.amount > 1500 && article.priority != 'Low'", "ana")]));
    bench.on("Mon 08:00", [requested("2000")]).cancel("admin").unwrap();
    assert_eq!(
        [priority(Priority::High), priced("2100")].map(|change| bench.after(change)),
        [Is::Cancelled, Is::Pending].map(Some)
    );
}

#[test]
fn a_submitted_attribute_cannot_choose_the_route_of_a_work_item() {
    for (when, then) in [
        ("has(article.category) && article.category == 'Small'", Is::Pending),
        ("article.category == 'Small'", Is::Held),
    ] {
        let mut bench = under(&book(&[(when, ""), ("article.amount > 1500", "ana")]));
        bench.submit_by_hand(1, &[("category", Value::Text("Small".into()))]).unwrap();
        assert_eq!(bench.after(requested("9000")), Some(then), "{when}");
    }
}

#[test]
fn only_object_type_1_takes_its_amount_from_the_work_item() {
    let mut bench = under(&book(&[("article.amount > 5000", "ana")]).replace("= 1\n", "= 3\n"));
    let change = Contact { email: Some("ana@example.com".into()), ..Contact::default() };
    bench.apply(ChangePerson { person: id("ana"), change: PersonChange::Contact(change) }).unwrap();
    bench.on("Mon 08:00", [requested("2000")]).submit_by_hand(3, &[("amount", Value::Number(id("40000")))]).unwrap();
    assert!(bench.effects::<Notification>().iter().any(|to| to.body.contains("Amount: 40000")));
    assert_eq!((bench.after(priced("90000")), bench.statuses()), (None, vec![Is::Pending]));

    bench.approved_by("ana").submit_by_hand(3, &[]).unwrap();
    assert_eq!(bench.held_because(), Some(HoldCause::RulesUndecidable));
}

#[test]
fn another_systems_authorization_covers_only_the_amount_of_its_time() {
    let mut bench = under("");
    bench.after(requested("2000"));
    bench.apply(announced(Is::Authorized)).unwrap();
    bench.submit_by_hand(1, &[]).unwrap();
    assert_eq!(bench.standing(), Some(Is::Authorized));
    bench.cancel("sue").unwrap();
    assert_eq!([priced("1900"), priced("2001")].map(|change| bench.after(change)), [Some(Is::Authorized), None]);
}

#[test]
fn a_step_that_was_bypassed_approves_no_other_route() {
    let rules = book(&[("article.isComplex", "safety"), ("article.amount > 1500", "ana safety")]);
    let mut bench = under(&rules.replace("'safety'", "'safety', on_empty = 'bypass'"));
    assert_eq!(bench.on("Mon 08:00", [requested("2000")]).approved_by("ana").standing(), Some(Is::Authorized));
    bench.change_role(RoleCommand::Add, "safety", "sal");
    assert_eq!(bench.after(complex(true)), Some(Is::Pending));
}

fn announced(status: Is) -> ReportArticle {
    let heading =
        ArticleHeading { id: ArticleId(7), object_type: 1, references: vec![Reference::to_work_item(&id(ITEM))] };
    ReportArticle(ArticleId(7), ArticleReport::Finished { heading, status })
}

#[test]
fn an_article_by_hand_neither_hides_nor_lifts_another_systems_outcome() {
    for outcome in [Is::Authorized, Is::Denied] {
        let mut bench = under("");
        bench.on("Mon 08:00", [requested("2000")]).apply(announced(outcome)).unwrap();
        let small = ("has(article.category) && article.category == 'Small'", "");
        let rules = book(&[small, ("article.amount > 1500", "ana")][..if outcome == Is::Denied { 1 } else { 2 }]);
        bench.until(at("Mon 09:00")).publish(&format!("{DEFAULT_RULES}{rules}"), false);
        bench.submit_by_hand(1, &[("category", Value::Text("Small".into()))]).unwrap();
        assert_eq!(bench.standing(), Some(outcome));
        bench.cancel("sue").unwrap();
        assert_eq!((bench.standing(), bench.statuses()), (Some(outcome), vec![Is::Cancelled]));
    }
}

#[test]
fn the_upgrade_starts_an_article_over_whose_step_was_bypassed_because_of_its_requester() {
    let mut bench =
        under(&book(&[("article.amount > 1500", "safety ana")]).replace("'safety'", "'safety', on_empty = 'bypass'"));
    // What format 1 made of a role whose only member is the requester.
    bench.on("Mon 08:00", [requested("2000")]).change_role(RoleCommand::Add, "safety", "rita");
    bench.source = Source::Upgrade;
    for _ in 0..2 {
        bench.apply(Upgrade::Subject(item())).unwrap();
        assert_eq!(bench.statuses(), [Is::Cancelled, Is::Held]);
    }
}
