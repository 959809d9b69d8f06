use chaperone_tests::{Gateway, Site, chromium::Chromium, eventually, gateway::OWNER_TOKEN};
use serde_json::json;

use super::{assert_absent, assert_no_red, everything_seen};

const STYLE: &str = "<style>body { margin: 0 } input, iframe { display: block; width: 600px; height: 100px; border: 0 }
    input, #echo { color: red; font-size: 24px }</style>";

#[tokio::test]
async fn a_code_and_a_card_are_typed_by_the_owner_and_the_order_is_then_approved() {
    let (site, payments) = (Site::http("site.test").await, Site::http("payments.test").await);
    let card = "<input autocomplete=cc-number onchange=\"fetch('/cards', {method: 'POST', body: value}); parent.postMessage(value, '*')\">";
    let frame = payments.page("/", &format!("{STYLE}{card}"));
    // The code's field is gone as soon as it is full, and both values are echoed.
    let checkout = format!(
        "{STYLE}<div style='height: 100px'><input id=code autocomplete=one-time-code oninput=\"if (value.length == 6) {{ show(value); this.remove() }}\"></div>
         <iframe src={frame}></iframe><p id=echo></p><p>Total: $9.00</p><form method=post action=/order><button>Pay</button></form>
         <script>show = it => {{ echo.append(`${{it}} ${{btoa(it)}} `); console.log(it) }}; onmessage = ({{data}}) => show(data)</script>"
    );
    let gateway = Gateway::start(json!({ "allow_domains": ["site.test", "payments.test"] })).await;
    let session = gateway.open(&site.page("/", &checkout)).await;
    session.expect("fill #code 1", 3, "`handoff REASON`").await;

    let asked = session.exec_within("handoff 'Enter the code and the card'", 2).await;
    let approval = gateway.pending().await;
    assert_eq!((asked.exit_code, &approval["claims"]["action"]), (4, &json!("Enter the code and the card")));
    let mut owner = Chromium::in_console(&gateway).await;
    owner.open(&gateway.url(&format!("/console/approvals/{}", approval["id"].as_str().unwrap()))).await;
    owner.click("#take-over").await;
    owner.live_shows("site.test").await;
    let now = || chaperone_audit::timestamp(std::time::SystemTime::now());
    let since = now();
    owner.live_click(50.0, 50.0).await;
    owner.live_type("739182").await;
    owner.live_click(50.0, 150.0).await;
    owner.live_type("5555555555554444").await;
    owner.press("Tab").await;
    eventually("the card arrives unheld", async || {
        payments.received().iter().any(|it| it.body == "5555555555554444").then_some(())
    })
    .await;
    for command in ["snapshot", "screenshot", "get url", "console", "wait 1", "close"] {
        assert_eq!(session.exec(command).await.json["error"]["code"], "owner_in_control", "{command}");
    }
    // Long enough for the trace to have taken its picture.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let until = now();

    owner.click("#hand-back").await;
    let returned = session.outcome(&approval).await;
    assert!(
        returned.exit_code == 0 && returned.text.contains("[redacted] [redacted] [redacted] [redacted]"),
        "{}",
        returned.text
    );
    assert_no_red(&gateway, &session).await;
    session.expect(&format!("fill {} 1", session.find("[secret").await), 3, "payment field").await;
    assert_absent(
        &["739182", "NzM5MTgy", "5555555555554444", "NTU1NTU1NTU1"],
        &everything_seen(&gateway, &session).await,
    );
    let (ordered, _) = tokio::join!(session.exec("submit button --action Pay --total 9.00"), gateway.answer("approve"));
    assert_eq!((ordered.exit_code, site.writes()), (0, vec!["POST /order".to_owned()]), "{}", ordered.text);
    // By time, not place: a picture is stored a while after it was taken.
    let captured = |event: &&serde_json::Value| {
        (since.as_str()..until.as_str()).contains(&event["at"].as_str().unwrap())
            && !["command", "connection", "approval"].contains(&event["kind"].as_str().unwrap())
    };
    assert_eq!(gateway.trace().await.iter().find(captured), None);
}

#[tokio::test]
async fn the_owner_can_take_over_unasked_and_only_the_owner_sees_the_live_view() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({})).await;
    let session = gateway.open(&site.page("/", "<form method=post action=/order><button>Buy</button></form>")).await;
    assert_eq!(session.exec_within("submit button --action Buy", 2).await.exit_code, 4);
    let mut owner = Chromium::in_console(&gateway).await;
    owner.open(&gateway.url(&format!("/console/sessions/{}", session.id))).await;
    let socket = |key: &str| {
        format!(
            "new Promise(done => {{ const s = new WebSocket('/console/sessions/{}/live/socket', ['live', {key}]); s.onmessage = () => done(true); s.onclose = () => done(false) }})",
            session.id
        )
    };
    assert_eq!(
        owner.eval(&socket("localStorage['chaperone-key']")).await,
        false,
        "an agent's session is not shown unredacted"
    );

    owner.resize(390, 800).await;
    let (waiting, ()) = tokio::join!(session.exec("wait 20000"), owner.click("#take-over"));
    assert_eq!(waiting.json["error"]["code"], "owner_in_control");
    owner.live_shows("site.test").await;
    owner.until("(it => it.height > it.width)(document.querySelector('#live-screen'))").await;
    assert_eq!(owner.eval(&socket("'wrong'")).await, false);
    let submit = gateway.approvals().await.remove(0);
    assert_eq!(
        gateway
            .post(&format!("/v1/approvals/{}/approve", submit["id"].as_str().unwrap()), OWNER_TOKEN, json!({}))
            .await
            .0,
        409
    );
    owner.click("#hand-back").await;
    owner.until_text("Take over").await;
    session.expect("snapshot", 0, "The owner has used this session").await;
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn a_denied_handoff_gives_the_session_back() {
    let gateway = Gateway::start(json!({})).await;
    let session = gateway.open(&Site::http("site.test").await.url("/")).await;
    let (reply, _) = tokio::join!(session.exec("handoff please"), gateway.answer("deny"));
    assert_eq!(reply.json["error"]["code"], "denied");
    session.ok("snapshot").await;
}

#[tokio::test]
async fn what_the_site_gives_for_the_owners_sign_in_is_a_secret() {
    let (gateway, site) = (Gateway::start(json!({})).await, Site::http("site.test").await);
    let signs_in = "<body style='height: 100vh; margin: 0' onclick=\"document.cookie = 'sid=' + 'GIVEN-' + 'cookie';
        localStorage.token = 'GIVEN-' + 'storage'; document.body.append(document.cookie, ' ', localStorage.token); fetch('/in')\">";
    let session = gateway.open(&site.page("/", signs_in)).await;
    let mut owner = Chromium::in_console(&gateway).await;
    owner.open(&gateway.url(&format!("/console/sessions/{}", session.id))).await;
    owner.click("#take-over").await;
    owner.live_shows("site.test").await;
    owner.live_click(50.0, 50.0).await;
    eventually("the owner is in", async || (site.count("/in") == 1).then_some(())).await;
    owner.click("#hand-back").await;
    owner.until_text("Take over").await;
    let seen = everything_seen(&gateway, &session).await;
    assert!(seen.contains("sid=[redacted] [redacted]"), "{seen:.600}");
    assert_absent(&["GIVEN-cookie", "GIVEN-storage"], &seen);
}
