//! Reads the total from a page's visible text.

use std::sync::LazyLock;

use regex::Regex;

use crate::{money::Money, text::pattern};

/// How far to look along a list of amounts, so that a hostile page cannot make the work quadratic.
const LONGEST_COLUMN: usize = 100;

/// The distinct totals that a page shows, the one most likely to be charged first.
///
/// Hostile content can add a total but cannot remove one, so limits are checked against all of them.
pub fn read_totals(control_name: &str, page_text: &str) -> Vec<Money> {
    let text = regular(page_text);
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let mut found: Vec<(Rank, Money)> = Money::find_all(control_name).map(|money| (Rank::Payable, money)).collect();
    for (index, line) in lines.iter().enumerate() {
        found.extend(labelled_amounts(line, lines.get(index + 1..).unwrap_or_default()));
    }
    let best = found.iter().map(|(rank, _)| *rank).max();
    found.retain(|(rank, _)| *rank > Rank::Basket || Some(*rank) == best);
    found.sort_by_key(|(rank, money)| std::cmp::Reverse((*rank, money.thousandths())));
    let mut totals: Vec<Money> = Vec::new();
    for (_, money) in found {
        if !totals.iter().rev().take(LONGEST_COLUMN).any(|seen| seen.agrees_with(&money)) {
            totals.push(money);
        }
    }
    totals
}

/// Each label's amounts: those after it, or else those below it (alone, or after a colon), or else the one just before it.
fn labelled_amounts(line: &str, below: &[&str]) -> Vec<(Rank, Money)> {
    let alone = |text: &str| Money::find_all(text).next().filter(|money| money.to_string() == text.trim());
    let (mut found, mut start, mut labels) = (Vec::new(), 0, LABEL.find_iter(line).peekable());
    while let Some(label) = labels.next() {
        let before = line.get(start..label.start()).unwrap_or_default().trim_end();
        let after = line.get(label.end()..labels.peek().map_or(line.len(), |next| next.start())).unwrap_or_default();
        start = label.end();
        let own = ASIDE.replace_all(after, " ");
        let mut amounts: Vec<Money> = Money::find_all(&own).collect();
        if amounts.is_empty() {
            // Labels and amounts may be two columns, so all that follow count.
            amounts.extend(below.iter().take(LONGEST_COLUMN).map_while(|line| alone(line)));
        }
        if amounts.is_empty() && after.trim() == ":" {
            let next = below.first().filter(|next| labels.peek().is_none() && !LABEL.is_match(next));
            amounts.extend(Money::find_all(&ASIDE.replace_all(next.unwrap_or(&""), " ")));
        }
        amounts.extend(alone(before).filter(|_| amounts.is_empty()));
        let qualifier = after.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        let last_word = before.rsplit([' ', '\t']).next().unwrap_or_default();
        if let Some(rank) = rank(&format!("{last_word} {}{qualifier}", label.as_str()))
            .filter(|_| qualifier.chars().count() < 48 && !THRESHOLD.is_match(before))
        {
            found.extend(amounts.into_iter().map(|money| (rank, money)));
        }
    }
    found
}

/// Rewrites the ways in which pages break up an amount.
fn regular(text: &str) -> String {
    static REWRITES: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
        [
            (r"([0-9])€([0-9]{2})(?-u:\b)", "$1,$2 €"),
            (r"([0-9])[.,][-–]", "$1"),
            (r"(?m)^([$€£¥₹])\s*\n\s*([0-9])", "$1$2"),
            (r"(?m)([0-9])\s*\n\s*(€)$", "$1 $2"),
            (r"\(([A-Z]{3}|[$€£¥₹])\):?\s*([0-9])", " $1 $2"),
        ]
        .map(|(from, to)| (pattern(from), to))
    });
    REWRITES.iter().fold(text.to_owned(), |text, (from, to)| from.replace_all(&text, *to).into_owned())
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
        r"(?i)(?-u:\b)(total[e]?|totaal|amount( due| payable| to pay)?|summe|montant|importe|balance due|you(’ll|'ll| will)? pay|to be charged|gesamt(summe|betrag|preis)?|zu zahlen)(?-u:\b)|à payer|итого|合計|総額|合计|总计|總計|합계",
    )
});
/// What stands beside a total without being it.
static ASIDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\([^)]*\)|(?-u:\b)(you save|saving|was )[^\t]*"));
static PARTIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)sub-? ?total|sous-? ?total|saving|saved|discount|refund|loan|zwischen|shipping|delivery|before|excl|item total|(?-u:\b)(minimum|tax(es)?|vat|points|ht|line)(?-u:\b)",
    )
});
/// As in "Minimum order amount".
static THRESHOLD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)minimum [a-z]+$"));
static INCLUSIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)total.*(incl|inkl|with |after |due|to pay)"));
static PAYABLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)grand|order|due|pay|pagar|charged|incl|inkl|zahlen|ttc|gesamtbetrag|総額"));
static BASKET: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)basket|cart|bag|items"));
