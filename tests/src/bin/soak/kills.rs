//! Kills the gateway, the browser or a renderer at a random moment around each of many approvals.

use std::{collections::BTreeMap, time::Duration};

use chaperone_tests::{Gateway, Site, eventually, gateway::OWNER_TOKEN, process::processes_using, site::Page};
use rand::{Rng, SeedableRng, rngs::StdRng};
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::time::sleep;

/// What kind of process dies, by a word of its command line. The first is the gateway.
const VICTIMS: [&str; 3] = ["", "--remote-debugging-pipe", "--type=renderer"];

pub async fn run(count: usize) {
    let (site, mut gateway, mut random) =
        (Site::http("site.test").await, Gateway::start(json!({})).await, StdRng::seed_from_u64(1));
    let mut rounds = Vec::new();
    for round in 0..count {
        let path =
            site.serve(&format!("/order/{round}/"), Page { delay: Duration::from_millis(15), ..Page::default() });
        let html = match round % 2 {
            0 => format!("<form method=post action={path}><button>Buy</button></form>"),
            _ => format!("<button onclick=\"fetch('{path}', {{method: 'POST'}})\">Buy</button>"),
        };
        let session = gateway.open(&site.page("/", &html)).await;
        let id = session.held("click button").await;
        let victim = VICTIMS[random.random_range(0..VICTIMS.len())];
        let browser = processes_using(&gateway.path("tmp"))
            .into_iter()
            .filter(|(_, line)| line.contains(victim))
            .map(|(pid, _)| pid);
        let doomed: Vec<_> = if victim.is_empty() {
            vec![Pid::from_raw(gateway.pid().cast_signed()).unwrap()]
        } else {
            browser.collect()
        };
        let verb = if random.random_ratio(1, 5) { "deny" } else { "approve" };
        let decide = async {
            sleep(Duration::from_millis(10)).await;
            let answer = gateway.request(Method::POST, &format!("/v1/approvals/{id}/{verb}"), OWNER_TOKEN).send().await;
            answer.is_ok_and(|answer| answer.status() == 200)
        };
        let kill = async {
            sleep(Duration::from_micros(random.random_range(0..50_000))).await;
            doomed.iter().for_each(|pid| kill_process(*pid, Signal::KILL).unwrap_or_default());
        };
        let (was_acknowledged, ()) = tokio::join!(decide, kill);
        if victim.is_empty() {
            gateway.restart().await;
        } else {
            session.ok("close").await;
        }
        eventually("no orphan is left", async || processes_using(&gateway.path("tmp")).is_empty().then_some(())).await;
        rounds.push((id, verb, was_acknowledged));
    }

    let (approvals, mut tally) = (gateway.approvals().await, BTreeMap::<_, usize>::new());
    for (round, (id, verb, was_acknowledged)) in rounds.into_iter().enumerate() {
        let approval = approvals.iter().find(|approval| approval["id"] == id).unwrap();
        let (state, delivery) = (approval["state"].as_str().unwrap(), approval["outcome"]["delivery"].as_str());
        let arrived = site.count(&format!("/order/{round}/"));
        let is_sound = match (state, delivery) {
            ("approved", Some("done")) => arrived == 1,
            ("approved", Some("unknown")) => arrived <= 1,
            ("approved", Some("not_sent")) | ("denied" | "lapsed", None) => arrived == 0,
            _ => false,
        };
        let is_kept = !was_acknowledged || state == if verb == "deny" { "denied" } else { "approved" };
        assert!(is_sound && is_kept, "round {round}: {verb}, {arrived} arrived: {approval}");
        *tally.entry(delivery.unwrap_or(state).to_owned()).or_default() += 1;
    }
    assert_eq!(gateway.cli(&["trace", "verify"]).await.0, 0);
    println!(
        "{count} approvals with a kill each: no unapproved or doubled request, no lost decision, no orphan. {tally:?}"
    );
}
