use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use chaperone_audit::{Audit, Database, Expected, Fault, Filter};
use chaperone_tests::{eventually, postgres::Postgres};
use futures_util::future::join_all;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

fn record(audit: &Audit, writer: usize, number: u16) {
    audit.record_picture(format!("writer {writer}"), "session".into(), SystemTime::now(), number.to_be_bytes().into());
}

#[tokio::test]
async fn several_writers_make_one_chain_in_which_tampering_shows() {
    let (postgres, folders) = (Postgres::start().await, [(); 3].map(|()| tempfile::tempdir().unwrap()));
    let url = postgres.url_with_password();
    let databases = join_all(folders.iter().map(async |it| Database::connect(&url, it.path()).await.unwrap())).await;
    join_all(databases.iter().enumerate().map(async |(writer, database)| {
        let audit = Audit::start(database.clone());
        for number in 0..60 {
            record(&audit, writer, number);
            audit.flush().await.unwrap();
        }
    }))
    .await;
    let database = &databases[0];
    assert_eq!(database.verify(&Default::default()).await.unwrap().unwrap().seq, 180);
    let filter = Filter { agent: Some("writer 1".into()), session: Some("session".into()), ..Filter::default() };
    assert_eq!(database.events(&filter).await.unwrap().len(), 60);

    let (audit, cutoff) = (Audit::start(database.clone()), SystemTime::now());
    record(&audit, 0, 0);
    let removed = i64::try_from(audit.expire(cutoff).await.unwrap()).unwrap();
    let expected = Expected { expired_before: Some(cutoff), head: None };
    assert!(removed > 0 && database.verify(&expected).await.unwrap().is_ok());
    postgres.query("UPDATE events SET agent = 'another' WHERE seq = 181").await;
    assert_eq!(databases[1].verify(&expected).await.unwrap(), Err(Fault::Edited(181)));
}

#[tokio::test]
async fn a_commit_whose_answer_is_lost_is_not_repeated() {
    let (postgres, folder) = (Postgres::start().await, tempfile::tempdir().unwrap());
    let (listener, loses_next) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicBool::new(false)));
    let mut url = postgres.url_with_password();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let (port, losing) = (postgres.port, loses_next.clone());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, port, losing.clone()));
        }
    });
    let database = Database::connect(&url, folder.path()).await.unwrap();
    let audit = Audit::start(database.clone());
    loses_next.store(true, Ordering::SeqCst);
    record(&audit, 0, 0);
    eventually("the answer is lost", async || (!loses_next.load(Ordering::SeqCst)).then_some(())).await;
    record(&audit, 0, 1);
    eventually("the trace is written", async || audit.flush().await.ok()).await;
    assert_eq!(database.verify(&Default::default()).await.unwrap().unwrap().seq, 2);
}

/// Hangs up where it would pass on the answer to a commit.
async fn relay(mut client: TcpStream, port: u16, loses_next: Arc<AtomicBool>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let answer = async {
        let mut buffer = [0; 8192];
        while let count @ 1.. = from_server.read(&mut buffer).await? {
            if buffer[..count].windows(7).any(|it| it == b"COMMIT\0") && loses_next.swap(false, Ordering::SeqCst) {
                break;
            }
            to_client.write_all(&buffer[..count]).await?;
        }
        Ok(())
    };
    tokio::select! {
        sent = tokio::io::copy(&mut from_client, &mut to_server) => sent.map(drop),
        answered = answer => answered,
    }
}
