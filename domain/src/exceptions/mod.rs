//! Ticket exceptions: raised by rules or on demand, worked by dispatchers, mirrored in Zendesk.

mod assessment;
mod exception;
mod explanation;
mod inputs;
mod judging;
mod raising;
mod rule_failures;
mod tickets;
mod unrecorded;

pub(crate) use assessment::Assessment;
pub use exception::*;
pub use explanation::{Period, Verdict, WhyNot, why_not};
pub(crate) use inputs::handle;
pub use inputs::{CHECKS, ExceptionInput};
pub(crate) use judging::{MAX_BREACHES_AT_ONCE, deadlines, judge};
pub(crate) use raising::{raise_on_demand, solve_open};
pub use rule_failures::{RuleFailure, RuleFailureEvent, RuleFailures};
pub use tickets::{TicketAction, TicketOrder, TicketStatus};
pub(crate) use tickets::{on_exception, open_missed_tickets};
