//! Card numbers, known by issuer prefix and check digit.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::text::pattern;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9](?:(?:[ .+\u{a0}\t\n-]|%20| \| )?[0-9]){12,}"));
    static GROUP: LazyLock<Regex> = LazyLock::new(|| pattern("%20|[0-9]+"));
    let mut found = Vec::new();
    for run in RUN.find_iter(text) {
        // A card may stand beside other numbers, so every stretch of whole groups is tried.
        let groups: Vec<_> = GROUP.find_iter(run.as_str()).filter(|group| group.as_str() != "%20").collect();
        for (index, first) in groups.iter().enumerate().filter(|(_, first)| first.len() >= 4) {
            let mut digits = String::new();
            for last in groups.iter().skip(index).take(5).take_while(|group| group.len() >= 3) {
                digits.push_str(last.as_str());
                if is_card(&digits) {
                    found.push(run.start() + first.start()..run.start() + last.end());
                }
            }
        }
    }
    found
}

fn is_card(digits: &str) -> bool {
    let prefix: u32 = digits.get(..4).and_then(|prefix| prefix.parse().ok()).unwrap_or_default();
    let has_issuer = matches!(
        (prefix, digits.len()),
        (4000..=4999, 13 | 16 | 19)
            | (2200..=2720 | 5000..=5599, 16)
            | (3400..=3499 | 3700..=3799, 15)
            | (3000..=3059 | 3600..=3699 | 3800..=3999, 14 | 16)
            | (3528..=3589 | 6011 | 6200..=6299 | 6440..=6599, 16..=19)
    );
    let luhn = |(place, digit): (usize, u8)| match u32::from(digit - b'0') {
        digit if place % 2 == 0 => digit,
        digit => digit * 2 / 10 + digit * 2 % 10,
    };
    has_issuer && digits.bytes().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
}
