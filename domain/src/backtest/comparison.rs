//! Compares what two rule books would have made of the same history.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{Timestamp, ToSpan};

use super::{Simulated, Simulation, report::*};
use crate::{
    Refusal, RoleId, WorkItemId,
    approvals::{
        ApprovalRules, Article, ArticleEvent, ArticleKind, HoldCause, OnEmpty, StepPlan, WORK_ITEM_OBJECT_TYPE,
        route_in_words,
    },
    exceptions::{ExceptionRules, Recorded, Routes, RuleFailures, TicketException, load_of},
    kernel::{Decider, Event, Subject},
    rules::{Attributes, RuleError, Rules},
    service_contracts::Contracts,
    work_items::{Charge, ItemState, OwnFields},
};

#[derive(Clone)]
pub struct Backtest {
    baseline: Simulation,
    scenario: Simulation,
    /// The draft's.
    fields: Arc<OwnFields>,
    until: Timestamp,
    /// Whether either book has contracts or routes.
    counts_load: bool,
}

/// The way that an article takes.
#[derive(Clone, PartialEq)]
enum Route {
    NoApproval,
    Held,
    Steps(Vec<StepPlan>),
}

impl Backtest {
    pub fn new(in_force: &str, draft: &str, until: Timestamp) -> Result<Self, RuleError> {
        let (baseline, scenario) = (Simulation::new(in_force, until, false)?, Simulation::new(draft, until, false)?);
        let has_terms = |rules: Arc<Rules>| {
            !rules.section::<Contracts>().all.is_empty() || !rules.section::<Routes>().all.is_empty()
        };
        let counts_load = has_terms(baseline.rules()) || has_terms(scenario.rules());
        Ok(Self { fields: scenario.rules().section(), baseline, scenario, until, counts_load })
    }

    /// It lists every rule, also those that raise nothing.
    pub fn empty_report(&self) -> Report {
        let sections = [&self.baseline, &self.scenario].map(|side| side.rules().section::<ExceptionRules>());
        let rules = sections.iter().flat_map(|section| &section.all);
        Report {
            exceptions: rules.map(|rule| (rule.name.clone(), TypeReport::default())).collect(),
            fields: self.fields.0.iter().map(|field| (field.name.clone(), FieldReport::default())).collect(),
            ..Report::default()
        }
    }

    pub fn draft_roles(&self) -> BTreeSet<RoleId> {
        let routes = self.scenario.rules().section::<Routes>();
        self.scenario.approvals.roles().chain(routes.roles()).cloned().collect()
    }

    /// Whether [`Self::add`] must be told when this event was recorded.
    pub fn needs_time_of(&self, event: &Event) -> bool {
        self.counts_load && event.of::<TicketException>().is_some()
    }

    /// Adds one subject's recorded events to the report. `filled` has for each side the fields that those lack.
    /// `timed` are the ones whose times it needs.
    pub fn add<'e>(
        &mut self,
        report: &mut Report,
        subject: &Subject,
        events: impl Iterator<Item = &'e Event> + Clone,
        filled: [Option<&'e Event>; 2],
        timed: &[(Timestamp, &Event)],
    ) -> Result<(), Refusal> {
        let facts = Simulation::facts_among(events.clone().chain(filled[0]));
        let (Some(item), [_, ..]) = (&subject.id(), &facts[..]) else {
            self.add_submitted_articles(report, subject, events, [None, None]);
            return Ok(());
        };
        let others =
            filled.iter().any(Option::is_some).then(|| Simulation::facts_among(events.clone().chain(filled[1])));
        let baseline = self.baseline.run(subject, &facts)?;
        let scenario = self.scenario.run(subject, others.as_ref().unwrap_or(&facts))?;
        self.add_submitted_articles(report, subject, events, [&baseline, &scenario].map(Simulated::item));
        for field in &self.fields.0 {
            report.count_value(&field.name, item, scenario.item().and_then(|item| item.own_value(&field.name)));
        }
        (report.work_items, report.facts) = (report.work_items + 1, report.facts + facts.len() as u64);
        self.add_exceptions(report, item, &baseline, &scenario);
        if self.counts_load {
            self.add_load(report, [&baseline, &scenario], timed);
        }
        for rule in scenario.state().only::<RuleFailures>().into_iter().flat_map(|failures| failures.by_rule.keys()) {
            report.exceptions.entry(rule.clone()).or_default().failures += 1;
        }
        let mut routes = BTreeMap::<_, [Vec<Route>; 2]>::new();
        for (side, simulated) in [&baseline, &scenario].into_iter().enumerate() {
            simulated
                .articles()
                .for_each(|one| routes.entry(one.submission.charge()).or_default()[side].push(Route::of(one)));
        }
        routes.into_iter().for_each(|(charge, sides)| report.approvals.add(subject, charge, sides));
        Ok(())
    }

    fn add_load(&self, report: &mut Report, sides: [&Simulated; 2], timed: &[(Timestamp, &Event)]) {
        let mut recorded = BTreeMap::new();
        for (time, (id, event)) in
            timed.iter().filter_map(|(time, event)| Some((*time, event.of::<TicketException>()?)))
        {
            let real = recorded
                .entry(id)
                .or_insert_with(|| Recorded { exception: TicketException::default(), events: vec![] });
            real.exception.evolve(event);
            real.events.push((time, event));
        }
        let recorded = Vec::from_iter(recorded.into_values());
        for (is_draft, simulation, simulated) in [(false, &self.baseline, sides[0]), (true, &self.scenario, sides[1])] {
            let of_side = |count| {
                if is_draft { Load { baseline: 0, scenario: count } } else { Load { baseline: count, scenario: 0 } }
            };
            let (exceptions, customer) = (
                simulated.exceptions().map(|(_, one)| one),
                simulated.item().and_then(|item| item.details.customer_id.as_deref()),
            );
            for one in load_of((&simulation.rules(), simulated.state()), exceptions, &recorded, self.until) {
                let [exceptions, warnings, escalations, unclaimable] =
                    [(!one.is_warning).into(), one.is_warning.into(), one.escalations, one.unclaimable].map(of_side);
                for (dimension, group) in [
                    (Dimension::Customer, customer),
                    (Dimension::Contract, one.contract.as_deref()),
                    (Dimension::Team, one.team.as_deref()),
                ] {
                    let load =
                        report.load.entry(dimension).or_default().entry(group.unwrap_or_default().into()).or_default();
                    load.add(TeamLoad { exceptions, warnings, escalations, unclaimable });
                }
            }
        }
    }

    fn add_exceptions(&self, report: &mut Report, item: &WorkItemId, baseline: &Simulated, scenario: &Simulated) {
        let details = baseline.item().map(|item| &item.details);
        let rules = self.baseline.rules();
        let zone = rules.calendar.zone.rules();
        let mut count = |old: Option<&TicketException>, new: Option<&TicketException>| {
            let (Some(first), Some(details)) = (old.or(new), details) else { return };
            let sides = [old, new].map(|side| &side.unwrap_or(first).raised);
            let day = zone.to_datetime(first.raised.due_at).date();
            let case = Case {
                work_item_id: item.clone(),
                kind: first.raised.kind.clone(),
                baseline_due_at: old.map(|one| one.raised.due_at),
                scenario_due_at: new.map(|one| one.raised.due_at),
                week: day.saturating_sub(day.weekday().to_monday_zero_offset().days()),
                priority: details.priority.unwrap_or_default(),
                facility_id: details.facility_id.clone(),
                service_provider_id: details.service_provider_id.clone(),
                customer_id: details.customer_id.clone(),
                contracts: sides.map(|raised| raised.contract.as_ref().map(|terms| terms.name.clone())),
                teams: sides.map(|raised| raised.team.clone()),
                fields: self
                    .fields
                    .0
                    .iter()
                    .filter_map(|field| {
                        Some((field.name.clone(), groups_of(scenario.item()?.own_value(&field.name)?)?))
                    })
                    .collect(),
            };
            report.count(case, &self.fields, [old, new].map(|side| side.is_some_and(TicketException::is_open)));
        };
        let mut unmatched: Vec<&TicketException> = scenario.exceptions().map(|(_, one)| &**one).collect();
        for (_, old) in baseline.exceptions() {
            count(
                Some(old),
                unmatched.iter().position(|new| is_same_breach(old, new)).map(|index| unmatched.remove(index)),
            );
        }
        unmatched.into_iter().for_each(|new| count(None, Some(new)));
    }

    /// Articles that someone asked for would exist under any rules, so only their routes can differ.
    fn add_submitted_articles<'e>(
        &self,
        report: &mut Report,
        subject: &Subject,
        events: impl Iterator<Item = &'e Event> + Clone,
        items: [Option<&ItemState>; 2],
    ) {
        for event in events.clone() {
            let Some((id, ArticleEvent::Submitted { submission, .. })) = event.of::<Article>() else { continue };
            if subject.id::<WorkItemId>().is_some()
                && (submission.object_type == WORK_ITEM_OBJECT_TYPE || submission.charge().is_some())
            {
                continue;
            }
            let planned_on = events.clone().find_map(|event| match event.of::<Article>()? {
                (planned, ArticleEvent::Planned(plan)) if planned == id => Some(&plan.attributes),
                _ => None,
            });
            let route = |side: &Simulation, item: Option<&ItemState>| {
                let mut attributes = planned_on.unwrap_or(&submission.attributes).clone();
                // It may have been planned before a field was declared.
                for field in &side.rules().section::<OwnFields>().0 {
                    if let Some(value) = item.and_then(|item| item.own_value(&field.name)) {
                        attributes.entry(field.name.to_string()).or_insert(value.clone());
                    }
                }
                vec![Route::under(&side.approvals, submission.kind(), &attributes)]
            };
            report.approvals.add(
                &Subject::of(id),
                None,
                [route(&self.baseline, items[0]), route(&self.scenario, items[1])],
            );
        }
    }
}

fn is_same_breach(old: &TicketException, new: &TicketException) -> bool {
    let end = |one: &TicketException| one.solution.as_ref().map_or(Timestamp::MAX, |solution| solution.at);
    let overlap = old.raised.began_at < end(new) && new.raised.began_at < end(old);
    old.raised.kind == new.raised.kind && (overlap || old.raised.began_at == new.raised.began_at)
}

impl Route {
    fn of(article: &Article) -> Self {
        match (&article.plan, &article.hold) {
            (Some(plan), _) => Self::Steps(plan.steps.clone()),
            (None, Some(hold)) if matches!(hold.cause, HoldCause::RulesUndecidable | HoldCause::NoStepApplies) => {
                Self::Held
            }
            (None, _) => Self::NoApproval,
        }
    }

    fn under(rules: &ApprovalRules, kind: ArticleKind, attributes: &Attributes) -> Self {
        rules.matching(kind, attributes).ok().flatten().map_or(Self::Held, |(_, steps)| Self::Steps(steps))
    }

    fn roles(&self) -> impl Iterator<Item = &RoleId> {
        let steps = if let Self::Steps(steps) = self { &steps[..] } else { &[] };
        steps.iter().map(|step| &step.role)
    }

    fn in_words(&self, with_terms: bool) -> String {
        let step = |step: &StepPlan| {
            let timeout = step.timeout.map(|timeout| format!("{} after {timeout}", step.on_timeout));
            let terms = [
                timeout,
                step.fallback_role.as_ref().map(|role| format!("else {role}")),
                step.has_veto().then(|| "with a veto".into()),
                (step.on_empty == OnEmpty::Bypass).then(|| "bypassed if empty".into()),
            ];
            let terms = terms.into_iter().flatten().collect::<Vec<_>>().join(", ");
            if with_terms && !terms.is_empty() { format!("{} ({terms})", step.who()) } else { step.who() }
        };
        match self {
            Self::NoApproval => "no approval".into(),
            Self::Held => "held".into(),
            Self::Steps(steps) if steps.is_empty() => "authorized at once".into(),
            Self::Steps(steps) => route_in_words(steps, ", then ", step),
        }
    }
}

impl Approvals {
    /// `sides` are the routes of a subject's articles under the baseline and the scenario. The last of each counts.
    fn add(&mut self, subject: &Subject, charge: Option<Charge>, sides: [Vec<Route>; 2]) {
        if sides.iter().all(Vec::is_empty) {
            return;
        }
        for role in sides[0].iter().flat_map(Route::roles) {
            self.roles.entry(role.clone()).or_default().baseline += 1;
        }
        for role in sides[1].iter().flat_map(Route::roles) {
            self.roles.entry(role.clone()).or_default().scenario += 1;
        }
        let words = |with_terms| {
            sides.each_ref().map(|routes| routes.last().unwrap_or(&Route::NoApproval).in_words(with_terms))
        };
        let [baseline, scenario] = Some(words(false)).filter(|[old, new]| old != new).unwrap_or_else(|| words(true));
        if baseline != scenario {
            let about = charge.map(|charge| format!("{charge}: ")).unwrap_or_default();
            let [baseline, scenario] = [baseline, scenario].map(|route| format!("{about}{route}"));
            self.rerouted.push(Rerouting { subject: subject.to_string(), baseline, scenario });
        }
    }
}
