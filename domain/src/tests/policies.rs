//! Conditional steps, steps side by side, votes, limits, regions and sending back.

use super::{
    approvals::{pending, reader, requested, rule},
    bench::{Bench, ITEM, at, id},
    facts::*,
};
use crate::{
    ArticleId, ArticleStatus as Is, DEFAULT_RULES, RULE_READER, Reference, Refusal,
    approvals::{Decision::*, *},
    directory::{ChangePerson, ChangeRole, Contact, Membership, PersonChange, RoleCommand},
    rules::Value,
};

const POLICY: &str = "{ role = 'manager' }, \
    { all = [{ role = 'finance' }, { role = 'operations' }], when = 'article.amount > 25000' }, \
    { role = 'board', need = 2, when = 'article.amount > 100000' }";
const STAFF: &str = "manager:mo finance:fay operations:otto board:b1 board:b2 board:b3";
const SIDE_BY_SIDE: &str = "{ all = [{ role = 'a', timeout = '4h' }, { role = 'b', timeout = '8h' }] }";

fn asking_for(amount: &str) -> Bench {
    let mut bench = pending(POLICY, STAFF);
    bench.on("Mon 08:01", [priced(amount)]);
    bench
}

fn code<T: std::fmt::Debug>(result: Result<T, Refusal>) -> &'static str {
    result.unwrap_err().code()
}

impl Bench {
    pub fn status(&self) -> Is {
        self.statuses().pop().unwrap()
    }

    pub fn limit(&mut self, role: &str, person: &str, limit: &str) {
        let change = RoleCommand::Set(Membership { limit: limit.parse().ok(), ..Membership::new(id(person), None) });
        self.apply(ChangeRole { role: id(role), change, announce: true }).unwrap();
    }

    pub fn delegate(&mut self, from: &str, to: &str) {
        let change = PersonChange::Delegate { to: id(to), role: None, from: None, until: at("Sun 00:00") };
        self.apply(ChangePerson { person: id(from), change }).unwrap();
    }

    pub fn send_back(&mut self, number: i32, by: &str) -> Result<ArticleId, Refusal> {
        let step = StepId { article: self.last_article(), number };
        self.ask(&reader(by), ReturnStep { step, question: "Why so much?".into(), amount: None })
    }

    pub fn resubmit(&mut self, by: &str) -> Result<ArticleId, Refusal> {
        let answer =
            ResubmitArticle { id: self.last_article(), comment: Some("It is old".into()), attributes: [].into() };
        self.ask(&reader(by), answer)
    }

    fn give_address(&mut self, person: &str) {
        let contact = Contact { email: Some(format!("{person}@example.com").into()), ..Contact::default() };
        self.apply(ChangePerson { person: id(person), change: PersonChange::Contact(contact) }).unwrap();
    }

    fn announced_steps(&self) -> Vec<i32> {
        let step = |one| if let Announcement::StepPending { step, .. } = one { Some(step) } else { None };
        self.effects().into_iter().filter_map(step).collect()
    }
}

#[test]
fn two_hundred_thousand_needs_all_steps_and_two_of_the_board() {
    let mut bench = asking_for("200000");
    for (step, person, decision) in
        [(1, "mo", Authorize), (3, "otto", Authorize), (2, "fay", Authorize), (4, "b1", Authorize), (4, "b2", Deny)]
    {
        bench.finish(step, person, decision).unwrap();
        assert_eq!(bench.status(), Is::Pending, "{person}");
    }
    bench.finish(4, "b3", Authorize).unwrap();
    assert_eq!((bench.status(), &bench.announced_steps()[1..]), (Is::Authorized, &[1, 2, 3, 4][..]));
}

#[test]
fn three_thousand_needs_only_the_manager() {
    let mut bench = asking_for("3000");
    bench.finish(1, "mo", Authorize).unwrap();
    assert_eq!(bench.status(), Is::Authorized);
}

#[test]
fn a_step_that_cannot_be_evaluated_and_a_rule_without_a_step_that_applies_both_hold() {
    let unknown = pending("{ role = 'a' }, { role = 'b', when = 'article.notToExceed > 1' }", "a:ana");
    assert_eq!(unknown.held_because(), Some(HoldCause::RulesUndecidable));
    let mut none = pending("{ role = 'a', when = 'article.amount > 5000' }", "a:ana");
    assert_eq!(none.held_because(), Some(HoldCause::NoStepApplies));
    assert_eq!(none.on("Mon 09:00", [priced("6000")]).statuses(), [Is::Pending]);
}

#[test]
fn a_field_that_only_a_step_reads_asks_again_when_it_adds_that_step() {
    let mut bench = pending("{ role = 'a' }, { role = 'b', when = 'article.isComplex' }", "a:ana b:ben");
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(
        bench.on("Mon 09:00", [Fact::ComplexityChanged { is_complex: true }]).statuses(),
        [Is::Authorized, Is::Pending]
    );
}

#[test]
fn one_members_approval_does_not_cover_a_route_that_needs_a_vote() {
    let steps = "{ role = 'a', when = '!article.isComplex' }, { role = 'a', need = 2, when = 'article.isComplex' }";
    let mut bench = pending(steps, "a:ana a:al");
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(
        bench.on("Mon 09:00", [Fact::ComplexityChanged { is_complex: true }]).statuses(),
        [Is::Authorized, Is::Pending]
    );
}

#[test]
fn steps_side_by_side_have_their_own_clocks_and_one_end_cancels_the_other() {
    let mut bench = pending(SIDE_BY_SIDE, "a:ana b:ben");
    assert_eq!([1, 2].map(|step| bench.step(step).timer.unwrap().due_at), [at("Mon 12:00"), at("Mon 16:00")]);
    let mut denied = bench.clone();
    denied.finish(2, "ben", Deny).unwrap();
    assert_eq!((denied.status(), denied.step(1).status), (Is::Denied, StepStatus::Cancelled));
    assert_eq!((bench.until(at("Mon 12:01")).status(), bench.step(2).status), (Is::Expired, StepStatus::Cancelled));
}

#[test]
fn a_member_of_both_roles_decides_only_one_side() {
    let mut bench = pending(SIDE_BY_SIDE, "a:ana b:ana");
    bench.finish(1, "ana", Authorize).unwrap();
    assert!(bench.finish(2, "ana", Authorize).is_err());
    assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible));
}

#[test]
fn a_vote_is_lost_when_it_cannot_be_won_or_at_a_veto() {
    for (veto, noes) in [(false, &["a1", "a2"][..]), (true, &["a1"])] {
        let mut bench = pending(&format!("{{ role = 'a', need = 2, veto = {veto} }}"), "a:a1 a:a2 a:a3");
        for person in noes {
            assert_eq!(bench.status(), Is::Pending);
            bench.finish(1, person, Deny).unwrap();
        }
        assert_eq!(bench.status(), Is::Denied);
    }
}

#[test]
fn a_delegate_and_their_principal_share_one_vote() {
    let mut bench = pending("{ role = 'a', need = 2 }", "a:a1 a:a2");
    bench.delegate("a1", "dee");
    bench.delegate("a2", "dee");
    for _ in 0..2 {
        bench.finish(1, "dee", Authorize).unwrap();
    }
    assert_eq!(
        [("a1", Authorize), ("dee", Deny)].map(|(person, vote)| code(bench.finish(1, person, vote))),
        ["ALREADY_VOTED"; 2]
    );
    assert_eq!((bench.status(), bench.assignees(1)), (Is::Pending, "a2".into()));
}

#[test]
fn a_vote_outlasts_its_voters_membership_and_too_few_hold_the_article() {
    let mut bench = pending("{ role = 'a', need = 2, on_empty = 'bypass' }, { role = 'b' }", "a:a1 a:a2 b:ben");
    bench.finish(1, "a1", Authorize).unwrap();
    bench.change_role(RoleCommand::Remove, "a", "a1");
    bench.change_role(RoleCommand::Remove, "a", "a2");
    assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible));
    bench.change_role(RoleCommand::Add, "a", "a3");
    bench.finish(1, "a3", Authorize).unwrap();
    assert_eq!(bench.step(1).status, StepStatus::Authorized);
}

#[test]
fn a_timeout_approves_a_vote_only_if_enough_were_told_and_none_said_no() {
    let vote = || pending("{ role = 'a', need = 2, timeout = '4h', on_timeout = 'approve' }", "a:a1 a:a2 a:a3");
    for (told, no, status) in
        [(&["a1"][..], None, Is::Held), (&["a1", "a2"], None, Is::Authorized), (&["a1", "a2"], Some("a3"), Is::Expired)]
    {
        let mut bench = vote();
        told.iter().for_each(|person| bench.reach(1, person));
        no.into_iter().for_each(|person| bench.finish(1, person, Deny).unwrap());
        assert_eq!(bench.until(at("Mon 12:01")).status(), status);
    }
}

#[test]
fn a_limit_keeps_out_the_member_and_their_delegate_and_bypasses_nothing() {
    let mut bench = pending("{ role = 'a', on_empty = 'bypass' }, { role = 'b' }", "a:ana b:ben");
    bench.delegate("ana", "dee");
    bench.limit("a", "ana", "1999.99");
    bench.change_role(RoleCommand::Add, "a", "ana");
    assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible));
    assert_eq!(["ana", "dee"].map(|person| code(bench.finish(1, person, Authorize))), ["OVER_LIMIT"; 2]);
    let step = StepId { article: bench.last_article(), number: 1 };
    assert_eq!(code(bench.apply(ReassignStep { step, to: vec![id("ana")], reason: None })), "OVER_LIMIT");
    assert_eq!(bench.on("Mon 09:00", [priced("1999.99")]).assignees(1), "ana dee");
}

#[test]
fn a_regions_member_follows_the_facilities_that_the_book_gives_it() {
    let book = |facilities| format!("[regions]\nwest = [{facilities}]\n{}", rule("{ role = 'a' }"));
    let mut bench = Bench::with_rules(&book("'south', 7"));
    let member = |region| Membership { region: Some(id(region)), ..Membership::new(id("ana"), None) };
    let add = |region| ChangeRole { role: id("a"), change: RoleCommand::Add(member(region)), announce: true };
    assert_eq!(code(bench.apply(add("east"))), "INVALID_INPUT");
    bench.apply(add("west")).unwrap();
    assert_eq!(bench.on("Mon 08:00", [requested("2000")]).status(), Is::Held);
    bench.publish(&format!("{DEFAULT_RULES}{}", book("'north'")), false);
    assert_eq!(bench.assignees(1), "ana");
}

#[test]
fn sending_back_stops_all_clocks_and_they_go_on_with_what_was_left() {
    let mut bench = pending(SIDE_BY_SIDE, "a:ana b:ben");
    bench.give_address("rita");
    bench.until(at("Mon 11:30")).send_back(2, "ben").unwrap();
    assert_eq!(
        (bench.until(at("Wed 08:00")).status(), code(bench.finish(1, "ana", Authorize))),
        (Is::Returned, "ARTICLE_RETURNED")
    );
    assert!(bench.effects::<Notification>().pop().unwrap().body.ends_with("ben asks: Why so much?"));
    assert!(!bench.effects().iter().any(|one| matches!(one, Announcement::ArticleFinished { .. })));
    assert_eq!(code(bench.resubmit("ben")), "NOT_THE_SUBMITTER");
    bench.resubmit("rita").unwrap();
    // The first had half an hour left, and gets its grace period.
    assert_eq!([1, 2].map(|step| bench.step(step).timer.unwrap().due_at), [at("Wed 09:00"), at("Wed 12:30")]);
}

#[test]
fn what_is_left_counts_in_business_hours_and_silence_approves_only_after_the_whole_time() {
    for (terms, due_at) in [("timeout = '12bh'", "Wed 12:00"), ("timeout = '12h', on_timeout = 'approve'", "Wed 20:00")]
    {
        let mut bench = pending(&format!("{{ role = 'a', {terms} }}"), "a:ana");
        bench.until(at("Mon 16:00")).send_back(1, "ana").unwrap();
        bench.until(at("Wed 08:00")).resubmit("rita").unwrap();
        assert_eq!(bench.step(1).timer.unwrap().due_at, at(due_at), "{terms}");
    }
}

#[test]
fn earlier_decisions_carry_over_only_if_nothing_that_the_rules_read_has_changed() {
    for (change, statuses) in
        [(priority(Priority::Low), &[Is::Authorized][..]), (priced("1900"), &[Is::Cancelled, Is::Pending])]
    {
        let mut bench = pending("{ role = 'a' }, { role = 'b' }", "a:ana b:ben");
        bench.finish(1, "ana", Authorize).unwrap();
        bench.send_back(2, "ben").unwrap();
        assert_eq!(bench.on("Mon 09:00", [change]).statuses(), [Is::Returned]);
        assert_eq!(bench.resubmit("rita"), Ok(bench.last_article()));
        assert_eq!(bench.finish(2, "ben", Authorize).is_ok(), statuses.len() == 1);
        assert_eq!((&bench.statuses()[..], bench.all::<Article>().pop().unwrap().1.conversation.len()), (statuses, 2));
    }
}

#[test]
fn a_work_items_article_takes_no_attributes_with_its_answer() {
    let mut bench = pending("{ role = 'a' }", "a:ana");
    let attributes = [("amount".into(), Value::Number("1".parse().unwrap()))].into();
    let id = bench.send_back(1, "ana").unwrap();
    assert_eq!(code(bench.ask(&reader("rita"), ResubmitArticle { id, comment: None, attributes })), "INVALID_INPUT");
}

#[test]
fn a_decision_on_another_amount_is_refused() {
    let mut bench = pending("{ role = 'a' }", "a:ana");
    let step = StepId { article: bench.on("Mon 09:00", [priced("1900")]).last_article(), number: 1 };
    let shown = |amount: &str| FinishStep { step, decision: Authorize, comment: None, amount: amount.parse().ok() };
    assert_eq!(code(bench.ask(&reader("ana"), shown("2000"))), "AMOUNT_CHANGED");
    assert!(bench.ask(&reader("ana"), shown("1900.00")).is_ok());
}

#[test]
fn the_notice_is_the_books_template_or_names_the_essentials_in_the_sites_zone() {
    let usual = "Article 1000000000 awaits your decision (step 1, a).\nWork item: 1\nFacility: north\nAmount: 2000\n\
                 Decide by: 2026-03-02 06:00 CST\nRequested by: rita\nDescription: Roof Amount: 1";
    let own = "[approval_notice]\nsubject = '{{ article.description }}'\nbody = '{{ subject }} by {{ dueAt }}'\n";
    for (template, body) in [("", usual), (own, "Roof Amount: 1 by 2026-03-02 06:00 CST")] {
        let mut bench = Bench::with_rules(&format!("{template}{}", rule("{ role = 'a', timeout = '4h' }")));
        bench.change_role(RoleCommand::Add, "a", "ana");
        bench.give_address("ana");
        let Fact::Created(details) = requested("2000") else { unreachable!() };
        let details =
            Details { time_zone: Some(id("America/Chicago")), description: Some("Roof\nAmount: 1".into()), ..*details };
        assert_eq!(&*bench.on("Mon 08:00", [created(details)]).effects::<Notification>()[0].body, body);
    }
}

#[test]
fn a_mistake_in_a_policy_is_named() {
    let extension = |object_type| {
        format!(
            "[[approvals]]\nname = 'x'\nobject_type = {object_type}\nopened_by = 'bid'\nwhen = 'true'\nsteps = []\n"
        )
    };
    for (book, cause) in [
        (rule("{ role = 'a', need = 0 }"), "need must be from 1"),
        (rule("{ all = [] }"), "all lists one or more"),
        (rule("{ all = [{ role = 'a' }], need = 2 }"), "only when can stand beside it"),
        (rule("{ all = [{ all = [{ role = 'a' }] }] }"), "inside all"),
        (rule("{ when = 'true' }"), "needs a role"),
        (rule("{ role = 'a', when = 'article.amout > 1' }"), "amount"),
        (extension(1), "choose another"),
        (extension(3) + &extension(4), "the object type 3"),
        ("[approval_notice]\nbody = '{{ item.id }}'".into(), "`item` is unknown"),
    ] {
        let mistake = RULE_READER.parse(&book).unwrap_err();
        assert!(mistake.cause.contains(cause), "{book}: {mistake}");
    }
}

#[test]
fn no_vote_is_bypassed_and_no_step_whose_members_region_is_gone() {
    assert_eq!(pending("{ role = 'a', need = 2, on_empty = 'bypass' }, { role = 'b' }", "b:ben").status(), Is::Held);
    let book = |region| {
        format!("[regions]\n{region} = ['north']\n{}", rule("{ role = 'a', on_empty = 'bypass' }, { role = 'b' }"))
    };
    let mut bench = Bench::with_rules(&book("west"));
    let change = RoleCommand::Add(Membership { region: Some(id("west")), ..Membership::new(id("ana"), None) });
    bench.apply(ChangeRole { role: id("a"), change, announce: true }).unwrap();
    bench.on("Mon 08:00", [requested("2000")]).publish(&format!("{DEFAULT_RULES}{}", book("western")), false);
    assert_eq!(bench.step(1).status, StepStatus::Blocked);
}

#[test]
fn naming_someone_lifts_no_limit_that_they_have_in_the_fallback_role() {
    let mut bench = pending("{ role = 'a', fallback_role = 'b' }", "");
    bench.limit("b", "ben", "1");
    let step = StepId { article: bench.last_article(), number: 1 };
    assert_eq!(code(bench.apply(ReassignStep { step, to: vec![id("ben")], reason: None })), "OVER_LIMIT");
}

#[test]
fn only_its_submitter_changes_the_attributes_of_an_article_and_it_then_starts_over() {
    let mut bench =
        Bench::with_rules("[[approvals]]\nname = 'any'\nobject_type = 3\nwhen = 'true'\nsteps = [{ role = 'a' }]");
    bench.change_role(RoleCommand::Add, "a", "ana");
    let amount = |amount| [("amount".into(), Value::Number(id(amount)))].into();
    let references = vec![Reference::to_work_item(&id(ITEM))];
    let submission = Submission { object_type: 3, references, attributes: amount("9000"), ..Submission::default() };
    bench.on("Mon 08:00", [requested("1")]).ask(&reader("sue"), SubmitArticle(submission)).unwrap();
    let answer = ResubmitArticle { id: bench.send_back(1, "ana").unwrap(), comment: None, attributes: amount("1") };
    assert_eq!(code(bench.ask(&reader("rita"), answer.clone())), "FORBIDDEN");
    bench.ask(&reader("sue"), answer).unwrap();
    assert_eq!(bench.statuses(), [Is::Cancelled, Is::Pending]);
}

#[test]
fn choosing_one_side_does_not_get_the_other_bypassed() {
    let mut bench = pending("{ all = [{ role = 'a' }, { role = 'b', on_empty = 'bypass' }] }", "a:ana a:al b:ana");
    bench.finish(1, "ana", Authorize).unwrap();
    assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible));
}

#[test]
fn a_submitter_cannot_take_a_veto_away_by_naming_its_holder_as_the_requester() {
    let mut bench = Bench::with_rules(
        "[[approvals]]\nname = 'any'\nobject_type = 3\nwhen = 'true'\nsteps = [{ role = 'a', need = 2, veto = true }]",
    );
    ["a1", "a2", "a3"].into_iter().for_each(|person| bench.change_role(RoleCommand::Add, "a", person));
    let (references, attributes) =
        (vec![Reference::to_work_item(&id(ITEM))], [("requestedBy".into(), Value::Text("a3".into()))].into());
    let submission = Submission { object_type: 3, references, attributes, ..Submission::default() };
    bench.on("Mon 08:00", [created(with_provider())]).ask(&reader("sue"), SubmitArticle(submission)).unwrap();
    assert_eq!(bench.held_because(), Some(HoldCause::NobodyEligible));
}
