//! How long commands take, through MCP and through the command line.

use std::time::{Duration, Instant};

use crate::{
    contender::{Contender, Tool},
    pages::{FIELDS, Pages},
    table::{advantage, figure, heading, median, milliseconds, row},
};

/// Commands that are timed together, after some that are not.
struct Work {
    name: String,
    before: Vec<Vec<String>>,
    timed: Vec<Vec<String>>,
    /// A command to run afterwards, or else the last timed one, and what it must say.
    proof: (Option<Vec<String>>, &'static str),
    rounds: usize,
}

pub async fn run(pages: &Pages) {
    let mut contenders = Vec::new();
    for (tool, over_mcp) in [
        (Tool::Chaperone, true),
        (Tool::AgentBrowser, true),
        (Tool::Playwright, true),
        (Tool::Chaperone, false),
        (Tool::AgentBrowser, false),
    ] {
        contenders.push(Contender::start(tool, over_mcp).await);
    }
    let columns = [
        "Work",
        "MCP: Chaperone",
        "agent-browser",
        "Playwright MCP",
        "Ratio",
        "CLI: Chaperone",
        "agent-browser",
        "Ratio",
    ];
    heading("Commands, in milliseconds", &columns);
    for work in works(pages) {
        let mut samples = vec![Vec::new(); contenders.len()];
        for _ in 0..work.rounds {
            for (contender, samples) in contenders.iter().zip(&mut samples) {
                samples.extend(work.time(contender).await);
            }
        }
        let medians: Vec<Option<f64>> =
            samples.into_iter().map(|samples| (!samples.is_empty()).then(|| median(samples))).collect();
        let mut cells = vec![work.name];
        for group in [&medians[..3], &medians[3..]] {
            cells.extend(group.iter().map(|median| median.map_or("none".into(), figure)));
            let peers: Vec<f64> = group[1..].iter().flatten().copied().collect();
            cells.push(if peers.is_empty() { String::new() } else { advantage(group[0].unwrap(), peers) });
        }
        row(&cells);
    }
    for contender in contenders {
        contender.finish().await;
    }
}

impl Work {
    async fn time(&self, contender: &Contender) -> Option<f64> {
        let run = async |words: &[String]| contender.run(&words.iter().map(String::as_str).collect::<Vec<_>>()).await;
        for words in &self.before {
            run(words).await;
        }
        // What the last contender left running must not be charged to this one.
        let has_restarted = self.before.iter().any(|words| words[0] == "close");
        tokio::time::sleep(Duration::from_millis(if has_restarted { 1000 } else { 100 })).await;
        let (started, mut said) = (Instant::now(), String::new());
        for words in &self.timed {
            said = run(words).await?;
        }
        let elapsed = milliseconds(started);
        if let Some(words) = &self.proof.0 {
            said = run(words).await?;
        }
        assert!(said.contains(self.proof.1), "{:?} did not do {:?}: {:.500}", contender.tool, self.name, said);
        Some(elapsed)
    }
}

fn works(pages: &Pages) -> Vec<Work> {
    let lines =
        |lines: &[&str]| lines.iter().map(|line| line.split(' ').map(str::to_owned).collect()).collect::<Vec<Vec<_>>>();
    let work = |name: &str, before: &[&str], timed: &[&str], proof: Option<&str>, says, rounds| Work {
        name: name.into(),
        before: lines(before),
        timed: lines(timed),
        proof: (proof.map(|proof| lines(&[proof]).remove(0)), says),
        rounds,
    };
    let open = format!("open {}", pages.form);
    let [json, stdtypes] = ["library/json", "library/stdtypes"].map(|name| format!("open {}", pages.python(name)));
    let fills = FIELDS.map(|name| format!("fill #{name} Text"));
    let flow: Vec<&str> = [&open, "snapshot -i"]
        .into_iter()
        .chain(fills.iter().map(String::as_str))
        // Not every tool waits for the page that a click leads to.
        .chain(["click #go", "wait --text Received", "snapshot"])
        .collect();
    let mut all = vec![
        work("New session, open, snapshot", &["close"], &[&open, "snapshot"], None, "Contact", 7),
        work("Whole snapshot of `json`", &[&json], &["snapshot --all"], None, "JSONDecodeError", 5),
        work("Whole snapshot of `stdtypes`", &[&stdtypes], &["snapshot --all"], None, "NotImplemented", 3),
        work("Open, snapshot, five fills, click, wait, snapshot", &[], &flow, None, "Received", 7),
        work("`open` of `json`", &[&open], &[&json], None, "json", 5),
        work("`screenshot` of `stdtypes`", &[&stdtypes], &["screenshot"], None, "", 3),
    ];
    for (command, proof, says) in [
        ("fill #name Filled", Some("snapshot"), "Filled"),
        ("type #name Typed", Some("snapshot"), "Typed"),
        ("click #more", Some("snapshot"), "1"),
        ("check #gift", Some("snapshot"), "checked"),
        ("select #size M", Some("snapshot"), "\"M\" [selected"),
        ("press Tab", None, ""),
        ("hover #more", None, ""),
        ("scroll down 100", None, ""),
        ("snapshot -i", None, "Your city"),
        ("get text h1", None, "Contact"),
        ("get title", None, "Form"),
        ("is visible h1", None, "true"),
        ("wait --text Contact", None, ""),
        ("screenshot", None, ""),
        ("reload", None, ""),
        ("tab", None, "/form"),
    ] {
        all.push(work(&format!("`{command}`"), &[&open], &[command], proof, says, 7));
    }
    all
}
