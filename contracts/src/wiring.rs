use serde::Deserialize;

use crate::{masstransit::Mapping, nestjs::JobQueues, useroffice::UserOffice};

/// The configuration's `[queues]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueSettings {
    /// Put before the names of MassTransit's and UserOffice's queues, to run beside the services that own the plain names.
    pub prefix: String,
    /// Whether missing queues that no other program declares are made quorum queues.
    pub quorum: bool,
}

/// All of the configuration that says what is on the broker.
#[derive(Clone, Default)]
pub struct Wiring {
    pub queues: QueueSettings,
    pub mapping: Mapping,
    pub user_office: UserOffice,
    pub jobs: JobQueues,
}
