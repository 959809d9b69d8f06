#![cfg(test)]

use std::time::{Duration, SystemTime};

use chaperone_audit::{Audit, AuditError, Database, Expected, Fault, Filter};
use tempfile::TempDir;

/// `old` pictures, a moment, and two more, of which one is like the first. Returns that moment.
async fn trace(old: u16) -> (TempDir, Database, Audit, SystemTime) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).await.unwrap();
    let audit = Audit::start(database.clone());
    let record = |number: u16| {
        audit.record_picture("agent".into(), "session".into(), SystemTime::now(), number.to_be_bytes().into())
    };
    (0..old).for_each(record);
    tokio::time::sleep(Duration::from_millis(3)).await;
    let moment = SystemTime::now();
    [0, old].into_iter().for_each(record);
    audit.flush().await.unwrap();
    tokio::time::sleep(Duration::from_millis(3)).await;
    (folder, database, audit, moment)
}

async fn verify(database: &Database, expired_before: SystemTime) -> Result<i64, Fault> {
    let expected = Expected { expired_before: Some(expired_before), head: None };
    database.verify(&expected).await.unwrap().map(|head| head.seq)
}

async fn run(database: &Database, sql: &'static str) {
    sqlx::query(sql).execute(&database.pool).await.unwrap();
}

#[tokio::test]
async fn only_what_is_old_goes_and_the_rest_verifies() {
    let (_folder, database, audit, moment) = trace(2500).await;
    assert_eq!(audit.expire(moment).await.unwrap(), 2500);
    let kinds: Vec<_> = database.events(&Filter::default()).await.unwrap().into_iter().map(|it| it.kind).collect();
    assert_eq!(kinds, ["picture", "picture", "retention", "retention"]);
    let pictures: i64 = sqlx::query_scalar("SELECT count(*) FROM pictures").fetch_one(&database.pool).await.unwrap();
    assert_eq!((pictures, verify(&database, moment).await), (2, Ok(2504)));

    let never = SystemTime::now() + Duration::from_secs(3600);
    assert_eq!(audit.expire(never).await.unwrap(), 4);
    assert_eq!(verify(&database, never).await, Ok(2505));
}

#[tokio::test]
async fn a_removal_next_to_what_has_expired_shows() {
    let (_folder, database, audit, moment) = trace(3).await;
    audit.expire(moment).await.unwrap();
    run(&database, "DELETE FROM events WHERE seq = 4").await;
    assert_eq!(verify(&database, moment).await, Err(Fault::Removed { first: 4, last: 4 }));
}

#[tokio::test]
async fn a_removal_that_poses_as_retention_shows() {
    let (_folder, database, audit, moment) = trace(3).await;
    audit.expire(SystemTime::now()).await.unwrap();
    assert!(matches!(verify(&database, moment).await, Err(Fault::RemovedEarly { last: 5, .. })));
    assert!(matches!(database.verify(&Default::default()).await.unwrap(), Err(Fault::RemovedEarly { .. })));
    run(&database, "UPDATE events SET detail = json_set(detail, '$.last.at', '2020-01-01T00:00:00.000Z')").await;
    assert_eq!(verify(&database, moment).await, Err(Fault::Edited(6)));
}

#[tokio::test]
async fn tampering_does_not_expire() {
    let (_folder, database, audit, moment) = trace(3).await;
    run(&database, "DELETE FROM events WHERE seq = 2").await;
    assert!(matches!(audit.expire(moment).await, Err(AuditError::Tampered(_))));
    assert_eq!(verify(&database, moment).await, Err(Fault::Removed { first: 2, last: 2 }));
}
