//! The browser's process. Only this module and `linux.rs` have `unsafe`.
//!
//! Between `fork` and `exec` the child may only make plain system calls: no allocation, no locks.

use std::{
    ffi::OsString,
    io,
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock, mpsc},
    time::Duration,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit};
use tempfile::TempDir;
use tokio::{io::AsyncReadExt, process::ChildStderr, sync::oneshot};

use super::{Listeners, flags::Ports, system};

/// A running browser and its scratch folder. Both go when this is stopped or dropped.
pub(crate) struct Process {
    running: Mutex<Option<(Child, TempDir)>>,
    folder: std::path::PathBuf,
    stderr: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    /// Returns the process, its DevTools pipe and its proxy's listeners.
    pub(super) async fn spawn(
        mut command: Command,
        arguments: impl FnOnce(Ports) -> Vec<OsString>,
        in_namespace: bool,
        folder: TempDir,
    ) -> io::Result<(Self, UnixStream, Listeners)> {
        let (pipe, child_end) = UnixStream::pair()?;
        // Above the numbers that it is about to be copied to.
        let child_end = rustix::io::fcntl_dupfd_cloexec(child_end, 10)?;
        let (ports, listeners) =
            if in_namespace { system::arrange_namespace(&mut command)? } else { listen_on_host()? };
        command.args(arguments(ports)).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        // SAFETY: the hook makes only system calls.
        unsafe { command.pre_exec(move || attach_pipe(&child_end).and_then(|()| stand_apart())) };
        let mut child = spawn_on_lasting_thread(command).await?;
        let stderr = child.stderr.take().map(ChildStderr::from_std);
        let process = Self {
            folder: folder.path().to_owned(),
            running: Mutex::new(Some((child, folder))),
            stderr: Arc::default(),
        };
        if let Some(stderr) = stderr {
            tokio::spawn(keep_first_words(stderr?, process.stderr.clone()));
        }
        Ok((process, pipe, listeners()?))
    }

    pub(crate) fn folder(&self) -> &std::path::Path {
        &self.folder
    }

    /// What the browser printed as it started.
    pub(super) fn first_words(&self) -> impl Future<Output = String> + use<> {
        let stderr = self.stderr.clone();
        async move {
            tokio::time::sleep(Duration::from_millis(50)).await;
            String::from_utf8_lossy(&stderr.lock()).into_owned()
        }
    }

    /// Kills the browser outright: an orderly exit could send the requests that are paused.
    pub(crate) async fn stop(&self) {
        if let Some(clean_up) = self.kill() {
            let _ = tokio::task::spawn_blocking(clean_up).await;
        }
    }

    fn kill(&self) -> Option<impl FnOnce() + use<>> {
        let (mut child, folder) = self.running.lock().take()?;
        // The child is not yet reaped, so its id cannot have been given to another group.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        Some(move || {
            let _ = child.wait();
            // Its helpers may take a moment longer to die, and write meanwhile.
            for _ in 0..20 {
                if std::fs::remove_dir_all(&folder).is_ok() {
                    break;
                }
                std::thread::sleep(Duration::from_millis(20));
            }
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill().into_iter().for_each(|clean_up| clean_up());
    }
}

/// Yields the listeners once the child has started.
pub(super) type Pending = Box<dyn FnOnce() -> io::Result<Listeners> + Send>;

fn listen_on_host() -> io::Result<(Ports, Pending)> {
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (secure, plain_and_sockets) = (listen()?, listen()?);
    let ports =
        Ports { secure: secure.local_addr()?.port(), plain_and_sockets: plain_and_sockets.local_addr()?.port() };
    Ok((ports, Box::new(|| Ok(Listeners { secure, plain_and_sockets }))))
}

/// Chromium reads DevTools messages from descriptor 3 and writes them to 4.
fn attach_pipe(pipe: &OwnedFd) -> io::Result<()> {
    for number in [3, 4] {
        // SAFETY: this is the child, which is about to exec and uses neither number.
        if unsafe { libc::dup2(pipe.as_raw_fd(), number) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

fn stand_apart() -> io::Result<()> {
    // A group that can be killed whole. Linux also shares the processor by session, however many threads each has.
    rustix::process::setsid()?;
    // A core dump would put the pages' secrets on disk.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    system::restrain()
}

/// The parent-death signal fires when the spawning thread ends, so that thread must last as long as the gateway.
async fn spawn_on_lasting_thread(command: Command) -> io::Result<Child> {
    type Order = (Command, oneshot::Sender<io::Result<Child>>);
    static ORDERS: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(move || {
            for (mut command, reply) in orders {
                if let Err(Ok(mut unwanted)) = reply.send(command.spawn()) {
                    let _ = kill_process_group(Pid::from_child(&unwanted), Signal::KILL);
                    let _ = unwanted.wait();
                }
            }
        });
        sender
    });
    let (reply, child) = oneshot::channel();
    ORDERS.send((command, reply)).map_err(|_| io::ErrorKind::BrokenPipe)?;
    child.await.map_err(io::Error::other)?
}

async fn keep_first_words(mut stderr: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut piece = Vec::with_capacity(1024);
    while stderr.read_buf(&mut piece).await.is_ok_and(|length| length > 0) {
        let mut kept = kept.lock();
        if kept.len() < 4096 {
            kept.extend(&piece);
        }
        piece.clear();
    }
}
