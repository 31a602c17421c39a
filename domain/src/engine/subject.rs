use std::{fmt, str::FromStr};

use crate::{
    Id, PersonId, Text, ValueError,
    approvals::{ArticleId, Reference},
    proposals::{CallId, CorrelationKey, ProposalPk},
};

/// What an event is about. A subject's events are loaded and cached together, as one state:
/// a work item's include those of its exceptions, articles and steps.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    WorkItem(Id),
    /// An article that refers to no work item.
    Article(ArticleId),
    Role(Id),
    /// Format 1 has some under a spelling that is no [`PersonId`].
    Person(Id),
    Proposal(ProposalPk),
    Call(CallId),
    /// Reports about a proposal that cannot be identified yet.
    Stray(Id),
    Job(Id),
    Schedule(Id),
    Diagnostic(Id),
    Rules,
}

impl Subject {
    /// The kinds about which time alone, or an imported message, could make Docket send something.
    pub(super) fn can_be_dormant(&self) -> bool {
        matches!(self, Self::WorkItem(_) | Self::Article(_) | Self::Schedule(_))
    }

    pub fn job_id(&self) -> Option<&Id> {
        if let Self::Job(id) = self { Some(id) } else { None }
    }

    pub fn work_item_id(&self) -> Option<&Id> {
        if let Self::WorkItem(id) = self { Some(id) } else { None }
    }
}

impl From<&PersonId> for Subject {
    fn from(person: &PersonId) -> Self {
        Self::Person(person.id().clone())
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WorkItem(id) => write!(formatter, "workitem:{id}"),
            Self::Article(id) => write!(formatter, "article:{id}"),
            Self::Role(id) => write!(formatter, "role:{id}"),
            Self::Person(id) => write!(formatter, "person:{id}"),
            Self::Proposal(pk) => write!(formatter, "proposal:{pk}"),
            Self::Call(id) => write!(formatter, "call:{id}"),
            Self::Stray(key) => write!(formatter, "stray:{key}"),
            Self::Job(id) => write!(formatter, "job:{id}"),
            Self::Schedule(id) => write!(formatter, "schedule:{id}"),
            Self::Diagnostic(id) => write!(formatter, "diagnostic:{id}"),
            Self::Rules => formatter.write_str("rules"),
        }
    }
}

impl FromStr for Subject {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let foreign = || ValueError::ForeignId(Text::excerpt(text));
        match text.split_once(':') {
            Some(("workitem", id)) => id.parse().map(Self::WorkItem),
            Some(("article", id)) => id.parse().map(Self::Article).map_err(|_| foreign()),
            Some(("role", id)) => id.parse().map(Self::Role),
            Some(("person", id)) => id.parse().map(Self::Person),
            Some(("proposal", pk)) => pk.parse().map(Self::Proposal).map_err(|_| foreign()),
            Some(("call", id)) => id.parse().map(Self::Call).map_err(|_| foreign()),
            Some(("stray", key)) => key.parse().map(Self::Stray),
            Some(("job", id)) => id.parse().map(Self::Job),
            Some(("schedule", id)) => id.parse().map(Self::Schedule),
            Some(("diagnostic", id)) => id.parse().map(Self::Diagnostic),
            None if text == "rules" => Ok(Self::Rules),
            _ => Err(foreign()),
        }
    }
}

/// A key under which decisions find subjects. It may name too many, so its users check what they find.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lookup {
    /// An article's id or alias.
    Article(ArticleId),
    /// An unfinished article's reference.
    Reference(Reference),
    Submission {
        by: PersonId,
        idempotency_key: Id,
    },
    /// A role whose members matter to a step right now.
    Role(Id),
    /// A person assigned to a pending step.
    Assignee(PersonId),
    /// A person to whom an unfinished step was handed by name.
    NamedFor(PersonId),
    Ticket(Id),
    Proposal(CorrelationKey),
}

impl fmt::Display for Lookup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Article(id) => write!(formatter, "article:{id}"),
            Self::Reference(reference) => write!(formatter, "reference:{reference}"),
            Self::Submission { by, idempotency_key } => write!(formatter, "submission:{by}\t{idempotency_key}"),
            Self::Role(id) => write!(formatter, "role:{id}"),
            Self::Assignee(id) => write!(formatter, "assignee:{id}"),
            Self::NamedFor(id) => write!(formatter, "named:{id}"),
            Self::Ticket(id) => write!(formatter, "ticket:{id}"),
            Self::Proposal(key) => write!(formatter, "proposal:{key}"),
        }
    }
}
