//! All that only Linux has. `portable.rs` has the same names for other systems.
//!
//! Between `fork` and `exec` the child may only make plain system calls: no allocation, no locks.

use std::{
    ffi::CStr,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::{Ipv4Addr, SocketAddrV4},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
};

use rustix::{
    fs::{Mode, OFlags},
    net::{
        self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
    },
    process::{Resource, Rlimit, Signal, getegid, geteuid, getrlimit, set_parent_process_death_signal, setrlimit},
    thread::{UnshareFlags, unshare_unsafe},
};

use super::{Listeners, flags::Ports, process::Pending};

/// Chromium reads extra authorities from an NSS database in its home folder.
pub(super) const TRUSTS_NSS: bool = true;

const PORTS: Ports = Ports { secure: 3128, plain_and_sockets: 3129 };
/// For each of the browser's processes, so that a greedy page loses its tab and not the machine.
const MOST_MEMORY: u64 = 3 << 30;

pub(super) fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()))
}

/// Runs in the child.
pub(super) fn restrain() -> io::Result<()> {
    let most = Some(getrlimit(Resource::Data).maximum.unwrap_or(u64::MAX).min(MOST_MEMORY));
    setrlimit(Resource::Data, Rlimit { current: most, maximum: most })?;
    Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
}

pub(super) fn try_namespace() -> io::Result<()> {
    let mut command = Command::new("/bin/sh");
    let _listeners = arrange_namespace(command.env_clear().args(["-c", ":"]))?;
    command.status().map(drop)
}

/// The child enters fresh user and network namespaces, listens on its own loopback, and hands the listeners to the
/// gateway. The kernel then leaves it no other route, and no other process can reach its proxy.
pub(super) fn arrange_namespace(command: &mut Command) -> io::Result<(Ports, Pending)> {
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
    net::recvmsg(child, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT)?;
    if let Some(RecvAncillaryMessage::ScmRights(mut sockets)) = control.drain().next()
        && let (Some(secure), Some(plain)) = (sockets.next(), sockets.next())
    {
        return Ok(Listeners { secure: secure.into(), plain_and_sockets: plain.into() });
    }
    Err(io::Error::other("the browser's namespace sent no listeners"))
}
