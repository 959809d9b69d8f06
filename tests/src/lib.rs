//! What the end-to-end tests stand on: the real program, real Chromium, and sites on loopback that record what arrives.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a broken fixture should fail its test"
)]

pub mod app;
pub mod chat;
pub mod chromium;
pub mod clients;
pub mod devtools;
pub mod dns;
pub mod gateway;
pub mod https;
pub mod live;
pub mod mcp;
pub mod nodes;
pub mod postgres;
pub mod process;
pub mod session;
pub mod shop;
pub mod site;
pub mod squid;
pub mod user;

use std::{
    net::{TcpListener, TcpStream},
    sync::{
        LazyLock,
        atomic::{AtomicU16, Ordering},
    },
    time::{Duration, Instant},
};

pub use gateway::{Gateway, Setup};
pub use session::{Reply, Session};
pub use site::Site;

/// Waits for `check` to yield something, and fails the test if it has not after half a minute.
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    within(Duration::from_secs(30), what, check).await
}

pub async fn within<T>(patience: Duration, what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(started.elapsed() < patience, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Gives something that must not happen the time to happen.
pub async fn grace() {
    tokio::time::sleep(Duration::from_millis(400)).await;
}

/// A port for a server that starts later, or restarts. It is below those that the system hands out, and in a block
/// that this process has reserved by listening on its first, so nothing takes it meanwhile.
pub fn free_port() -> u16 {
    const BLOCK: u16 = 500;
    static RESERVED: LazyLock<TcpListener> = LazyLock::new(|| {
        (20_000..32_000).step_by(BLOCK.into()).find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok()).unwrap()
    });
    static GIVEN: AtomicU16 = AtomicU16::new(0);
    let first = RESERVED.local_addr().unwrap().port();
    let mut ports = (0..BLOCK).map(|_| first + 1 + GIVEN.fetch_add(1, Ordering::Relaxed) % (BLOCK - 1));
    ports.find(|port| TcpStream::connect(("127.0.0.1", *port)).is_err()).unwrap()
}

pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// The repository's root.
pub fn root() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
