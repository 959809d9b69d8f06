//! The tools under comparison, each driven in agent-browser's words.

use std::{
    path::PathBuf,
    process::{Command, Stdio},
};

use chaperone_tests::{
    Gateway, Setup,
    mcp::{Mcp, text_of},
    root,
};
use rmcp::{ServiceExt, transport::TokioChildProcess};
use serde_json::{Value, json};
use tempfile::TempDir;

/// By version: on Node 20, npm would pick an old agent-browser.
const PEERS: [&str; 2] = ["agent-browser@0.41.2", "@playwright/mcp@0.0.88"];
pub const CHROMIUM: &str = "/usr/lib/chromium/chromium-headless-shell";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Chaperone,
    AgentBrowser,
    Playwright,
}

pub struct Contender {
    pub tool: Tool,
    /// Absent: through the command line.
    pub mcp: Option<Mcp>,
    pub gateway: Option<Gateway>,
    /// A peer's sockets, profiles and output.
    folder: TempDir,
}

impl Contender {
    pub async fn start(tool: Tool, over_mcp: bool) -> Self {
        install_peers();
        let mut this = Self { tool, mcp: None, gateway: None, folder: tempfile::tempdir().unwrap() };
        if tool == Tool::Chaperone {
            this.gateway = Some(Setup::USUAL.gateway_with(config()).await);
        }
        if over_mcp {
            let arguments: &[&str] = if tool == Tool::Playwright { &[] } else { &["mcp"] };
            let server = TokioChildProcess::new(tokio::process::Command::from(this.command(arguments))).unwrap();
            this.mcp = Some(Mcp(().serve(server).await.unwrap()));
        }
        this
    }

    /// The folder that its browsers run in or name.
    pub fn scratch(&self) -> PathBuf {
        self.gateway.as_ref().map_or(self.folder.path().to_owned(), |gateway| gateway.path("tmp"))
    }

    /// Runs a command that must succeed, and returns what it said. `None` if the tool has no such command.
    pub async fn run(&self, words: &[&str]) -> Option<String> {
        Some(self.attempt(words).await?.unwrap_or_else(|error| panic!("{:?} {words:?}: {error}", self.tool)))
    }

    pub async fn attempt(&self, words: &[&str]) -> Option<Result<String, String>> {
        // The peers have no budget to lift.
        let words: Vec<&str> =
            words.iter().copied().filter(|word| *word != "--all" || self.tool == Tool::Chaperone).collect();
        let Some(mcp) = &self.mcp else {
            let output = tokio::process::Command::from(self.command(&words)).output().await.unwrap();
            let [said, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
            return Some(if output.status.success() { Ok(said) } else { Err(error) });
        };
        let (tool, arguments) = match self.tool {
            Tool::Chaperone => (
                "browser_exec",
                json!({ "cmd": words.iter().map(|word| format!("'{word}'")).collect::<Vec<_>>().join(" ") }),
            ),
            Tool::AgentBrowser => for_agent_browser(&words)?,
            Tool::Playwright => for_playwright(&words)?,
        };
        let result = mcp.call(tool, arguments).await;
        let image = result.content.iter().find_map(|block| block.as_image()).map_or("", |image| &image.mime_type);
        Some(if result.is_error == Some(true) { Err(text_of(&result)) } else { Ok(text_of(&result) + image) })
    }

    pub fn knows(&self, words: &[String]) -> bool {
        let words: Vec<&str> = words.iter().map(String::as_str).filter(|word| *word != "--all").collect();
        match self.tool {
            Tool::AgentBrowser if self.mcp.is_some() => for_agent_browser(&words).is_some(),
            Tool::Playwright => for_playwright(&words).is_some(),
            _ => true,
        }
    }

    pub async fn finish(self) {
        self.run(&["close"]).await;
    }

    fn command(&self, arguments: &[&str]) -> Command {
        if let Some(gateway) = &self.gateway {
            return gateway.command(arguments);
        }
        let is_root = rustix::process::geteuid().is_root();
        let modules = peers_folder().join("node_modules");
        let mut command = if self.tool == Tool::Playwright {
            let mut command = Command::new(modules.join(".bin/playwright-mcp"));
            command.args([
                "--headless",
                "--isolated",
                "--executable-path",
                CHROMIUM,
                if is_root { "--no-sandbox" } else { "--sandbox" },
            ]);
            command
        } else {
            // The native program, without the Node wrapper that would slow each call.
            let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
            let mut command =
                Command::new(modules.join(format!("agent-browser/bin/agent-browser-linux-{architecture}")));
            let flags = format!("--disable-background-networking{}", if is_root { ",--no-sandbox" } else { "" });
            command.envs([
                ("AGENT_BROWSER_EXECUTABLE_PATH", CHROMIUM),
                ("AGENT_BROWSER_ARGS", &flags),
                ("AGENT_BROWSER_IDLE_TIMEOUT_MS", "300000"),
            ]);
            command
        };
        let folder = self.folder.path();
        command
            .args(arguments)
            .current_dir(folder)
            .envs(["HOME", "TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name, folder)))
            .stdin(Stdio::null());
        command
    }
}

pub fn config() -> Value {
    json!({ "browser": { "executable": CHROMIUM, "warm": 1 }, "agents": { "other": null, "agent": { "policy": { "allow_domains": ["127.0.0.1"] } } } })
}

fn peers_folder() -> PathBuf {
    root().join("target/lab/peers")
}

fn install_peers() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"])
            .arg(peers_folder())
            .args(PEERS);
        assert!(npm.status().unwrap().success(), "the peers could not be installed");
        for program in std::fs::read_dir(peers_folder().join("node_modules/agent-browser/bin")).unwrap() {
            std::fs::set_permissions(program.unwrap().path(), std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .unwrap();
        }
    });
}

fn for_agent_browser(words: &[&str]) -> Option<(&'static str, Value)> {
    Some(match *words {
        ["open", url] => ("agent_browser_open", json!({ "url": url })),
        ["snapshot"] => ("agent_browser_snapshot", json!({ "interactive": false })),
        ["snapshot", "-i"] => ("agent_browser_snapshot", json!({ "interactive": true })),
        ["fill", selector, text] => ("agent_browser_fill", json!({ "selector": selector, "text": text })),
        ["type", selector, text] => ("agent_browser_type", json!({ "selector": selector, "text": text })),
        ["click", selector] => ("agent_browser_click", json!({ "selector": selector })),
        ["check", selector] => ("agent_browser_check", json!({ "selector": selector })),
        ["uncheck", selector] => ("agent_browser_uncheck", json!({ "selector": selector })),
        ["select", selector, value] => ("agent_browser_select", json!({ "selector": selector, "values": [value] })),
        ["press", key] => ("agent_browser_press", json!({ "key": key })),
        ["scroll", direction, pixels] => {
            ("agent_browser_scroll", json!({ "direction": direction, "amount": pixels.parse::<u32>().ok()? }))
        }
        ["get", "text", selector] => ("agent_browser_get_text", json!({ "selector": selector })),
        ["get", "title"] => ("agent_browser_get_title", json!({})),
        ["wait", "--text", text] => ("agent_browser_wait_for_text", json!({ "text": text })),
        ["screenshot"] => ("agent_browser_screenshot", json!({})),
        ["get", "url"] => ("agent_browser_get_url", json!({})),
        ["back"] => ("agent_browser_back", json!({})),
        ["tab", "new"] => ("agent_browser_tab_new", json!({})),
        ["reload"] => ("agent_browser_reload", json!({})),
        ["tab"] => ("agent_browser_tab_list", json!({})),
        ["close"] => ("agent_browser_close", json!({})),
        _ => return None,
    })
}

fn for_playwright(words: &[&str]) -> Option<(&'static str, Value)> {
    Some(match *words {
        ["open", url] => ("browser_navigate", json!({ "url": url })),
        ["snapshot", ..] => ("browser_snapshot", json!({})),
        ["fill", target, text] => ("browser_type", json!({ "target": target, "text": text })),
        ["type", target, text] => ("browser_type", json!({ "target": target, "text": text, "slowly": true })),
        ["click" | "check" | "uncheck", target] => ("browser_click", json!({ "target": target })),
        ["dblclick", target] => ("browser_click", json!({ "target": target, "doubleClick": true })),
        ["back"] => ("browser_navigate_back", json!({})),
        ["console"] => ("browser_console_messages", json!({ "level": "info" })),
        ["tab", "new"] => ("browser_tabs", json!({ "action": "new" })),
        ["hover", target] => ("browser_hover", json!({ "target": target })),
        ["select", target, value] => ("browser_select_option", json!({ "target": target, "values": [value] })),
        ["press", key] => ("browser_press_key", json!({ "key": key })),
        ["wait", "--text", text] => ("browser_wait_for", json!({ "text": text })),
        ["screenshot"] => ("browser_take_screenshot", json!({ "scale": "css" })),
        ["tab"] => ("browser_tabs", json!({ "action": "list" })),
        ["close"] => ("browser_close", json!({})),
        _ => return None,
    })
}
