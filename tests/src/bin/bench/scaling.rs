//! Whether time and memory grow faster than the page.

use std::time::{Duration, Instant};

use chaperone_tests::{Setup, process::peak_megabytes};

use crate::{
    contender::config,
    pages::Pages,
    table::{figure, heading, median, milliseconds, row},
};

const ROWS: [usize; 2] = [2_000, 20_000];

pub async fn run(pages: &Pages) {
    heading("A table of 2,000 rows and one of 20,000", &["Command", "ms", "ms", "Growth", "Gateway's peak, MB", "MB"]);
    for (command, says) in
        [("snapshot", "Item 0"), ("snapshot --all", "Item 1999"), ("get text table", "Item 0"), ("screenshot", "png")]
    {
        let (mut times, mut peaks) = (Vec::new(), Vec::new());
        for rows in ROWS {
            let (gateway, url) = (Setup::USUAL.gateway_with(config()).await, pages.restless_table(rows));
            let mut samples = Vec::new();
            for _ in 0..3 {
                let session = gateway.open(&url).await;
                session.ok("wait --load load").await;
                // A long page goes on drawing after it has loaded.
                tokio::time::sleep(Duration::from_secs(2)).await;
                let started = Instant::now();
                assert!(session.ok(command).await.contains(says));
                samples.push(milliseconds(started));
                session.ok("close").await;
            }
            times.push(median(samples));
            peaks.push(figure(peak_megabytes(gateway.pid())));
        }
        let growth = format!("{:.1}x", times[1] / times[0]);
        row(&[[format!("`{command}`"), figure(times[0]), figure(times[1]), growth].as_slice(), &peaks].concat());
    }
}
