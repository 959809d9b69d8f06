//! Work for the time between commands, which no command waits for.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Semaphore, watch},
    time::{sleep, timeout},
};

use super::Session;

/// Counts the commands that are running.
#[derive(Default)]
pub struct Schedule(watch::Sender<usize>);

/// Idle work waits until this is dropped, and any that is under way is given up.
pub struct Busy<'a>(&'a Schedule);

/// The first is longer than a script takes between two commands. The second is for a page that went on loading.
const PAUSES_BEFORE_READING: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(300)];
const READING_PATIENCE: Duration = Duration::from_secs(2);

/// However many sessions there are, they begin reading ahead one at a time.
static ONE_READER: Semaphore = Semaphore::const_new(1);

impl Schedule {
    pub fn busy(&self) -> Busy<'_> {
        self.0.send_modify(|running| *running += 1);
        Busy(self)
    }

    pub(super) fn lulls(&self) -> Lulls {
        Lulls(self.0.subscribe())
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|running| *running -= 1);
    }
}

pub(super) struct Lulls(watch::Receiver<usize>);

impl Lulls {
    /// Does `work` once a command has ended and none runs, and begins it anew after any that cuts it short.
    pub async fn next<T, F: Future<Output = T>>(&mut self, work: impl Fn() -> F) -> Option<T> {
        loop {
            self.0.changed().await.ok()?;
            if *self.0.borrow_and_update() == 0 {
                tokio::select! {
                    biased;
                    _ = self.0.changed() => self.0.mark_changed(),
                    done = work() => return Some(done),
                }
            }
        }
    }
}

impl Session {
    /// An agent's next command is most often a snapshot.
    pub(super) async fn read_ahead(self: Arc<Self>) {
        let mut lulls = self.schedule.lulls();
        let read = || async {
            for pause in PAUSES_BEFORE_READING {
                sleep(pause).await;
                let may_read = !self.browser.is_stuck() && !self.custody.owner_drives();
                if may_read && let Ok(_turn) = ONE_READER.try_acquire() {
                    let _ = timeout(READING_PATIENCE, self.browser.read_ahead()).await;
                }
            }
        };
        while lulls.next(read).await.is_some() {}
    }
}
