//! An agent's session, over HTTP.

use serde_json::{Value, json};

use crate::gateway::{AGENT_TOKEN, send};

#[derive(Clone)]
pub struct Session {
    pub id: String,
    url: String,
    http: reqwest::Client,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub exit_code: i64,
    pub stdout: String,
    /// `stdout`, then `stderr`.
    pub text: String,
    pub json: Value,
}

impl Session {
    pub(crate) fn new(http: reqwest::Client, gateway: &str, id: &str) -> Self {
        Self { id: id.into(), url: format!("{gateway}/v1/sessions/{id}/exec"), http }
    }

    pub async fn exec(&self, cmd: &str) -> Reply {
        self.exec_within(cmd, 30).await
    }

    pub async fn exec_within(&self, cmd: &str, timeout: u32) -> Reply {
        let (status, json) =
            send(self.http.post(&self.url).bearer_auth(AGENT_TOKEN).json(&json!({ "cmd": cmd, "timeout": timeout })))
                .await;
        assert_eq!(status, 200, "{cmd}: {json}");
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| json[name].as_str().unwrap().to_owned());
        Reply { exit_code: json["exit_code"].as_i64().unwrap(), text: format!("{stdout}\n{stderr}"), stdout, json }
    }

    /// Runs a command that must succeed, and returns its `stdout`.
    pub async fn ok(&self, cmd: &str) -> String {
        self.expect(cmd, 0, "").await.stdout
    }

    /// Runs a command that must exit with `exit_code` and say `text`.
    pub async fn expect(&self, cmd: &str, exit_code: i64, text: &str) -> Reply {
        let reply = self.exec(cmd).await;
        assert!(
            reply.exit_code == exit_code && reply.text.contains(text),
            "`{cmd}` should exit {exit_code} with {text:?}, but exited {}:\n{}",
            reply.exit_code,
            reply.text
        );
        reply
    }

    /// Runs a command that must be held, and returns the approval's id.
    pub async fn held(&self, cmd: &str) -> String {
        self.expect(cmd, 4, "wait --approval").await.json["approval"]["id"].as_str().unwrap().to_owned()
    }

    pub async fn outcome(&self, approval: &Value) -> Reply {
        self.exec(&format!("wait --approval {}", approval["id"].as_str().unwrap())).await
    }

    /// The ref, as `@e3`, on the first line of a fresh snapshot that holds `text`.
    pub async fn find(&self, text: &str) -> String {
        ref_of(&self.ok("snapshot --all").await, text)
    }
}

/// The ref, as `@e3`, on the first line of `snapshot` that holds `text`.
pub fn ref_of(snapshot: &str, text: &str) -> String {
    let number = |line: &str| Some(line.rsplit_once("ref=")?.1.split(']').next()?.to_owned());
    format!(
        "@{}",
        snapshot
            .lines()
            .filter(|line| line.contains(text))
            .find_map(number)
            .unwrap_or_else(|| panic!("no ref for {text:?} in:\n{snapshot}"))
    )
}
