//! The certificate with which the gateway serves HTTPS. A renewed one is taken up without a restart.

mod acceptor;
mod pinning;

use std::{sync::Arc, time::Duration};

pub use acceptor::{Acceptor, OverTls};
use anyhow::{Context, ensure};
use axum_server::tls_rustls::RustlsConfig;
use chaperone_config::serving;
use parking_lot::Mutex;
pub use pinning::trusting_only;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use sha2::{Digest, Sha256};

pub struct Tls {
    files: serving::Tls,
    config: RustlsConfig,
    digest: Mutex<String>,
}

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

impl Tls {
    pub fn load(files: &serving::Tls) -> anyhow::Result<Self> {
        let chain = read_chain(files)?;
        let digest = chain.first().map(digest_of).unwrap_or_default();
        Ok(Self {
            config: RustlsConfig::from_config(configure(files, chain)?),
            files: files.clone(),
            digest: digest.into(),
        })
    }

    /// Of the certificate that is being served.
    pub fn digest(&self) -> String {
        self.digest.lock().clone()
    }

    pub async fn follow_renewals(self: Arc<Self>) {
        let mut last_fault = None;
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            let fault = tokio::task::block_in_place(|| self.reload()).err().map(|error| format!("{error:#}"));
            if let Some(fault) = fault.as_ref().filter(|_| fault != last_fault) {
                tracing::error!("the old certificate stays in use: {fault}");
            }
            last_fault = fault;
        }
    }

    fn reload(&self) -> anyhow::Result<()> {
        let chain = read_chain(&self.files)?;
        if let Some(digest) = chain.first().map(digest_of).filter(|digest| *digest != self.digest()) {
            self.config.reload_from_config(configure(&self.files, chain)?);
            *self.digest.lock() = digest;
            tracing::info!("the renewed certificate is in use");
        }
        Ok(())
    }
}

fn read_chain(files: &serving::Tls) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let file = files.certificate.display();
    let chain: Vec<_> = CertificateDer::pem_file_iter(&files.certificate)
        .and_then(Iterator::collect)
        .with_context(|| format!("`tls.certificate`: {file} cannot be read"))?;
    ensure!(!chain.is_empty(), "`tls.certificate`: {file} holds no PEM certificate");
    Ok(chain)
}

fn configure(files: &serving::Tls, chain: Vec<CertificateDer<'static>>) -> anyhow::Result<Arc<ServerConfig>> {
    let file = files.key.display();
    let pem = std::fs::read(&files.key).with_context(|| format!("`tls.key`: {file} cannot be read"))?;
    // The parser's own error may quote the file.
    let key = PrivateKeyDer::from_pem_slice(&pem).ok();
    let key = key.with_context(|| format!("`tls.key`: {file} holds no PEM private key without a passphrase"))?;
    let builder =
        ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
    let mut config = builder
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .with_context(|| format!("`tls.key`: {file} is not the key of `tls.certificate`"))?;
    // WebSockets and the Host check are HTTP/1.1's.
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(config.into())
}

fn digest_of(certificate: &CertificateDer) -> String {
    hex::encode(Sha256::digest(certificate))
}
