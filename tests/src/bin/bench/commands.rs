//! How long commands take, through MCP and through the command line.

use std::time::{Duration, Instant};

use crate::{
    contender::{Contender, Tool},
    pages::Pages,
    table::{advantage, figure, heading, median, milliseconds, row},
    works::{Work, works},
};

/// With `wanted` words, only the rows that name one of them.
pub async fn run(pages: &Pages, wanted: &[String]) {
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
    for work in
        works(pages).into_iter().filter(|it| wanted.is_empty() || wanted.iter().any(|word| it.name.contains(word)))
    {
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
        if !self.timed.iter().all(|words| contender.knows(words)) {
            return None;
        }
        for words in &self.before {
            run(words).await;
        }
        // What the last contender left running must not be charged to this one.
        tokio::time::sleep(Duration::from_millis(self.pause)).await;
        let (started, mut said) = (Instant::now(), String::new());
        for words in &self.timed {
            said = match contender.attempt(&words.iter().map(String::as_str).collect::<Vec<_>>()).await? {
                Err(error) if contender.tool != Tool::Chaperone => {
                    eprintln!(
                        "{:?} failed a round of {}, which is left out: {}",
                        contender.tool,
                        self.name,
                        error.trim()
                    );
                    return None;
                }
                said => said.unwrap(),
            };
        }
        let elapsed = milliseconds(started);
        if let Some(words) = &self.proof.0 {
            said = run(words).await?;
        }
        assert!(said.contains(self.proof.1), "{:?} did not do {:?}: {:.500}", contender.tool, self.name, said);
        Some(elapsed)
    }
}
