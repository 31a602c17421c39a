//! Making exceptions, at most one open for each subject and type.

use jiff::Timestamp;

use super::{
    ExceptionCommand, ExceptionId, ExceptionRefusal, ExceptionRules, Note, Raising, Routes, Solution, Terms,
    TicketException, rules::Occasion,
};
use crate::{
    ArticleId, ExceptionType, RoleId, Text, WorkItemId,
    kernel::{Decided, Source, Subject, SubjectState, UnitOfWork},
    rules::{Rules, TemplateValues},
    service_contracts::Contracts,
    work_items::{ItemState, WorkItem, item_fields},
};

const MAX_FACTS_TO_GO_BACK: usize = 500;

pub(super) struct Draft {
    pub kind: ExceptionType,
    pub started_by: Option<usize>,
    pub began_at: Timestamp,
    pub wants_ticket: bool,
    pub is_over: bool,
    /// As they were during a rule's episode. Without one, they follow from the work item as it is.
    pub contract_and_team: Option<(Option<Terms>, Option<RoleId>)>,
    pub article_id: Option<ArticleId>,
    pub reason: Option<Text>,
    /// Words given with the request, which win over the templates.
    pub subject: Option<Text>,
    pub comment: Option<Text>,
}

impl Draft {
    pub fn new(kind: ExceptionType, at: Timestamp) -> Self {
        Self {
            kind,
            started_by: None,
            began_at: at,
            wants_ticket: true,
            is_over: false,
            contract_and_team: None,
            article_id: None,
            reason: None,
            subject: None,
            comment: None,
        }
    }
}

pub(super) fn last_exception<'d>(state: &'d SubjectState, kind: &ExceptionType) -> Option<&'d ExceptionId> {
    state.all::<TicketException>().rfind(|(_, exception)| exception.raised.kind == *kind).map(|(id, _)| id)
}

pub(super) fn open_exception(state: &SubjectState, kind: &ExceptionType) -> Option<ExceptionId> {
    let mut exceptions = state.all::<TicketException>();
    exceptions.find(|(_, exception)| exception.is_open() && exception.raised.kind == *kind).map(|(id, _)| id.clone())
}

pub(super) fn is_cancelled(state: &SubjectState) -> bool {
    state.only::<WorkItem>().is_some_and(|item| item.state().cancelled())
}

pub(crate) fn raise_on_demand(
    unit: &mut UnitOfWork,
    subject: &Subject,
    kind: ExceptionType,
    reason: &Text,
    article_id: Option<ArticleId>,
) -> Decided {
    let draft = Draft { article_id, reason: Some(reason.clone()), ..Draft::new(kind, unit.occurred_at()) };
    raise_unless_open(unit, subject, draft).map(drop)
}

/// The open exception of the draft's type; none if the work item is cancelled.
pub(super) fn raise_unless_open(
    unit: &mut UnitOfWork,
    subject: &Subject,
    draft: Draft,
) -> Decided<Option<ExceptionId>> {
    let state = unit.state(subject)?;
    match open_exception(state, &draft.kind) {
        None if !is_cancelled(state) => raise(unit, subject, draft).map(Some),
        None => Ok(None),
        Some(id) => {
            // What is said a second time is kept as a note.
            let open = unit.get::<TicketException>(subject, &id)?;
            let last_words = open.notes.last().map_or(&open.raised.comment, |note| &note.text);
            let words = draft.comment.or(draft.reason).or(draft.subject);
            if let Some(text) = words.filter(|words| !last_words.contains(&**words) && open.raised.subject != *words) {
                let note = Note { at: draft.began_at, by: None, text };
                unit.execute::<TicketException>(subject, &id, ExceptionCommand::Note(note))?;
            }
            Ok(Some(id))
        }
    }
}

pub(crate) fn solve_open(
    unit: &mut UnitOfWork,
    subject: &Subject,
    kind: &ExceptionType,
    solution: Solution,
) -> Decided {
    if let Some(id) = open_exception(unit.state(subject)?, kind) {
        unit.execute::<TicketException>(subject, &id, ExceptionCommand::Solve(solution))?;
    }
    Ok(())
}

pub(super) fn raise(unit: &mut UnitOfWork, subject: &Subject, draft: Draft) -> Decided<ExceptionId> {
    let (state, rules, unknown) = (unit.state(subject)?, Rules::of(unit), ItemState::default());
    let (item, section) = (state.only::<WorkItem>(), rules.section::<ExceptionRules>());
    let words = section.templates(&draft.kind).filter(|_| !rules.wordless);
    // A breach that is already over is worded from the state in which it began.
    let then = item.filter(|item| words.is_some() && draft.is_over && item.fact_count() <= MAX_FACTS_TO_GO_BACK);
    let then = then.map(|item| item.state_while(|fact| fact.occurred_at <= draft.began_at));
    let described = then.as_ref().or(item.map(|item| item.state())).unwrap_or(&unknown);
    let fields = subject.id().filter(|_| words.is_some()).map(|id| item_fields(&id, described));
    let (reason, job_id) = (draft.reason.clone(), subject.id());
    let others = &Occasion { due_at: draft.began_at, reason, article_id: draft.article_id, job_id }.values();
    let zone = described.details.time_zone.as_ref().unwrap_or(&rules.calendar.zone).rules();
    let values =
        TemplateValues { variable: "item", fields: fields.iter().flat_map(|all| all.all()).collect(), others, zone };
    let render = |part| words?.render(part, &values);
    let about = subject.id::<WorkItemId>().map_or_else(|| subject.to_string(), |id| id.to_string());
    let title =
        draft.subject.or_else(|| render("subject")).unwrap_or_else(|| format!("{} on {about}", draft.kind).into());
    let comment = draft.comment.or_else(|| render("comment")).or(draft.reason.clone()).unwrap_or_else(|| title.clone());

    let last_number = state.all::<TicketException>().next_back().map_or(0, |(id, _)| id.number);
    let id = ExceptionId { subject: subject.clone(), number: last_number + 1 };
    let (contract, team) = draft.contract_and_team.unwrap_or_else(|| {
        let contract = rules
            .section::<Contracts>()
            .of_subject(&rules.calendar, state)
            .map(|one| Terms { name: one.name.clone(), target: None });
        (contract, rules.section::<Routes>().of_subject(state, &draft.kind).map(|route| route.team.clone()))
    });
    let raising = Raising {
        contract,
        team,
        previous: last_exception(state, &draft.kind).cloned(),
        kind: draft.kind,
        started_by: draft.started_by,
        subject: title,
        comment,
        due_at: draft.began_at,
        began_at: draft.began_at,
        recorded_at: unit.now(),
        article_id: draft.article_id,
        wants_ticket: draft.wants_ticket && unit.source() != Source::Upgrade,
    };
    unit.execute::<TicketException>(subject, &id, ExceptionCommand::Raise(raising))?;
    Ok(id)
}

pub(super) fn reopen_refusal(unit: &UnitOfWork, id: &ExceptionId) -> Decided<Option<ExceptionRefusal>> {
    let state = unit.state(&id.subject)?;
    let kind = &unit.get::<TicketException>(&id.subject, id)?.raised.kind.clone();
    let cancelled = id.subject.id::<WorkItemId>().filter(|_| is_cancelled(state));
    let another = open_exception(state, kind).filter(|open| open != id);
    Ok(cancelled.map(ExceptionRefusal::WorkItemCancelled).or(another.map(ExceptionRefusal::AnotherExceptionOpen)))
}
