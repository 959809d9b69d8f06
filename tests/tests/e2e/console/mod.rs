//! The owner's side: the console, the trace tools and policy reload.

mod access;
mod approvals;
mod reload;
mod sessions;
mod suggest;
mod trace;
mod viewer;

use chaperone_tests::{Gateway, Site, gateway::send, http_client};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

/// A signed-in browser's requests, without the browser.
pub struct Console {
    origin: String,
    cookie: String,
    key: String,
}

impl Console {
    pub async fn sign_in(gateway: &Gateway) -> Self {
        Self::redeem(&gateway.cli(&["owner", "link"]).await.1).await.unwrap()
    }

    async fn redeem(link: &str) -> Option<Self> {
        let (page, secret) = link.trim().split_once('#').unwrap();
        let response = http_client().post(page).json(&json!({ "secret": secret })).send().await.unwrap();
        let cookie = response.headers().get("set-cookie")?.to_str().unwrap().to_owned();
        assert!(cookie.contains("; HttpOnly; SameSite=Lax"), "{cookie}");
        Some(Self {
            origin: page.trim_end_matches("/console/sign-in").into(),
            cookie: cookie.split(';').next().unwrap().into(),
            key: response.json::<Value>().await.unwrap()["key"].as_str().unwrap().into(),
        })
    }

    /// With the cookie alone.
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        http_client().request(method, format!("{}/console{path}", self.origin)).header("cookie", &self.cookie)
    }

    async fn status(&self, path: &str) -> u16 {
        send(self.request(Method::GET, path)).await.0
    }

    pub async fn page(&self, path: &str) -> String {
        self.request(Method::GET, path).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> u16 {
        let request =
            self.request(Method::POST, path).header("origin", &self.origin).header("x-console-key", &self.key);
        send(request.json(&body)).await.0
    }
}

/// A site with a page whose button `#order` is held as final, and that page's URL.
pub async fn shop() -> (Site, String) {
    let site = Site::http("site.test").await;
    let form = "<title>Checkout</title><form method=post action=/order><p>Total: $12.00</p><button id=order>Place order</button></form>";
    let url = site.page("/", form);
    (site, url)
}
