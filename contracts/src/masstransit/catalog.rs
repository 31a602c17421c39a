//! Every message type and queue. Adding a row to [`MESSAGE_TYPES`] adds a type.

use docket_domain::{
    exceptions::CHECKS,
    kernel::{AnyCommand, Lane},
    work_items::{ExtensionStatus, Party},
};

use super::{approvals as compliance, envelope::Envelope, exceptions as tels, scheduler};
use crate::{
    Bus,
    payload::{Payload, Read},
};

pub struct MessageType {
    pub name: &'static str,
    /// Separated by spaces; `?` marks an optional one.
    pub fields: &'static str,
    pub(super) namespace: Namespace,
    pub(super) reader: Reader,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Namespace {
    Tels,
    Compliance,
    Scheduling,
}

#[derive(Clone, Copy)]
pub(super) enum Reader {
    Payload(fn(&Payload) -> Read<AnyCommand>),
    WithEnvelope(fn(&Payload, &Envelope) -> Read<AnyCommand>),
    /// Its name says which rule it is about.
    Check,
    /// A type under `[messages.own]`.
    Own,
    /// One under `ignore`.
    Ignored,
    /// Docket only publishes it.
    None,
}

pub(super) const fn tels(
    name: &'static str,
    fields: &'static str,
    read: fn(&Payload) -> Read<AnyCommand>,
) -> MessageType {
    MessageType { name, fields, namespace: Namespace::Tels, reader: Reader::Payload(read) }
}

const fn compliance(name: &'static str, fields: &'static str, reader: Reader) -> MessageType {
    MessageType { name, fields, namespace: Namespace::Compliance, reader }
}

const fn scheduling(name: &'static str, fields: &'static str, reader: Reader) -> MessageType {
    MessageType { name, fields, namespace: Namespace::Scheduling, reader }
}

pub(super) const fn check(name: &'static str) -> MessageType {
    MessageType { name, fields: "authorizationNumber", namespace: Namespace::Tels, reader: Reader::Check }
}

pub(super) const fn configured(reader: Reader) -> MessageType {
    MessageType { name: "", fields: "authorizationNumber", namespace: Namespace::Tels, reader }
}

const CHECK_TYPES: [MessageType; CHECKS.len()] = {
    let mut types = [const { check("") }; CHECKS.len()];
    let mut index = 0;
    while index < CHECKS.len() {
        types[index].name = CHECKS[index];
        index += 1;
    }
    types
};

#[rustfmt::skip]
const OTHER_TYPES: [MessageType; 35] = {
    use Reader::{Payload as Reads, WithEnvelope};
    [
        tels("INewWorkItemV1", "authorizationNumber priority? workflow? category? customerId? facilityId? timeZone? serviceProviderId? amount? notToExceed? requestedBy? description? requiresDocument?", tels::new_work_item),
        tels("PriorityChange", "authorizationNumber priority", tels::priority_change),
        tels("IStatusEventV1", "authorizationNumber status serviceProviderId? eta? partsExpectedAt? amount?", tels::status_event),
        tels("IBidStatusChanged", "authorizationNumber bidId status amount?", tels::bid_status),
        tels("IBidConversationAdded", "authorizationNumber bidId author text?", tels::bid_conversation),
        tels("IBidModification", "authorizationNumber bidId amount?", tels::bid_modification),
        tels("IAttachmentUpdated", "authorizationNumber attachmentId kind removed?", tels::attachment),
        tels("INotToExceedExtensionCreated", "authorizationNumber extensionId amount?", |p| tels::extension(p, ExtensionStatus::Created)),
        tels("INotToExceedExtensionApproved", "authorizationNumber extensionId amount?", |p| tels::extension(p, ExtensionStatus::Approved)),
        tels("INotToExceedExtensionDeclined", "authorizationNumber extensionId amount?", |p| tels::extension(p, ExtensionStatus::Declined)),
        tels("IProjectAuthorized", "authorizationNumber", tels::project_authorized),
        tels("IProjectComplexityFlagChanged", "authorizationNumber isComplex?", tels::complexity),
        tels("ContractedServiceDocumentationRequirementMetUpdated", "authorizationNumber met?", tels::documentation),
        tels("FollowUpOnContractedServiceDocumentUpload", "authorizationNumber", tels::follow_up),
        tels("IUnableToNotifyCustomerOfTicketUpdate", "authorizationNumber reason?", |p| tels::unable_to_notify(p, Party::Customer)),
        tels("IUnableToNotifyServiceProvider", "authorizationNumber reason?", |p| tels::unable_to_notify(p, Party::Provider)),
        tels("ICreateOnDemandTicketExceptionCommand", "authorizationNumber exceptionType subject? comment?", tels::raise),
        tels("SolveZicket", "authorizationNumber exceptionType", tels::solve),
        tels("RetryCreateTicketExceptionEvent", "authorizationNumber exceptionType", tels::retry_ticket),
        tels("TicketExceptionExternalStatusChanged", "ticketId status", tels::ticket_status),
        tels("FlushCacheRequest", "", tels::flush_caches),
        tels("ContactChange", "personId name? email? phone? pushToken? channels?", compliance::contact_change),
        compliance("IArticleCreatedV1", "articleId objectTypeId? references?", Reads(compliance::article_created)),
        compliance("IStepPendingApprovalV1", "articleId stepId externalReferences? objectType? minutesToApprove?", Reads(compliance::step_pending)),
        compliance("IStepTimeoutV1", "articleId stepId? objectType? automaticApprovalTime?", Reads(compliance::evaluate)),
        compliance("IEvaluateStepV1", "articleId stepId? objectTypeId? externalReferences?", Reads(compliance::evaluate)),
        compliance("IArticleFinishedV1", "articleId externalReferences? objectType? articleStatus", Reads(compliance::article_finished)),
        compliance("IArticleNotificationOutcome", "articleId stepId? externalReferences? personId channel? delivered? reason?", Reads(compliance::notification_outcome)),
        compliance("IRoleUserRemovedV1", "roleId personId", Reads(compliance::role_user_removed)),
        compliance("IDiagnosticMessageV1", "message? diagnosticId?", WithEnvelope(compliance::diagnostic)),
        compliance("IFlushCacheRequestV1", "", Reads(tels::flush_caches)),
        compliance("OutboundSMS", "personId phone text articleId stepId", Reader::None),
        compliance("MobilePushNotification", "personId pushToken title text articleId stepId", Reader::None),
        scheduling("ScheduleMessage", "correlationId scheduledTime payloadType destination payload", WithEnvelope(scheduler::schedule)),
        scheduling("CancelScheduledMessage", "tokenId", Reads(scheduler::cancel)),
    ]
};

pub static MESSAGE_TYPES: std::sync::LazyLock<Vec<MessageType>> =
    std::sync::LazyLock::new(|| OTHER_TYPES.into_iter().chain(CHECK_TYPES).collect());

impl MessageType {
    pub fn named(name: &str) -> Option<&'static Self> {
        MESSAGE_TYPES.iter().find(|kind| kind.name == name)
    }

    pub(super) fn field_names(&self) -> impl Iterator<Item = &'static str> {
        self.fields.split_whitespace().map(|field| field.trim_end_matches('?')).chain(["occurredAt"])
    }
}

/// A queue that Docket consumes.
pub struct Endpoint {
    pub queue: &'static str,
    pub bus: Bus,
    /// The deadlines that its messages could answer.
    pub lanes: &'static [Lane],
    bound: Bound,
}

enum Bound {
    To(&'static [&'static str]),
    /// Everything about work items, with these as well.
    ToWorkItemsAnd(&'static [&'static str]),
}

impl Endpoint {
    /// Whether it is also bound to the company's own types.
    pub fn takes_own_types(&self) -> bool {
        matches!(self.bound, Bound::ToWorkItemsAnd(_))
    }

    /// The built-in types whose exchanges it is bound to.
    pub fn types(&self) -> Vec<&'static str> {
        match self.bound {
            Bound::To(types) => types.to_vec(),
            Bound::ToWorkItemsAnd(types) => {
                let about_items = MESSAGE_TYPES.iter().filter(|kind| kind.fields.starts_with("authorizationNumber"));
                about_items.map(|kind| kind.name).chain(types.iter().copied()).collect()
            }
        }
    }
}

macro_rules! compliance_queue {
    ($suffix:literal, $bus:ident, $kind:literal $(, $lane:path)*) => {
        Endpoint {
            queue: concat!("TELS.Compliance.MQServices.", $suffix),
            bus: Bus::$bus,
            lanes: &[$($lane),*],
            bound: Bound::To(&[$kind]),
        }
    };
}

pub static ENDPOINTS: [Endpoint; 12] = [
    Endpoint {
        queue: "tels.mqservices.ticketexceptions",
        bus: Bus::Tels,
        lanes: &[docket_domain::exceptions::LANE],
        bound: Bound::ToWorkItemsAnd(&[
            "TicketExceptionExternalStatusChanged",
            "IArticleNotificationOutcome",
            "IArticleFinishedV1",
        ]),
    },
    Endpoint {
        queue: "ticket-exceptions-message-scheduler",
        bus: Bus::Tels,
        lanes: &[docket_domain::scheduler::LANE],
        bound: Bound::To(&["ScheduleMessage", "CancelScheduledMessage"]),
    },
    compliance_queue!("workitems", WorkOrder, "INewWorkItemV1", docket_domain::exceptions::LANE),
    compliance_queue!(
        "statusEvent",
        WorkOrder,
        "IStatusEventV1",
        docket_domain::exceptions::LANE,
        docket_domain::approvals::LANE
    ),
    compliance_queue!("contactChange", Tels, "ContactChange"),
    compliance_queue!("articles", Compliance, "IArticleCreatedV1"),
    compliance_queue!("stepPending", Compliance, "IStepPendingApprovalV1"),
    compliance_queue!("stepTimeout", Compliance, "IStepTimeoutV1"),
    compliance_queue!("articleFinished", Compliance, "IArticleFinishedV1"),
    compliance_queue!("roleUserRemoved", Compliance, "IRoleUserRemovedV1", docket_domain::approvals::LANE),
    compliance_queue!("evaluateStep", Compliance, "IEvaluateStepV1"),
    compliance_queue!("diagnostic", Compliance, "IDiagnosticMessageV1"),
];

/// Followed by the machine's name, it names the temporary queue on which an instance hears [`FLUSH_TYPES`].
pub const FLUSH_QUEUE_PREFIX: &str = "TELS.TicketExceptions.MQServices.Consumers.FlushCacheConsumer_";
pub const FLUSH_TYPES: [&str; 2] = ["FlushCacheRequest", "IFlushCacheRequestV1"];
