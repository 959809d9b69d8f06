use std::process::{Command, Stdio};

use chaperone_tests::{
    Gateway, Setup, Site, chromium::Chromium, eventually, gateway::AGENT_TOKEN, process::Running, site::Page,
};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{assert_absent, everything_seen};

const SAVES_TOKEN: &str = "<script>
    const opening = indexedDB.open('auth', 3); opening.onupgradeneeded = () => opening.result.createObjectStore('users', {keyPath: 'id'})
      .put({id: 7, accessToken: 'PLANTED-' + 'database', since: new Date(5), bytes: new Uint8Array([9])});
    opening.onsuccess = () => location = '/home'</script>";
const SHOWS_TOKEN: &str = "<body><script>indexedDB.open('auth').onsuccess = ({target}) => target.result.transaction('users').objectStore('users').get(7)
    .onsuccess = ({target: {result: it}}) => document.body.append(`Version ${target.result.version}: ${+it.since} ${it.bytes[0]} ${it.accessToken}`)</script>";

fn with_cookie(cookie: &str, body: &str) -> Page {
    Page { headers: vec![("set-cookie", cookie.into())], body: body.into(), ..Page::default() }
}

#[tokio::test]
async fn the_owner_signs_in_through_a_provider_and_only_the_sites_own_state_is_kept() {
    let (site, provider) = (Site::http("site.test").await, Site::http("provider.test").await);
    let done = site.serve("/done", with_cookie("sid=PLANTED-cookie; HttpOnly", SAVES_TOKEN));
    provider.serve(
        "/check",
        with_cookie("sso=PLANTED-provider", &format!("<script>opener.location = '{done}'; close()</script>")),
    );
    let form = provider.page(
        "/",
        "<form method=post action=/check><input type=password name=p style='width: 400px; height: 200px'></form>",
    );
    let start = site.page(
        "/",
        &format!("<button style='width: 400px; height: 200px' onclick=\"window.open('{form}')\">Sign in</button>"),
    );
    let gateway = Gateway::start(json!({ "allow_domains": ["site.test", "provider.test"] })).await;

    let mut owner = Chromium::in_console(&gateway).await;
    owner.click("#tab-logins").await;
    owner.type_into("#new-url", &start).await;
    owner.click("#add").await;
    for page in ["site.test", "provider.test"] {
        owner.live_shows(page).await;
        chaperone_tests::grace().await;
        owner.live_click(100.0, 100.0).await;
    }
    owner.live_paste("PLANTED-password").await;
    owner.press("Enter").await;
    owner.live_shows("/home").await;
    assert!(provider.received().iter().any(|it| it.body == "p=PLANTED-password"));
    owner.click("#save").await;
    owner.click("[id='access-site.test-agent']").await;
    owner.until_text("Revoke").await;

    let session = gateway.session_with(json!({ "login": "site.test" })).await;
    for site in [&provider, &site] {
        session.ok(&format!("open {}", site.page("/show", SHOWS_TOKEN))).await;
    }
    session.ok("wait --text 'Version 3: 5 9 [redacted]'").await;
    let cookies = |site: &Site| site.received().into_iter().find(|it| it.path == "/show").unwrap().cookies;
    assert_eq!([cookies(&site), cookies(&provider)], ["sid=PLANTED-cookie", ""]);
    assert_absent(&["PLANTED-c", "PLANTED-d", "PLANTED-p"], &everything_seen(&gateway, &session).await);
    assert_eq!(gateway.approvals().await.len(), 0, "the owner approves nothing of their own");
}

#[tokio::test]
async fn a_window_needs_a_display_and_stands_behind_the_same_guard() {
    let (site, out) = (Site::http("site.test").await, Site::http("out.test").await);
    let mut gateway = Setup::USUAL.unstarted(json!({})).await;
    gateway.environment.extend([("DISPLAY", String::new()), ("WAYLAND_DISPLAY", String::new())]);
    gateway.restart().await;
    assert!(
        gateway.post("/v1/sessions", AGENT_TOKEN, json!({ "headed": true })).await.1["detail"]
            .as_str()
            .unwrap()
            .contains("xvfb-run")
    );

    let number = gateway.path("display");
    let _display = Running::spawn(
        Command::new("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp"])
            .stdout(std::fs::File::create(&number).unwrap())
            .stderr(Stdio::null()),
    );
    let number =
        eventually("Xvfb starts", async || std::fs::read_to_string(&number).ok().filter(|it| it.ends_with('\n'))).await;
    gateway.environment.push(("DISPLAY", format!(":{}", number.trim())));
    gateway.restart().await;
    let html = format!(
        "<img src={}><form method=post action=/order><button>Buy</button></form><script>document.title = navigator.userAgent</script>",
        out.url("/")
    );
    let url = site.serve("/", with_cookie("sid=signed-in-1", &html));
    let session = gateway.session_with(json!({ "headed": true })).await;
    assert!(!session.ok(&format!("open {url}")).await.contains("Headless"));
    session.held("click button").await;
    assert_eq!((out.connections(), site.writes().len()), (0, 0));

    let mut add = tokio::process::Command::from(gateway.command(&["login", "add", &url]))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut said = BufReader::new(add.stdout.take().unwrap()).lines();
    assert!(said.next_line().await.unwrap().unwrap().contains("in the window"));
    add.stdin.as_mut().unwrap().write_all(b"\n").await.unwrap();
    assert!(said.next_line().await.unwrap().unwrap().starts_with("site.test: ") && add.wait().await.unwrap().success());
}
