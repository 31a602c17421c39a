use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use docket::dev::Servers;
use docket_ingest::Broker;
use nix::sys::signal::Signal;

use super::model::publish;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    Freeze,
    CrashPostgres,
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
    servers: Servers,
    site: &'s Site,
    /// To the database and to the broker.
    proxies: [Proxy; 2],
    broker: Broker,
    /// For each kind, how long it was each time until a new message took effect.
    recoveries: BTreeMap<Fault, Vec<Duration>>,
}

impl<'s> Stage<'s> {
    pub fn new(
        servers: Servers,
        site: &'s Site,
        instances: [Instance; 2],
        proxies: [Proxy; 2],
        broker: Broker,
    ) -> Self {
        Self { instances, servers, site, proxies, broker, recoveries: BTreeMap::new() }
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
        match fault {
            Fault::Kill => drop(self.instances[victim].end(Signal::SIGKILL).await),
            Fault::Freeze => self.instances[victim].signal(Signal::SIGSTOP),
            Fault::CrashPostgres => self.servers.postgres = self.servers.postgres.restart().await.unwrap(),
            Fault::RestartRabbitMq => self.servers.rabbitmq = self.servers.rabbitmq.restart().await.unwrap(),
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
            _ => {}
        }
        for instance in &self.instances {
            instance.ready().await;
        }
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
