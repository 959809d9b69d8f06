//! One agent takes all that it can, while another goes about its work.

use std::time::{Duration, Instant};

use chaperone_tests::{
    Setup, Site,
    gateway::{AGENT_TOKEN, OTHER_TOKEN},
};
use serde_json::json;

/// Eight threads that spin for a minute.
const GREEDY: &str =
    "<script>const spin = URL.createObjectURL(new Blob(['for (const end = Date.now() + 60000; Date.now() < end;);']));
    setTimeout(() => { for (let n = 0; n < 8; n++) new Worker(spin) }, 3000)</script>";

pub async fn run() {
    let site = Site::http("site.test").await;
    let (greedy, plain) = (site.page("/greedy", GREEDY), site.page("/", "<h1>Plain</h1>"));
    let other = json!({ "policy": { "allow_private": ["127.0.0.1"] } });
    let gateway = Setup::USUAL.gateway_with(json!({ "agents": { "other": other } })).await;
    let visit = async || {
        let started = Instant::now();
        for cmd in [&format!("open {plain}"), "snapshot", "close"] {
            let (_, reply) = gateway.post("/exec", OTHER_TOKEN, json!({ "cmd": cmd })).await;
            assert_eq!(reply["exit_code"], 0, "{reply}");
        }
        started.elapsed()
    };
    let (alone, mut taken) = (visit().await, 0);
    while taken < 100 {
        let request = json!({ "cmd": format!("open {greedy}"), "sandbox_id": taken.to_string() });
        if gateway.post("/exec", AGENT_TOKEN, request).await.1["exit_code"] != 0 {
            break;
        }
        taken += 1;
    }
    tokio::time::sleep(Duration::from_secs(4)).await;
    println!(
        "Beside an agent that took {taken} of 8 sessions and spins 8 threads in each, another starts a browser, reads a page and \
         closes it in {:.1?}; alone, in {alone:.1?}",
        visit().await
    );
}
