//! Child processes that end with their test.

use std::{
    path::Path,
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, kill_process};

/// Asked to stop when dropped, and waited for.
pub struct Running(pub Child);

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")))
    }

    pub fn end(&mut self, signal: Signal) {
        if self.0.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&self.0), signal).unwrap();
            self.0.wait().unwrap();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end(Signal::TERM);
    }
}

/// The id and command line of each process that runs in `folder`, or names something inside it.
pub fn processes_using(folder: &Path) -> Vec<(Pid, String)> {
    let read = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let line = String::from_utf8_lossy(&std::fs::read(entry.path().join("cmdline")).ok()?).replace('\0', " ");
        let is_inside = std::fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(folder));
        (is_inside || line.contains(folder.to_str()?)).then_some((pid, line))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect()
}

/// The memory that a process has written to and shares with no other.
pub fn private_megabytes(pid: u32) -> f64 {
    megabytes(&format!("/proc/{pid}/smaps_rollup"), "Private_Dirty:")
}

/// The most that a process has had resident, its program included.
pub fn peak_megabytes(pid: u32) -> f64 {
    megabytes(&format!("/proc/{pid}/status"), "VmHWM:")
}

fn megabytes(file: &str, key: &str) -> f64 {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let kilobytes = text.lines().find_map(|line| line.strip_prefix(key)?.trim().strip_suffix(" kB")?.parse().ok());
    kilobytes.unwrap_or(0.0) / 1024.0
}
