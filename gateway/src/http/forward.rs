//! Passes a request on to the node that has its session. That node checks its token or cookie, as if it had come there.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::{Request, State},
    http::{
        HeaderMap, HeaderName, StatusCode,
        header::{CONNECTION, EXPECT, HOST, TE, TRANSFER_ENCODING, UPGRADE},
    },
    middleware::Next,
    response::Response,
};
use hyper::{body::Bytes, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;

use super::{
    ApiError,
    error::read_body,
    placement::{Place, place},
};
use crate::{
    cluster::{Arrival, Cluster, Peer},
    gateway::Gateway,
};

/// These are about one connection, and not about the message.
const HOP_BY_HOP: [HeaderName; 6] = [CONNECTION, EXPECT, HOST, TE, TRANSFER_ENCODING, UPGRADE];

pub async fn forward(
    State((gateway, cluster)): State<(Arc<Gateway>, Arc<Cluster>)>,
    Extension(arrival): Extension<Arrival>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    match place(&gateway, &cluster, &mut request, arrival.hops).await? {
        // Kept until the session that the request starts has a claim of its own.
        Place::Here(_claim) => Ok(next.run(request).await),
        Place::At(peer) => {
            let response = relay(cluster, peer, request, &arrival).await;
            gateway.metrics.count_forwarded(response.is_ok());
            response
        }
    }
}

async fn relay(cluster: Arc<Cluster>, peer: Peer, request: Request, arrival: &Arrival) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let upgrade = parts.extensions.remove::<OnUpgrade>();
    let body: Bytes = read_body(Request::from_parts(parts.clone(), body)).await?;
    let path = parts.uri.path_and_query().map_or("/", |path| path.as_str());
    let sending = cluster.request(&peer, parts.method, path, end_to_end(parts.headers, upgrade.is_some()), arrival)?;
    let answer = cluster.send(&peer, sending.body(body)).await?;
    let (status, headers) = (answer.status(), answer.headers().clone());
    let upgrade = upgrade.filter(|_| status == StatusCode::SWITCHING_PROTOCOLS);
    let headers = end_to_end(headers, upgrade.is_some());
    let body = match upgrade {
        Some(upgrade) => {
            let mut theirs = answer.upgrade().await.map_err(|error| peer.unreachable(error.without_url()))?;
            tokio::spawn(async move {
                let Ok(mut callers) = upgrade.await.map(TokioIo::new) else { return };
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut callers, &mut theirs) => {}
                    () = cluster.gone(&peer) => {}
                }
            });
            Body::empty()
        }
        None => Body::from_stream(answer.bytes_stream()),
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(response)
}

fn end_to_end(mut headers: HeaderMap, is_upgrade: bool) -> HeaderMap {
    let is_needed = |name: &HeaderName| is_upgrade && (name == CONNECTION || name == UPGRADE);
    HOP_BY_HOP.iter().filter(|name| !is_needed(name)).for_each(|name| drop(headers.remove(name)));
    headers
}
