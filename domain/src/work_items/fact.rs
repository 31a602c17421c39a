//! The facts that can be known about a work item.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    ArticleId, ArticleStatus, CustomerId, ExceptionType, FacilityId, Id, Money, NotificationOutcome, PersonId,
    ProviderId, Text,
    calendar::Zone,
    rules::Value,
    values::{text_ids, vocabulary},
};

text_ids!(BidId, AttachmentId, ExtensionId);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DatedFact {
    pub occurred_at: Timestamp,
    pub fact: Fact,
    pub recorded_at: Timestamp,
    /// Only version 2 of the shape has them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: Readings,
}

/// What a message says about a company's own fields. `None` clears one.
pub type Readings = BTreeMap<Id, Option<Value>>;

/// How the readings of an earlier fact change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Correction {
    /// Of that fact's event.
    pub sequence: usize,
    pub fields: Readings,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Id>,
}

impl Correction {
    pub(crate) fn apply_to(&self, dated: &mut DatedFact) {
        dated.fields.retain(|name, _| !self.dropped.contains(name));
        dated.fields.extend(self.fields.clone());
    }
}

/// The built-in message types from which own fields can be read.
pub const FACT_MESSAGES: [&str; 15] = [
    "INewWorkItemV1",
    "PriorityChange",
    "IProjectComplexityFlagChanged",
    "IStatusEventV1",
    "IBidStatusChanged",
    "IBidConversationAdded",
    "IBidModification",
    "IProjectAuthorized",
    "IAttachmentUpdated",
    "ContractedServiceDocumentationRequirementMetUpdated",
    "INotToExceedExtensionCreated",
    "INotToExceedExtensionDeclined",
    "INotToExceedExtensionApproved",
    "IUnableToNotifyCustomerOfTicketUpdate",
    "IUnableToNotifyServiceProvider",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Fact {
    Created(Box<Details>),
    PriorityChanged {
        priority: Priority,
    },
    ComplexityChanged {
        is_complex: bool,
    },
    StatusChanged(StatusChange),
    UnknownStatusReported {
        status: Text,
    },
    BidStatusChanged {
        bid_id: BidId,
        status: BidStatus,
        amount: Option<Money>,
    },
    BidMessageAdded {
        bid_id: BidId,
        author: Author,
        text: Text,
    },
    BidModified {
        bid_id: BidId,
        amount: Option<Money>,
    },
    ProjectAuthorized {},
    AttachmentUpdated {
        attachment_id: AttachmentId,
        removed: bool,
        kind: Option<AttachmentKind>,
    },
    DocumentationJudged {
        met: bool,
    },
    ExtensionChanged {
        extension_id: ExtensionId,
        status: ExtensionStatus,
        amount: Option<Money>,
    },
    NotificationFailed {
        party: Party,
        reason: Text,
    },
    /// A message asks for the exception of this type that was then open to be solved.
    SolveRequested {
        exception_type: ExceptionType,
    },
    /// About an article that another system runs.
    ApproverNotified(NotificationOutcome),
    ApprovalFinished {
        article_id: ArticleId,
        status: ArticleStatus,
    },
    /// Another system's article about a part of the work, such as an extension. It says nothing of the whole.
    OtherApprovalFinished {
        article_id: ArticleId,
        object_type: i32,
        status: ArticleStatus,
    },
    /// A message of a type under the configuration's `[messages.own]`.
    OwnMessageReceived {
        r#type: Id,
    },
    /// No news of the work: earlier messages were read again, for fields that are new or changed.
    FieldsRead {
        facts: Vec<Correction>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    pub priority: Option<Priority>,
    pub workflow: Option<Workflow>,
    pub category: Option<Text>,
    pub customer_id: Option<CustomerId>,
    pub facility_id: Option<FacilityId>,
    pub time_zone: Option<Zone>,
    pub service_provider_id: Option<ProviderId>,
    pub amount: Option<Money>,
    pub not_to_exceed: Option<Money>,
    pub requested_by: Option<PersonId>,
    pub description: Option<Text>,
    pub requires_document: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusChange {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_provider_id: Option<ProviderId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eta: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts_expected_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
}

impl DatedFact {
    /// Facts apply in this order, and where it is equal, in the order of their arrival.
    pub(crate) fn order(&self) -> (Timestamp, bool) {
        (self.occurred_at, !matches!(self.fact, Fact::Created(_)))
    }
}

impl Fact {
    /// The type of message that it comes as, if own fields can be read from that.
    pub fn message_type(&self) -> Option<&str> {
        let place = match self {
            Self::Created(_) => 0,
            Self::PriorityChanged { .. } => 1,
            Self::ComplexityChanged { .. } => 2,
            Self::StatusChanged(_) | Self::UnknownStatusReported { .. } => 3,
            Self::BidStatusChanged { .. } => 4,
            Self::BidMessageAdded { .. } => 5,
            Self::BidModified { .. } => 6,
            Self::ProjectAuthorized {} => 7,
            Self::AttachmentUpdated { .. } => 8,
            Self::DocumentationJudged { .. } => 9,
            Self::ExtensionChanged { status, .. } => 10 + *status as usize,
            Self::NotificationFailed { party, .. } => 13 + *party as usize,
            Self::OwnMessageReceived { r#type } => return Some(r#type),
            Self::SolveRequested { .. }
            | Self::ApproverNotified(_)
            | Self::ApprovalFinished { .. }
            | Self::OtherApprovalFinished { .. }
            | Self::FieldsRead { .. } => return None,
        };
        FACT_MESSAGES.get(place).copied()
    }

    /// Whether it could change the priority, facility, provider or description. Each kind is named, so that a new one
    /// cannot be forgotten.
    pub(super) fn changes_listing(&self) -> bool {
        match self {
            Self::Created(_) | Self::PriorityChanged { .. } => true,
            Self::StatusChanged(change) => change.service_provider_id.is_some() || change.status == Status::Unassigned,
            Self::ComplexityChanged { .. }
            | Self::UnknownStatusReported { .. }
            | Self::BidStatusChanged { .. }
            | Self::BidMessageAdded { .. }
            | Self::BidModified { .. }
            | Self::ProjectAuthorized { .. }
            | Self::AttachmentUpdated { .. }
            | Self::DocumentationJudged { .. }
            | Self::ExtensionChanged { .. }
            | Self::NotificationFailed { .. }
            | Self::SolveRequested { .. }
            | Self::ApprovalFinished { .. }
            | Self::OtherApprovalFinished { .. }
            | Self::OwnMessageReceived { .. }
            | Self::FieldsRead { .. }
            | Self::ApproverNotified(_) => false,
        }
    }
}

impl From<Status> for StatusChange {
    fn from(status: Status) -> Self {
        Self { status, service_provider_id: None, eta: None, parts_expected_at: None, amount: None }
    }
}

vocabulary!(
    #[derive(Default)]
    Priority {
        Critical,
        High,
        #[default]
        Normal,
        Low
    }
);
vocabulary!(
    #[derive(Default)]
    Workflow {
        #[default]
        Service,
        C2Q,
        D2Q,
        Contracted
    }
);
vocabulary!(Status {
    Unassigned,
    Assigned,
    EtaProvided,
    CheckedIn,
    PartsNeeded,
    PartsOrdered,
    BidNeeded,
    CheckedOut,
    OnHold,
    Resumed,
    WorkDone,
    Completed,
    Cancelled,
    Reopened,
});
vocabulary!(BidStatus {
    Requested,
    Received,
    ClarificationRequested,
    RevalidationRequested,
    Revalidated,
    SentToCustomer,
    Approved,
    Declined,
    Cancelled,
});
vocabulary!(Author { ServiceProvider, Staff, Customer });
vocabulary!(AttachmentKind { Invoice, Quote, RequiredDocument, Other });
vocabulary!(ExtensionStatus { Created, Declined, Approved });
vocabulary!(Party { Customer, Provider });
