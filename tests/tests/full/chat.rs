//! The main job, with the owner in a chat.

use chaperone_tests::{
    app::App,
    chat::{self, Service},
    mcp::Mcp,
    shop::{self, Shopper},
};
use serde_json::json;

#[tokio::test]
async fn a_kettle_is_bought_from_each_chat() {
    let shop = App::start("oscar").await;
    for (bought, service) in Service::CHATS.into_iter().enumerate() {
        let overlay = json!({ "agents": { "agent": { "policy": shop::policy(&shop) } } });
        let (gateway, [chat]) = chat::start([service], overlay).await;
        let shopper = Shopper { mcp: &Mcp::over_stdio(&gateway).await, shop: &shop };
        let owner = async {
            chat.press(0, "Approve").await;
            chat.press(1, "Approve").await;
            let prompt = chat.shows(2, "Approve this final step?").await;
            assert!(
                prompt.text.contains("Total: £24.99") && prompt.text.contains("Item: Blue Kettle"),
                "{}",
                prompt.text
            );
            assert!(prompt.screenshot.is_some() && shop.count().starts_with(&format!("orders={bought} ")));
            chat.press(2, "Approve").await
        };
        let (page, _) = tokio::join!(async { shopper.buy().await.unwrap() }, owner);
        assert!(page.contains("Your order has been placed"), "{page}");
        assert!(shop.count().starts_with(&format!("orders={} ", bought + 1)));
        let receipt = chat.shows(2, "Your order has been placed").await;
        assert!(receipt.text.contains(service.owner()) && receipt.buttons.is_empty(), "{}", receipt.text);
        assert_eq!(chat.record().messages.len(), 3);
    }
}
