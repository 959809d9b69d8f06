//! Appends to the trace in batches, off the path of commands.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use serde_json::json;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout, timeout_at},
};

use crate::{
    AuditError, Database, Entry, Kind, Outcome,
    chain::{Head, already_stored, digest},
    event::Row,
    timestamp,
};

#[derive(Clone)]
pub struct Audit {
    queue: mpsc::UnboundedSender<Job>,
    is_failing: Arc<AtomicBool>,
    observer: Arc<OnceLock<Observer>>,
}

type Observer = Box<dyn Fn(&Entry) + Send + Sync>;

enum Job {
    Append(Box<Row>),
    Expire(SystemTime, oneshot::Sender<Result<usize, AuditError>>),
    Flush(oneshot::Sender<()>),
}

/// What stays in memory until it is written, however many attempts that takes.
#[derive(Default)]
struct Backlog {
    rows: Vec<Row>,
    head: Option<Head>,
}

/// How long an entry that nobody waits for may stay in memory.
const BATCH_TIME: Duration = Duration::from_millis(50);
const BATCH_SIZE: usize = 1000;
/// A server that has gone silent must count as failing.
const WRITE_PATIENCE: Duration = Duration::from_secs(20);

impl Audit {
    pub fn start(database: Database) -> Self {
        let (queue, jobs) = mpsc::unbounded_channel();
        let is_failing = Arc::default();
        tokio::spawn(write_batches(database, jobs, Arc::clone(&is_failing)));
        Self { queue, is_failing, observer: Arc::default() }
    }

    /// Shows every later entry to `observer` too. There is only one: the first.
    pub fn observe(&self, observer: impl Fn(&Entry) + Send + Sync + 'static) {
        self.observer.get_or_init(|| Box::new(observer));
    }

    pub fn record(&self, entry: Entry) {
        self.observer.get().inspect(|observer| observer(&entry));
        let Entry { agent, session, approval, kind, outcome, detail } = entry;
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

async fn write_batches(database: Database, mut queue: mpsc::UnboundedReceiver<Job>, is_failing: Arc<AtomicBool>) {
    let mut backlog = Backlog::default();
    let mut deadline = None;
    loop {
        // All that has queued up is taken at once, so that those who wait share one commit, or one failure.
        let (mut jobs, mut waiters) = (Vec::new(), Vec::new());
        let taking = queue.recv_many(&mut jobs, BATCH_SIZE);
        let taken = match deadline {
            Some(deadline) => timeout_at(deadline, taking).await,
            None => Ok(taking.await),
        };
        if taken == Ok(0) {
            return drop(append(&database, &mut backlog).await);
        }
        for job in jobs {
            match job {
                Job::Append(row) => backlog.rows.push(*row),
                Job::Flush(waiter) => waiters.push(waiter),
                Job::Expire(cutoff, done) => {
                    let removed = async {
                        append(&database, &mut backlog).await?;
                        database.expire_oldest(cutoff).await
                    };
                    let _ = done.send(removed.await);
                }
            }
        }
        let is_due = *deadline.get_or_insert_with(|| Instant::now() + BATCH_TIME) <= Instant::now();
        let is_full = backlog.rows.len() >= BATCH_SIZE && !is_failing.load(Ordering::Relaxed);
        if !is_due && !is_full && waiters.is_empty() {
            continue;
        }
        let result = append(&database, &mut backlog).await;
        let was_failing = is_failing.swap(result.is_err(), Ordering::Relaxed);
        deadline = result.is_err().then(|| Instant::now() + Duration::from_secs(1));
        match result {
            Ok(()) => waiters.into_iter().for_each(|waiter| waiter.send(()).unwrap_or_default()),
            Err(error) if !was_failing => tracing::error!("nothing will run until the trace can be written: {error}"),
            Err(_) => {}
        }
    }
}

async fn append(database: &Database, Backlog { rows, head }: &mut Backlog) -> Result<(), AuditError> {
    // In parts, so that a backlog does not keep the chain from other gateways for long.
    while !rows.is_empty() {
        let appended =
            timeout(WRITE_PATIENCE, append_oldest(database, rows)).await.map_err(|_| AuditError::Silent)??;
        *head = appended.or(head.take());
    }
    if let Some(newest) = head {
        newest.write(&database.head_file).await?;
        *head = None;
    }
    Ok(())
}

async fn append_oldest(database: &Database, rows: &mut Vec<Row>) -> Result<Option<Head>, AuditError> {
    let mut transaction = database.begin_alone().await?;
    let stored = already_stored(&mut transaction, rows).await?;
    rows.drain(..stored);
    let Some(batch) = rows.chunks_mut(BATCH_SIZE).next() else { return Ok(None) };
    let (head, count) = (database.extend_chain(&mut transaction, batch).await?, batch.len());
    transaction.commit().await?;
    rows.drain(..count);
    Ok(Some(head))
}
