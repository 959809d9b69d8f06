//! A session's events, grouped under the commands that led to them.

use std::time::Duration;

use chaperone_audit::{Event, Kind, timestamp};
use chaperone_policy::one_line;

use super::Line;

pub struct Step {
    /// None for events that no command on this page accounts for.
    pub command: Option<Line>,
    pub duration_ms: Option<u64>,
    pub url: String,
    pub output: Vec<String>,
    /// The digest of the page's picture after the command.
    pub picture: Option<String>,
    pub events: Vec<Line>,
}

impl Step {
    pub fn has_failed(&self) -> bool {
        self.command.as_ref().is_some_and(|command| ["failed", "refused"].contains(&command.outcome.as_str()))
    }

    fn new(command: Option<&Event>, events: Vec<Line>) -> Self {
        let text = |name| command.and_then(|command| command.text(name)).unwrap_or_default();
        Self {
            command: command.map(Line::from),
            duration_ms: command.and_then(|command| command.detail.get("duration_ms")?.as_u64()),
            url: one_line(text("url")),
            output: text("output").lines().map(one_line).collect(),
            picture: None,
            events,
        }
    }
}

/// A command is recorded as it ends. So what came while it ran is its own, and what came earlier is the previous one's.
pub fn steps(events: &[Event]) -> Vec<Step> {
    let (mut steps, mut loose) = (Vec::<Step>::new(), Vec::<Line>::new());
    for event in events {
        if event.is(Kind::Picture) {
            // Later commands may have been recorded while it was being compressed.
            if let Some(step) = steps.iter_mut().rfind(|step| step.command.as_ref().is_some_and(|it| it.at < event.at))
            {
                step.picture = event.text("sha256").map(str::to_owned);
            }
        } else if event.is(Kind::Command) {
            let mut step = Step::new(Some(event), Vec::new());
            if let Some(previous) = steps.last_mut() {
                let started = start_of(event, step.duration_ms.unwrap_or_default()).unwrap_or_default();
                previous.events.extend(loose.extract_if(.., |line| line.at < started));
            }
            step.events = std::mem::take(&mut loose);
            steps.push(step);
        } else {
            loose.push(event.into());
        }
    }
    match steps.last_mut() {
        Some(last) => last.events.append(&mut loose),
        None if loose.is_empty() => {}
        None => steps.push(Step::new(None, loose)),
    }
    steps.iter_mut().for_each(|step| step.events.dedup_by(|later, earlier| earlier.absorb(later)));
    steps
}

fn start_of(command: &Event, duration_ms: u64) -> Option<String> {
    // Both the time and the duration were rounded down.
    let duration = Duration::from_millis(duration_ms.saturating_add(1));
    let started = humantime::parse_rfc3339(&command.at).ok()?.checked_sub(duration)?;
    Some(timestamp(started.max(std::time::UNIX_EPOCH)))
}
