//! The queues that a deployment consumes, and the format of each.

use std::sync::Arc;

use docket_contracts::{
    Bus, Declaration, Wiring,
    masstransit::{ENDPOINTS, Endpoint, bindings},
    useroffice::queue_topology,
};
use docket_domain::{Id, jobs::Origin, kernel::Lane};
use docket_store::LaneQueues;

#[derive(Clone)]
pub(crate) enum Dialect {
    /// With the type of a queue that takes only one.
    MassTransit(Option<&'static str>),
    Spreadsheet,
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

pub fn sources(wiring: &Wiring) -> Vec<Source> {
    let named = |name: &str| Arc::<str>::from(format!("{}{name}", wiring.queues.prefix));
    let own_queue =
        |name: &str| Declaration::durable_queue(name, wiring.queues.quorum.then(|| ("x-queue-type", "quorum".into())));
    let masstransit = |endpoint: &Endpoint| {
        let (queue, types) = (named(endpoint.queue), endpoint.types());
        let dialect = Dialect::MassTransit(if let [only] = types[..] { Some(only) } else { None });
        let own = if endpoint.takes_own_types() { wiring.mapping.own_exchanges() } else { vec![] };
        let topology = [
            vec![Declaration::fanout(&queue), own_queue(&queue)],
            wiring.mapping.subscription(&queue, types),
            bindings(&queue, own),
        ];
        Source { bus: endpoint.bus, queue, dialect, topology: topology.concat(), lanes: endpoint.lanes }
    };
    let user_office =
        |queue, topology| Source { bus: Bus::UserOffice, queue, dialect: Dialect::UserOffice, topology, lanes: &[] };

    let mut sources: Vec<_> = ENDPOINTS.iter().map(masstransit).collect();
    sources.extend(wiring.user_office.queues.iter().map(|name| user_office(named(name), queue_topology(&named(name)))));
    if !wiring.user_office.follow.is_empty() {
        let queue = named(&wiring.user_office.own_queue);
        let bound = |exchange: &String| [Declaration::fanout(exchange), Declaration::binding(&queue, exchange)];
        let topology =
            [own_queue(&queue)].into_iter().chain(wiring.user_office.follow.iter().flat_map(bound)).collect();
        sources.push(user_office(queue, topology));
    }
    sources.extend(wiring.jobs.iter().map(|jobs| Source {
        bus: Bus::Jobs,
        queue: (*jobs.name).into(),
        dialect: Dialect::NestJs(jobs.name.clone(), Origin::Queue),
        topology: jobs.topology(),
        lanes: &[],
    }));
    sources
}

pub fn lane_queues(wiring: &Wiring) -> LaneQueues {
    let fed = |source: Source| source.lanes.iter().map(move |lane| (*lane, source.queue.clone()));
    LaneQueues(sources(wiring).into_iter().flat_map(fed).collect())
}
