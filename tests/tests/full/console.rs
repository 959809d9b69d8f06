//! The main job, decided in the console.

use chaperone_tests::{
    Gateway,
    app::App,
    chromium::Chromium,
    mcp::Mcp,
    shop::{self, Shopper},
};
use serde_json::json;

/// Opens the next approval from the live list, checks that it shows `texts`, and presses `button`.
async fn decide(browser: &mut Chromium, texts: &[&str], button: &str) {
    browser.click(".waiting").await;
    for text in texts {
        browser.until_text(text).await;
    }
    browser.click(button).await;
    browser.click("#onward").await;
}

#[tokio::test]
async fn a_checkout_is_approved_in_the_console_and_the_second_costs_one_prompt() {
    let shop = App::start("oscar").await;
    let gateway = Gateway::start(shop::policy(&shop)).await;
    let shopper = Shopper { mcp: &Mcp::over_stdio(&gateway).await, shop: &shop };
    let mut browser = Chromium::in_console(&gateway).await;

    for (orders, steps) in [(0, ["buyer@example.com", "1 High Street"].as_slice()), (1, &[])] {
        let prompts = gateway.approvals().await.len();
        let owner = async {
            for typed in steps {
                decide(&mut browser, &[typed], "#always").await;
            }
            browser.until("document.querySelector('.waiting [data-outcome=final]')").await;
            assert!(shop.count().starts_with(&format!("orders={orders} ")));
            decide(&mut browser, &["£24.99", "Blue Kettle"], "#approve").await;
        };
        let (page, ()) = tokio::join!(async { shopper.buy().await.unwrap() }, owner);
        assert!(page.contains("Your order has been placed"), "{page}");
        assert!(shop.count().starts_with(&format!("orders={} ", orders + 1)));
        assert_eq!(gateway.approvals().await.len() - prompts, steps.len() + 1);
        shopper.mcp.ok("browser_exec", json!({ "cmd": "close" })).await;
    }
    assert_eq!(gateway.cli(&["trace", "verify"]).await.0, 0);
}
