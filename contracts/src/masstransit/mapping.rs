//! The configuration's `[messages]`: how a company's payloads differ from Docket's defaults.

use std::collections::{BTreeMap, BTreeSet};

use docket_domain::{
    ArticleStatus, Channel, ValueError, Vocabulary,
    calendar::Zone,
    exceptions::TicketStatus,
    path::{self, PathError},
    work_items::{AttachmentKind, Author, BidStatus, FACT_MESSAGES, Priority, Status, Workflow},
};
use serde::Deserialize;

use super::{
    approvals::NO_CHANNEL,
    catalog::{MESSAGE_TYPES, MessageType, Namespace},
    envelope::short_name,
};
use crate::{
    Declaration,
    field_mapping::{Rules, TypeMapping},
};

const MAX_NAMESPACE_BYTES: usize = 150;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    namespace: String,
    compliance_namespace: String,
    /// For times that come without a zone.
    time_zone: Zone,
    all: TypeMapping,
    types: BTreeMap<String, TypeMapping>,
    /// Short names.
    pub(super) ignore: Vec<String>,
    pub(super) own: BTreeMap<String, OwnType>,
}

/// A company's own message about a work item.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "OwnSection")]
pub(super) struct OwnType(TypeMapping);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnSection {
    #[serde(default)]
    namespaces: Vec<String>,
    /// The path of the work item's id.
    item: Option<String>,
}

impl From<OwnSection> for OwnType {
    fn from(OwnSection { namespaces, item }: OwnSection) -> Self {
        let fields = item.map(|path| ("authorizationNumber".into(), path)).into_iter().collect();
        Self(TypeMapping { namespaces, fields, ..TypeMapping::default() })
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MappingError {
    #[error("[messages.types.{0}]: there is no such message type")]
    UnknownType(String),
    #[error("{section}: there is no field {field}; the fields are {known}")]
    UnknownField { section: String, field: String, known: String },
    #[error(
        "{section}: enums.{field} maps 0, which MassTransit 5 leaves out; \
         set absent.{field} to 0, or to \"\" if an absent field has no value"
    )]
    AbsenceUnexplained { section: String, field: String },
    #[error("{section}: enums.{field}: {cause}")]
    UnknownValue { section: String, field: String, cause: ValueError },
    #[error("{section}: fields.{field}: {path:?} is not a path like order.lines[0].code: {cause}")]
    BadPath { section: String, field: String, path: String, cause: PathError },
    #[error("[messages.own.{name}]: item: {path:?} is not a path like order.lines[0].code: {cause}")]
    BadItemPath { name: String, path: String, cause: PathError },
    #[error("[messages]: {0:?} is not a type's short name, such as IHeartbeat; leave out its namespace")]
    NotAShortName(String),
    #[error("[messages]: two types are named {0}")]
    SameName(String),
    #[error("[messages.all]: name and namespaces belong to single types")]
    NameForAll,
    #[error("[messages]: {0:?} is not a namespace or type name")]
    BadName(String),
}

impl Default for Mapping {
    fn default() -> Self {
        Self {
            namespace: "TELS.Contracts".into(),
            compliance_namespace: "TELS.Compliance.Contracts".into(),
            time_zone: Zone::utc(),
            all: TypeMapping::default(),
            types: BTreeMap::new(),
            ignore: vec![],
            own: BTreeMap::new(),
        }
    }
}

impl Mapping {
    pub fn check(&self) -> Result<(), MappingError> {
        if self.all.name.is_some() || !self.all.namespaces.is_empty() {
            return Err(MappingError::NameForAll);
        }
        let mappings = self.types.values().chain(self.own.values().map(|own| &own.0));
        let own = mappings.flat_map(|mapping| mapping.namespaces.iter().chain(&mapping.name));
        if let Some(bad) = self.own.keys().chain(&self.ignore).find(|name| !is_short_name(name)) {
            return Err(MappingError::NotAShortName(bad.clone()));
        }
        let mut names = own.chain([&self.namespace, &self.compliance_namespace]);
        let allowed = |c: char| c.is_alphanumeric() || "._+".contains(c);
        if let Some(bad) =
            names.find(|name| !(1..=MAX_NAMESPACE_BYTES).contains(&name.len()) || !name.chars().all(allowed))
        {
            return Err(MappingError::BadName(bad.clone()));
        }
        let mut short_names = BTreeSet::new();
        for kind in MESSAGE_TYPES.iter() {
            if !short_names.insert(short_name(self.short_name(kind)).to_lowercase()) {
                return Err(MappingError::SameName(self.short_name(kind).into()));
            }
            let rules = self.rules(kind);
            for field in kind.field_names() {
                rules.enum_pairs(field).try_for_each(|(_, ours)| check_value(kind.name, field, ours)).map_err(
                    |cause| MappingError::UnknownValue { section: rules.section(), field: field.into(), cause },
                )?;
            }
        }
        for (name, OwnType(mapping)) in &self.own {
            // A field's source names a built-in type by Docket's name, whatever the deployment calls it.
            let mut taken = MESSAGE_TYPES.iter().map(|kind| kind.name).chain(self.ignore.iter().map(String::as_str));
            if !short_names.insert(name.to_lowercase()) || taken.any(|taken| taken.eq_ignore_ascii_case(name)) {
                return Err(MappingError::SameName(name.clone()));
            }
            for written in mapping.fields.values() {
                path::check(written).map_err(|cause| MappingError::BadItemPath {
                    name: name.clone(),
                    path: written.clone(),
                    cause,
                })?;
            }
        }
        self.check_section(
            "[messages.all]".into(),
            &self.all,
            MESSAGE_TYPES.iter().flat_map(MessageType::field_names).collect(),
        )?;
        for (name, mapping) in &self.types {
            let known = MessageType::named(name).ok_or_else(|| MappingError::UnknownType(name.clone()))?;
            self.check_section(format!("[messages.types.{name}]"), mapping, known.field_names().collect())?;
        }
        Ok(())
    }

    fn check_section(&self, section: String, mapping: &TypeMapping, mut known: Vec<&str>) -> Result<(), MappingError> {
        let mut used =
            mapping.fields.keys().chain(mapping.enums.keys()).chain(mapping.absent.keys()).chain(&mapping.numbers);
        if let Some(field) = used.find(|field| !known.contains(&field.as_str())).cloned() {
            known.sort_unstable();
            known.dedup();
            return Err(MappingError::UnknownField { section, field, known: known.join(", ") });
        }
        for (field, written) in &mapping.fields {
            if let Err(cause) = path::check(written) {
                return Err(MappingError::BadPath { section, field: field.clone(), path: written.clone(), cause });
            }
        }
        let explained = |field: &String| {
            field == "channels" || mapping.absent.contains_key(field) || self.all.absent.contains_key(field)
        };
        match mapping.enums.iter().find(|(field, values)| values.contains_key("0") && !explained(field)) {
            Some((field, _)) => Err(MappingError::AbsenceUnexplained { section, field: field.clone() }),
            None => Ok(()),
        }
    }

    pub(super) fn short_name<'a>(&'a self, kind: &'a MessageType) -> &'a str {
        self.types.get(kind.name).and_then(|mapping| mapping.name.as_deref()).unwrap_or(kind.name)
    }

    /// `Namespace:Name` in each of the type's namespaces. Docket publishes in the first.
    pub(super) fn full_names(&self, kind: &MessageType) -> Vec<String> {
        let default = match kind.namespace {
            Namespace::Tels => self.namespace.as_str(),
            Namespace::Compliance => &self.compliance_namespace,
            Namespace::Scheduling => "MassTransit.Scheduling",
        };
        let full = |namespace: &str| format!("{namespace}:{}", self.short_name(kind));
        match self.types.get(kind.name).filter(|mapping| !mapping.namespaces.is_empty()) {
            Some(mapping) => mapping.namespaces.iter().map(|namespace| full(namespace)).collect(),
            None => vec![full(default)],
        }
    }

    /// The exchanges to which messages of the named types are published.
    pub fn exchanges<'a>(&self, types: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let names = types.into_iter().filter_map(MessageType::named).flat_map(|kind| self.full_names(kind));
        names.map(|name| exchange_for(&name)).collect()
    }

    pub fn own_exchanges(&self) -> Vec<String> {
        let of_type = |(name, OwnType(mapping)): (&String, &OwnType)| {
            let default = std::slice::from_ref(&self.namespace).iter().filter(|_| mapping.namespaces.is_empty());
            Vec::from_iter(
                mapping.namespaces.iter().chain(default).map(|namespace| exchange_for(&format!("{namespace}:{name}"))),
            )
        };
        self.own.iter().flat_map(of_type).collect()
    }

    pub fn is_own(&self, name: &str) -> bool {
        self.own.keys().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// Whether own fields can be read from a type of that name.
    pub fn feeds_fields(&self, name: &str) -> bool {
        FACT_MESSAGES.iter().any(|known| known.eq_ignore_ascii_case(name)) || self.is_own(name)
    }

    /// For messages that Docket writes itself: the same own types, and nothing mapped.
    pub fn unmapped(&self) -> Self {
        Self { own: self.own.keys().map(|name| (name.clone(), OwnType::default())).collect(), ..Self::default() }
    }

    pub fn time_zone(&self) -> &Zone {
        &self.time_zone
    }

    /// Routes the types' exchanges to an endpoint's exchange, and that to its queue.
    pub fn subscription<'a>(&self, endpoint: &str, types: impl IntoIterator<Item = &'a str>) -> Vec<Declaration> {
        [vec![Declaration::binding(endpoint, endpoint)], bindings(endpoint, self.exchanges(types))].concat()
    }

    pub(super) fn own_rules<'a>(&'a self, name: &'a str) -> Rules<'a> {
        let layers = [self.own.get(name).map(|own| &own.0), Some(&self.all)];
        Rules { message: name, zone: self.time_zone.rules(), is_mappable: false, layers }
    }

    pub(super) fn rules(&self, kind: &MessageType) -> Rules<'_> {
        // The scheduler's contract is MassTransit's, not the company's.
        let all = (kind.namespace != Namespace::Scheduling).then_some(&self.all);
        Rules {
            message: kind.name,
            zone: self.time_zone.rules(),
            is_mappable: true,
            layers: [self.types.get(kind.name), all],
        }
    }
}

/// Routes the exchanges to an endpoint's.
pub fn bindings(endpoint: &str, exchanges: Vec<String>) -> Vec<Declaration> {
    let bound = |source: String| {
        [Declaration::fanout(&source), Declaration::ExchangeBinding { destination: endpoint.into(), source }]
    };
    exchanges.into_iter().flat_map(bound).collect()
}

fn is_short_name(name: &str) -> bool {
    (1..=MAX_NAMESPACE_BYTES).contains(&name.len())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// A mistyped status would be recorded as unknown, and leave no dead letter to retry.
fn check_value(message: &str, field: &str, value: &str) -> Result<(), ValueError> {
    match (message, field) {
        ("IStatusEventV1", "status") if value.starts_with("Unknown") => Ok(()),
        ("IStatusEventV1", "status") => Status::from_name(value).map(drop),
        ("IBidStatusChanged", "status") => BidStatus::from_name(value).map(drop),
        (_, "status") => TicketStatus::from_name(value).map(drop),
        (_, "priority") => Priority::from_name(value).map(drop),
        (_, "workflow") => Workflow::from_name(value).map(drop),
        (_, "author") => Author::from_name(value).map(drop),
        (_, "kind") => AttachmentKind::from_name(value).map(drop),
        (_, "articleStatus") => ArticleStatus::from_name(value).map(drop),
        (_, "channel" | "channels") if value != NO_CHANNEL => Channel::from_name(value).map(drop),
        _ => Ok(()),
    }
}

pub(super) fn exchange_for(full_name: &str) -> String {
    full_name.replace('+', "-")
}
