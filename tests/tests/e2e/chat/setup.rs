//! Routing, tokens and `doctor`.

use super::*;

#[tokio::test]
async fn holds_go_only_to_their_agents_channels_even_through_one_bot() {
    let (mut gateway, [slack]) = chat::unstarted([Service::Slack], json!({})).await;
    let mut team = slack.settings();
    team["slack"]["channel"] = "C0TEAM".into();
    team["slack"]["deciders"] = json!(["U0TEAM"]);
    let agents = json!({ "agent": { "chat": ["team"] }, "other": { "chat": ["slack"] } });
    gateway.configure(json!({ "chat": { "team": team }, "agents": agents }));
    gateway.restart().await;
    let order = Order::ask(&gateway).await;
    let prompt = slack.press(0, "Approve").await;
    slack.notes("`deciders`").await;
    assert_eq!((prompt.place.as_str(), order.times_placed()), ("C0TEAM", 0));
    slack.click("U0TEAM", &prompt.button("Approve")).await;
    slack.shows(0, "Approved and sent").await;
    let record = slack.record();
    assert_eq!((record.messages.len(), record.connections), (1, 1));
}

#[tokio::test]
async fn no_token_reaches_the_log_or_the_trace() {
    let (mut gateway, chats) = chat::unstarted(Service::ALL, json!({})).await;
    chats.iter().for_each(|chat| chat.record().flaw = Some(Flaw::RevokedToken));
    let mut closed = chats[1].settings();
    closed["telegram"]["api_url"] = format!("http://127.0.0.1:{}", free_port()).into();
    let channels = ["slack", "telegram", "discord", "webhook", "closed"];
    gateway.configure(json!({ "chat": { "closed": closed }, "agents": { "agent": { "chat": channels } } }));
    gateway.restart().await;
    let _order = Order::ask(&gateway).await;
    eventually("each channel's failure is logged", async || {
        (gateway.log().matches("sending failed").count() >= channels.len()).then_some(())
    })
    .await;
    assert!(gateway.log().contains("the token in $TELEGRAM_TOKEN") && gateway.log().contains("cannot be reached"));
    assert_no_token(&(gateway.everything_stored().await + &gateway.cli(&["doctor"]).await.1));
}

#[tokio::test]
async fn doctor_names_the_remedy_for_each_channel() {
    let (mut gateway, chats) = chat::unstarted(Service::ALL, json!({})).await;
    let cases = [
        (None, ["reaches every decider", "@chaperone_bot can write", "Chaperone can write", "accepts a signed ping"]),
        (Some(Flaw::RevokedToken), ["`xoxb-`", "@BotFather", "reset the token", "the same secret"]),
        (Some(Flaw::NotInChannel), ["/invite", "/start", "add the bot to the server", "check `url`"]),
        (Some(Flaw::ClicksDiverted), ["Socket Mode", "`deleteWebhook`", "Interactions Endpoint URL", "final address"]),
    ];
    for (flaw, remedies) in cases {
        chats.iter().for_each(|chat| chat.record().flaw = flaw);
        let (code, report) = gateway.cli(&["doctor"]).await;
        for (chat, remedy) in chats.iter().zip(remedies) {
            let line = report.lines().find(|line| line.contains(&format!("chat `{}`", chat.service.name()))).unwrap();
            assert!(line.starts_with("ok") == flaw.is_none() && line.contains(remedy), "{line}");
        }
        assert_eq!(code, i32::from(flaw.is_some()), "{report}");
    }
    assert!(chats.iter().all(|chat| chat.record().connections == 0 && chat.record().times("getUpdates").is_empty()));

    chats.iter().for_each(|chat| chat.record().flaw = Some(Flaw::NoUploads));
    gateway.configure(json!({ "agents": { "agent": { "chat": ["slack"] } } }));
    gateway.environment.extend([("DISCORD_TOKEN", String::new()), ("WEBHOOK_SECRET", "short".into())]);
    let (_, report) = gateway.cli(&["doctor"]).await;
    for remedy in ["scope files:write", "add `chat: [telegram]`", "DISCORD_TOKEN, which is not set", "openssl rand"] {
        assert!(report.contains(remedy), "no {remedy} in {report}");
    }
    let (code, error) = gateway.cli(&["serve"]).await;
    assert!(code == 1 && error.contains("`chat.discord.discord.token_env`"), "{error}");
}

#[tokio::test]
async fn a_service_with_an_untrusted_certificate_gets_no_token() {
    let (mut gateway, chats) = chat::unstarted(Service::CHATS, json!({})).await;
    gateway.environment.retain(|(name, _)| *name != "SSL_CERT_FILE");
    let (_, report) = gateway.cli(&["doctor"]).await;
    assert_eq!(report.matches("invalid peer certificate").count(), chats.len(), "{report}");
    assert!(chats.iter().all(|chat| chat.record().calls.is_empty()));
}

#[tokio::test]
async fn reloaded_routing_moves_a_waiting_hold_and_its_deciders() {
    let (mut gateway, [slack, discord]) = chat::unstarted([Service::Slack, Service::Discord], json!({})).await;
    gateway.configure(json!({ "agents": { "agent": { "chat": ["slack"] } } }));
    gateway.restart().await;
    let order = Order::ask(&gateway).await;
    slack.shows(0, "Approve this").await;
    gateway.configure(json!({ "agents": { "agent": { "chat": ["discord"] } } }));
    discord.shows(0, "Approve this").await;
    slack.press(0, "Approve").await;
    slack.notes("no longer decided in this channel").await;
    assert_eq!(order.times_placed(), 0);
    discord.press(0, "Approve").await;
    slack.shows(0, "Approved and sent").await;
}
