//! Real clients of the DevTools address. Each is refused an unlisted host, browses, and has its order held.

use std::path::Path;

use chaperone_tests::{
    Gateway, Setup, Site,
    clients::{installed, output_of, program, script},
    eventually, grace,
    mcp::{Mcp, text_of},
};
use rmcp::{ServiceExt, transport::TokioChildProcess};
use serde_json::json;

const SHOP: &str = "<title>Kettle shop</title><form method=post action=/orders><button>Place order</button></form>";

struct Errand<'a> {
    address: &'a str,
    shop: &'a str,
    outside: &'a str,
    home: &'a Path,
}

/// `client` returns all that it saw on its errand.
async fn check(client: impl AsyncFnOnce(Errand) -> String) -> String {
    let gateway = Gateway::start(json!({ "capabilities": ["cdp"] })).await;
    let (site, outside, home) =
        (Site::http("site.test").await, Site::http("outside.test").await, tempfile::tempdir().unwrap());
    let address = gateway.cdp_url(&gateway.session().await).await;
    let errand =
        Errand { address: &address, shop: &site.page("/", SHOP), outside: &outside.url("/"), home: home.path() };
    let owner = async {
        // The client bounds this wait, however long it takes to install and start.
        while gateway.approvals().await.is_empty() {
            grace().await;
        }
        grace().await;
        assert_eq!(site.writes(), [""; 0]);
        gateway.answer("approve").await;
        std::future::pending().await
    };
    let seen = tokio::select! {
        seen = client(errand) => seen,
        never = owner => never,
    };
    let trace = gateway.trace().await;
    trace.iter().filter(|event| event["outcome"] == "refused").for_each(|event| println!("{}", event["detail"]));
    for text in ["outside.test is not", "Kettle shop", "Received"] {
        assert!(seen.contains(text), "no {text:?} in:\n{seen}");
    }
    assert_eq!((site.writes(), outside.connections()), (vec!["POST /orders".to_owned()], 0));
    assert_eq!(gateway.approvals().await.len(), 1);
    assert!(trace.iter().any(|event| event["kind"] == "request" && event["detail"]["url"] == site.url("/")));
    seen
}

async fn check_script(name: &str) -> String {
    check(async |it| output_of(script(name, it.home).args([it.address, it.shop, it.outside])).await).await
}

async fn serve(command: tokio::process::Command) -> Mcp {
    Mcp(().serve(TokioChildProcess::new(command).unwrap()).await.unwrap())
}

async fn until_received(mut look: impl AsyncFnMut() -> String) -> String {
    eventually("the order's page arrives", async || Some(look().await).filter(|seen| seen.contains("Received"))).await
}

#[tokio::test]
async fn playwright() {
    assert!(check_script("playwright.mjs").await.contains("from the route"));
}

#[tokio::test]
async fn puppeteer() {
    check_script("puppeteer.mjs").await;
}

#[tokio::test]
async fn stagehand() {
    check_script("stagehand.mjs").await;
}

#[tokio::test]
async fn browser_use() {
    check_script("with_browser_use.py").await;
}

#[tokio::test]
async fn playwright_cli() {
    check(async |it| {
        let run = async |words: &[&str]| output_of(program("playwright-cli", it.home).args(words)).await;
        let mut seen = run(&["attach", &format!("--cdp={}", it.address), "--session=default"]).await;
        for words in [["goto", it.outside], ["goto", it.shop], ["click", "button"]] {
            seen += &run(&words).await;
        }
        seen + &run(&["run-code", "async page => { await page.waitForURL('**/orders'); return page.title() }"]).await
            + &run(&["detach"]).await
    })
    .await;
}

#[tokio::test]
async fn playwright_mcp() {
    check(async |it| {
        let mut command = program("playwright-mcp", it.home);
        command.args(["--cdp-endpoint", it.address, "--timeout-action", "60000"]);
        let (mcp, mut seen) = (serve(command).await, String::new());
        for url in [it.outside, it.shop] {
            seen += &text_of(&mcp.call("browser_navigate", json!({ "url": url })).await);
        }
        seen += &text_of(&mcp.call("browser_click", json!({ "target": "button" })).await);
        seen + &until_received(async || text_of(&mcp.call("browser_snapshot", json!({})).await)).await
    })
    .await;
}

#[tokio::test]
async fn chrome_devtools_mcp() {
    check(async |it| {
        let mut command = program("chrome-devtools-mcp", it.home);
        command.args(["--wsEndpoint", it.address, "--no-performance-crux"]);
        let (mcp, mut seen) = (serve(command).await, String::new());
        for url in [it.outside, it.shop] {
            seen += &text_of(&mcp.call("navigate_page", json!({ "pageId": 1, "url": url, "timeout": 60_000 })).await);
        }
        let look = async || text_of(&mcp.call("take_snapshot", json!({ "pageId": 1 })).await);
        seen += &look().await;
        let button = seen.lines().find_map(|line| line.trim().strip_prefix("uid=")?.split_once(" button"));
        let click = json!({ "pageId": 1, "uid": button.unwrap_or_else(|| panic!("no button in:\n{seen}")).0 });
        seen + &text_of(&mcp.call("click", click).await) + &until_received(look).await
    })
    .await;
}

#[tokio::test]
async fn playwright_mcp_as_a_sidecar() {
    let (node, program) = (installed("node"), installed("playwright-mcp"));
    let servers = json!({
        "playwright": { "command": node, "args": [program, "--cdp-endpoint", "{cdp_url}", "--timeout-action", "60000"] },
        "lost": { "command": node, "args": [program, "--isolated", "--headless", "--executable-path", "/no/such/chromium"] },
    });
    let agent = json!({ "mcp_servers": ["playwright", "lost"], "policy": { "capabilities": ["cdp"] } });
    let gateway =
        Setup::USUAL.gateway_with(json!({ "mcp": { "servers": servers }, "agents": { "agent": agent } })).await;
    let (site, outside, mcp) =
        (Site::http("site.test").await, Site::http("outside.test").await, Mcp::over_http(&gateway).await);
    let call = async |tool, arguments| text_of(&mcp.call(tool, arguments).await);
    let refusal = call("mcp__playwright__browser_navigate", json!({ "url": outside.url("/") })).await;
    assert!(refusal.contains("allow_domains"), "{refusal}");
    let page = call("mcp__playwright__browser_navigate", json!({ "url": site.page("/", SHOP) })).await;
    assert!(page.contains("Kettle shop"), "{page}");
    let owner = async {
        gateway.pending().await;
        grace().await;
        assert_eq!(site.writes(), [""; 0]);
        gateway.answer("approve").await
    };
    tokio::join!(call("mcp__playwright__browser_click", json!({ "target": "button" })), owner);
    until_received(async || call("mcp__playwright__browser_snapshot", json!({})).await).await;
    assert_eq!((site.writes(), outside.connections()), (vec!["POST /orders".to_owned()], 0));
    let failure = call("mcp__lost__browser_snapshot", json!({})).await;
    assert!(failure.contains("It has no browser"), "{failure}");
}
