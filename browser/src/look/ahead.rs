//! Reading a large page before it is asked for. The page script keeps what it read, for a snapshot at the same revision.

use serde_json::{Value, json};

use crate::Browser;

/// The search for closed roots cannot be interrupted, and on a larger page would keep a command waiting.
const MOST_ELEMENTS: u64 = 50_000;
/// A page often changes once more just after it has loaded, as does the finding of a shadow root.
const ATTEMPTS: usize = 2;

impl Browser {
    /// Any other call to the page stops it, and it may be dropped at any point. None where it did not get to the end.
    pub async fn read_ahead(&self) -> Option<()> {
        let tab = self.active_tab().ok()?;
        for _ in 0..ATTEMPTS {
            let Some(revision) = self.revision(&tab).await else {
                return self.ask(&tab, "warmUp", Value::Null).await.ok();
            };
            let document = revision.main_document().filter(|it| it.elements <= MOST_ELEMENTS)?;
            let request = json!({ "revision": revision.name(), "disturbances": document.disturbances });
            let read = || self.ask::<bool>(&tab, "readAhead", request.clone());
            if self.readings.outline.holds_at(&revision) || self.read_whole(&tab, Some(&revision), read).await.ok()? {
                return Some(());
            }
        }
        None
    }
}
