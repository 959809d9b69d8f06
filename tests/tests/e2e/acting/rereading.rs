//! A large page is read ahead, is not read twice while it stays the same, and is read anew after any kind of change.

use std::time::Duration;

use chaperone_tests::session::ref_of;
use serde_json::json;

use super::{Visit, assert_holds};

fn large(html: &str) -> String {
    format!("{html}<div style='margin-top: 2000px'>{}</div>", "<i></i>".repeat(500))
}

/// Long enough for the page to be read ahead.
async fn think() {
    tokio::time::sleep(Duration::from_millis(450)).await;
}

#[tokio::test]
async fn every_kind_of_change_shows_in_the_next_snapshot() {
    changes_show_after(async |page, later| {
        page.ok("snapshot --all").await;
        assert_holds(&page.ok("snapshot --all").await, &[], &[later]);
    })
    .await;
}

#[tokio::test]
async fn every_kind_of_change_outdates_what_was_read_ahead() {
    changes_show_after(async |page, _| {
        page.ok("eval 'void document.body.toggleAttribute(`data-unread`)'").await;
        think().await;
    })
    .await;
}

async fn changes_show_after(reading: impl AsyncFn(&Visit, &str)) {
    let html = large(
        "<style>.late { display: none }</style><p class=late>By a rule</p><p id=text>Old</p><button id=named>Old</button>
         <input id=field><input id=box type=checkbox><x-late></x-late><div id=host></div><iframe srcdoc='<p>Old'></iframe>
         <script>inner = host.attachShadow({mode: 'closed'}); inner.innerHTML = '<button>Old</button>'</script>",
    );
    let page = Visit::under(json!({ "capabilities": ["script"] }), &html).await;
    for (change, shows) in [
        ("document.styleSheets[0].deleteRule(0)", "By a rule"),
        ("text.firstChild.data = `In a text`", "In a text"),
        ("named.ariaLabel = `In an attribute`", "In an attribute"),
        ("field.value = `In a field`", "In a field"),
        ("box.checked = true", "[checked"),
        ("inner.firstChild.ariaLabel = `In a closed root`", "In a closed root"),
        ("frames[0].document.body.append(`In a frame`)", "In a frame"),
        ("history.pushState(0, ``, `/elsewhere`)", "/elsewhere"),
        (
            "customElements.define(`x-late`, class extends HTMLElement { constructor() { super().attachShadow({mode: `closed`}).append(`Upgraded`) } })",
            "Upgraded",
        ),
    ] {
        reading(&page, shows).await;
        page.ok(&format!("eval 'void ({change})'")).await;
        page.says("snapshot --all", shows).await;
    }
    assert_holds(&page.ok("snapshot -i").await, &["In an attribute"], &["In a text"]);
}

#[tokio::test]
async fn what_was_read_ahead_answers_each_kind_of_snapshot_as_a_fresh_reading_does() {
    let part = "<h2>Part</h2><p>Some <b>bold</b> text<img alt=Logo width=9 height=9> <a href=/more>More</a><p hidden>No
        <p><img alt=Tool width=9 height=9 style='cursor: pointer'><label>Size <select><option>S<option>M</select></label>
        <div style='text-indent: -9999px'><h3 style='text-indent: 0'>Indented</h3></div>";
    let page = Visit::under(json!({ "capabilities": ["script"] }), &part.repeat(60)).await;
    for command in ["snapshot --all", "snapshot -i --all", "snapshot --all --urls", "snapshot -s h2"] {
        page.ok("eval 'void document.body.toggleAttribute(`data-unread`)'").await;
        think().await;
        let read_ahead = page.ok(command).await;
        // A page that moves is always read afresh.
        page.ok("eval 'void (moving = document.body.animate([], 1e6))'").await;
        assert_eq!(read_ahead, page.ok(command).await, "{command}");
        page.ok("eval 'moving.cancel()'").await;
    }
}

#[tokio::test]
async fn reading_ahead_gives_out_no_ref() {
    let page = Visit::to(&large("<button>Unseen</button>")).await;
    think().await;
    page.fails("click @e1", "stale_ref", "never given out").await;
    assert_eq!(ref_of(&page.ok("snapshot").await, "Unseen"), "@e1");
}

#[tokio::test]
async fn a_field_that_is_labelled_late_is_secret_although_it_was_read_ahead() {
    let field = "<span id=words></span> <input>";
    for html in [field.into(), large(field), "<label><span id=words></span> <input value=7></label>".into()] {
        let page = Visit::under(json!({ "capabilities": ["script"] }), &html).await;
        think().await;
        page.ok("eval 'words.append(`Card number`)'").await;
        page.expect("fill input 1", 3, "payment field").await;
    }
}

async fn shows_red(page: &Visit) -> bool {
    page.ok("screenshot page.png").await;
    let picture = image::open(page.gateway.workspace().join("page.png")).unwrap().to_rgb8();
    picture.pixels().any(|pixel| pixel[0] > 200 && pixel[1] < 80)
}

#[tokio::test]
async fn a_secret_that_is_learnt_elsewhere_is_covered_on_a_page_that_has_not_changed() {
    let page = Visit::to(&large("<p style='color: red; font-size: 40px'>violet-anchor</p>")).await;
    page.ok("screenshot").await;
    assert!(shows_red(&page).await);
    page.ok(&format!("tab new {}", page.site.page("/form", "<input type=password value=violet-anchor>"))).await;
    page.ok("tab close").await;
    assert!(!shows_red(&page).await);
}

#[tokio::test]
async fn a_page_past_the_limit_is_refused_by_name_and_can_be_read_in_parts() {
    let html = "<h1>Many</h1><p hidden id=many></p><script>many.innerHTML = '<i></i>'.repeat(300001)</script>";
    let page = Visit::to(html).await;
    page.fails("snapshot", "too_large", "limit of 300,000 elements").await;
    page.says("snapshot -s h1", "Many").await;
    let html = "<h1>Long</h1><p hidden id=long></p><script>long.append('x'.repeat(32000001))</script>";
    page.ok(&format!("open {}", page.site.page("/long", html))).await;
    page.fails("get html body", "too_large", "limit of 32 million characters").await;
    page.prints("get text h1", "Long").await;
}
