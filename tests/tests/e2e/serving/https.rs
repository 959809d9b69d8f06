use chaperone_tests::{
    Gateway, Setup,
    chromium::Chromium,
    eventually, free_port,
    gateway::{AGENT_TOKEN, OTHER_TOKEN, OWNER_TOKEN, send},
    https::{self, HOST, Nginx},
    mcp::Mcp,
};
use futures_util::{SinkExt, StreamExt};
use reqwest::tls::TlsInfo;
use rmcp::{
    ServiceExt,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::json;

use crate::console::shop;

/// Does all that an agent and the owner do, through the public address alone.
async fn everything_works_at(public: &str, gateway: &Gateway) {
    let ((site, url), http) = (shop().await, https::client().build().unwrap());
    let post = |path: &str, token| http.post(format!("{public}{path}")).bearer_auth(token);
    assert_eq!(send(post("/v1/sessions", AGENT_TOKEN).header("host", "foreign.test")).await.0 / 100, 4);
    for origin in ["https://foreign.test", &public.replace("https", "http"), "https://gateway.test:1"] {
        assert_eq!(send(post("/v1/sessions", AGENT_TOKEN).header("origin", origin)).await.1["code"], "foreign_origin");
    }

    let id = send(post("/v1/sessions", OTHER_TOKEN)).await.1["id"].take();
    let path = format!("/v1/sessions/{}/cdp", id.as_str().unwrap());
    let address = send(post(&path, OTHER_TOKEN)).await.1["cdp_url"].as_str().unwrap().to_owned();
    assert!(address.starts_with(&format!("{}/cdp/", public.replace("https", "wss"))), "{address}");
    let mut socket = https::socket(&address).await;
    socket.send(json!({ "id": 1, "method": "Browser.getVersion" }).to_string().into()).await.unwrap();
    assert!(socket.next().await.unwrap().unwrap().to_text().unwrap().contains("Chrome"));

    let config = StreamableHttpClientTransportConfig::with_uri(format!("{public}/mcp")).auth_header(AGENT_TOKEN);
    let mcp = Mcp(().serve(StreamableHttpClientTransport::with_client(http.clone(), config)).await.unwrap());
    mcp.ok("browser_navigate", json!({ "url": url })).await;
    assert!(mcp.ok("browser_exec", json!({ "cmd": "click #order" })).await.contains("wait --approval"));
    let held = gateway.pending().await;

    let link = send(post("/v1/console/links", OWNER_TOKEN)).await.1["url"].as_str().unwrap().to_owned();
    assert!(link.starts_with(public), "{link}");
    let mut owner = Chromium::start().await;
    // The clients above have checked the certificate; this browser does not know the tests' authority.
    owner.call("Security.setIgnoreCertificateErrors", json!({ "ignore": true })).await;
    owner.open(&link).await;
    owner.click("#sign-in button").await;
    owner.until_text("Waiting for you").await;
    let cookie = owner.call("Network.getCookies", json!({})).await["cookies"][0].take();
    assert_eq!([&cookie["secure"], &cookie["httpOnly"]], [true, true], "{cookie}");
    owner.open(&format!("{public}/console/approvals/{}", held["id"].as_str().unwrap())).await;
    assert_eq!(site.writes().len(), 0);
    owner.click("#approve").await;
    mcp.ok("browser_exec", json!({ "cmd": format!("wait --approval {}", held["id"].as_str().unwrap()) })).await;
    assert_eq!(site.writes(), ["POST /order"]);
    owner.open(&format!("{public}/console/sessions/{}", held["session"].as_str().unwrap())).await;
    owner.click("#take-over").await;
    owner.live_shows("site.test").await;
}

async fn unstarted() -> Gateway {
    Setup::USUAL.unstarted(json!({ "agents": { "other": { "policy": { "capabilities": ["cdp"] } } } })).await
}

#[tokio::test]
async fn everything_works_behind_nginx() {
    let (mut gateway, port) = (unstarted().await, free_port());
    let (_nginx, public) = (Nginx::start(port, gateway.port).await, format!("https://{HOST}:{port}"));
    gateway.restart().await;
    let (_, refusal) = send(https::client().build().unwrap().get(format!("{public}/health"))).await;
    assert!(refusal["detail"].as_str().unwrap().contains("set `public_url`"));
    gateway.configure(json!({ "public_url": public }));
    gateway.restart().await;
    everything_works_at(&public, &gateway).await;
}

#[tokio::test]
async fn everything_works_over_its_own_tls_which_only_this_machine_may_skip() {
    let mut gateway = unstarted().await;
    let public = format!("https://{HOST}:{}", gateway.port);
    gateway.configure(json!({ "public_url": public, "tls": { "certificate": "certificate.pem", "key": "key.pem" } }));
    https::certify(&gateway.path(""));
    gateway.restart().await;
    everything_works_at(&public, &gateway).await;

    assert_eq!(gateway.cli(&["get", "url", "--session", "shell"]).await, (0, "about:blank\n".into()));
    Mcp::over_stdio(&gateway).await.ok("browser_snapshot", json!({})).await;
    // Another loopback address stands for another machine.
    let stranger = https::client().local_address(Some([127, 0, 0, 2].into())).build().unwrap();
    let refusal = stranger.get(gateway.url("/health")).send().await.unwrap();
    assert_eq!(
        (refusal.status().as_u16(), &*refusal.text().await.unwrap()),
        (400, "This gateway serves only HTTPS.\n")
    );

    let renewed = https::certify(&gateway.path(""));
    eventually("the renewed certificate is served", async || {
        let response =
            https::client().tls_info(true).build().unwrap().get(format!("{public}/health")).send().await.unwrap();
        (response.extensions().get::<TlsInfo>().unwrap().peer_certificate() == Some(&renewed)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_certificate_that_cannot_be_used_stops_the_start() {
    for (certificate, key, why) in [
        ("absent.pem", "key.pem", "absent.pem cannot be read"),
        ("key.pem", "key.pem", "holds no PEM certificate"),
        ("certificate.pem", "certificate.pem", "holds no PEM private key"),
        ("authority.pem", "key.pem", "is not the key of `tls.certificate`"),
    ] {
        let gateway = Setup::USUAL.unstarted(json!({ "tls": { "certificate": certificate, "key": key } })).await;
        https::certify(&gateway.path(""));
        let (code, said) = gateway.cli(&["serve"]).await;
        assert!(code == 1 && said.contains(why), "{said}");
    }
}
