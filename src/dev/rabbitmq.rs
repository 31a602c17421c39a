use std::path::{Path, PathBuf};

use anyhow::Context;
use docket_ingest::Broker;
use tokio::net::TcpStream;
use uuid::Uuid;

use super::{
    Options,
    process::{Tethered, find_program, free_ports, private_folder},
};

const NOT_INSTALLED: &str = "RabbitMQ is not installed: run ./dev up, or install the package rabbitmq-server";

pub struct RabbitMq {
    pub url: String,
    pub management_url: Option<String>,
    pub tls_url: Option<String>,
    server: Tethered,
    /// Erlang's name server. Left to itself, Erlang would start one that stays for good.
    _epmd: Tethered,
}

impl RabbitMq {
    pub async fn start(parent: &Path, options: &Options) -> anyhow::Result<Self> {
        let program =
            find_program("rabbitmq-server", [PathBuf::from("/usr/lib/rabbitmq/bin")]).context(NOT_INSTALLED)?;
        let (folder, password) = (private_folder(parent, "rabbitmq")?, Uuid::new_v4().simple().to_string());
        let [port, distribution_port, epmd_port, management_port, tls_port] = free_ports()?;

        let mut command = Tethered::command(find_program("epmd", []).context(NOT_INSTALLED)?, "TERM");
        command.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]);
        let mut epmd = Tethered::spawn(command, folder.join("epmd.log"))?;
        epmd.wait_until("epmd", async || TcpStream::connect(("127.0.0.1", epmd_port)).await.is_ok()).await?;

        let mut settings =
            format!("listeners.tcp.1 = 127.0.0.1:{port}\ndefault_user = docket\ndefault_pass = p{password}\n");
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

        let mut command = Tethered::command(program, "TERM");
        command.current_dir(&folder).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", &folder).env("LANG", "C.UTF-8");
        // Each of these would otherwise be the system server's.
        for (variable, name) in [
            ("RABBITMQ_CONF_ENV_FILE", "rabbitmq-env.conf"),
            ("RABBITMQ_CONFIG_FILE", "rabbitmq.conf"),
            ("RABBITMQ_CONFIG_FILES", "conf.d"),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", "advanced.config"),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", "plugins"),
            ("RABBITMQ_MNESIA_BASE", "data"),
            ("RABBITMQ_LOG_BASE", "logs"),
        ] {
            command.env(variable, folder.join(name));
        }
        command.envs([
            ("RABBITMQ_NODENAME", "docket@localhost"),
            ("RABBITMQ_DIST_PORT", &distribution_port.to_string()),
            ("ERL_EPMD_PORT", &epmd_port.to_string()),
            ("ERL_EPMD_ADDRESS", "127.0.0.1"),
            // Also for the short-lived nodes that RabbitMQ starts beside its own.
            ("ERL_FLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"),
        ]);
        let login = format!("docket:p{password}@127.0.0.1");
        let mut started = Self {
            url: format!("amqp://{login}:{port}/%2f"),
            management_url: options.management.then(|| format!("http://{login}:{management_port}")),
            tls_url: options.tls.as_ref().map(|_| format!("amqps://{login}:{tls_port}/%2f")),
            server: Tethered::spawn(command, folder.join("log"))?,
            _epmd: epmd,
        };
        let management_answers =
            async || !options.management || TcpStream::connect(("127.0.0.1", management_port)).await.is_ok();
        started.server.wait_until("RabbitMQ's management", management_answers).await?;
        started.answering().await
    }

    pub async fn restart(mut self) -> anyhow::Result<Self> {
        self.server.restart().await?;
        self.answering().await
    }

    async fn answering(mut self) -> anyhow::Result<Self> {
        let broker: Broker = self.url.parse()?;
        self.server.wait_until("RabbitMQ", async || broker.channel().await.is_ok()).await?;
        broker.close().await;
        Ok(self)
    }
}
