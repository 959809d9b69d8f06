//! The mouse lands where it was aimed, or the reply says why not.

use super::{Visit, assert_holds};

/// Puts the id of whatever is clicked in the title.
const TITLE_CLICKS: &str = "<title>none</title><script>onclick = event => document.title = event.target.id</script>";

#[tokio::test]
async fn a_control_out_of_view_is_scrolled_to_and_clicked() {
    let page = Visit::to(&format!(
        "{TITLE_CLICKS}<style>html {{ scroll-behavior: smooth }}</style>
         <header style='position:fixed;top:0;height:120px;width:100%;background:#eee'></header>
         <div style='margin-top:130px;height:100px;overflow:auto'><p style='height:3000px'></p><button id=boxed>Boxed</button></div>
         <div style='width:200px;overflow:auto'><button id=aside style='margin-left:4000px'>Aside</button></div>
         <p style='height:9000px'></p><button id=far>Far</button>"
    ))
    .await;
    for (name, id) in [("Far", "far"), ("Boxed", "boxed"), ("Aside", "aside")] {
        page.act("click", name, "").await;
        page.prints("get title", id).await;
    }
}

#[tokio::test]
async fn a_covered_control_is_refused_but_its_own_label_is_no_cover() {
    let page = Visit::to(&format!(
        "{TITLE_CLICKS}<button id=under>Under</button>
         <div id=consent style='position:fixed;inset:0 0 auto;height:80px;background:#eee'>We use cookies</div>
         <p style='position:relative;margin-top:120px'><input id=email>
           <label for=email style='position:absolute;inset:0'>Email</label>
         <p><input type=checkbox id=news style='position:absolute;opacity:0;width:0'><label for=news>News</label>"
    ))
    .await;
    page.fails("click #under", "covered", "covered by div#consent \"We use cookies\"").await;
    page.prints("get title", "none").await;
    page.ok("click #email").await;
    page.prints("get count #email:focus", "1").await;
    page.act("check", "checkbox \"News", "").await;
    page.prints("is checked #news", "true").await;
}

#[tokio::test]
async fn what_a_person_could_not_click_is_refused() {
    let page = Visit::to(&format!(
        "{TITLE_CLICKS}<button id=off disabled>Off</button><button id=aria aria-disabled=true>Aria</button>
         <button id=gone hidden>Gone</button><div inert><button id=inert>Inert</button></div>"
    ))
    .await;
    for (id, why) in [("off", "disabled"), ("aria", "disabled"), ("gone", "not visible"), ("inert", "inert")] {
        page.fails(&format!("click #{id}"), "not_actionable", why).await;
    }
    page.fails("click #missing", "not_found", "nothing matches").await;
    page.prints("get title", "none").await;
}

#[tokio::test]
async fn a_click_on_a_container_never_lands_on_a_control_inside_it() {
    let page = Visit::to(&format!(
        "{TITLE_CLICKS}<div id=row style='width:300px;padding:20px;text-align:center'><button id=remove>Remove</button></div>
         <div id=full style='display:flex;width:200px'><button style='flex:1'>Yes</button><button style='flex:1'>No</button></div>"
    ))
    .await;
    page.fails("click #full", "not_actionable", "act on that instead").await;
    page.prints("get title", "none").await;
    page.ok("click #row").await;
    page.prints("get title", "row").await;
}

#[tokio::test]
async fn a_reply_says_what_changed_or_that_nothing_did() {
    let page = Visit::to(
        "<button id=more onclick='extra.hidden = false'>More</button><p id=extra hidden>Extra <a href=/x>terms</a></p>
         <button id=dead>Dead</button><input id=box type=checkbox>
         <form action=/go><input required aria-label=Email><button id=go>Go</button></form>",
    )
    .await;
    assert_holds(&page.ok("click #more").await, &["text \"Extra\"", "link \"terms\" [ref="], &["No change"]);
    page.says("click #dead", "No change was seen").await;
    assert_holds(&page.ok("click #box").await, &[], &["No change"]);
    page.fails("click #go", "form_invalid", "textbox \"Email\"").await;
    assert_eq!(page.site.count("/go"), 0);
}

#[tokio::test]
async fn dblclick_hover_and_focus_give_their_own_events() {
    let page = Visit::to(
        "<style>li a { visibility: hidden } li:hover a { visibility: visible }</style>
         <p id=twice ondblclick='document.title = event.isTrusted'>Twice</p>
         <li id=row>Row <a id=edit href=#edit>Edit</a></li><input id=field><p id=plain>Plain</p>",
    )
    .await;
    page.ok("dblclick #twice").await;
    page.prints("get title", "true").await;
    page.prints("is visible #edit", "false").await;
    page.ok("hover #row").await;
    page.prints("is visible #edit", "true").await;
    page.ok("focus #field").await;
    page.prints("get count #field:focus", "1").await;
    page.fails("focus #plain", "not_actionable", "does not take focus").await;
    page.says("click #edit", "#edit").await;
}

#[tokio::test]
async fn drag_serves_html_drag_and_drop_and_pages_that_follow_the_mouse() {
    let page = Visit::to(
        "<style>div { width: 100px; height: 60px; margin: 20px; border: solid; user-select: none }</style>
         <div id=card draggable=true ondragstart='event.dataTransfer.setData(`text`, `the card`)'>Card</div>
         <div id=tray ondragover='event.preventDefault()' ondrop='this.textContent = event.dataTransfer.getData(`text`)'>Tray</div>
         <div id=knob style='cursor:grab' onpointerdown='window.moves = 0'>Knob</div>
         <div id=slot onpointerup='this.textContent = moves > 1 ? `the knob` : `jumped`'>Slot</div>
         <div id=wall>Wall</div><p style='height:3000px'></p>
         <div id=far ondragover='event.preventDefault()' ondrop='this.textContent = `arrived`'>Far</div>
         <script>onpointermove = event => window.moves += event.buttons</script>",
    )
    .await;
    assert_holds(&page.ok("snapshot -i").await, &["\"Card\" [draggable", "\"Knob\" [draggable"], &[]);
    page.says("drag #card #wall", "No change was seen").await;
    for (from, to, result) in [("card", "tray", "the card"), ("knob", "slot", "the knob"), ("card", "far", "arrived")] {
        page.ok(&format!("drag #{from} #{to}")).await;
        page.prints(&format!("get text #{to}"), result).await;
    }
}

#[tokio::test]
async fn a_link_in_a_fly_out_menu_is_listed_and_reached_by_hovering() {
    let page = Visit::to(
        "<style>li ul { position: absolute; top: -1000em } li:hover ul { top: auto }</style>
         <ul style='margin-top:100px'><li>Settings<ul><li><a href=/general>General</a></ul></ul>",
    )
    .await;
    page.says(&format!("click {}", page.find("link \"General").await), "/general").await;
}

#[tokio::test]
async fn scroll_says_how_far_it_got() {
    let page = Visit::to(
        "<div id=box style='height:100px;width:200px;overflow:auto'><div style='height:900px;width:900px'></div></div>
         <p style='height:5000px'></p><p id=end>End</p>",
    )
    .await;
    page.says("scroll up 100", "Did not move").await;
    page.says("scroll down 250 --selector #box", "Scrolled to 250 of").await;
    page.says("scroll right 40 --selector #box", "Scrolled to 40 of").await;
    page.says("scroll left 15 --selector #box", "Scrolled to 25 of").await;
    page.says("scroll down 700", "Scrolled to 700 of").await;
    page.says("scroll up 200", "Scrolled to 500 of").await;
    page.ok("scrollintoview #end").await;
    let end: serde_json::Value = serde_json::from_str(&page.ok("get box #end").await).unwrap();
    assert!((0.0..1000.0).contains(&end["y"].as_f64().unwrap()), "{end}");
}

#[tokio::test]
async fn find_drops_no_word_that_was_meant_to_pick_the_control() {
    let page = Visit::to("<title>None</title><button onclick='document.title = `Hit`'>Keep</button>").await;
    page.expect("find role button click Discard", 2, "--name NAME").await;
    page.expect("find first button click --name Discard", 2, "only with `find role`").await;
    page.prints("get title", "None").await;
}
