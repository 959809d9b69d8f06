#![cfg(test)]

use chaperone_audit::{Audit, Database, Entry, Fault, Kind, Outcome};
use chaperone_policy::secrets::Redactor;
use serde_json::json;

async fn append(database: &Database, count: usize) {
    let audit = Audit::start(database.clone());
    for index in 0..count {
        let detail = Redactor::default().all(json!({ "index": index }));
        audit.record(Entry {
            agent: None,
            session: None,
            approval: None,
            kind: Kind::Command,
            outcome: Outcome::Done,
            detail,
        });
    }
    audit.flush().await.unwrap();
}

#[tokio::test]
async fn tampering_shows_also_after_more_is_appended() {
    for (tampering, fault, later_fault) in [
        ("UPDATE events SET outcome = 'refused' WHERE seq = 3", Fault::Edited(3), Fault::Edited(3)),
        (
            "DELETE FROM events WHERE seq = 1",
            Fault::Removed { first: 1, last: 1 },
            Fault::Removed { first: 1, last: 1 },
        ),
        (
            "DELETE FROM events WHERE seq > 3",
            Fault::Truncated { found: 3, expected: 5 },
            Fault::Removed { first: 4, last: 5 },
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path()).await.unwrap();
        append(&database, 5).await;
        assert_eq!(database.verify().await.unwrap().unwrap().seq, 5);
        sqlx::query(tampering).execute(&database.pool).await.unwrap();
        assert_eq!(database.verify().await.unwrap(), Err(fault));
        append(&database, 1).await;
        assert_eq!(database.verify().await.unwrap(), Err(later_fault));
    }
}

#[tokio::test]
async fn entries_wait_out_a_failing_database() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).await.unwrap();
    let audit = Audit::start(database.clone());
    sqlx::query("ALTER TABLE events RENAME TO away").execute(&database.pool).await.unwrap();
    let detail = Redactor::default().all(json!({}));
    audit.record(Entry {
        agent: None,
        session: None,
        approval: None,
        kind: Kind::Gateway,
        outcome: Outcome::Started,
        detail,
    });
    assert!(audit.flush().await.is_err() && audit.check().is_err());
    sqlx::query("ALTER TABLE away RENAME TO events").execute(&database.pool).await.unwrap();
    assert!(audit.flush().await.is_ok() && audit.check().is_ok());
    assert_eq!(database.verify().await.unwrap().unwrap().seq, 1);
}
