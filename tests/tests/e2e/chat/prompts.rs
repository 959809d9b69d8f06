//! What the owner is shown, and what becomes of each copy.

use super::*;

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
        for headline in ["Approve this", "Approved and sent"] {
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
                let outcome = async || gateway.approvals().await[number]["outcome"].as_object().cloned();
                let outcome = eventually("it is carried out", outcome).await;
                assert_eq!(outcome["delivery"], "done", "{}", outcome["summary"]);
            }
        }
    }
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
