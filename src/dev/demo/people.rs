//! The demo's approvers and dispatchers.

use docket_domain::{
    ArticleStatus, Asker, Id, PersonId, RoleId, Scope,
    approvals::{Decision, FinishStep, StepId, StepStatus},
    directory::{ChangePerson, ChangeRole, Contact, Membership, PersonChange, RoleCommand},
    exceptions::{ChangeException, ExceptionChange},
};
use docket_projections::{
    approvals::{self, ArticleFilter},
    exceptions::{self, ExceptionFilter},
};
use docket_store::Store;
use jiff::{SignedDuration, Timestamp};

use super::script::{SHIFT, Script, VISITOR};

const ROLES: [(&str, &str); 15] = [
    ("dispatch-west", DISPATCHERS[0]),
    ("dispatch-east", DISPATCHERS[1]),
    ("dispatch-west", VISITOR),
    ("dispatch-east", VISITOR),
    ("dispatch-leads", "dispatch-lead"),
    ("facility-manager", VISITOR),
    ("facility-manager", "manager-north"),
    ("facility-manager", "manager-south"),
    ("director", "director-operations"),
    ("finance", "controller"),
    ("board", "board-chair"),
    ("board", "board-treasurer"),
    ("board", "board-secretary"),
    ("safety-officer", "safety-lead"),
    ("user-officer", "user-office"),
];
const DISPATCHERS: [&str; 2] = ["dispatch-early", "dispatch-late"];
const NAMES: [(&str, &str); 14] = [
    ("dispatch-lead", "Head of dispatch"),
    (VISITOR, "Demo visitor"),
    ("manager-north", "Northern manager"),
    ("manager-south", "Southern manager"),
    ("director-operations", "Director of operations"),
    ("controller", "Financial controller"),
    ("board-chair", "Chair of the board"),
    ("board-treasurer", "Treasurer"),
    ("board-secretary", "Secretary of the board"),
    ("manager-lakes", "Lakes manager"),
    ("safety-lead", "Head of safety"),
    ("user-office", "User office"),
    (DISPATCHERS[0], "Early shift"),
    (DISPATCHERS[1], "Late shift"),
];
const NOTES: [&str; 3] = [
    "Called the provider, who will ring back.",
    "Left a message with the site.",
    "The provider is short of staff this week.",
];

pub(super) fn hire(script: &mut Script) {
    let (admin, member) =
        (&Asker::operator(PersonId::fixed("admin")), |person| Membership::new(PersonId::fixed(person), None));
    let role = |role, change| ChangeRole { role: RoleId::fixed(role), change, announce: true };
    for (person, name) in NAMES {
        let change = PersonChange::Contact(Contact {
            name: Some(name.into()),
            email: Some(format!("{person}@example.com").into()),
            ..Contact::default()
        });
        script.request(script.start, admin, ChangePerson { person: PersonId::fixed(person), change });
    }
    for (name, person) in ROLES {
        script.request(script.start, admin, role(name, RoleCommand::Add(member(person))));
    }
    let regional =
        Membership { region: Some(Id::fixed("lakes")), limit: "2500".parse().ok(), ..member("manager-lakes") };
    script.request(script.start, admin, role("facility-manager", RoleCommand::Add(regional)));
    let halfway = script.start + script.end.duration_since(script.start) / 2;
    script.request(halfway, admin, role("facility-manager", RoleCommand::Remove(member("manager-south"))));
}

/// Plans what they do in the next shift. The last day's work is left for the visitor.
pub(super) async fn look_at_their_lists(store: &Store, script: &mut Script, now: Timestamp) -> anyhow::Result<()> {
    if script.end.duration_since(now) < SHIFT * 3 {
        return Ok(());
    }
    let pending = ArticleFilter { statuses: Some(vec![ArticleStatus::Pending]), ..ArticleFilter::default() };
    for article in approvals::articles(pending).all(&store.session(Asker::docket())).await? {
        for step in article.steps.iter().filter(|step| step.status == StepStatus::Pending) {
            let (assignees, diligence) = (Vec::from_iter(&step.assignees), if step.number == 1 { 0.6 } else { 0.25 });
            if script.chance(diligence) {
                let (by, at) = (script.pick(&assignees).clone(), now + script.about(120));
                let (decision, comment) = match script.chance(0.9) {
                    true => (Decision::Authorize, None),
                    false => (Decision::Deny, Some("Please get a second quote first.".into())),
                };
                let step = StepId { article: step.article_id, number: step.number };
                script.request(
                    at,
                    &Asker::new(by, [Scope::Approve]),
                    FinishStep { step, decision, comment, amount: None },
                );
            }
        }
    }
    let open = ExceptionFilter { open: Some(true), ..ExceptionFilter::default() };
    for exception in exceptions::list(open, Default::default()).all(&store.session(Asker::docket())).await? {
        let (id, at, age) = (exception.id, now + script.about(45), now.duration_since(exception.due_at));
        let by = exception
            .claimed_by
            .clone()
            .unwrap_or(PersonId::fixed(DISPATCHERS[usize::from(exception.team.as_deref() != Some("dispatch-west"))]));
        let mut act = |change| {
            script.request(at, &Asker::new(by.clone(), [Scope::Dispatch]), ChangeException(id.clone(), change))
        };
        if age > SignedDuration::from_hours(60) {
            act(ExceptionChange::Solve { reason: "Settled by phone.".into() });
        } else if exception.claimed_by.is_none() {
            act(ExceptionChange::Claim { take_over: false });
            act(ExceptionChange::Note(NOTES[age.as_secs() as usize % NOTES.len()].into()));
        }
    }
    Ok(())
}
