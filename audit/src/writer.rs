//! Appends to the trace in batches, off the path of commands.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use sqlx::QueryBuilder;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

use crate::{AuditError, Database, Entry, Head, chain::link, event::Row, timestamp};

#[derive(Clone)]
pub struct Audit {
    queue: mpsc::UnboundedSender<Job>,
    is_failing: Arc<AtomicBool>,
}

enum Job {
    Append(Entry, SystemTime),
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

    pub fn record(&self, entry: Entry) {
        // The writer only stops with the runtime.
        let _ = self.queue.send(Job::Append(entry, SystemTime::now()));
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
}

async fn write_batches(database: Database, mut jobs: mpsc::UnboundedReceiver<Job>, is_failing: Arc<AtomicBool>) {
    // Entries stay here until they are written, however many attempts that takes.
    let mut rows = Vec::new();
    let mut deadline = Instant::now();
    loop {
        let job = if rows.is_empty() { Ok(jobs.recv().await) } else { timeout_at(deadline, jobs.recv()).await };
        let waiter = match job {
            Ok(Some(Job::Append(entry, at))) => {
                if rows.is_empty() {
                    deadline = Instant::now() + BATCH_TIME;
                }
                rows.push(unlinked(entry, at));
                if rows.len() % BATCH_SIZE != 0 {
                    continue;
                }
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

fn unlinked(Entry { agent, session, approval, kind, outcome, detail }: Entry, at: SystemTime) -> Row {
    let (kind, outcome, detail) = (kind.to_string(), outcome.to_string(), detail.to_string());
    Row { seq: 0, at: timestamp(at), agent, session, approval, kind, outcome, detail, hash: String::new() }
}

async fn append(database: &Database, rows: &mut Vec<Row>) -> Result<(), AuditError> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut transaction = database.pool.begin_with("BEGIN IMMEDIATE").await?;
    let last = sqlx::query_as("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1");
    let stored: Head = last.fetch_optional(&mut *transaction).await?.unwrap_or_default();
    // Going on from the head file keeps a cut or rewritten end visible for good.
    let mut head = Head::read(&database.head_file).filter(|anchor| anchor.seq >= stored.seq).unwrap_or(stored);
    for row in rows.iter_mut() {
        row.seq = head.seq + 1;
        row.hash = link(&head.hash, row);
        head = Head { seq: row.seq, hash: row.hash.clone() };
    }
    for chunk in rows.chunks(BATCH_SIZE) {
        let mut insert = QueryBuilder::new("INSERT INTO events ");
        insert.push_values(chunk, |mut values, row| {
            values.push_bind(row.seq).push_bind(&row.at).push_bind(&row.agent).push_bind(&row.session);
            values.push_bind(&row.approval).push_bind(&row.kind).push_bind(&row.outcome);
            values.push_bind(&row.detail).push_bind(&row.hash);
        });
        insert.build().persistent(false).execute(&mut *transaction).await?;
    }
    transaction.commit().await?;
    rows.clear();
    Ok(head.write(&database.head_file).await?)
}
