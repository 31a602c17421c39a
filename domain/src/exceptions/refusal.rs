use super::{ExceptionId, TicketId};
use crate::{Id, PersonId, WorkItemId, kernel::refusals};

refusals!(ExceptionRefusal {
    #[error("there is no work item {0}")]
    WorkItemNotFound(WorkItemId),
    #[error("work item {0} is cancelled")]
    WorkItemCancelled(WorkItemId),
    #[error("no rule has check = \"{0}\"")]
    UnknownCheck(Id),
    #[error("there is no such exception")]
    ExceptionNotFound,
    #[error("the exception is already solved")]
    ExceptionSolved,
    #[error("exception {0} of the same type is open")]
    AnotherExceptionOpen(ExceptionId),
    #[error("the exception is claimed by {0}")]
    ClaimedByAnother(PersonId),
    #[error("{0} is in no team and has no contact details; check the id")]
    PersonUnknown(PersonId),
    #[error("there is no such view of yours")]
    ViewNotFound,
    #[error("no exception has ticket {0}")]
    TicketNotFound(TicketId),
});
