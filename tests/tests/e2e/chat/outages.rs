//! Services that are down, slow or strict.

use super::*;

#[tokio::test]
async fn a_channel_that_is_down_approves_nothing_and_loses_nothing() {
    let (mut gateway, chats) = chat::unstarted(Service::ALL, json!({})).await;
    chats.iter().for_each(|chat| chat.record().is_down = true);
    gateway.restart().await;
    for (chat, call) in chats.iter().zip(["apps.connections.open", "getUpdates", "gateway/bot"]) {
        let tries = chat.until("four tries", |record| record.times(call).get(..4).map(<[_]>::to_vec)).await;
        assert!(tries[3] - tries[2] >= Duration::from_secs(1), "{:?} does not back off", chat.service);
    }
    let order = Order::ask(&gateway).await;
    for (chat, call) in chats.iter().zip(["files.", "sendPhoto", "/messages", "/events"]) {
        chat.until("a try", |record| record.times(call).pop()).await;
        assert_eq!((order.times_placed(), chat.record().messages.len()), (0, 0));
        chat.record().is_down = false;
    }
    for chat in &chats {
        assert!(chat.shows(0, "Approve this").await.screenshot.is_some());
    }

    chats[0].record().is_down = true;
    chats[1].press(0, "Approve").await;
    all_show(&chats[1..], 0, &["Approved and sent"]).await;
    chats[0].record().is_down = false;
    all_show(&chats, 0, &["Order 1234 is placed"]).await;
    assert!(order.times_placed() == 1 && gateway.log().contains("sending works again"));
    assert_no_token(&gateway.everything_stored().await);
}

#[tokio::test]
async fn a_rate_limit_is_waited_out() {
    let (gateway, chats) = chat::start(Service::ALL, json!({})).await;
    chats.iter().for_each(|chat| chat.record().limits_next = true);
    let _order = Order::ask(&gateway).await;
    for chat in &chats {
        assert!(chat.shows(0, "Approve this").await.screenshot.is_some());
        chat.record().limits_next = true;
    }
    // The confirmation follows the decision within the pause, and must not cut it short.
    chats[0].press(0, "Approve").await;
    all_show(&chats, 0, &["Approved and sent"]).await;
    assert_eq!(chats[1].record().times("sendPhoto").len(), 1, "a retry does not send the picture again");
}

#[tokio::test]
async fn discords_quota_is_not_overdrawn() {
    let (gateway, [discord]) = chat::start([Service::Discord], json!({})).await;
    discord.record().runs_out_next = true;
    let _order = Order::ask(&gateway).await;
    discord.press(0, "Deny").await;
    discord.shows(0, "Denied").await;
    assert_eq!(discord.record().times("/messages").len(), 2);
}

#[tokio::test]
async fn a_dropped_connection_is_reopened_and_discord_resumes() {
    let (gateway, [slack, discord]) = chat::start([Service::Slack, Service::Discord], json!({})).await;
    let reconnects = async |chat: &Chat, cause: &dyn Fn(&mut chat::Record)| {
        let before = chat.until("it listens", |record| record.is_listening.then_some(record.connections)).await;
        cause(&mut chat.record());
        chat.until("it is back", |record| (record.is_listening && record.connections > before).then_some(())).await;
    };
    let order = Order::ask(&gateway).await;
    reconnects(&slack, &|it| it.frames.push(json!({ "type": "disconnect", "reason": "refresh_requested" }))).await;
    reconnects(&slack, &chat::Record::drop_connection).await;
    slack.click(Service::Slack.stranger(), &slack.shows(0, "Approve this").await.button("Approve")).await;

    let button = discord.shows(0, "Approve this").await.button("Approve");
    discord.until("a heartbeat", |record| (record.heartbeats > 0).then_some(())).await;
    reconnects(&discord, &|it| {
        it.drop_connection();
        it.add_click(Service::Discord.owner(), &button);
    })
    .await;
    discord.shows(0, "Approved and sent").await;
    reconnects(&discord, &|it| it.ignores_heartbeats = true).await;
    reconnects(&discord, &|it| it.frames.push(json!({ "op": 7, "d": null }))).await;
    assert_eq!(discord.record().times("gateway/bot").len(), 1, "each of these resumed");
    reconnects(&discord, &|it| it.frames.push(json!({ "op": 9, "d": false }))).await;
    assert_eq!(discord.record().times("gateway/bot").len(), 2, "an invalid session starts anew");
    assert_eq!((order.times_placed(), refusals(&gateway).await.len()), (1, 1));
}

#[tokio::test]
async fn a_click_is_acknowledged_without_waiting_for_the_disk() {
    let (gateway, chats) = chat::start(Service::CHATS, json!({})).await;
    let mut database = database(&gateway).await;
    for (number, chat) in chats.iter().enumerate() {
        let order = Order::ask(&gateway).await;
        for chat in &chats {
            chat.shows(number, "Approve this").await;
        }
        let lock = database.begin_with("BEGIN IMMEDIATE").await.unwrap();
        chat.press(number, "Approve").await;
        assert_eq!(order.times_placed(), 0);
        lock.rollback().await.unwrap();
        chat.shows(number, "Approved and sent").await;
    }
}

#[tokio::test]
async fn a_refused_screenshot_or_a_deleted_message_holds_nothing_up() {
    let (gateway, chats) = chat::start(Service::CHATS, json!({})).await;
    chats.iter().for_each(|chat| chat.record().flaw = Some(Flaw::NoUploads));
    let _first = Order::ask(&gateway).await;
    for chat in &chats {
        assert!(chat.shows(0, "The screenshot could not be attached").await.screenshot.is_none());
        chat.record().messages[0].is_deleted = true;
    }
    gateway.answer("deny").await;
    let _second = Order::ask(&gateway).await;
    for chat in &chats {
        chat.shows(1, "Approve this").await;
    }
    gateway.answer("approve").await;
    all_show(&chats, 1, &["Approved and sent", "owner (token)"]).await;
}

#[tokio::test]
async fn a_lost_reply_makes_no_second_prompt_where_the_service_can_tell() {
    let (gateway, chats) = chat::start([Service::Discord, Service::Webhook], json!({})).await;
    chats.iter().for_each(|chat| chat.record().loses_next_reply = true);
    let _order = Order::ask(&gateway).await;
    for chat in &chats {
        chat.until("a retry", |record| {
            (record.times("/messages").len() + record.times("/events").len() > 1).then_some(())
        })
        .await;
    }
    chats[0].press(0, "Deny").await;
    all_show(&chats, 0, &["Denied"]).await;
    assert!(chats.iter().all(|chat| chat.record().messages.len() == 1));
}
