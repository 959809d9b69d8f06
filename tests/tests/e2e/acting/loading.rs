//! Navigation, waiting and deadlines.

use std::time::Duration;

use chaperone_tests::{Site, eventually, site::Page};
use serde_json::json;

use super::Visit;

fn endless() -> Page {
    Page { delay: Duration::from_secs(600), ..Page::default() }
}

#[tokio::test]
async fn history_commands_say_where_they_led() {
    let page = Visit::to("<title>First</title><a href=/second>On</a>").await;
    page.site
        .page("/second", "<title>Second</title><button onclick='history.pushState(0, ``, `/third`)'>Push</button>");
    page.says("click a", "Now on \"Second\"").await;
    page.says("click button", "/third").await;
    page.says("back", "/second").await;
    page.says("back", "\"First\"").await;
    page.says("forward", "\"Second\"").await;
    let loads = page.site.count("/second");
    page.says("reload", "\"Second\"").await;
    assert_eq!(page.site.count("/second"), loads + 1);
    let missing = page.site.serve("/missing", Page { status: Some(404), body: "No".into(), ..Page::default() });
    page.says(&format!("goto {missing}"), "HTTP 404").await;
    page.fails("forward", "not_found", "no later page").await;
    page.says(&format!("navigate {}", page.site.redirect("/moved", 302, "/second")), "/second").await;
}

#[tokio::test]
async fn a_page_that_does_not_load_is_never_called_done() {
    // Bound and not listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let dead = format!("http://site.test:{}/", socket.local_addr().unwrap().port());
    let page = Visit::to(&format!("<a href={dead}>Dead</a>")).await;
    for cmd in ["click a", "reload", &format!("open {dead}")] {
        let reply = page.exec(cmd).await;
        assert!(reply.exit_code == 1 || reply.text.contains("HTTP 502"), "{cmd}: {}", reply.text);
    }
}

#[tokio::test]
async fn open_returns_although_an_image_never_finishes() {
    let site = Site::http("site.test").await;
    site.serve("/slow.png", endless());
    let page =
        Visit::on(site, json!({}), "<img src=/slow.png><button onclick='textContent = `Done`'>Go</button>").await;
    page.says("click button", "Done").await;
    page.ok("wait --load domcontentloaded").await;
    assert_eq!(page.exec_within("wait --load load", 1).await.exit_code, -1);
    assert_eq!(page.exec_within("wait --load networkidle", 1).await.exit_code, -1);
    page.says("network requests --filter slow", "pending").await;
}

#[tokio::test]
async fn an_endless_script_or_a_silent_server_meets_the_deadline() {
    let page = Visit::to("<h1>Alive</h1><button onclick='for (;;);'>Spin</button>").await;
    let silent = format!("open {}", page.site.serve("/silent", endless()));
    for cmd in ["click button", &silent] {
        assert_eq!(page.exec_within(cmd, 3).await.exit_code, -1, "{cmd}");
        page.prints("get text h1", "Alive").await;
    }
    let spinning = page.site.page("/spin", "<script>setInterval(() => { for (;;); })</script>");
    page.exec_within(&format!("open {spinning}"), 2).await;
    page.says("close", "Closed").await;
}

#[tokio::test]
async fn a_click_waits_for_the_data_that_it_asked_for() {
    let page = Visit::to(
        "<button onclick='fetch(`/data`).then(it => it.text()).then(text => out.textContent = text)'>Load</button><p id=out></p>",
    )
    .await;
    page.site.serve("/data", Page { body: "Arrived".into(), delay: Duration::from_millis(200), ..Page::default() });
    page.says("click button", "text \"Arrived\"").await;
}

#[tokio::test]
async fn wait_returns_once_the_thing_has_come() {
    let page = Visit::under(
        json!({ "capabilities": ["script"] }),
        "<p id=late hidden>Late news</p>
         <button onclick='setTimeout(() => { late.hidden = false; location.hash = `done`; window.ready = 1 }, 400)'>Go</button>",
    )
    .await;
    for wait in ["wait #late", "wait --text 'Late news'", "wait --url '**/#done'", "wait --fn window.ready"] {
        page.ok(&format!("open {}", page.site.url("/"))).await;
        assert_eq!(page.exec_within(wait, 1).await.exit_code, -1, "{wait}");
        page.ok("click button").await;
        page.ok(wait).await;
        page.prints("is visible #late", "true").await;
    }
    page.ok("wait --load networkidle").await;
    page.ok("wait 10").await;
    page.expect("wait", 2, "").await;
}

#[tokio::test]
async fn a_wait_that_runs_out_leaves_a_slow_page_loading() {
    let page = Visit::to("<script>(ask = () => fetch('/cue').then(it => it.redirected ? location = '/slow' : setTimeout(ask, 50)))()</script>").await;
    page.site.serve("/slow", Page { body: "Arrived".into(), delay: Duration::from_secs(6), ..Page::default() });
    page.site.redirect("/cue", 302, "/given");
    eventually("the page leaves", async || (page.site.count("/slow") == 1).then_some(())).await;
    assert_eq!(page.exec_within("wait --text Arrived", 1).await.exit_code, -1);
    page.ok("wait --text Arrived").await;
}

#[tokio::test]
async fn an_endless_address_is_cut() {
    let page = Visit::to("<button onclick='history.pushState(0, ``, `/` + `a`.repeat(99999))'>Go</button>").await;
    assert!(page.says("click button", "/aaa").await.len() < 1000);
    assert!(json!(page.gateway.trace().await).to_string().len() < 50_000);
}
