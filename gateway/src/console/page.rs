//! What all pages share.

use askama::Template;
use axum::response::{Html, IntoResponse, Response};
use chaperone_approvals::{Approval, State};

use crate::{gateway::Gateway, http::ApiError};

pub type Page = Result<Html<String>, Problem>;

/// What stands around every page.
pub struct Shell {
    pub section: &'static str,
    /// Oldest first.
    pub pending: Vec<Approval>,
    pub is_stopped: bool,
    pub config_notice: Option<String>,
}

/// An error, as a page.
#[derive(Template)]
#[template(path = "problem.html")]
pub struct Problem {
    error: ApiError,
}

pub fn render(page: &impl Template) -> Page {
    Ok(Html(page.render()?))
}

impl Shell {
    pub async fn new(gateway: &Gateway, section: &'static str) -> Result<Self, Problem> {
        let pending = gateway.desk.list(Some(State::Pending)).await?;
        let config_notice = gateway.config_notice.lock().clone();
        Ok(Self { section, pending, is_stopped: gateway.stop_switch.is_on(), config_notice })
    }
}

impl<T: Into<ApiError>> From<T> for Problem {
    fn from(error: T) -> Self {
        Self { error: error.into() }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.error.status, Html(self.render().unwrap_or_default())).into_response()
    }
}
