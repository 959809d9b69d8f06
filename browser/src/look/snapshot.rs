//! Snapshots: every frame's outline joined, redacted, filtered and cut to the budget.

use chaperone_policy::{one_line, secrets::Redactor};
use serde::Deserialize;
use serde_json::json;

use super::{
    lines::{IN_DIALOG, Item},
    revision::Revision,
    selection::{collapse_options, find, keep_changed, one_page},
};
use crate::{Browser, Element, Result, page::FRAME_PATIENCE};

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
#[derive(Clone, PartialEq)]
pub(super) struct Question {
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

const LONGEST_LINE: usize = 1000;
const DEEPEST_FRAME: u64 = 8;

impl Browser {
    pub async fn snapshot(&self, options: &SnapshotOptions) -> Result<String> {
        let frame = options.scope.as_ref().map_or_else(|| self.chosen_frame(), |scope| Ok(scope.frame.clone()))?;
        let r#ref = match &options.scope {
            Some(scope) => Some(self.number_of(scope).await?),
            None => None,
        };
        let question = Question { frame, r#ref, with_text: !options.interactive, with_urls: options.with_urls };
        let revision = self.revision(&self.active_tab()?).await;
        let read = async { Ok(self.outline(&question, revision.as_ref(), 0).await?.cleaned(&self.redactor())) };
        let Outline { title, url, mut items } =
            self.readings.outline.at(revision.clone(), question.clone(), read).await?;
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

    async fn outline(&self, question: &Question, revision: Option<&Revision>, depth: u64) -> Result<Outline> {
        let Question { frame, r#ref, with_text, with_urls } = question;
        let name = revision.map(Revision::name);
        let request = json!({ "ref": r#ref, "withText": with_text, "withUrls": with_urls, "revision": name });
        let read = || self.ask_naming(frame, "outline", request.clone());
        let mut outline: Outline = self.read_whole(frame, revision, read).await?;
        for mut item in std::mem::take(&mut outline.items) {
            item.depth = depth;
            let mut inner = Vec::new();
            if item.role == "iframe" {
                let child = Question { frame: std::mem::take(&mut item.value), r#ref: None, ..*question };
                let child = Box::pin(self.outline(&child, None, depth + 1));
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
        let [title, url] = [self.title, self.url].map(|text| redactor.line(&text, 300));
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
