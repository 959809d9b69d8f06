//! Lays a notice out within a service's limit. Sizes are in UTF-16 units, the strictest way that any service counts.

use chaperone_policy::one_line;

use super::notice::Notice;
use crate::{Approval, Field, State};

pub(super) struct Layout {
    pub headline: String,
    pub sections: Vec<Section>,
    /// The gateway's own words.
    pub footer: String,
    pub link: Option<String>,
}

pub(super) struct Section {
    pub heading: &'static str,
    /// Foreign text, without line breaks. A service must show it as code, where nothing mentions, links or formats.
    pub lines: Vec<String>,
}

const RESULT: &str = "Result";
const READ: &str = "Read by the gateway";
const CLAIMED: &str = "Claimed by the agent, unchecked but for the total";
const DETAILS: &str = "Details read by the gateway";
const FORM: &str = "In the form";
const REQUEST: &str = "In the request";
const CUT: &str = "Some text is left out; the console has all of it. ";
const NO_SCREENSHOT: &str = "The screenshot could not be attached. ";

/// The most that a service adds around a section, the headline or the footer.
const MARKUP: usize = 16;
/// Telegram formats at most 100 spans, and each line takes one.
const MOST_DETAILS: usize = 60;
const LONGEST_LINK: usize = 250;

impl Layout {
    pub fn of(notice: &Notice, limit: usize) -> Self {
        let Approval { id, state, expires_at, .. } = &notice.approval;
        let (headline, link) = (notice.headline(), notice.console_url.clone().filter(|it| width(it) <= LONGEST_LINK));
        let deadline = format!("Expires {} UTC. ", expires_at.get(..19).unwrap_or(expires_at).replace('T', " "));
        let footer = format!(
            "{}{}Approval {id}",
            if notice.lacks_screenshot { NO_SCREENSHOT } else { "" },
            if *state == State::Pending { &deadline } else { "" }
        );
        let frame = [&headline, CUT, &footer, link.as_deref().unwrap_or_default()].map(width).iter().sum::<usize>();
        let room = limit.saturating_sub(frame + 2 * MARKUP);

        let (lead, details) = rows(&notice.approval);
        // Details cannot crowd out the lead, but keep a share, or an agent's long claims could hide the form.
        let mut shown = fit(&lead, room - size(&details).min(room / 4), 20);
        shown.extend(fit(details.get(..MOST_DETAILS).unwrap_or(&details), room - size(&shown), 60));
        let is_whole = shown.iter().eq(lead.iter().chain(&details));
        let sections = shown.chunk_by(|a, b| a.heading == b.heading).filter_map(|rows| {
            Some(Section { heading: rows.first()?.heading, lines: rows.iter().map(Row::line).collect() })
        });
        Self {
            headline,
            sections: sections.collect(),
            footer: if is_whole { footer } else { [CUT, &footer].concat() },
            link,
        }
    }
}

pub(super) fn width(text: &str) -> usize {
    text.encode_utf16().count()
}

#[derive(PartialEq)]
struct Row {
    heading: &'static str,
    label: String,
    value: String,
}

impl Row {
    fn new(heading: &'static str, label: &str, value: &str) -> Self {
        Self { heading, label: one_line(label).trim_end_matches(':').into(), value: one_line(value) }
    }

    fn line(&self) -> String {
        format!("{}: {}", self.label, self.value)
    }

    fn cut_to(&self, longest: usize) -> Self {
        // The end of a host name says whose it is, and a total must be exact.
        let least = match (self.heading, self.label.as_str()) {
            (READ, "Provider") => 255,
            (READ, "Total") => 64,
            _ => 0,
        };
        Self { heading: self.heading, label: cut(&self.label, 40), value: cut(&self.value, longest.max(least)) }
    }
}

/// The rows that must be shown, and those that are shown as far as there is room.
fn rows(approval: &Approval) -> (Vec<Row>, Vec<Row>) {
    let Approval { prompt, decided_by, reason, outcome, .. } = approval;
    let labelled = |heading, rows: Vec<(&'static str, String)>| {
        rows.into_iter().map(move |(label, value)| Row::new(heading, label, &value))
    };
    let field = |heading| move |field: &Field| Row::new(heading, &field.name, &field.value);
    let result = [
        ("Decided by", decided_by.clone()),
        ("Reason", reason.clone()),
        ("Outcome", outcome.as_ref().map(|outcome| outcome.summary.clone())),
        ("Confirmation", outcome.as_ref().and_then(|outcome| outcome.confirmation.clone())),
    ];
    let result = result.into_iter().filter_map(|(label, value)| Some((label, value?))).collect();
    let is_detail = |(label, _): &(&str, String)| ["Page", "Request", "Held as"].contains(label);
    let (details, read) = prompt.facts().into_iter().partition(is_detail);
    let lead = labelled(RESULT, result).chain(labelled(READ, read)).chain(labelled(CLAIMED, prompt.claims.labelled()));
    let sent = prompt.request.iter().flat_map(|request| &request.fields).map(field(REQUEST));
    (lead.collect(), labelled(DETAILS, details).chain(prompt.fields.iter().map(field(FORM))).chain(sent).collect())
}

/// Shortens the longest values until the rows fit, but not below `shortest`; then drops rows from the end.
fn fit(rows: &[Row], room: usize, shortest: usize) -> Vec<Row> {
    let cut_to = |longest| rows.iter().map(|row| row.cut_to(longest)).collect::<Vec<_>>();
    let lengths: Vec<usize> = (shortest..=room).collect();
    let mut fitted = cut_to(shortest + lengths.partition_point(|&it| size(&cut_to(it)) <= room).saturating_sub(1));
    while size(&fitted) > room {
        fitted.pop();
    }
    fitted
}

fn size(rows: &[Row]) -> usize {
    let headings = rows.chunk_by(|a, b| a.heading == b.heading).filter_map(<[Row]>::first);
    headings.map(|row| width(row.heading) + MARKUP).chain(rows.iter().map(|row| width(&row.line()) + 1)).sum()
}

fn cut(text: &str, longest: usize) -> String {
    if text.encode_utf16().nth(longest).is_none() {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.len_utf16();
        used < longest
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn at_the_worst_the_provider_and_total_stay_whole_and_every_claim_is_shown() {
        let (long, provider) = ("😀".repeat(2000), format!("{}evil.test", "shop.example.".repeat(18)));
        let approval = json!({
            "id": "0".repeat(24), "agent": "a".repeat(64), "session": "s", "state": "pending",
            "created_at": "", "expires_at": "2030-01-01T00:00:00.000Z", "has_screenshot": true,
            "provider": provider, "action": long, "total": "USD 1,234,567,890,123.45", "total_note": long,
            "files": [long], "page_url": long, "fields": vec![json!({ "name": long, "value": long }); 60],
            "claims": { "action": long, "item": long, "when": long, "terms": long, "total": long },
        });
        let public_url = format!("https://gateway.test/{}", "p".repeat(180)).parse().unwrap();
        let notice = Notice::new(serde_json::from_value(approval).unwrap(), "handle", Some(&public_url));
        let Layout { headline, sections, footer, link } =
            Layout::of(&Notice { lacks_screenshot: true, ..notice }, 2000);
        assert_eq!(sections[0].lines[0], format!("Provider: {provider}"));
        assert_eq!(sections[0].lines[2], "Total: USD 1,234,567,890,123.45");
        assert_eq!((sections[1].heading, sections[1].lines.len()), (CLAIMED, 5));
        let parts = sections.iter().map(|section| format!("{}{}", section.heading, section.lines.join("\n")));
        let parts = parts.chain([headline, footer + &link.unwrap()]);
        assert!(parts.map(|part| width(&part) + MARKUP).sum::<usize>() <= 2000);
    }
}
