//! Which articles are made, who decides them, and what time and removals do.

use super::{
    bench::{Bench, ITEM, at, id},
    facts::*,
};
use crate::{
    ArticleId, ArticleStatus as Is, ArticleStatus, Asker, Channel, DEFAULT_RULES, NotificationOutcome, Reference,
    Refusal, Scope,
    approvals::{Decision::*, *},
    directory::{ChangePerson, ChangeRole, Contact, Membership, PersonChange, RoleCommand},
    rules::Value,
};

pub fn rule(steps: &str) -> String {
    format!("[[approvals]]\nname = 'large'\nobject_type = 1\nwhen = 'article.amount > 1500'\nsteps = [{steps}]\n")
}

pub fn reader(person: &str) -> Asker {
    Asker::new(
        id(person),
        [Scope::Read, Scope::Dispatch, Scope::Approve, Scope::Submit]
            .into_iter()
            .chain((person == "admin").then_some(Scope::Admin)),
    )
}

pub fn requested(amount: &str) -> Fact {
    let (requested_by, facility_id) = (Some(id("rita")), Some(id("north")));
    created(Details { amount: amount.parse().ok(), requested_by, facility_id, ..with_provider() })
}

/// Article `FIRST_OWN_ID`, submitted on Monday at 08:00. Members are `role:person`.
pub fn pending(steps: &str, members: &str) -> Bench {
    let mut bench = Bench::with_rules(&rule(steps));
    for (role, person) in members.split_whitespace().filter_map(|member| member.split_once(':')) {
        bench.change_role(RoleCommand::Add, role, person);
    }
    bench.on("Mon 08:00", [requested("2000")]);
    bench
}

impl Bench {
    pub fn change_role(&mut self, change: fn(Membership) -> RoleCommand, role: &str, person: &str) {
        let command = change(Membership::new(id(person), None));
        self.apply(ChangeRole { role: id(role), change: command, announce: true }).unwrap();
    }

    pub fn last_article(&self) -> ArticleId {
        self.all::<Article>().pop().unwrap().0
    }

    pub fn on_article(&mut self, report: ArticleReport) -> Result<(), Refusal> {
        self.apply(ReportArticle(self.last_article(), report))
    }

    pub fn finish(&mut self, number: i32, by: &str, decision: Decision) -> Result<(), Refusal> {
        let step = StepId { article: self.last_article(), number };
        self.ask(&reader(by), FinishStep { step, decision, comment: None, amount: None }).map(drop)
    }

    pub fn reach(&mut self, step: i32, person: &str) {
        let (person, channel) = (id(person), Some(Channel::Email));
        let outcome = NotificationOutcome {
            article_id: ArticleId(0),
            step: Some(step),
            person,
            channel,
            delivered: true,
            reason: None,
        };
        self.on_article(ArticleReport::Notified { references: vec![], outcome, by_docket: true }).unwrap();
    }

    pub fn statuses(&self) -> Vec<ArticleStatus> {
        self.all::<Article>().iter().map(|(_, article)| article.status()).collect()
    }

    pub fn held_because(&self) -> Option<HoldCause> {
        let cause = self.all::<Article>().pop()?.1.hold.map(|hold| hold.cause);
        assert_eq!(self.open("approval_blocked").contains(&true), cause.is_some());
        cause
    }

    pub fn step(&self, number: usize) -> Step {
        self.all::<Step>().remove(number - 1).1
    }

    pub fn assignees(&self, step: usize) -> String {
        self.step(step).assignees().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn approval_is_needed_only_above_the_limit() {
    for (amount, articles) in [("1500", 0), ("1500.00", 0), ("1500.01", 1), ("1500.0000000000000000001", 1)] {
        let mut bench = Bench::with_rules(&rule("{ role = 'manager' }"));
        assert_eq!(bench.on("Mon 08:00", [requested(amount)]).statuses().len(), articles, "{amount}");
    }
}

#[test]
fn a_missing_amount_holds_the_article_until_it_is_known() {
    for (amount, then) in [("2000", Is::Pending), ("20", Is::Cancelled)] {
        let mut bench = Bench::with_rules(&rule("{ role = 'manager' }"));
        bench.change_role(RoleCommand::Add, "manager", "ana");
        assert_eq!(bench.on("Mon 08:00", [requested("")]).held_because(), Some(HoldCause::RulesUndecidable));
        assert_eq!(bench.on("Mon 09:00", [priced(amount)]).statuses(), [then]);
        assert_eq!(bench.held_because(), None);
    }
}

#[test]
fn a_submitted_article_that_no_rule_matches_is_held_and_the_work_items_attributes_win() {
    let mut bench = Bench::with_rules(&rule(""));
    bench.on("Mon 08:00", [requested("20")]);
    let submission = Submission {
        object_type: 1,
        references: vec![Reference::to_work_item(&id(ITEM))],
        attributes: [("amount".into(), Value::Number("9000".parse().unwrap()))].into(),
        ..Submission::default()
    };
    bench.ask(&reader("sue"), SubmitArticle(submission)).unwrap();
    assert_eq!(bench.held_because(), Some(HoldCause::NoRuleMatches));

    bench.publish(&format!("{DEFAULT_RULES}{}", rule("").replace("> 1500", "< 100")), false);
    assert_eq!((bench.statuses(), bench.held_because()), (vec![Is::Authorized], None));
}

#[test]
fn a_higher_amount_needs_fresh_approval_and_a_lower_one_does_not() {
    let mut bench = pending("{ role = 'manager' }", "manager:ana");
    assert_eq!(bench.on("Mon 08:10", [priced("1900")]).statuses(), [Is::Pending]);
    assert_eq!(bench.on("Mon 08:20", [priced("2500")]).statuses(), [Is::Cancelled, Is::Pending]);
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(bench.on("Mon 08:30", [priced("2400")]).statuses(), [Is::Cancelled, Is::Authorized]);
    assert_eq!(bench.on("Mon 08:40", [priced("2500.01")]).statuses(), [Is::Cancelled, Is::Authorized, Is::Pending]);
    bench.on("Mon 08:50", [status(Status::Cancelled)]);
    assert_eq!((bench.statuses(), bench.deadlines()), (vec![Is::Cancelled, Is::Authorized, Is::Cancelled], vec![]));
}

#[test]
fn only_an_assignee_decides_never_the_requester_and_nobody_twice() {
    let mut bench = pending("{ role = 'a' }, { role = 'b' }, { role = 'b' }", "a:ana a:rita b:ana b:ben b:cy");
    assert_eq!(bench.finish(1, "rita", Authorize), Err(ApprovalRefusal::OwnArticle(id("rita")).into()));
    assert_eq!(bench.finish(1, "ben", Authorize), Err(ApprovalRefusal::NotAnAssignee(id("ben")).into()));
    assert_eq!(bench.finish(2, "ben", Authorize), Err(ApprovalRefusal::StepNotPending(StepStatus::Waiting).into()));
    assert_eq!(bench.finish(4, "ben", Authorize), Err(ApprovalRefusal::StepNotFound(4).into()));
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(bench.assignees(2), "ben cy");
    assert_eq!(bench.finish(2, "ana", Authorize), Err(ApprovalRefusal::DecidedEarlierStep(id("ana")).into()));
    bench.finish(2, "ben", Deny).unwrap();
    assert_eq!((bench.statuses(), bench.step(3).status), (vec![Is::Denied], StepStatus::Cancelled));
}

#[test]
fn a_member_of_another_facility_is_not_eligible() {
    let mut bench = pending("{ role = 'manager' }", "");
    for (person, facility) in [("sam", "south"), ("nora", "north")] {
        assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible));
        let command = RoleCommand::Add(Membership::new(id(person), Some(id(facility))));
        bench.apply(ChangeRole { role: id("manager"), change: command, announce: true }).unwrap();
    }
    assert_eq!((bench.assignees(1), bench.held_because()), ("nora".into(), None));
}

#[test]
fn a_delegate_decides_only_in_the_period_and_uses_up_the_principals_say() {
    let mut bench = pending("{ role = 'manager' }, { role = 'manager' }", "manager:ana");
    for (person, to) in [("ana", "dee"), ("ana", "rita"), ("dee", "eve")] {
        let (from, until) = (Some(at("Mon 09:00")), at("Mon 10:00"));
        bench
            .apply(ChangePerson {
                person: id(person),
                change: PersonChange::Delegate { to: id(to), role: None, from, until },
            })
            .unwrap();
    }
    assert_eq!(bench.assignees(1), "ana");
    assert_eq!(bench.until(at("Mon 09:00")).assignees(1), "ana dee");
    bench.finish(1, "dee", Authorize).unwrap();
    assert_eq!(bench.step(1).verdict.unwrap().by.on_behalf_of, Some(id("ana")));
    assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible));

    bench.change_role(RoleCommand::Add, "manager", "ben");
    let delegation = ChangePerson {
        person: id("ben"),
        change: PersonChange::Delegate { to: id("eve"), role: None, from: None, until: at("Mon 11:00") },
    };
    bench.apply(delegation).unwrap();
    assert_eq!(bench.assignees(2), "ben eve");
    assert_eq!(
        bench.until(at("Mon 11:00")).finish(2, "eve", Authorize),
        Err(ApprovalRefusal::NotAnAssignee(id("eve")).into())
    );
}

#[test]
fn a_timeout_has_the_outcome_that_its_rule_names_after_a_reminder() {
    for (outcome, then) in
        [("expire", Is::Expired), ("deny", Is::Denied), ("approve", Is::Authorized), ("escalate", Is::Pending)]
    {
        let step = format!("{{ role = 'a', fallback_role = 'b', timeout = '4h', on_timeout = '{outcome}' }}");
        let mut bench = pending(&step, "a:ana b:ben");
        let change = Contact { email: Some("ana@example.com".into()), ..Contact::default() };
        bench.apply(ChangePerson { person: id("ana"), change: PersonChange::Contact(change) }).unwrap();
        bench.reach(1, "ana");
        let reminders = |bench: &Bench| {
            bench.effects::<Notification>().iter().filter(|to| to.title.starts_with("Reminder")).count()
        };
        assert_eq!(reminders(bench.until(at("Mon 10:59"))), 0);
        assert_eq!((reminders(bench.until(at("Mon 11:59"))), bench.statuses()), (1, vec![Is::Pending]));
        assert_eq!(bench.until(at("Mon 12:00")).statuses(), [then]);
        if outcome == "escalate" {
            assert_eq!(bench.finish(1, "ana", Authorize), Err(ApprovalRefusal::StepEscalated(id("b")).into()));
            assert_eq!(bench.assignees(1), "ben");
            assert_eq!(bench.until(at("Mon 16:00")).statuses(), [Is::Expired]);
        }
        assert_eq!(bench.finish(1, "ana", Deny), Err(ApprovalRefusal::StepTimedOut(bench.step(1).status).into()));
    }
}

#[test]
fn a_timeout_approves_only_if_an_assignee_was_notified() {
    let mut bench = pending("{ role = 'a', timeout = '4h', on_timeout = 'approve' }", "a:ana");
    assert_eq!(bench.open("approver_not_notified"), [true]);
    assert_eq!(bench.until(at("Tue 08:00")).held_because(), Some(HoldCause::NobodyNotified));
    bench.reach(1, "ana");
    assert_eq!((bench.held_because(), bench.open("approver_not_notified")), (None, vec![false]));
    assert_eq!(bench.until(at("Tue 11:59")).statuses(), [Is::Pending]);
    assert_eq!(bench.until(at("Tue 12:00")).statuses(), [Is::Authorized]);
}

#[test]
fn a_timeout_that_fell_due_in_an_outage_leaves_a_grace_period() {
    for outcome in ["approve", "expire"] {
        let mut bench = pending(&format!("{{ role = 'a', timeout = '4h', on_timeout = '{outcome}' }}"), "a:ana");
        bench.reach(1, "ana");
        (bench.now, bench.serving_since) = (at("Mon 15:00"), at("Mon 15:00"));
        assert_eq!(bench.until(at("Mon 15:59")).statuses(), [Is::Pending]);
        assert!(bench.until(at("Mon 16:00")).step(1).timed_out);
    }
}

#[test]
fn an_article_whose_every_step_would_be_bypassed_is_held() {
    let steps = "{ role = 'a', on_empty = 'bypass' }, { role = 'b', on_empty = 'bypass' }";
    let mut bench = pending(steps, "");
    assert_eq!(bench.held_because(), Some(HoldCause::EveryStepBypassed));
    bench.change_role(RoleCommand::Add, "b", "ben");
    assert_eq!((bench.step(1).status, bench.held_because()), (StepStatus::Bypassed, None));
    bench.change_role(RoleCommand::Remove, "b", "ben");
    assert_eq!(bench.held_because(), Some(HoldCause::EveryStepBypassed));
}

#[test]
fn an_article_keeps_its_steps_when_the_rules_change() {
    let mut bench = pending("{ role = 'a' }, { role = 'b' }", "a:ana b:ben");
    bench.publish(&format!("{DEFAULT_RULES}{}", rule("")), false);
    bench.finish(1, "ana", Authorize).unwrap();
    bench.on("Mon 09:00", [priced("1999")]);
    assert_eq!((bench.statuses(), bench.assignees(2)), (vec![Is::Pending], "ben".into()));
}

#[test]
fn an_escalation_to_an_empty_role_holds_and_never_bypasses() {
    let second =
        "{ role = 'b', timeout = '1h', on_timeout = 'escalate', fallback_role = 'nobody', on_empty = 'bypass' }";
    let mut bench = pending(&format!("{{ role = 'a' }}, {second}"), "a:ana b:ben");
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(bench.until(at("Mon 10:00")).held_because(), Some(HoldCause::NobodyEligible));
    assert!(bench.exceptions("approval_blocked")[0].raised.comment.contains("step 2 (nobody)"));
}

#[test]
fn nothing_that_a_requester_controls_gets_a_step_bypassed() {
    let attribute = |name: &str, value: &str| Submission {
        attributes: [(name.into(), Value::Text(value.into()))].into(),
        ..Submission::default()
    };
    for (facility, submission) in [
        (None, attribute("requestedBy", "Ben@Example.com")),
        (None, Submission { parties: vec![id("BEN@example.com")], ..Submission::default() }),
        (None, Submission { submitter: Some(id("ben@example.com")), ..Submission::default() }),
        (Some(id("north")), Submission::default()),
        (Some(id("north")), attribute("facilityId", "nowhere")),
    ] {
        let mut bench = Bench::with_rules(
            &rule("{ role = 'a' }, { role = 'b', on_empty = 'bypass' }")
                .replace("= 1\n", "= 7\n")
                .replace("article.amount > 1500", "true"),
        );
        bench.change_role(RoleCommand::Add, "a", "ana");
        let command = RoleCommand::Add(Membership::new(id("ben@example.com"), facility));
        bench.apply(ChangeRole { role: id("b"), change: command, announce: true }).unwrap();
        bench.on("Mon 08:00", [created(with_provider())]);
        let references = vec![Reference::to_work_item(&id(ITEM))];
        let by = reader(submission.submitter.as_deref().unwrap_or("sue"));
        bench.ask(&by, SubmitArticle(Submission { object_type: 7, references, ..submission.clone() })).unwrap();
        bench.finish(1, "ana", Authorize).unwrap();
        assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible), "{submission:?}");
    }
}

#[test]
fn a_step_is_bypassed_if_its_role_has_members_only_at_other_facilities_than_the_work_items() {
    let mut bench = pending("{ role = 'a' }, { role = 'b', on_empty = 'bypass' }", "a:ana");
    let command = RoleCommand::Add(Membership::new(id("rita"), Some(id("south"))));
    bench.apply(ChangeRole { role: id("b"), change: command, announce: true }).unwrap();
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(bench.statuses(), [Is::Authorized]);
}

#[test]
fn a_requester_cannot_withdraw_what_the_rules_demand() {
    assert_eq!(pending("{ role = 'a' }", "a:ana").cancel("rita"), Err(ApprovalRefusal::NotTheSubmitter.into()));
}

#[test]
fn articles_that_share_only_some_references_stay_apart() {
    let mut bench = Bench::new();
    let mut create = |id, references: [&str; 2]| {
        let request =
            ArticleReport::Created { object_type: 7, references: references.map(|one| one.parse().unwrap()).into() };
        bench.apply(ReportArticle(ArticleId(id), request)).unwrap();
        bench.apply(NotifyAssignees(StepId { article: ArticleId(id), number: 1 })).unwrap()
    };
    assert_eq!(create(1, ["x~~site~~7", "x~~order~~1"]), ArticleId(1));
    assert_eq!(create(2, ["x~~site~~7", "x~~order~~2"]), ArticleId(2));
    assert_eq!(create(3, ["x~~order~~1", "x~~site~~7"]), ArticleId(1));
}

#[test]
fn a_work_items_approval_status_is_that_of_its_present_amount() {
    let mut bench = pending("{ role = 'a' }", "a:ana");
    let standing = |bench: &Bench| approval_status(&bench.state());
    let heading =
        ArticleHeading { id: ArticleId(777), object_type: 1, references: vec![Reference::to_work_item(&id(ITEM))] };
    bench.apply(ReportArticle(heading.id, ArticleReport::Finished { heading, status: Is::Authorized })).unwrap();
    assert_eq!(standing(&bench), Some(Is::Pending));
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(standing(bench.on("Mon 09:00", [priced("90000")])), Some(Is::Pending));
    bench.finish(1, "ana", Deny).unwrap();
    assert_eq!(standing(&bench), Some(Is::Denied));
    assert_eq!(standing(bench.on("Mon 10:00", [priced("2000")])), Some(Is::Authorized));
}

#[test]
fn losing_a_role_ends_a_reassignment_only_where_the_role_was_lost() {
    let mut bench = pending("{ role = 'a' }, { role = 'b' }", "a:ana b:ben b:eve");
    let fay_in_the_south = Membership::new(id("fay"), Some(id("south")));
    let step = StepId { article: bench.last_article(), number: 2 };
    bench.apply(ReassignStep { step, to: vec![id("eve"), id("fay")], reason: None }).unwrap();
    bench.change_role(RoleCommand::Remove, "b", "eve");
    for change in [RoleCommand::Add, RoleCommand::Remove] {
        bench.apply(ChangeRole { role: id("b"), change: change(fay_in_the_south.clone()), announce: true }).unwrap();
    }
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(bench.assignees(2), "fay");
}

#[test]
fn a_command_needs_its_scope_whatever_way_it_comes() {
    let mut bench = pending("{ role = 'a' }", "a:ana");
    let (ana, step) = (Asker::new(id("ana"), [Scope::Read]), StepId { article: bench.last_article(), number: 1 });
    let refusals = [
        bench.ask(&ana, FinishStep { step, decision: Authorize, comment: None, amount: None }).unwrap_err(),
        bench.ask(&ana, ReassignStep { step, to: vec![id("eve")], reason: None }).unwrap_err(),
    ];
    assert_eq!(refusals.map(|refusal| refusal.code()), ["FORBIDDEN"; 2]);
}
