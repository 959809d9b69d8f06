//! What the guard adds to loading real pages, by the pages' own clocks.

use chaperone_tests::{Setup, chromium::Chromium};
use serde_json::json;

use crate::{
    contender::{CHROMIUM, config},
    pages::Pages,
    table::{figure, heading, median, row},
};

const PAGES: [&str; 6] =
    ["index", "tutorial/classes", "library/os", "library/asyncio-task", "howto/logging", "reference/datamodel"];
const LOAD_TIME: &str = "new Promise(done => (function look() {
    const end = performance.getEntriesByType(`navigation`)[0].loadEventEnd; end ? done(end) : setTimeout(look, 50) })())";

pub async fn run(pages: &Pages) {
    let mut gateway = Setup::USUAL.unstarted(config()).await;
    gateway.configure(
        json!({ "browser": { "warm": 0 }, "agents": { "agent": { "policy": { "capabilities": ["script"] } } } }),
    );
    gateway.restart().await;
    let (mut guarded, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..7 {
        // Fresh browsers each round, so that the first page has an empty cache.
        let (session, mut chromium) = (gateway.session().await, Chromium::start_program(CHROMIUM).await);
        let (mut ours, mut theirs) = (0.0, 0.0);
        for url in PAGES.map(|name| pages.python(name)) {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            session.ok(&format!("open {url}")).await;
            ours += session.ok(&format!("eval '{LOAD_TIME}'")).await.parse::<f64>().unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            chromium.open(&url).await;
            theirs += chromium.eval(LOAD_TIME).await.as_f64().unwrap();
        }
        session.ok("close").await;
        guarded.push(ours);
        bare.push(theirs);
    }
    let (guarded, bare) = (median(guarded), median(bare));
    heading(
        "Loading six pages of Python's documentation, in milliseconds",
        &["Chaperone", "Bare Chromium", "Slower by"],
    );
    row(&[figure(guarded), figure(bare), format!("{:.0}%", (guarded / bare - 1.0) * 100.0)]);
}
