//! The main job: an agent buys from a real shop, and only after the owner approves.

use chaperone_tests::{
    Gateway, Setup,
    app::App,
    chromium::Chromium,
    mcp::Mcp,
    shop::{self, Shopper},
};

#[tokio::test]
async fn an_mcp_client_buys_a_kettle_for_three_prompts() {
    let shop = App::start("oscar").await;
    let gateway = Gateway::start(shop::policy(&shop)).await;
    buy_a_kettle(&gateway, &shop).await;
}

#[tokio::test]
async fn so_it_does_in_a_remote_browser() {
    let (shop, remote) = (App::start("oscar").await, Chromium::start().await);
    let config = serde_json::json!({ "browser": { "remote": remote.address }, "agents": { "agent": { "policy": shop::policy(&shop) } } });
    buy_a_kettle(&Setup::USUAL.gateway_with(config).await, &shop).await;
}

async fn buy_a_kettle(gateway: &Gateway, shop: &App) {
    let shopper = Shopper { mcp: &Mcp::over_stdio(gateway).await, shop };
    let owner = async { [gateway.answer("approve").await, gateway.answer("approve").await] };
    let (button, _) = tokio::join!(async { shopper.reach_preview().await.unwrap() }, owner);

    let refusal = shopper.place_order(&button, "2.49").await.unwrap_err();
    assert!(refusal.contains("not the page's total, which is £24.99"), "{refusal}");
    assert_eq!(gateway.approvals().await.len(), 2, "nobody is asked about a wrong total");

    let owner = async {
        let approval = gateway.pending().await;
        assert_eq!((&approval["total"], &approval["claims"]["item"]), (&"£24.99".into(), &"Blue Kettle".into()));
        assert!(shop.count().starts_with("orders=0 "));
        gateway.answer("approve").await
    };
    let (page, _) = tokio::join!(async { shopper.place_order(&button, "24.99").await.unwrap() }, owner);
    assert!(page.contains("Your order has been placed"), "{page}");
    assert!(shop.count().starts_with("orders=1 totals=24.99 "));
    let approvals = gateway.approvals().await;
    assert_eq!(approvals.len(), 3);
    assert!(approvals[2]["outcome"]["confirmation"].as_str().unwrap().contains("Your order has been placed"));
}
