//! The same Playwright script, through the guarded DevTools address and against a bare Chromium.

use chaperone_tests::{
    Setup, Site,
    chromium::Chromium,
    clients::{output_of, script},
};
use serde_json::json;

use crate::{
    contender::{CHROMIUM, config},
    pages::Pages,
    table::{figure, heading, median, row},
};

const ARTICLES: [&str; 4] = ["index", "tutorial/classes", "library/asyncio-task", "howto/logging"];
const FORM: &str = "<label>Name <input id=who></label><label>Gift <input type=checkbox></label>
    <button onclick='shown.value = who.value'>Show</button><output id=shown></output>";

pub async fn run(pages: &Pages) {
    let mut gateway = Setup::USUAL.unstarted(config()).await;
    gateway.configure(
        json!({ "browser": { "warm": 0 }, "agents": { "agent": { "policy": { "capabilities": ["cdp"] } } } }),
    );
    gateway.restart().await;
    let (home, form) = (tempfile::tempdir().unwrap(), Site::http("127.0.0.1").await.page("/", FORM));
    let time = async |address: &str| {
        let mut command = script("playwright-timed.mjs", home.path());
        let said = output_of(command.args([address, &form]).args(ARTICLES.map(|name| pages.python(name)))).await;
        said.trim().parse::<f64>().unwrap_or_else(|_| panic!("the script failed: {said}"))
    };
    let (mut guarded, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..7 {
        let session = gateway.session().await;
        guarded.push(time(&gateway.cdp_url(&session).await).await);
        session.ok("close").await;
        let chromium = Chromium::start_program(CHROMIUM).await;
        bare.push(time(&chromium.address).await);
    }
    let (guarded, bare) = (median(guarded), median(bare));
    heading("A Playwright script, in milliseconds", &["Through Chaperone", "Bare Chromium", "Slower by"]);
    row(&[figure(guarded), figure(bare), format!("{:.0}%", (guarded / bare - 1.0) * 100.0)]);
}
