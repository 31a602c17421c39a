//! History as today's rules would have judged it.

use docket_domain::{
    RULE_READER, Refusal,
    backtest::Simulation,
    exceptions::{Ticket, TicketException},
    work_items::Filling,
};
use docket_store::{
    Database, Rows, filling,
    history::{Basis, History},
};

use crate::{
    ProjectionError, ReadModel,
    exceptions::{Restatement, Row},
};

const TABLE: &str = "restated_exceptions";

pub(crate) const READ_MODEL: ReadModel = ReadModel {
    name: "restated",
    version: 7,
    tables: &[TABLE],
    definition: include_str!("sql/restated.sql"),
    indexes: "",
    project: None,
};

pub(crate) struct Restated {
    simulation: Simulation,
    label: Restatement,
    database: Database,
    filling: Option<Filling>,
}

impl Restated {
    pub fn new(database: &Database, Basis { position, at, rules }: &Basis) -> Result<Self, Refusal> {
        let label = Restatement { rule_version: rules.version, position: *position, at: *at };
        let (database, filling) = (database.clone(), Filling::under(&RULE_READER.compile(rules.clone())?));
        Ok(Self { simulation: Simulation::new(&rules.source, *at, true)?, label, database, filling })
    }

    pub fn rows(&self, histories: &[History]) -> Result<Rows, ProjectionError> {
        let (mut simulation, mut items) = (self.simulation.clone(), vec![]);
        let filled = filling::simulate(&self.database, [self.filling.as_ref()], histories)?;
        for (History { subject, events, .. }, [filled]) in std::iter::zip(histories, &filled) {
            if let (facts @ [_, ..], Some((first, _))) =
                (&Simulation::facts_among(events.iter().map(|(_, event)| event).chain(filled))[..], events.first())
            {
                let simulated = simulation.run(subject, facts)?;
                let exceptions: Vec<_> =
                    simulated.exceptions().map(|(id, one)| (id.clone(), as_if_on_time(one))).collect();
                items.push((*first, simulated, exceptions));
            }
        }
        let rows = items.iter().flat_map(|(first, simulated, exceptions)| {
            exceptions.iter().map(move |(id, state)| {
                // No event has its place, so they are listed by work item.
                let mut row = Row::of(id, state, simulated.state(), (first << 20) + i64::from(id.number));
                row.document.restatement = Some(self.label);
                row
            })
        });
        Ok(Rows::of(TABLE, rows.collect())?)
    }
}

fn as_if_on_time(simulated: &TicketException) -> TicketException {
    let mut exception = simulated.clone();
    (exception.ticket, exception.raised.recorded_at, exception.raised.previous) =
        (Ticket::Unwanted, simulated.raised.began_at, None);
    exception
}
