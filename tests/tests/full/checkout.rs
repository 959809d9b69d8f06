//! The main job: an agent buys from a real shop, and only after the owner approves.

use chaperone_tests::{
    Gateway,
    app::App,
    mcp::Mcp,
    shop::{self, Shopper},
};

#[tokio::test]
async fn an_mcp_client_buys_a_kettle_for_three_prompts() {
    let shop = App::start("oscar").await;
    let gateway = Gateway::start(shop::policy(&shop)).await;
    let shopper = Shopper { mcp: &Mcp::over_stdio(&gateway).await, shop: &shop };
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
