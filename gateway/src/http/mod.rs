//! The HTTP interface.

mod about;
mod access;
mod agent;
mod devtools;
mod error;
mod forward;
mod logins;
mod node;
mod owner;
mod placement;
mod tools;

use std::sync::Arc;

pub use access::{Activity, AsAgent};
pub use agent::{DEFAULT_SESSION, ExecRequest, named};
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::StatusCode,
    middleware::{from_extractor_with_state, from_fn_with_state},
    routing::{delete, get, post},
};
pub use error::{ApiError, Body, Params};
pub use logins::{Grant, LoginList, Revoke, SignInStarted};
pub use owner::{ApprovalList, EventPage, SessionList, SignInLink};

use crate::{console, gateway::Gateway, mcp};

type Answer<T> = Result<axum::Json<T>, ApiError>;

const LARGEST_BODY: usize = 4 << 20;

pub fn router(gateway: Arc<Gateway>, activity: Activity, chat: Router<Arc<Gateway>>) -> Router {
    let mcp = Router::new().nest_service("/mcp", mcp::http_service(gateway.clone()));
    let routes = Router::new()
        .route("/exec", post(agent::exec))
        .route("/exec_batch", post(agent::exec_batch))
        .route("/v1/sessions", post(agent::create_session))
        .route("/v1/sessions/{id}", delete(agent::delete_session))
        .route("/v1/sessions/{id}/exec", post(agent::exec_in_session))
        .route("/v1/sessions/{id}/exec_batch", post(agent::exec_batch_in_session))
        .route("/v1/sessions/{id}/cdp", post(devtools::issue_address).delete(devtools::revoke_address))
        .merge(devtools::client_routes())
        .route("/v1/tools", get(tools::list_tools))
        .route("/v1/tools/{name}", post(tools::call_tool))
        .route("/v1/approvals", get(owner::list_approvals))
        .route("/v1/approvals/{id}", get(owner::get_approval))
        .route("/v1/approvals/{id}/screenshot", get(owner::approval_screenshot))
        .route("/v1/approvals/{id}/approve", post(owner::approve))
        .route("/v1/approvals/{id}/deny", post(owner::deny))
        .route("/v1/audit", get(owner::audit))
        .route("/v1/audit/sessions", get(owner::audit_sessions))
        .route("/v1/audit/sessions/{id}/report", get(owner::session_report))
        .route("/v1/console/links", post(owner::console_link))
        .route("/v1/logins", get(logins::list_logins))
        .route("/v1/logins/{name}/import", post(logins::import_login))
        .route("/v1/logins/{name}/grant", post(logins::grant_login))
        .route("/v1/logins/{name}/revoke", post(logins::revoke_login))
        .route("/v1/profiles/{agent}/{name}/delete", post(logins::delete_profile))
        .route("/v1/sign-ins", post(logins::begin_sign_in))
        .route("/v1/sign-ins/{id}", get(logins::sign_in_is_open))
        .route("/v1/sign-ins/{id}/save", post(logins::finish_sign_in))
        .route("/health", get(about::health))
        .route("/health/ready", get(about::ready))
        .route("/metrics", get(about::metrics))
        .route("/meta", get(about::meta))
        .route("/openapi.json", get(about::openapi))
        .merge(chat)
        .merge(console::routes())
        .merge(mcp.route_layer(from_extractor_with_state::<AsAgent, _>(gateway.clone())))
        .fallback(async || {
            ApiError::new(StatusCode::NOT_FOUND, "not_found", "there is no such route; /openapi.json lists them")
        });
    let routes = match gateway.cluster.clone() {
        Some(cluster) => {
            routes.layer(from_fn_with_state((gateway.clone(), cluster), forward::forward)).merge(node::routes())
        }
        None => routes,
    };
    routes
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(from_fn_with_state((gateway.clone(), activity), access::refuse_foreign))
        .with_state(gateway)
}
