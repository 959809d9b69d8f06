//! Makes whole requests for a browser that cannot reach the proxy. Each has its own connection, and is never repeated.

use std::{path::PathBuf, sync::Arc};

use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    Request, Response,
    body::Bytes,
    client::conn::http1,
    header::{ACCEPT_ENCODING, CONTENT_LENGTH, HOST, HeaderValue, TRANSFER_ENCODING},
};
use hyper_util::rt::TokioIo;
use rustls::{
    ClientConfig, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use crate::{Destination, Dialer, Gatekeeper, forward::strip_hop_by_hop, server::Hangup};

pub struct Fetcher {
    dialer: Arc<Dialer>,
    tls: TlsConnector,
}

const LARGEST_BODY: usize = 32 << 20;

impl Fetcher {
    /// Trusts the machine's authorities, and those in these PEM files.
    pub fn new(dialer: Arc<Dialer>, authorities: &[PathBuf]) -> Result<Self, Hangup> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        for file in authorities {
            for certificate in CertificateDer::pem_file_iter(file)? {
                roots.add(certificate?)?;
            }
        }
        let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?;
        Ok(Self { dialer, tls: Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into() })
    }

    /// Follows no redirect: the browser does, so each hop is judged.
    pub async fn fetch(
        &self,
        gatekeeper: &impl Gatekeeper,
        mut request: Request<Vec<u8>>,
    ) -> Result<Response<Bytes>, Hangup> {
        let uri = request.uri().clone();
        let (host, is_secure) = (uri.host().ok_or("it has no host")?, uri.scheme_str() == Some("https"));
        let to = Destination {
            host: host.parse()?,
            port: uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 }),
            is_socket: false,
        };
        *request.uri_mut() = uri.path_and_query().ok_or("it has no path")?.clone().into();
        let length = (!request.method().is_safe()).then(|| request.body().len());
        let headers = request.headers_mut();
        strip_hop_by_hop(headers);
        headers.insert(HOST, uri.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}")).parse()?);
        // Chromium does not decode a body that it is handed.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.extend(length.map(|length| (CONTENT_LENGTH, length.into())));
        let (stream, _) = self.dialer.dial(gatekeeper, &to).await?;
        if !is_secure {
            return exchange(stream, request).await;
        }
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())?;
        exchange(self.tls.connect(name, stream).await?, request).await
    }
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    request: Request<Vec<u8>>,
) -> Result<Response<Bytes>, Hangup> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    let answer = async move {
        let (mut head, body) = sender.send_request(request.map(Full::<Bytes>::from)).await?.into_parts();
        strip_hop_by_hop(&mut head.headers);
        head.headers.remove(TRANSFER_ENCODING);
        Ok(Response::from_parts(head, Limited::new(body, LARGEST_BODY).collect().await?.to_bytes()))
    };
    tokio::pin!(answer);
    tokio::select! {
        answer = &mut answer => answer,
        _ = connection => answer.await,
    }
}
