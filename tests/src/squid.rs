//! A real Squid on loopback. It serves only 127.0.0.1 and the names in its own hosts file, and so asks no DNS server.

use std::{
    fs,
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{eventually, free_port, process::Running};

pub struct Squid {
    pub port: u16,
    _process: Running,
    folder: TempDir,
}

/// What [`Squid::corporate`] asks for.
pub const CREDENTIALS: &str = "jo:planted-proxy-password";

const NAMES: &str = "site.test intranet.test shop.example.com";

impl Squid {
    /// Asks for no password, and keeps no log.
    pub async fn start() -> Self {
        Self::with("access_log none").await
    }

    /// Asks for [`CREDENTIALS`], obeys these lines of squid.conf, and keeps a log.
    pub async fn corporate(rules: &str) -> Self {
        Self::with(&format!(
            "auth_param basic program /bin/sh FOLDER/check-password\nacl staff proxy_auth REQUIRED\n\
             http_access deny !staff\nlogformat brief %>Hs %rm %ru\naccess_log stdio:FOLDER/log brief\n{rules}"
        ))
        .await
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The distinct requests that have ended, as "STATUS METHOD TARGET", sorted.
    pub fn log(&self) -> Vec<String> {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        // The connection that found Squid listening has status 0.
        let requests = log.lines().filter(|line| !line.starts_with("0 ")).map(str::to_owned);
        std::collections::BTreeSet::from_iter(requests).into_iter().collect()
    }

    async fn with(settings: &str) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        // Started by root, Squid becomes another user.
        fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o777)).unwrap();
        let settings = format!(
            "http_port 127.0.0.1:{port}\nhosts_file FOLDER/hosts\ndns_nameservers 127.0.0.1\ncache_log /dev/null\n\
             pid_filename none\npinger_enable off\nvisible_hostname localhost\nshutdown_lifetime 0 seconds\n{settings}\n\
             acl here dstdomain -n 127.0.0.1 {NAMES}\nhttp_access allow here\nhttp_access deny all\n"
        );
        let check = format!(
            "while read -r line; do [ \"$line\" = '{}' ] && echo OK || echo ERR; done",
            CREDENTIALS.replace(':', " ")
        );
        let settings = settings.replace("FOLDER", folder.path().to_str().unwrap());
        for (name, text) in
            [("squid.conf", settings), ("hosts", format!("127.0.0.1 {NAMES}\n")), ("check-password", check)]
        {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut command = Command::new("/usr/sbin/squid");
        command.args(["-N", "-n", &format!("test{port}"), "-f"]).arg(folder.path().join("squid.conf"));
        let process = Running::spawn(command.stderr(Stdio::null()));
        eventually("Squid starts", async || TcpStream::connect(("127.0.0.1", port)).ok()).await;
        Self { port, _process: process, folder }
    }
}
