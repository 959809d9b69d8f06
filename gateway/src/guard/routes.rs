//! The agent's own stubs (`network route`). They can only keep a request from leaving.

use chaperone_browser::PausedRequest;
use wildmatch::WildMatchPattern;

use super::Guard;

#[derive(Debug, Clone)]
pub struct Route {
    pub pattern: String,
    /// Absent: abort.
    pub body: Option<String>,
}

impl Route {
    /// A pattern with no `*` matches any URL that holds it.
    pub fn glob_matches(pattern: &str, url: &str) -> bool {
        if pattern.contains('*') {
            WildMatchPattern::<'*', '\0'>::new(pattern).matches(url)
        } else {
            url.contains(pattern)
        }
    }
}

impl Guard {
    pub fn add_route(&self, route: Route) {
        self.remove_routes(Some(&route.pattern));
        self.state.lock().stubs.push(route);
    }

    /// Returns how many were removed.
    pub fn remove_routes(&self, pattern: Option<&str>) -> usize {
        self.state.lock().stubs.extract_if(.., |route| pattern.is_none_or(|pattern| pattern == route.pattern)).count()
    }

    /// Hands the request back unless a route took it.
    pub(super) fn apply_routes(&self, paused: PausedRequest) -> Option<PausedRequest> {
        let url = paused.request.url.as_str();
        let Some(route) =
            self.state.lock().stubs.iter().rev().find(|it| Route::glob_matches(&it.pattern, url)).cloned()
        else {
            return Some(paused);
        };
        if let Some(body) = route.body {
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&body).is_ok();
            paused.fulfil(if is_json { "application/json" } else { "text/html; charset=utf-8" }, &body);
        }
        None
    }
}
