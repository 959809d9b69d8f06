//! A person signs in to WordPress once, and a granted agent works in its admin.

use std::process::Stdio;

use chaperone_tests::{Gateway, app::App, chromium::Chromium, gateway::OTHER_TOKEN, grace, shop::policy};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

#[tokio::test]
async fn a_login_made_in_the_live_view_opens_the_admin_after_a_restart() {
    let blog = App::start("wordpress").await;
    let mut gateway = Gateway::start(policy(&blog)).await;
    let add = gateway.command(&["login", "add", &blog.url("/wp-login.php"), "--name", "blog", "--live"]);
    let mut add = tokio::process::Command::from(add).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut said = BufReader::new(add.stdout.take().unwrap()).lines();
    said.next_line().await.unwrap();

    let mut person = Chromium::start().await;
    person.open(said.next_line().await.unwrap().unwrap().trim()).await;
    person.click("#sign-in button").await;
    person.live_shows("wp-login").await;
    // The page moves the focus to its first field a moment after it loads.
    grace().await;
    person.click("#live-keyboard").await;
    person.live_type("admin").await;
    person.press("Tab").await;
    person.live_paste("lab-pass-123").await;
    person.press("Enter").await;
    person.live_shows("wp-admin").await;
    person.click("#save").await;
    assert!(add.wait().await.unwrap().success());
    assert_eq!(gateway.cli(&["login", "grant", "blog", "agent"]).await.0, 0);

    gateway.restart().await;
    let open_admin = format!("open {}", blog.url("/wp-admin/"));
    let session = gateway.session_with(json!({ "login": "blog" })).await;
    session.expect(&open_admin, 0, "Dashboard").await;
    gateway.session().await.expect(&open_admin, 0, "Log In").await;
    assert_eq!(gateway.post("/v1/sessions", OTHER_TOKEN, json!({ "login": "blog" })).await.0, 403);
    let stored = gateway.everything_stored().await;
    assert!(!stored.contains("lab-pass-123") && !stored.contains("wordpress_logged_in"));
}
