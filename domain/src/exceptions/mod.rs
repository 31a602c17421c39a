//! Ticket exceptions: raised by rules or on demand, worked by dispatchers, mirrored in Zendesk.

mod assessment;
mod commands;
mod episode;
mod escalation;
mod exception;
mod explanation;
mod ids;
mod judging;
mod lane;
mod load;
mod messages;
mod raising;
mod refusal;
mod routes;
mod rule_failures;
mod rules;
mod tickets;
mod unrecorded;
mod views;
mod warnings;

pub use commands::{ChangeException, ExceptionChange, RaiseException};
pub use exception::*;
pub use explanation::{Period, Verdict, WhyNot, why_not};
pub use ids::{ExceptionId, TicketId};
pub use judging::BREACH;
pub use lane::LANE;
pub(crate) use load::{Recorded, load_of};
pub use messages::{CHECKS, ExceptionMessage, ExceptionRequest};
pub(crate) use raising::{raise_on_demand, solve_open};
pub use refusal::ExceptionRefusal;
pub use routes::{Level, ROUTES, Route, Routes, Unless};
pub use rule_failures::{RuleFailure, RuleFailureEvent, RuleFailures};
pub use rules::{ExceptionRule, ExceptionRules};
pub(crate) use tickets::open_missed_tickets;
pub use tickets::{ReportTicket, TicketAction, TicketCreated, TicketOrder, TicketReport, TicketStatus, ZENDESK};
pub use views::{DeleteView, SaveView, SavedView, View, ViewEvent, ViewId};
pub use warnings::{Warning, WarningEvent, Warnings};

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
        registry.aggregate::<Warnings>();
        registry.aggregate::<SavedView>();
    }

    fn register(self, features: &mut Features) {
        RuleReader::add_section::<ExceptionRules>(features);
        RuleReader::add_section::<Routes>(features);
        features.on::<WorkItem>(judging::on_fact);
        features.on::<TicketException>(tickets::on_exception);
        features.on::<TicketException>(escalation::on_exception);
        features.on::<Warnings>(warnings::on_warning);
        features.on_activation(judging::judge);
        features.on_wake(judging::judge);
        features
            .deadlines(&[&BREACH, &judging::TICKET, &warnings::WARNING, &escalation::ESCALATION], judging::deadlines);
        features.lookups(tickets::lookups);
    }
}
