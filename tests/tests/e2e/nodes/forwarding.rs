use chaperone_tests::{
    Site,
    chromium::Chromium,
    devtools::Client,
    eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN, OWNER_TOKEN, send},
    https,
    mcp::Mcp,
    nodes, root,
};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::exec;
use crate::console::shop;

#[tokio::test]
async fn any_node_serves_a_session_by_id_by_name_over_mcp_and_over_devtools() {
    let agent = json!({ "agents": { "agent": { "policy": { "capabilities": ["cdp"] } } } });
    let ((_site, url), (_postgres, [a, b, c])) = tokio::join!(shop(), nodes::start(agent));
    let session = a.open(&url).await;
    assert_eq!(b.joining(&session).ok("get title").await, "Checkout");
    assert_eq!(exec(&c, &session.id, "get title").await["stdout"], "Checkout");
    let path = format!("/v1/sessions/{}/exec", session.id);
    for (token, status) in [(OTHER_TOKEN, 404), (OWNER_TOKEN, 403), ("wrong", 401)] {
        assert_eq!(b.post(&path, token, json!({ "cmd": "get title" })).await.0, status);
    }
    for (header, foreign) in [("host", "foreign.test"), ("origin", "http://foreign.test")] {
        let claims_to_be_a_node =
            b.request(Method::POST, &path, AGENT_TOKEN).header("x-chaperone-arrival", "guess 1 http://foreign.test/");
        assert_eq!(send(claims_to_be_a_node.header(header, foreign)).await.1["code"], "foreign_origin");
    }

    let address = b.cdp_url(&session).await;
    assert!(address.starts_with(&format!("ws://127.0.0.1:{}/", b.port)), "{address}");
    let mut client = Client::on_first_tab(&address).await;
    assert_eq!(client.eval("document.title").await["value"], "Checkout");
    assert_eq!(send(c.request(Method::DELETE, &format!("/v1/sessions/{}", session.id), AGENT_TOKEN)).await.0, 204);
    eventually("the client is cut off", async || {
        client.call("Browser.getVersion", json!({})).await.is_none().then_some(())
    })
    .await;
    assert_eq!(b.post(&path, AGENT_TOKEN, json!({ "cmd": "get title" })).await.0, 404);

    // Three first commands at once share one session.
    join_all([&a, &b, &c].map(|node| exec(node, "shared", "get url")))
        .await
        .iter()
        .for_each(|reply| assert_eq!(reply["exit_code"], 0, "{reply}"));
    assert_eq!(join_all([&a, &b, &c].map(|node| node.metric("sessions"))).await.iter().sum::<f64>(), 1.0);
    Mcp::over_http(&a).await.ok("browser_navigate", json!({ "url": url, "session": "shared" })).await;
    for node in [&a, &b, &c] {
        let title =
            Mcp::over_http(node).await.ok("browser_exec", json!({ "cmd": "get title", "session": "shared" })).await;
        assert!(title.ends_with("Checkout"), "{title}");
        assert_eq!(node.cli(&["get", "title", "--session", "shared"]).await.1.trim(), "Checkout");
    }
    assert!(c.metric("forwarded_requests_total{outcome=\"answered\"}").await >= 2.0);
}

#[tokio::test]
async fn a_full_node_passes_new_sessions_on_and_an_agents_limits_count_every_node() {
    let limits =
        json!({ "browser": { "max_sessions": 1 }, "agents": { "agent": { "max_sessions": 2, "profiles": true } } });
    let (_postgres, [a, b, c]) = nodes::start(limits).await;
    let first = a.session_with(json!({ "profile": "work" })).await;
    assert_eq!(b.post("/v1/sessions", AGENT_TOKEN, json!({ "profile": "work" })).await.1["code"], "profile_in_use");
    let start = async || a.post("/v1/sessions", AGENT_TOKEN, json!({})).await;
    eventually("another node takes the session", async || (start().await.0 == 200).then_some(())).await;
    assert_eq!(a.metric("sessions").await, 1.0);
    let idle = if b.metric("sessions").await == 0.0 { &b } else { &c };
    let (status, refusal) = idle.post("/v1/sessions", AGENT_TOKEN, json!({})).await;
    assert!(status == 429 && refusal["detail"].as_str().unwrap().contains("`agents.agent.max_sessions`"), "{refusal}");
    first.ok("close").await;
    let reopen = async || idle.post("/v1/sessions", AGENT_TOKEN, json!({ "profile": "work" })).await;
    eventually("the profile is free", async || (reopen().await.0 == 200).then_some(())).await;
}

#[tokio::test]
async fn the_console_of_one_node_lists_takes_over_and_shows_live_a_session_of_another() {
    let (site, (_postgres, [a, b])) = tokio::join!(Site::http("site.test"), nodes::start(json!({})));
    let page = "<body style='margin: 0'><button style='width: 200px; height: 200px' onclick=\"fetch('/pressed')\">Press</button>";
    let (session, mut owner) = (a.open(&site.page("/", page)).await, Chromium::in_console(&b).await);
    owner.open(&b.url("/console/sessions")).await;
    owner.click(&format!("#session-{}", session.id)).await;
    owner.click("#take-over").await;
    owner.live_shows("site.test").await;
    owner.live_click(50.0, 50.0).await;
    eventually("the click arrives", async || (site.count("/pressed") == 1).then_some(())).await;
    session.expect("snapshot", 3, "the owner has this session").await;
    owner.click("#hand-back").await;
    owner.until_text("Take over").await;
    b.joining(&session).expect("snapshot", 0, "The owner has used this session").await;
    assert_eq!(owner.eval("location.port").await, b.port.to_string());
}

#[tokio::test]
async fn an_agents_sidecar_runs_on_one_node_whichever_is_called() {
    let (_postgres, mut nodes) = nodes::unstarted::<2>(json!({})).await;
    for node in &mut nodes {
        let server =
            json!({ "command": "node", "args": [root().join("tests/clients/sidecar.mjs"), node.path("calls")] });
        node.configure(
            json!({ "mcp": { "servers": { "tidy": server } }, "agents": { "agent": { "mcp_servers": ["tidy"] } } }),
        );
        node.restart().await;
    }
    let [a, b] = &nodes;
    let process = Mcp::over_http(a).await.ok("mcp__tidy__id", json!({})).await;
    assert_eq!(Mcp::over_http(b).await.ok("mcp__tidy__id", json!({})).await, process);
    assert_eq!(Mcp::over_stdio(b).await.ok("mcp__tidy__id", json!({})).await, process);
}

#[tokio::test]
async fn nodes_with_tls_trust_only_the_certificate_that_the_other_has_published() {
    let (postgres, mut nodes) =
        nodes::unstarted::<2>(json!({ "tls": { "certificate": "certificate.pem", "key": "key.pem" } })).await;
    for node in &mut nodes {
        https::certify(&node.path(""));
        node.restart().await;
    }
    let [a, b] = &nodes;
    let session = a.session().await;
    assert_eq!(b.joining(&session).ok("get url").await, "about:blank");
    assert!(postgres.query("SELECT url FROM nodes").await.iter().all(|url| url.starts_with("https://")));

    postgres
        .query(
            r#"CREATE FUNCTION misstate() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN NEW.status = '{"certificate": "another"}'; RETURN NEW; END $$;
               CREATE TRIGGER misstate BEFORE UPDATE ON nodes FOR EACH ROW EXECUTE FUNCTION misstate()"#,
        )
        .await;
    let path = format!("/v1/sessions/{}/exec", session.id);
    let call = async || b.post(&path, AGENT_TOKEN, json!({ "cmd": "get url" })).await.1;
    eventually("the node is refused", async || (call().await["code"] == "node_unreachable").then_some(())).await;
    assert!(b.log().contains("invalid peer certificate"), "{}", b.log());
}
