//! Brings a work item's recorded exceptions in line with its assessment.

use jiff::Timestamp;

use super::{
    ExceptionCommand, Resolution, RuleFailure, RuleFailures, Solution, Ticket, TicketException,
    raising::{Draft, is_cancelled, raise, raise_unless_open},
    unrecorded::UnrecordedBreaches,
};
use crate::{
    Id, approvals,
    engine::{Deadline, DeadlineKind, Decided, Lane, Subject, SubjectState, UnitOfWork},
    rules::RuleBook,
    work_items::{Party, WorkItem},
};

/// More would hold up the writer. The rest remain as deadlines that are due, and so get the next turn.
pub(crate) const MAX_BREACHES_AT_ONCE: usize = 500;

pub(crate) fn judge(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    if unit.state(subject)?.is_costly_to_assess(unit.rule_book()?.version) {
        approvals::rematch_put_off(unit, subject)?;
    }
    let open: Vec<_> = open_exceptions(unit.assessed(subject)?).map(|(id, _)| id.clone()).collect();
    for id in &open {
        for command in corrections(unit, subject, &*unit.get(subject, id)?)? {
            unit.execute::<TicketException>(subject, id, command)?;
        }
    }
    raise_breaches(unit, subject)?;
    raise_failed_notices(unit, subject)?;
    record_rule_failures(unit, subject)?;
    if unit.state(subject)?.is_dormant() {
        return Ok(());
    }
    for id in &open {
        if ticket_deferred_until(&*unit.get(subject, id)?).is_some_and(|time| unit.has_passed(time, Lane::Exceptions)) {
            unit.execute::<TicketException>(subject, id, ExceptionCommand::RequestTicket)?;
        }
    }
    Ok(())
}

pub(crate) fn deadlines(state: &SubjectState, book: &RuleBook) -> Vec<Deadline> {
    let mut unrecorded = UnrecordedBreaches::default();
    let breaches =
        state.assessment.episodes.iter().filter_map(|episode| {
            Some((DeadlineKind::Exception, &episode.rule, unrecorded.breach(episode, state, book)?))
        });
    let tickets = open_exceptions(state).filter(|_| !state.is_dormant()).filter_map(|(_, exception)| {
        Some((DeadlineKind::Ticket, &exception.raised.kind, ticket_deferred_until(exception)?))
    });
    breaches
        .take(MAX_BREACHES_AT_ONCE)
        .chain(tickets)
        .map(|(kind, name, due_at)| Deadline { kind, name: name.clone().into(), due_at })
        .collect()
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
    let mut episodes = state.assessment.episodes.iter().filter(|episode| episode.rule == raised.kind);
    let rule_gone = raised.is_by_rule() && unit.rules().exception(&raised.kind).is_none_or(|rule| !rule.active);
    let rule_changed_at = unit.rule_book()?.last_change(&raised.kind).at;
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
        let withdrawal = rule_gone && unit.rule_book()?.published_at > wanted_since;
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
    Ok(match episode.map(|episode| (episode.breach(), episode.end)) {
        Some((Some(began_at), end)) if began_at <= now => {
            let redate = ExceptionCommand::Redate(began_at);
            let solution = first_solution(state, &raised.kind, began_at, end.map(|end| end.at));
            std::iter::once(redate).chain(solution.map(ExceptionCommand::Solve)).collect()
        }
        _ => vec![solve(now, if rule_gone || rule_changed { Resolution::Withdrawn } else { Resolution::Retracted })],
    })
}

/// The earlier of `end` and the first message after `since` that asks for a solution.
fn first_solution(state: &SubjectState, kind: &Id, since: Timestamp, end: Option<Timestamp>) -> Option<Solution> {
    let request = state.only::<WorkItem>().and_then(|item| {
        let later = item.state().solve_requests.range((kind.clone(), since)..).next();
        later.filter(|(asked, _)| asked == kind).map(|(_, at)| (*at, Resolution::ByMessage))
    });
    let cancelled_at = state.only::<WorkItem>().and_then(|item| item.state().cancelled_at);
    let how = if end == cancelled_at { Resolution::Cancelled } else { Resolution::ConditionEnded };
    end.map(|at| (at, how)).into_iter().chain(request).min().map(|(at, resolution)| Solution::automatic(at, resolution))
}

fn raise_breaches(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let book = unit.rule_book()?;
    let (mut unrecorded, mut unsettled, mut raised) = (UnrecordedBreaches::default(), vec![], 0);
    for episode in std::mem::take(&mut unit.assessed(subject)?.assessment.episodes) {
        let breach = unrecorded.breach(&episode, unit.state(subject)?, &book);
        let due =
            breach.filter(|began_at| raised < MAX_BREACHES_AT_ONCE && unit.has_passed(*began_at, Lane::Exceptions));
        if let Some(began_at) = due {
            let change = book.last_change(&episode.rule);
            let reaches_back = began_at < change.at && episode.start.recorded_at < change.at;
            let end = episode.end.map(|end| end.at);
            let solution = first_solution(unit.state(subject)?, &episode.rule, began_at, end);
            let wants_ticket = solution.is_none() && (change.backfill || !reaches_back);
            let draft = Draft {
                started_by: Some(episode.start.sequence),
                is_over: episode.end.is_some(),
                wants_ticket,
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
    unit.assessed(subject)?.assessment.episodes = unsettled;
    Ok(())
}

fn raise_failed_notices(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let Some(item) = unit.state(subject)?.only::<WorkItem>().cloned() else { return Ok(()) };
    for (party, (at, reason)) in &item.state().failed_notices {
        let kind = Id::fixed(match party {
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

fn record_rule_failures(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    let Some(item) = subject.work_item_id() else { return Ok(()) };
    for (rule, (at, cause)) in unit.state(subject)?.assessment.failures.clone() {
        let rule_changed_at = unit.rule_book()?.last_change(&rule).at;
        unit.execute::<RuleFailures>(subject, item, RuleFailure { rule, rule_changed_at, at, cause })?;
    }
    Ok(())
}
