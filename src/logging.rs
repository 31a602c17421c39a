use std::io::IsTerminal;

use docket_store::REQUEST_LOG;
use tracing_subscriber::EnvFilter;

use crate::config::{ConfigError, variable};

/// The AMQP crates log every closed channel as an error; Docket reports those that matter. At lower levels, they and
/// the HTTP and SMTP crates would log credentials.
const LIBRARIES: &str = "lapin=off,amq_protocol=off,amq_protocol_tcp=off,sqlx=error,hyper=warn,reqwest=warn,lettre=warn,rustls=warn,tungstenite=warn";

/// Only a server logs each request.
pub fn start(serving: bool) -> Result<(), ConfigError> {
    let default = if serving { "info".into() } else { format!("info,{REQUEST_LOG}=off") };
    let filter = EnvFilter::try_new(format!("{},{LIBRARIES}", variable("DOCKET_LOG").unwrap_or(default)))
        .map_err(|_| ConfigError::LogFilter)?;
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    match variable("DOCKET_LOG_FORMAT").map(|format| format.trim().to_lowercase()).as_deref() {
        None | Some("text") => log.with_ansi(std::io::stderr().is_terminal()).init(),
        Some("json") => log.json().flatten_event(true).with_span_list(false).init(),
        Some(_) => return Err(ConfigError::LogFormat),
    }
    Ok(())
}
