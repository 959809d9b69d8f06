//! `scroll` moves what a person would move.

use super::Visit;

const LONG: &str = "<div style=height:5000px;flex:none><p id=mark style=margin:0>Mark</div>";

#[tokio::test]
async fn the_main_content_scrolls_whatever_holds_it() {
    let page = Visit::to("").await;
    let layouts = [
        "<body style=overflow:hidden><p style=height:3000px></p><div aria-modal=true style=position:fixed;inset:0;overflow:auto>LONG",
        "<p style=height:3000px></p><dialog style='inset:0 0 0 auto;width:200px'>LONG</dialog><script>document.querySelector('dialog').showModal()</script>",
        "<main style=height:100vh;overflow:auto;position:relative><pre style='position:absolute;inset:300px 0 auto;height:99px;overflow:auto'><p style=height:150px></pre>LONG",
        "<p aria-modal=true style=position:fixed;bottom:0>Cookies</p><main style=height:100vh;overflow:auto>LONG",
        "<div style=position:fixed;inset:0><div style=height:100%;overflow:auto><div aria-modal=true>LONG",
        "<html style=overflow-x:clip><body style=height:100vh;overflow:auto>LONG",
        "<nav style=position:fixed;left:0;width:300px;height:100vh;overflow:auto>LONG",
        "<html style=height:100%><body style=height:100%;overflow-x:hidden>LONG",
    ];
    for layout in layouts {
        let html = format!("<!doctype html><style>body {{ margin: 0 }}</style>{}", layout.replace("LONG", LONG));
        page.ok(&format!("open {}", page.site.page("/", &html))).await;
        let start = top_of_mark(&page).await;
        page.says("scroll down 300", "Scrolled to 300 of").await;
        page.says("scroll down 300 --selector #mark", "Scrolled to 600 of").await;
        assert_eq!(start - top_of_mark(&page).await, 600.0, "{layout}");
    }
}

#[tokio::test]
async fn a_pane_that_fills_the_screen_takes_over_at_the_end_of_the_page() {
    let html = format!(
        "<!doctype html><body style=margin:0><div style=height:60px></div><main style=height:100vh;overflow:auto>{LONG}"
    );
    let page = Visit::to(&html).await;
    page.says("scroll down 300", "Scrolled to 60 of 60").await;
    page.says("scroll down 300", "Scrolled to 300 of").await;
    assert_eq!(top_of_mark(&page).await, -300.0);
}

#[tokio::test]
async fn an_application_in_a_frame_scrolls() {
    let page = Visit::to(&format!(
        "<iframe style=position:fixed;inset:0;border:0;width:100%;height:100% srcdoc='<body style=margin:0>{LONG}'></iframe>"
    ))
    .await;
    page.says("scroll down 300", "Scrolled to 300 of").await;
    page.says("scroll down 300 --selector iframe", "Scrolled to 600 of").await;
    page.ok("frame iframe").await;
    assert_eq!(top_of_mark(&page).await, -600.0);
}

#[tokio::test]
async fn a_chat_begins_at_its_end() {
    let page =
        Visit::to(&format!("<main style=display:flex;flex-flow:column-reverse;height:500px;overflow:auto>{LONG}"))
            .await;
    page.says("scroll down", "already at 4500 of 4500").await;
    page.says("scroll up 300", "Scrolled to 4200 of 4500").await;
}

async fn top_of_mark(page: &Visit) -> f64 {
    let said: serde_json::Value = serde_json::from_str(&page.ok("get box #mark").await).unwrap();
    said["y"].as_f64().unwrap()
}
