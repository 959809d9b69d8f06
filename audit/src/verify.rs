//! Checks the chain.

use std::time::SystemTime;

use sqlx::AnyConnection;

use crate::{
    AuditError, Database, Head,
    chain::{Link, digest},
    event::Row,
    query::picture,
    retention::last_expired,
    timestamp,
};

/// What the owner knows, apart from anything that the data folder says.
#[derive(Debug, Clone, Default)]
pub struct Expected {
    /// Retention may have removed what is older than this. Absent: nothing.
    pub expired_before: Option<SystemTime>,
    /// A head that was noted earlier, and must still be part of the chain.
    pub head: Option<Head>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("event {0} was edited")]
    Edited(i64),
    #[error("the picture of event {0} was changed or removed")]
    Picture(i64),
    #[error("events {first} to {last} were removed")]
    Removed { first: i64, last: i64 },
    #[error("events up to {last}, of {at}, were removed sooner than `trace_retention` allows")]
    RemovedEarly { last: i64, at: String },
    #[error("the trace was cut short: it ends at event {found} and should reach {expected}")]
    Truncated { found: i64, expected: i64 },
    #[error("the trace was rewritten: event {0} is not the one that its head names")]
    Rewritten(i64),
    #[error("the data folder's head file is missing or damaged, so the end of the trace cannot be checked")]
    NoHead,
    #[error("event {0} has expired, so that head cannot be checked; use a later one")]
    HeadExpired(i64),
}

/// A walk along the chain, from its oldest kept event.
pub(crate) struct Walk {
    pub head: Head,
    /// The link of the event that `head` names.
    pub link: Option<Link>,
}

impl Database {
    /// Walks the chain, and returns its head or its first fault.
    pub async fn verify(&self, expected: &Expected) -> Result<Result<Head, Fault>, AuditError> {
        match self.walk_all(expected).await {
            Err(AuditError::Tampered(fault)) => Ok(Err(fault)),
            other => other.map(Ok),
        }
    }

    async fn walk_all(&self, expected: &Expected) -> Result<Head, AuditError> {
        // Read first: a running gateway writes this file after its commit.
        let anchor = Head::read(&self.head_file);
        let heads = || anchor.iter().chain(&expected.head);
        let mut snapshot = self.dialect.begin_snapshot(&self.pool).await?;
        let mut walk = Walk::start(&mut snapshot).await?;
        let expired = walk.link.clone();
        loop {
            let rows = walk.next_rows(&mut snapshot).await?;
            if rows.is_empty() {
                break;
            }
            for row in rows {
                walk.step(&mut snapshot, &row).await?;
                if heads().any(|head| head.seq == row.seq && head.hash != row.hash) {
                    return Err(Fault::Rewritten(row.seq).into());
                }
            }
        }
        if let Some(Link { seq, at, .. }) = expired {
            // The first kept event's hash covers this time, so a made-up retention record cannot backdate it.
            if expected.expired_before.is_none_or(|cutoff| at >= timestamp(cutoff)) {
                return Err(Fault::RemovedEarly { last: seq, at }.into());
            }
            if let Some(head) = expected.head.as_ref().filter(|head| head.seq <= seq) {
                return Err(Fault::HeadExpired(head.seq).into());
            }
        }
        match heads().find(|head| head.seq > walk.head.seq) {
            Some(head) => Err(Fault::Truncated { found: walk.head.seq, expected: head.seq }.into()),
            None if anchor.is_none() && walk.head.seq > 0 => Err(Fault::NoHead.into()),
            None => Ok(walk.head),
        }
    }
}

impl Walk {
    pub async fn start(connection: &mut AnyConnection) -> Result<Self, AuditError> {
        let link = last_expired(connection).await?;
        let head = link.as_ref().map(Link::head).unwrap_or_default();
        let first: Option<i64> = sqlx::query_scalar("SELECT min(seq) FROM events").fetch_one(connection).await?;
        // An event before the start would be shown, yet never checked.
        match first.filter(|first| *first <= head.seq) {
            Some(stray) => Err(Fault::Edited(stray).into()),
            None => Ok(Self { head, link }),
        }
    }

    pub async fn next_rows(&self, connection: &mut AnyConnection) -> sqlx::Result<Vec<Row>> {
        let select = sqlx::query_as("SELECT * FROM events WHERE seq > $1 ORDER BY seq LIMIT 2000");
        select.bind(self.head.seq).fetch_all(connection).await
    }

    pub async fn step(&mut self, connection: &mut AnyConnection, row: &Row) -> Result<(), AuditError> {
        if row.seq - 1 > self.head.seq {
            return Err(Fault::Removed { first: self.head.seq + 1, last: row.seq - 1 }.into());
        }
        let link = Link::new(&self.head, row);
        let head = link.head();
        if head.hash != row.hash {
            return Err(Fault::Edited(row.seq).into());
        }
        if let Some(sha256) = row.picture()
            && picture(connection, &sha256).await?.is_none_or(|jpeg| digest(jpeg) != sha256)
        {
            return Err(Fault::Picture(row.seq).into());
        }
        *self = Self { head, link: Some(link) };
        Ok(())
    }
}
