//! Ends a server's descendants, and no other process. One that has left its parent is known by a mark that it inherited.

use std::{
    collections::HashSet,
    fs, io,
    sync::atomic::{AtomicBool, Ordering},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

/// Dropping it ends the server and all that it started.
pub struct Janitor {
    /// The server, which leads its own process group.
    leader: Pid,
    mark: String,
    spared: HashSet<Process>,
    is_done: AtomicBool,
}

/// The start time tells a process from a later one with its id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Process {
    id: i32,
    started: u64,
}

struct Listed {
    process: Process,
    parent: i32,
    group: i32,
}

const MARK: &str = "CHAPERONE_SIDECAR";
/// A process can start another while it is being ended.
const MOST_ROUNDS: usize = 10;

impl Janitor {
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let mark = crate::random_hex(16);
        let child = command.env(MARK, &mark).process_group(0).kill_on_drop(true).spawn()?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        Ok((child, Self { leader, mark: format!("{MARK}={mark}"), spared: HashSet::new(), is_done: false.into() }))
    }

    /// What runs now is the server itself, with any wrappers.
    pub fn spare_present(&mut self) {
        self.spared = self.family();
    }

    pub fn reap_leftovers(&self) {
        if !self.is_done.load(Ordering::SeqCst) {
            self.reap_except(&self.spared);
        }
    }

    pub fn reap_all(&self) {
        if !self.is_done.swap(true, Ordering::SeqCst) {
            self.reap_except(&HashSet::new());
            // All that can be done where there is no /proc.
            let _ = kill_process_group(self.leader, Signal::KILL);
        }
    }

    fn reap_except(&self, spared: &HashSet<Process>) {
        let mut settled = spared.clone();
        for _ in 0..MOST_ROUNDS {
            let found: Vec<_> = self.family().into_iter().filter(|process| settled.insert(*process)).collect();
            if found.is_empty() {
                return;
            }
            for id in found.iter().filter_map(|process| Pid::from_raw(process.id)) {
                let _ = kill_process(id, Signal::KILL);
            }
        }
    }

    fn family(&self) -> HashSet<Process> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut others: Vec<Listed> =
            entries.filter_map(|entry| listed(entry.file_name().to_str()?.parse().ok()?)).collect();
        let is_own = |it: &mut Listed| it.group == self.leader.as_raw_nonzero().get() || self.is_marked(it.process);
        let (mut family, mut found) = (HashSet::new(), others.extract_if(.., is_own).collect::<Vec<_>>());
        while let Some(Listed { process, .. }) = found.pop() {
            family.insert(process);
            found.extend(others.extract_if(.., |it| it.parent == process.id));
        }
        family
    }

    fn is_marked(&self, process: Process) -> bool {
        let environment = fs::read(format!("/proc/{}/environ", process.id)).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|variable| variable == self.mark.as_bytes())
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.reap_all();
    }
}

fn listed(id: i32) -> Option<Listed> {
    let status = fs::read(format!("/proc/{id}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    // The fields of proc_pid_stat(5) that follow the name, which may hold anything.
    let fields: Vec<&str> = status.rsplit_once(") ")?.1.split(' ').collect();
    let process = Process { id, started: fields.get(19)?.parse().ok()? };
    Some(Listed { process, parent: fields.get(1)?.parse().ok()?, group: fields.get(2)?.parse().ok()? })
}
