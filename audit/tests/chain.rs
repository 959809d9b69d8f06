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
        assert_eq!(database.verify(&Default::default()).await.unwrap().unwrap().seq, 5);
        sqlx::query(tampering).execute(&database.pool).await.unwrap();
        assert_eq!(database.verify(&Default::default()).await.unwrap(), Err(fault));
        append(&database, 1).await;
        assert_eq!(database.verify(&Default::default()).await.unwrap(), Err(later_fault));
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
    assert_eq!(database.verify(&Default::default()).await.unwrap().unwrap().seq, 1);
}

#[tokio::test]
async fn sqlite_is_durable_and_in_the_very_folder_that_was_named() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("a b?mode=memory#%41 é");
    std::fs::create_dir(&folder).unwrap();
    let database = Database::open(&folder).await.unwrap();
    let settings = "SELECT journal_mode, synchronous, secure_delete, foreign_keys
                    FROM pragma_journal_mode, pragma_synchronous, pragma_secure_delete, pragma_foreign_keys";
    let found: (String, i64, i64, i64) = sqlx::query_as(settings).fetch_one(&database.pool).await.unwrap();
    assert_eq!(found, ("wal".into(), 2, 1, 1));
    assert!(Database::file(&folder).is_file());
}
