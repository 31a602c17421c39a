//! The Person aggregate: how to reach someone, and who stands in for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Channel, PersonId, Refusal, RoleId, Text,
    kernel::{Decided, Decider, Subject, SubjectId, UnitOfWork, cqrs_aggregate, events, only_if, refusals},
    values::text_ids,
};

text_ids!(
    /// A person's id as it was spelled when their record began. Format 1 has spellings that are no [`PersonId`].
    PersonKey
);

impl From<&PersonId> for PersonKey {
    fn from(person: &PersonId) -> Self {
        person.id().clone().into()
    }
}

impl SubjectId for PersonKey {
    const KIND: &str = "person";
}

impl SubjectId for PersonId {
    const KIND: &str = PersonKey::KIND;
}

refusals!(DirectoryRefusal {
    #[error("there is no such delegation")]
    DelegationNotFound,
    #[error("the file or the directory has changed since the preview; look at the preview again")]
    PreviewOutdated,
});

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Person {
    pub contact: Contact,
    /// When each part of the contact was last set, so that a late message undoes no newer one.
    set_at: [Option<Timestamp>; 5],
    pub delegations: Vec<Delegation>,
    pub delegations_made: i32,
    /// Set for a spelling under which format 1 kept a second record.
    pub merged_into: Option<PersonId>,
}

/// As a change: what is unset stays as it is, and empty text clears.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contact {
    pub name: Option<Text>,
    pub email: Option<Text>,
    pub phone: Option<Text>,
    pub push_token: Option<Text>,
    /// Unset for every channel that has an address.
    pub channels: Option<BTreeSet<Channel>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delegation {
    pub id: i32,
    pub to: PersonId,
    /// Unset for all of the person's roles.
    pub role: Option<RoleId>,
    pub from: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Debug)]
pub enum PersonCommand {
    ChangeContact(Contact, Timestamp),
    Delegate { to: PersonId, role: Option<RoleId>, from: Timestamp, until: Timestamp },
    EndDelegation(i32),
    MergeInto(PersonId),
}

events!(PersonEvent of Person, "Person" {
    ContactChanged { change: Contact, at: Timestamp },
    Delegated(Delegation),
    DelegationEnded { id: i32 },
    Merged { into: PersonId },
});

impl Contact {
    /// The chosen channels, each with its address if there is one.
    pub fn routes(&self) -> BTreeMap<Channel, Option<&Text>> {
        let all = [(Channel::Email, &self.email), (Channel::Sms, &self.phone), (Channel::Push, &self.push_token)];
        let chosen = |(channel, address): &(Channel, &Option<Text>)| {
            self.channels.as_ref().map_or(address.is_some(), |chosen| chosen.contains(channel))
        };
        all.into_iter().filter(chosen).map(|(channel, address)| (channel, address.as_ref())).collect()
    }
}

/// Each person numbers their delegations from 1, but clients' caches take equal ids for one object.
pub fn delegation_id(person: &str, number: i32) -> i32 {
    let hash = Sha256::new_with_prefix(person).chain_update(number.to_be_bytes()).finalize();
    i32::from_be_bytes(std::array::from_fn(|index| hash[index])) & i32::MAX
}

impl Person {
    pub(crate) fn of(unit: &UnitOfWork, person: &PersonId) -> Decided<Arc<Self>> {
        unit.get(&Subject::of(person), &person.into())
    }

    /// The changes that make up the contact, each with its time.
    pub(crate) fn contact_changes(&self) -> Vec<(Contact, Timestamp)> {
        let times: BTreeSet<_> = self.set_at.into_iter().flatten().collect();
        let change = |at| {
            let Contact { name, email, phone, push_token, channels } = self.contact.clone();
            let [name_at, email_at, phone_at, push_at, channels_at] = self.set_at.map(|set_at| set_at == Some(at));
            let text = |value: Option<Text>, is_set: bool| is_set.then(|| value.unwrap_or_default());
            let contact = Contact {
                name: text(name, name_at),
                email: text(email, email_at),
                phone: text(phone, phone_at),
                push_token: text(push_token, push_at),
                channels: channels.filter(|_| channels_at),
            };
            (contact, at)
        };
        times.into_iter().map(change).collect()
    }
}

cqrs_aggregate!(Person as "Person": PersonCommand => PersonEvent);

impl Decider for Person {
    type Key = PersonKey;

    fn decide(&self, command: PersonCommand) -> Result<Vec<PersonEvent>, Refusal> {
        match command {
            PersonCommand::ChangeContact(change, at) => Ok(vec![PersonEvent::ContactChanged { change, at }]),
            PersonCommand::Delegate { from, until, .. } if until <= from => {
                Err(Refusal::invalid("a delegation must end after it begins, and in the future"))
            }
            PersonCommand::Delegate { to, role, from, until } => {
                let covers =
                    |old: &Delegation| old.to == to && old.role == role && old.from <= from && old.until == until;
                let is_new = !self.delegations.iter().any(covers);
                only_if(
                    is_new,
                    PersonEvent::Delegated(Delegation { id: self.delegations_made + 1, to, role, from, until }),
                )
            }
            PersonCommand::MergeInto(into) => only_if(self.merged_into.is_none(), PersonEvent::Merged { into }),
            PersonCommand::EndDelegation(id) if !(1..=self.delegations_made).contains(&id) => {
                Err(DirectoryRefusal::DelegationNotFound.into())
            }
            PersonCommand::EndDelegation(id) => {
                only_if(self.delegations.iter().any(|known| known.id == id), PersonEvent::DelegationEnded { id })
            }
        }
    }

    fn evolve(&mut self, event: &PersonEvent) {
        match event.clone() {
            PersonEvent::ContactChanged { change, at } => {
                let Contact { name, email, phone, push_token, channels } = &mut self.contact;
                let [name_at, email_at, phone_at, push_at, channels_at] = &mut self.set_at;
                let text = |given: Option<Text>| given.map(|text| Some(text).filter(|text| !text.trim().is_empty()));
                set(name, name_at, text(change.name), at);
                set(email, email_at, text(change.email), at);
                set(phone, phone_at, text(change.phone), at);
                set(push_token, push_at, text(change.push_token), at);
                set(channels, channels_at, change.channels.map(Some), at);
            }
            PersonEvent::Delegated(delegation) => {
                self.delegations_made = delegation.id;
                self.delegations.push(delegation);
            }
            PersonEvent::DelegationEnded { id } => self.delegations.retain(|delegation| delegation.id != id),
            PersonEvent::Merged { into } => *self = Self { merged_into: Some(into), ..Self::default() },
        }
    }

    fn sentence(id: &PersonKey, event: &PersonEvent) -> String {
        match event {
            PersonEvent::ContactChanged { .. } => format!("The contact details of {id} changed"),
            PersonEvent::Delegated(given) => {
                format!("{id} delegated to {} from {:.0} until {:.0}", given.to, given.from, given.until)
            }
            PersonEvent::DelegationEnded { id: number } => format!("Delegation {number} of {id} was ended"),
            PersonEvent::Merged { into } => format!("{id} was merged into {into}, who is the same person"),
        }
    }
}

fn set<T>(field: &mut T, set_at: &mut Option<Timestamp>, value: Option<T>, at: Timestamp) {
    if let Some(value) = value.filter(|_| *set_at <= Some(at)) {
        (*field, *set_at) = (value, Some(at));
    }
}
