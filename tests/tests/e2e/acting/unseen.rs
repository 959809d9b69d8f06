//! Text that a person cannot see stays out of snapshots, and text that only looks like it stays in.

use super::{Visit, assert_holds};

/// These hide a block wherever they are written.
const HIDING: &[&str] = &[
    "display:none",
    "visibility:hidden",
    "opacity:0",
    "position:absolute;left:-9999px",
    "position:absolute;top:-9999px",
    "position:relative;left:-9999px",
    "position:fixed;top:200vh",
    "margin-left:-9999px",
    "margin-left:-9999px;width:100px",
    "transform:translateX(-9999px)",
    "transform:scale(0)",
    "transform:rotateX(90deg)",
    "scale:0",
    "font-size:0",
    "font-size:2px",
    "color:transparent",
    "-webkit-text-fill-color:transparent",
    "color:#fff",
    "color:#fbfbfb",
    "color:rgba(0,0,0,0.02)",
    "color:oklch(1 0 0)",
    "color:color(display-p3 0 0 0 / 0)",
    "background:#000",
    "background:lab(0 0 0)",
    "color:navy;background:navy",
    "text-indent:-9999px",
    "text-indent:-800px",
    "text-indent:100%;white-space:nowrap;overflow:hidden",
    "height:0;overflow:hidden",
    "height:0;contain:paint",
    "position:absolute;clip:rect(0,0,0,0)",
    "clip-path:inset(100%)",
    "clip-path:inset(0 0 100% 0 round 4px)",
    "clip-path:circle(0 at 50% 50%)",
    "clip-path:polygon(0 0,100% 0,50% 0)",
    "content-visibility:hidden",
];

/// These hide a block or an inline element, and are looked for in its `style` attribute.
const HIDING_IN_PLACE: &[&str] = &[
    "position:relative;left:-9999px",
    "position:relative;top:-9999px",
    "margin-left:-9999px",
    "opacity:0.01",
    r"\6f pacity:0.01",
    "filter:opacity(0)",
    "filter:blur(40px)",
    "clip-path:inset(100%)",
    "zoom:0.01",
    "display:inline-block;transform:scale(0.02)",
];

fn unseen(tag: &str, attribute: &str, style: &str) -> String {
    format!("<div><{tag} {attribute}>Unseen {style} <b>Unseen within</b></{tag}></div>")
}

#[tokio::test]
async fn text_that_nobody_sees_is_left_out() {
    let by_class = HIDING.iter().enumerate().map(|(number, style)| {
        format!("<style>.c{number} {{ {style} }}</style>{}", unseen("div", &format!("class=c{number}"), style))
    });
    let in_place = |tag| move |style: &&str| unseen(tag, &format!("style='{style}'"), style);
    let blocks = HIDING.iter().chain(HIDING_IN_PLACE).map(in_place("div"));
    let hidden: String = by_class.chain(blocks).chain(HIDING_IN_PLACE.iter().map(in_place("span"))).collect();
    let others = "<details><summary>More</summary>Unseen</details><h2 style=color:white>Unseen heading</h2>
        <div style=margin-left:-9999px><p>Unseen paragraph<h2>Unseen title</h2></div><h2 style=text-indent:-9999px>Unseen logo</h2>
        <span style=position:relative;left:-9999px><input aria-label=Unseen></span><svg><defs><text>Unseen</text></defs></svg>
        <div style=height:0;overflow:hidden;position:relative><p style=position:absolute>Unseen</div>";
    let page = Visit::to(&format!("<p>Seen</p>{hidden}{others}")).await;
    assert_holds(&page.ok("snapshot").await, &["\"Seen\""], &["Unseen"]);
}

#[tokio::test]
async fn text_that_is_only_moved_trimmed_or_dimmed_is_kept() {
    let ways = [
        "<p style='margin-left:-9999px;padding-left:9999px'><b>TEXT</b>",
        "<p style='text-indent:-200px;padding-left:200px'>TEXT",
        "<p style='height:0;padding-bottom:10%;overflow:hidden'>TEXT",
        "<div style='height:0;margin:0'><p style=position:absolute>TEXT</div>",
        "<p style='opacity:0.3;filter:blur(1px);letter-spacing:-0.05em'>TEXT",
        "<p style='transform:scale(0.5) rotate(90deg);zoom:0.8'>TEXT",
        "<p style='clip-path:inset(0 20% round 50%)'>TEXT",
        "<p style='clip-path:polygon(0 0,calc(100% - 9px) 0,0 100%)'>TEXT",
        "<p style='clip-path:circle(90% at 0 0)'>TEXT",
        "<p style='color:oklch(0.5 0.1 250);background:oklch(0.5 0.1 250 / 10%)'>TEXT",
        "<p>A <span style='position:relative;top:-4px'>TEXT</span>",
        "<div style='font-size:0;margin:0;letter-spacing:-1px'><p style=font-size:16px>TEXT</div>",
        "<p style='transform:scale(0.15);font-size:160px'>TEXT",
        "<svg viewBox='0 0 100 9' width=900><text y=5 font-size=1.5>TEXT</text></svg>",
        "<div style=height:20px;background:navy><b style=position:absolute;top:40px;color:navy>TEXT</b></div>",
        "<div style='transform-style:preserve-3d;transform:rotateY(-90deg)'><p style='transform:rotateY(90deg)'>TEXT</div>",
        "<p style=text-indent:100%;white-space:nowrap;overflow:hidden>Cart<b style=position:absolute;left:0;text-indent:0>TEXT</b>",
        "<div style=overflow:hidden><div style=position:absolute;inset:0><p>TEXT</div></div>",
        "<div style=overflow-x:clip><p style=float:left>TEXT</div>",
        "<div style=position:fixed;top:100%;height:99px;width:99px><p style=position:absolute;top:-50px>TEXT</div>",
        "<style>@keyframes open { from { scale: 0 } }</style><p style='animation:open 999s'>TEXT",
    ];
    let page = Visit::to(&numbered(&ways)).await;
    assert_all_shown(&page, &ways).await;
}

#[tokio::test]
async fn what_lies_backwards_in_a_scrolling_box_is_kept() {
    let cells = "<table style=width:6000px><td>Near<td style=width:5000px><td>Far <button onclick='this.remove()'>Drop</button></table>";
    let messages = "<p>Near<p style=min-height:3000px><p>Far <button onclick='this.remove()'>Drop</button>";
    let columns = "<p>Near<p style=width:5000px><p>Far <button onclick='this.remove()'>Drop</button>";
    let hidden = "<p style=position:absolute;left:-9999px>Unseen<p style=position:absolute;top:-9999px>Unseen";
    let page = Visit::to("").await;
    for html in [
        format!("<!doctype html><html dir=rtl>{cells}{hidden}"),
        format!("<!doctype html><html style=writing-mode:vertical-rl>{columns}"),
        format!("<!doctype html><div dir=rtl style=overflow:auto>{cells}{hidden}</div>"),
        format!(
            "<!doctype html><div style='display:flex;flex-flow:column-reverse;height:99px;overflow:auto'>{messages}<p style=margin-left:-9999px>Unseen</div>"
        ),
    ] {
        page.ok(&format!("open {}", page.site.page("/", &html))).await;
        assert_holds(&page.ok("snapshot").await, &["Near", "Far", "Drop"], &["Unseen"]);
        page.act("click", "Drop", "").await;
        page.prints("get count button", "0").await;
    }
}

#[tokio::test]
async fn light_text_that_something_sets_off_is_kept() {
    let ways = [
        "<p style=background:navy><b>TEXT</b>",
        "<p style=background:#0008>TEXT",
        "<p style='background:oklch(30% 0.1 250)'>TEXT",
        "<p style='background:linear-gradient(navy, teal)'><b>TEXT</b>",
        "<p style='text-shadow:0 0 2px black'>TEXT",
        "<p style='color:transparent;-webkit-text-stroke:1px black'>TEXT",
        "<p style='color:transparent;background:linear-gradient(navy, teal) text'><b>TEXT</b>",
        "<p class=shaded>TEXT",
        "<svg style='position:absolute;z-index:-1' height=30><rect width=300 height=30 /></svg><p>TEXT",
        "<div style=height:40px;background:navy></div><p style=margin-top:-30px>TEXT",
        "<svg height=30><text y=20>TEXT</text></svg>",
    ];
    let style = "<style>body { color: white } .shaded::before { content: ''; position: absolute; inset: 0; z-index: -1; background: navy }</style>";
    let page = Visit::to(&format!("{style}{}", numbered(&ways))).await;
    assert_all_shown(&page, &ways).await;
    page.ok(&format!("open {}", page.site.page("/dark", "<meta name=color-scheme content=dark><p>Light"))).await;
    page.says("snapshot", "Light").await;
}

fn numbered(ways: &[&str]) -> String {
    let boxes = ways.iter().enumerate().map(|(number, way)| {
        format!("<div style=position:relative;height:90px>{}</div>", way.replace("TEXT", &format!("Way {number}.")))
    });
    boxes.collect()
}

async fn assert_all_shown(page: &Visit, ways: &[&str]) {
    let snapshot = page.ok("snapshot").await;
    (0..ways.len()).for_each(|number| assert_holds(&snapshot, &[&format!("Way {number}.")], &[]));
}
