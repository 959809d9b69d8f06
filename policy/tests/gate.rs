//! The write gate's table, row by row.
#![cfg(test)]

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use chaperone_policy::{
    Kind, Policy, Request,
    attribution::{Cause, Control, History, Input},
    gate::{Context, Cover, Decision, Decision::*, Reading, Reason::*, Signals, reading_of},
};

fn request(line: &str, body: &str) -> Request {
    let (method, path) = line.split_once(' ').unwrap();
    let url = format!("https://shop.example{path}").parse().unwrap();
    Request::new(method, url, Kind::Script).unwrap().with_body(body.as_bytes(), |_| None)
}

fn button(name: &str) -> Input {
    Input::Activation(Control { role: "button".into(), name: name.into(), ..Control::default() })
}

fn clicked(names: &[&str]) -> Cause {
    let (mut history, now) = (History::default(), Instant::now());
    for name in names {
        history.record(button(name), now);
    }
    history.cause(now)
}

fn decide_under(policy: &str, request: &Request, cause: &Cause) -> Decision {
    serde_yaml::from_str::<Policy>(policy).unwrap().decide(request, &Context { cause, denied: &HashSet::new() })
}

fn decide(line: &str, body: &str, cause: &Cause) -> Decision {
    decide_under("{}", &request(line, body), cause)
}

#[test]
fn deny_beats_hold_beats_allow_however_the_path_is_spelled() {
    let policy =
        "rules: [{match: 'POST shop.example/*', then: allow}, {match: 'post https://Shop.example/a/*', then: hold},
                          {match: 'shop.example/a/b', then: deny}]";
    let decide = |line| decide_under(policy, &request(line, ""), &Cause::Timer);
    assert!(matches!(decide("POST /order"), Pass(Rule(_))));
    assert!(matches!(decide("POST /a/c"), Hold(Rule(_))));
    for line in ["POST /a/b", "GET /A/%62", "PUT //a//b/"] {
        assert!(matches!(decide(line), Refuse(Rule(_))), "{line}");
    }
    assert_eq!(decide("POST /x/..%2forder"), Hold(LooksFinal));
    assert_eq!(decide("POST /x?_method=DELETE"), Hold(LooksFinal));
}

#[test]
fn a_get_is_held_only_when_it_acts() {
    for line in [
        "GET /post.php?post=5&action=trash&_wpnonce=1a2b3c4d5e",
        "GET /edit.php?post_status=trash&_wpnonce=abcdefabcd&delete_all=Empty+Trash",
        "GET /unsubscribe/3f9a8b7c6d5e4f30",
        "GET /api?query=mutation{deleteAll}",
    ] {
        assert!(matches!(decide(line, "", &Cause::Untouched), Hold(_)), "{line}");
    }
    assert_eq!(decide("GET /orders/5/cancel", "", &clicked(&["Cancel"])), Hold(DestructiveLink));
    for (line, control) in [
        ("GET /orders/5/cancel", "Details"),
        ("GET /edit.php?post_status=trash", "Trash (1)"),
        ("GET /search?q=delete&token=1a2b3c4d5e", "Search"),
        ("GET /icons/trash.3f9a8b7c6d.svg", "Delete"),
        ("GET /help/how-to-cancel-a-flight", "How to cancel a flight"),
    ] {
        assert_eq!(decide(line, "", &clicked(&[control])), Pass(Read), "{line}");
    }
}

#[test]
fn graphql_passes_only_as_queries_in_the_standard_envelope() {
    let decide = |body| decide("POST /graphql", body, &clicked(&["Next"]));
    assert_eq!(decide(r#"{"query": "query Orders { orders { id } }", "variables": {}}"#), Pass(Read));
    assert_eq!(decide(r#"[{"query": "{a}"}, {"query": "mutation { placeOrder { id } }"}]"#), Hold(LooksFinal));
    assert_eq!(decide(r#"{"query": "query A {a} mutation B {rename}"}"#), Hold(CausedByAgent));
    assert_eq!(decide(r#"{"query": "{a}", "to": "jo"}"#), Hold(CausedByAgent));
    assert_eq!(decide("[]"), Hold(CausedByAgent));
}

#[test]
fn a_final_write_is_held_whatever_the_control_says() {
    for (line, body) in [
        ("POST /api/orders", ""),
        ("POST /drafts/7/send", ""),
        ("DELETE /things/7", ""),
        ("POST /things/7", "_method=delete"),
        ("POST /preview/", "action=place_order"),
        ("POST /posts/7", r#"{"status": "publish"}"#),
        ("POST /step", "card_number=1"),
        ("WS /live", r#"42["sendMessage", {}]"#),
    ] {
        for cause in [clicked(&["Search"]), Cause::Untouched, Cause::Timer] {
            assert_eq!(decide(line, body, &cause), Hold(LooksFinal), "{line} {body}");
        }
    }
}

#[test]
fn ordinary_controls_pass() {
    for (line, body, control) in [
        ("POST /orders/search", "q=kettle", "Search"),
        ("POST /list", "order=desc&sort_order=price", "Apply filters"),
        ("POST /basket/add/1/", "book_id=1", "Add to basket"),
        ("POST /posts/7", r#"{"status": "draft", "comment_status": "open"}"#, "Save draft"),
        ("POST /session", "user=jo&pwd=x", "Log In"),
    ] {
        assert_eq!(decide(line, body, &clicked(&[control])), Pass(OrdinaryControl), "{line}");
    }
}

#[test]
fn an_ordinary_click_does_not_vouch_for_an_earlier_one() {
    let cause = clicked(&["Continue", "Search"]);
    assert_eq!(decide("POST /api/next", "", &cause), Hold(CausedByAgent));
    assert_eq!(decide("POST /api/search", "", &cause), Pass(OrdinaryControl));
}

#[test]
fn other_writes_depend_on_their_cause() {
    let next = clicked(&["Continue"]);
    assert_eq!(decide("POST /ajax", "action=heartbeat", &next), Pass(Upkeep));
    assert_eq!(decide("POST /autosave", "", &Cause::Gentle), Pass(Upkeep));
    assert_eq!(decide("POST /autosave", "", &next), Hold(CausedByAgent));
    assert_eq!(decide("POST /x", "", &Cause::Gentle), Hold(CausedByAgent));
    assert_eq!(decide("POST /x", "", &Cause::Untouched), Pass(Loading));
    assert_eq!(decide("POST /x", "", &Cause::Timer), Refuse(Uncaused));
    assert_eq!(decide("POST /analytics", "", &next), Refuse(Analytics));
    let mut form = request("POST /x", "");
    form.kind = Kind::Page;
    assert_eq!(decide_under("{}", &form, &Cause::Untouched), Hold(SelfSubmitted));
}

#[test]
fn remembering_the_layout_is_upkeep_and_hides_nothing_else() {
    let layout = r#"{"meta": {"preferences": {"editor": {"isPublishPanelOpen": true}}}}"#;
    assert_eq!(decide("POST /users/me", layout, &Cause::Timer), Pass(Upkeep));
    assert_eq!(decide("POST /users/me", layout, &clicked(&["Save"])), Hold(CausedByAgent));
    assert_eq!(decide("POST /orders", layout, &Cause::Timer), Hold(LooksFinal));
    assert_eq!(decide("POST /users/me?action=delete", layout, &Cause::Timer), Hold(LooksFinal));
    let with_more = r#"{"preferences": {"theme": "dark"}, "email": "jo@example.com"}"#;
    assert_eq!(decide("POST /users/me", with_more, &Cause::Gentle), Hold(CausedByAgent));
}

#[test]
fn attribution_fades() {
    let (mut history, now) = (History::default(), Instant::now());
    history.record(button("Continue"), now);
    assert!(matches!(history.cause(now + Duration::from_secs(1)), Cause::Activation(it) if !it.is_direct));
    assert_eq!(history.cause(now + Duration::from_secs(4)), Cause::Timer);
}

#[test]
fn a_denied_endpoint_stays_held() {
    let retry = request("POST /api/next", "");
    let denied = HashSet::from([Signals::of(&retry).identity]);
    for cause in [clicked(&["Search"]), Cause::Untouched] {
        assert_eq!(Policy::default().decide(&retry, &Context { cause: &cause, denied: &denied }), Hold(DeniedEarlier));
    }
}

#[test]
fn with_script_the_page_proves_nothing() {
    let decide = |line| decide_under("capabilities: [script]", &request(line, ""), &clicked(&["Search"]));
    assert_eq!(decide("POST /search"), Hold(Forgeable));
    assert_eq!(decide("WS /live"), Refuse(ForgeableSocket));
}

#[test]
fn a_cover_takes_no_repeat_and_nothing_final_after_an_ordinary_step() {
    let signals = |line| Signals::of(&request(line, ""));
    let mut cover = Cover::new(false);
    cover.released(&signals("POST /address"));
    assert!(!cover.claim(&signals("POST /address"), &Hold(CausedByAgent)));
    assert!(!cover.claim(&signals("POST /order"), &Hold(LooksFinal)));
    assert!(!cover.claim(&signals("POST /other"), &Hold(Forgeable)));
    assert!(cover.claim(&signals("POST /validate"), &Hold(CausedByAgent)));
    assert!(Cover::new(true).claim(&signals("POST /order"), &Hold(LooksFinal)));
}

#[test]
fn names_read_as_people_read_them() {
    let cases: [(Reading, &[&str]); 3] = [
        (
            Reading::Final,
            &[
                "Place order",
                "Pay £5",
                "Search & book",
                "Move to Trash",
                "Move “Old news” to the bin",
                "Cancel booking",
                "Jetzt kaufen",
                "注文を確定する",
            ],
        ),
        (Reading::Ordinary, &["Search", "Add Blue Kettle to cart", "Save draft", "Sign in", "In den Warenkorb"]),
        (
            Reading::Unclear,
            &["Continue", "Order history", "Add New Post", "Books", "Cancel", "Proceed to checkout", ""],
        ),
    ];
    for (reading, names) in cases {
        names.iter().for_each(|name| assert_eq!(reading_of(name), reading, "{name}"));
    }
}

#[test]
fn a_word_of_upkeep_does_not_excuse_a_write_that_does_more() {
    let (mut history, now) = (History::default(), Instant::now());
    history.record(Input::Gentle, now);
    history.record(button("Share"), now);
    for line in ["POST /drafts/7/submit", "POST /draft_orders/7/complete", "POST /poll/7/vote"] {
        assert!(matches!(decide(line, "", &history.cause(now + Duration::from_secs(1))), Hold(_)), "{line}");
    }
    assert_eq!(decide("POST /suggestions", "", &history.cause(now)), Hold(CausedByAgent));
    history.record(button("Send"), now);
    assert_eq!(decide("POST /drafts/7", "", &history.cause(now + Duration::from_secs(1))), Hold(CausedByAgent));
    for line in ["POST /editing-sessions/ping/page/3/", "POST /?_action=refresh", "POST /pages/3/edit/preview/"] {
        assert_eq!(decide(line, "", &Cause::Timer), Pass(Upkeep), "{line}");
    }
    assert_eq!(decide("POST /editing-sessions/release/1/", "", &clicked(&["Pages"])), Pass(Upkeep));
}

#[test]
fn a_request_can_be_plainly_a_search_or_a_sign_in() {
    assert_eq!(decide("POST /admin/orders", "q=a&csrf_token=abcdef", &clicked(&["Search"])), Pass(OrdinaryControl));
    assert_eq!(decide("POST /login.php", "user=jo&password=x", &clicked(&["Continue"])), Pass(OrdinaryControl));
    assert_eq!(decide("POST /account", "password=x", &clicked(&["Continue"])), Hold(CausedByAgent));
    assert_eq!(decide("POST /x", "", &clicked(&["Search and replace"])), Hold(CausedByAgent));
}

#[test]
fn a_link_that_reads_as_final_is_held_if_its_url_agrees() {
    let follow = |name: &str, path: &str| {
        let (mut history, now, request) = (History::default(), Instant::now(), request(&format!("GET {path}"), ""));
        history.record(
            Input::Activation(Control {
                name: name.into(),
                destination: Some(request.url.to_string()),
                ..Control::default()
            }),
            now,
        );
        decide_under("{}", &request, &history.cause(now))
    };
    for (name, path) in [
        ("Delete", "/item/7/rm?token=a8f3k2j9"),
        ("Delete", "/deletepost.php?id=7"),
        ("Buy now", "/buy?csrf=abcdefgh"),
        ("Löschen", "/posts/7/delete"),
    ] {
        assert_eq!(follow(name, path), Hold(DestructiveLink), "{path}");
    }
    for (name, path) in
        [("Buy now", "/product?sku=a1b2c3d4e5f6"), ("Details", "/item/7?token=a8f3k2j9"), ("Delete", "/list?deleted=1")]
    {
        assert_eq!(follow(name, path), Pass(Read), "{path}");
    }
}

#[test]
fn a_card_is_no_sign_in_and_a_page_no_picture() {
    for body in ["token=tok_1", "cc_number=1"] {
        assert!(matches!(decide("POST /checkout/session", body, &clicked(&["Continue"])), Hold(_)), "{body}");
    }
    let mut link = request("GET /files/delete/logo.png?token=a8f3k2j9", "");
    link.kind = Kind::Page;
    assert_eq!(decide_under("{}", &link, &clicked(&["Delete"])), Hold(DestructiveLink));
}

#[test]
fn a_word_in_a_title_is_no_action() {
    assert_eq!(decide("GET /mapa-del-sitio", "", &clicked(&["Mapa del sitio"])), Pass(Read));
    assert_eq!(decide("GET /admin-del-user?id=7", "", &clicked(&["Delete"])), Hold(DestructiveLink));
    assert_eq!(decide("GET /item/7/delete", "", &clicked(&["deleteItem"])), Hold(DestructiveLink));
    let add = clicked(&["Add to cart"]);
    assert_eq!(decide("POST /product/the-jungle-book/", "add-to-cart=7&quantity=1", &add), Pass(OrdinaryControl));
    for line in ["POST /product/7/buy", "POST /buy-now"] {
        assert_eq!(decide(line, "add-to-cart=7", &add), Hold(LooksFinal), "{line}");
    }
}

#[test]
fn an_editors_lock_passes_unless_a_final_control_sends_nothing_else() {
    assert_eq!(decide("DELETE /page/3/lock", "", &clicked(&["Pages"])), Pass(Upkeep));
    assert_eq!(decide("DELETE /page/3/lock", "", &clicked(&["Confirm"])), Hold(CausedByAgent));
}

#[test]
fn only_a_bare_choice_of_channel_passes_and_only_as_the_view_changes() {
    let (mut history, now) = (History::default(), Instant::now());
    history.record(Input::Activation(Control { role: "tab".into(), name: "Prices".into(), ..Control::default() }), now);
    let bare = r#"{"type": "subscribe", "id": 1, "channels": ["prices"]}"#;
    assert_eq!(decide("WS /live", bare, &history.cause(now)), Pass(Upkeep));
    assert_eq!(decide("WS /live", bare, &clicked(&["Continue"])), Hold(CausedByAgent));
    let plan = r#"{"topic": "billing", "event": "subscribe", "payload": {"plan": "pro"}}"#;
    assert_eq!(decide("WS /live", plan, &history.cause(now)), Hold(LooksFinal));
}
