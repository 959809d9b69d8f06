//! Approvals and remembered steps. The buttons are only on an approval's own page, where no other can take its place.

use askama::Template;
use axum::{extract::Path, http::header::CONTENT_TYPE, response::IntoResponse};
use chaperone_approvals::{Answer, Approval, Delivery, State, Subject};
use serde::Deserialize;

use super::{
    BY,
    access::{Actor, Viewer},
    page::{Page, Shell, render},
};
use crate::http::{ApiError, Body};

#[derive(Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Decision {
    Approve,
    Always,
    Deny { reason: Option<String> },
}

#[derive(Template)]
#[template(path = "approvals.html")]
struct List {
    shell: Shell,
    settled: Vec<Approval>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct Detail {
    shell: Shell,
    approval: Approval,
}

#[derive(Template)]
#[template(path = "remembered.html")]
struct Remembered {
    shell: Shell,
    steps: Vec<Approval>,
}

const MOST_SETTLED: i64 = 12;

pub async fn list(Viewer(gateway): Viewer) -> Page {
    let settled = gateway.desk.last_settled(MOST_SETTLED).await?;
    render(&List { shell: Shell::new(&gateway, "approvals").await?, settled })
}

pub async fn show(Viewer(gateway): Viewer, Path(id): Path<String>) -> Page {
    render(&Detail { approval: gateway.desk.get(&id).await?, shell: Shell::new(&gateway, "approvals").await? })
}

pub async fn picture(Viewer(gateway): Viewer, Path(id): Path<String>) -> Result<impl IntoResponse, ApiError> {
    Ok(([(CONTENT_TYPE, "image/png")], gateway.desk.screenshot(&id).await?))
}

pub async fn decide(Actor(gateway): Actor, Path(id): Path<String>, Body(body): Body<Decision>) -> Result<(), ApiError> {
    let answer = match body {
        Decision::Approve => Answer::Approve,
        Decision::Always => Answer::AlwaysAllow,
        Decision::Deny { reason } => Answer::Deny { reason },
    };
    gateway.desk.decide(&id, answer, BY).await?;
    Ok(())
}

pub async fn remembered(Viewer(gateway): Viewer) -> Page {
    render(&Remembered { steps: gateway.desk.remembered().await?, shell: Shell::new(&gateway, "remembered").await? })
}

pub async fn forget(Actor(gateway): Actor, Path(id): Path<String>) -> Result<(), ApiError> {
    Ok(gateway.desk.forget(&id, BY).await?)
}
