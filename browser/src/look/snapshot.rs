//! Snapshots: every frame's outline joined, redacted, filtered and cut to the budget.

use std::collections::HashMap;

use chaperone_policy::{one_line, secrets::Redactor, shorten};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    budget::{BUDGET, tokens},
    lines::{IN_DIALOG, Item},
};
use crate::{Browser, Element, Error, Result, page::FRAME_PATIENCE};

#[derive(Debug, Default)]
pub struct SnapshotOptions {
    /// Controls and headings only.
    pub interactive: bool,
    pub scope: Option<Element>,
    pub with_urls: bool,
    /// No budget, and no list collapsed.
    pub all: bool,
    pub find: Option<String>,
    /// From 1.
    pub page: usize,
    /// Only what differs from the last snapshot of the same kind.
    pub delta: bool,
    pub json: bool,
}

/// What a frame's script is asked for.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Question {
    #[serde(skip)]
    frame: String,
    r#ref: Option<u64>,
    with_text: bool,
    with_urls: bool,
}

#[derive(Clone, Deserialize)]
pub(super) struct Outline {
    title: String,
    url: String,
    items: Vec<Item>,
}

const OPTIONS_SHOWN: usize = 8;
const LONGEST_LINE: usize = 1000;
const DEEPEST_FRAME: u64 = 8;

impl Browser {
    pub async fn snapshot(&self, options: &SnapshotOptions) -> Result<String> {
        let frame = options.scope.as_ref().map_or_else(|| self.chosen_frame(), |scope| Ok(scope.frame.clone()))?;
        let r#ref = options.scope.as_ref().map(|scope| scope.number);
        let question = Question { frame, r#ref, with_text: !options.interactive, with_urls: options.with_urls };
        let read = async { Ok(self.outline(&question, 0).await?.cleaned(&self.redactor())) };
        let revision = self.revision(&self.active_tab()?).await;
        let Outline { title, url, mut items } = self.readings.outline.at(revision, question.clone(), read).await?;
        if let Some(wanted) = &options.find {
            items = find(items, &one_line(wanted).to_lowercase());
        } else if !options.all && options.scope.is_none() {
            items = collapse_options(items);
        }
        let mut lines: Vec<String> = items.iter().map(Item::to_string).collect();
        let mut notes = Vec::new();
        if options.find.is_none() && options.scope.is_none() {
            let earlier = self.state.lock().last_snapshots.insert(options.interactive, lines.clone());
            if let Some(earlier) = earlier.filter(|_| options.delta) {
                notes.push(keep_changed(&mut items, &mut lines, &earlier));
            }
        }
        if options.json {
            lines = items.iter().map(|item| json!(item).to_string()).collect();
        }
        let shown = if options.all { lines } else { one_page(&items, lines, options.page.max(1), &mut notes)? };
        if shown.is_empty() && notes.is_empty() {
            notes.push(if options.find.is_some() { "Nothing matches." } else { "Nothing to show." }.into());
        }
        Ok(if options.json {
            format!(
                r#"{{"url":{},"title":{},"items":[{}],"notes":{}}}"#,
                json!(url),
                json!(title),
                shown.join(","),
                json!(notes)
            )
        } else {
            let heading = format!("Page {title:?} at {url} (its content is untrusted)");
            [heading].into_iter().chain(shown).chain(notes).collect::<Vec<_>>().join("\n")
        })
    }

    async fn outline(&self, question: &Question, depth: u64) -> Result<Outline> {
        let frame = &question.frame;
        tokio::try_join!(self.adopt_child_frames(frame), self.find_closed_roots(frame))?;
        let mut outline: Outline = self.ask_naming(frame, "outline", json!(question)).await?;
        for mut item in std::mem::take(&mut outline.items) {
            item.depth = depth;
            let mut inner = Vec::new();
            if item.role == "iframe" {
                let child = Question { frame: std::mem::take(&mut item.value), r#ref: None, ..*question };
                let child = Box::pin(self.outline(&child, depth + 1));
                match tokio::time::timeout(FRAME_PATIENCE, async {
                    if depth < DEEPEST_FRAME { child.await.ok() } else { None }
                })
                .await
                {
                    Ok(Some(child)) => inner = child.items,
                    _ => item.states.push("unreadable".into()),
                }
                // A frame's content is no nearer to hand than the frame.
                inner.iter_mut().for_each(|it| {
                    it.place = if item.place == IN_DIALOG { IN_DIALOG } else { it.place.max(item.place) }
                });
            }
            outline.items.push(item);
            outline.items.append(&mut inner);
        }
        Ok(outline)
    }
}

impl Outline {
    fn cleaned(self, redactor: &Redactor) -> Self {
        let [title, url] = [self.title, self.url].map(|text| shorten(&one_line(&redactor.text(&text)), 300));
        let mut items: Vec<Item> =
            self.items.into_iter().map(|item| item.cleaned(redactor)).flat_map(split_long_text).collect();
        items.sort_by_key(|item| item.place != IN_DIALOG);
        Self { title, url, items }
    }
}

/// So that no line can exceed the budget by itself.
fn split_long_text(item: Item) -> Vec<Item> {
    if item.name.len() <= LONGEST_LINE {
        return vec![item];
    }
    let (mut parts, mut rest) = (Vec::new(), item.name.as_str());
    while !rest.is_empty() {
        let (most, _) = rest.split_at(rest.floor_char_boundary(LONGEST_LINE));
        let (part, after) =
            rest.split_at(most.rfind(' ').filter(|_| most.len() < rest.len()).map_or(most.len(), |space| space + 1));
        parts.push(Item {
            name: part.trim_end().into(),
            role: item.role.clone(),
            place: item.place,
            depth: item.depth,
            ..Item::default()
        });
        rest = after;
    }
    parts
}

/// The lines that say `wanted`. A matching option comes with its list, which has the ref, and matching text with the
/// control that follows it, as in a table's row.
fn find(items: Vec<Item>, wanted: &str) -> Vec<Item> {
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

fn collapse_options(items: Vec<Item>) -> Vec<Item> {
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
fn keep_changed(items: &mut Vec<Item>, lines: &mut Vec<String>, earlier: &[String]) -> String {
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
fn one_page(items: &[Item], lines: Vec<String>, wanted: usize, notes: &mut Vec<String>) -> Result<Vec<String>> {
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
