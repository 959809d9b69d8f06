//! Who may decide, and that the first decision wins.

use super::*;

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
        all_show(&chats, number, &["Approved and sent", &by, "Order 1234 is placed"]).await;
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
    all_show(&chats, 0, &["Approved and sent"]).await;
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
    all_show(&chats, 0, &["Approved and sent"]).await;
    session.ok(&format!("open {page}")).await;
    session.ok("click #go").await;
    eventually("the step passes again", async || (site.count("/step") == 2).then_some(())).await;
    assert_eq!(gateway.approvals().await.len(), 1);
}
