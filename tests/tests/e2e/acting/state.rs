//! The commands that need a capability.

use serde_json::json;

use super::{Visit, assert_holds};

#[tokio::test]
async fn a_refusal_names_the_line_that_grants_the_capability() {
    let page = Visit::to("<input type=password>").await;
    for (cmd, capability) in [
        ("eval 1", "script"),
        ("wait --fn true", "script"),
        ("cookies", "storage"),
        ("cookies set a b", "storage"),
        ("storage local", "storage"),
        ("state save state.json", "storage"),
        ("state load state.json", "storage"),
        ("network route '*' --abort", "routes"),
        ("network unroute", "routes"),
        ("fill input hunter2", "fill_secrets"),
    ] {
        page.expect(cmd, 3, &format!("`capabilities: [{capability}]`")).await;
    }
}

#[tokio::test]
async fn eval_prints_json_and_reports_errors() {
    let page = Visit::under(json!({ "capabilities": ["script"] }), "<script>var own = { a: [1] }</script>").await;
    page.prints("eval own", r#"{"a":[1]}"#).await;
    page.prints("eval 'Promise.resolve(`later`)'", "\"later\"").await;
    page.prints("eval 1 + 2", "3").await;
    page.prints("eval '() => own.a'", "[1]").await;
    page.prints("eval 'window.bump = () => own.a.push(2)'", "\"[function]\"").await;
    page.prints("eval own.a.length", "1").await;
    page.fails("eval missing()", "script", "missing is not defined").await;
    assert_eq!(page.exec_within("eval 'for (;;);'", 1).await.exit_code, -1);
    page.prints("eval own.a[0]", "1").await;
}

#[tokio::test]
async fn cookies_and_storage_are_set_saved_and_loaded() {
    let page = Visit::under(json!({ "capabilities": ["storage"] }), "").await;
    for cmd in ["cookies set flavour oat", "storage local set theme dark", "storage session set step 2"] {
        page.ok(cmd).await;
    }
    page.expect("storage local theme clear", 2, "for every key").await;
    page.prints("cookies", "flavour=oat").await;
    page.prints("storage local", "theme=dark").await;
    page.prints("storage session step", "2").await;
    page.ok("state save state.json").await;
    for cmd in ["cookies", "storage local", "storage session"] {
        page.ok(&format!("{cmd} clear")).await;
        page.prints(cmd, "").await;
    }
    page.fails("storage local theme", "not_found", "nothing is stored").await;

    let fresh = page.gateway.session().await;
    fresh.expect("cookies set a b", 1, "open").await;
    fresh.ok("state load state.json").await;
    fresh.ok(&format!("open {}", page.site.url("/again"))).await;
    assert_eq!(fresh.ok("storage local theme").await, "dark");
    assert_eq!(page.site.received().iter().find(|it| it.path == "/again").unwrap().cookies, "flavour=oat");
}

#[tokio::test]
async fn a_route_answers_in_the_sites_place() {
    let page = Visit::under(
        json!({ "capabilities": ["routes"] }),
        "<button onclick='fetch(`/api`).then(it => it.text(), () => `failed`).then(text => out.textContent = text)'>Load</button><p id=out></p>",
    )
    .await;
    page.site.page("/api", "real");
    for (route, answer) in [("--body mocked", "mocked"), ("--abort", "failed")] {
        page.ok(&format!("network route '**/api' {route}")).await;
        page.ok("click button").await;
        page.ok(&format!("wait --text {answer}")).await;
        assert_holds(&page.ok("network unroute '**/api'").await, &["Removed 1"], &[]);
    }
    assert_eq!(page.site.count("/api"), 0);
    page.ok("click button").await;
    page.ok("wait --text real").await;
}
