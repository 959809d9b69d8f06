//! The owner's console: pages rendered here, a style sheet and two scripts, all inside the binary.

mod access;
mod approvals;
mod live;
mod logins;
mod page;
mod passes;
mod report;
mod sessions;
mod trace;

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, header::CONTENT_TYPE},
    middleware::map_response,
    response::{Redirect, Response},
    routing::{MethodRouter, get, post},
};
pub use passes::sign_in_link;
pub use report::report;
pub use sessions::LiveSession;

use crate::gateway::Gateway;

/// Who the trace says has acted.
const BY: &str = "owner (console)";
const STYLE: &str = include_str!("static/console.css");

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn routes() -> Router<Arc<Gateway>> {
    let home = || get(async || Redirect::to("/console/approvals"));
    Router::new()
        .route("/", home())
        .route("/console", home())
        .route("/console/", home())
        .route("/console/console.css", asset("text/css", STYLE))
        .route("/console/console.js", asset("text/javascript", include_str!("static/console.js")))
        .route("/console/live.js", asset("text/javascript", include_str!("static/live.js")))
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("static/icon.svg")))
        .route("/console/sign-in", get(access::sign_in_page).post(access::sign_in))
        .route("/console/sign-out", post(access::sign_out))
        .route("/console/approvals", get(approvals::list))
        .route("/console/approvals/{id}", get(approvals::show).post(approvals::decide))
        .route("/console/approvals/{id}/picture", get(approvals::picture))
        .route("/console/remembered", get(approvals::remembered))
        .route("/console/remembered/{id}/forget", post(approvals::forget))
        .route("/console/sessions", get(sessions::list))
        .route("/console/sessions/{id}", get(sessions::show))
        .route("/console/sessions/{id}/picture", get(sessions::picture))
        .route("/console/sessions/{id}/navigate", post(sessions::navigate))
        .route("/console/sessions/{id}/grants/{number}", post(sessions::grant))
        .route("/console/sessions/{id}/close", post(sessions::close))
        .route("/console/sessions/{id}/live", get(live::show))
        .route("/console/sessions/{id}/live/socket", get(live::socket))
        .route("/console/sessions/{id}/take-over", post(live::take_over))
        .route("/console/sessions/{id}/hand-back", post(live::hand_back))
        .route("/console/sessions/{id}/save", post(logins::save))
        .route("/console/logins", get(logins::list).post(logins::add))
        .route("/console/logins/{name}/grant", post(logins::grant))
        .route("/console/logins/{name}/revoke", post(logins::revoke))
        .route("/console/profiles/{agent}/{name}/delete", post(logins::delete_profile))
        .route("/console/stop", post(sessions::stop_agents))
        .route("/console/resume", post(sessions::resume_agents))
        .route("/console/trace", get(trace::search))
        .route("/console/trace/{id}", get(trace::session))
        .route("/console/trace/{id}/report", get(trace::download))
        .route("/console/pictures/{sha256}", get(trace::picture))
        .route_layer(map_response(harden))
}

fn asset(media_type: &'static str, text: &'static str) -> MethodRouter<Arc<Gateway>> {
    get(async move || ([(CONTENT_TYPE, media_type)], text))
}

async fn harden(mut response: Response) -> Response {
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
