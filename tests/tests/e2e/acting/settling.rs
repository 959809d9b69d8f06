//! An action returns early only if the page has finished with it.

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
