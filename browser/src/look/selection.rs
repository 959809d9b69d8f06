//! Which of a snapshot's lines are shown: those that match, those that changed, or one page of them.

use std::collections::HashMap;

use chaperone_policy::shorten;

use super::{
    budget::{BUDGET, tokens},
    lines::Item,
};
use crate::{Error, Result};

const OPTIONS_SHOWN: usize = 8;

/// The lines that say `wanted`. A matching option comes with its list, which has the ref, and matching text with the
/// control that follows it, as in a table's row.
pub(super) fn find(items: Vec<Item>, wanted: &str) -> Vec<Item> {
    let (mut found, mut list, mut follows_match) = (Vec::new(), None, false);
    for item in items {
        let is_match =
            [&item.name, &item.value].iter().any(|text| text.to_lowercase().contains(wanted)) || item.role == wanted;
        let is_kept = is_match || (follows_match && item.number > 0);
        follows_match = is_match && item.role == "text";
        match (is_kept, item.is_listed_option()) {
            (true, true) => found.extend(list.take().into_iter().chain([item])),
            (true, false) => {
                list = None;
                found.push(item);
            }
            (false, false) => list = Some(item),
            (false, true) => {}
        }
    }
    found
}

pub(super) fn collapse_options(items: Vec<Item>) -> Vec<Item> {
    let mut kept = Vec::with_capacity(items.len());
    let mut items = items.into_iter().peekable();
    while let Some(item) = items.next() {
        let mut options: Vec<Item> = std::iter::from_fn(|| items.next_if(Item::is_listed_option)).collect();
        let left_out = options.len().saturating_sub(OPTIONS_SHOWN);
        if left_out > 4 {
            options.truncate(OPTIONS_SHOWN);
            let value = format!("and {left_out} more; `snapshot @e{}` lists all", item.number);
            options.push(Item {
                role: "option".into(),
                value,
                place: item.place,
                depth: item.depth,
                ..Item::default()
            });
        }
        kept.push(item);
        kept.append(&mut options);
    }
    kept
}

/// Keeps the lines that are new or changed, and returns a note on those that have gone.
pub(super) fn keep_changed(items: &mut Vec<Item>, lines: &mut Vec<String>, earlier: &[String]) -> String {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    earlier.iter().for_each(|line| *unmatched.entry(line).or_default() += 1);
    let mut is_new =
        |line: &str| unmatched.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_none();
    (*items, *lines) =
        std::mem::take(items).into_iter().zip(std::mem::take(lines)).filter(|(_, line)| is_new(line)).unzip();
    let has_changed =
        |line: &str| items.iter().any(|item| item.number > 0 && line.contains(&format!("ref=e{}]", item.number)));
    let gone: Vec<_> = earlier.iter().filter(|line| unmatched.get(line.as_str()) > Some(&0)).collect();
    let examples: Vec<_> = gone
        .iter()
        .take(20)
        .filter(|line| !has_changed(line))
        .take(3)
        .map(|line| shorten(line.trim_start_matches([' ', '-']), 60))
        .collect();
    match (lines.len(), gone.len()) {
        (0, 0) => "Nothing has changed since the last snapshot.".into(),
        (new, _) if examples.is_empty() => format!("{new} lines are new or changed since the last snapshot."),
        (new, _) => format!(
            "{new} lines are new or changed since the last snapshot. Gone, among others: {}",
            examples.join("; ")
        ),
    }
}

/// Deals the lines out to pages, dialog and viewport first, and returns one page in the document's order.
pub(super) fn one_page(
    items: &[Item],
    lines: Vec<String>,
    wanted: usize,
    notes: &mut Vec<String>,
) -> Result<Vec<String>> {
    let total = lines.len();
    let mut ranked: Vec<_> = items.iter().map(|item| item.place).zip(lines.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(place, _)| *place);
    let (mut page, mut spent, mut shown) = (1, 0, Vec::new());
    for (_, (position, line)) in ranked {
        let cost = tokens(&line) + 1;
        (page, spent) = if spent + cost > BUDGET { (page + 1, cost) } else { (page, spent + cost) };
        if page == wanted {
            shown.push((position, line));
        }
    }
    if wanted > page {
        return Err(Error::BadArgument(format!("there is no page {wanted}: the snapshot has {page}")));
    }
    if page > 1 {
        let next = if wanted < page { format!("`--page {}`, ", wanted + 1) } else { String::new() };
        let left_out = total - shown.len();
        notes.push(format!("Page {wanted} of {page}: {left_out} of {total} lines left out. For more, add {next}`--find TEXT`, `-s SELECTOR` or `--all`."));
    }
    shown.sort();
    Ok(shown.into_iter().map(|(_, line)| line).collect())
}
