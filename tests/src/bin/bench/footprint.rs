//! Memory, a cold start, and a burst that empties the warm pool.

use std::time::{Duration, Instant};

use chaperone_tests::{
    Setup,
    process::{private_megabytes, processes_using},
};

use crate::{
    contender::{Contender, Tool, config},
    pages::Pages,
    table::{advantage, figure, heading, median, milliseconds, row},
};

const TOOLS: [Tool; 3] = [Tool::Chaperone, Tool::AgentBrowser, Tool::Playwright];
const BURST: usize = 8;

pub async fn run(pages: &Pages) {
    let (mut cold, mut memory) = (vec![Vec::new(); 3], vec![Vec::new(); 3]);
    for _ in 0..3 {
        for (index, tool) in TOOLS.into_iter().enumerate() {
            let started = Instant::now();
            let mut contender = Contender::start(tool, true).await;
            contender.run(&["open", &pages.form]).await;
            assert!(contender.run(&["snapshot"]).await.unwrap().contains("Contact"));
            cold[index].push(milliseconds(started));
            // A warm browser is no part of the session.
            if let Some(gateway) = &mut contender.gateway {
                gateway.configure(serde_json::json!({ "browser": { "warm": 0 } }));
                gateway.restart().await;
                contender.run(&["open", &pages.form]).await;
                contender.run(&["snapshot"]).await;
            }
            tokio::time::sleep(Duration::from_secs(3)).await;
            let browser = processes_using(&contender.scratch())
                .into_iter()
                .filter(|(_, line)| line.starts_with("/usr/lib/chromium"));
            memory[index].push(browser.map(|(pid, _)| private_megabytes(pid.as_raw_pid().unsigned_abs())).sum());
            contender.finish().await;
        }
    }
    heading("Start and memory", &["What", "Chaperone", "agent-browser", "Playwright MCP", "Ratio"]);
    for (name, samples) in
        [("Cold start to first snapshot, ms", cold), ("Private memory of an idle session's browser, MB", memory)]
    {
        let medians: Vec<f64> = samples.into_iter().map(median).collect();
        row(&[
            name.into(),
            figure(medians[0]),
            figure(medians[1]),
            figure(medians[2]),
            advantage(medians[0], medians[1..].to_vec()),
        ]);
    }

    let gateway = Setup::USUAL.gateway_with(config()).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let started = Instant::now();
    let one = async |_| {
        assert!(gateway.open(&pages.form).await.ok("snapshot").await.contains("Contact"));
        milliseconds(started)
    };
    let times = futures_util::future::join_all((0..BURST).map(one)).await;
    let [first, last] = [f64::min, f64::max].map(|pick| figure(times.iter().copied().reduce(pick).unwrap()));
    println!(
        "\n{BURST} sessions at once, with one browser warm: the first has its snapshot after {first} ms, the last after {last} ms."
    );
    println!("The gateway itself then has {} MB of private memory.", figure(private_megabytes(gateway.pid())));
}
