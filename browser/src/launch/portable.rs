//! What stands in for `linux.rs` on other systems, such as macOS.

use std::{io, process::Command};

use super::{flags::Ports, process::Pending};

/// Chromium takes its authorities from the system's keychain.
pub(super) const TRUSTS_NSS: bool = false;

pub(super) fn has_display() -> bool {
    true
}

/// There is no limit on memory. A browser whose gateway has died exits all the same, since its pipe has closed.
pub(super) fn restrain() -> io::Result<()> {
    Ok(())
}

pub(super) fn try_namespace() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn arrange_namespace(_: &mut Command) -> io::Result<(Ports, Pending)> {
    Err(io::ErrorKind::Unsupported.into())
}
