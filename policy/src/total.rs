//! Reads the total from a page's visible text.

use std::sync::LazyLock;

use regex::Regex;

use crate::{money::Money, text::pattern};

/// The distinct totals that a page shows, the one most likely to be charged first.
///
/// Hostile content can add a total but cannot remove one, so limits are checked against all of them.
pub fn read_totals(control_name: &str, page_text: &str) -> Vec<Money> {
    let lines: Vec<&str> = page_text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let mut found: Vec<(Rank, Money)> = Money::find_all(control_name).map(|money| (Rank::Payable, money)).collect();
    for (index, line) in lines.iter().enumerate() {
        let mut labels = LABEL.find_iter(line).peekable();
        let mut start = 0;
        while let Some(label) = labels.next() {
            let end = labels.peek().map_or(line.len(), |next| next.start());
            let (before, after) = (line.get(start..label.start()), line.get(label.end()..end).unwrap_or_default());
            let beside = Money::find_all(after).next();
            let below = || {
                lines.get(index + 1)?.parse::<Money>().ok().filter(|m| Money::find_all(&m.to_string()).next().is_some())
            };
            let qualifier = after.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
            if let Some(money) = beside.or_else(below).filter(|_| qualifier.chars().count() < 48) {
                let last_word = before.and_then(|text| text.trim_end().rsplit([' ', '\t']).next()).unwrap_or_default();
                found.extend(rank(&format!("{last_word} {}{qualifier}", label.as_str())).map(|rank| (rank, money)));
            }
            start = label.end();
        }
    }
    let best = found.iter().map(|(rank, _)| *rank).max();
    found.retain(|(rank, _)| *rank > Rank::Basket || Some(*rank) == best);
    found.sort_by_key(|(rank, money)| std::cmp::Reverse((*rank, money.thousandths())));
    let mut totals: Vec<Money> = Vec::new();
    for (_, money) in found {
        if !totals.iter().any(|seen| seen.agrees_with(&money)) {
            totals.push(money);
        }
    }
    totals
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Before shipping and tax: it counts only where the page shows nothing better.
    Basket,
    Plain,
    Payable,
}

fn rank(label: &str) -> Option<Rank> {
    if PARTIAL.is_match(label) && !INCLUSIVE.is_match(label) {
        None
    } else if PAYABLE.is_match(label) {
        Some(Rank::Payable)
    } else if BASKET.is_match(label) {
        Some(Rank::Basket)
    } else {
        Some(Rank::Plain)
    }
}

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?-u:\b)(total[e]?|totaal|amount (due|payable|to pay)|balance due|you(’ll|'ll| will)? pay|to be charged|gesamt(summe|betrag|preis)?|zu zahlen)(?-u:\b)|итого|合計|総額|合计|总计|總計|합계",
    )
});
static PARTIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)sub-? ?total|sous-? ?total|saving|saved|discount|tax|vat|shipping|delivery|points|before|excl| ht|line |item total",
    )
});
static INCLUSIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)total.*(incl|inkl|with |after )"));
static PAYABLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)grand|order|due|pay|pagar|charged|incl|inkl|zahlen|ttc|gesamtbetrag|総額"));
static BASKET: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)basket|cart|bag|items"));
