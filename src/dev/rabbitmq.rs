use std::path::{Path, PathBuf};

use anyhow::Context;
use docket_ingest::Broker;
use tokio::net::TcpStream;
use uuid::Uuid;

use super::process::{Tethered, find_program, free_ports, private_folder};

const NOT_INSTALLED: &str = "RabbitMQ is not installed: run ./dev up, or install the package rabbitmq-server";

pub struct RabbitMq {
    pub url: String,
    pub management_url: Option<String>,
    _server: Tethered,
    /// Erlang's name server. Left to itself, Erlang would start one that stays for good.
    _epmd: Tethered,
}

impl RabbitMq {
    pub async fn start(parent: &Path, with_management: bool) -> anyhow::Result<Self> {
        // Debian's /usr/sbin/rabbitmq-server is a wrapper that runs the system's server.
        let program =
            find_program("rabbitmq-server", [PathBuf::from("/usr/lib/rabbitmq/bin")]).context(NOT_INSTALLED)?;
        let (folder, password) = (private_folder(parent, "rabbitmq")?, Uuid::new_v4().simple().to_string());
        let [port, distribution_port, epmd_port, management_port] = free_ports()?;

        let mut command = Tethered::command(find_program("epmd", []).context(NOT_INSTALLED)?, "TERM");
        command.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]);
        let mut epmd = Tethered::spawn(&mut command, folder.join("epmd.log"))?;
        epmd.wait_until("epmd", async || TcpStream::connect(("127.0.0.1", epmd_port)).await.is_ok()).await?;

        let mut settings =
            format!("listeners.tcp.1 = 127.0.0.1:{port}\ndefault_user = docket\ndefault_pass = p{password}\n");
        if with_management {
            settings += &format!("management.tcp.ip = 127.0.0.1\nmanagement.tcp.port = {management_port}\n");
        }
        std::fs::write(folder.join("rabbitmq.conf"), settings)?;
        std::fs::write(folder.join("plugins"), if with_management { "[rabbitmq_management]." } else { "[]." })?;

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
        let mut server = Tethered::spawn(&mut command, folder.join("log"))?;

        let url = format!("amqp://docket:p{password}@127.0.0.1:{port}/%2f");
        let broker: Broker = url.parse()?;
        let management_answers =
            async || !with_management || TcpStream::connect(("127.0.0.1", management_port)).await.is_ok();
        server.wait_until("RabbitMQ", async || broker.channel().await.is_ok() && management_answers().await).await?;
        broker.close().await;
        let management_url = with_management.then(|| format!("http://docket:p{password}@127.0.0.1:{management_port}"));
        Ok(Self { url, management_url, _server: server, _epmd: epmd })
    }
}
