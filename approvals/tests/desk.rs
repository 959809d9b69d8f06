#![cfg(test)]

use std::{future::pending, sync::Arc, time::Duration};

use chaperone_approvals::{Answer, Delivery, Desk, DeskError, Prompt, Question, State, Ticket, Verdict};
use chaperone_audit::{Audit, Database, Filter};
use chaperone_policy::secrets::Redactor;

const MINUTE: Duration = Duration::from_secs(60);

async fn open(folder: &tempfile::TempDir) -> (Arc<Desk>, Database) {
    let database = Database::open(folder.path()).await.unwrap();
    (Desk::open(&database, Audit::start(database.clone()), None).await.unwrap(), database)
}

async fn ask(desk: &Arc<Desk>, step: Option<&str>, timeout: Duration) -> Result<Ticket, DeskError> {
    let prompt = Redactor::default().all(Prompt { step: step.map(Into::into), ..Prompt::default() });
    desk.ask(Question { agent: "a".into(), session: "s".into(), prompt, screenshot: None, timeout }).await
}

#[tokio::test]
async fn of_racing_answers_one_wins_and_is_on_disk_before_the_permit() {
    let folder = tempfile::tempdir().unwrap();
    let (desk, database) = open(&folder).await;
    let ticket = ask(&desk, None, MINUTE).await.unwrap();
    let id = ticket.id().to_owned();
    let answers = futures_util::future::join_all((0..8).map(|_| desk.decide(&id, Answer::Approve, "owner")));
    let asker = async { (ticket.verdict(pending()).await, database.events(&Filter::default()).await.unwrap()) };
    let (answers, (verdict, events)) = tokio::join!(answers, asker);
    assert_eq!(answers.iter().filter(|answer| matches!(answer, Err(DeskError::Settled(_)))).count(), 7);
    assert!(matches!(verdict, Verdict::Approved(_)));
    assert_eq!(events.iter().map(|event| event.outcome.as_str()).collect::<Vec<_>>(), ["held", "approved"]);
}

#[tokio::test]
async fn an_answer_after_the_deadline_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (desk, _) = open(&folder).await;
    let ticket = ask(&desk, None, Duration::ZERO).await.unwrap();
    let answer = desk.decide(ticket.id(), Answer::Approve, "owner").await;
    assert!(matches!(answer, Err(DeskError::Settled(approval)) if approval.state == State::Expired));
    assert!(matches!(ticket.verdict(pending()).await, Verdict::Expired));
}

#[tokio::test]
async fn a_restart_lapses_holds_and_marks_unfinished_releases_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let (desk, _) = open(&folder).await;
    let (held, released) = (ask(&desk, None, MINUTE).await.unwrap(), ask(&desk, None, MINUTE).await.unwrap());
    desk.decide(released.id(), Answer::Approve, "owner").await.unwrap();
    let (restarted, _) = open(&folder).await;
    assert_eq!(restarted.get(held.id()).await.unwrap().state, State::Lapsed);
    assert_eq!(restarted.get(released.id()).await.unwrap().outcome.unwrap().delivery, Delivery::Unknown);
}

#[tokio::test]
async fn only_an_ordinary_step_is_remembered_and_only_for_its_agent() {
    let folder = tempfile::tempdir().unwrap();
    let (desk, _) = open(&folder).await;
    let (order, step) = (ask(&desk, None, MINUTE).await.unwrap(), ask(&desk, Some("x"), MINUTE).await.unwrap());
    assert!(matches!(desk.decide(order.id(), Answer::AlwaysAllow, "owner").await, Err(DeskError::NotRememberable)));
    desk.decide(step.id(), Answer::AlwaysAllow, "owner").await.unwrap();
    assert!(desk.remembering("a", "x").await.unwrap().is_some() && desk.remembering("b", "x").await.unwrap().is_none());
    desk.forget(step.id(), "owner").await.unwrap();
    assert!(desk.remembering("a", "x").await.unwrap().is_none());
}

#[tokio::test]
async fn an_agent_cannot_flood_the_owner() {
    let folder = tempfile::tempdir().unwrap();
    let (desk, _) = open(&folder).await;
    for _ in 0..Desk::MOST_PENDING {
        ask(&desk, None, MINUTE).await.unwrap();
    }
    assert!(matches!(ask(&desk, None, MINUTE).await, Err(DeskError::TooMany)));
}

#[tokio::test]
async fn nor_by_asking_and_walking_away() {
    let folder = tempfile::tempdir().unwrap();
    let (desk, _) = open(&folder).await;
    for _ in 0..Desk::MOST_LAPSED {
        ask(&desk, None, MINUTE).await.unwrap().verdict(async { "its session ended".into() }).await;
    }
    assert!(matches!(ask(&desk, None, MINUTE).await, Err(DeskError::TooManyLapsed)));
}
