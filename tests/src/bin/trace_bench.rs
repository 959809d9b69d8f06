//! Times the trace viewer over a million events: `trace_bench [EVENTS]`. Fails if any answer takes 200 ms.

use std::time::{Duration, Instant};

use chaperone_audit::{Audit, Database, Entry, Kind, Outcome};
use chaperone_policy::secrets::Redactor;
use chaperone_tests::{Setup, http_client};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LIMIT: Duration = Duration::from_millis(200);
const ROUNDS: usize = 21;
const EVENTS_PER_SESSION: usize = 100;

#[tokio::main]
async fn main() -> Result<()> {
    let events = std::env::args().nth(1).map_or(Ok(1_000_000), |count| count.parse())?;
    let mut gateway = Setup::USUAL.unstarted(json!({})).await;
    std::fs::create_dir(gateway.path("data"))?;
    fill(&Database::open(&gateway.path("data")).await?, events).await?;
    println!("{events} events take {} MB\n", Database::file(&gateway.path("data")).metadata()?.len() / 1_000_000);
    gateway.restart().await;

    let (http, (_, link)) = (http_client(), gateway.cli(&["owner", "link"]).await);
    let (page, secret) = link.trim().split_once('#').ok_or("no sign-in link")?;
    let signed_in = http.post(page).json(&json!({ "secret": secret })).send().await?;
    let cookie = signed_in.headers().get("set-cookie").ok_or("not signed in")?.clone();

    let (middle, oldest) = (events / 2, session_id(1));
    let mut worst = Duration::ZERO;
    println!("| Page | Median | Slowest |\n| --- | --- | --- |");
    for (name, path, expected) in [
        ("Latest sessions", String::new(), "steps"),
        ("Sessions, halfway back", format!("?before={middle}"), "steps"),
        ("Sessions of an agent that ran only at the start", "?agent=other".into(), "steps"),
        ("Latest events", "?outcome=any".into(), "connection"),
        ("Failed events, halfway back", format!("?outcome=failed&before={middle}"), "click"),
        ("An agent and an outcome that never meet", "?agent=agent&outcome=denied".into(), "Nothing is on record"),
        ("Agent, session and outcome", format!("?agent=agent&session={oldest}&outcome=refused"), "ads.example.net"),
        ("An old session's steps", format!("/{oldest}"), "click"),
        ("The longest session's steps, halfway", format!("/{}?after={middle}", session_id(0)), "click"),
    ] {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let request = http.get(gateway.url(&format!("/console/trace{path}"))).header("cookie", &cookie);
            let started = Instant::now();
            let html = request.send().await?.error_for_status()?.text().await?;
            times.push(started.elapsed());
            assert!(html.contains(expected), "{name} does not show {expected:?}");
        }
        times.sort();
        let [median, slowest] = [ROUNDS / 2, ROUNDS - 1].map(|rank| times.get(rank).copied().unwrap_or_default());
        println!("| {name} | {} ms | {} ms |", median.as_millis(), slowest.as_millis());
        worst = worst.max(slowest);
    }

    let started = Instant::now();
    let (code, said) = gateway.cli(&["trace", "verify"]).await;
    assert_eq!(code, 0, "{said}");
    println!("\n`trace verify` takes {:.1} s", started.elapsed().as_secs_f64());
    if worst < LIMIT { Ok(()) } else { Err(format!("the slowest answer took {worst:?}").into()) }
}

/// Through the gateway's own writer. Session 0 runs throughout and has a twentieth of all events.
async fn fill(database: &Database, events: usize) -> Result<()> {
    let (audit, redactor) = (Audit::start(database.clone()), Redactor::default());
    let url = "https://shop.example.com/catalogue/kettles/";
    let command = json!({ "cmd": "click @e12", "exit_code": 0, "duration_ms": 14, "url": url, "output": "- link \"Blue Kettle\" [ref=e14]\n".repeat(8) });
    let allowed = json!({ "host": "shop.example.com", "port": 443, "rule": "allow_domains: example.com" });
    let refused = json!({ "host": "ads.example.net", "rule": "resource_domains" });
    let [started, command, allowed, refused] = [json!({}), command, allowed, refused].map(|it| redactor.all(it));
    for index in 0..events {
        let (kind, outcome, detail) = match index % EVENTS_PER_SESSION {
            0 => (Kind::Session, Outcome::Started, &started),
            7 => (Kind::Command, Outcome::Failed, &command),
            9 => (Kind::Connection, Outcome::Refused, &refused),
            place if place % 2 == 0 => (Kind::Command, Outcome::Done, &command),
            _ => (Kind::Connection, Outcome::Allowed, &allowed),
        };
        let session = if index % 20 == 2 { 0 } else { index / EVENTS_PER_SESSION };
        let agent = Some(if session == 2 { "other" } else { "agent" }.into());
        audit.record(Entry {
            agent,
            session: Some(session_id(session)),
            approval: None,
            kind,
            outcome,
            detail: detail.clone(),
        });
        if index % 10_000 == 0 {
            audit.flush().await?;
        }
    }
    Ok(audit.flush().await?)
}

/// Scattered, as real ids are.
fn session_id(number: usize) -> String {
    format!("{:016x}", (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
