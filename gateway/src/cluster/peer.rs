//! How one node calls another, and knows another's call.

use std::time::Duration;

use axum::http::{HeaderMap, Method, StatusCode};
use chaperone_approvals::{Approval, Decision, Nodes};
use futures_util::future::{BoxFuture, FutureExt, join_all};
use reqwest::{Client, RequestBuilder, Response, redirect::Policy};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use url::Url;

use super::{Cluster, roster::Status};
use crate::{http::ApiError, tls};

#[derive(Debug, Clone)]
pub struct Peer {
    pub id: String,
    pub url: Url,
    pub(super) status: Status,
}

/// How a request came in.
#[derive(Debug, Clone)]
pub struct Arrival {
    /// The gateway's address as the caller knows it, checked by the first node.
    pub addressed: Url,
    /// How many nodes have passed it on.
    pub hops: u8,
}

/// Made from the login key, which every node has and the database does not. There are two, so that no request which
/// is passed on, whatever its path, carries the one that opens the nodes' own routes.
pub(super) struct Passwords {
    forwarding: String,
    calling: String,
}

const ARRIVAL: &str = "x-chaperone-arrival";
const CALLER: &str = "x-chaperone-node";
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
const CALL_PATIENCE: Duration = Duration::from_secs(10);

impl Cluster {
    /// What another node says of a request, if that is where it comes from.
    pub fn arrival(&self, headers: &HeaderMap) -> Option<Arrival> {
        let mut words = headers.get(ARRIVAL)?.to_str().ok()?.split(' ');
        words.next().filter(|given| given.as_bytes().ct_eq(self.passwords.forwarding.as_bytes()).into())?;
        Some(Arrival { hops: words.next()?.parse().ok()?, addressed: words.next()?.parse().ok()? })
    }

    pub fn is_caller(&self, headers: &HeaderMap) -> bool {
        headers.get(CALLER).is_some_and(|given| given.as_bytes().ct_eq(self.passwords.calling.as_bytes()).into())
    }

    /// A request to `peer`, which takes this node's word for its Host and Origin and for nothing else.
    pub fn request(
        &self,
        peer: &Peer,
        method: Method,
        path: &str,
        mut headers: HeaderMap,
        arrival: &Arrival,
    ) -> Result<RequestBuilder, ApiError> {
        headers.remove(ARRIVAL);
        let url = format!("{}{path}", peer.url.as_str().trim_end_matches('/'));
        let arrival = format!("{} {} {}", self.passwords.forwarding, arrival.hops.saturating_add(1), arrival.addressed);
        Ok(self.client(peer)?.request(method, url).headers(headers).header(ARRIVAL, arrival))
    }

    /// Never tried twice: the first may have been carried out.
    pub async fn send(&self, peer: &Peer, request: RequestBuilder) -> Result<Response, ApiError> {
        tokio::select! {
            biased;
            // Its URL may hold a DevTools address.
            sent = request.send() => sent.map_err(|error| peer.unreachable(error.without_url())),
            () = self.gone(peer) => Err(peer.unreachable(anyhow::anyhow!("it has gone silent"))),
        }
    }

    /// Calls a route on every other node, and returns the answers of those that gave one.
    pub async fn call_all<T: DeserializeOwned>(&self, path: &str) -> sqlx::Result<Vec<T>> {
        self.read_roster().await?;
        let peers = self.peers();
        let answers = join_all(peers.iter().map(|peer| self.call(peer, path, &Value::Null))).await;
        Ok(answers.into_iter().flatten().collect())
    }

    async fn call<T: DeserializeOwned>(&self, peer: &Peer, path: &str, body: &impl Serialize) -> Result<T, ApiError> {
        let arrival = Arrival { addressed: peer.url.clone(), hops: 0 };
        let request = self.request(peer, Method::POST, path, HeaderMap::new(), &arrival)?;
        let request = request.header(CALLER, &self.passwords.calling).json(body).timeout(CALL_PATIENCE);
        let response = self.send(peer, request).await?;
        if response.status().is_success() {
            return response.json().await.map_err(|error| peer.unreachable(error));
        }
        let (status, said) = (response.status(), response.json::<Value>().await.unwrap_or_default());
        Err(ApiError::new(status, "node_failed", said.get("detail").and_then(Value::as_str).unwrap_or(status.as_str())))
    }

    fn client(&self, peer: &Peer) -> Result<Client, ApiError> {
        let (mut clients, certificate) = (self.clients.lock(), &peer.status.certificate);
        if let Some(client) = clients.get(certificate) {
            return Ok(client.clone());
        }
        let tls = tls::trusting_only(certificate.clone()).map_err(|error| peer.unreachable(error))?;
        let builder = Client::builder().no_proxy().redirect(Policy::none()).connect_timeout(CONNECT_PATIENCE);
        let client =
            builder.http1_only().tls_backend_preconfigured(tls).build().map_err(|error| peer.unreachable(error))?;
        let peers = self.peers.borrow();
        clients.retain(|known, _| peers.iter().any(|peer| peer.status.certificate == *known));
        clients.insert(certificate.clone(), client.clone());
        Ok(client)
    }
}

impl Nodes for Cluster {
    fn own_id(&self) -> &str {
        &self.id
    }

    fn pass_on<'a>(&'a self, node: &'a str, decision: &'a Decision) -> BoxFuture<'a, Result<Approval, String>> {
        let passing = async move {
            let peer = self.peer(node).await?.ok_or_else(Peer::missing)?;
            self.call(&peer, "/node/decide", decision).await
        };
        passing.map(|answer| answer.map_err(|error| error.to_string())).boxed()
    }
}

impl Peer {
    /// What a caller is told. The node's address and the cause are for the log.
    pub fn missing() -> ApiError {
        let detail = "the session's node does not answer, and may or may not have acted; \
                      if it is down, its sessions end and its holds lapse within 20 seconds";
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "node_unreachable", detail)
    }

    pub fn unreachable(&self, error: impl Into<anyhow::Error>) -> ApiError {
        tracing::warn!(node = self.id, url = %self.url, "a node does not answer: {:#}", error.into());
        Self::missing()
    }
}

impl Passwords {
    pub fn from_key(key: &SecretString) -> Self {
        let derive = |purpose| {
            hex::encode(Sha256::new_with_prefix(purpose).chain_update(key.expose_secret().to_lowercase()).finalize())
        };
        Self { forwarding: derive("forwarding between nodes"), calling: derive("calls between nodes") }
    }
}
