//! A ref is one node, wherever that node is.

use chaperone_tests::{Site, session::ref_of};
use serde_json::json;

use super::{Visit, assert_holds};

#[tokio::test]
async fn a_ref_stays_with_its_node_and_dies_with_it() {
    let page = Visit::to(
        "<button onclick='document.title = this.id' id=old>Same</button>
         <button id=add onclick='old.before(Object.assign(old.cloneNode(true), { id: `new` }))'>Add</button>
         <button id=drop onclick='old.remove()'>Drop</button>",
    )
    .await;
    let old = page.find("Same").await;
    page.ok("click #add").await;
    let new = page.find("Same").await;
    assert_ne!(old, new);
    page.ok(&format!("click {old}")).await;
    page.prints("get title", "old").await;
    page.ok("click #drop").await;
    page.fails(&format!("click {old}"), "stale_ref", "take a new snapshot").await;

    page.ok("reload").await;
    assert!(![&old, &new].contains(&&page.find("Same").await), "a number is never used twice");
    page.fails(&format!("click {new}"), "stale_ref", "earlier page; take a new snapshot").await;
    page.fails("click @e9999", "stale_ref", "never given out").await;
}

#[tokio::test]
async fn controls_in_frames_of_any_site_have_working_refs() {
    let (site, other) = (Site::http("site.test").await, Site::http("other.test").await);
    let button = |name: &str| format!("<button onclick='textContent = `{name} done`'>{name}</button>");
    let inner = site.page("/inner", &button("Inner"));
    let form = format!("<input aria-label=Remote>{}<iframe src={inner}></iframe>", button("Outer"));
    let html = format!(
        "<h1>Top</h1><p style='height:2000px'></p><iframe id=far width=600 height=300 src={}></iframe>
         <iframe srcdoc=\"{}\"></iframe>",
        other.page("/form", &form),
        button("Inline")
    );
    let page = Visit::on(site, json!({ "allow_domains": ["site.test", "other.test"] }), &html).await;
    page.ok("wait --text Inner").await;
    let snapshot = page.ok("snapshot -i").await;
    assert_holds(&snapshot, &["\n  - button \"Outer\"", "\n    - button \"Inner\""], &[]);
    for name in ["Outer", "Inner", "Inline"] {
        page.says(&format!("click {}", ref_of(&snapshot, name)), &format!("{name} done")).await;
    }
    page.act("fill", "Remote", "hello").await;
    page.ok("press Backspace").await;

    page.prints("get count input", "0").await;
    page.fails("frame h1", "not_actionable", "not a frame").await;
    page.ok("frame #far").await;
    page.prints("get value input", "hell").await;
    page.ok("frame main").await;
    page.prints("get text h1", "Top").await;
}

#[tokio::test]
async fn controls_in_shadow_roots_have_working_refs() {
    let page = Visit::to(
        "<div id=a></div><x-box id=b></x-box><div id=c>Slotted</div><span id=d> </span>
         <p><template shadowrootmode=closed><button onclick='document.title = `Declared`'>Declared</button></template></p>
         <script>
           const button = name => `<button onclick='document.title = \"${name}\"'>${name}</button>`;
           customElements.define('x-box', class extends HTMLElement {});
           a.attachShadow({ mode: 'open' }).innerHTML = button('Open');
           c.attachShadow({ mode: 'closed' }).innerHTML = '<slot></slot>' + button('Beside');
           d.attachShadow({ mode: 'closed' }).innerHTML = button('Spaced');
           const root = b.attachShadow({ mode: 'closed' });
           root.innerHTML = button('Closed') + '<div></div>';
           root.lastChild.attachShadow({ mode: 'closed' }).innerHTML = button('Nested');
         </script>",
    )
    .await;
    for name in ["Open", "Closed", "Nested", "Beside", "Declared", "Spaced"] {
        page.act("click", &format!("button \"{name}"), "").await;
        page.prints("get title", name).await;
    }
}

#[tokio::test]
async fn a_closed_root_is_found_when_it_comes_late_or_takes_the_place_of_another() {
    let html = "<div id=late style='height: 9px'></div><main></main><script>
        show = name => { const host = document.createElement('p'); host.append('Slotted');
          host.attachShadow({ mode: 'closed' }).innerHTML = `<slot></slot><button>${name}</button>`;
          document.querySelector('main').replaceChildren(host) }; show('First')</script>";
    let page = Visit::under(json!({ "capabilities": ["script"] }), html).await;
    page.says("snapshot", "First").await;
    page.ok("eval 'void late.attachShadow({mode: `closed`}).append(`Late`)'").await;
    page.says("snapshot", "Late").await;
    page.ok("eval 'show(`Second`)'").await;
    page.says("snapshot", "Second").await;
}

#[tokio::test]
async fn a_document_that_is_written_anew_still_takes_clicks() {
    let html = "<button onclick='document.open(); document.write(`<a href=#done>Second</a>`); document.close()'>First</button>";
    let page = Visit::to(html).await;
    page.ok("click button").await;
    page.says("click a", "#done").await;
}

#[tokio::test]
async fn a_selector_reaches_into_a_closed_root_that_no_snapshot_has_read() {
    let page = Visit::to("<p><template shadowrootmode=closed><input id=inner></template></p>").await;
    page.ok("fill #inner Found").await;
    page.prints("get value #inner", "Found").await;
    page.fails("fill #absent Lost", "not_found", "nothing matches").await;
    page.prints("is visible #absent", "false").await;
}

#[tokio::test]
async fn controls_with_no_role_have_working_refs() {
    let page = Visit::to(
        "<style>.row, .trash { cursor: pointer } .later:hover { cursor: pointer } i { display: inline-block; padding: 8px }</style>
         <div id=row class=row><b>Letter</b> from Jo <i id=bin class=trash></i></div>
         <span id=later class=later>On hover</span>
         <button id=icon><i class='fa fa-print' style='pointer-events:none'></i></button>
         <div class=row><button>Wrapped</button></div>
         <p contenteditable role=document aria-label=Paragraph>Old</p>
         <script>onclick = event => document.title = event.target.closest('[id]').id</script>",
    )
    .await;
    let snapshot = page.ok("snapshot -i").await;
    assert_holds(&snapshot, &["textbox \"Paragraph\"", "button \"Wrapped\""], &["generic \"Wrapped\"", "\"Letter\""]);
    for (line, id) in [("Letter from", "row"), ("hint=bin", "bin"), ("On hover", "later"), ("hint=fa-print", "icon")] {
        page.ok(&format!("click {}", ref_of(&snapshot, line))).await;
        page.prints("get title", id).await;
    }
}
