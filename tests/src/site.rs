//! A site on loopback, over HTTP or HTTPS, that serves the pages it is given and records all that arrives.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{
    Router,
    extract::{FromRequestParts, Request, State, WebSocketUpgrade, ws::Message},
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
    service::TowerToHyperService,
};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[derive(Clone)]
pub struct Site {
    pub host: String,
    pub port: u16,
    is_secure: bool,
    content: Arc<Mutex<Content>>,
}

#[derive(Default)]
struct Content {
    pages: HashMap<String, Page>,
    folders: Vec<(String, PathBuf)>,
    received: Vec<Received>,
    connections: usize,
}

#[derive(Clone, Default)]
pub struct Page {
    pub status: Option<u16>,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub delay: Duration,
}

/// A request, or a socket message, whose method is `WS`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Received {
    pub method: String,
    /// With its query.
    pub path: String,
    pub body: String,
    pub cookies: String,
}

/// The authority that signs every test site's certificate.
pub static AUTHORITY: LazyLock<CertifiedIssuer<'static, KeyPair>> = LazyLock::new(|| {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Chaperone test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
});

impl Site {
    pub async fn http(host: &str) -> Self {
        Self::start(host, false).await
    }

    pub async fn start(host: &str, is_secure: bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site =
            Self { host: host.into(), port: listener.local_addr().unwrap().port(), is_secure, content: Arc::default() };
        let (content, tls) = (site.content.clone(), is_secure.then(|| acceptor(host)));
        let service = TowerToHyperService::new(Router::new().fallback(answer).with_state(site.clone()));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                content.lock().connections += 1;
                let (service, tls) = (service.clone(), tls.clone());
                tokio::spawn(async move {
                    stream.set_nodelay(true)?;
                    let server = auto::Builder::new(TokioExecutor::new());
                    match tls {
                        Some(tls) => {
                            server
                                .serve_connection_with_upgrades(TokioIo::new(tls.accept(stream).await?), service)
                                .await
                        }
                        None => server.serve_connection_with_upgrades(TokioIo::new(stream), service).await,
                    }
                });
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}:{}{path}", if self.is_secure { "https" } else { "http" }, self.host, self.port)
    }

    /// Serves HTML, or JavaScript if the path ends in `.js`, and returns its URL. Any other path answers "Received".
    pub fn page(&self, path: &str, text: &str) -> String {
        let body = if path.ends_with(".js") { text.into() } else { format!("<!doctype html>{text}") };
        self.serve(path, Page { body: body.into(), ..Page::default() })
    }

    pub fn redirect(&self, path: &str, status: u16, to: &str) -> String {
        self.serve(path, Page { status: Some(status), headers: vec![("location", to.into())], ..Page::default() })
    }

    pub fn serve(&self, path: &str, page: Page) -> String {
        self.content.lock().pages.insert(path.into(), page);
        self.url(path)
    }

    /// Serves a folder's files below `prefix`, which ends in a slash.
    pub fn folder(&self, prefix: &str, folder: impl Into<PathBuf>) {
        self.content.lock().folders.push((prefix.into(), folder.into()));
    }

    pub fn connections(&self) -> usize {
        self.content.lock().connections
    }

    pub fn received(&self) -> Vec<Received> {
        self.content.lock().received.clone()
    }

    /// How many requests have come whose path starts like this.
    pub fn count(&self, path: &str) -> usize {
        self.received().iter().filter(|received| received.path.starts_with(path)).count()
    }

    /// Everything but GETs, as "METHOD /path".
    pub fn writes(&self) -> Vec<String> {
        self.received().iter().filter(|it| it.method != "GET").map(|it| format!("{} {}", it.method, it.path)).collect()
    }

    fn find(&self, path: &str) -> Option<Page> {
        let content = self.content.lock();
        let file = |(prefix, folder): &(String, PathBuf)| std::fs::read(folder.join(path.strip_prefix(prefix)?)).ok();
        content
            .pages
            .get(path)
            .cloned()
            .or_else(|| Some(Page { body: content.folders.iter().find_map(file)?, ..Page::default() }))
    }
}

async fn answer(State(site): State<Site>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = String::from_utf8_lossy(&axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default()).into_owned();
    let cookies = parts
        .headers
        .get_all(header::COOKIE)
        .iter()
        .map(|value| value.to_str().unwrap())
        .collect::<Vec<_>>()
        .join("; ");
    let received = Received {
        method: parts.method.to_string(),
        path: parts.uri.path_and_query().unwrap().to_string(),
        body,
        cookies,
    };
    site.content.lock().received.push(received.clone());
    if let Ok(upgrade) = WebSocketUpgrade::from_request_parts(&mut parts, &()).await {
        return upgrade.on_upgrade(async move |mut socket| {
            while let Some(Ok(message)) = socket.recv().await {
                if let Message::Text(text) = message {
                    site.content.lock().received.push(Received {
                        method: "WS".into(),
                        body: text.to_string(),
                        ..received.clone()
                    });
                }
            }
        });
    }
    let path = parts.uri.path();
    let Some(page) = site.find(path) else {
        return Html("<!doctype html><title>Received</title><h1>Received</h1>").into_response();
    };
    tokio::time::sleep(page.delay).await;
    let content_type = match path.rsplit('.').next() {
        Some("js" | "mjs") => "text/javascript",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => "text/html; charset=utf-8",
    };
    let mut response =
        (StatusCode::from_u16(page.status.unwrap_or(200)).unwrap(), [(header::CONTENT_TYPE, content_type)], page.body)
            .into_response();
    response.headers_mut().extend(
        page.headers.iter().map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_str(value).unwrap())),
    );
    response
}

fn acceptor(host: &str) -> TlsAcceptor {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &AUTHORITY).unwrap();
    let mut config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
        .unwrap();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    TlsAcceptor::from(Arc::new(config))
}
