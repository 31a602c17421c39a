//! What each column of a spreadsheet stands for.

use std::fmt;

use docket_contracts::masstransit::Mapping;
use docket_domain::{
    Id,
    work_items::{FieldType, OwnField, OwnFields, Status},
};

pub(super) const CREATION: &str = "INewWorkItemV1";

#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    Id,
    Created,
    /// A field of the creation.
    Detail(&'static str),
    /// When the work item reached that status.
    Milestone(Status),
    Invoiced,
    Eta,
    /// With the message type and the path at which the field looks for it.
    Own(OwnField, Id, String),
    /// It stays in the creation's message under this path, so that a field can be declared for it later.
    Kept(String),
}

/// Docket's name for each, and other usual ones.
#[rustfmt::skip]
const KNOWN: [(Column, &str); 25] = [
    (Column::Id, "id authorizationNumber number workItem workItemId workOrder workOrderId workOrderNumber"),
    (Column::Created, "created opened"),
    (Column::Detail("priority"), "priority"),
    (Column::Detail("workflow"), "workflow"),
    (Column::Detail("category"), "category trade"),
    (Column::Detail("customerId"), "customerId customer"),
    (Column::Detail("facilityId"), "facilityId facility"),
    (Column::Detail("timeZone"), "timeZone"),
    (Column::Detail("serviceProviderId"), "serviceProviderId serviceProvider provider providerId vendor"),
    (Column::Detail("amount"), "amount"),
    (Column::Detail("notToExceed"), "notToExceed nte cap"),
    (Column::Detail("requestedBy"), "requestedBy requester"),
    (Column::Detail("description"), "description"),
    (Column::Milestone(Status::Assigned), "assigned"),
    (Column::Milestone(Status::EtaProvided), "etaProvided etaGiven"),
    (Column::Eta, "eta"),
    (Column::Milestone(Status::CheckedIn), "checkedIn checkIn"),
    (Column::Milestone(Status::PartsNeeded), "partsNeeded"),
    (Column::Milestone(Status::PartsOrdered), "partsOrdered"),
    (Column::Milestone(Status::CheckedOut), "checkedOut checkOut"),
    (Column::Milestone(Status::OnHold), "onHold"),
    (Column::Milestone(Status::Resumed), "resumed"),
    (Column::Milestone(Status::WorkDone), "workDone"),
    (Column::Milestone(Status::Completed), "completed"),
    (Column::Milestone(Status::Cancelled), "cancelled canceled"),
];

fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_same(one: &str, other: &str) -> bool {
    letters(one) == letters(other)
}

impl Column {
    /// Letter case and punctuation do not matter, and a time's name may end in "at", "on", "date" or "time".
    pub(super) fn built_in(header: &str) -> Option<Self> {
        let header = letters(header);
        let is_named = |(column, names): &(Self, &str)| {
            let endings =
                if column.holds() == Some(FieldType::Time) { &["", "at", "on", "date", "time"][..] } else { &[""] };
            names
                .split(' ')
                .any(|name| header.strip_prefix(&letters(name)).is_some_and(|ending| endings.contains(&ending)))
        };
        KNOWN.into_iter().chain([(Self::Invoiced, "invoiced")]).find(is_named).map(|(column, _)| column)
    }

    pub(super) fn named(header: &str, own: &OwnFields, mapping: &Mapping) -> Result<Self, String> {
        let Some(field) = own.0.iter().find(|field| is_same(&field.name, header)) else {
            return Ok(Self::built_in(header).unwrap_or_else(|| Self::kept(header)));
        };
        let at_creation = field.from.iter().find(|(message, _)| message.eq_ignore_ascii_case(CREATION));
        let (message, path) =
            at_creation.or(field.from.iter().find(|(message, _)| mapping.is_own(message))).ok_or_else(|| {
                format!("the field {} is read neither from {CREATION} nor from a type under [messages.own]", field.name)
            })?;
        Ok(Self::Own(field.clone(), message.clone(), path.clone()))
    }

    pub(super) fn kept(header: &str) -> Self {
        Self::Kept(format!("columns.{}", header.replace(['.', '[', ']'], "_")))
    }

    /// Unless it is text.
    pub(super) fn holds(&self) -> Option<FieldType> {
        match self {
            Self::Created | Self::Milestone(_) | Self::Invoiced | Self::Eta => Some(FieldType::Time),
            Self::Detail("amount" | "notToExceed") => Some(FieldType::Number),
            Self::Own(field, ..) => Some(field.kind),
            Self::Id | Self::Detail(_) | Self::Kept(_) => None,
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id => formatter.write_str("the work item's id"),
            Self::Created => formatter.write_str("when it was created"),
            Self::Detail(name) => formatter.write_str(name),
            Self::Milestone(status) => write!(formatter, "when it became {status}"),
            Self::Invoiced => formatter.write_str("when its invoice was attached"),
            Self::Eta => formatter.write_str("the ETA"),
            Self::Own(field, message, _) => write!(formatter, "the field {}, from {message}", field.name),
            Self::Kept(path) => write!(formatter, "unused; kept as {path} of {CREATION}"),
        }
    }
}
