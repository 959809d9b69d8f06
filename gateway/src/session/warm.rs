//! Unused browsers, started ahead of need. A used one is never given out again.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use chaperone_browser::{LaunchError, Launched, Launcher};
use parking_lot::Mutex;
use tokio::{sync::oneshot, task::JoinHandle};

pub struct WarmPool {
    launcher: Arc<Launcher>,
    waiting: Mutex<VecDeque<Warming>>,
}

struct Warming {
    /// Dropping this makes the launch start at once.
    hurry: oneshot::Sender<()>,
    launch: JoinHandle<Result<Launched, LaunchError>>,
}

/// A replacement waits this long, so that its launch does not compete with the new session's first page.
const REFILL_DELAY: Duration = Duration::from_millis(250);

impl WarmPool {
    pub fn new(launcher: Launcher, size: usize) -> Self {
        let pool = Self { launcher: launcher.into(), waiting: Mutex::default() };
        *pool.waiting.lock() = (0..size).map(|_| pool.warm_one(Duration::ZERO)).collect();
        pool
    }

    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    pub async fn take(&self) -> Result<Launched, LaunchError> {
        let next = {
            let mut waiting = self.waiting.lock();
            waiting.pop_front().inspect(|_| waiting.push_back(self.warm_one(REFILL_DELAY)))
        };
        if let Some(Warming { hurry, launch }) = next {
            drop(hurry);
            if let Ok(Ok(launched)) = launch.await
                && launched.browser.is_running()
            {
                return Ok(launched);
            }
        }
        self.launcher.launch().await
    }

    pub async fn drain(&self) {
        let waiting = std::mem::take(&mut *self.waiting.lock());
        for Warming { launch, .. } in waiting {
            launch.abort();
            if let Ok(Ok(launched)) = launch.await {
                launched.browser.stop().await;
            }
        }
    }

    fn warm_one(&self, delay: Duration) -> Warming {
        let (launcher, (hurry, hurried)) = (self.launcher.clone(), oneshot::channel());
        let launch = tokio::spawn(async move {
            let _ = tokio::time::timeout(delay, hurried).await;
            launcher.launch().await.inspect_err(|error| tracing::error!("{error}"))
        });
        Warming { hurry, launch }
    }
}
