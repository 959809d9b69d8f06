//! Approvals in chat, judged by what the local chat servers and the site received.

use std::time::Duration;

use chaperone_tests::{
    Gateway, Site,
    chat::{
        self, Chat, Flaw, Service, TOKENS,
        webhook::{Decision, SECRET},
    },
    eventually, free_port,
    gateway::AGENT_TOKEN,
};
use regex::Regex;
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::Connection;
use tokio::task::JoinHandle;

const CHECKOUT: &str = r#"<title>Checkout</title><form method=post action=/order><p>Total: $24.99</p>
    <label>Name <input name=name value="Test Buyer"></label>
    <label>Password <input type=password name=password value=hunter2-secret></label>
    <button id=go>Place order</button></form>"#;
const CLAIMS: &str = "--action 'Buy it' --item 'Blue Kettle' --when Friday --terms 'No returns' --total 24.99";

/// An order that waits for the owner.
struct Order {
    site: Site,
    _agent: JoinHandle<()>,
}

impl Order {
    async fn ask(gateway: &Gateway) -> Self {
        Self::ask_on(gateway, CHECKOUT, CLAIMS).await
    }

    async fn ask_on(gateway: &Gateway, page: &str, claims: &str) -> Self {
        let site = Site::http("site.test").await;
        site.page("/order", "<title>Thanks</title><h1>Order 1234 is placed</h1>");
        let (session, asked) = (gateway.open(&site.page("/", page)).await, gateway.approvals().await.len());
        let request = gateway.request(reqwest::Method::POST, &format!("/v1/sessions/{}/exec", session.id), AGENT_TOKEN);
        let request = request.json(&json!({ "cmd": format!("submit #go {claims}") }));
        let agent = tokio::spawn(async { drop(request.send().await) });
        eventually("the order is held", async || gateway.approvals().await.get(asked).cloned()).await;
        Self { site, _agent: agent }
    }

    fn times_placed(&self) -> usize {
        self.site.count("/order")
    }
}

async fn refusals(gateway: &Gateway) -> Vec<Value> {
    gateway.trace().await.into_iter().filter(|it| it["kind"] == "approval" && it["outcome"] == "refused").collect()
}

async fn database(gateway: &Gateway) -> sqlx::SqliteConnection {
    sqlx::SqliteConnection::connect(gateway.path("data/chaperone.db").to_str().unwrap()).await.unwrap()
}

async fn all_show(chats: &[Chat], number: usize, texts: &[&str]) {
    for chat in chats {
        for text in texts {
            assert_eq!(chat.shows(number, text).await.buttons, [], "{:?}", chat.service);
        }
    }
}

fn assert_no_token(text: &str) {
    for (name, token) in TOKENS {
        assert!(!text.contains(token.rsplit(':').next().unwrap()), "${name} leaked");
    }
}

#[tokio::test]
async fn the_prompt_leads_with_the_facts_and_keeps_claims_apart() {
    let (gateway, chats) = chat::start(Service::ALL, json!({ "public_url": "https://gateway.test" })).await;
    let _order = Order::ask(&gateway).await;
    let id = gateway.pending().await["id"].as_str().unwrap().to_owned();
    let in_order = Regex::new(&format!(
        r#"(?s)^\W*agent: Approve this final step\?\W+Read by the gateway\W+Provider: site.test
Action: Use the button "Place order"
Total: \$24.99\W+Claimed by the agent[^:]+Action: Buy it
Item: Blue Kettle
When: Friday
Terms: No returns
.+In the form\W+Name: Test Buyer
Password: \[redacted\].+https://gateway.test/console/approvals/{id}"#
    ));
    let (in_order, verb_and_id) = (in_order.unwrap(), Regex::new("^(approve|deny):[0-9a-f]{32}$").unwrap());
    let mut values = Vec::new();
    for chat in &chats {
        let prompt = chat.shows(0, "Approve this").await;
        assert!(chat.service == Service::Webhook || in_order.is_match(&prompt.text), "{}", prompt.text);
        assert!(!prompt.text.contains("hunter2") && !prompt.text.contains("left out"), "{}", prompt.text);
        assert!(image::load_from_memory(prompt.screenshot.as_ref().unwrap()).unwrap().width() > 100);
        assert_eq!(prompt.buttons.iter().map(|(label, _)| label).collect::<Vec<_>>(), ["Approve", "Deny"]);
        for (_, value) in prompt.buttons {
            assert!(verb_and_id.is_match(&value) && !value.contains(&id) && !values.contains(&value), "{value}");
            values.push(value);
        }
    }
}

#[tokio::test]
async fn hostile_text_is_inert_and_fits_every_service() {
    let (gateway, chats) = chat::start(Service::CHATS, json!({ "public_url": "https://gateway.test" })).await;
    let hostile = "``` @everyone <!channel> <@U0OWNER> *bold* [evil](https://evil.test) /start :fire: \u{202e}";
    let (markup, long) = (hostile.replace('<', "&lt;"), format!("{hostile} {}", "😀&`".repeat(600)));
    let foreign = Regex::new("evil|@|<!|bold|fire|😀").unwrap();
    let fields = |count, value: &str| -> String {
        (0..count).map(|n| format!(r#"<label>{n} evil <input name=f{n} value="{value}"></label>"#)).collect()
    };
    for (number, fields) in [fields(70, &long), fields(70, "@evil")].iter().enumerate() {
        let page = format!(
            "<title>{markup}</title><form method=post action=/order>{fields}<p>Total: $24.99</p>
            <button id=go>Place order {markup}</button></form>"
        );
        let claims = format!("--action '{long}' --item '{long}' --when '{long}' --terms '{long}' --total 24.99");
        let order = Order::ask_on(&gateway, &page, &claims).await;
        order.site.page("/order", &format!("<title>{markup}</title><p>{markup} {}", "😀".repeat(500)));
        for headline in ["Approve this", "Approved and done"] {
            for chat in &chats {
                let message = chat.shows(number, headline).await;
                for kept in ["Provider: site.test", "Total: $24.99", "Terms: ", "@everyone", "Page: ", "left out"] {
                    assert!(message.text.contains(kept), "no {kept} in {}", message.text);
                }
                let is_live = foreign.is_match(&message.live_text);
                assert!(
                    !is_live && !message.has_previews && !message.text.contains('\u{202e}'),
                    "{}",
                    message.live_text
                );
            }
            if headline == "Approve this" {
                chats[0].press(number, "Approve").await;
            }
        }
    }
}

#[tokio::test]
async fn the_first_decision_wins_and_every_copy_shows_it() {
    let (gateway, chats) = chat::start(Service::ALL, json!({})).await;
    for (number, first) in chats.iter().enumerate() {
        let order = Order::ask(&gateway).await;
        let mut prompts = Vec::new();
        for chat in &chats {
            prompts.push(chat.shows(number, "Approve this").await);
        }
        first.press(number, "Approve").await;
        let by = format!("{:?} user {}", first.service, first.service.owner());
        all_show(&chats, number, &["Approved and done", &by, "Order 1234 is placed"]).await;
        for (chat, prompt) in chats.iter().zip(prompts) {
            // The very same click again, or a contrary one from elsewhere.
            let label = if chat.service == first.service { "Approve" } else { "Deny" };
            chat.click(chat.service.owner(), &prompt.button(label)).await;
            assert!(chat.shows(number, &by).await.screenshot.is_some());
        }
        let count = chats.len() * (number + 1);
        let refused =
            eventually("late clicks are on record", async || refusals(&gateway).await.get(count - 1).cloned()).await;
        assert_eq!(refused["detail"]["reason"], "this approval is already approved");
        assert_eq!(order.times_placed(), 1);
    }
    assert!(chats.iter().all(|chat| chat.record().messages.len() == chats.len()));
    assert_eq!(refusals(&gateway).await.len(), 16, "no click is judged twice");
}

#[tokio::test]
async fn clicks_that_race_place_one_order() {
    let (gateway, chats) = chat::start(Service::ALL, json!({})).await;
    let order = Order::ask(&gateway).await;
    let buttons = futures_util::future::join_all(chats.iter().map(|chat| chat.shows(0, "Approve this"))).await;
    let buttons: Vec<_> = buttons.iter().map(|prompt| prompt.button("Approve")).collect();
    futures_util::future::join_all(chats.iter().zip(&buttons).map(|(chat, it)| chat.click(chat.service.owner(), it)))
        .await;
    all_show(&chats, 0, &["Approved and done"]).await;
    eventually("three clicks lose", async || (refusals(&gateway).await.len() == 3).then_some(())).await;
    assert_eq!(order.times_placed(), 1);
}

#[tokio::test]
async fn a_stranger_or_a_made_up_button_decides_nothing() {
    let (gateway, chats) = chat::start(Service::ALL, json!({})).await;
    let order = Order::ask(&gateway).await;
    let id = gateway.pending().await["id"].as_str().unwrap().to_owned();
    for (number, chat) in chats.iter().enumerate() {
        let (own, owner) = (chat.shows(0, "Approve this").await.button("Approve"), chat.service.owner());
        let other = &chats[(number + 1) % chats.len()];
        chat.click(chat.service.stranger(), &own).await;
        chat.click(owner, &format!("approve:{id}")).await;
        chat.click(owner, &other.shows(0, "Approve this").await.button("Approve")).await;
        chat.click(owner, &own.replace("approve", "always")).await;
        let refused = eventually("four refusals", async || {
            refusals(&gateway).await.get(4 * number..4 * number + 4).map(<[Value]>::to_vec)
        });
        let refused = refused.await;
        for (event, reason) in refused.iter().zip(["`deciders`", "not one that", "not one that", "may be final"]) {
            assert!(event["detail"]["reason"].as_str().unwrap().contains(reason), "{event}");
        }
        assert!(
            refused[0]["approval"] == id && refused[0]["detail"]["by"].to_string().contains(chat.service.stranger())
        );
        chat.notes("`deciders`").await;
    }
    assert_eq!(gateway.pending().await["id"], id);
    chats[1].press(0, "Deny").await;
    all_show(&chats, 0, &["Denied", "Telegram user 1001"]).await;
    assert_eq!(order.times_placed(), 0);
}

#[tokio::test]
async fn a_forged_or_replayed_webhook_is_refused_on_the_record() {
    let (gateway, [hook, _slack]) = chat::start([Service::Webhook, Service::Slack], json!({})).await;
    let order = Order::ask(&gateway).await;
    let prompt = hook.shows(0, "Approve this").await;
    let (approve, deny) =
        (hook.decision("owner", &prompt.button("Approve")), hook.decision("owner", &prompt.button("Deny")));
    let event = json!({ "type": "approval.asked", "button": prompt.button("Approve"), "user": "owner" }).to_string();
    let spoiled = [
        (401, Decision { signature: String::new(), ..approve.clone() }),
        (401, Decision { signature: "v1,".into(), ..approve.clone() }),
        (401, approve.clone().signed("whsec_b3RoZXI=")),
        (401, Decision { body: approve.body.clone(), ..deny }),
        (401, Decision { time: approve.time + 1, ..approve.clone() }),
        (401, Decision { time: approve.time - 3600, ..approve.clone() }.signed(SECRET)),
        (401, Decision { time: approve.time + 3600, ..approve.clone() }.signed(SECRET)),
        (401, Decision { url: approve.url.replace("webhook", "slack"), ..approve.clone() }),
        (401, Decision { url: approve.url.replace("webhook", "unknown"), ..approve.clone() }),
        (422, Decision { body: event, ..approve.clone() }.signed(SECRET)),
    ];
    for (number, (status, decision)) in spoiled.iter().enumerate() {
        assert_eq!(decision.send().await.0, *status, "case {number}");
    }
    assert_eq!((refusals(&gateway).await.len(), order.times_placed()), (spoiled.len(), 0));

    assert_eq!(approve.send().await.1["state"], "approved");
    assert_eq!(approve.send().await.0, 409);
    hook.shows(0, "Order 1234 is placed").await;
    assert_eq!((refusals(&gateway).await.len(), order.times_placed()), (spoiled.len() + 1, 1));

    for _ in 0..150 {
        spoiled[0].1.send().await;
    }
    assert!(refusals(&gateway).await.len() < 150, "a flood of forgeries does not fill the trace");
}

#[tokio::test]
async fn always_allow_is_offered_for_an_ordinary_step_and_remembered() {
    let (gateway, chats) = chat::start(Service::ALL, json!({})).await;
    let site = Site::http("site.test").await;
    let page = site.page("/", "<form method=post action=/step><button id=go>Continue</button></form>");
    let session = gateway.open(&page).await;
    let owner = async {
        for chat in &chats {
            assert!(chat.shows(0, "Approve this step?").await.button("Always allow").starts_with("always:"));
        }
        chats[2].press(0, "Always allow").await;
    };
    tokio::join!(session.exec("click #go"), owner);
    all_show(&chats, 0, &["Approved and done"]).await;
    session.ok(&format!("open {page}")).await;
    session.ok("click #go").await;
    eventually("the step passes again", async || (site.count("/step") == 2).then_some(())).await;
    assert_eq!(gateway.approvals().await.len(), 1);
}

#[tokio::test]
async fn copies_show_an_expiry() {
    let (gateway, chats) = chat::start(Service::ALL, json!({})).await;
    let order = Order::ask(&gateway).await;
    for chat in &chats {
        chat.shows(0, "Approve this").await;
    }
    // Moves the deadline rather than racing it.
    sqlx::query("UPDATE approvals SET expires_at = created_at").execute(&mut database(&gateway).await).await.unwrap();
    chats[2].press(0, "Approve").await;
    all_show(&chats, 0, &["Expired. Nothing was sent."]).await;
    chats[2].notes("already expired").await;
    assert_eq!(order.times_placed(), 0);
}

#[tokio::test]
async fn copies_show_a_lapse_even_across_a_crash() {
    let (mut gateway, chats) = chat::start(Service::ALL, json!({})).await;
    let delivered = async |gateway: &Gateway, count| {
        eventually("each copy is on record", async || {
            let trace = gateway.trace().await;
            (trace.iter().filter(|it| it["detail"]["job"] == "sending the prompt").count() == count).then_some(())
        })
        .await
    };
    let first = Order::ask(&gateway).await;
    delivered(&gateway, 4).await;
    let session = format!("/v1/sessions/{}", gateway.pending().await["session"].as_str().unwrap());
    gateway.request(reqwest::Method::DELETE, &session, AGENT_TOKEN).send().await.unwrap();
    all_show(&chats, 0, &["Lapsed", "its session ended"]).await;

    let second = Order::ask(&gateway).await;
    delivered(&gateway, 8).await;
    let button = chats[1].shows(1, "Approve this").await.button("Approve");
    gateway.stop(Signal::KILL);
    chats[1].record().add_click(Service::Telegram.owner(), &button);
    gateway.restart().await;
    all_show(&chats, 1, &["Lapsed", "the gateway stopped"]).await;
    eventually("the click that waited is refused", async || refusals(&gateway).await.pop()).await;
    assert_eq!(first.times_placed() + second.times_placed(), 0);
}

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
    all_show(&chats[1..], 0, &["Approved and done"]).await;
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
    all_show(&chats, 0, &["Approved and done"]).await;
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
    discord.shows(0, "Approved and done").await;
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
        chat.shows(number, "Approved and done").await;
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
    all_show(&chats, 1, &["Approved and done", "owner (token)"]).await;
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
    slack.shows(0, "Approved and done").await;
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
    slack.shows(0, "Approved and done").await;
}
