//! Why a rule raised no exception for a work item.

use jiff::Timestamp;

use super::{
    ExceptionRefusal, ExceptionRules, Terms, TicketException, assessment::Assessment, episode::Episode,
    rules::last_change,
};
use crate::{
    ExceptionType, Refusal, WorkItemId,
    kernel::SubjectState,
    rules::Rules,
    service_contracts::Contracts,
    work_items::{WorkItem, item_fields},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    WasRaised,
    NoSuchRule,
    RuleInactive,
    OffByContract,
    NotCreated,
    RuleFailed,
    ConditionNeverHeld,
    AnsweredInTime,
    NotDueYet,
    OnHold,
    AwaitingBacklog,
    BeforeTheRule,
}

#[derive(Debug)]
pub struct WhyNot {
    pub verdict: Verdict,
    pub sentence: String,
    pub periods: Vec<Period>,
    pub contract: Option<Terms>,
    /// The fields that the rule reads, with their latest values.
    pub fields: Vec<(String, Option<String>)>,
}

/// A stretch of time in which the condition held.
#[derive(Debug)]
pub struct Period {
    pub from: Timestamp,
    pub until: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
}

pub fn why_not(
    id: &WorkItemId,
    mut state: SubjectState,
    rules: &Rules,
    rule: &ExceptionType,
    now: Timestamp,
) -> Result<WhyNot, Refusal> {
    let (book, section) = (&rules.book, rules.section::<ExceptionRules>());
    let (name, item) = (
        section.spelling(rule),
        state.only::<WorkItem>().cloned().ok_or(ExceptionRefusal::WorkItemNotFound(id.clone()))?,
    );
    Assessment::update(&mut state, rules);
    let (rule, changed_at) = (section.get(&name), last_change(book, &name, &state).at);
    let episodes: Vec<_> = Assessment::of(&state).episodes.iter().filter(|episode| episode.rule == name).collect();
    let raised = state.all::<TicketException>().rfind(|(_, exception)| exception.raised.kind == name);
    // An earlier exception does not explain a period that began after it.
    let raised = raised
        .filter(|(_, one)| episodes.last().is_none_or(|last| one.is_open() || one.raised.began_at >= last.start.at));
    let failure = Assessment::of(&state).failures.get(&name);
    let failure = failure.map(|(at, cause)| (*at, format!("It could not be evaluated at {at:.0}: {cause}.")));
    let contracts = rules.section::<Contracts>();
    let covering = contracts.of_subject(&rules.calendar, &state);
    let is_off = rule.is_some_and(|rule| rule.is_off_under(covering));
    let present = covering.map(|contract| {
        let target = rule.filter(|_| !is_off).map(|rule| rule.allowance(covering, item.state().priority()));
        Terms { name: contract.name.clone(), target }
    });
    let contract = match (raised, episodes.last().filter(|_| !is_off)) {
        (Some((_, exception)), _) => exception.raised.contract.clone(),
        (_, Some(last)) => last.contract.clone(),
        _ => present,
    };
    let (verdict, sentence) = match (raised, rule, episodes.last()) {
        (Some((id, exception)), ..) => {
            let solved =
                exception.solution.as_ref().map(|how| format!(" It was solved at {:.0}: {}.", how.at, how.solved_by()));
            (
                Verdict::WasRaised,
                format!("It was raised, as {id}, due at {:.0}.{}", exception.raised.due_at, solved.unwrap_or_default()),
            )
        }
        (_, None, _) => (Verdict::NoSuchRule, format!("Version {} of the rules has no rule {name}.", book.version)),
        (_, Some(rule), _) if !rule.active => {
            (Verdict::RuleInactive, format!("The rule is switched off since {changed_at:.0}."))
        }
        _ if item.state().created_at.is_none() => {
            (Verdict::NotCreated, "The work item's creation has not arrived.".into())
        }
        _ if is_off => (Verdict::OffByContract, "The work item's contract switches the rule off.".into()),
        (_, Some(rule), None) => {
            (Verdict::ConditionNeverHeld, format!("Its condition never held: {}", rule.condition_text()))
        }
        (_, Some(rule), Some(last)) => {
            let pause =
                rule.pause.as_ref().filter(|pause| matches!(pause.holds_for(&item_fields(id, item.state())), Ok(true)));
            explain(last, pause.map(|pause| &*pause.source), changed_at, now)
        }
    };
    let sentence = sentence + &contract.as_ref().map(|terms| format!(" It is under {terms}.")).unwrap_or_default();
    let (verdict, sentence) = match failure {
        Some((at, words))
            if verdict != Verdict::WasRaised && episodes.last().is_none_or(|last| !last.lasts_past(at)) =>
        {
            (Verdict::RuleFailed, words)
        }
        Some((_, words)) => (verdict, format!("{sentence} {words}")),
        None => (verdict, sentence),
    };
    let period = |episode: &&Episode| Period {
        from: episode.start.at,
        until: episode.end.map(|end| end.at),
        due_at: episode.due_at,
    };
    let reads = rule.map(|rule| rule.all_reads()).unwrap_or_default();
    let fields = item_fields(id, item.state()).shown(reads.built_in, reads.own.iter());
    Ok(WhyNot { verdict, sentence, periods: episodes.iter().map(period).collect(), contract, fields })
}

/// `pause` is the rule's own, if it holds.
fn explain(episode: &Episode, pause: Option<&str>, rule_changed_at: Timestamp, now: Timestamp) -> (Verdict, String) {
    let from = episode.start.at;
    match (episode.breach(), episode.end, episode.due_at) {
        (Some(_), Some(end), _) if end.recorded_at < rule_changed_at => (
            Verdict::BeforeTheRule,
            format!("It was over at {:.0}, before the rule took its present form at {rule_changed_at:.0}.", end.at),
        ),
        (Some(due), ..) if due <= now => {
            (Verdict::AwaitingBacklog, format!("It fell due at {due:.0}, but the queues have not been read that far."))
        }
        (Some(due), ..) => {
            (Verdict::NotDueYet, format!("Its condition has held since {from:.0}, and it falls due at {due:.0}."))
        }
        (None, None, _) => {
            let cause = pause.map_or("the work item is on hold.".into(), |pause| format!("so does its pause: {pause}"));
            (Verdict::OnHold, format!("Its condition has held since {from:.0}, but {cause}"))
        }
        (None, Some(end), due) => {
            let limit = due.map_or("while its clock stood still".into(), |due| {
                format!("and it would have fallen due at {due:.0}")
            });
            (Verdict::AnsweredInTime, format!("Its condition held from {from:.0} to {:.0}, {limit}.", end.at))
        }
    }
}
