//! Real applications on loopback, installed and run by the scripts in `tests/apps`.

use std::{
    fs::File,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{free_port, http_client, process::Running, root};

pub struct App {
    pub port: u16,
    name: &'static str,
    _server: Running,
    /// An application has one data folder, so tests take turns.
    _turn: File,
}

impl App {
    /// `name` is `oscar` or `wordpress`. Each start has fresh data.
    pub async fn start(name: &'static str) -> Self {
        let lab = root().join("target/lab");
        std::fs::create_dir_all(&lab).unwrap();
        let turn = File::create(lab.join(format!("{name}.lock"))).unwrap();
        let turn = tokio::task::spawn_blocking(|| turn.lock().map(|()| turn)).await.unwrap().unwrap();
        assert!(script(name).arg("install").status().unwrap().success(), "{name} could not be installed");
        let (port, log) = (free_port(), File::create(lab.join(format!("{name}.log"))).unwrap());
        let server =
            Running::spawn(script(name).args(["run", &port.to_string()]).stdout(log.try_clone().unwrap()).stderr(log));
        let (app, started) = (Self { port, name, _server: server, _turn: turn }, Instant::now());
        while http_client().get(app.url("/")).send().await.is_err() {
            assert!(started.elapsed() < Duration::from_secs(180), "{name} did not start; see target/lab/{name}.log");
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        app
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Names only the application's host, and has no rules.
    pub fn policy(&self, capabilities: Value) -> Value {
        let address = format!("127.0.0.1:{}", self.port);
        json!({ "allow_domains": ["127.0.0.1"], "allow_private": [address], "capabilities": capabilities })
    }

    /// What the application's own database holds.
    pub fn count(&self) -> String {
        String::from_utf8(script(self.name).arg("count").output().unwrap().stdout).unwrap().trim().to_owned()
    }
}

fn script(name: &str) -> Command {
    let mut command = Command::new("bash");
    command
        .arg(root().join(format!("tests/apps/{name}.sh")))
        .env("LAB_HOME", root().join("target/lab"))
        .stdin(Stdio::null());
    command
}
