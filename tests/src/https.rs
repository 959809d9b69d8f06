//! HTTPS in front of a gateway: certificates, clients that trust them, and a real nginx.

use std::{fs, path::Path, process::Command, sync::Arc};

use rcgen::{CertificateParams, KeyPair};
use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs::default_provider};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, client_async_tls_with_config};
use url::Url;

use crate::{eventually, process::Running, root, site::AUTHORITY};

/// The gateway's public name.
pub const HOST: &str = "gateway.test";

pub struct Nginx {
    _process: Running,
    _folder: TempDir,
}

/// Writes `certificate.pem` and `key.pem` for [`HOST`], and returns the certificate.
pub fn certify(folder: &Path) -> Vec<u8> {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([HOST.to_owned()]).unwrap().signed_by(&key, &AUTHORITY).unwrap();
    fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
    fs::write(folder.join("certificate.pem"), certificate.pem()).unwrap();
    certificate.der().to_vec()
}

/// It finds [`HOST`] on loopback, and trusts only the tests' authority.
pub fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().resolve(HOST, ([127, 0, 0, 1], 0).into()).tls_backend_preconfigured(trust())
}

pub async fn socket(url: &str) -> WebSocketStream<MaybeTlsStream<TcpStream>> {
    let stream = TcpStream::connect(("127.0.0.1", Url::parse(url).unwrap().port().unwrap())).await.unwrap();
    client_async_tls_with_config(url, stream, None, Some(Connector::Rustls(Arc::new(trust())))).await.unwrap().0
}

impl Nginx {
    /// Runs the server block that the manual shows, with only its addresses and files changed.
    pub async fn start(port: u16, gateway_port: u16) -> Self {
        let (folder, manual) =
            (tempfile::tempdir().unwrap(), fs::read_to_string(root().join("docs/interfaces.md")).unwrap());
        certify(folder.path());
        let server = manual.split("```nginx").nth(1).unwrap().split("```").next().unwrap();
        let server =
            server.replace("listen 443", &format!("listen 127.0.0.1:{port}")).replace("/etc/ssl/chaperone/", "");
        let server = server.replace("8115", &gateway_port.to_string()).replace("chaperone.example.com", HOST);
        let scratch =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};")).concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {server} }}"
        );
        fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let mut command = Command::new(which::which("nginx").unwrap_or_else(|_| "/usr/sbin/nginx".into()));
        let process = Running::spawn(command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()));
        eventually("nginx starts", async || TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
        Self { _process: process, _folder: folder }
    }
}

fn trust() -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add(AUTHORITY.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(default_provider().into());
    builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth()
}
