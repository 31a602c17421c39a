use std::process::Command;

use docket::dev::{Tethered, free_ports};
use tempfile::TempDir;

/// aiosmtpd, which keeps each message as a file.
pub struct MailServer {
    port: u16,
    _server: Tethered,
    folder: TempDir,
}

impl MailServer {
    pub async fn start(with_tls: bool) -> Self {
        let (folder, [port]) = (tempfile::tempdir().unwrap(), free_ports().unwrap());
        let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=localhost \
                           -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
        assert!(
            Command::new("openssl")
                .args(certificate.split_whitespace())
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
        let mut command = Tethered::command("aiosmtpd", "TERM");
        command.current_dir(&folder).args(["-n", "-l", &format!("127.0.0.1:{port}")]);
        command.args(["--tlscert", "cert.pem", "--tlskey", "key.pem"].iter().filter(|_| with_tls));
        command.args(["-c", "strict_relay.Relay", "mail"]).env("PYTHONDONTWRITEBYTECODE", "1");
        command.env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients"));
        let mut server = Tethered::spawn(command, folder.path().join("log")).unwrap();
        server
            .wait_until("aiosmtpd", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok())
            .await
            .unwrap();
        Self { port, _server: server, folder }
    }

    pub fn config(&self, login: &str) -> String {
        let (port, certificate) = (self.port, self.folder.path().join("cert.pem"));
        format!(
            "[smtp]\nhost = 'localhost'\nport = {port}\nca_file = {certificate:?}\nfrom = 'Docket <docket@example.com>'\nattempts = 1\nusername = 'docket'\n{login}"
        )
    }

    pub fn mail(&self) -> Vec<String> {
        let files = std::fs::read_dir(self.folder.path().join("mail/new")).unwrap();
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}
