//! Who gets into the console, and who can act in it.

use std::process::Stdio;

use chaperone_audit::Database;
use chaperone_tests::{
    Gateway, Setup,
    chromium::Chromium,
    eventually,
    gateway::{AGENT_TOKEN, OWNER_TOKEN, send},
    http_client,
    process::Running,
};
use reqwest::Method;
use serde_json::json;

use super::{Console, shop};

async fn printed_link(gateway: &Gateway) -> String {
    let is_link = |word: &&str| word.contains("/console/sign-in#");
    eventually("`serve` prints a link", async || gateway.log().split_whitespace().find(is_link).map(str::to_owned))
        .await
}

#[tokio::test]
async fn a_link_signs_in_once_and_a_preview_does_not_use_it_up() {
    let gateway = Gateway::start(json!({})).await;
    let link = gateway.cli(&["owner", "link"]).await.1.trim().to_owned();
    assert!(!gateway.log().contains("sign-in#"), "whoever reads the log could sign in");
    let preview = http_client().get(&link).send().await.unwrap();
    assert!(preview.status() == 200 && !preview.headers().contains_key("set-cookie"));

    let attempts = futures_util::future::join_all((0..4).map(|_| Console::redeem(&link))).await;
    let [console] = &attempts.into_iter().flatten().collect::<Vec<_>>()[..] else { panic!("not exactly one got in") };
    assert_eq!(console.status("/approvals").await, 200);
    let stored = gateway.everything_stored().await;
    assert!(stored.contains("a browser signed in"));
    assert!(!stored.contains(&console.key) && !stored.contains(console.cookie.split_once('=').unwrap().1));

    assert_eq!(console.post("/sign-out", json!({})).await, 200);
    assert_eq!(console.status("/approvals").await, 401);
}

#[tokio::test]
async fn links_and_cookies_expire_and_neither_stands_for_the_other() {
    let gateway = Gateway::start(json!({})).await;
    let (link, console) = (gateway.cli(&["owner", "link"]).await.1, Console::sign_in(&gateway).await);
    let ((page, secret), (name, cookie)) =
        (link.trim().split_once('#').unwrap(), console.cookie.split_once('=').unwrap());
    assert!(Console::redeem(&format!("{page}#{cookie}")).await.is_none());
    let posing = Console { cookie: format!("{name}={secret}"), origin: console.origin.clone(), key: String::new() };
    assert_eq!(posing.status("/approvals").await, 401);

    let database = Database::open(&gateway.path("data")).await.unwrap();
    sqlx::query("UPDATE console_passes SET expires_at = '2020'").execute(&database.pool).await.unwrap();
    assert!(Console::redeem(&link).await.is_none());
    assert_eq!(console.status("/approvals").await, 401);
}

#[tokio::test]
async fn a_new_owner_token_ends_every_sign_in_and_a_restart_does_not() {
    let mut gateway = Setup::USUAL.gateway_with(json!({ "owner_token_env": null })).await;
    let console = Console::redeem(&printed_link(&gateway).await).await.unwrap();
    let token = gateway.log().split_whitespace().find(|word| word.starts_with("cho_")).unwrap().to_owned();
    gateway.restart().await;
    assert_eq!(console.status("/approvals").await, 200);
    let (_, unused) = gateway.post("/v1/console/links", &token, json!({})).await;

    // `owner reset` wants a terminal, so Python lends it one.
    let reset = gateway.command(&["owner", "reset"]);
    let mut terminal = tokio::process::Command::new("python3");
    terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]).arg(reset.get_program()).args(reset.get_args());
    std::fs::write(gateway.path("typed"), "reset\n").unwrap();
    terminal
        .env("CHAPERONE_CONFIG", gateway.path("config.yaml"))
        .stdin(std::fs::File::open(gateway.path("typed")).unwrap());
    let shown = terminal.stdout(Stdio::piped()).spawn().unwrap().wait_with_output().await.unwrap().stdout;
    assert!(String::from_utf8_lossy(&shown).contains("cho_"));

    assert_eq!(console.status("/approvals").await, 401);
    assert!(Console::redeem(unused["url"].as_str().unwrap()).await.is_none());
}

#[tokio::test]
async fn an_agent_is_given_no_link() {
    let gateway = Setup::USUAL.unstarted(json!({})).await;
    let log = std::fs::File::create(gateway.path("log")).unwrap();
    let _serving =
        Running::spawn(gateway.command(&["serve", "--background"]).stdout(log.try_clone().unwrap()).stderr(log));
    eventually("it starts", async || http_client().get(gateway.url("/health")).send().await.ok()).await;
    assert!(!gateway.log().contains("sign-in"));
    assert_eq!(gateway.post("/v1/console/links", AGENT_TOKEN, json!({})).await.0, 403);
    assert_eq!(gateway.post("/v1/console/links", OWNER_TOKEN, json!({})).await.0, 200);
}

#[tokio::test]
async fn nothing_is_shown_or_done_without_signing_in_or_from_elsewhere() {
    let ((site, url), gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let (session, console) = (gateway.open(&url).await, Console::sign_in(&gateway).await);
    let (approval, id) = (session.held("click #order").await, &session.id);
    let fill = |path: &str| path.replace("APPROVAL", &approval).replace("SESSION", id);

    let pages = "/approvals /approvals/APPROVAL /approvals/APPROVAL/picture /remembered /sessions /sessions/SESSION \
                 /sessions/SESSION/picture /trace /trace/SESSION /trace/SESSION/report /pictures/0";
    for path in pages.split(' ').map(fill) {
        let response = gateway.request(Method::GET, &format!("/console{path}"), AGENT_TOKEN).send().await.unwrap();
        assert!(response.status() == 401 && !response.headers().contains_key("set-cookie"), "{path}");
        assert_eq!(send(console.request(Method::GET, &path).header("host", "rebound.test")).await.0, 403, "{path}");
    }

    let other = Console::sign_in(&gateway).await;
    let actions = "/approvals/APPROVAL /remembered/APPROVAL/forget /sessions/SESSION/navigate /sessions/SESSION/grants/0 \
                   /sessions/SESSION/close /stop /resume /sign-out";
    for path in actions.split(' ').map(fill) {
        let post = || console.request(Method::POST, &path).json(&json!({ "answer": "approve", "go": "reload" }));
        let keyed = |key: &str| post().header("x-console-key", key);
        for (forgery, request) in [
            ("no key", post().header("origin", &console.origin)),
            ("another browser's key", keyed(&other.key).header("origin", &console.origin)),
            ("no origin", keyed(&console.key)),
            ("a foreign origin", keyed(&console.key).header("origin", site.url(""))),
            ("an opaque origin", keyed(&console.key).header("origin", "null")),
        ] {
            assert_eq!(send(request).await.0, 403, "{path} with {forgery}");
        }
        let bearer = gateway.request(Method::POST, &format!("/console{path}"), AGENT_TOKEN);
        assert_eq!(send(bearer.header("origin", &console.origin)).await.0, 401, "{path}");
    }
    assert!(!console.page(&fill("/approvals/APPROVAL")).await.contains(&console.key));
    assert!(gateway.pending().await["id"] == approval && site.writes().is_empty());

    assert_eq!(console.post(&fill("/approvals/APPROVAL"), json!({ "answer": "always" })).await, 422, "it is final");
    assert_eq!(console.post(&fill("/approvals/APPROVAL"), json!({ "answer": "approve" })).await, 200);
    assert_eq!(console.post(&fill("/approvals/APPROVAL"), json!({ "answer": "approve" })).await, 409);
    session.ok(&format!("wait --approval {approval}")).await;
    assert_eq!(site.writes(), ["POST /order"]);
}

#[tokio::test]
async fn a_browser_neither_frames_the_console_nor_runs_or_loads_what_is_slipped_into_it() {
    let ((site, _), gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let mut browser = Chromium::in_console(&gateway).await;
    let slipped = format!("<img id=slipped src='{}' onerror='window.ran = true'>", site.url("/beacon"));
    browser.eval(&format!("document.body.insertAdjacentHTML('beforeend', {slipped:?})")).await;
    browser.eval("new Promise((done) => slipped.decode().catch(() => setTimeout(done, 100)))").await;
    assert!(browser.eval("window.ran").await.is_null() && site.count("/beacon") == 0);

    // Even its own origin is refused, and only there can a page tell.
    let framed = "new Promise((done) => document.body.append(Object.assign(document.createElement('iframe'),
        {src: '/console/approvals', onload: (event) => done(event.target.contentDocument?.title ?? 'refused')})))";
    browser.open(&gateway.url("/health")).await;
    assert_eq!(browser.eval(framed).await, "refused");
}
