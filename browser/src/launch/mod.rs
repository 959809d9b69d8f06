//! Starts a throwaway Chromium whose only way out is a pair of listeners.

mod flags;
#[allow(unsafe_code)]
mod process;
#[allow(unsafe_code)]
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;
mod trust;

use std::{
    io,
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub(crate) use process::Process;
use tempfile::TempDir;

use crate::{Browser, Requests, browser::Home, devtools::pipe};

pub struct LaunchOptions {
    /// A path, or a name on PATH. Absent: the headless shell if it is installed, else any Chromium.
    pub executable: Option<PathBuf>,
    /// Whether to use a network namespace. Absent: wherever the machine allows one.
    pub namespace: Option<bool>,
    pub trusted_authorities: Vec<PathBuf>,
    /// Names this gateway's scratch folders, so that it sweeps only its own.
    pub scratch_prefix: String,
}

pub struct Launcher {
    executable: PathBuf,
    namespace: bool,
    scratch_prefix: String,
    trust: Option<TempDir>,
    has_failed: AtomicBool,
}

/// A browser on a blank page, which has made no request yet.
pub struct Launched {
    pub browser: Arc<Browser>,
    pub requests: Requests,
    pub listeners: Listeners,
}

/// Where the browser expects its proxy.
pub struct Listeners {
    pub secure: TcpListener,
    pub plain_and_sockets: TcpListener,
}

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error(
        "no Chromium was found; install it (on Debian: `apt install chromium-headless-shell`) or set `browser.executable`"
    )]
    NotInstalled,
    #[error("`browser.executable` is {0}, which is not a program; correct it, or remove it to search PATH")]
    NotAProgram(PathBuf),
    #[error(
        "`browser.isolation` is `namespace`, but this machine allows none ({0}); allow unprivileged user namespaces, or use `auto`"
    )]
    NoNamespace(io::Error),
    #[error(
        "Chromium's sandbox cannot start, and it is never switched off for an ordinary user; allow unprivileged user \
         namespaces, or install Debian's `chromium-sandbox`"
    )]
    NoSandbox,
    #[error(
        "a window needs full Chromium and a display; install `chromium`, and start the gateway on a desktop or with `xvfb-run`"
    )]
    NoWindow,
    #[error("`browser.trusted_authorities`: {0}")]
    Trust(String),
    #[error("Chromium did not start; check that `browser.executable` runs by itself. It said: {0}")]
    Exited(String),
    #[error("the remote browser cannot be reached ({0}); check `browser.remote`")]
    RemoteUnreachable(String),
    #[error("the remote browser cannot be kept behind the guard ({0}); use another, or remove `browser.remote`")]
    RemoteUnconfined(String),
    #[error("Chromium could not be started: {0}")]
    Io(#[from] io::Error),
}

const START_TIMEOUT: Duration = Duration::from_secs(60);

#[rustfmt::skip]
const CANDIDATES: [&str; 8] = [
    "chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome",
    "google-chrome-stable", "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

impl Launcher {
    pub fn new(options: LaunchOptions) -> Result<Self, LaunchError> {
        let executable = match options.executable {
            Some(named) => which::which(&named).map_err(|_| LaunchError::NotAProgram(named))?,
            None => CANDIDATES.iter().find_map(|name| which::which(name).ok()).ok_or(LaunchError::NotInstalled)?,
        };
        let namespace = match options.namespace {
            Some(false) => false,
            Some(true) => system::try_namespace().map(|()| true).map_err(LaunchError::NoNamespace)?,
            None => system::try_namespace().is_ok(),
        };
        let mut launcher = Self {
            executable,
            namespace,
            scratch_prefix: options.scratch_prefix,
            trust: None,
            has_failed: false.into(),
        };
        if !options.trusted_authorities.is_empty() {
            let store = launcher.scratch_folder()?;
            trust::create(store.path(), &options.trusted_authorities).map_err(LaunchError::Trust)?;
            launcher.trust = Some(store);
        }
        Ok(launcher)
    }

    /// Removes the scratch folders that a killed gateway left behind.
    pub fn sweep(scratch_prefix: &str) -> io::Result<()> {
        for entry in std::env::temp_dir().read_dir()?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(scratch_prefix) {
                // Another user can make a folder with any name; that one is not ours to remove.
                let _ = std::fs::remove_dir_all(entry.path());
            }
        }
        Ok(())
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    pub fn uses_namespace(&self) -> bool {
        self.namespace
    }

    /// Chromium refuses to sandbox itself as root.
    pub fn uses_sandbox() -> bool {
        !rustix::process::geteuid().is_root()
    }

    pub fn last_launch_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub async fn launch(&self) -> Result<Launched, LaunchError> {
        let launched = self.start_browser(&self.executable, false).await;
        self.has_failed.store(launched.is_err(), Ordering::Relaxed);
        launched
    }

    /// With a window on this machine's display, which the headless shell cannot have.
    pub async fn launch_headed(&self) -> Result<Launched, LaunchError> {
        let mut candidates =
            [self.executable.clone()].into_iter().chain(CANDIDATES.iter().filter_map(|name| which::which(name).ok()));
        let full = candidates.find(|path| !path.to_string_lossy().contains("headless")).filter(|_| Self::has_display());
        self.start_browser(&full.ok_or(LaunchError::NoWindow)?, true).await
    }

    pub fn has_display() -> bool {
        system::has_display()
    }

    async fn start_browser(&self, executable: &Path, headed: bool) -> Result<Launched, LaunchError> {
        let folder = self.scratch_folder()?;
        if let Some(store) = &self.trust {
            trust::install(store.path(), folder.path())?;
        }
        let mut command = Command::new(executable);
        // Nothing else is inherited: the gateway's environment holds tokens.
        let inherited = ["PATH", "LANG", "LANGUAGE", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_PATH"];
        command.env_clear().envs(inherited.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        if headed {
            let home_key = std::env::home_dir().map(|home| home.join(".Xauthority").into_os_string());
            command.envs(home_key.map(|key| ("XAUTHORITY", key)));
            let display = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE"];
            command.envs(display.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        command.env("HOME", folder.path()).env("TMPDIR", folder.path()).current_dir(folder.path());
        let profile = folder.path().join("profile");
        let arguments = |ports| flags::all(&profile, ports, Self::uses_sandbox(), headed);
        let (process, socket, listeners) = Process::spawn(command, arguments, self.namespace, folder).await?;
        let first_words = process.first_words();
        match tokio::time::timeout(START_TIMEOUT, Browser::start(pipe::open(socket)?, Home::Local(process))).await {
            Ok(Ok((browser, requests))) => Ok(Launched { browser, requests, listeners }),
            _ => Err(diagnose(&first_words.await)),
        }
    }

    pub(crate) fn scratch_folder(&self) -> io::Result<TempDir> {
        use std::os::unix::fs::PermissionsExt;
        tempfile::Builder::new().prefix(&self.scratch_prefix).permissions(PermissionsExt::from_mode(0o700)).tempdir()
    }
}

fn diagnose(stderr: &str) -> LaunchError {
    if ["No usable sandbox", "SUID sandbox", "Failed to move to new namespace"].iter().any(|sign| stderr.contains(sign))
    {
        return LaunchError::NoSandbox;
    }
    let said = chaperone_policy::shorten(&chaperone_policy::one_line(stderr), 500);
    LaunchError::Exited(if said.is_empty() { "nothing".into() } else { said })
}
