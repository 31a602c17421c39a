//! Ticket exceptions: raised by rules or on demand, worked by dispatchers, mirrored in Zendesk.

mod assessment;
mod commands;
mod exception;
mod explanation;
mod ids;
mod judging;
mod messages;
mod raising;
mod refusal;
mod rule_failures;
mod rules;
mod tickets;
mod unrecorded;

pub use commands::{ChangeException, ExceptionChange, RaiseException};
pub use exception::*;
pub use explanation::{Period, Verdict, WhyNot, why_not};
pub use ids::{ExceptionId, TicketId};
pub use judging::{BREACH, LANE};
pub use messages::{CHECKS, ExceptionMessage, ExceptionRequest};
pub(crate) use raising::{raise_on_demand, solve_open};
pub use refusal::ExceptionRefusal;
pub use rule_failures::{RuleFailure, RuleFailureEvent, RuleFailures};
pub use rules::{ExceptionRule, ExceptionRules};
pub(crate) use tickets::open_missed_tickets;
pub use tickets::{ReportTicket, TicketAction, TicketCreated, TicketOrder, TicketReport, TicketStatus, ZENDESK};

use crate::{
    kernel::{Feature, Features, Registry},
    rules::RuleReader,
    work_items::WorkItem,
};

pub(crate) struct Exceptions;

impl Feature for Exceptions {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<TicketException>();
        registry.aggregate::<RuleFailures>();
    }

    fn register(self, features: &mut Features) {
        RuleReader::add_section::<ExceptionRules>(features);
        features.on::<WorkItem>(judging::on_fact);
        features.on::<TicketException>(tickets::on_exception);
        features.on_activation(judging::judge);
        features.on_wake(judging::judge);
        features.deadlines(&[&BREACH, &judging::TICKET], judging::deadlines);
        features.lookups(tickets::lookups);
    }
}
