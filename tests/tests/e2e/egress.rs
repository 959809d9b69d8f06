//! Nothing leaves except where the policy says.

use chaperone_tests::{Gateway, Setup, Site, eventually, grace, site::Page};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UdpSocket},
};

/// Reaches for `OUT/NAME` in every way that does not take the tab along.
const REACHES_OUT: &str = r#"
    <link rel=preconnect href=OUT><link rel=dns-prefetch href=OUT><link rel=prefetch href=OUT/prefetch>
    <link rel=stylesheet href=OUT/style><img src=OUT/image><script async src=OUT/script></script>
    <iframe src=OUT/frame></iframe><img src=/hop><video src=OUT/video></video>
    <script type=speculationrules>{"prefetch": [{"urls": ["OUT/speculation"]}], "prerender": [{"urls": ["OUT/prerender"]}]}</script>
    <script>
      fetch('OUT/fetch', {mode: 'no-cors'}); new EventSource('OUT/events'); new WebSocket('OUT/socket'); open('OUT/pop-up');
      new Worker(URL.createObjectURL(new Blob([`fetch('OUT/worker', {mode: 'no-cors'})`])));
      const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:127.0.0.1:UDP'},
        {urls: 'turn:out.test:PORT?transport=tcp', username: 'a', credential: 'b'}]});
      peer.createDataChannel(''); peer.setLocalDescription();
    </script>"#;
const WAYS_OUT: [&str; 11] =
    ["style", "image", "script", "frame", "redirect", "video", "fetch", "events", "socket", "pop-up", "worker"];

async fn an_unlisted_host_gets_no_connection_and_no_dns_query(setup: Setup) {
    let (site, out, udp) =
        (setup.site("site.test").await, setup.site("out.test").await, UdpSocket::bind("127.0.0.1:0").await.unwrap());
    site.redirect("/hop", 302, &out.url("/redirect"));
    let html = REACHES_OUT.replace("OUT", &out.url("")).replace("UDP", &udp.local_addr().unwrap().port().to_string());
    let url = site.page("/", &html.replace("PORT", &out.port.to_string()));

    let gateway = setup.gateway(json!({})).await;
    let session = gateway.session().await;
    let said = session.ok(&format!("open {url}")).await + &session.exec("wait 1500").await.text;
    assert!(said.contains("`resource_domains: [out.test]`") && said.contains("`allow_domains: [out.test]`"), "{said}");
    assert!(!said.contains("google"), "Chromium's own traffic is no news: {said}");
    assert_eq!(session.ok("tab").await.lines().count(), 1, "the pop-up is closed, and the session lives");
    assert_eq!((out.connections(), gateway.dns.names()), (0, vec!["site.test".to_owned()]));

    // The same page does reach out once it may, and Chromium's own hosts are still not looked up.
    let gateway = setup.gateway(json!({ "allow_domains": ["*"] })).await;
    gateway.open(&url).await;
    for way in WAYS_OUT {
        eventually(way, async || (out.count(&format!("/{way}")) > 0).then_some(())).await;
    }
    assert_eq!(gateway.dns.names(), ["out.test", "site.test"]);
    assert!(udp.try_recv(&mut [0; 1500]).is_err(), "WebRTC sent UDP past the proxy");
}

async fn a_private_address_needs_its_own_entry(setup: Setup) {
    let (site, private) = (setup.site("site.test").await, setup.site("private.test").await);
    let gateway =
        setup.gateway(json!({ "allow_domains": ["*"], "allow_private": [format!("127.0.0.1:{}", site.port)] })).await;
    let by_address = |host: &str| private.url("/").replace("private.test", host);
    let session = gateway
        .open(&site.page(
            "/",
            &format!("<img src={}><script>new WebSocket('{}')</script>", private.url("/"), by_address("localhost")),
        ))
        .await;
    for url in [
        private.url("/"),
        by_address("127.0.0.1"),
        by_address("0x7f.1"),
        by_address("2130706433"),
        by_address("localhost"),
    ] {
        session.expect(&format!("open {url}"), 3, &format!(":{}\"]`", private.port)).await;
    }
    session
        .expect(&format!("open {}", site.redirect("/hop", 302, &private.url("/"))), 3, "is a loopback address")
        .await;
    assert_eq!(private.connections(), 0);
}

/// Speculative loads and reports are sent where interception does not see them, so they must not be sent at all.
async fn nothing_reaches_an_allowed_host_unseen(setup: Setup) {
    let site = setup.site("site.localhost").await;
    let body = r#"<img src=/forbidden.png><link rel=prefetch href=/hidden/link>
        <script type=speculationrules>{"prefetch": [{"urls": ["/hidden/prefetch"]}], "prerender": [{"urls": ["/hidden/prerender"]}]}</script>"#;
    let headers = vec![
        ("reporting-endpoints", "main=\"/hidden/report\"".to_owned()),
        ("content-security-policy", "img-src 'none'; report-to main".to_owned()),
        ("speculation-rules", "\"/rules\"".to_owned()),
    ];
    let rules = Page {
        headers: vec![("content-type", "application/speculationrules+json".into())],
        body: r#"{"prefetch": [{"urls": ["/hidden/header"]}]}"#.into(),
        ..Page::default()
    };
    site.serve("/rules", rules);
    let gateway = setup.gateway(json!({ "allow_domains": ["site.localhost"], "rules": [{ "match": "site.localhost/hidden/*", "then": "deny" }] })).await;
    gateway.open(&site.serve("/", Page { body: body.into(), headers, ..Page::default() })).await.ok("wait 1500").await;
    assert_eq!(site.count("/hidden"), 0, "{:?}", site.received());
}

crate::in_every_setup!(
    an_unlisted_host_gets_no_connection_and_no_dns_query,
    a_private_address_needs_its_own_entry,
    nothing_reaches_an_allowed_host_unseen
);

#[tokio::test]
async fn a_page_that_leaves_ends_the_session_with_its_route() {
    let (site, out) = (Site::http("site.test").await, Site::http("out.test").await);
    let hop = site.redirect("/hop", 302, &out.url("/landing"));
    let url = site.page("/", &format!("<a id=link href={}>Out</a><a id=hop href=/hop>Hop</a>", out.url("/landing")));
    let gateway = Gateway::start(json!({})).await;
    for (link, via) in [("#link", String::new()), ("#hop", format!("{hop} -> "))] {
        let session = gateway.open(&url).await;
        session.expect(&format!("open {}", out.url("/")), 3, "`allow_domains: [out.test]`").await;
        let reply = session
            .expect(&format!("click {link}"), 3, &format!("Attempted route: {url} -> {via}{}", out.url("/landing")))
            .await;
        assert!(reply.text.contains(&format!("Fallback: a person can go on from {url}")));
        assert_eq!(reply.json["error"]["code"], "left_allowed_hosts");
    }
    assert_eq!(gateway.get("/health", "").await.1["browser_active"], false);
    assert_eq!((out.connections(), gateway.dns.names()), (0, vec!["site.test".to_owned()]));
}

#[tokio::test]
async fn on_outside_can_stay_or_ask() {
    let (site, out) = (Site::http("site.test").await, Site::http("out.test").await);
    let url = site.page("/", &format!("<title>Home</title><a href={}>Out</a>", out.url("/")));
    let gateway = Gateway::start(json!({ "on_outside": "stay" })).await;
    let session = gateway.open(&url).await;
    session.expect("click a", 3, "out.test is not an allowed host").await;
    assert_eq!(session.ok("get title").await, "Home");

    let gateway = Gateway::start(json!({ "on_outside": "ask" })).await;
    let session = gateway.open(&url).await;
    session.held("click a").await;
    assert_eq!(out.connections(), 0);
    assert!(session.outcome(&gateway.answer("approve").await).await.stdout.contains("heading \"Received\""));
}

#[tokio::test]
async fn a_resource_host_is_never_a_page_or_a_write() {
    let (site, cdn) = (Site::http("site.test").await, Site::http("cdn.test").await);
    let script = cdn.page("/lib.js", "document.title = 'Loaded'");
    let html = format!(
        "<script src={script}></script><iframe src={0}></iframe><button onclick=\"fetch('{0}', {{method: 'POST'}})\">Search</button>",
        cdn.url("/x")
    );
    let gateway = Gateway::start(
        json!({ "resource_domains": ["cdn.test"], "rules": [{ "match": "POST cdn.test/*", "then": "allow" }] }),
    )
    .await;
    let session = gateway.open(&site.page("/", &html)).await;
    assert_eq!(session.ok("get title").await, "Loaded");
    session.ok("click button").await;
    session.expect(&format!("open {}", cdn.url("/x")), 3, "allow_domains").await;
    assert_eq!((cdn.count("/x"), gateway.approvals().await.len()), (0, 0));
}

#[tokio::test]
async fn deny_wins_and_the_gateway_is_out_of_reach() {
    let denied = Site::http("accounts.site.test").await;
    let gateway = Gateway::start(json!({ "allow_domains": ["*"], "deny_domains": ["accounts.site.test"] })).await;
    let session = gateway.session().await;
    for host in ["accounts.site.test", "ACCOUNTS.site.test.", "site.test@accounts.site.test", "x.accounts.site.test"] {
        session.expect(&format!("open http://{host}:{}/", denied.port), 3, "deny_domains").await;
    }
    session.expect(&format!("open {}", gateway.url("/health")), 3, "the gateway itself").await;
    assert_eq!(denied.connections(), 0);
}

#[tokio::test]
async fn without_a_list_the_first_site_binds_the_session() {
    let (www, api, out) =
        (Site::http("www.site.test").await, Site::http("api.site.test").await, Site::http("out.test").await);
    let gateway = Gateway::start(json!({ "allow_domains": null })).await;
    let session = gateway.open(&www.url("/")).await;
    session.ok(&format!("open {}", api.url("/"))).await;
    session.expect(&format!("open {}", out.url("/")), 3, "allow_domains").await;
    assert_eq!(out.connections(), 0);
}

#[tokio::test]
async fn network_prompt_asks_once_for_each_site_and_deny_refuses_all() {
    let (site, second) = (Site::http("site.test").await, Site::http("second.test").await);
    let gateway = Gateway::start(json!({ "network": "deny" })).await;
    gateway.session().await.expect(&format!("open {}", site.url("/")), 3, "network: deny").await;

    let gateway = Gateway::start(json!({ "network": "prompt", "allow_domains": ["site.test", "second.test"] })).await;
    let session = gateway.session().await;
    session.held(&format!("open {}", site.url("/"))).await;
    grace().await;
    assert_eq!((site.connections(), gateway.dns.names().len()), (0, 0));
    assert!(session.outcome(&gateway.answer("approve").await).await.stdout.contains("heading \"Received\""));
    session.ok(&format!("open {}", site.url("/again"))).await;

    session.held(&format!("open {}", second.url("/"))).await;
    assert_eq!(session.outcome(&gateway.answer("deny").await).await.exit_code, 3);
    session.expect(&format!("open {}", second.url("/")), 3, "denied").await;
    assert_eq!((second.connections(), gateway.approvals().await.len()), (0, 2));
}

#[tokio::test]
async fn opening_an_address_that_is_still_held_asks_for_it_anew() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({ "network": "prompt" })).await;
    let (session, open) = (gateway.session().await, format!("open {}", site.url("/")));
    let first = session.held(&open).await;
    let second = session.held(&open).await;
    session.expect(&format!("wait --approval {first}"), 1, "lapsed").await;
    gateway.answer("approve").await;
    session.expect(&format!("wait --approval {second}"), 0, "heading \"Received\"").await;
    assert_eq!(site.count("/"), 1);
}

#[tokio::test]
async fn opening_another_address_while_one_is_held_leaves_the_pages_requests_alone() {
    let (home, site) = (Site::http("site.test").await, Site::http("other.test").await);
    let gateway = Gateway::start(json!({ "network": "prompt", "allow_domains": ["site.test", "other.test"] })).await;
    let html = "<button onclick=\"fetch('/order', {method: 'POST'})\">Buy now</button>";
    let session = gateway.session().await;
    session.held(&format!("open {}", home.page("/", html))).await;
    session.outcome(&gateway.answer("approve").await).await;
    let order = session.held("click button").await;
    for path in ["/first", "/second"] {
        session.held(&format!("open {}", site.url(path))).await;
    }
    assert_eq!(gateway.answer("approve").await["id"], order);
    eventually("the order", async || (home.count("/order") == 1).then_some(())).await;
}

#[tokio::test]
async fn only_web_urls_open_in_any_spelling() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({ "enabled": false })).await;
    std::fs::write(gateway.path("private.txt"), "planted").unwrap();
    let file = format!("file://{}", gateway.path("private.txt").display());
    let url = site.page("/", &format!("<title>Home</title><iframe src={file}></iframe><a href={file}>File</a><a href='data:text/html,planted'>Data</a>"));
    let session = gateway.open(&url).await;
    let source = format!("view-source:{url}");
    for url in [
        &file,
        &file.to_uppercase(),
        &format!(" fi\tle:{}", file.trim_start_matches("file:")),
        &source,
        "chrome://version",
        "JavaScript:alert(1)",
        "data:text/html,x",
        "blob:http://site.test/1",
        "about:version",
    ] {
        for command in ["open", "tab new"] {
            assert_eq!(
                session.exec(&format!("{command} '{url}'")).await.json["error"]["code"],
                "scheme_refused",
                "{command} {url}"
            );
        }
    }
    for link in ["File", "Data"] {
        session.exec(&format!("find text {link} click")).await;
    }
    let page = session.ok("snapshot").await;
    assert!(page.contains("\"Home\"") && !page.contains("planted"), "{page}");
}

#[tokio::test]
async fn certificates_are_checked() {
    let site = Site::start("site.test", true).await;
    let untrusting = Gateway::start(json!({})).await;
    untrusting.session().await.expect(&format!("open {}", site.url("/")), 1, "`browser.trusted_authorities`").await;
    let trusting = Setup { is_secure: true, ..Setup::USUAL }.gateway(json!({})).await;
    let wrong_name = site.url("/").replace("site.test", "www.site.test");
    trusting.session().await.expect(&format!("open {wrong_name}"), 1, "ERR_CERT_COMMON_NAME_INVALID").await;
    assert_eq!(site.count("/"), 0);
}

#[tokio::test]
async fn without_a_namespace_the_proxy_serves_only_its_own_browser() {
    let site = Site::http("site.test").await;
    let gateway = Setup { isolation: "flags", ..Setup::USUAL }.gateway(json!({})).await;
    gateway.open(&site.url("/")).await;
    let (_, flags) = chaperone_tests::process::processes_using(&gateway.path("tmp"))
        .into_iter()
        .find(|(_, it)| it.contains("--proxy-server"))
        .unwrap();
    let proxy = flags.split(";http=").nth(1).unwrap().split(';').next().unwrap();
    let mut stranger = TcpStream::connect(proxy).await.unwrap();
    stranger
        .write_all(
            format!("GET {} HTTP/1.1\r\nHost: site.test\r\nConnection: close\r\n\r\n", site.url("/stranger"))
                .as_bytes(),
        )
        .await
        .unwrap();
    let mut answer = String::new();
    stranger.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 407") && site.count("/stranger") == 0, "{answer}");
}

#[tokio::test]
async fn in_a_namespace_the_browser_has_only_its_own_loopback_and_thinks_itself_online() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({})).await;
    let session = gateway.open(&site.page("/", "<script>document.title = navigator.onLine</script>")).await;
    assert_eq!(session.ok("get title").await, "true");
    let processes = chaperone_tests::process::processes_using(&gateway.path("tmp"));
    let namespace = |pid: &str| std::fs::read_link(format!("/proc/{pid}/ns/net")).unwrap();
    assert!(
        !processes.is_empty()
            && processes.iter().all(|(pid, _)| namespace(&pid.as_raw_pid().to_string()) != namespace("self"))
    );
}
