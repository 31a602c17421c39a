//! The configuration's `[messages]`: how a company's payloads differ from Docket's defaults.

use std::collections::{BTreeMap, BTreeSet};

use docket_domain::{
    ArticleStatus, Channel, ValueError, Vocabulary,
    calendar::Zone,
    exceptions::TicketStatus,
    path::{self, PathError},
    work_items::{AttachmentKind, Author, BidStatus, Priority, Status, Workflow},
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
        }
    }
}

impl Mapping {
    pub fn check(&self) -> Result<(), MappingError> {
        if self.all.name.is_some() || !self.all.namespaces.is_empty() {
            return Err(MappingError::NameForAll);
        }
        let own = self.types.values().flat_map(|mapping| mapping.namespaces.iter().chain(&mapping.name));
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

    /// Routes the types' exchanges to an endpoint's exchange, and that to its queue.
    pub fn subscription<'a>(&self, endpoint: &str, types: impl IntoIterator<Item = &'a str>) -> Vec<Declaration> {
        let bound = |source: String| {
            [Declaration::fanout(&source), Declaration::ExchangeBinding { destination: endpoint.into(), source }]
        };
        [Declaration::binding(endpoint, endpoint)]
            .into_iter()
            .chain(self.exchanges(types).into_iter().flat_map(bound))
            .collect()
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
