//! A dialog never hangs a command.

use chaperone_tests::eventually;

use super::Visit;

#[tokio::test]
async fn a_dialog_from_a_click_is_reported_and_answered() {
    let page = Visit::to(
        "<button id=sure onclick='document.title = confirm(`Sure?`)'>Sure</button>
         <button id=who onclick='document.title = prompt(`Name?`, `Anon`)'>Who</button>",
    )
    .await;
    page.fails("dialog accept", "not_found", "no dialog is open").await;
    for (button, answer, title) in [
        ("sure", "accept", "true"),
        ("sure", "dismiss", "false"),
        ("who", "accept Jo", "Jo"),
        ("who", "accept", "Anon"),
    ] {
        page.says(&format!("click #{button}"), "A dialog is open").await;
        page.fails("snapshot", "dialog_open", "dialog accept").await;
        page.fails("click #sure", "dialog_open", "dialog accept").await;
        page.ok(&format!("dialog {answer}")).await;
        page.prints("get title", title).await;
    }
}

#[tokio::test]
async fn a_confirm_from_a_timer_cuts_a_wait_short() {
    let page =
        Visit::to("<button onclick='setTimeout(() => document.title = confirm(`Late?`), 500)'>Arm</button>").await;
    page.ok("click button").await;
    page.fails("wait --text never", "dialog_open", "(confirm): \"Late?\"").await;
    page.ok("dialog accept").await;
    page.prints("get title", "true").await;
}

#[tokio::test]
async fn an_alert_during_load_is_in_the_reply_to_open() {
    let page = Visit::to("").await;
    let url = page.site.page("/loud", "<script>alert('Hello')</script><h1>Behind</h1>");
    page.says(&format!("open {url}"), "(alert): \"Hello\"").await;
    page.ok("dialog dismiss").await;
    page.ok("wait --text Behind").await;
    page.says("reload", "(alert)").await;
    page.says("close", "Closed").await;
}

#[tokio::test]
async fn a_page_that_asks_before_leaving_is_left_only_once_answered() {
    let page = Visit::to("<button onclick='onbeforeunload = event => event.preventDefault()'>Edit</button>").await;
    let next = page.site.url("/next");
    page.ok("click button").await;
    page.fails(&format!("open {next}"), "dialog_open", "beforeunload").await;
    page.ok("dialog dismiss").await;
    page.prints("get text button", "Edit").await;
    page.fails(&format!("open {next}"), "dialog_open", "beforeunload").await;
    page.ok("dialog accept").await;
    eventually("the page is left", async || (page.ok("get url").await == next).then_some(())).await;
}

#[tokio::test]
async fn a_pop_ups_dialog_is_answered_from_its_opener() {
    let page = Visit::to("<button onclick='document.title = window.open().confirm(`Sure?`)'>Go</button>").await;
    page.says("click button", "(confirm): \"Sure?\"").await;
    page.ok("dialog accept").await;
    page.prints("get title", "true").await;
}
