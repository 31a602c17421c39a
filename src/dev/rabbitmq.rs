use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use docket_broker::Broker;
use tokio::net::TcpStream;
use uuid::Uuid;

use super::{
    Options,
    process::{Tethered, find_program, free_ports, private_folder},
};

const NOT_INSTALLED: &str = "RabbitMQ is not installed: run ./dev up, or install the package rabbitmq-server";

pub struct RabbitMq {
    /// The first node's.
    pub url: String,
    pub nodes: Vec<Node>,
    /// Erlang's name server. Left to itself, Erlang would start one that stays for good.
    _epmd: Tethered,
}

pub struct Node {
    pub url: String,
    pub management_url: Option<String>,
    pub tls_url: Option<String>,
    server: Tethered,
    environment: Vec<(&'static str, OsString)>,
}

fn program(name: &str) -> anyhow::Result<PathBuf> {
    find_program(name, [PathBuf::from("/usr/lib/rabbitmq/bin")]).context(NOT_INSTALLED)
}

impl RabbitMq {
    pub async fn start(parent: &Path, options: &Options) -> anyhow::Result<Self> {
        let (home, password, [epmd_port]) =
            (private_folder(parent, "rabbitmq")?, Uuid::new_v4().simple().to_string(), free_ports()?);
        let mut command = Tethered::command(program("epmd")?, "TERM");
        command.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]);
        let mut epmd = Tethered::spawn(command, home.join("epmd.log"))?;
        epmd.wait_until("epmd", async || TcpStream::connect(("127.0.0.1", epmd_port)).await.is_ok()).await?;

        let mut nodes = vec![];
        for number in 1..=if options.cluster { 3 } else { 1 } {
            nodes.push(Node::start(&home, number, &password, epmd_port, options).await?);
        }
        Ok(Self { url: nodes[0].url.clone(), nodes, _epmd: epmd })
    }
}

impl Node {
    /// All nodes share `home`, and so the cookie that Erlang keeps there.
    async fn start(home: &Path, number: u8, password: &str, epmd_port: u16, options: &Options) -> anyhow::Result<Self> {
        let (folder, [port, distribution_port, management_port, tls_port]) =
            (private_folder(home, &number.to_string())?, free_ports()?);
        let mut settings =
            format!("listeners.tcp.1 = 127.0.0.1:{port}\ndefault_user = docket\ndefault_pass = p{password}\n");
        if number > 1 {
            settings += "cluster_formation.peer_discovery_backend = classic_config\n";
            settings += "cluster_formation.classic_config.nodes.1 = docket1@localhost\n";
            settings += &format!("cluster_formation.classic_config.nodes.2 = docket{number}@localhost\n");
        }
        if options.management {
            settings += &format!("management.tcp.ip = 127.0.0.1\nmanagement.tcp.port = {management_port}\n");
        }
        if let Some(tls) = &options.tls {
            let [authority, certificate, key] = [&tls.authority, &tls.certificate, &tls.key].map(|path| path.display());
            settings += &format!("listeners.ssl.1 = 127.0.0.1:{tls_port}\nssl_options.cacertfile = {authority}\n");
            settings += &format!(
                "ssl_options.certfile = {certificate}\nssl_options.keyfile = {key}\nssl_options.verify = verify_none\n"
            );
        }
        std::fs::write(folder.join("rabbitmq.conf"), settings)?;
        std::fs::write(folder.join("plugins"), if options.management { "[rabbitmq_management]." } else { "[]." })?;

        // Each of these would otherwise be the system server's.
        let paths = [
            ("RABBITMQ_CONF_ENV_FILE", "rabbitmq-env.conf"),
            ("RABBITMQ_CONFIG_FILE", "rabbitmq.conf"),
            ("RABBITMQ_CONFIG_FILES", "conf.d"),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", "advanced.config"),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", "plugins"),
            ("RABBITMQ_MNESIA_BASE", "data"),
            ("RABBITMQ_LOG_BASE", "logs"),
        ];
        let mut environment = Vec::from(paths.map(|(variable, name)| (variable, folder.join(name).into())));
        environment.extend([
            ("PATH", std::env::var_os("PATH").unwrap_or_default()),
            ("HOME", home.into()),
            ("LANG", "C.UTF-8".into()),
            ("RABBITMQ_NODENAME", format!("docket{number}@localhost").into()),
            ("RABBITMQ_DIST_PORT", distribution_port.to_string().into()),
            ("ERL_EPMD_PORT", epmd_port.to_string().into()),
            ("ERL_EPMD_ADDRESS", "127.0.0.1".into()),
            // Also for the short-lived nodes that RabbitMQ starts beside its own.
            ("ERL_FLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}".into()),
        ]);
        let mut command = Tethered::command(program("rabbitmq-server")?, "TERM");
        command.current_dir(&folder).env_clear().envs(environment.clone());
        let login = format!("docket:p{password}@127.0.0.1");
        let mut started = Self {
            url: format!("amqp://{login}:{port}/%2f"),
            management_url: options.management.then(|| format!("http://{login}:{management_port}")),
            tls_url: options.tls.as_ref().map(|_| format!("amqps://{login}:{tls_port}/%2f")),
            server: Tethered::spawn(command, folder.join("log"))?,
            environment,
        };
        let management_answers =
            async || !options.management || TcpStream::connect(("127.0.0.1", management_port)).await.is_ok();
        started.server.wait_until("RabbitMQ's management", management_answers).await?;
        started.answering().await.map(|()| started)
    }

    /// Runs `rabbitmqctl` against it, and gives the output.
    pub async fn control(&self, arguments: &[&str]) -> anyhow::Result<String> {
        let mut command = tokio::process::Command::new(program("rabbitmqctl")?);
        let ended =
            command.args(arguments).env_clear().envs(self.environment.clone()).kill_on_drop(true).output().await?;
        ensure!(ended.status.success(), "rabbitmqctl failed: {}", String::from_utf8_lossy(&ended.stderr));
        Ok(String::from_utf8_lossy(&ended.stdout).into())
    }

    pub async fn stop(&mut self) -> anyhow::Result<()> {
        Ok(self.server.stop().await?)
    }

    pub async fn restart(&mut self) -> anyhow::Result<()> {
        self.server.restart().await?;
        self.answering().await
    }

    async fn answering(&mut self) -> anyhow::Result<()> {
        let broker: Broker = self.url.parse()?;
        self.server.wait_until("RabbitMQ", async || broker.channel().await.is_ok()).await?;
        broker.close().await;
        Ok(())
    }
}
