//! What an approval covers: the same request or less, never more money or a route that did not approve it.

use std::{borrow::Cow, sync::Arc};

use jiff::Timestamp;

use super::{
    ApprovalRules, Article, ArticleId, ArticleKind, HoldCause, Step, StepPlan, StepStatus, Submission,
    WORK_ITEM_OBJECT_TYPE, staffing::past_deciders, steps_of,
};
use crate::{
    ArticleStatus, Id, Money, PersonId, Text,
    kernel::SubjectState,
    rules::{Attributes, RuleBook, Value},
    work_items::{Charge, DatedFact, ItemState, WorkItem, attributes_among, field_bit},
};

/// What the rules ask of an article with some attributes.
#[derive(PartialEq)]
pub(super) enum Route {
    None,
    Undecidable,
    Steps(Vec<StepPlan>),
}

impl Route {
    pub fn of(rules: &ApprovalRules, kind: ArticleKind, attributes: &Attributes) -> Self {
        match rules.matching(kind, attributes) {
            Ok(Some((_, steps))) => Self::Steps(steps),
            Ok(None) => Self::None,
            Err(_) => Self::Undecidable,
        }
    }
}

/// The work item's fields that make up a request, a bit for each: those that the rules read, the amount that approvers
/// are asked for, and the two that say who may decide.
pub(super) fn request_fields(rules: &ApprovalRules, kind: ArticleKind) -> u64 {
    rules.fields_read(kind) | const { field_bit("amount") | field_bit("facilityId") | field_bit("requestedBy") }
}

/// An article's request, beside what its work item asks for now.
///
/// Both are matched against the rules in force. So new rules alone change no outcome, and neither does a change that
/// they would send down the same route.
pub(super) struct Comparison<'a> {
    pub rules: &'a ApprovalRules,
    pub book: &'a RuleBook,
    pub state: &'a SubjectState,
    pub id: ArticleId,
    pub article: &'a Article,
    pub now: &'a Attributes,
}

impl<'a> Comparison<'a> {
    fn fields(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let kind = self.article.submission.kind();
        let own = self.rules.own_fields_read(kind).into_iter().map(|name| &**name);
        attributes_among(request_fields(self.rules, kind)).map(|field| field.name).chain(own)
    }

    /// The article's attributes. An own field that was declared or changed since is no change of the request, so it counts
    /// with the value that it would have had.
    fn then(&self) -> Cow<'a, Attributes> {
        let (article, mut then) = (self.article, Cow::Borrowed(self.article.attributes()));
        let ended_at = article.ending.as_ref().map(|ending| ending.at);
        for name in self.rules.own_fields_read(article.submission.kind()) {
            let change = self.book.last_change_of_field(name);
            let seen_at = match (&article.imported, &article.plan) {
                (Some(_), _) => article.submitted_at.unwrap_or(Timestamp::MAX),
                (_, Some(plan)) if plan.rule_version < change.version => change.at,
                (_, None) if article.submitted_at < Some(change.at) => change.at,
                _ => continue,
            };
            let seen = self.value_at(name, ended_at.map_or(seen_at, |end| end.min(seen_at)));
            let last = ended_at.and_then(|end| self.value_at(name, end)?.number());
            let lower =
                seen.as_ref().and_then(Value::number).zip(last).map(|(seen, last)| Value::Number(seen.min(last)));
            then.to_mut().remove(&**name);
            then.to_mut().extend(lower.or(seen).map(|value| (name.to_string(), value)));
        }
        then
    }

    /// As far as the article's approvers could know it.
    fn value_at(&self, field: &Id, time: Timestamp) -> Option<Value> {
        let was_known = |dated: &&DatedFact| {
            time >= if self.article.imported.is_some() { dated.occurred_at } else { dated.recorded_at }
        };
        let mut state = ItemState::default();
        self.state.only::<WorkItem>()?.facts().filter(was_known).for_each(|dated| state.apply(dated));
        state.own_value(field).cloned()
    }

    /// Those of its fields that are sums of money, if they are numbers. An extension or a bid does not ask for the cap.
    fn money_fields(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let (own, is_charge) = (&*self.rules.own_fields, self.article.submission.charge().is_some());
        self.fields()
            .filter(move |name| own.get(name).map_or(!is_charge || *name != "notToExceed", |field| field.is_money))
    }

    fn routes(&self) -> [Route; 2] {
        [&*self.then(), self.now].map(|side| Route::of(self.rules, self.article.submission.kind(), side))
    }

    /// Each sum of money in the request: its name, and its value then and now.
    fn sums(&self) -> impl Iterator<Item = (&'a str, Option<Money>, Money)> {
        let (sum, then) = (|attributes: &Attributes, name| attributes.get(name).and_then(Value::number), self.then());
        self.money_fields().filter_map(move |name| Some((name, sum(&then, name), sum(self.now, name)?)))
    }

    /// Why no decision on the article can stand for the present request, whatever its route.
    fn asks_for_more(&self) -> Result<(), Text> {
        if let Some((name, _, now)) = self.sums().find(|(_, then, now)| *then < Some(*now)) {
            return Err(format!("the {} changed to {now}", if name == "notToExceed" { "cap" } else { name }).into());
        }
        let is_garbled = |name: &&str| matches!(self.now.get(*name), Some(Value::Unreadable(_)));
        if let Some(name) =
            self.money_fields().filter(is_garbled).find(|name| self.then().get(*name) != self.now.get(*name))
        {
            return Err(format!("the {name} changed to something unreadable").into());
        }
        let text = |name| if let Some(Value::Text(text)) = self.now.get(name) { Some(text.trim()) } else { None };
        if self.article.facility().is_some_and(|then| Some(then) != text("facilityId")) {
            return Err("the facility changed".into());
        }
        match text("requestedBy").and_then(|id| id.parse::<PersonId>().ok()) {
            Some(requester) if past_deciders(self.state, self.id).any(|decider| decider == requester) => {
                Err(format!("{requester}, who had a say in it, is the requester").into())
            }
            _ => Ok(()),
        }
    }

    /// The parts of the request that differ in any way.
    pub fn changed_fields(&self) -> Vec<&'a str> {
        let then = self.then();
        self.fields().filter(|name| then.get(*name) != self.now.get(*name)).collect()
    }

    fn another_route(&self) -> Text {
        format!("a change of {} leads to another route", self.changed_fields().join(" and ")).into()
    }

    /// For a live article: its attributes from now on, or why it cannot go on.
    pub fn goes_on(&self) -> Result<Attributes, Text> {
        self.asks_for_more()?;
        let keeps_route = match self.routes() {
            [then, now] if then == now => true,
            [_, Route::Steps(steps)] => self.article.plan.as_ref().is_some_and(|plan| plan.steps == steps),
            [_, Route::None] => !self.article.submission.automatic,
            [_, Route::Undecidable] => false,
        };
        let mut attributes = self.article.attributes().clone();
        for name in self.fields() {
            attributes.remove(name);
            attributes.extend(self.now.get(name).map(|value| (name.into(), value.clone())));
        }
        if keeps_route { Ok(attributes) } else { Err(self.another_route()) }
    }

    /// For an authorized article: why it does not cover the present request, if it does not.
    pub fn covers(&self) -> Result<(), Text> {
        self.asks_for_more()?;
        self.is_not_overruled()?;
        let is_approved = match self.routes() {
            [then, now] if then == now => true,
            [_, Route::None] => true,
            [_, Route::Undecidable] => false,
            // The archive does not say who approved; today's route for that request stands for them.
            [Route::Steps(then), Route::Steps(needed)] if self.article.imported.is_some() => {
                each_is_met(&needed, then, |step, needed| step.role == needed.role && step.need() >= needed.need())
            }
            [_, Route::Steps(needed)] => {
                each_is_met(&needed, steps_of(self.state, self.id).map(|(_, step)| step).collect(), step_meets)
            }
        };
        if is_approved { Ok(()) } else { Err(self.another_route()) }
    }

    /// In an archive, a later refusal of the same request is the outcome.
    fn is_not_overruled(&self) -> Result<(), Text> {
        let later = own_articles(self.state).into_iter().skip_while(|(id, _)| *id != self.id);
        let mut denials = later.filter(|(_, one)| one.imported.is_some() && one.status() == ArticleStatus::Denied);
        match denials.find(|(id, article)| Comparison { id: *id, article, ..*self }.is_the_same()) {
            Some((id, _)) => Err(format!("article {id} denied the same later").into()),
            None => Ok(()),
        }
    }

    /// For a refused article: whether this is the very request that was refused.
    pub fn is_the_same(&self) -> bool {
        let [then, now] = self.routes();
        then == now && self.asks_for_more().is_ok() && self.sums().all(|(_, then, now)| then == Some(now))
    }
}

/// A timeout or a fallback counts only for a step that allows the same. A bypass approved nothing.
fn step_meets(step: &&Arc<Step>, needed: &StepPlan) -> bool {
    let (tally, is_the_same) =
        (step.votes.tally(), StepPlan { with_previous: needed.with_previous, ..step.plan.clone() } == *needed);
    let approvals = tally.yes + usize::from(step.verdict.is_some());
    // After an escalation, some of a vote may have come from the other role.
    let is_of_role = *step.role() == needed.role
        && (step.votes.0.is_empty() || step.plan.role == needed.role && step.plan.fallback_role.is_none());
    step.status == StepStatus::Authorized
        && (is_the_same || (is_of_role && approvals >= needed.need() && !(needed.has_veto() && tally.no > 0)))
}

/// Each of `given` meets at most one.
fn each_is_met<T>(needed: &[StepPlan], mut given: Vec<T>, meets: impl Fn(&T, &StepPlan) -> bool) -> bool {
    needed.iter().all(|step| given.iter().position(|one| meets(one, step)).map(|index| given.remove(index)).is_some())
}

/// The articles about the work item itself, in the order of their endings.
pub(super) fn own_articles(state: &SubjectState) -> Vec<(ArticleId, &Arc<Article>)> {
    articles_about(state, None)
}

/// The same, or those about one of its extensions or bids. One that was submitted by hand and cancelled leaves no trace.
pub(super) fn articles_about<'s>(
    state: &'s SubjectState,
    charge: Option<&Charge>,
) -> Vec<(ArticleId, &'s Arc<Article>)> {
    let counts = |article: &Article| {
        let Submission { object_type, automatic, submitter, .. } = &article.submission;
        let is_by_hand = !automatic && (submitter.is_some() || article.withdrawn_by.is_some());
        (charge.is_some() || *object_type == WORK_ITEM_OBJECT_TYPE)
            && article.submission.charge().as_ref() == charge
            && !(is_by_hand && article.status() == ArticleStatus::Cancelled)
    };
    let mut own: Vec<_> = state.all::<Article>().filter(|(_, one)| counts(one)).map(|(id, one)| (*id, one)).collect();
    own.sort_by_key(|(_, article)| article.ending.as_ref().map_or(Timestamp::MAX, |ending| ending.at));
    own
}

/// Where a work item's present request stands. Another system's word counts only if Docket's rules have none.
pub fn approval_status(state: &SubjectState) -> Option<ArticleStatus> {
    let (item, own) = (state.only::<WorkItem>()?.state(), own_articles(state));
    let covers = |article: &Article| {
        // Format 1 did not record that an authorization was exceeded.
        article.status() == ArticleStatus::Authorized && !article.exceeded && article.amount() >= item.details.amount
    };
    if own.iter().any(|(_, article)| covers(article)) {
        return Some(ArticleStatus::Authorized);
    }
    let announced = announced(state);
    let leaves_it = |article: &Article| {
        article.hold.as_ref().is_some_and(|hold| hold.cause == HoldCause::NoRuleMatches)
            || only_repeats_announcement(state, &article.submission)
    };
    let last = own.last().map(|(_, article)| article.status()).filter(|status| *status != ArticleStatus::Authorized);
    announced.filter(|_| own.iter().all(|(_, article)| leaves_it(article))).or(last)
}

fn announced(state: &SubjectState) -> Option<ArticleStatus> {
    state.only::<WorkItem>()?.state().announced_approval(|id| state.get::<Article>(&id).is_none())
}

/// Whether it was submitted by hand for what another system has authorized, and the request has not grown since.
pub(super) fn only_repeats_announcement(state: &SubjectState, submission: &Submission) -> bool {
    !submission.automatic
        && submission.submitter.is_some()
        && submission.supersedes.is_none()
        && announced(state) == Some(ArticleStatus::Authorized)
}
