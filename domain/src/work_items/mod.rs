//! Every fact about a work item, also those that raise nothing.

mod charges;
mod clock;
mod extensions;
mod fact;
mod fields;
mod filling;
mod item;
mod own_fields;
mod quoting;
mod recording;
mod sentences;
mod state;
mod tally;
mod visit;

pub use charges::{Charge, ChargeKind, ChargeState, Standing};
pub(crate) use clock::{BusinessHours, Clock, Count};
pub use fact::*;
pub use fields::{ITEM_FIELDS, article_fields, submitted_attribute};
pub(crate) use fields::{attributes_among, field_bit, item_fields};
pub use filling::{FillFields, Filling};
pub use item::WorkItem;
pub(crate) use item::{LONG_ITEM_DELAY, MANY_FACTS, Numbered, facility_of};
pub use own_fields::{CELL, FieldType, OCCURRENCE, OwnField, OwnFields, article_attributes};
pub use recording::RecordFact;
pub(crate) use recording::{RecordAgain, record_fact};
pub use state::ItemState;

use crate::{
    WorkItemId,
    kernel::{Feature, Features, Registry},
    rules::RuleReader,
};

pub(crate) struct WorkItems;

impl Feature for WorkItems {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<WorkItem>();
    }

    fn register(self, features: &mut Features) {
        features.timed::<WorkItemId>();
        features.check(filling::halt_if_unfilled);
        RuleReader::add_section::<OwnFields>(features);
    }
}
