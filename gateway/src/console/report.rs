//! A session's trace as one HTML file that runs nothing and loads nothing.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    http::header::CONTENT_DISPOSITION,
    response::{Html, IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use chaperone_audit::{Event, Filter};

use super::STYLE;
use crate::{
    gateway::Gateway,
    http::ApiError,
    trace::{Step, steps},
};

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    id: String,
    style: &'static str,
    last: &'a Event,
    steps: Vec<Step>,
    /// In base64, by digest.
    pictures: BTreeMap<String, String>,
}

pub async fn report(gateway: &Gateway, id: String) -> Result<Response, ApiError> {
    gateway.audit.flush().await?;
    let (mut filter, mut events) = (Filter { session: Some(id.clone()), ..Filter::default() }, Vec::new());
    while let page = gateway.database.events(&filter).await?
        && let Some(last) = page.last()
    {
        filter.after = last.seq;
        events.extend(page);
    }
    let last = events.last().filter(|_| !id.is_empty());
    let last = last
        .ok_or_else(|| ApiError::not_found("no such session is on record; `chaperone trace list` shows their ids"))?;
    let (steps, mut pictures) = (steps(&events), BTreeMap::new());
    for sha256 in steps.iter().filter_map(|step| step.picture.as_ref()) {
        pictures.extend(gateway.database.picture(sha256).await?.map(|jpeg| (sha256.clone(), STANDARD.encode(jpeg))));
    }
    let name: String = id.chars().filter(char::is_ascii_alphanumeric).collect();
    let html = Report { id, style: STYLE, last, steps, pictures }.render()?;
    Ok(([(CONTENT_DISPOSITION, format!("attachment; filename=\"trace-{name}.html\""))], Html(html)).into_response())
}

impl Report<'_> {
    fn picture_of(&self, step: &Step) -> String {
        let jpeg = step.picture.as_ref().and_then(|sha256| self.pictures.get(sha256));
        jpeg.map(|jpeg| format!("data:image/jpeg;base64,{jpeg}")).unwrap_or_default()
    }
}
