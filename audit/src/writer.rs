//! Appends to the trace in batches, off the path of commands.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use serde_json::json;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

use crate::{AuditError, Database, Entry, Kind, Outcome, chain::digest, event::Row, timestamp};

#[derive(Clone)]
pub struct Audit {
    queue: mpsc::UnboundedSender<Job>,
    is_failing: Arc<AtomicBool>,
}

enum Job {
    Append(Box<Row>),
    Expire(SystemTime, oneshot::Sender<Result<usize, AuditError>>),
    Flush(oneshot::Sender<()>),
}

/// How long an entry that nobody waits for may stay in memory.
const BATCH_TIME: Duration = Duration::from_millis(50);
const BATCH_SIZE: usize = 1000;

impl Audit {
    pub fn start(database: Database) -> Self {
        let (queue, jobs) = mpsc::unbounded_channel();
        let is_failing = Arc::default();
        tokio::spawn(write_batches(database, jobs, Arc::clone(&is_failing)));
        Self { queue, is_failing }
    }

    pub fn record(&self, Entry { agent, session, approval, kind, outcome, detail }: Entry) {
        self.append(Row { agent, session, approval, ..Row::new(kind, outcome, &detail) });
    }

    /// Records how a session's page looked at the time `taken`. Its secrets must be covered already.
    pub fn record_picture(&self, agent: String, session: String, taken: SystemTime, jpeg: Vec<u8>) {
        let row = Row::new(Kind::Picture, Outcome::Done, &json!({ "sha256": digest(&jpeg) }));
        self.append(Row { at: timestamp(taken), agent: Some(agent), session: Some(session), jpeg: Some(jpeg), ..row });
    }

    /// Removes what was recorded before `cutoff`, and returns how many events that was. Stops at a fault in the chain.
    pub async fn expire(&self, cutoff: SystemTime) -> Result<usize, AuditError> {
        let mut total = 0;
        // In parts, so that new entries never wait long.
        loop {
            let (done, removed) = oneshot::channel();
            let _ = self.queue.send(Job::Expire(cutoff, done));
            match removed.await.map_err(|_| AuditError::Unwritable)?? {
                0 => return Ok(total),
                removed => total += removed,
            }
        }
    }

    /// Returns once everything recorded so far is on disk.
    pub async fn flush(&self) -> Result<(), AuditError> {
        let (done, written) = oneshot::channel();
        let _ = self.queue.send(Job::Flush(done));
        written.await.map_err(|_| AuditError::Unwritable)
    }

    /// Fails while entries cannot be written. Nothing may happen off the record, so callers stop.
    pub fn check(&self) -> Result<(), AuditError> {
        if self.is_failing.load(Ordering::Relaxed) { Err(AuditError::Unwritable) } else { Ok(()) }
    }

    fn append(&self, row: Row) {
        // The writer only stops with the runtime.
        let _ = self.queue.send(Job::Append(Box::new(row)));
    }
}

async fn write_batches(database: Database, mut jobs: mpsc::UnboundedReceiver<Job>, is_failing: Arc<AtomicBool>) {
    // Entries stay here until they are written, however many attempts that takes.
    let mut rows = Vec::new();
    let mut deadline = Instant::now();
    loop {
        let job = if rows.is_empty() { Ok(jobs.recv().await) } else { timeout_at(deadline, jobs.recv()).await };
        let waiter = match job {
            Ok(Some(Job::Append(row))) => {
                if rows.is_empty() {
                    deadline = Instant::now() + BATCH_TIME;
                }
                rows.push(*row);
                if rows.len() % BATCH_SIZE != 0 {
                    continue;
                }
                None
            }
            Ok(Some(Job::Expire(cutoff, done))) => {
                let removed = async {
                    append(&database, &mut rows).await?;
                    database.expire_oldest(cutoff).await
                };
                let _ = done.send(removed.await);
                None
            }
            Ok(Some(Job::Flush(waiter))) => Some(waiter),
            Ok(None) => return drop(append(&database, &mut rows).await),
            Err(_) => None,
        };
        let result = append(&database, &mut rows).await;
        let was_failing = is_failing.swap(result.is_err(), Ordering::Relaxed);
        match result {
            Ok(()) => waiter.into_iter().for_each(|waiter| waiter.send(()).unwrap_or_default()),
            Err(error) if !was_failing => tracing::error!("nothing will run until the trace can be written: {error}"),
            Err(_) => {}
        }
        deadline = Instant::now() + Duration::from_secs(1);
    }
}

async fn append(database: &Database, rows: &mut Vec<Row>) -> Result<(), AuditError> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut transaction = database.pool.begin_with("BEGIN IMMEDIATE").await?;
    let head = database.extend_chain(&mut transaction, rows).await?;
    transaction.commit().await?;
    rows.clear();
    Ok(head.write(&database.head_file).await?)
}
