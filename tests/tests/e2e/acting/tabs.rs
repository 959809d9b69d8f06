//! Tabs, whether the agent or the page opens them.

use super::{Visit, assert_holds};

#[tokio::test]
async fn a_click_that_opens_a_tab_says_so() {
    let page = Visit::to(
        "<title>Home</title><a href=/popup target=_blank>Link</a><button onclick='window.open(`/popup`)'>Script</button>",
    )
    .await;
    let popup = page.site.page("/popup", "<title>Popup</title><button onclick='window.close()'>Leave</button>");
    for opener in ["a", "button"] {
        page.says(&format!("click {opener}"), &format!("A new tab opened at {popup}; `tab 1`")).await;
        page.prints("get title", "Home").await;
        page.says("tab 1", "\"Popup\"").await;
        page.says("click button", "The tab closed. Now on \"Home\"").await;
    }
}

#[tokio::test]
async fn tabs_are_opened_listed_switched_and_closed() {
    let page = Visit::to("<title>Home</title><button onclick='textContent = `Done`'>Stay</button>").await;
    let button = page.find("Stay").await;
    page.says(&format!("tab new {}", page.site.page("/two", "<title>Two</title>")), "\"Two\"").await;
    page.says("window new", "tab 2").await;
    assert_holds(&page.ok("tab").await, &["0: \"Home\"", "1: \"Two\"", "about:blank (active)"], &[]);
    page.fails(&format!("click {button}"), "stale_ref", "another tab").await;
    page.fails("tab 7", "not_found", "no tab 7").await;
    page.ok("tab close").await;
    page.ok("tab 0").await;
    page.says(&format!("click {button}"), "Done").await;
    page.ok("tab close 1").await;
    assert_eq!(page.ok("tab").await.lines().count(), 1);
    page.fails("tab close", "not_actionable", "last tab").await;
}
