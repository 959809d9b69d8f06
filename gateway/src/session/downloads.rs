//! Finished downloads, on their way from the browser's folder to the workspace.

use std::path::PathBuf;

use chaperone_audit::{Kind, Outcome};
use chaperone_browser::Happening;
use serde_json::json;

use super::Session;

impl Session {
    /// As the session ends: those that no reply has told of yet.
    pub(super) async fn keep_last_downloads(&self) {
        for happening in self.browser.take_happenings().into_iter().filter(|_| !self.custody.owner_drives()) {
            if let Happening::Downloaded { name, file } = happening {
                self.keep_download(name, file).await;
            }
        }
    }

    /// Moves a download to the workspace, records how that went, and returns what the agent is told.
    pub async fn keep_download(&self, name: String, file: PathBuf) -> String {
        let (agent, name) = (self.agent.clone(), self.browser.redactor().text(&name).into_inner());
        let kept = tokio::task::spawn_blocking(move || agent.workspace.keep_download(&name, &file)).await;
        match kept.unwrap_or_else(|error| Err(error.into())) {
            Ok((path, size)) => {
                self.record(Kind::File, Outcome::Done, json!({ "action": "download", "path": path, "bytes": size }));
                format!("Downloaded {path} ({size} bytes) to the workspace.")
            }
            Err(error) => {
                self.record(Kind::File, Outcome::Failed, json!({ "action": "download", "reason": error.to_string() }));
                format!("A download could not be saved to the workspace: {error}")
            }
        }
    }
}
