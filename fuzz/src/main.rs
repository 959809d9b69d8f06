//! Feeds arbitrary text to each parser, chosen by the first byte, and checks what must hold of any result.
#![no_main]

// Compiled in here, as its crate would bring the whole gateway along.
#[path = "../../gateway/src/command/words.rs"]
mod words;

use std::collections::HashSet;

use chaperone_policy::{
    Host, Kind, Policy, Request,
    attribution::Cause,
    gate::{Context, Decision, Signals, reading_of},
    money::Money,
    one_line,
    secrets::Redactor,
    shorten,
    total::read_totals,
};
use serde_json::json;
use url::Url;

const PARSERS: [fn(&str); 8] = [host, setting, money, request, redaction, command, cookies, label];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some((choice, text)) = input.split_first() {
        PARSERS.get(usize::from(*choice) % PARSERS.len()).inspect(|parser| parser(&String::from_utf8_lossy(text)));
    }
});

fn host(text: &str) {
    let Ok(host) = text.parse::<Host>() else { return };
    assert_eq!(host.to_string().parse().as_ref(), Ok(&host));
    assert!(host.is_within(&host.site()));
    // It is the host that a browser would go to.
    assert_eq!(Url::parse(&format!("http://{host}/")).ok().as_ref().and_then(Host::of), Some(host));
}

fn setting(text: &str) {
    for policy in [
        json!({ "allow_domains": [text] }),
        json!({ "allow_private": [text] }),
        json!({ "max_total": { "USD": text } }),
        json!({ "rules": [{ "match": text, "then": "deny" }] }),
    ] {
        let _ = serde_json::from_value::<Policy>(policy).map(|policy| policy.warnings());
    }
}

fn money(text: &str) {
    for money in Money::find_all(text).chain(text.parse()).chain(read_totals("", text)) {
        assert!(money.agrees_with(&money));
    }
}

/// A path with its query, a content type and a body, on a line each.
fn request(text: &str) {
    let mut lines = text.splitn(3, '\n');
    let [path, content_type, body] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let Ok(url) = Url::parse(&format!("https://shop.example/{path}")) else { return };
    for method in ["GET", "POST"] {
        let Some(request) = Request::new(method, url.clone(), Kind::Script) else { continue };
        let request = request.with_body(body.as_bytes(), |name| (name == "content-type").then_some(content_type));
        Redactor::default().learn_from(&request);
        let denied = HashSet::from([Signals::of(&request).identity]);
        let decision = Policy::default().decide(&request, &Context { cause: &Cause::Timer, denied: &denied });
        assert!(!request.is_write() || !matches!(decision, Decision::Pass(_)), "a denied write passed");
    }
}

/// A secret on the first line, and the text around it.
fn redaction(text: &str) {
    let (secret, around) = text.split_once('\n').unwrap_or((text, ""));
    let mut redactor = Redactor::default();
    redactor.learn(secret);
    let page = format!("{around} {secret} {around}");
    let spans = redactor.spans(&page);
    assert!(spans.iter().all(|span| page.get(span.clone()).is_some()), "a span splits a character");
    let (start, end) = (around.len() + 1, around.len() + 1 + secret.len());
    assert!(redactor.known_count() == 0 || spans.iter().any(|span| span.start <= start && end <= span.end));
}

fn command(text: &str) {
    if let Ok(split) = words::split(text) {
        assert_eq!(words::split(&words::join(&split)), Ok(split));
    }
}

fn cookies(text: &str) {
    assert!(chaperone_logins::import(text).ok().is_none_or(|state| !state.is_empty()));
}

fn label(text: &str) {
    reading_of(text);
    let line = shorten(&one_line(text), 20);
    assert!(line.chars().count() <= 20 && !line.contains(char::is_control));
}
