//! The rule book's `[regions]`: groups of facilities, so that one membership can cover many.

use std::collections::{BTreeMap, BTreeSet};

use toml::Spanned;

use crate::{
    FacilityId, Id, Refusal, Text,
    kernel::UnitOfWork,
    rules::{Document, Mistake, Rules, Section, Written, changes_among, read_id, read_id_or_number},
    values::listed,
};

#[derive(Debug, Default)]
pub struct Regions(pub BTreeMap<Id, BTreeSet<FacilityId>>);

/// A facility with its regions. The default stands for none in particular.
#[derive(Default)]
pub struct Place {
    pub(super) facility: Option<Text>,
    pub(super) regions: Vec<Id>,
}

impl Regions {
    /// For a new membership, which would otherwise cover nothing.
    pub(super) fn check(&self, facility: Option<&FacilityId>, region: Option<&Id>) -> Result<(), Refusal> {
        let is_only_a_region =
            |name: &FacilityId| self.0.contains_key(name.id()) && self.0.values().all(|all| !all.contains(name));
        match (facility.filter(|name| is_only_a_region(name)), region.filter(|name| !self.0.contains_key(name))) {
            (Some(name), _) => Err(Refusal::invalid(format!("{name} is a region, so give it as one"))),
            (_, Some(name)) => Err(Refusal::invalid(format!("the rule book has no region {name}"))),
            _ => Ok(()),
        }
    }
}

impl Place {
    pub(crate) fn of(unit: &UnitOfWork, facility: Option<&str>) -> Self {
        let (all, id) = (Regions::of(unit), facility.and_then(|facility| facility.parse::<FacilityId>().ok()));
        let around = all.0.iter().filter(|(_, facilities)| id.as_ref().is_some_and(|id| facilities.contains(id)));
        Self { facility: facility.map(Into::into), regions: around.map(|(name, _)| name.clone()).collect() }
    }
}

impl Section for Regions {
    fn compile(document: &mut Document, _: &Rules) -> Result<Self, Mistake> {
        let region = |(name, facilities): (Written, Vec<Spanned<toml::Value>>)| {
            Ok((read_id(&name)?, facilities.iter().map(read_id_or_number).collect::<Result<_, _>>()?))
        };
        document.take::<BTreeMap<_, _>>("regions")?.into_iter().map(region).collect::<Result<_, _>>().map(Self)
    }

    /// Regions alone make no book.
    fn is_empty(&self) -> bool {
        true
    }

    fn changes(&self, _: &Rules, old: &Rules) -> Vec<String> {
        changes_among("region", [&self.0, &old.section::<Self>().0], |new, old| {
            let (gained, lost) = (new.difference(old), old.difference(new));
            let words = gained.map(|one| format!("with {one}")).chain(lost.map(|one| format!("without {one}")));
            (new != old).then(|| listed(words))
        })
    }
}
