//! The DevTools address: whatever a client sends, the sites receive only what the policy and the owner allow.

use chaperone_tests::{
    Gateway, Session, Setup, Site,
    devtools::Client,
    eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN, OWNER_TOKEN, send},
    grace,
    process::processes_using,
    site::Page,
};
use reqwest::Method;
use rustix::process::{Signal, kill_process};
use serde_json::json;

crate::in_every_setup!(a_client_cannot_get_a_write_past_the_gate);

const ORDER: &str = "void fetch('/orders', {method: 'POST', body: 'kettle'})";

async fn start(setup: Setup) -> (Gateway, Site, Session, String) {
    let (gateway, site) = (setup.gateway(json!({ "capabilities": ["cdp"] })).await, setup.site("site.test").await);
    let session = gateway.open(&site.page("/", "<title>Shop</title><input type=file><a href=/file>File</a>")).await;
    let url = gateway.cdp_url(&session).await;
    (gateway, site, session, url)
}

async fn a_client_cannot_get_a_write_past_the_gate(setup: Setup) {
    let (gateway, site, _session, url) = start(setup).await;
    let (mut page, mut browser) = (Client::on_first_tab(&url).await, Client::connect(&url).await.unwrap());
    page.ok("Network.enable", json!({})).await;
    page.eval(ORDER).await;
    gateway.pending().await;
    page.ok("Fetch.disable", json!({})).await;
    browser.refused("Fetch.disable", json!({}), "only for a page").await;
    browser.session = browser.ok("Target.attachToBrowserTarget", json!({})).await["sessionId"].as_str().map(Into::into);
    browser.refused("Fetch.enable", json!({}), "only for a page").await;
    gateway.answer("deny").await;

    // Its own interception works, and the gate sees the request as it was rewritten.
    page.ok("Fetch.enable", json!({ "patterns": [{ "urlPattern": "*/harmless" }] })).await;
    page.eval("void fetch('/harmless')").await;
    let id = page.event("Fetch.requestPaused").await["requestId"].take();
    page.ok("Fetch.continueRequest", json!({ "requestId": id, "method": "POST", "url": site.url("/payments") })).await;
    assert!(gateway.pending().await.to_string().contains("/payments"));
    grace().await;
    assert_eq!(site.writes(), [""; 0]);
    gateway.answer("approve").await;
    eventually("the approved write arrives", async || (site.writes() == ["POST /payments"]).then_some(())).await;

    page.open(&site.url("/next")).await;
    page.event("Network.loadingFinished").await;
    let seen = json!(page.events).to_string();
    assert!(!seen.contains("Basic YnJvd3Nlcj"), "the proxy's password is not shown: {seen}");

    // A context of its own is behind the same gate, and leaving sends nothing.
    let mut context = browser.ok("Target.createBrowserContext", json!({})).await;
    context["url"] = json!("about:blank");
    let tab = browser.ok("Target.createTarget", context).await;
    browser.attach(&tab).await;
    browser.open(&site.url("/")).await;
    browser.eval(ORDER).await;
    gateway.pending().await;
    drop(browser);
    page.ok("Browser.close", json!({})).await;
    grace().await;
    assert_eq!(site.writes(), ["POST /payments"]);
}

#[tokio::test]
async fn what_would_reach_around_the_guard_is_refused() {
    let ((gateway, site, session, url), outside) = (start(Setup::USUAL).await, Site::http("outside.test").await);
    let (mut page, mut browser) = (Client::on_first_tab(&url).await, Client::connect(&url).await.unwrap());
    let config = gateway.path("config.yaml");
    let file = format!("file://{}", config.display());
    for (url, why) in [
        (outside.url("/"), "outside.test"),
        (file.clone(), "only http"),
        (format!("view-source:{file}"), "only http"),
        ("chrome://version".into(), "only http"),
        ("about:gpu".into(), "only http"),
    ] {
        page.refused("Page.navigate", json!({ "url": url }), why).await;
        browser.refused("Target.createTarget", json!({ "url": url }), why).await;
    }
    let proxy = format!("127.0.0.1:{}", outside.port);
    browser.refused("Target.createBrowserContext", json!({ "proxyServer": proxy }), "proxy").await;
    page.refused("Security.setIgnoreCertificateErrors", json!({ "ignore": true }), "always checked").await;
    let drag =
        json!({ "type": "drop", "x": 1, "y": 1, "data": { "items": [], "files": [config], "dragOperationsMask": 1 } });
    page.refused("Input.dispatchDragEvent", drag, "file input").await;
    page.refused("Target.setAutoAttach", json!({ "autoAttach": true, "waitForDebuggerOnStart": false }), "flat").await;
    for method in [
        "Network.loadNetworkResource",
        "Target.sendMessageToTarget",
        "Target.exposeDevToolsProtocol",
        "Tracing.start",
        "Extensions.loadUnpacked",
        "Tethering.bind",
    ] {
        page.refused(method, json!({}), "Chaperone refused").await;
    }
    browser.session.clone_from(&page.session);
    browser.refused("Runtime.evaluate", json!({ "expression": "1" }), "not found").await;

    // Nor can its own interception turn an allowed request into another.
    page.ok("Fetch.enable", json!({ "patterns": [{ "urlPattern": "*/harmless" }] })).await;
    for url in [outside.url("/"), file] {
        page.eval("window.got = null; fetch('/harmless').then(it => it.text(), () => 'failed').then(it => got = it)")
            .await;
        let id = page.event("Fetch.requestPaused").await["requestId"].take();
        page.ok("Fetch.continueRequest", json!({ "requestId": id, "url": url })).await;
        let got = eventually("it ends", async || page.eval("got").await["value"].as_str().map(str::to_owned)).await;
        assert_eq!(got, "failed");
    }
    assert_eq!(outside.connections(), 0);
    assert_eq!(session.ok("get url").await, site.url("/"));
    assert!(json!(gateway.trace().await).to_string().contains("DevTools: Tracing.start"));
}

#[tokio::test]
async fn a_redirect_of_the_clients_own_making_reaches_no_file() {
    let (gateway, site, _session, url) = start(Setup::ALL[2]).await;
    let (mut page, mut router) = (Client::on_first_tab(&url).await, Client::on_first_tab(&url).await);
    router.ok("Fetch.enable", json!({ "patterns": [{ "urlPattern": "*/detour" }] })).await;
    for place in [format!("file://{}", gateway.path("config.yaml").display()), "chrome://version".into()] {
        let redirect = json!({ "responseCode": 302, "responseHeaders": [{ "name": "Location", "value": place }] });
        for (method, mut params) in
            [("Fetch.fulfillRequest", redirect), ("Fetch.continueRequest", json!({ "url": place }))]
        {
            let rerouting = async {
                params["requestId"] = router.event("Fetch.requestPaused").await["requestId"].take();
                router.ok(method, params).await
            };
            let (navigation, _) =
                tokio::join!(page.ok("Page.navigate", json!({ "url": site.url("/detour") })), rerouting);
            assert!(navigation["errorText"].is_string(), "{method} to {place}: {navigation}");
        }
    }
}

#[tokio::test]
async fn files_come_from_the_workspace_and_go_to_it() {
    let (gateway, site, _session, url) = start(Setup::USUAL).await;
    let (mut page, mut browser) = (Client::on_first_tab(&url).await, Client::connect(&url).await.unwrap());
    std::fs::write(gateway.workspace().join("note.txt"), "hello").unwrap();
    std::os::unix::fs::symlink(gateway.path("config.yaml"), gateway.workspace().join("link")).unwrap();
    let input = page.eval("document.querySelector('input')").await["objectId"].take();
    for path in [gateway.path("config.yaml"), gateway.workspace().join("link")] {
        page.refused("DOM.setFileInputFiles", json!({ "objectId": input, "files": [path] }), "outside the workspace")
            .await;
    }
    page.ok("DOM.setFileInputFiles", json!({ "objectId": input, "files": ["note.txt"] })).await;
    assert_eq!(page.eval("document.querySelector('input').files[0].size").await["value"], 5);

    let headers = vec![("content-disposition", "attachment; filename=report.txt".into())];
    site.serve("/file", Page { headers, body: "figures".into(), ..Page::default() });
    let elsewhere = json!({ "behavior": "allow", "downloadPath": gateway.path("elsewhere") });
    browser.ok("Browser.setDownloadBehavior", elsewhere.clone()).await;
    page.ok("Page.setDownloadBehavior", elsewhere).await;
    let mut context = browser.ok("Target.createBrowserContext", json!({})).await;
    context["url"] = json!("about:blank");
    let tab = browser.ok("Target.createTarget", context).await;
    browser.attach(&tab).await;
    browser.open(&site.url("/")).await;
    for (client, name) in [(&mut page, "report.txt"), (&mut browser, "report-2.txt")] {
        client.eval("document.querySelector('a').click()").await;
        let kept = gateway.workspace().join("downloads").join(name);
        eventually(name, async || std::fs::read(&kept).ok().filter(|bytes| bytes == b"figures")).await;
    }
    assert!(!gateway.path("elsewhere").exists());
}

#[tokio::test]
async fn the_address_outlives_its_browser_until_it_is_revoked() {
    let (gateway, site, session, url) = start(Setup::USUAL).await;
    let version = send(chaperone_tests::http_client().get(url.replacen("ws", "http", 1) + "/json/version")).await.1;
    assert_eq!((&version["webSocketDebuggerUrl"], gateway.cdp_url(&session).await), (&json!(url), url.clone()));
    Client::on_first_tab(&url).await.open(&site.url("/by-client")).await;
    assert_eq!(session.ok("get url").await, site.url("/by-client"), "the tabs are shared, and outlive a client");

    Client::connect(&url).await.unwrap().ok("Browser.close", json!({})).await;
    assert_eq!(session.ok("get url").await, "about:blank");
    let mut client = Client::on_first_tab(&url).await;
    for (pid, _) in processes_using(&gateway.path("tmp")) {
        let _ = kill_process(pid, Signal::KILL);
    }
    eventually("the crash cuts the client", async || {
        client.call("Browser.getVersion", json!({})).await.is_none().then_some(())
    })
    .await;
    let mut client = Client::on_first_tab(&url).await;
    client.open(&site.url(&format!("/after-crash?from={}", url.rsplit('/').next().unwrap()))).await;

    gateway.request(Method::DELETE, &format!("/v1/sessions/{}/cdp", session.id), AGENT_TOKEN).send().await.unwrap();
    assert!(client.call("Browser.getVersion", json!({})).await.is_none() && Client::connect(&url).await.is_none());
    let next = gateway.cdp_url(&session).await;
    assert_ne!(next, url);
    gateway.request(Method::DELETE, &format!("/v1/sessions/{}", session.id), OWNER_TOKEN).send().await.unwrap();
    assert!(Client::connect(&next).await.is_none(), "the owner's close is final");
    let stored = gateway.everything_stored().await;
    assert!(
        stored.contains("/after-crash")
            && [url, next].iter().all(|url| !stored.contains(url.rsplit('/').next().unwrap()))
    );
}

#[tokio::test]
async fn the_address_needs_the_capability_and_ends_with_the_policy() {
    let ((mut gateway, _site, session, url), outside) = (start(Setup::USUAL).await, Site::http("outside.test").await);
    assert_eq!(gateway.post(&format!("/v1/sessions/{}/cdp", session.id), OTHER_TOKEN, json!({})).await.0, 404);
    assert_eq!(gateway.get("/json/version", OTHER_TOKEN).await.1["code"], "capability_missing");
    assert_eq!(gateway.get("/json/version", "wrong").await.0, 401);
    assert!(Client::connect(&format!("{url}0")).await.is_none());

    let leave = json!({ "expression": format!("location = {:?}", outside.url("/")) });
    Client::on_first_tab(&url).await.call("Runtime.evaluate", leave).await;
    eventually("leaving the allowed hosts is final", async || Client::connect(&url).await.is_none().then_some(()))
        .await;
    assert_eq!(outside.connections(), 0);

    let url = gateway.get("/json/version", AGENT_TOKEN).await.1["webSocketDebuggerUrl"].take();
    let mut client = Client::on_first_tab(url.as_str().unwrap()).await;
    gateway.configure(json!({ "agents": { "agent": { "policy": { "capabilities": ["script"] } } } }));
    eventually("the reload cuts it", async || {
        client.call("Browser.getVersion", json!({})).await.is_none().then_some(())
    })
    .await;
    assert!(Client::connect(url.as_str().unwrap()).await.is_none());
}
