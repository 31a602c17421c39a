use crate::tests::given::{at, given, id};
use crate::{
    ArticleId, ArticleStatus,
    approvals::{
        ApprovalRefusal, Article, ArticleCommand as Command, ArticleEvent as Event, Ending, Hold, HoldCause,
        ImportedOutcome, Plan, Submission,
    },
    rules::{Attributes, Value},
};

fn submitted() -> Event {
    Event::Submitted { submission: Submission::default(), at: at(0) }
}

fn attributes(amount: &str, category: &str) -> Attributes {
    [("amount".into(), Value::Number(amount.parse().unwrap())), ("category".into(), Value::Text(category.into()))]
        .into()
}

fn plan(rule: &str) -> Plan {
    Plan { rule: rule.into(), rule_version: 1, attributes: attributes("900", "HVAC"), steps: vec![] }
}

fn ending(status: ArticleStatus) -> Ending {
    Ending { status, at: at(60), reason: None }
}

fn finished(status: ArticleStatus) -> Event {
    Event::Finished(ending(status))
}

fn hold() -> Hold {
    Hold { cause: HoldCause::NobodyEligible, detail: "the role is empty".into() }
}

#[test]
fn it_is_submitted() {
    given::<Article>([]).when(Command::Submit(Submission::default(), at(0))).then_expect_events(vec![submitted()]);
}

#[test]
fn submitting_it_again_changes_nothing() {
    given::<Article>([submitted()]).when(Command::Submit(Submission::default(), at(5))).then_expect_events(vec![]);
}

#[test]
fn its_plan_is_never_replaced() {
    given::<Article>([submitted(), Event::Planned(plan("old"))])
        .when(Command::Plan(plan("new")))
        .then_expect_events(vec![]);
}

#[test]
fn an_alias_is_kept_once() {
    given::<Article>([submitted(), Event::Aliased { alias: ArticleId(7) }])
        .when(Command::Alias(ArticleId(7)))
        .then_expect_events(vec![]);
}

#[test]
fn a_revision_of_only_its_amount_is_recorded_as_that() {
    given::<Article>([submitted(), Event::Planned(plan("spend"))])
        .when(Command::Revise(attributes("800", "HVAC")))
        .then_expect_events(vec![Event::AmountLowered { amount: "800".parse().unwrap() }]);
}

#[test]
fn any_other_revision_is_recorded_whole() {
    given::<Article>([submitted(), Event::Planned(plan("spend"))])
        .when(Command::Revise(attributes("800", "Roof")))
        .then_expect_events(vec![Event::Revised { attributes: attributes("800", "Roof") }]);
}

#[test]
fn it_is_held_once_for_one_cause() {
    given::<Article>([submitted(), Event::Held(hold())]).when(Command::Hold(hold())).then_expect_events(vec![]);
}

#[test]
fn a_held_one_resumes() {
    given::<Article>([submitted(), Event::Held(hold())])
        .when(Command::Resume)
        .then_expect_events(vec![Event::Resumed {}]);
}

#[test]
fn withdrawing_it_names_who_did_and_ends_it() {
    given::<Article>([submitted()])
        .when(Command::Withdraw { by: id("ann"), ending: ending(ArticleStatus::Cancelled) })
        .then_expect_events(vec![Event::Withdrawn { by: id("ann") }, finished(ArticleStatus::Cancelled)]);
}

#[test]
fn the_same_ending_again_changes_nothing() {
    given::<Article>([submitted(), finished(ArticleStatus::Denied)])
        .when(Command::Finish(ending(ArticleStatus::Denied)))
        .then_expect_events(vec![]);
}

#[test]
fn a_denied_one_cannot_be_authorized() {
    given::<Article>([submitted(), finished(ArticleStatus::Denied)])
        .when(Command::Finish(ending(ArticleStatus::Authorized)))
        .then_expect_error(ApprovalRefusal::ArticleFinished("Denied".into()).into());
}

#[test]
fn an_archives_outcome_replaces_its_ending() {
    let (submission, ending) = (Submission::default(), ending(ArticleStatus::Authorized));
    let outcome = ImportedOutcome { submission, attributes: attributes("900", "HVAC"), ending };
    given::<Article>([submitted(), finished(ArticleStatus::Expired)])
        .when(Command::Import(outcome.clone()))
        .then_expect_events(vec![Event::Imported(outcome)]);
}

#[test]
fn an_authorized_one_stops_covering_work_that_has_grown() {
    given::<Article>([submitted(), finished(ArticleStatus::Authorized)])
        .when(Command::Cover(Err("the amount rose".into())))
        .then_expect_events(vec![Event::Exceeded { reason: "the amount rose".into() }]);
}

#[test]
fn it_covers_work_again_that_has_shrunk_back() {
    given::<Article>([
        submitted(),
        finished(ArticleStatus::Authorized),
        Event::Exceeded { reason: "the amount rose".into() },
    ])
    .when(Command::Cover(Ok(())))
    .then_expect_events(vec![Event::Reinstated {}]);
}
