//! A real PostgreSQL on loopback, with a folder of its own.

use std::{
    fs::{self, File},
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::Command,
};

use rustix::process::{Signal, geteuid};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use url::Url;

use crate::{eventually, free_port, process::Running};

pub const PASSWORD: &str = "planted-database-password";

pub struct Postgres {
    pub port: u16,
    server: Option<Running>,
    folder: TempDir,
}

/// PostgreSQL does not run as root.
const NOBODY: u32 = 65534;

impl Postgres {
    pub async fn start() -> Self {
        let mut this = Self { port: free_port(), server: None, folder: tempfile::tempdir().unwrap() };
        fs::write(this.folder.path().join("password"), PASSWORD).unwrap();
        if geteuid().is_root() {
            [this.folder.path(), &this.folder.path().join("password")]
                .iter()
                .for_each(|it| chown(it, Some(NOBODY), None).unwrap());
        }
        let mut init = tokio::process::Command::from(this.command("initdb"));
        init.args([
            "-U",
            "chaperone",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "--no-sync",
            "--no-locale",
            "-E",
            "UTF8",
        ]);
        assert!(init.status().await.unwrap().success(), "{}", this.log());
        this.restart().await;
        this
    }

    pub async fn restart(&mut self) {
        let mut command = self.command("postgres");
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-k", "", "-c", "shared_buffers=16MB"]);
        // Only the server crashes in these tests, never the machine.
        self.server = Some(Running::spawn(command.args(["-c", "fsync=off"])));
        eventually("PostgreSQL starts", async || {
            assert!(self.server.as_mut().unwrap().0.try_wait().unwrap().is_none(), "{}", self.log());
            PgConnection::connect(self.url_with_password().as_str()).await.ok()
        })
        .await;
    }

    /// Stops it as a crash would.
    pub fn stop(&mut self) {
        self.server.take().iter_mut().for_each(|server| server.end(Signal::QUIT));
    }

    pub fn url(&self) -> String {
        format!("postgres://chaperone@127.0.0.1:{}/postgres", self.port)
    }

    pub fn url_with_password(&self) -> Url {
        self.url().replace('@', &format!(":{PASSWORD}@")).parse().unwrap()
    }

    /// Runs statements, and returns the first column, which must be text, of each row.
    pub async fn query(&self, sql: &'static str) -> Vec<String> {
        let mut connection = PgConnection::connect(self.url_with_password().as_str()).await.unwrap();
        sqlx::raw_sql(sql).fetch_all(&mut connection).await.unwrap().iter().map(|row| sqlx::Row::get(row, 0)).collect()
    }

    fn command(&self, program: &str) -> Command {
        // Debian keeps the server's programs off the PATH.
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let found = versions.map(|version| version.path().join("bin").join(program)).filter(|it| it.is_file()).max();
        let mut command = Command::new(found.unwrap_or_else(|| PathBuf::from(program)));
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let log = File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        command.current_dir(self.folder.path()).args(["-D", "data"]).stdout(log.try_clone().unwrap()).stderr(log);
        command
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
