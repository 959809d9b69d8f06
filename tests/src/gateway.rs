//! The real program, started on a free port with a folder of its own.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use reqwest::{Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Session, Site, dns::Dns, eventually, free_port, http_client, process::Running, site::AUTHORITY};

pub const OWNER_TOKEN: &str = "owner-token-for-tests";
/// Of the agent `agent`. A second one, `other`, has the default policy.
pub const AGENT_TOKEN: &str = "agent-token-for-tests";
pub const OTHER_TOKEN: &str = "other-token-for-tests";

/// The browser, its isolation and the sites' scheme.
#[derive(Debug, Clone, Copy)]
pub struct Setup {
    pub executable: &'static str,
    pub isolation: &'static str,
    pub is_secure: bool,
}

impl Setup {
    pub const USUAL: Self = Self { executable: "chromium-headless-shell", isolation: "namespace", is_secure: false };

    /// Each choice meets each other at least once.
    pub const ALL: [Self; 4] = [
        Self::USUAL,
        Self { executable: "chromium-headless-shell", isolation: "flags", is_secure: true },
        Self { executable: "chromium", isolation: "namespace", is_secure: true },
        Self { executable: "chromium", isolation: "flags", is_secure: false },
    ];

    pub async fn site(&self, host: &str) -> Site {
        Site::start(host, self.is_secure).await
    }

    /// `policy` is laid over one that allows `site.test`.
    pub async fn gateway(&self, policy: Value) -> Gateway {
        self.gateway_with(json!({ "agents": { "agent": { "policy": policy } } })).await
    }

    /// `config` is laid over the tests' own.
    pub async fn gateway_with(&self, config: Value) -> Gateway {
        let mut gateway = self.unstarted(config).await;
        gateway.restart().await;
        gateway
    }

    pub async fn unstarted(&self, overlay: Value) -> Gateway {
        let (folder, dns, port) = (tempfile::tempdir().unwrap(), Dns::start().await, free_port());
        fs::create_dir(folder.path().join("tmp")).unwrap();
        fs::write(folder.path().join("authority.pem"), AUTHORITY.pem()).unwrap();
        let authorities = self.is_secure.then_some("authority.pem");
        let config = json!({
            "listen": format!("127.0.0.1:{port}"),
            "owner_token_env": "OWNER_TOKEN",
            "browser": { "executable": self.executable, "isolation": self.isolation, "trusted_authorities": authorities.as_slice(), "warm": 0 },
            "egress": { "dns_servers": [dns.address] },
            "agents": {
                "agent": { "token_env": "AGENT_TOKEN", "policy": { "allow_domains": ["site.test"], "allow_private": ["127.0.0.1"] } },
                "other": { "token_env": "OTHER_TOKEN" },
            },
        });
        let mut gateway = Gateway {
            process: None,
            folder,
            dns,
            port,
            config,
            environment: Vec::new(),
            wrapper: Vec::new(),
            http: http_client(),
        };
        gateway.configure(overlay);
        gateway
    }
}

pub struct Gateway {
    process: Option<Running>,
    folder: TempDir,
    config: Value,
    http: reqwest::Client,
    pub dns: Dns,
    pub port: u16,
    /// A command that the program is started through.
    pub wrapper: Vec<String>,
    /// More variables for the program.
    pub environment: Vec<(&'static str, String)>,
}

impl Gateway {
    /// The usual setup.
    pub async fn start(policy: Value) -> Self {
        Setup::USUAL.gateway(policy).await
    }

    /// Lays `overlay` over the configuration file. A null removes a key.
    pub fn configure(&mut self, overlay: Value) {
        merge(&mut self.config, overlay);
        fs::write(self.path("config.yaml"), serde_json::to_string_pretty(&self.config).unwrap()).unwrap();
    }

    pub async fn restart(&mut self) {
        self.process = None;
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        self.process = Some(Running::spawn(self.command(&["serve"]).stdout(log.try_clone().unwrap()).stderr(log)));
        eventually("the gateway starts", async || {
            assert!(
                self.process.as_mut().unwrap().0.try_wait().unwrap().is_none(),
                "the gateway exited: {}",
                self.log()
            );
            self.http.get(self.url("/health")).send().await.ok()
        })
        .await;
    }

    pub fn stop(&mut self, signal: Signal) {
        self.process.take().unwrap().end(signal);
    }

    /// Unlike `stop`, it waits for nothing.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.as_ref().unwrap().0), signal).unwrap();
    }

    /// Waits for it to end by itself, and returns its exit code.
    pub async fn exited(&mut self) -> i32 {
        let process = &mut self.process.as_mut().unwrap().0;
        eventually("the gateway exits", async || process.try_wait().unwrap()).await.code().unwrap()
    }

    /// The same session, called through this gateway.
    pub fn joining(&self, session: &Session) -> Session {
        Session::new(self.http.clone(), &self.url(""), &session.id)
    }

    /// One of `/metrics`, by its name and labels after `chaperone_`. Zero if it is not there.
    pub async fn metric(&self, name: &str) -> f64 {
        let response = self.request(Method::GET, "/metrics", AGENT_TOKEN).send().await.unwrap();
        let (text, start) = (response.error_for_status().unwrap().text().await.unwrap(), format!("chaperone_{name} "));
        text.lines().find_map(|line| line.strip_prefix(&start)).map_or(0.0, |value| value.parse().unwrap())
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().0.id()
    }

    /// The program, set up for this gateway and the agent `agent`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut words = self.wrapper.iter().map(PathBuf::from).chain([program()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.args(arguments).stdin(Stdio::null()).envs(self.environment.clone()).env("TMPDIR", self.path("tmp"));
        command.envs([("OWNER_TOKEN", OWNER_TOKEN), ("AGENT_TOKEN", AGENT_TOKEN), ("OTHER_TOKEN", OTHER_TOKEN)]);
        command.env("CHAPERONE_CONFIG", self.path("config.yaml")).env("CHAPERONE_AGENT", "agent");
        command
    }

    /// Runs the program, and returns its exit code and all that it printed.
    pub async fn cli(&self, arguments: &[&str]) -> (i32, String) {
        let Output { status, stdout, stderr } =
            tokio::process::Command::from(self.command(arguments)).output().await.unwrap();
        (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn workspace(&self) -> PathBuf {
        self.path("data/workspaces/agent")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        self.http.request(method, self.url(path)).bearer_auth(token)
    }

    pub async fn get(&self, path: &str, token: &str) -> (u16, Value) {
        send(self.request(Method::GET, path, token)).await
    }

    pub async fn post(&self, path: &str, token: &str, body: Value) -> (u16, Value) {
        send(self.request(Method::POST, path, token).json(&body)).await
    }

    pub async fn session(&self) -> Session {
        self.session_with(json!({})).await
    }

    pub async fn session_with(&self, request: Value) -> Session {
        let (status, session) = self.post("/v1/sessions", AGENT_TOKEN, request).await;
        assert_eq!(status, 200, "{session}");
        Session::new(self.http.clone(), &self.url(""), session["id"].as_str().unwrap())
    }

    /// A new session on a page.
    pub async fn open(&self, url: &str) -> Session {
        let session = self.session().await;
        session.ok(&format!("open {url}")).await;
        session
    }

    /// Every approval so far, oldest first: one for each prompt that the owner has had.
    pub async fn approvals(&self) -> Vec<Value> {
        self.get("/v1/approvals", OWNER_TOKEN).await.1["approvals"].as_array().unwrap().clone()
    }

    /// Waits for the oldest pending approval.
    pub async fn pending(&self) -> Value {
        eventually("an approval is pending", async || {
            self.approvals().await.into_iter().find(|it| it["state"] == "pending")
        })
        .await
    }

    /// Waits for a pending approval, gives it `verb` (`approve` or `deny`), and returns it as it was asked.
    pub async fn answer(&self, verb: &str) -> Value {
        let approval = self.pending().await;
        let (status, settled) = self
            .post(&format!("/v1/approvals/{}/{verb}", approval["id"].as_str().unwrap()), OWNER_TOKEN, json!({}))
            .await;
        assert_eq!(status, 200, "{settled}");
        approval
    }

    pub async fn trace(&self) -> Vec<Value> {
        self.get("/v1/audit?limit=10000", OWNER_TOKEN).await.1["events"].as_array().unwrap().clone()
    }

    /// The log and every file under the data folder, as one text to search for what must not be there.
    pub async fn everything_stored(&self) -> String {
        self.trace().await;
        self.log() + &read_all(&self.path("data"))
    }
}

pub async fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

/// The `chaperone` that Cargo built beside this test.
pub fn program() -> PathBuf {
    let program = std::env::current_exe()
        .unwrap()
        .ancestors()
        .map(|folder| folder.join("chaperone"))
        .skip(1)
        .take(2)
        .find(|it| it.is_file());
    program.expect("the program is not built; run the tests with `make test`")
}

fn read_all(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| read_all(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned(),
    }
}

fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => overlay.into_iter().for_each(|(key, value)| match value {
            Value::Null => drop(base.remove(&key)),
            value => merge(base.entry(key).or_insert(Value::Null), value),
        }),
        (base, overlay) => *base = overlay,
    }
}
