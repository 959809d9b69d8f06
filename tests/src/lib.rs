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

use std::time::{Duration, Instant};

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

/// A port that was free a moment ago.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// The repository's root.
pub fn root() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
