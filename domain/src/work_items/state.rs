use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use jiff::Timestamp;
use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

use super::{
    charges::{Bids, Charge, ChargeKind, ChargeState},
    clock::{Clock, Pace},
    extensions::Extensions,
    fact::*,
    quoting::Quoting,
    tally::Tally,
    visit::Visit,
};
use crate::{
    ArticleId, ArticleStatus, AsId, ExceptionType, Id, Money, NotificationOutcome, ProviderId, Text,
    rules::{OwnValues, Value},
    values::with_guid_in_lower_case as key,
};

/// A work item after some of its facts. Applying a fact twice in a row is the same as once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ItemState {
    /// Unset while only facts that overtook the creation are known.
    pub created_at: Option<Timestamp>,
    pub details: Details,
    pub status: Option<Status>,
    pub on_hold: bool,
    pub is_complex: bool,
    pub assigned: bool,
    unassigned_at: Option<Timestamp>,
    /// Who had the work before each change of provider.
    providers_until: RedBlackTreeMapSync<Timestamp, Option<ProviderId>>,
    /// When a provider last took over from another.
    reassigned_at: Option<Timestamp>,
    pub reopened_at: Option<Timestamp>,
    /// The latest cancellation, also if the item has been reopened since.
    pub(crate) cancelled_at: Option<Timestamp>,
    /// The latest failure to notify each party, since that cancellation.
    pub(crate) failed_notices: BTreeMap<Party, (Timestamp, Text)>,
    pub(crate) completed_at: Option<Timestamp>,
    /// The latest WorkDone, Completed or Cancelled, until Reopened.
    ending: Option<(Timestamp, Status)>,
    pub(crate) solve_requests: RedBlackTreeSetSync<(ExceptionType, Timestamp)>,
    pub visit: Visit,
    pub quoting: Quoting,
    attachments: RedBlackTreeMapSync<AttachmentId, AttachmentKind>,
    attachment_kinds: Tally<AttachmentKind>,
    /// The latest word on the required documents, until a new one is uploaded.
    documentation_met: Option<bool>,
    extensions: Extensions,
    bids: Bids,
    /// The articles that have finished, earliest first, each with the amount at the time.
    approvals: Vec<(ArticleId, ArticleStatus, Option<Money>)>,
    /// For unfinished articles of other systems: whether any channel reached each approver.
    approvers: Vec<NotificationOutcome>,
    pub(crate) clock: Clock,
    /// Also of fields that the rule book no longer has.
    pub own: OwnValues,
}

impl ItemState {
    pub fn priority(&self) -> Priority {
        self.details.priority.unwrap_or_default()
    }

    pub fn own_value(&self, field: &Id) -> Option<&Value> {
        self.own.as_ref()?.get(field)
    }

    pub fn cancelled(&self) -> bool {
        self.status == Some(Status::Cancelled)
    }

    pub fn completed(&self) -> bool {
        self.status == Some(Status::Completed)
    }

    pub fn open(&self) -> bool {
        self.created_at.is_some() && !self.cancelled() && !self.completed()
    }

    pub fn unassigned_since(&self) -> Option<Timestamp> {
        self.unassigned_at.max(self.created_at).filter(|_| !self.assigned)
    }

    pub fn provider_at(&self, time: Timestamp) -> Option<&ProviderId> {
        let then = self.providers_until.range((Bound::Excluded(time), Bound::Unbounded)).next();
        then.map_or(&self.details.service_provider_id, |(_, provider)| provider).as_ref()
    }

    pub(super) fn changed_provider_at(&self, time: Timestamp) -> bool {
        self.providers_until.contains_key(&time)
    }

    pub fn eta_needed_at(&self) -> Option<Timestamp> {
        self.visit.eta_needed_at(self.created_at?)
    }

    /// The same, but a provider who takes over gets the whole time.
    pub fn provider_eta_needed_at(&self) -> Option<Timestamp> {
        self.eta_needed_at().and_then(|since| self.reassigned_at.max(Some(since)))
    }

    pub fn has_attachment(&self, kind: AttachmentKind) -> bool {
        self.attachment_kinds.count(kind) > 0
    }

    pub fn document_missing(&self) -> bool {
        let met = self.documentation_met.unwrap_or_else(|| self.has_attachment(AttachmentKind::RequiredDocument));
        self.details.requires_document && !met
    }

    pub fn oldest_undecided_extension(&self) -> Option<Timestamp> {
        self.extensions.oldest_undecided()
    }

    /// The original cap plus every approved extension.
    pub fn not_to_exceed(&self) -> Option<Money> {
        self.details.not_to_exceed.map(|cap| self.extensions.added_to(cap))
    }

    /// The same before this extension, whose own approval is no change of what it asks for.
    pub(crate) fn not_to_exceed_without(&self, charge: &Charge) -> Option<Money> {
        let mut others = self.extensions.clone();
        if charge.kind == ChargeKind::Extension {
            others.change(Timestamp::MIN, &charge.id.clone().into(), ExtensionStatus::Declined, None);
        }
        self.details.not_to_exceed.map(|cap| others.added_to(cap))
    }

    pub fn charges(&self) -> impl Iterator<Item = Charge> {
        let extensions = self.extensions.ids().map(|id| Charge { kind: ChargeKind::Extension, id: id.to_id() });
        extensions.chain(self.bids.0.keys().map(|id| Charge { kind: ChargeKind::Bid, id: id.clone() }))
    }

    pub fn charge(&self, charge: &Charge) -> ChargeState {
        let known = match charge.kind {
            ChargeKind::Extension => self.extensions.get(&charge.id.clone().into()),
            ChargeKind::Bid => self.bids.0.get(&charge.id).copied(),
        };
        known.unwrap_or_default()
    }

    /// The last outcome that another system announced, unless it authorized less than the present amount.
    pub(crate) fn announced_approval(&self, is_foreign: impl Fn(ArticleId) -> bool) -> Option<ArticleStatus> {
        let (_, status, amount) = self.approvals.iter().rfind(|(id, ..)| is_foreign(*id))?;
        (*status != ArticleStatus::Authorized || *amount >= self.details.amount).then_some(*status)
    }

    pub(crate) fn unreached_approvers(&self) -> impl Iterator<Item = &NotificationOutcome> {
        self.approvers.iter().filter(|approver| !approver.delivered)
    }

    pub(crate) fn apply(&mut self, dated: &DatedFact) {
        let at = dated.occurred_at;
        // A second creation fills in only what was unknown.
        let is_repeat = self.created_at.is_some() && matches!(dated.fact, Fact::Created(_));
        for (name, value) in &dated.fields {
            if is_repeat && self.own_value(name).is_some() {
                continue;
            }
            if self.own.as_ref().and_then(|own| own.get(name)) != value.as_ref() {
                let own = Arc::make_mut(self.own.get_or_insert_default());
                own.remove(name);
                own.extend(value.clone().map(|value| (name.clone(), value)));
            }
        }
        match &dated.fact {
            Fact::Created(details) => self.create(at, details),
            Fact::PriorityChanged { priority } => self.details.priority = Some(*priority),
            Fact::ComplexityChanged { is_complex } => self.is_complex = *is_complex,
            Fact::StatusChanged(change) => self.take_status(at, change),
            Fact::BidStatusChanged { bid_id, status, amount } => {
                self.bids.change(at, key(bid_id).to_id(), Some(*status), *amount);
                self.quoting.move_bid(at, &key(bid_id), *status);
                self.visit.has_next_step |= !matches!(status, BidStatus::Declined | BidStatus::Cancelled);
            }
            Fact::BidMessageAdded { bid_id, author: Author::ServiceProvider, .. } => self.quoting.clarify(&key(bid_id)),
            Fact::BidModified { bid_id, amount } => {
                self.bids.change(at, key(bid_id).to_id(), None, *amount);
                self.quoting.modify(&key(bid_id));
            }
            Fact::ProjectAuthorized {} => self.quoting.approve(at),
            Fact::AttachmentUpdated { attachment_id, removed: false, kind: Some(kind) } => {
                self.attachment_kinds.replace(self.attachments.get(&key(attachment_id)).copied(), Some(*kind));
                self.attachments.insert_mut(key(attachment_id), *kind);
                if *kind == AttachmentKind::RequiredDocument {
                    self.documentation_met = self.documentation_met.filter(|met| *met);
                }
            }
            Fact::AttachmentUpdated { attachment_id, .. } => {
                self.attachment_kinds.replace(self.attachments.get(&key(attachment_id)).copied(), None);
                self.attachments.remove_mut(&key(attachment_id));
            }
            Fact::DocumentationJudged { met } => {
                self.documentation_met = Some(*met);
                self.details.requires_document |= !met;
            }
            Fact::ExtensionChanged { extension_id, status, amount } => {
                self.extensions.change(at, &key(extension_id), *status, *amount);
            }
            Fact::ApproverNotified(outcome) => {
                match self.approvers.iter_mut().find(|known| known.is_about_same_approver(outcome)) {
                    Some(known) => known.delivered |= outcome.delivered,
                    None => self.approvers.push(outcome.clone()),
                }
            }
            Fact::ApprovalFinished { article_id, status } => {
                self.approvals.retain(|(known, ..)| known != article_id);
                self.approvals.push((*article_id, *status, self.details.amount));
                self.approvers.retain(|approver| approver.article_id != *article_id);
            }
            Fact::OtherApprovalFinished { article_id, .. } => {
                self.approvers.retain(|approver| approver.article_id != *article_id);
            }
            Fact::SolveRequested { exception_type } => self.solve_requests.insert_mut((exception_type.clone(), at)),
            Fact::NotificationFailed { party, reason } if !self.cancelled() => {
                self.failed_notices.insert(*party, (at, reason.clone()));
            }
            Fact::BidMessageAdded { .. }
            | Fact::UnknownStatusReported { .. }
            | Fact::NotificationFailed { .. }
            | Fact::OwnMessageReceived { .. }
            | Fact::FieldsRead { .. } => {}
        }
        if self.created_at.is_some() {
            let pace = match self.status {
                Some(Status::Completed) => Pace::Completed,
                _ if self.on_hold || self.cancelled() => Pace::Stopped,
                _ => Pace::Running,
            };
            self.clock.set(at, self.priority(), pace);
        }
    }

    /// A creation only fills in what is unknown, so a repeated one undoes no later change.
    fn create(&mut self, at: Timestamp, given: &Details) {
        let (known, given) = (std::mem::take(&mut self.details), given.clone());
        let provider = given.service_provider_id.filter(|_| self.unassigned_at.is_none());
        self.created_at.get_or_insert(at);
        self.assigned |= provider.is_some();
        self.details = Details {
            priority: known.priority.or(given.priority),
            workflow: known.workflow.or(given.workflow),
            category: known.category.or(given.category),
            customer_id: known.customer_id.or(given.customer_id),
            facility_id: known.facility_id.or(given.facility_id),
            time_zone: known.time_zone.or(given.time_zone),
            service_provider_id: known.service_provider_id.or(provider),
            amount: known.amount.or(given.amount),
            not_to_exceed: known.not_to_exceed.or(given.not_to_exceed),
            requested_by: known.requested_by.or(given.requested_by),
            description: known.description.or(given.description),
            requires_document: known.requires_document || given.requires_document,
        };
    }

    /// Senders report the steps of a job together, in any order. One that is no later than the end undoes no end.
    fn take_status(&mut self, at: Timestamp, change: &StatusChange) {
        self.change_status(at, change);
        match (change.status, self.ending) {
            (Status::Reopened, _) => self.ending = None,
            (Status::WorkDone, Some((ended_at, _))) if ended_at == at => {}
            (Status::WorkDone | Status::Completed | Status::Cancelled, _) => self.ending = Some((at, change.status)),
            (_, Some((ended_at, ending))) if ended_at == at => self.change_status(at, &ending.into()),
            _ => {}
        }
    }

    fn names_another_provider(&self, change: &StatusChange) -> bool {
        let both = self.details.service_provider_id.as_ref().zip(change.service_provider_id.as_ref());
        both.is_some_and(|(known, named)| known != named && key(known) != key(named))
    }

    fn change_provider(&mut self, at: Timestamp, change: &StatusChange) {
        let known = self.details.service_provider_id.clone();
        let is_replaced = self.names_another_provider(change);
        // The spelling that came first stays.
        let named =
            change.service_provider_id.as_ref().map(|named| known.as_ref().filter(|_| !is_replaced).unwrap_or(named));
        if self.assigned && (is_replaced || change.status == Status::Unassigned) {
            (self.assigned, self.unassigned_at, self.details.service_provider_id) = (false, Some(at), None);
            self.visit.lose_provider();
        }
        if change.status == Status::Assigned || (named.is_some() && change.status != Status::Unassigned) {
            if !std::mem::replace(&mut self.assigned, true) && self.unassigned_at.is_some() {
                self.reassigned_at = Some(at);
                self.visit.gain_provider(at);
            }
            self.details.service_provider_id = named.cloned().or(self.details.service_provider_id.take());
        }
        if known != self.details.service_provider_id && !self.providers_until.contains_key(&at) {
            self.providers_until.insert_mut(at, known);
        }
    }

    fn change_status(&mut self, at: Timestamp, change: &StatusChange) {
        self.details.amount = change.amount.or(self.details.amount);
        // The news that the last provider has left may come after the next one's assignment.
        if change.status == Status::Unassigned && self.names_another_provider(change) {
            return;
        }
        self.change_provider(at, change);
        let closed = self.cancelled() || self.completed();
        if change.status == Status::Reopened && (closed || self.visit.work_done_at.is_some()) {
            self.reopened_at = Some(at);
            self.visit.reopen(at);
        }
        if self.visit.apply(at, change) {
            self.quoting.approved_at = None;
        }
        match change.status {
            Status::BidNeeded => self.quoting.need_bid(at),
            Status::OnHold => self.on_hold = !closed,
            Status::Resumed => self.on_hold = false,
            Status::Cancelled => {
                (self.on_hold, self.cancelled_at) = (false, Some(at));
                self.failed_notices.clear();
            }
            Status::WorkDone | Status::Completed => {
                (self.quoting.needed_at, self.quoting.approved_at) = (None, None);
                self.on_hold &= change.status == Status::WorkDone;
                self.completed_at = (change.status == Status::Completed).then_some(at).or(self.completed_at);
            }
            _ => {}
        }
        if !closed || matches!(change.status, Status::Reopened | Status::Cancelled) {
            self.status = Some(change.status);
        }
    }
}
