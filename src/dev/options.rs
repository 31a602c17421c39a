use std::path::PathBuf;

#[derive(Default)]
pub struct Options {
    pub management: bool,
    /// Three nodes of RabbitMQ instead of one.
    pub cluster: bool,
    pub tls: Option<Tls>,
}

/// PEM files for 127.0.0.1.
pub struct Tls {
    pub authority: PathBuf,
    pub certificate: PathBuf,
    pub key: PathBuf,
}
