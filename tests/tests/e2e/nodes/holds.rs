use chaperone_tests::{
    Site, eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN, OWNER_TOKEN, send},
    grace, nodes,
};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::{approval, assert_history, assert_trace_verifies, decide, exec};
use crate::console::{Console, shop};

#[tokio::test]
async fn a_hold_made_on_one_node_is_approved_on_others_and_released_once() {
    let ((site, url), (postgres, [a, b, c])) = tokio::join!(shop(), nodes::start(json!({})));
    let session = a.open(&url).await;
    let id = session.held("click #order").await;
    assert_eq!(c.pending().await["id"], id);
    assert_eq!(b.post(&format!("/v1/approvals/{id}/approve"), AGENT_TOKEN, json!({})).await.0, 403);
    for token in [AGENT_TOKEN, OWNER_TOKEN] {
        let as_a_node = a.request(Method::POST, "/node/decide", token).header("x-chaperone-node", token);
        assert_eq!(send(as_a_node.json(&json!({ "id": id, "answer": "Approve", "by": "a node" }))).await.0, 403);
    }
    assert_eq!((site.writes().len(), &approval(&b, &id).await["state"]), (0, &json!("pending")));

    // Settling takes a second, so that every answer finds the hold still pending.
    postgres
        .query(
            "CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(1); RETURN NEW; END $$;
             CREATE TRIGGER linger BEFORE UPDATE ON approvals FOR EACH ROW WHEN (OLD.state = 'pending')
             EXECUTE FUNCTION linger()",
        )
        .await;
    // A session on a third node waits for it too.
    exec(&c, "watcher\0'", "get url").await;
    let (answers, waited) = tokio::join!(join_all([&b, &c, &a, &c].map(|node| decide(node, &id, "approve"))), async {
        exec(&c, "watcher\0'", &format!("wait --approval {id}")).await
    },);
    assert_eq!([200, 409].map(|status| answers.iter().filter(|it| **it == status).count()), [1, 3], "{answers:?}");
    assert_eq!(waited["exit_code"], 0, "{waited}");
    b.joining(&session).expect(&format!("wait --approval {id}"), 0, "the site answered 200").await;
    assert_eq!(site.writes(), ["POST /order"]);
    assert_history(&a, &id, &["held", "approved", "done"]).await;

    session.ok(&format!("open {url}")).await;
    let id = session.held("click #order").await;
    // PostgreSQL's text cannot hold a NUL.
    let (denied, _) = b.post(&format!("/v1/approvals/{id}/deny"), OWNER_TOKEN, json!({ "reason": "no\0'; --" })).await;
    assert_eq!([denied, decide(&c, &id, "approve").await, decide(&c, "%00", "approve").await], [200, 409, 422]);
    session.expect(&format!("wait --approval {id}"), 3, "denied").await;
    grace().await;
    assert_eq!(site.writes(), ["POST /order"]);
    assert_trace_verifies(&b).await;
    let (_, listed) = c.cli(&["trace", "list"]).await;
    assert!(listed.contains(&session.id) && listed.contains(&format!("open {url}")), "{listed}");
}

#[tokio::test]
async fn the_stop_switch_and_remembered_steps_hold_on_every_node() {
    let (site, (_postgres, [a, b])) = tokio::join!(Site::http("site.test"), nodes::start(json!({})));
    let url = site.page("/", "<form method=post action=/step><button>Continue</button></form>");
    let (first, console) = (a.open(&url).await, Console::sign_in(&b).await);
    let id = first.held("click button").await;
    assert_eq!(console.post(&format!("/approvals/{id}"), json!({ "answer": "always" })).await, 200);
    first.ok(&format!("wait --approval {id}")).await;
    b.open(&url).await.expect("click button", 0, "Received").await;
    assert_eq!(console.post(&format!("/remembered/{id}/forget"), json!({})).await, 200);
    first.ok(&format!("open {url}")).await;
    let id = first.held("click button").await;
    assert!(console.page(&format!("/trace/{}", first.id)).await.contains("click button"));

    assert_eq!(console.post("/stop", json!({})).await, 200);
    first.expect("get url", 3, "stopped every agent").await;
    assert_eq!(a.post("/v1/sessions", OTHER_TOKEN, json!({})).await.1["code"], "agents_stopped");
    eventually("the hold lapses", async || (approval(&b, &id).await["state"] == "lapsed").then_some(())).await;
    assert_eq!(site.writes().len(), 2);
    assert_eq!(console.post("/resume", json!({})).await, 200);
    a.open(&url).await;
}

#[tokio::test]
async fn a_login_saved_on_one_node_works_on_another_until_it_is_revoked() {
    let open_policy = json!({ "agents": { "other": { "policy": { "allow_private": ["127.0.0.1"] } } } });
    let (site, (postgres, [a, b])) = tokio::join!(Site::http("site.test"), nodes::start(open_policy));
    let cookie = json!({ "name": "sid", "value": "PLANTED", "domain": "site.test", "path": "/", "expires": -1 });
    let import = json!({ "text": json!({ "cookies": [cookie], "origins": [] }).to_string(), "url": site.url("/") });
    for (path, body) in
        [("import", import), ("grant", json!({ "agent": "agent" })), ("grant", json!({ "agent": "other" }))]
    {
        assert_eq!(a.post(&format!("/v1/logins/shop/{path}"), OWNER_TOKEN, body).await.0, 200);
    }
    // With a login and no `allow_domains`, each site needs the owner's word.
    let (_, asked) = b.post("/exec", OTHER_TOKEN, json!({ "cmd": format!("open {}", site.url("/")) })).await;
    assert_eq!((&asked["exit_code"], site.connections()), (&json!(4), 0), "{asked}");

    let session = b.session_with(json!({ "login": "shop" })).await;
    session.ok(&format!("open {}", site.url("/account"))).await;
    assert!(site.received().iter().any(|it| it.path == "/account" && it.cookies == "sid=PLANTED"));
    assert!(!postgres.query("SELECT encode(sealed, 'escape') FROM vault").await.concat().contains("PLANTED"));
    assert_eq!(a.post("/v1/logins/shop/revoke", OWNER_TOKEN, json!({ "agent": "agent" })).await.0, 200);
    session.expect(&format!("open {}", site.url("/after")), 1, "the login shop was revoked").await;
    assert_eq!(site.count("/after"), 0);
}
