//! Brings a work item's recorded exceptions in line with its assessment.

use jiff::{SignedDuration, Timestamp};

use super::{
    ExceptionCommand, ExceptionRules, Resolution, RuleFailure, RuleFailures, Solution, Ticket, TicketException,
    assessment::Assessment,
    episode::Episode,
    escalation,
    lane::LANE,
    raising::{Draft, is_cancelled, raise, raise_unless_open},
    rules::last_change,
    unrecorded::UnrecordedBreaches,
    warnings,
};
use crate::{
    ExceptionType, WorkItemId,
    kernel::{Deadline, DeadlineKind, Decided, Source, Subject, SubjectState, UnitOfWork, Wake},
    rules::{RuleBook, Rules, Section},
    work_items::{DatedFact, LONG_ITEM_DELAY, Party, WorkItem},
};

pub const BREACH: DeadlineKind = DeadlineKind {
    name: "Exception",
    lane: LANE,
    runs_while_dormant: true,
    sentence: |kind| format!("{kind} will be raised unless its condition ends first."),
};

pub(super) const TICKET: DeadlineKind = DeadlineKind {
    name: "Ticket",
    lane: LANE,
    runs_while_dormant: false,
    sentence: |kind| format!("{kind} will get a ticket once the queues have been read this far."),
};

/// More would hold up the writer, so the rest are left to a task.
const MAX_BREACHES_AT_ONCE: usize = 500;

/// A long work item's facts are judged when it is woken, which [`deadlines`] sees to.
pub(super) fn on_fact(unit: &mut UnitOfWork, subject: &Subject, _: &WorkItemId, _: &DatedFact) -> Decided {
    if Assessment::is_costly_to_update(unit.state(subject)?, unit.rules().version) {
        Ok(())
    } else {
        judge(unit, subject)
    }
}

pub(super) fn judge(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let rules = Rules::of(unit);
    Assessment::update(unit.state_mut(subject)?, &rules);
    let open: Vec<_> = open_exceptions(unit.state(subject)?).map(|(id, _)| id.clone()).collect();
    for id in &open {
        for command in corrections(unit, subject, &*unit.get(subject, id)?)? {
            unit.execute::<TicketException>(subject, id, command)?;
        }
    }
    raise_breaches(unit, subject, &rules.book)?;
    raise_failed_notices(unit, subject)?;
    record_rule_failures(unit, subject, &rules.book)?;
    warnings::give(unit, subject, &rules.book)?;
    open.iter().try_for_each(|id| escalation::attend(unit, id, &rules))?;
    for id in &open {
        if let Some(time) = ticket_deferred_until(&*unit.get(subject, id)?)
            && unit.has_passed(subject, &TICKET, time)?
        {
            unit.execute::<TicketException>(subject, id, ExceptionCommand::RequestTicket)?;
        }
    }
    Ok(())
}

/// There are none while a task is to judge the subject, because that works them out.
pub(super) fn deadlines(unit: &mut UnitOfWork, subject: &Subject) -> Decided<Vec<Deadline>> {
    let rules = Rules::of(unit);
    if unit.source() != Source::Preview && Assessment::is_costly_to_update(unit.state(subject)?, rules.book.version) {
        unit.defer(Wake, subject, LONG_ITEM_DELAY)?;
    }
    if unit.has_deferred(Wake, subject)? {
        return Ok(vec![]);
    }
    Assessment::update(unit.state_mut(subject)?, &rules);
    let (state, mut unrecorded) = (unit.state(subject)?, UnrecordedBreaches::default());
    let episodes = Assessment::of(state).episodes.iter();
    let breaches =
        episodes.filter_map(|episode| Some((&BREACH, &episode.rule, unrecorded.breach(episode, state, &rules.book)?)));
    let tickets = open_exceptions(state)
        .filter_map(|(_, exception)| Some((&TICKET, &exception.raised.kind, ticket_deferred_until(exception)?)));
    let warnings =
        warnings::owed(state, &rules.book).map(|(episode, time, _)| (&warnings::WARNING, &episode.rule, time));
    let escalations = open_exceptions(state).filter_map(|(_, exception)| {
        Some((&escalation::ESCALATION, &exception.raised.kind, escalation::next(&rules, state, exception)?.due_at))
    });
    let all = breaches.take(MAX_BREACHES_AT_ONCE).chain(tickets).chain(warnings).chain(escalations);
    Ok(all.map(|(kind, name, due_at)| Deadline { kind, name: name.clone().into(), due_at }).collect())
}

fn open_exceptions(state: &SubjectState) -> impl Iterator<Item = (&super::ExceptionId, &TicketException)> {
    state.all::<TicketException>().map(|(id, exception)| (id, &**exception)).filter(|(_, e)| e.is_open())
}

fn ticket_deferred_until(exception: &TicketException) -> Option<Timestamp> {
    (exception.ticket == Ticket::Deferred).then_some(exception.raised.recorded_at)
}

/// What the facts and rules now say about an open exception.
fn corrections(unit: &UnitOfWork, subject: &Subject, exception: &TicketException) -> Decided<Vec<ExceptionCommand>> {
    let (state, raised, now) = (unit.state(subject)?, &exception.raised, unit.now());
    let cancelled = is_cancelled(state);
    let solve = |at, resolution| ExceptionCommand::Solve(Solution::automatic(at, resolution));
    let mut episodes = Assessment::of(state).episodes.iter().filter(|episode| episode.rule == raised.kind);
    let rule_gone = raised.is_by_rule() && ExceptionRules::of(unit).get(&raised.kind).is_none_or(|rule| !rule.active);
    let rule_changed_at = last_change(&Rules::of(unit).book, &raised.kind, state).at;
    let rule_changed = rule_changed_at > raised.recorded_at;

    if !raised.is_by_rule() || exception.reopened_at.is_some() {
        // Someone wanted it open, so only an ending that came after that solves it.
        let wanted_since = exception.reopened_at.unwrap_or(raised.began_at);
        let current = state.only::<WorkItem>().map(|item| item.state());
        let is_over = raised.is_by_rule() && episodes.clone().all(|episode| episode.end.is_some());
        let completion = current.and_then(|current| current.completed_at).filter(|_| is_over);
        let mut ends = episodes.filter_map(|episode| episode.end).map(|end| end.at).chain(completion);
        let end = ends.find(|end| *end > wanted_since);
        let cancellation =
            current.and_then(|current| current.cancelled_at).filter(|at| cancelled || *at > wanted_since);
        let withdrawal = rule_gone && Rules::of(unit).book.published_at > wanted_since;
        let solution = first_solution(state, &raised.kind, wanted_since, end)
            .map(ExceptionCommand::Solve)
            .or(cancellation.map(|at| solve(at, Resolution::Cancelled)))
            .or(withdrawal.then(|| solve(now, Resolution::Withdrawn)));
        return Ok(solution.into_iter().collect());
    }
    // If a changed rule dates the same trouble later, it keeps its exception and its ticket.
    let lasting = episodes.clone().find(|episode| {
        rule_changed && episode.end.is_none() && episode.breach().is_some_and(|began_at| began_at < rule_changed_at)
    });
    let episode = lasting.or_else(|| {
        episodes.find(|episode| episode.start.at <= raised.began_at && episode.lasts_past(raised.began_at))
    });
    Ok(match episode.map(|episode| (episode.breach(), episode.end, &episode.contract)) {
        Some((Some(began_at), end, contract)) if began_at <= now => {
            let terms = [ExceptionCommand::Retarget(contract.clone()), ExceptionCommand::Redate(began_at)];
            let solution = first_solution(state, &raised.kind, began_at, end.map(|end| end.at));
            terms.into_iter().chain(solution.map(ExceptionCommand::Solve)).collect()
        }
        _ => vec![solve(now, if rule_gone || rule_changed { Resolution::Withdrawn } else { Resolution::Retracted })],
    })
}

/// The earlier of `end` and the first message after `since` that asks for a solution.
fn first_solution(
    state: &SubjectState,
    kind: &ExceptionType,
    since: Timestamp,
    end: Option<Timestamp>,
) -> Option<Solution> {
    let request = state.only::<WorkItem>().and_then(|item| {
        let later = item.state().solve_requests.range((kind.clone(), since)..).next();
        later.filter(|(asked, _)| asked == kind).map(|(_, at)| (*at, Resolution::ByMessage))
    });
    let cancelled_at = state.only::<WorkItem>().and_then(|item| item.state().cancelled_at);
    let how = if end == cancelled_at { Resolution::Cancelled } else { Resolution::ConditionEnded };
    end.map(|at| (at, how)).into_iter().chain(request).min().map(|(at, resolution)| Solution::automatic(at, resolution))
}

fn raise_breaches(unit: &mut UnitOfWork, subject: &Subject, book: &RuleBook) -> Decided {
    if Assessment::of(unit.state(subject)?).episodes.is_empty() {
        return Ok(());
    }
    let (mut unrecorded, mut unsettled, mut raised) = (UnrecordedBreaches::default(), vec![], 0);
    for episode in swap_episodes(unit, subject, vec![])? {
        let breach = unrecorded.breach(&episode, unit.state(subject)?, book);
        let due = match breach {
            Some(began_at) if raised < MAX_BREACHES_AT_ONCE && unit.has_passed(subject, &BREACH, began_at)? => breach,
            _ => None,
        };
        if let Some(began_at) = due {
            let change = last_change(book, &episode.rule, unit.state(subject)?);
            let reaches_back = began_at < change.at && episode.start.recorded_at < change.at;
            let end = episode.end.map(|end| end.at);
            let solution = first_solution(unit.state(subject)?, &episode.rule, began_at, end);
            let wants_ticket = solution.is_none() && (change.backfill || !reaches_back);
            let draft = Draft {
                started_by: Some(episode.start.sequence),
                is_over: episode.end.is_some(),
                wants_ticket,
                contract_and_team: Some((episode.contract.clone(), episode.team.clone())),
                ..Draft::new(episode.rule.clone(), began_at)
            };
            let id = raise(unit, subject, draft)?;
            if let Some(solution) = solution {
                unit.execute::<TicketException>(subject, &id, ExceptionCommand::Solve(solution))?;
            }
            unrecorded.raised(unit.get(subject, &id)?);
            raised += 1;
        }
        if episode.end.is_none() || breach != due {
            unsettled.push(episode);
        }
    }
    if raised == MAX_BREACHES_AT_ONCE {
        unit.defer(Wake, subject, SignedDuration::ZERO)?;
    }
    swap_episodes(unit, subject, unsettled).map(drop)
}

fn swap_episodes(unit: &mut UnitOfWork, subject: &Subject, new: Vec<Episode>) -> Decided<Vec<Episode>> {
    Ok(unit
        .state_mut(subject)?
        .update_memo(|assessment: &mut Assessment| std::mem::replace(&mut assessment.episodes, new)))
}

fn raise_failed_notices(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let Some(item) = unit.state(subject)?.only::<WorkItem>().cloned() else { return Ok(()) };
    for (party, (at, reason)) in &item.state().failed_notices {
        let kind = ExceptionType::fixed(match party {
            Party::Customer => "unable_to_notify_customer",
            Party::Provider => "unable_to_notify_provider",
        });
        let dealt_with = |solution: &Solution| solution.resolution != Resolution::Cancelled && solution.at >= *at;
        let mut known = unit.state(subject)?.all::<TicketException>().filter(|(_, known)| known.raised.kind == kind);
        let is_news = !known.any(|(_, known)| match &known.solution {
            Some(solution) => dealt_with(solution),
            None => known.raised.began_at >= *at || known.notes.iter().any(|note| note.by.is_none() && note.at >= *at),
        });
        drop(known);
        if is_news {
            let draft = Draft { reason: Some(reason.clone()), ..Draft::new(kind.clone(), *at) };
            let solution = first_solution(unit.state(subject)?, &kind, *at, None);
            if let (Some(id), Some(solution)) = (raise_unless_open(unit, subject, draft)?, solution) {
                unit.execute::<TicketException>(subject, &id, ExceptionCommand::Solve(solution))?;
            }
        }
    }
    Ok(())
}

fn record_rule_failures(unit: &mut UnitOfWork, subject: &Subject, book: &RuleBook) -> Decided {
    let Some(item) = subject.id::<WorkItemId>() else { return Ok(()) };
    for (rule, (at, cause)) in Assessment::of(unit.state(subject)?).failures.clone() {
        let rule_changed_at = book.last_change(rule.id()).at;
        unit.execute::<RuleFailures>(subject, &item, RuleFailure { rule, rule_changed_at, at, cause })?;
    }
    Ok(())
}
