//! Wires the parts of a running instance together, and stops them in order.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::anyhow;
use docket_api::{JobService, Services, auth::Oidc};
use docket_broker::Buses;
use docket_contracts::Bus;
use docket_delivery::{BusSender, EmailSender, NotConfigured, OutboxSender, Runner, SettingsError, ZendeskSender};
use docket_domain::{
    ANNOUNCEMENTS,
    directory::{EMAIL, SMS_AND_PUSH},
    exceptions::ZENDESK,
    jobs::JOB_MESSAGES,
    kernel::Destination,
    proposals::USER_OFFICE,
    scheduler,
};
use docket_ingest::{Consumer, Intake, listen_for_flushes};
use docket_store::{Database, Environment, Leases, Readiness, Store, event_counts, health, housekeeping, worker};
use strum::VariantArray;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// How long work in progress may take to finish. What does not finish is done again after the restart.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Service {
    pub address: SocketAddr,
    pub store: Store,
    pub readiness: Readiness,
    buses: Buses,
    shutdown: CancellationToken,
    /// Tasks that end by themselves on shutdown.
    finishing: JoinSet<()>,
    /// Tasks that can be dropped at any point.
    background: JoinSet<()>,
}

/// The writer and the decoder, which commands need as well as the server.
pub fn write_path(database: Database, config: &Config) -> (Store, Arc<Intake>, impl Future<Output = ()> + use<>) {
    let (store, writer) = Store::new(
        database,
        docket_ingest::lane_queues(&config.wiring()),
        Box::new(docket_projections::Projections::all()),
        Environment::LIVE,
    );
    let intake = Intake::new(store.clone(), config.wiring());
    (store, Arc::new(intake), writer)
}

/// Resolves on Ctrl-C or SIGTERM. Signals count from this call, not from the first poll.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

impl Service {
    pub async fn start(
        mut config: Config,
        database: Database,
        buses: Buses,
        listen: SocketAddr,
    ) -> anyhow::Result<Self> {
        check_brokers(&buses, &database).await?;
        let listener = TcpListener::bind(listen)
            .await
            .map_err(|error| anyhow!("cannot listen on {listen} (DOCKET_LISTEN): {error}"))?;
        let address = listener.local_addr()?;
        config.http.public_url = config
            .http
            .public_url
            .or(format!("http://{address}").parse().ok().filter(|_| !address.ip().is_unspecified()));
        let (store, intake, writer) = write_path(database.clone(), &config);
        let (shutdown, readiness, mut leases) = (CancellationToken::new(), Readiness::default(), Leases::default());
        let (mut finishing, mut background) = (JoinSet::new(), JoinSet::new());
        let machine_name = nix::unistd::gethostname()?.to_string_lossy().into_owned();

        for (destination, sender) in senders(&config, &store, &buses, &machine_name)? {
            let lease = leases.want(format!("delivery to {}", destination.0));
            finishing.spawn(docket_delivery::deliver(
                store.clone(),
                destination,
                sender,
                config.delivery.digest.length,
                lease,
                shutdown.clone(),
            ));
        }
        for queue in intake.wiring.jobs.iter() {
            let lease = leases.want(format!("jobs of {}", queue.name));
            for runner in Runner::all_for(queue, &store)? {
                finishing.spawn(runner.run(lease.clone(), shutdown.clone()));
            }
        }
        for source in docket_ingest::sources(&intake.wiring) {
            let broker = buses.get(source.bus).clone();
            finishing.spawn(
                Consumer::new(intake.clone(), broker, source, &mut leases, readiness.clone()).run(shutdown.clone()),
            );
        }
        for broker in buses.distinct(&Bus::MASSTRANSIT) {
            background.spawn(listen_for_flushes(intake.clone(), broker.clone(), &machine_name, readiness.clone()));
        }
        background.spawn(writer);
        background.spawn(health::watch(store.clone(), readiness.clone()));
        background.spawn(worker::run(store.clone(), leases.want("deadlines")));
        let housekeeping = leases.want("housekeeping");
        background.spawn(event_counts::run(database.clone(), housekeeping.clone()));
        background.spawn(housekeeping::run(store.clone(), housekeeping));
        background.spawn(leases.run(database, readiness.clone()));

        let router = docket_api::router(Services {
            store: store.clone(),
            intake: intake.clone(),
            buses: buses.clone(),
            job_service: JobService {
                store: store.clone(),
                intake: intake.clone(),
                broker: Some(buses.get(Bus::Jobs).clone()),
            },
            readiness: readiness.clone(),
            sending: config.sending(),
            oidc: config.oidc.map(Oidc::new).transpose()?,
            webhook_secret: config.zendesk.and_then(|zendesk| zendesk.webhook_secret),
            http: config.http,
        })?;

        finishing.spawn(docket_api::serve(listener, router, shutdown.clone()));
        tracing::info!("listening on http://{address}");
        Ok(Self { address, store, readiness, buses, shutdown, finishing, background })
    }

    /// Serves until `stop`. If any part ends before that, so does the instance, so that another can take over.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let failed = tokio::select! {
            () = stop => None,
            ended = self.finishing.join_next() => ended,
            ended = self.background.join_next() => ended,
        };
        self.shutdown.cancel();
        let orderly = async {
            while self.finishing.join_next().await.is_some() {}
            self.background.shutdown().await;
            for broker in self.buses.distinct(Bus::VARIANTS) {
                broker.close().await;
            }
        };
        if tokio::time::timeout(SHUTDOWN_TIMEOUT, orderly).await.is_err() {
            tracing::warn!("stopping with work in progress; it will be done again");
        }
        tracing::info!("stopped");
        failed.map_or(Ok(()), |ended| Err(anyhow!("a part of Docket ended unexpectedly: {ended:?}")))
    }
}

/// A broker that refuses us, or has never been reached, is a wrong URL. One that is merely away is waited for.
async fn check_brokers(buses: &Buses, database: &Database) -> anyhow::Result<()> {
    for broker in buses.distinct(Bus::VARIANTS) {
        match broker.channel().await {
            Err(error) if error.is_refusal() || !database.has_consumed().await? => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

type Senders = Vec<(Destination, Box<dyn OutboxSender>)>;

/// One for each destination but job handlers, which have runners.
fn senders(config: &Config, store: &Store, buses: &Buses, machine_name: &str) -> Result<Senders, SettingsError> {
    let on_bus = [
        (ANNOUNCEMENTS, Bus::Compliance),
        (USER_OFFICE, Bus::UserOffice),
        (JOB_MESSAGES, Bus::Jobs),
        (scheduler::DESTINATION, Bus::Tels),
        (SMS_AND_PUSH, config.delivery.notification_bus),
    ];
    if !config.delivery.enabled {
        let all = on_bus.into_iter().map(|(to, _)| to).chain([ZENDESK, EMAIL]);
        return Ok(all.map(|to| (to, Box::new(NotConfigured("delivery is switched off")) as _)).collect());
    }
    let zendesk: Box<dyn OutboxSender> = match &config.zendesk {
        Some(zendesk) => Box::new(ZendeskSender::new(zendesk, store.clone())?),
        None => Box::new(NotConfigured("Zendesk is not configured")),
    };
    let email: Box<dyn OutboxSender> = match &config.smtp {
        Some(smtp) => Box::new(EmailSender::new(smtp, config.http.public_url.as_ref().map(AsRef::as_ref), store)?),
        None => Box::new(NotConfigured("SMTP is not configured")),
    };
    let log_id = store.database().log_id();
    let publisher = |(to, bus)| {
        (to, Box::new(BusSender::new(to, buses.get(bus), buses, config.wiring(), log_id, machine_name.into())) as _)
    };
    Ok(on_bus.into_iter().map(publisher).chain([(ZENDESK, zendesk), (EMAIL, email)]).collect())
}
