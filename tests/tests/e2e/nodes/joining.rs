use std::time::Duration;

use chaperone_tests::{
    Gateway, Setup, free_port,
    gateway::OWNER_TOKEN,
    nodes::{self, LOGIN_KEY},
    postgres::PASSWORD,
};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::{process::Command, time::timeout};

const OTHER_KEY: &str = "ff0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

async fn assert_refused(gateway: &Gateway, why: &str) {
    let serving = Command::from(gateway.command(&["serve"])).kill_on_drop(true).output();
    let output =
        timeout(Duration::from_secs(60), serving).await.unwrap_or_else(|_| panic!("it started: {why}")).unwrap();
    let (code, said) =
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap());
    assert!(code == 1 && said.contains(why), "{why}: {said}");
    assert!(
        [PASSWORD, "planted", LOGIN_KEY, OTHER_KEY, OWNER_TOKEN].iter().all(|secret| !said.contains(secret)),
        "{said}"
    );
}

#[tokio::test]
async fn a_node_that_would_differ_from_the_others_does_not_start() {
    let (postgres, [running]) = nodes::start(json!({})).await;
    let with_password = |password: &str| postgres.url().replace('@', &format!(":{password}@"));
    let cases: [(Value, &str); 12] = [
        (json!({ "agents": { "other": { "token_env": null } } }), "set `agents.other.token_env`"),
        (json!({ "login_key_env": null }), "set `login_key_env`"),
        (json!({ "agents": { "other": { "token_env": "DIFFERENT" } } }), "the token of `other` is not the same"),
        (json!({ "login_key_env": "DIFFERENT" }), "`login_key_env` is not the same"),
        (json!({ "owner_token_env": null }), "the owner's token is not the same"),
        (json!({ "node": { "url": running.url("") } }), "give each its own `node.url`"),
        (json!({ "node": { "url": "https://127.0.0.1/path" } }), "`node.url` must be"),
        (json!({ "node": { "url_env": "UNSET" } }), "UNSET, which is not set"),
        (json!({ "database_url": with_password("planted-wrong") }), "password authentication failed"),
        (
            json!({ "database_url": format!("postgres://jo:planted@127.0.0.1:{}/x", free_port()) }),
            "cannot use PostgreSQL at 127.0.0.1",
        ),
        (json!({ "database_url": with_password("planted/slash") }), "`database_url` must be like"),
        (json!({ "database_url": "mysql://jo:planted@127.0.0.1/x" }), "`database_url` must be like"),
    ];
    for (overlay, why) in cases {
        let mut node = Setup::USUAL.unstarted(json!({})).await;
        node.share(&postgres);
        node.configure(overlay);
        node.environment.push(("DIFFERENT", OTHER_KEY.into()));
        assert_refused(&node, why).await;
    }
    assert_eq!(postgres.query("SELECT url FROM nodes").await, [running.url("/")]);
    assert!(!running.log().contains("sign-in#"), "a node's output is a log: {}", running.log());
}

#[tokio::test]
async fn a_node_starts_again_after_a_crash_even_with_new_tokens() {
    let (postgres, [mut node]) = nodes::start(json!({})).await;
    node.stop(Signal::KILL);
    node.configure(json!({ "login_key_env": "DIFFERENT" }));
    node.environment.push(("DIFFERENT", OTHER_KEY.into()));
    node.restart().await;
    assert_eq!(postgres.query("SELECT url FROM nodes").await, [node.url("/")]);
    node.session().await.ok("get url").await;
}
