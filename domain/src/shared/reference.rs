use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Id, ProposalPk, Refusal, Text, ValueError, WorkItemId, values::AsId};

const SEPARATOR: &str = "~~";
const WORK_ITEM_DOMAIN: &str = "TELS";
const WORK_ITEM_TYPE: &str = "workitems:authorizationnumber";
const PROPOSAL_DOMAIN: &str = "UserOffice";
const PROPOSAL_TYPE: &str = "proposals:pk";

/// Something in another system that an article is about, written `domain~~type~~id`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Reference {
    pub domain: Id,
    pub kind: Id,
    pub identifier: Id,
}

impl Reference {
    pub fn to_work_item(id: &WorkItemId) -> Self {
        Self { domain: Id::fixed(WORK_ITEM_DOMAIN), kind: Id::fixed(WORK_ITEM_TYPE), identifier: id.to_id() }
    }

    pub fn to_proposal(pk: ProposalPk) -> Self {
        Self { domain: Id::fixed(PROPOSAL_DOMAIN), kind: Id::fixed(PROPOSAL_TYPE), identifier: pk.to_id() }
    }

    pub fn from_parts(domain: &str, kind: &str, identifier: &str) -> Result<Self, ValueError> {
        let text = [domain, kind, identifier].join(SEPARATOR);
        let reference: Self = text.parse()?;
        // Parts that contain the separator would be read back as other parts.
        let unchanged = *reference.identifier == *identifier.trim() && reference.domain.len() == domain.trim().len();
        if unchanged { Ok(reference) } else { Err(ValueError::NotAReference(Text::excerpt(&text))) }
    }

    pub fn work_item_id(&self) -> Option<WorkItemId> {
        self.id_if(WORK_ITEM_DOMAIN, WORK_ITEM_TYPE)
    }

    pub fn proposal_pk(&self) -> Option<ProposalPk> {
        self.id_if(PROPOSAL_DOMAIN, PROPOSAL_TYPE)
    }

    fn id_if<T: AsId>(&self, domain: &str, kind: &str) -> Option<T> {
        (*self.domain == *domain && *self.kind == *kind).then_some(&self.identifier).and_then(T::from_id)
    }
}

/// The one work item among an article's references. With two, its attributes would be ambiguous.
pub fn work_item_among(references: &[Reference]) -> Result<Option<WorkItemId>, Refusal> {
    let mut items = references.iter().filter_map(Reference::work_item_id);
    let first = items.next();
    match items.all(|other| Some(&other) == first.as_ref()) {
        true => Ok(first),
        false => Err(Refusal::invalid("an article can refer to only one work item")),
    }
}

impl FromStr for Reference {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let parts: Result<Vec<Id>, _> = text.splitn(3, SEPARATOR).map(str::parse).collect();
        match parts.as_deref() {
            // Another letter case must not get an article past its work item's attributes.
            Ok([domain, kind, id])
                if domain.eq_ignore_ascii_case(WORK_ITEM_DOMAIN) && kind.eq_ignore_ascii_case(WORK_ITEM_TYPE) =>
            {
                Ok(Self::to_work_item(&id.clone().into()))
            }
            Ok([domain, kind, id]) => Ok(Self { domain: domain.clone(), kind: kind.clone(), identifier: id.clone() }),
            _ => Err(ValueError::NotAReference(Text::excerpt(text))),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{SEPARATOR}{}{SEPARATOR}{}", self.domain, self.kind, self.identifier)
    }
}

crate::values::stored_as_text!(Reference);
