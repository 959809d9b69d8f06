//! Real React, Vue, Quill and Shoelace, judged by each one's own state.

use std::process::Command;

use chaperone_tests::{Site, root};
use serde_json::{Value, json};

use super::{Visit, assert_holds};

/// Bundles a file of `tests/pages`, and opens it.
async fn application(file: &str) -> Visit {
    let bundle = Command::new(root().join("node_modules/.bin/esbuild"))
        .arg(root().join("tests/pages").join(file))
        .args(["--bundle", "--minify", "--jsx=automatic"])
        .output()
        .expect("esbuild is missing; run the tests with `make test`");
    assert!(bundle.status.success(), "{}", String::from_utf8_lossy(&bundle.stderr));
    let site = Site::http("site.test").await;
    site.page("/app.js", &String::from_utf8(bundle.stdout).unwrap());
    site.folder("/modules/", root().join("node_modules"));
    let page = Visit::on(site, json!({}), "<div id=app></div><script src=/app.js></script>").await;
    page.ok("wait '#app input, #app [contenteditable], sl-input'").await;
    page
}

async fn state(page: &Visit) -> Value {
    serde_json::from_str(&page.ok("get text #state").await).unwrap()
}

#[tokio::test]
async fn react_state_has_what_was_entered() {
    let page = application("react.jsx").await;
    for (name, text) in [("Name", "山田太郎"), ("Day", "2030-01-31"), ("Time", "14:30"), ("Note", "'a\nb'")] {
        page.act("fill", &format!("textbox \"{name}"), text).await;
    }
    page.act("type", "textbox \"Name", "' Jr'").await;
    page.says("find label Code fill ab1", "reformatted it to \"AB1\"").await;
    page.ok("find label Size select Large").await;
    page.ok("find label Agreed check").await;
    assert_eq!(
        state(&page).await,
        json!({ "name": "山田太郎 Jr", "day": "2030-01-31", "time": "14:30", "size": "l", "agreed": true, "code": "AB1", "note": "a\nb" })
    );
    page.fails("find label Frozen fill water", "mismatch", "it holds \"ice\"").await;
    page.fails("find label 'Fixed size' select Large", "mismatch", "changed the choice back").await;
    page.fails("find label Stuck check", "mismatch", "still unchecked").await;
}

#[tokio::test]
async fn vue_state_has_what_was_entered() {
    let page = application("vue.js").await;
    for cmd in ["Name fill 안녕하세요", "Count fill 12", "Lazy fill later", "Day fill 2030-01-31", "Size select Large"]
    {
        page.ok(&format!("find label {cmd}")).await;
    }
    page.ok("find label Milk check").await;
    assert_eq!(
        state(&page).await,
        json!({ "name": "안녕하세요", "lazy": "later", "count": 12, "day": "2030-01-31", "size": "l", "extras": ["milk"] })
    );
}

#[tokio::test]
async fn a_rich_editor_has_the_text_in_its_model() {
    let page = application("quill.js").await;
    for (verb, text, model) in [
        ("fill", "你好，世界", "你好，世界\n"),
        ("type", " again", "你好，世界 again\n"),
        ("fill", "one\ntwo", "one\ntwo\n"),
        ("fill", "", "\n"),
    ] {
        page.act(verb, "textbox", &format!("'{text}'")).await;
        assert_eq!(state(&page).await["text"], model);
    }
}

#[tokio::test]
async fn web_components_work_by_ref_and_by_their_hosts_selector() {
    let page = application("shoelace.js").await;
    page.act("fill", "textbox \"Name", "Jo").await;
    page.ok("type #name e").await;
    page.act("select", "combobox \"Size", "Small").await;
    page.ok("select #size Large").await;
    page.act("check", "checkbox \"Agreed", "").await;
    page.ok("check #alerts").await;
    page.act("check", "radio \"Fast", "").await;
    page.ok("select #extras Milk Sugar").await;
    assert_eq!(
        state(&page).await,
        json!({ "name": "Joe", "size": "l", "extras": ["milk", "sugar"], "agreed": true, "alerts": true, "speed": "fast" })
    );
    page.ok("press Escape").await;
    page.ok("click #help").await;
    page.ok("wait --text 'Got it'").await;
    let snapshot = page.ok("snapshot -i").await;
    assert!(snapshot.lines().nth(1).unwrap().starts_with("- dialog \"About\""), "{snapshot}");
    assert_holds(&snapshot, &["button \"Got it\""], &[]);
}
