//! The rule book's `[[routes]]`: which team gets an exception, when it is warned, and who is told next.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::{
    ExceptionType, Id, RoleId, Text,
    calendar::Allowance,
    kernel::SubjectState,
    rules::{
        Document, Expected, Expression, FieldValues, Located, Mistake, Reads, Rules, Section, Value, Variable, Written,
        read_id, read_name, vet,
    },
    values::{listed, lower, vocabulary},
    work_items::{ITEM_FIELDS, ItemState, OwnFields, WorkItem, item_fields},
};

/// The name under which a change of the routes, or a failing condition of one, is recorded, as a rule's is.
pub const ROUTES: &str = "[[routes]]";
const TYPE: &str = "exception.type";
const MAX_LEVELS: usize = 10;

#[derive(Debug, Default)]
pub struct Routes {
    /// In the order of the book.
    pub all: Vec<Route>,
    pub(super) reads: Reads,
}

#[derive(Debug, PartialEq)]
pub struct Route {
    when: Option<Expression>,
    pub team: RoleId,
    /// In percent of the target.
    warn_at: Option<u8>,
    pub escalate: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub after: Allowance,
    pub to: RoleId,
    pub unless: Unless,
}

vocabulary!(Unless { Claimed, Solved });

impl Level {
    pub(super) fn cause(&self) -> String {
        format!("it was not {} within {}", lower(self.unless), self.after)
    }
}

impl Routes {
    /// The first whose condition holds. One whose condition fails does not, and is told to `failed`.
    pub(super) fn matching(
        &self,
        kind: &ExceptionType,
        fields: &mut FieldValues<ItemState>,
        mut failed: impl FnMut(Text),
    ) -> Option<&Route> {
        if self.all.is_empty() {
            return None;
        }
        fields.other = Some((TYPE, Value::Text(kind.clone().into())));
        let found = self.all.iter().find(|route| {
            let holds = route.when.as_ref().map_or(Ok(true), |when| when.holds_for(fields));
            holds.inspect_err(|cause| failed(format!("the route to {}: {cause}", route.team).into())).unwrap_or(false)
        });
        fields.other = None;
        found
    }

    /// For a subject as it is now. One that is no work item has none of the item's fields.
    pub(super) fn of_subject(&self, state: &SubjectState, kind: &ExceptionType) -> Option<&Route> {
        self.all.first()?;
        let fields = state.all::<WorkItem>().next().map(|(id, item)| item_fields(id, item.state()));
        self.matching(kind, &mut fields.unwrap_or_else(|| FieldValues::none(&ITEM_FIELDS)), drop)
    }

    /// The teams, and those that they escalate to.
    pub fn roles(&self) -> BTreeSet<&RoleId> {
        self.all.iter().flat_map(|route| route.escalate.iter().map(|level| &level.to).chain([&route.team])).collect()
    }
}

impl Route {
    /// The part of a target after which the team is warned, if it is.
    pub(super) fn warning(&self) -> Option<impl Fn(Allowance) -> Allowance + use<>> {
        let percent = i32::from(self.warn_at?);
        Some(move |target: Allowance| Allowance { length: target.length * percent / 100, ..target })
    }
}

impl Section for Routes {
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake> {
        let mut item = earlier.section::<OwnFields>().item();
        Arc::make_mut(item.own.get_or_insert_default()).insert(Id::fixed(TYPE), Value::Text("1".into()));
        let mut all: Vec<Route> = vec![];
        for section in document.take::<Vec<RouteSection>>("routes")? {
            if let Some(general) = all.last().filter(|route| route.when.is_none()) {
                return Err(section
                    .team
                    .mistake(format!("no exception gets here: the route to {} above has no when", general.team)));
            }
            all.push(section.compile(&item)?);
        }
        Ok(Self { reads: Reads::of(all.iter().filter_map(|route| route.when.as_ref())), all })
    }

    /// Routes alone make no book.
    fn is_empty(&self) -> bool {
        true
    }

    fn changes(&self, _: &Rules, old: &Rules) -> Vec<String> {
        let earlier = old.section::<Self>();
        let to = |team: &RoleId| {
            [self, &*earlier].map(|side| Vec::from_iter(side.all.iter().filter(|route| route.team == *team)))
        };
        let teams = BTreeSet::from_iter(self.all.iter().chain(&earlier.all).map(|route| &route.team));
        let changes =
            Vec::from_iter(teams.into_iter().filter_map(|team| match to(team).each_ref().map(Vec::as_slice) {
                [new, old] if new == old => None,
                [[], _] => Some(format!("removes the route to {team}")),
                [_, []] => Some(format!("adds a route to {team}")),
                [[new], [old]] => {
                    let parts = [
                        ("condition", new.when != old.when),
                        ("warning", new.warn_at != old.warn_at),
                        ("escalation", new.escalate != old.escalate),
                    ];
                    Some(format!(
                        "changes the route to {team} ({})",
                        listed(parts.iter().filter(|(_, differs)| *differs).map(|(part, _)| part))
                    ))
                }
                _ => Some(format!("changes the routes to {team}")),
            }));
        if changes.is_empty() && self.all != earlier.all {
            vec!["changes the order of the routes".into()]
        } else {
            changes
        }
    }

    fn changed_rules(&self, new: &Rules, old: &Rules) -> Vec<Id> {
        let is_read_anew =
            new.section::<OwnFields>().changed_since(&old.section()).any(|field| self.reads.own.contains(&field.name));
        Vec::from_iter((is_read_anew || self.all != old.section::<Self>().all).then(|| Id::fixed(ROUTES)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RouteSection {
    when: Option<Written>,
    team: Written,
    warn_at: Option<Spanned<toml::Value>>,
    #[serde(default)]
    escalate: Vec<LevelSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LevelSection {
    after: Spanned<Allowance>,
    to: Written,
    unless: Option<Written>,
}

impl RouteSection {
    fn compile(&self, item: &Variable<ItemState>) -> Result<Route, Mistake> {
        let percent = |given: &toml::Value| {
            let percent = given.as_str().and_then(|text| text.trim().strip_suffix('%')?.trim().parse().ok());
            percent.filter(|percent| (1..100).contains(percent)).ok_or("write a share from \"1%\" to \"99%\"")
        };
        if let Some(level) = self.escalate.get(MAX_LEVELS) {
            return Err(level.to.mistake(format!("a route can escalate at most {MAX_LEVELS} times")));
        }
        Ok(Route {
            when: self
                .when
                .as_ref()
                .map(|when| when.read(|source| vet(source, item, Expected::Condition)))
                .transpose()?,
            team: read_id(&self.team)?,
            warn_at: self.warn_at.as_ref().map(|given| given.read(percent)).transpose()?,
            escalate: self.escalate.iter().map(LevelSection::compile).collect::<Result<_, _>>()?,
        })
    }
}

impl LevelSection {
    fn compile(&self) -> Result<Level, Mistake> {
        let after = self
            .after
            .read(|after| Some(*after).filter(|after| after.length.is_positive()).ok_or("give the team some time"))?;
        Ok(Level {
            after,
            to: read_id(&self.to)?,
            unless: self.unless.as_ref().map_or(Ok(Unless::Claimed), read_name)?,
        })
    }
}
