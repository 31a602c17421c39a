//! People and roles, and what they let someone read.

mod commands;
mod importing;
mod notices;
mod person;
mod readers;
mod regions;
mod role;
mod upgrade;

pub use commands::{ChangePerson, ChangeRole, PersonChange, RoleAnnouncement};
pub use importing::{ChangeKind, DirectoryChange, ImportPeople, Roster, fingerprint};
pub use notices::{EMAIL, Notice, NoticeLine, SMS_AND_PUSH};
pub(crate) use notices::{destination_of, reachable_in, tell, who_was_told};
pub use person::{Contact, Delegation, DirectoryRefusal, Person, PersonCommand, PersonEvent, PersonKey, delegation_id};
pub use readers::Reader;
pub(crate) use readers::asker_is_among;
pub use regions::{Place, Regions};
pub use role::{Membership, Role, RoleCommand, RoleEvent};
pub(crate) use upgrade::merge_spelling;

use crate::{
    kernel::{Feature, Features, Registry},
    rules::RuleReader,
};

pub(crate) struct Directory;

impl Feature for Directory {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<Role>();
        registry.aggregate::<Person>();
    }

    fn register(self, features: &mut Features) {
        RuleReader::add_section::<Regions>(features);
    }
}
