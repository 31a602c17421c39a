//! MassTransit's message scheduler: keeps a message for another service until its time.

mod scheduled_message;

pub use scheduled_message::{ScheduleCommand, ScheduleEvent, ScheduleToken, ScheduledDelivery, ScheduledMessage};

use crate::kernel::{
    Command, Deadline, DeadlineKind, Decided, Destination, Effect, Feature, Features, Lane, Registry, Routing, Subject,
    UnitOfWork,
};

pub const LANE: Lane = Lane("Scheduler");
pub const DESTINATION: Destination = Destination("Scheduler");

/// An imported one still falls due, although nothing is sent then.
const DUE: DeadlineKind = DeadlineKind {
    name: "ScheduledMessage",
    lane: LANE,
    runs_while_dormant: true,
    sentence: |token| format!("Scheduled message {token} will be sent."),
};

pub(crate) struct Scheduler;

impl Feature for Scheduler {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<ScheduledMessage>();
    }

    fn register(self, features: &mut Features) {
        features.timed::<ScheduleToken>();
        features.deadlines(&[&DUE], deadlines);
        features.on_wake(fire);
    }
}

/// Replaces what is pending under the token; with `None`, by nothing.
#[derive(Clone, Debug)]
pub struct Schedule(pub ScheduleToken, pub Option<ScheduledDelivery>);

impl Command for Schedule {
    type Reply = ();

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of(&self.0))
    }

    fn handle(&self, unit: &mut UnitOfWork) -> Decided {
        let command = self.1.clone().map_or(ScheduleCommand::Cancel, ScheduleCommand::Schedule);
        unit.execute::<ScheduledMessage>(&Subject::of(&self.0), &self.0, command).map(drop)
    }
}

impl Effect for ScheduledDelivery {
    const NAME: &str = "Forward";

    fn routing(&self, subject: &Subject) -> Routing {
        Routing::new(DESTINATION, subject)
    }
}

fn pending(unit: &UnitOfWork, subject: &Subject) -> Decided<Option<ScheduledDelivery>> {
    Ok(unit.state(subject)?.only::<ScheduledMessage>().and_then(|message| message.pending.clone()))
}

fn deadlines(unit: &mut UnitOfWork, subject: &Subject) -> Decided<Vec<Deadline>> {
    let deadline =
        |pending: ScheduledDelivery| Deadline { kind: &DUE, name: pending.token.into(), due_at: pending.due_at };
    Ok(Vec::from_iter(pending(unit, subject)?.map(deadline)))
}

fn fire(unit: &mut UnitOfWork, subject: &Subject) -> Decided {
    match pending(unit, subject)? {
        Some(pending) if unit.has_passed(subject, &DUE, pending.due_at)? => {
            unit.execute::<ScheduledMessage>(subject, &pending.token, ScheduleCommand::Fire)?;
            unit.send(subject, pending)
        }
        _ => Ok(()),
    }
}
