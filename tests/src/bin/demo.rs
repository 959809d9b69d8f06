//! `make demo`: a scripted agent buys a kettle from a real shop on loopback, and you are its owner.

use std::{io::IsTerminal, process::Stdio};

use chaperone_tests::{
    Setup,
    app::App,
    mcp::Mcp,
    process::Running,
    shop::{self, Shopper},
};

#[tokio::main]
async fn main() {
    if !std::io::stdin().is_terminal() {
        eprintln!("The demo asks you questions, so run it at a terminal.");
        std::process::exit(2);
    }
    println!("Starting a django-oscar shop. The first time, this installs it with pip.");
    let shop = App::start("oscar").await;
    let gateway = Setup { isolation: "auto", ..Setup::USUAL }.gateway(shop::policy(&shop)).await;
    println!(
        "The shop is at {}. An agent will now search it for a kettle and check out, through MCP.\n\
         Searching and filling the cart need nobody's approval. You are asked about the rest.\n",
        shop.url("/")
    );
    let owner = Running::spawn(gateway.command(&["approvals", "watch"]).stdin(Stdio::inherit()));
    let shopper = Shopper { mcp: &Mcp::over_stdio(&gateway).await, shop: &shop };
    let purchase = async {
        let button = shopper.reach_preview().await?;
        pause().await;
        let refusal = shopper.place_order(&button, "2.49").await.err().unwrap_or_default();
        println!("The agent claims that the total is 2.49. You are not even asked:\n{refusal}\n");
        println!("Now it claims 24.99. So far the shop has {}\n", shop.count());
        shopper.place_order(&button, "24.99").await
    };
    let result = tokio::select! {
        result = purchase => result,
        _ = tokio::signal::ctrl_c() => Err("interrupted".into()),
    };
    pause().await;
    drop(owner);
    match result {
        Ok(page) => {
            println!("The agent was given the confirmation:\n{}", page.lines().take(12).collect::<Vec<_>>().join("\n"))
        }
        Err(reply) => println!("The agent was stopped:\n{reply}"),
    }
    println!("\nThe shop has {}", shop.count());
}

/// Lets the owner's side finish what it is printing.
async fn pause() {
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
}
