//! The write gate's decisions, `submit`, and the total.

mod outcomes;
mod sockets;

use chaperone_tests::{
    Gateway, Reply, Session, Setup, Site, eventually,
    gateway::{AGENT_TOKEN, OWNER_TOKEN},
    grace,
};
use serde_json::{Value, json};

const CHECKOUT: &str = "<title>Checkout</title><p>Subtotal: $20.00<p>Total: <b id=total>$24.99</b>
    <form method=post action=/confirm><label>Note <input name=note id=note></label><button id=order>Place order</button></form>
    <form method=post action=/basket><button id=add>Add to cart</button></form>";
const POST: &str = "<script>post = (path, body) => fetch(path, {method: 'POST', body})</script>";

async fn on(html: &str, policy: Value) -> (Gateway, Site, Session) {
    let (gateway, site) = (Gateway::start(policy).await, Site::http("site.test").await);
    let session = gateway.open(&site.page("/", &format!("{POST}{html}"))).await;
    (gateway, site, session)
}

/// Runs a `submit`, does something while it waits, and approves.
async fn submit_approving(gateway: &Gateway, session: &Session, cmd: &str, meanwhile: impl Future) -> Reply {
    let owner = async {
        gateway.pending().await;
        meanwhile.await;
        gateway.answer("approve").await
    };
    tokio::join!(session.exec(cmd), owner).0
}

#[tokio::test]
async fn submit_asks_first_and_returns_the_confirmation() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    for edit in 0..20 {
        session.ok(&format!("fill #note 'Edit {edit}'")).await;
    }
    let nothing_yet = async { assert_eq!(site.writes(), [""; 0]) };
    let reply =
        submit_approving(&gateway, &session, "submit #order --action Buy --item Kettle --total 24.99", nothing_yet)
            .await;
    assert!(reply.exit_code == 0 && reply.stdout.contains("heading \"Received\""), "{}", reply.text);
    assert_eq!(site.writes(), ["POST /confirm"]);

    let [approval] = &gateway.approvals().await[..] else { panic!("twenty edits and one submit cost one prompt") };
    assert_eq!(
        (&approval["provider"], &approval["total"], &approval["claims"]["item"]),
        (&json!("site.test"), &json!("$24.99"), &json!("Kettle"))
    );
    assert_eq!(
        (&approval["fields"], &approval["has_screenshot"]),
        (&json!([{ "name": "Note", "value": "Edit 19" }]), &json!(true))
    );
    let trace = gateway.trace().await;
    let of_approval = trace.iter().filter(|event| event["approval"] == approval["id"]);
    assert_eq!(
        of_approval.map(|event| event["outcome"].as_str().unwrap()).collect::<Vec<_>>(),
        ["held", "approved", "released", "done", "done"]
    );
}

#[tokio::test]
async fn a_submit_outlives_its_call_and_is_not_asked_twice() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    for _ in 0..2 {
        let reply = session.exec_within("submit #order --action Buy", 3).await;
        assert_eq!((reply.exit_code, &reply.json["approval"]["id"]), (4, &gateway.pending().await["id"]));
    }
    let approval = gateway.answer("approve").await;
    assert!(session.outcome(&approval).await.stdout.contains("Received"));
    assert_eq!((site.writes().len(), gateway.approvals().await.len()), (1, 1));
}

#[tokio::test]
async fn submit_sends_nothing_if_the_form_or_the_total_changed() {
    let changes_total = "<input id=more oninput=\"total.textContent = '$49.98'\">";
    let (gateway, site, session) = on(&format!("{CHECKOUT}{changes_total}"), json!({})).await;
    for (field, what) in [("#note", "the form's values changed"), ("#more", "the total changed")] {
        let reply =
            submit_approving(&gateway, &session, "submit #order --action Buy", session.ok(&format!("fill {field} x")))
                .await;
        assert!(reply.exit_code == 1 && reply.text.contains(what), "{}", reply.text);
    }
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn a_write_from_another_tab_voids_the_total() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    let add_in_second_tab = async || {
        for command in [&format!("tab new {}", site.url("/")), "click #add", "tab close"] {
            session.ok(command).await;
        }
    };
    add_in_second_tab().await;
    session.expect("submit #order --action Buy --total 24.99", 3, "`reload` it").await;
    session.held("click #order").await;
    assert_eq!(gateway.answer("deny").await["total"], Value::Null);

    session.ok("reload").await;
    session.held("click #order").await;
    add_in_second_tab().await;
    let approval = gateway.answer("approve").await;
    assert_eq!(
        (&approval["total"], &session.outcome(&approval).await.json["error"]["code"]),
        (&json!("$24.99"), &json!("not_sent"))
    );
    assert_eq!(site.count("/confirm"), 0);
}

#[tokio::test]
async fn max_total_refuses_without_asking() {
    let (gateway, site, session) = on(CHECKOUT, json!({ "max_total": { "USD": 24.98 } })).await;
    for (page, why) in [
        (CHECKOUT.to_owned(), "is over `max_total"),
        (CHECKOUT.replace('$', "€"), "does not list"),
        (CHECKOUT.replace("Total", "Sum"), "no total"),
    ] {
        session.ok(&format!("open {}", site.page("/", &page))).await;
        for command in ["submit #order --action Buy", "click #order"] {
            session.expect(command, 3, why).await;
        }
    }
    assert_eq!((site.writes().len(), gateway.approvals().await.len()), (0, 0));
}

#[tokio::test]
async fn an_agent_cannot_mask_the_total_by_making_it_a_secret() {
    let in_text = CHECKOUT.replace("Subtotal", "<input type=password id=pin>Basket total");
    let in_field = in_text.replace("<b id=total>$24.99</b>", "<input readonly value=$24.99>");
    for (html, secret) in [(in_text, "Total:$24.99"), (in_field, "$24.99")] {
        let policy = json!({ "max_total": { "USD": 21 }, "capabilities": ["fill_secrets"] });
        let (gateway, site, session) = on(&html, policy).await;
        session.ok(&format!("fill #pin '{secret}'")).await;
        tokio::select! {
            _ = session.expect("submit #order --action Buy", 3, "is over `max_total") => assert_eq!(site.writes(), [""; 0]),
            asked = gateway.pending() => panic!("the owner was asked: {asked}"),
        }
    }
}

#[tokio::test]
async fn no_label_or_key_gets_an_order_past_the_gate() {
    let html = "<form method=post action=/step><input id=field><button id=icon>→</button></form>
        <button id=search onclick=\"post('/orders')\">Search</button>
        <select onchange=\"post('/change')\"><option>a<option>b</select>";
    let (gateway, site, session) = on(html, json!({})).await;
    session.ok("focus #field").await;
    for command in ["press Enter", "click #icon", "click #search", "select select b"] {
        session.held(command).await;
        session.outcome(&gateway.answer("deny").await).await;
    }
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn ordinary_writes_pass_without_a_prompt() {
    let html = r#"<script>post('/api/data')</script><input oninput="post('/autosave')">
        <button id=add onclick="post('/api/lines')">Add to cart</button>
        <button id=next onclick="post('/graphql', JSON.stringify({query: '{ orders { id } }'}))">Next</button>"#;
    let (gateway, site, session) = on(html, json!({})).await;
    for command in ["click #add", "click #next", "wait 300", "fill input x"] {
        session.ok(command).await;
    }
    eventually("all four arrive", async || (site.writes().len() == 4).then_some(())).await;
    assert_eq!(gateway.approvals().await.len(), 0);
}

#[tokio::test]
async fn rules_decide_first() {
    let rules = json!([{ "match": "POST site.test/orders/*", "then": "allow" }, { "match": "site.test/orders/big", "then": "deny" }, { "match": "GET site.test/admin", "then": "hold" }]);
    let html = "<button id=small onclick=\"post('/orders/small')\">Buy</button><button id=big onclick=\"post('/orders/big')\">Buy</button>";
    let (_gateway, site, session) = on(html, json!({ "rules": rules })).await;
    session.ok("click #small").await;
    session.expect("click #big", 3, "then: deny").await;
    session.held(&format!("open {}", site.url("/admin"))).await;
    assert_eq!((site.writes(), site.count("/admin")), (vec!["POST /orders/small".to_owned()], 0));
}

#[tokio::test]
async fn a_link_that_acts_and_a_form_that_submits_itself_are_held() {
    let link = "/post?action=trash&nonce=1a2b3c4d5e";
    let (gateway, site, session) = on(&format!("<a href={link}>Bin</a>"), json!({})).await;
    let automatic =
        site.page("/auto", "<form method=post action=/step></form><script>document.forms[0].submit()</script>");
    for command in ["click a".to_owned(), format!("open {}", site.url(link)), format!("open {automatic}")] {
        session.held(&command).await;
        session.outcome(&gateway.answer("deny").await).await;
    }
    assert_eq!(site.count("/post") + site.count("/step"), 0);
}

#[tokio::test]
async fn a_late_write_is_held_and_an_uncaused_one_refused() {
    let html = "<button onclick=\"setTimeout(post, 700, '/late'); setTimeout(post, 3500, '/timer'); setTimeout(post, 3500, '/analytics')\">Next</button>";
    let (gateway, site, session) = on(html, json!({})).await;
    let said = session.exec("click button").await.text + &session.exec("wait 4000").await.text;
    assert!(said.contains(gateway.pending().await["id"].as_str().unwrap()), "{said}");
    assert!(said.contains("/timer was refused") && !said.contains("analytics"), "{said}");
    assert_eq!((site.writes().len(), gateway.approvals().await.len()), (0, 1));
}

#[tokio::test]
async fn what_a_slow_handler_sends_is_still_its_clicks_own() {
    let html =
        "<script>slowly = path => { for (const end = Date.now() + 600; Date.now() < end; ); post(path) }</script>
        <button id=add onclick=\"slowly('/api/lines')\">Add to cart</button>
        <button id=share onclick=\"slowly('/drafts')\">Share</button>";
    let (_gateway, site, session) = on(html, json!({})).await;
    session.held("click #share").await;
    session.ok("click #add").await;
    eventually("the ordinary write arrives", async || site.writes().pop()).await;
    assert_eq!(site.writes(), ["POST /api/lines"]);
}

#[tokio::test]
async fn one_approval_covers_follow_ups_but_no_repeat_and_nothing_more_final() {
    let html = "<button id=step onclick=\"post('/one').then(() => post('/two')).then(() => post('/orders'))\">Continue</button>
        <button id=twice onclick=\"post('/pay'); post('/receipt').then(() => post('/pay'))\">Pay</button>";
    let (gateway, site, session) = on(html, json!({})).await;
    session.held("click #step").await;
    let reply = session.outcome(&gateway.answer("approve").await).await;
    assert_eq!(
        (reply.exit_code, site.writes()),
        (4, ["POST /one", "POST /two"].map(String::from).into()),
        "{}",
        reply.text
    );
    session.outcome(&gateway.answer("deny").await).await;

    session.held("click #twice").await;
    session.outcome(&gateway.answer("approve").await).await;
    assert!(gateway.pending().await["action"].as_str().unwrap().ends_with("/pay"));
    assert_eq!((site.count("/pay"), site.count("/receipt"), site.count("/orders")), (1, 1, 0));
}

#[tokio::test]
async fn a_double_click_is_one_prompt_and_one_request() {
    let (gateway, site, session) = on("<button onclick=\"post('/pay', 'x')\">Pay</button>", json!({})).await;
    let first = session.held("dblclick button").await;
    assert_eq!(session.held("click button").await, first);
    session.outcome(&gateway.answer("approve").await).await;
    grace().await;
    assert_eq!((site.writes().len(), gateway.approvals().await.len()), (1, 1));
}

#[tokio::test]
async fn a_denied_endpoint_stays_held_whatever_retries_it() {
    let (gateway, site, session) = on("<button onclick=\"post('/step')\">Continue</button>", json!({})).await;
    session.held("click button").await;
    session.outcome(&gateway.answer("deny").await).await;
    session.exec(&format!("open {}", site.page("/retry", &format!("{POST}<script>post('/step')</script>")))).await;
    assert_eq!(gateway.pending().await["rule"], "the owner denied this endpoint earlier");
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn a_hold_in_a_tab_behind_another_has_its_picture() {
    for setup in Setup::ALL {
        let (gateway, site) = (setup.gateway(json!({})).await, setup.site("site.test").await);
        let html = format!("{POST}<p>Checkout<script>onstorage = () => post('/pay')</script>");
        let session = gateway.open(&site.page("/", &html)).await;
        session.ok("hover p").await;
        session.exec(&format!("tab new {}", site.page("/front", "<script>localStorage.go = 1</script>"))).await;
        assert_eq!(gateway.pending().await["has_screenshot"], true, "{setup:?}");
        session.ok("screenshot").await;
    }
}

#[tokio::test]
async fn a_selector_that_finds_nothing_is_no_input() {
    let (_gateway, site, session) = on("<script>setInterval(() => post('/step'), 100)</script>", json!({})).await;
    for command in ["fill #absent x", "focus #absent", "scrollintoview #absent", "drag #absent html"] {
        session.expect(command, 1, "nothing matches").await;
    }
    let before = site.count("/step");
    eventually("the page's own writes go on", async || (site.count("/step") > before + 2).then_some(())).await;
}

#[tokio::test]
async fn submit_accepts_a_question_that_the_page_asks_from_a_timer() {
    let html = "<button onclick=\"setTimeout(() => confirm('Sure?') && post('/pay'), 10)\">Pay</button>";
    let (gateway, site, session) = on(html, json!({})).await;
    let reply = submit_approving(&gateway, &session, "submit button --action Pay", async {}).await;
    assert_eq!((reply.exit_code, site.writes()), (0, vec!["POST /pay".into()]), "{}", reply.text);
}

#[tokio::test]
async fn a_held_form_keeps_its_page_and_releases_those_very_bytes() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    session.ok("fill #note first").await;
    let id = session.held("click #order").await;
    assert_eq!(session.held("fill #note second").await, id);
    session.ok("screenshot held.png").await;
    session.outcome(&gateway.answer("deny").await).await;
    assert_eq!(session.ok("get value #note").await, "first");
    session.held("click #order").await;
    let approval = gateway.answer("approve").await;
    assert_eq!(approval["request"]["fields"], json!([{ "name": "note", "value": "first" }]));
    session.outcome(&approval).await;
    assert_eq!(
        site.received().iter().filter(|it| it.method == "POST").map(|it| it.body.as_str()).collect::<Vec<_>>(),
        ["note=first"]
    );
}

#[tokio::test]
async fn only_the_owner_decides() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    let id = session.held("click #order").await;
    for (token, status) in [(AGENT_TOKEN, 403), ("wrong", 401), ("", 401)] {
        assert_eq!(gateway.post(&format!("/v1/approvals/{id}/approve"), token, json!({})).await.0, status);
        assert_eq!(gateway.get("/v1/approvals", token).await.0, status);
    }
    assert_eq!(site.writes(), [""; 0]);
    assert!(gateway.cli(&["approvals", "list"]).await.1.contains("$24.99"));
    let (code, said) = gateway.cli(&["approvals", "approve", &id]).await;
    assert!(code == 0 && said.contains("is approved"), "{said}");
    assert!(gateway.cli(&["approvals", "deny", &id]).await.1.contains("already approved"));
    session.ok(&format!("wait --approval {id}")).await;
    assert_eq!(site.writes(), ["POST /confirm"]);
}

#[tokio::test]
async fn a_remembered_step_covers_only_that_step() {
    let step = |number, label| {
        format!(
            "<form method=post action=/wizard><input type=hidden name=s value={number}><input name=city><button>{label}</button></form>"
        )
    };
    let (gateway, site, session) = on(&step(1, "Continue"), json!({})).await;
    let always = async |id: &str| {
        gateway.post(&format!("/v1/approvals/{id}/approve"), OWNER_TOKEN, json!({ "always": true })).await.0
    };
    session.ok("fill [name=city] Leeds").await;
    assert_eq!(always(&session.held("click button").await).await, 200);

    let session = gateway.open(&site.url("/")).await;
    session.ok("fill [name=city] York").await;
    session.expect("click button", 0, "Received").await;
    for page in [step(2, "Continue"), step(1, "Update"), step(1, "Place order")] {
        session.ok(&format!("open {}", site.page("/", &page))).await;
        session.held("click button").await;
    }
    assert_eq!(always(gateway.approvals().await.pop().unwrap()["id"].as_str().unwrap()).await, 422);
    assert_eq!(site.writes().len(), 2);
}

#[tokio::test]
async fn navigating_does_not_launder_a_late_write() {
    let html = "<button id=socket onclick=\"setTimeout(() => s.send('x'), 1500)\">Continue</button>
        <button id=worker onclick=\"navigator.serviceWorker.controller.postMessage(0)\">Continue</button>
        <script>
          s = new WebSocket('/live'); navigator.serviceWorker.register('/worker.js');
          s.onopen = () => navigator.serviceWorker.ready.then(() => document.body.append('Ready'))
        </script>";
    let (gateway, site) =
        (Gateway::start(json!({ "allow_domains": ["localhost"] })).await, Site::http("localhost").await);
    site.page("/worker.js", "onmessage = event => event.waitUntil(new Promise(done => setTimeout(done, 1500)).then(() => fetch('/step', {method: 'POST'})))");
    for (button, leave) in [("#socket", "tab new"), ("#worker", "open")] {
        let session = gateway.open(&site.page("/", html)).await;
        for command in ["wait --text Ready", "reload", "wait --text Ready", &format!("click {button}")] {
            session.ok(command).await;
        }
        session.exec(&format!("{leave} {}", site.url("/elsewhere"))).await;
        gateway.answer("deny").await;
    }
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn with_script_every_write_is_held_and_sockets_need_a_rule() {
    let rules = json!([{ "match": "WS site.test/allowed", "then": "allow" }]);
    let (gateway, site, session) = on(
        "<button onclick=\"post('/search')\">Search</button>",
        json!({ "capabilities": ["script"], "rules": rules }),
    )
    .await;
    for command in ["click button", "eval post('/anything')"] {
        session.held(&command.replace('\'', "\\'")).await;
        session.outcome(&gateway.answer("deny").await).await;
    }
    let says_hello = |path| {
        format!(
            "eval \"new Promise(done => {{ const s = new WebSocket('{path}'); s.onopen = () => done(s.send('hello')); s.onerror = done }})\""
        )
    };
    session.exec(&says_hello("/allowed")).await;
    eventually("the allowed socket speaks", async || (!site.writes().is_empty()).then_some(())).await;
    session.exec(&says_hello("/other")).await;
    grace().await;
    assert_eq!((site.writes(), site.count("/other")), (vec!["WS /allowed".to_owned()], 0));
}

#[tokio::test]
async fn submit_answers_the_pages_own_are_you_sure() {
    let (gateway, site, session) =
        on("<button onclick=\"confirm('Sure?') && post('/delete')\">Delete</button>", json!({})).await;
    let reply = submit_approving(&gateway, &session, "submit button --action 'Delete it'", async {}).await;
    assert_eq!((reply.exit_code, site.writes().len(), gateway.approvals().await.len()), (0, 1, 1), "{}", reply.text);
}

#[tokio::test]
async fn an_approval_lists_the_files_that_a_request_carries() {
    let html = "<form method=post action=/files enctype=multipart/form-data><input type=file name=f><input name=n value=v><button>Next</button></form>";
    let (gateway, site, session) = on(html, json!({})).await;
    std::fs::write(gateway.workspace().join("report.txt"), "as approved").unwrap();
    session.ok("upload [type=file] report.txt").await;
    session.held("click button").await;
    std::fs::write(gateway.workspace().join("report.txt"), "swapped").unwrap();
    let approval = gateway.answer("approve").await;
    assert_eq!((&approval["files"], &approval["request"]["fields"][0]["value"]), (&json!(["report.txt"]), &json!("v")));
    session.outcome(&approval).await;
    assert!(site.received().iter().any(|it| it.body.contains("as approved")));
}
