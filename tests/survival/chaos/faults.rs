use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use docket::dev::{Postgres, Servers};
use docket_broker::Broker;
use nix::sys::signal::Signal;
use sqlx::{Connection, Executor, PgConnection};

use super::model::publish;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    Freeze,
    /// With a standby, a failover.
    CrashPostgres,
    /// In a cluster, one node after another, and Docket must go on while it is down.
    RestartRabbitMq,
    CutPostgres,
    CutRabbitMq,
    DeleteQueue,
}

pub const FAULTS: [Fault; 7] = [
    Fault::Kill,
    Fault::Freeze,
    Fault::CrashPostgres,
    Fault::RestartRabbitMq,
    Fault::CutPostgres,
    Fault::CutRabbitMq,
    Fault::DeleteQueue,
];

pub struct Stage<'s> {
    instances: [Instance; 2],
    /// Before the servers, whose folder it is in.
    standby: Option<Postgres>,
    servers: Servers,
    site: &'s Site,
    /// To the database and to the broker.
    proxies: [Proxies; 2],
    broker: Broker,
    /// For each kind, how long it was each time until a new message took effect.
    recoveries: BTreeMap<Fault, Vec<Duration>>,
}

impl<'s> Stage<'s> {
    pub fn new(
        servers: Servers,
        standby: Option<Postgres>,
        site: &'s Site,
        instances: [Instance; 2],
        proxies: [Proxies; 2],
        broker: Broker,
    ) -> Self {
        Self { instances, standby, servers, site, proxies, broker, recoveries: BTreeMap::new() }
    }

    pub fn clients(&self, token: &str) -> [(String, String); 2] {
        self.instances.each_ref().map(|instance| (instance.url.clone(), token.into()))
    }

    /// Waits until a message that is sent now, and so all before it, has taken effect.
    async fn probe(&self) {
        let item = format!("probe-{}", uuid::Uuid::new_v4());
        publish(&self.broker, &[about(&item, "PriorityChange", json!({ "priority": "Low" })).to(EXCEPTIONS_QUEUE)])
            .await;
        becomes(1, async || self.site.count(&format!("work_items WHERE id = '{item}'")).await).await;
    }

    /// Lets all that was sent take effect, and returns which instance consumes.
    pub async fn prepare(&mut self, fault: Option<Fault>) -> usize {
        self.probe().await;
        let handled = async || self.instances[0].metric("docket_messages_total").await;
        let before = handled().await;
        self.probe().await;
        let consumer = usize::from(handled().await == before);
        if fault == Some(Fault::DeleteQueue) {
            // What lay in the queue, or was sent before it is bound again, would be lost by the broker and not by Docket.
            let (channel, started) = (self.broker.channel().await.unwrap(), Instant::now());
            channel.queue_delete(EXCEPTIONS_QUEUE.into(), Default::default()).await.unwrap();
            self.probe().await;
            self.recoveries.entry(Fault::DeleteQueue).or_default().push(started.elapsed());
        }
        consumer
    }

    pub async fn inflict(mut self, fault: Option<Fault>, victim: usize) -> Self {
        let (Some(fault), started) = (fault.filter(|fault| *fault != Fault::DeleteQueue), Instant::now()) else {
            return self;
        };
        let nodes = &mut self.servers.rabbitmq.nodes;
        let (is_cluster, node) = (nodes.len() > 1, self.recoveries.get(&fault).map_or(0, Vec::len) % nodes.len());
        match fault {
            Fault::CrashPostgres if self.standby.is_some() => self = self.fail_over().await,
            Fault::RestartRabbitMq if is_cluster => nodes[node].stop().await.unwrap(),
            Fault::Kill => drop(self.instances[victim].end(Signal::SIGKILL).await),
            Fault::Freeze => self.instances[victim].signal(Signal::SIGSTOP),
            Fault::CrashPostgres => self.servers.postgres = self.servers.postgres.restart().await.unwrap(),
            Fault::RestartRabbitMq => nodes[node].restart().await.unwrap(),
            Fault::CutPostgres | Fault::CutRabbitMq => {
                let proxy = &self.proxies[usize::from(fault == Fault::CutRabbitMq)];
                proxy.cut();
                self.instances[victim].unready_because("").await;
                proxy.mend();
            }
            Fault::DeleteQueue => {}
        }
        self.probe().await;
        self.recoveries.entry(fault).or_default().push(started.elapsed());
        match fault {
            Fault::Kill => self.instances[victim] = self.site.spawn().await,
            Fault::Freeze => self.instances[victim].signal(Signal::SIGCONT),
            Fault::RestartRabbitMq if is_cluster => self.servers.rabbitmq.nodes[node].restart().await.unwrap(),
            _ => {}
        }
        for instance in &self.instances {
            instance.ready().await;
        }
        self
    }

    /// The old primary comes back as the new one's standby, so it answers but must not be used.
    async fn fail_over(mut self) -> Self {
        self.servers.postgres.stop().await.unwrap();
        let promoted = self.standby.take().unwrap();
        PgConnection::connect(&promoted.url).await.unwrap().execute("SELECT pg_promote()").await.unwrap();
        self.site.pool.set_connect_options(self.site.url_on(&promoted.url).parse().unwrap());
        let crashed = std::mem::replace(&mut self.servers.postgres, promoted);
        self.standby = Some(crashed.follow(&self.servers.postgres).await.unwrap());
        self
    }

    pub fn summary(&self) -> String {
        let line = |(fault, times): (_, &Vec<Duration>)| {
            format!(
                "{fault:?}: {} times; a new message took effect after at most {:.1?}",
                times.len(),
                times.iter().max().unwrap()
            )
        };
        self.recoveries.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
