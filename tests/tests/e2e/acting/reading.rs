//! `get`, `is`, `find` and the logs.

use serde_json::{Value, json};

use super::{Visit, assert_holds};

#[tokio::test]
async fn get_and_is_read_one_thing() {
    let page = Visit::to(
        "<title>Facts</title><p id=p data-kind=note style='position:absolute;margin:0;left:10px;top:20px;width:30px;height:40px;color:red'
         >A <b>fact</b><script>hidden()</script></p><input id=on value=7><input id=off disabled type=checkbox checked hidden>
         <textarea id=long></textarea><script>long.value = long.title = 'word '.repeat(20000)</script>",
    )
    .await;
    for (cmd, answer) in [
        ("get text #p", "A fact"),
        ("get html #p", "A <b>fact</b><script></script>"),
        ("get value #on", "7"),
        ("get attr #p data-kind", "note"),
        ("get count input", "2"),
        ("get title", "Facts"),
        ("get url", &page.site.url("/")),
        ("is visible #on", "true"),
        ("is visible #off", "false"),
        ("is visible #missing", "false"),
        ("is enabled #on", "true"),
        ("is enabled #off", "false"),
        ("is checked #off", "true"),
    ] {
        page.prints(cmd, answer).await;
    }
    let place: Value = serde_json::from_str(&page.ok("get box #p").await).unwrap();
    assert_eq!(place, json!({ "x": 10.0, "y": 20.0, "width": 30.0, "height": 40.0 }));
    page.says("get styles #p", "color: rgb(255, 0, 0)").await;
    for cmd in ["get value #long", "get attr #long title"] {
        page.says(cmd, "left out; add `--all`").await;
        assert_eq!(page.ok(&format!("{cmd} --all")).await.len(), 100_000);
    }
    page.fails("get attr #p absent", "not_found", "no attribute").await;
    page.fails("get value #p", "not_actionable", "get text").await;
    page.fails("is checked #p", "not_actionable", "not a checkbox").await;
    page.expect("get text 'p['", 2, "CSS selector").await;
}

#[tokio::test]
async fn find_picks_the_best_match_by_each_locator() {
    let page = Visit::to(
        "<p id=prose>Save</p><button id=longer>Save as</button><button id=save>Save</button><button hidden>Ghost</button>
         <label>Town <input id=town></label><input id=query placeholder='Look up'><b id=tagged data-testid=tag>T</b>
         <ul><li id=one>1<li id=two>2<li id=three>3</ul><script>onclick = event => document.title = event.target.id</script>",
    )
    .await;
    for (locator, id) in [
        ("text Save click", "save"),
        ("text 'save AS' click", "longer"),
        ("role button click --name Save", "save"),
        ("label Town click", "town"),
        ("placeholder Look click", "query"),
        ("testid tag click", "tagged"),
        ("first li click", "one"),
        ("nth 1 li click", "two"),
        ("last li click", "three"),
    ] {
        page.ok(&format!("find {locator}")).await;
        page.prints("get title", id).await;
    }
    page.ok("find label Town fill Oslo").await;
    page.prints("get value #town", "Oslo").await;
    page.prints("find nth 2 li text", "3").await;
    for absent in ["text Ghost click", "text Sav click --exact", "nth 3 li click", "role link click"] {
        page.fails(&format!("find {absent}"), "not_found", "").await;
    }
}

#[tokio::test]
async fn the_console_and_the_requests_are_listed() {
    let page = Visit::to("<script>console.warn('Careful', 7); fetch('/data'); missing()</script>").await;
    assert_holds(&page.ok("console").await, &["[warning] Careful 7", "[uncaught]", "missing is not defined"], &[]);
    page.ok("wait --load networkidle").await;
    page.prints("network requests --filter /data", &format!("GET {} 200 fetch", page.site.url("/data"))).await;
    page.says("network requests", "200 document").await;
}

#[tokio::test]
async fn a_bad_command_says_how_to_write_it() {
    let page = Visit::to("<input id=a>").await;
    for (cmd, hint) in [
        ("agent-browser snapshot", "drop the leading"),
        ("snapshot --session x", "drop `--session`"),
        ("clik #a", "click"),
        ("fill #a two words", "quotes"),
        ("fill #a 'open", "never closed"),
    ] {
        page.expect(cmd, 2, hint).await;
    }
    page.ok("fill #a '$HOME; a|b #c'").await;
    page.prints("get value #a", "$HOME; a|b #c").await;
}

#[tokio::test]
async fn text_includes_a_root_that_was_attached_with_no_other_change() {
    let page = Visit::to(
        "<main><div id=host></div></main><input id=trigger>
         <script>trigger.oninput = () => host.attachShadow({ mode: 'open' }).innerHTML = '<p>Late</p>'</script>",
    )
    .await;
    page.ok("fill #trigger x").await;
    page.prints("get text main", "Late").await;
}
