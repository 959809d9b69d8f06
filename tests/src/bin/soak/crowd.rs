//! Many sessions, at once and in a row.

use std::time::{Duration, Instant};

use chaperone_tests::{
    Gateway, Setup, Site,
    gateway::AGENT_TOKEN,
    process::{private_megabytes, processes_using},
};
use futures_util::future::join_all;
use serde_json::json;

const REMEMBERS: &str = "<input oninput='document.cookie = `n=${value}`; localStorage.n = value'>
    <script>document.title = `${document.cookie} ${localStorage.n}`</script>";

pub async fn at_once(count: usize) {
    let url = Site::http("site.test").await.page("/", REMEMBERS);
    let gateway =
        Setup::USUAL.gateway_with(json!({ "browser": { "max_sessions": count }, "agents": { "other": null } })).await;
    let started = Instant::now();
    let sessions = join_all((0..count).map(|_| gateway.open(&url))).await;
    join_all(
        sessions.iter().enumerate().map(async |(number, session)| session.ok(&format!("fill input {number}")).await),
    )
    .await;
    let check = async |(number, session): (usize, &chaperone_tests::Session)| {
        session.ok("reload").await;
        assert_eq!(session.ok("get title").await, format!("n={number} {number}"), "cross-talk");
    };
    join_all(sessions.iter().enumerate().map(check)).await;
    let (took, asked) = (started.elapsed(), Instant::now());
    assert_eq!(gateway.post("/v1/sessions", AGENT_TOKEN, json!({})).await.0, 429);
    let (refusal, memory) = (asked.elapsed(), private_megabytes(gateway.pid()));
    println!(
        "{count} sessions at once, no cross-talk: {took:.1?}, gateway {memory:.0} MB; one more is refused in {refusal:.1?}"
    );
}

pub async fn in_a_row(count: usize) {
    let url = Site::http("site.test").await.page("/", REMEMBERS);
    let gateway = Setup::USUAL.gateway(json!({})).await;
    let (started, mut first) = (Instant::now(), None);
    for done in 1..=count {
        let session = gateway.open(&url).await;
        assert_eq!(session.ok("get title").await, "undefined");
        session.ok("close").await;
        if done == count / 10 || done == count {
            let now @ [memory, descriptors, processes, folders] = held(&gateway).await;
            let stored = std::fs::metadata(gateway.path("data/chaperone.db")).unwrap().len() / 1024;
            println!(
                "After {done} sessions in a row ({:.0?}): {memory} MB, {descriptors} descriptors, {processes} browser processes, \
                 {folders} scratch folders, {stored} kB of trace",
                started.elapsed()
            );
            let first = *first.get_or_insert(now);
            assert!(
                now.iter().zip(first).zip([10, 10, 0, 0]).all(|((now, first), slack)| *now <= first + slack),
                "something leaks"
            );
        }
    }
}

async fn held(gateway: &Gateway) -> [usize; 4] {
    tokio::time::sleep(Duration::from_secs(1)).await;
    let entries = |folder: std::path::PathBuf| folder.read_dir().unwrap().count();
    let descriptors = entries(format!("/proc/{}/fd", gateway.pid()).into());
    [
        private_megabytes(gateway.pid()) as usize,
        descriptors,
        processes_using(&gateway.path("tmp")).len(),
        entries(gateway.path("tmp")),
    ]
}
