//! Short notices for people, on the channels that they have chosen. The sender joins those that come close together.

use serde::{Deserialize, Serialize};

use super::{Person, Place, Role};
use crate::{
    Channel, PersonId, RoleId, Text,
    kernel::{Decided, Destination, Effect, Routing, Subject, UnitOfWork},
    values::listed,
};

pub const EMAIL: Destination = Destination("Email");
pub const SMS_AND_PUSH: Destination = Destination("SmsAndPush");

const MAX_LINE_CHARS: usize = 200;

pub(crate) fn destination_of(channel: Channel) -> Destination {
    if channel == Channel::Email { EMAIL } else { SMS_AND_PUSH }
}

/// For one person on one channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub person: PersonId,
    pub name: Option<Text>,
    pub channel: Channel,
    pub address: Text,
    /// Oldest first. A digest has several.
    pub lines: Vec<NoticeLine>,
    /// How many earlier ones a digest has no room for.
    pub left_out: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoticeLine {
    pub text: Text,
    /// The console's page about it, and the id that the page takes.
    pub page: Text,
    pub id: Text,
}

impl NoticeLine {
    /// In one line, so that what someone wrote cannot pose as another notice.
    pub(crate) fn new(text: &str, page: &str, id: impl ToString) -> Self {
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        Self { text: Text::excerpt_of(&text, MAX_LINE_CHARS), page: page.into(), id: id.to_string().into() }
    }
}

impl Effect for Notice {
    const NAME: &str = "Notice";

    fn routing(&self, _: &Subject) -> Routing {
        // A notice that is parked for its email address must not hold up those to the corrected one.
        let way =
            if self.channel == Channel::Email { Text::excerpt(&self.address) } else { self.channel.to_string().into() };
        Routing::new(destination_of(self.channel), format!("person:{}/{way}", self.person))
    }
}

impl Notice {
    /// One for all of these, which are the newest of so many. It goes to the address that the last one has.
    pub fn digest(mut newest: Vec<Self>, count: usize) -> Option<Self> {
        let left_out = count - newest.len() + newest.iter().map(|one| one.left_out).sum::<usize>();
        let lines = newest.iter_mut().flat_map(|one| std::mem::take(&mut one.lines)).collect();
        Some(Self { lines, left_out, ..newest.pop()? })
    }

    pub fn title(&self) -> String {
        match (&self.lines[..], self.left_out) {
            ([only], 0) => only.text.to_string(),
            (all, more) => format!("{} notices from Docket", all.len() + more),
        }
    }

    /// With at most the newest `most` lines, each followed by what `after` gives.
    pub fn body(&self, most: usize, after: impl Fn(&NoticeLine) -> String) -> String {
        let (earlier, shown) = self.lines.split_at(self.lines.len().saturating_sub(most));
        let more = Some(earlier.len() + self.left_out)
            .filter(|more| *more > 0)
            .map(|more| format!("And {more} earlier. The console has them all."));
        Vec::from_iter(shown.iter().map(|line| format!("{}{}", line.text, after(line))).chain(more)).join("\n")
    }
}

/// The role's members at the facility who have an address on a channel that they have chosen.
pub(crate) fn reachable_in(unit: &UnitOfWork, role: &RoleId, facility: Option<&str>) -> Decided<Vec<PersonId>> {
    let (members, mut reachable) = (Role::of(unit, role)?.members_at(&Place::of(unit, facility)), vec![]);
    unit.need(members.iter().map(Subject::of))?;
    for person in members {
        reachable.extend(Person::of(unit, &person)?.contact.routes().values().any(Option::is_some).then_some(person));
    }
    Ok(reachable)
}

pub(crate) fn who_was_told(people: &[PersonId]) -> String {
    if people.is_empty() {
        "It has no member with contact details".into()
    } else {
        format!("Notices go to {}", listed(people))
    }
}

/// About the subject.
pub(crate) fn tell(unit: &mut UnitOfWork, subject: &Subject, people: &[PersonId], line: &NoticeLine) -> Decided {
    for person in people {
        let contact = &Person::of(unit, person)?.contact;
        for (channel, address) in
            contact.routes().into_iter().filter_map(|(channel, address)| Some((channel, address?.clone())))
        {
            let (person, name) = (person.clone(), contact.name.clone());
            unit.send(subject, Notice { person, name, channel, address, lines: vec![line.clone()], left_out: 0 })?;
        }
    }
    Ok(())
}
