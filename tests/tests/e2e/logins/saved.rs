use chaperone_tests::{
    Gateway, Site, eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN},
    site::Page,
};
use serde_json::json;

use super::{assert_absent, assert_no_red, everything_seen};

const ECHO: &str = "<body style='color: red; font-size: 24px'><script>
    const all = [document.cookie.split('=')[1], localStorage.token];
    document.body.append(all.flatMap(it => [it, btoa(it), encodeURIComponent(it)]).join(' ')); console.log(...all);
    document.body.dataset.token = localStorage.token; history.replaceState(0, '', '/echo/' + localStorage.token)</script>";

/// A gateway on which the agent has been granted the login `shop`.
async fn with_login(policy: serde_json::Value, more: &[&str]) -> (Gateway, Site) {
    let (gateway, site) = (Gateway::start(policy).await, Site::http("site.test").await);
    let cookie = |domain, value| json!({ "name": "sid", "value": value, "domain": domain, "path": "/", "expires": -1 });
    let storage =
        json!([{ "origin": site.url(""), "localStorage": [{ "name": "token", "value": "PLANTED-storage" }] }]);
    let state = json!({ "cookies": [cookie("site.test", "PLANTED-cookie"), cookie("other.test", "PLANTED-foreign")], "origins": storage });
    let file = gateway.path("state.json");
    std::fs::write(&file, format!("\u{feff}{state}")).unwrap();
    let import = ["login", "import", "shop", file.to_str().unwrap()];
    assert!(gateway.cli(&import).await.1.contains("2 sites (other.test, site.test)"));
    assert_eq!(gateway.cli(&[&import, ["--url", &site.url("/")].as_slice(), more].concat()).await.0, 0);
    assert!(gateway.cli(&["login", "grant", "shop", "agent"]).await.1.contains("granted to agent"));
    (gateway, site)
}

fn last_cookies(site: &Site) -> String {
    site.received().pop().unwrap().cookies
}

#[tokio::test]
async fn a_granted_agent_works_signed_in_and_sees_no_secret() {
    let (mut gateway, site) = with_login(json!({}), &[]).await;
    gateway.restart().await;
    assert_eq!(
        gateway.post("/v1/sessions", OTHER_TOKEN, json!({ "login": "shop" })).await.1["code"],
        "login_not_granted"
    );
    let plain = gateway.open(&site.url("/")).await;
    assert!(last_cookies(&site).is_empty() && plain.ok("logins").await.ends_with("--login shop"));
    plain.expect(&format!("open {} --login shop", site.url("/")), 2, "`close` this one first").await;

    let session = gateway.session_with(json!({ "login": "shop" })).await;
    let opened = session.ok(&format!("open {}", site.page("/", ECHO))).await;
    assert_eq!(last_cookies(&site), "sid=PLANTED-cookie");
    assert_no_red(&gateway, &session).await;
    assert_eq!(session.ok("get count [data-token^=PLA]").await, "0");
    let seen = opened + &everything_seen(&gateway, &session).await;
    assert!(seen.contains("[redacted] [redacted]"));
    assert_absent(&["PLANTED", "UExBTlRF"], &seen);
}

#[tokio::test]
async fn what_the_site_rotates_is_hidden_and_saved_back() {
    let (mut gateway, site) = with_login(json!({}), &[]).await;
    let body = format!("<script>localStorage.token = 'ROTATED-' + 'storage'</script>{ECHO}");
    let rotate = site.serve(
        "/rotate",
        Page { headers: vec![("set-cookie", "sid=ROTATED-cookie".into())], body: body.into(), ..Page::default() },
    );
    let session = gateway.session_with(json!({ "login": "shop" })).await;
    let seen = session.ok(&format!("open {rotate}")).await + &everything_seen(&gateway, &session).await;
    assert_absent(&["ROTATED"], &seen);

    gateway.stop(rustix::process::Signal::KILL);
    gateway.restart().await;
    let report = site.page("/report", "<script>fetch('/stored/' + localStorage.token)</script>");
    assert_eq!(gateway.cli(&["open", &report, "--login", "shop"]).await.0, 0);
    eventually("the page reports", async || (site.count("/stored/ROTATED-storage") == 1).then_some(())).await;
    assert_eq!(last_cookies(&site), "sid=ROTATED-cookie");
}

#[tokio::test]
async fn revoking_ends_the_sessions_that_use_it() {
    let (gateway, _site) = with_login(json!({}), &[]).await;
    let (signed_in, plain) = (gateway.session_with(json!({ "login": "shop" })).await, gateway.session().await);
    assert!(gateway.cli(&["login", "revoke", "shop"]).await.1.contains("No login is saved"));
    signed_in.expect("snapshot", 1, "the login shop was revoked").await;
    plain.ok("snapshot").await;
    assert_eq!(gateway.post("/v1/sessions", AGENT_TOKEN, json!({ "login": "shop" })).await.0, 403);
}

#[tokio::test]
async fn an_expired_login_tells_the_agent_and_asks_the_owner_once() {
    let (gateway, site) = with_login(json!({}), &["--expires", "1ms"]).await;
    for _ in 0..2 {
        let (code, said) = gateway.cli(&["open", &site.url("/"), "--login", "shop"]).await;
        assert!(code == 3 && said.contains("has expired"), "{said}");
    }
    let [asked] = &gateway.approvals().await[..] else { panic!("the owner is asked once") };
    assert!(asked["action"].as_str().unwrap().contains("--name shop --expires") && site.connections() == 0);

    let file = gateway.path("state.json");
    assert_eq!(gateway.cli(&["login", "import", "shop", file.to_str().unwrap(), "--url", &site.url("/")]).await.0, 0);
    let is_renewed = async || gateway.approvals().await[0]["outcome"]["summary"] == "the login was renewed";
    eventually("renewing settles the prompt", async || is_renewed().await.then_some(())).await;
}

#[tokio::test]
async fn a_wrong_key_is_named_and_destroys_nothing() {
    let (mut gateway, _site) = with_login(json!({}), &[]).await;
    gateway.environment.push(("LOGIN_KEY", "ab".repeat(32)));
    gateway.configure(json!({ "login_key_env": "LOGIN_KEY" }));
    gateway.restart().await;
    let (_, refusal) = gateway.post("/v1/sessions", AGENT_TOKEN, json!({ "login": "shop" })).await;
    assert!(refusal["detail"].as_str().unwrap().contains("saved under another key"), "{refusal}");
    gateway.configure(json!({ "login_key_env": null }));
    gateway.restart().await;
    gateway.session_with(json!({ "login": "shop" })).await;
}

#[tokio::test]
async fn a_login_never_meets_a_capability_that_could_read_it() {
    let (mut gateway, _site) = with_login(json!({}), &[]).await;
    let session = gateway.session_with(json!({ "login": "shop" })).await;
    gateway.configure(json!({ "agents": { "agent": { "policy": { "capabilities": ["storage"] } } } }));
    let reply = eventually("the policy reloads", async || {
        Some(session.exec("cookies").await).filter(|it| it.json["error"]["code"] != "capability_missing")
    })
    .await;
    assert_eq!(reply.json["error"]["code"], "capability_conflict", "{}", reply.text);
    assert_eq!(
        gateway.post("/v1/sessions", AGENT_TOKEN, json!({ "login": "shop" })).await.1["code"],
        "capability_conflict"
    );
    gateway.session().await.expect("handoff please", 3, "`storage`").await;
}

#[tokio::test]
async fn without_a_list_a_signed_in_agent_needs_approval_for_each_other_site() {
    for allow_domains in [json!(null), json!(["*"])] {
        let (gateway, site) = with_login(json!({ "allow_domains": allow_domains }), &[]).await;
        let elsewhere = Site::http("elsewhere.test").await;
        gateway.session_with(json!({ "login": "shop" })).await.ok(&format!("open {}", site.url("/"))).await;
        gateway.session().await.held(&format!("open {}", elsewhere.url("/?carried=off"))).await;
        assert_eq!(elsewhere.connections(), 0);
    }
}
