//! What an agent has to read, in `o200k_base` tokens.

use chaperone_tests::{app::App, gateway::OWNER_TOKEN, session::ref_of};
use serde_json::json;

use crate::{
    contender::{Contender, Tool},
    pages::Pages,
    table::{advantage, heading, row},
};

pub async fn run(pages: &Pages) {
    let encoding = tiktoken_rs::o200k_base().unwrap();
    let count = |text: &str| encoding.encode_ordinary(text).len() as f64;
    let (shop, mut columns) = (App::start("oscar").await, Vec::new());
    for tool in [Tool::Chaperone, Tool::AgentBrowser, Tool::Playwright] {
        let contender = Contender::start(tool, true).await;
        let tools = contender.mcp.as_ref().unwrap().0.list_all_tools().await.unwrap();
        let listed: Vec<_> = tools.iter().map(|tool| json!([tool.name, tool.description, tool.input_schema])).collect();
        contender.run(&["open", &pages.python("library/stdtypes")]).await;
        let snapshot = contender.run(&["snapshot"]).await.unwrap();
        let checkout = check_out(&contender, &shop).await;
        assert!(shop.count().starts_with(&format!("orders={} ", columns.len() + 1)), "{tool:?} placed no order");
        let tools = count(&json!(listed).to_string());
        columns.push([tools, count(&snapshot), tools + count(&checkout)]);
        contender.finish().await;
    }
    heading("Tokens", &["What", "Chaperone", "agent-browser", "Playwright MCP", "Ratio"]);
    for (index, name) in
        ["MCP tool list", "Default snapshot of `stdtypes`", "The shop checkout: the tool list and every reply"]
            .into_iter()
            .enumerate()
    {
        let [ours, second, third] = [0, 1, 2].map(|column| columns[column][index]);
        row(&[name.into(), ours.to_string(), second.to_string(), third.to_string(), advantage(ours, [second, third])]);
    }
}

/// Every reply of a checkout in which the agent looks at each page's controls once, and reads the confirmation.
async fn check_out(contender: &Contender, shop: &App) -> String {
    let address = [
        ("First name", "Test"),
        ("Last name", "Buyer"),
        ("First line", "High"),
        ("City", "London"),
        ("Post/Zip", "N19GU"),
    ];
    let steps: [(&[(&str, &str)], &str); 7] = [
        (&[("Search", "kettle")], "button \"Search"),
        (&[], "Add to cart"),
        (&[], "Checkout now"),
        (&[("My email", "buyer@example.com")], "button \"Continue"),
        (&address, "button \"Continue"),
        (&[], "\"Continue"),
        (&[], "button \"Place order"),
    ];
    let run = async |words: &[&str]| contender.run(words).await.unwrap();
    let mut said = run(&["open", &shop.url("/")]).await;
    for (fields, control) in steps {
        let page = run(&["snapshot", "-i"]).await;
        let target = |text: &str| {
            Some(ref_of(&page, text))
                .map(|it| if contender.tool == Tool::Playwright { it.replace('@', "") } else { it })
                .unwrap()
        };
        for (label, value) in fields {
            said += &run(&["fill", &target(&format!("textbox \"{label}")), value]).await;
        }
        let reply = run(&["click", &target(control)]).await;
        if let (Some(gateway), true) = (&contender.gateway, reply.contains("--approval")) {
            let id = gateway.pending().await["id"].as_str().unwrap().to_owned();
            gateway.post(&format!("/v1/approvals/{id}/approve"), OWNER_TOKEN, json!({})).await;
            said += &run(&["wait", "--approval", &id]).await;
        }
        // Some tools return from a click before its page has come.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        said += &(page + &reply);
    }
    said + &run(&["snapshot"]).await
}
