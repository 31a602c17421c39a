//! The queues that a deployment consumes, and the format of each.

use std::sync::Arc;

use docket_contracts::{
    Bus, Declaration,
    masstransit::{ENDPOINTS, Endpoint, Mapping},
    nestjs::JobQueues,
    useroffice::{UserOffice, queue_topology},
};
use docket_domain::{Id, jobs::Origin, kernel::Lane};
use docket_store::LaneQueues;
use serde::Deserialize;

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

#[derive(Clone)]
pub(crate) enum Dialect {
    /// With the type of a queue that takes only one.
    MassTransit(Option<&'static str>),
    ZendeskWebhook,
    UserOffice,
    NestJs(Id, Origin),
}

pub struct Source {
    pub bus: Bus,
    pub(crate) queue: Arc<str>,
    pub(crate) dialect: Dialect,
    pub(crate) topology: Vec<Declaration>,
    /// The deadlines that its messages could answer.
    pub(crate) lanes: &'static [Lane],
}

impl Wiring {
    pub fn sources(&self) -> Vec<Source> {
        let named = |name: &str| Arc::<str>::from(format!("{}{name}", self.queues.prefix));
        let own_queue = |name: &str| {
            Declaration::durable_queue(name, self.queues.quorum.then(|| ("x-queue-type", "quorum".into())))
        };
        let masstransit = |endpoint: &Endpoint| {
            let (queue, types) = (named(endpoint.queue), endpoint.types());
            let dialect = Dialect::MassTransit(if let [only] = types[..] { Some(only) } else { None });
            let topology =
                [vec![Declaration::fanout(&queue), own_queue(&queue)], self.mapping.subscription(&queue, types)];
            Source { bus: endpoint.bus, queue, dialect, topology: topology.concat(), lanes: endpoint.lanes }
        };
        let user_office = |queue, topology| Source {
            bus: Bus::UserOffice,
            queue,
            dialect: Dialect::UserOffice,
            topology,
            lanes: &[],
        };

        let mut sources: Vec<_> = ENDPOINTS.iter().map(masstransit).collect();
        sources
            .extend(self.user_office.queues.iter().map(|name| user_office(named(name), queue_topology(&named(name)))));
        if !self.user_office.follow.is_empty() {
            let queue = named(&self.user_office.own_queue);
            let bound = |exchange: &String| [Declaration::fanout(exchange), Declaration::binding(&queue, exchange)];
            let topology =
                [own_queue(&queue)].into_iter().chain(self.user_office.follow.iter().flat_map(bound)).collect();
            sources.push(user_office(queue, topology));
        }
        sources.extend(self.jobs.iter().map(|jobs| Source {
            bus: Bus::Jobs,
            queue: (*jobs.name).into(),
            dialect: Dialect::NestJs(jobs.name.clone(), Origin::Queue),
            topology: jobs.topology(),
            lanes: &[],
        }));
        sources
    }

    pub fn lane_queues(&self) -> LaneQueues {
        let fed = |source: Source| source.lanes.iter().map(move |lane| (*lane, source.queue.clone()));
        LaneQueues(self.sources().into_iter().flat_map(fed).collect())
    }
}
