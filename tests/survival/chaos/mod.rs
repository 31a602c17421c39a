//! A mixed load through two instances, on servers of its own, while things break. `./dev chaos` runs it at length.

mod faults;
mod model;

use std::{path::Path, process::Command};

use docket::dev::{Options, Servers, Tls};
use docket_broker::Broker;
use docket_domain::DEFAULT_RULES;
use faults::{FAULTS, Stage};
use model::Model;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{zendesk::Zendesk, *};

#[derive(Clone, Copy, Debug, clap::Parser)]
struct Plan {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 100_000)]
    messages: usize,
    #[arg(long, default_value_t = 100)]
    faults: usize,
    /// Quorum queues instead of classic ones
    #[arg(long)]
    quorum: bool,
    /// A synchronous standby, which is promoted when the primary crashes
    #[arg(long)]
    standby: bool,
    /// Three nodes of RabbitMQ with quorum queues, of which one at a time stops
    #[arg(long)]
    cluster: bool,
    /// TLS to the database and the broker
    #[arg(long)]
    tls: bool,
    /// Make the inbox forget, to see the checker fail
    #[arg(long)]
    break_inbox: bool,
}

fn certificates(folder: &Path) -> Tls {
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    for arguments in [
        format!("{new} -subj /CN=authority -keyout ca.key -out ca.pem"),
        format!(
            "{new} -subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        ),
    ] {
        assert!(
            Command::new("openssl").args(arguments.split(' ')).current_dir(folder).output().unwrap().status.success()
        );
    }
    Tls { authority: folder.join("ca.pem"), certificate: folder.join("cert.pem"), key: folder.join("key.pem") }
}

/// Returns the promises that were broken.
async fn run(plan: Plan) -> Vec<String> {
    let (folder, zendesk, mut random) =
        (tempfile::tempdir().unwrap(), Zendesk::start().await, StdRng::seed_from_u64(plan.seed));
    let options =
        Options { management: false, cluster: plan.cluster, tls: plan.tls.then(|| certificates(folder.path())) };
    let servers = Servers::start(&options).await.unwrap();
    let mut site = Site::on(&servers.postgres.url, Bus::at(servers.rabbitmq.url.clone()).await).await;
    let standby = match plan.standby {
        true => Some(servers.postgres.standby(servers.folder.path(), &options).await.unwrap()),
        false => None,
    };
    let databases = Vec::from_iter([&servers.postgres].into_iter().chain(&standby).map(|one| site.url_on(&one.url)));
    let nodes = &servers.rabbitmq.nodes;
    let to_database = Proxies::to(&databases).await;
    let to_broker = Proxies::to(nodes.iter().map(|node| node.tls_url.as_ref().unwrap_or(&node.url))).await;
    if plan.standby {
        site.reconfigure("synchronous_standby_names = '*'").await;
    }
    site.environment = vec![("DATABASE_URL", to_database.url()), ("AMQP_URL", to_broker.url())];
    site.environment.extend(plan.tls.then(|| ("SSL_CERT_FILE", folder.path().join("ca.pem").display().to_string())));
    site.configure(&format!(
        "[queues]\nquorum = {}\n[zendesk]\nurl = '{}'\nemail = 'agent@example.com'\napi_token = 'api-secret'\nfirst_retry = '1s'\nassignee_id = 1",
        plan.quorum || plan.cluster, zendesk.url
    ));
    site.publish_rules(&format!("{DEFAULT_RULES}{}", model::APPROVAL_RULE)).await;
    if plan.break_inbox {
        site.sql(
            "CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER forget BEFORE INSERT ON inbox FOR EACH ROW EXECUTE FUNCTION forget()",
        )
        .await;
    }
    let (broker, token): (Broker, _) =
        (with_all_hosts(nodes.iter().map(|node| &node.url)).parse().unwrap(), site.token("ana", ALL_SCOPES).await);
    let instances = [site.serve().await, site.serve().await];
    let mut model = Model::new(&broker, &instances[0].client(&token), plan.cluster).await;
    let mut stage = Stage::new(servers, standby, &site, instances, [to_database, to_broker], broker.clone());

    let rounds = plan.faults.max(1);
    for round in 0..rounds {
        let fault = *FAULTS.get(round).or_else(|| FAULTS.choose(&mut random)).unwrap();
        let (clients, messages) = (stage.clients(&token), model.next_messages(plan.messages / rounds, &mut random));
        let (fault, delay, spare_the_consumer) = (
            Some(fault).filter(|_| plan.faults > 0),
            random.random_range(0..messages.len()),
            round >= FAULTS.len() && random.random_bool(0.25),
        );
        eprintln!("round {} of {rounds}: {fault:?}", round + 1);
        let victim = stage.prepare(fault).await ^ usize::from(spare_the_consumer);
        let (before, after) = messages.split_at(delay);
        model::publish(&broker, before).await;
        (stage, ..) =
            tokio::join!(stage.inflict(fault, victim), model::publish(&broker, after), model.mutate(&clients));
    }
    stage.prepare(None).await;
    let broken = model.check(&site, &stage.clients(&token)[0], &broker, &zendesk).await;
    eprintln!("{plan:?}\n{}\n{}", model.summary(), stage.summary());
    broken
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_kind_of_fault_breaks_no_promise() {
    let arguments =
        std::env::var("DOCKET_CHAOS").unwrap_or(format!("--messages 2800 --faults {} --quorum --tls", FAULTS.len()));
    let plan = clap::Parser::parse_from(["./dev chaos"].into_iter().chain(arguments.split_whitespace()));
    assert_eq!(run(plan).await, [""; 0]);
}

#[tokio::test]
async fn the_checker_notices_a_broken_inbox() {
    let broken = run(clap::Parser::parse_from("./chaos --messages 400 --faults 0 --break-inbox".split(' '))).await;
    assert!(broken.iter().any(|promise| promise.starts_with("each confirmed message takes effect once")), "{broken:?}");
}
