//! Corrects what format 1 recorded about people.

use super::{Delegation, Person, PersonCommand, PersonKey};
use crate::{
    PersonId,
    kernel::{Decided, Subject, UnitOfWork},
};

/// Moves what was kept under another letter case to the person's one record. The later value of each detail wins.
pub(crate) fn merge_spelling(unit: &mut UnitOfWork, spelling: &PersonKey) -> Decided {
    let (person, old_subject) = (PersonId::from(spelling.id().clone()), Subject::of(spelling));
    if person.id() == spelling.id() {
        return Ok(());
    }
    let old = unit.get::<Person>(&old_subject, spelling)?;
    let contact = old.contact_changes().into_iter().map(|(change, at)| PersonCommand::ChangeContact(change, at));
    let lasting = old.delegations.iter().filter(|one| one.until > unit.now() && one.to != person).cloned();
    let delegations =
        lasting.map(|Delegation { to, role, from, until, .. }| PersonCommand::Delegate { to, role, from, until });
    for command in contact.chain(delegations).collect::<Vec<_>>() {
        unit.execute::<Person>(&Subject::of(&person), &(&person).into(), command)?;
    }
    unit.execute::<Person>(&old_subject, spelling, PersonCommand::MergeInto(person)).map(drop)
}
