//! A scripted agent that buys a kettle from the django-oscar shop through MCP. It sees only snapshots.

use serde_json::{Value, json};

use crate::{
    app::App,
    mcp::{Mcp, text_of},
    session::ref_of,
};

pub struct Shopper<'a> {
    pub mcp: &'a Mcp,
    pub shop: &'a App,
}

/// Names only the shop's host.
pub fn policy(shop: &App) -> Value {
    json!({ "allow_domains": ["127.0.0.1"], "allow_private": [format!("127.0.0.1:{}", shop.port)] })
}

impl Shopper<'_> {
    /// Goes from search to the order's preview, waiting out each hold. Returns the ref of the final button, or the reply
    /// that stopped it.
    pub async fn reach_preview(&self) -> Result<String, String> {
        self.mcp.ok("browser_navigate", json!({ "url": self.shop.url("/") })).await;
        self.fill_in(&[("textbox \"Search", "kettle")]).await;
        for control in ["button \"Search", "button \"Add to", "link \"Checkout now"] {
            self.click(control).await?;
        }
        self.fill_in(&[("My email address", "buyer@example.com")]).await;
        self.click("button \"Continue").await?;
        let address = [
            ("First name", "Test"),
            ("Last name", "Buyer"),
            ("First line", "1 High Street"),
            ("City", "London"),
            ("Post/Zip", "N1 9GU"),
        ];
        self.fill_in(&address).await;
        self.click("button \"Continue").await?;
        self.click("\"Continue").await?;
        Ok(ref_of(&self.snapshot().await, "button \"Place order\" [final"))
    }

    /// Asks to place the order, claiming `total`. Returns the confirmation page, or the reply that refused it.
    pub async fn place_order(&self, button: &str, total: &str) -> Result<String, String> {
        self.through_holds(
            "browser_submit",
            json!({ "target": button, "action": "Place the order", "item": "Blue Kettle", "total": total }),
        )
        .await
    }

    pub async fn buy(&self) -> Result<String, String> {
        self.place_order(&self.reach_preview().await?, "24.99").await
    }

    async fn snapshot(&self) -> String {
        self.mcp.ok("browser_snapshot", json!({ "interactive": true })).await
    }

    async fn fill_in(&self, fields: &[(&str, &str)]) {
        let snapshot = self.snapshot().await;
        for (label, value) in fields {
            self.mcp.ok("browser_fill", json!({ "target": ref_of(&snapshot, label), "value": value })).await;
        }
    }

    async fn click(&self, control: &str) -> Result<String, String> {
        self.through_holds("browser_click", json!({ "target": ref_of(&self.snapshot().await, control) })).await
    }

    async fn through_holds(&self, tool: &'static str, arguments: Value) -> Result<String, String> {
        let mut result = self.mcp.call(tool, arguments).await;
        loop {
            let text = text_of(&result);
            match text.split('`').find(|quoted| quoted.starts_with("wait --approval")) {
                _ if result.is_error == Some(true) => return Err(text),
                Some(wait) => result = self.mcp.call("browser_exec", json!({ "cmd": wait })).await,
                None => return Ok(text),
            }
        }
    }
}
