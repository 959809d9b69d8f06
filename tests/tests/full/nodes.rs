//! What several nodes cost. `--nocapture` shows the figures.

use std::time::{Duration, Instant};

use chaperone_audit::{Audit, Database, Entry, Kind, Outcome};
use chaperone_policy::secrets::Redactor;
use chaperone_tests::{Session, Site, nodes, postgres::Postgres};
use futures_util::future::join_all;
use serde_json::json;

const COMMANDS: usize = 500;

async fn median_time(session: &Session) -> Duration {
    let mut times = Vec::new();
    for _ in 0..COMMANDS {
        let started = Instant::now();
        session.ok("get title").await;
        times.push(started.elapsed());
    }
    times.sort();
    times[COMMANDS / 2]
}

async fn number(postgres: &Postgres, sql: &'static str) -> f64 {
    postgres.query(sql).await[0].parse().unwrap()
}

#[tokio::test]
async fn a_command_on_its_own_node_does_not_wait_for_the_directory() {
    let (site, (postgres, [a, b])) = tokio::join!(Site::http("site.test"), nodes::start(json!({})));
    let session = a.open(&site.url("/")).await;
    let (own, forwarded) = (median_time(&session).await, median_time(&b.joining(&session)).await);
    println!("`get title`: {own:.1?} on its own node, {forwarded:.1?} through another");
    postgres.query("ALTER TABLE claims RENAME TO away").await;
    session.ok("get title").await;
    postgres.query("ALTER TABLE away RENAME TO claims").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn three_busy_writers_keep_one_chain() {
    const EACH: usize = 20_000;
    let (postgres, folders) = (Postgres::start().await, [(); 3].map(|()| tempfile::tempdir().unwrap()));
    let url = postgres.url_with_password();
    let databases = join_all(folders.iter().map(async |it| Database::connect(&url, it.path()).await.unwrap())).await;
    let output = "- link \"Blue Kettle\" [ref=e14]\n".repeat(8);
    let detail = json!({ "cmd": "click @e12", "exit_code": 0, "duration_ms": 14, "url": "https://shop.example.com/kettles/", "output": output });
    let (detail, started) = (Redactor::default().all(detail), Instant::now());
    let entry = |number: usize| {
        let (agent, session) = (Some("agent".into()), Some(format!("{:016x}", number % 1000)));
        Entry { agent, session, approval: None, kind: Kind::Command, outcome: Outcome::Done, detail: detail.clone() }
    };
    let writers: Vec<_> = databases.iter().cloned().map(Audit::start).collect();
    join_all(writers.iter().map(async |audit| {
        for batch in 0..EACH / 100 {
            (0..100).for_each(|number| audit.record(entry(batch * 100 + number)));
            audit.flush().await.unwrap();
        }
    }))
    .await;
    let (events, seconds) = (3.0 * EACH as f64, started.elapsed().as_secs_f64());
    let bytes = number(&postgres, "SELECT pg_total_relation_size('events')::text").await;
    println!(
        "In batches of 100: {:.0} events a second, {:.0} bytes each with their indexes",
        events / seconds,
        bytes / events
    );

    let started = Instant::now();
    join_all(writers.iter().map(async |audit| {
        for number in 0..500 {
            audit.record(entry(number));
            audit.flush().await.unwrap();
        }
    }))
    .await;
    println!("One at a time: {:.0} commits a second", 1500.0 / started.elapsed().as_secs_f64());
    assert_eq!(databases[0].verify(&Default::default()).await.unwrap().unwrap().seq, 3 * EACH as i64 + 1500);
}
