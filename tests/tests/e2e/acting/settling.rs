//! An action returns early only if the page has finished with it.

use chaperone_tests::site::Page;

use super::Visit;

#[tokio::test]
async fn a_click_reports_the_hold_that_the_page_put_off() {
    let delays = [
        "setTimeout(send, 25)",
        "requestAnimationFrame(() => requestAnimationFrame(send))",
        "(it => { it.port1.onmessage = send; it.port2.postMessage(0) })(new MessageChannel())",
        "Promise.resolve().then(send)",
    ];
    let buttons = delays.iter().enumerate().map(|(n, delay)| {
        format!(
            "<button id=b{n} onclick=\"this.append('…'); const send = () => fetch('/step/{n}', {{method: 'POST'}}); {delay}\">Go on</button>"
        )
    });
    let page = Visit::to(&buttons.collect::<String>()).await;
    for n in 0..delays.len() {
        page.held(&format!("click #b{n}")).await;
        page.outcome(&page.gateway.answer("deny").await).await;
    }
    assert_eq!(page.site.writes(), [""; 0]);
}

#[tokio::test]
async fn what_an_input_shows_is_reported_once_whether_it_comes_at_once_or_a_frame_later() {
    let page = Visit::to(
        "<script>show = text => document.body.prepend(Object.assign(document.createElement('p'), {textContent: text}));
           onscroll = () => { onscroll = null; show('More rows') }</script>
         <button id=now onclick=\"show('At once')\">A</button>
         <button id=later onclick=\"show('Wait'); requestAnimationFrame(() => requestAnimationFrame(() => show('Later')))\">B</button>
         <input oninput=\"show(`Did you mean ${value}?`)\"><p style='height: 5000px'>",
    )
    .await;
    page.says("click #now", "At once").await;
    assert!(!page.says("click #later", "Later").await.contains("At once"));
    page.says("type input x", "Did you mean x?").await;
    page.says("scroll down 500", "More rows").await;
}

#[tokio::test]
async fn a_page_that_may_run_no_script_takes_every_action() {
    let page = Visit::to("").await;
    let html =
        "<form method=post action=/order><input name=who><input name=day type=date><input name=gift type=checkbox>
        <select name=size><option>S<option>M</select><button>Buy now</button></form><p style='height: 3000px'>";
    let headers = vec![("content-security-policy", "sandbox allow-forms".into())];
    let url = page.site.serve("/still", Page { headers, body: html.into(), ..Page::default() });
    page.ok(&format!("open {url}")).await;
    for cmd in ["fill input J", "type input o", "fill [name=day] 2030-01-31", "check [name=gift]", "select select M"] {
        page.ok(cmd).await;
    }
    page.says("scroll down 100", "Scrolled to 100").await;
    page.held("click button").await;
    assert_eq!(page.site.count("/order"), 0);
    page.outcome(&page.gateway.answer("approve").await).await;
    assert_eq!(page.site.received().last().unwrap().body, "who=Jo&day=2030-01-31&gift=on&size=M");
}

#[tokio::test]
async fn a_page_that_clears_every_timer_holds_up_no_action() {
    let page = Visit::to(
        "<button>More</button><script>
         const clear = () => { const last = setTimeout(clear, 1); for (let id = last - 100; id < last; id++) clearTimeout(id) };
         onclick = clear</script>",
    )
    .await;
    page.says("click button", "Clicked").await;
}
