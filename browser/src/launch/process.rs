//! The browser's process. This is the only module with `unsafe`, and the only one with code for a single system.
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

pub(super) use namespace::try_namespace;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::{io::AsyncReadExt, process::ChildStderr, sync::oneshot};

use super::{Listeners, flags::Ports};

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
        let (ports, listeners) = if in_namespace { namespace::arrange(&mut command)? } else { listen_on_host()? };
        command
            .args(arguments(ports))
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        // SAFETY: the hook makes only system calls.
        unsafe { command.pre_exec(move || attach_pipe(&child_end).and_then(|()| set_limits())) };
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
    pub(super) fn last_words(&self) -> impl Future<Output = String> + use<> {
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
type Pending = Box<dyn FnOnce() -> io::Result<Listeners> + Send>;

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

/// A core dump would put the pages' secrets on disk.
fn set_limits() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, set_parent_process_death_signal, setrlimit};
        /// For each of the browser's processes, so that a greedy page loses its tab and not the machine.
        const MOST_MEMORY: u64 = 3 << 30;
        let most = Some(getrlimit(Resource::Data).maximum.unwrap_or(u64::MAX).min(MOST_MEMORY));
        setrlimit(Resource::Data, Rlimit { current: most, maximum: most })?;
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        set_parent_process_death_signal(Some(Signal::KILL))?;
    }
    Ok(())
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

/// The child enters fresh user and network namespaces, listens on its own loopback, and hands the listeners to the
/// gateway. The kernel then leaves it no other route, and no other process can reach its proxy.
#[cfg(target_os = "linux")]
mod namespace {
    use std::{
        ffi::CStr,
        io::{IoSlice, IoSliceMut},
        mem::MaybeUninit,
        net::SocketAddrV4,
        os::fd::AsFd,
    };

    use rustix::{
        fs::{Mode, OFlags},
        net::{
            self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
            SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
        },
        process::{getegid, geteuid},
        thread::{UnshareFlags, unshare_unsafe},
    };

    use super::*;

    const PORTS: Ports = Ports { secure: 3128, plain_and_sockets: 3129 };

    pub fn try_namespace() -> io::Result<()> {
        let mut command = Command::new("/bin/sh");
        let _listeners = arrange(command.env_clear().args(["-c", ":"]))?;
        command.status().map(drop)
    }

    pub(super) fn arrange(command: &mut Command) -> io::Result<(Ports, Pending)> {
        let (ours, childs) = UnixStream::pair()?;
        let [users, groups] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        // SAFETY: the hook makes only system calls, on strings that were formatted before the fork.
        unsafe { command.pre_exec(move || enter(&users, &groups, &childs)) };
        Ok((PORTS, Box::new(move || receive_listeners(&ours))))
    }

    fn enter(users: &str, groups: &str, gateway: &UnixStream) -> io::Result<()> {
        // SAFETY: the child has one thread, and its descriptor table is not among what is unshared.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNET) }?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", users)?;
        write(c"/proc/self/gid_map", groups)?;
        let socket = || net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None);
        let (secure, plain) = (socket()?, socket()?);
        raise_loopback(&secure)?;
        for (listener, port) in [(&secure, PORTS.secure), (&plain, PORTS.plain_and_sockets)] {
            net::bind(listener, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
            net::listen(listener, 256)?;
        }
        let listeners = [secure.as_fd(), plain.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&listeners));
        net::sendmsg(gateway, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
        Ok(())
    }

    fn write(file: &CStr, text: &str) -> io::Result<()> {
        rustix::io::write(rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
        Ok(())
    }

    fn raise_loopback(socket: &OwnedFd) -> io::Result<()> {
        // SAFETY: all zeroes is a valid `ifreq`.
        let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
        request.ifr_name.iter_mut().zip(b"lo").for_each(|(slot, byte)| *slot = *byte as libc::c_char);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as libc::c_short;
        // SAFETY: SIOCSIFFLAGS reads one `ifreq`.
        match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn receive_listeners(child: &UnixStream) -> io::Result<Listeners> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(
            child,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT,
        )?;
        if let Some(RecvAncillaryMessage::ScmRights(mut sockets)) = control.drain().next()
            && let (Some(secure), Some(plain)) = (sockets.next(), sockets.next())
        {
            return Ok(Listeners { secure: secure.into(), plain_and_sockets: plain.into() });
        }
        Err(io::Error::other("the browser's namespace sent no listeners"))
    }
}

#[cfg(not(target_os = "linux"))]
mod namespace {
    use super::*;

    pub fn try_namespace() -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn arrange(_: &mut Command) -> io::Result<(Ports, Pending)> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
