//! `make bench`: Chaperone, with guard and audit on, beside its peers. One run, one Chromium build, loopback only.
//!
//! Contenders take turns within each round, every result is checked, and the figures are medians.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "a run that goes wrong has no figures")]

mod commands;
mod contender;
mod footprint;
mod loading;
mod pages;
mod playwright;
mod scaling;
mod table;
mod tokens;
mod tunnel;
mod works;

#[tokio::main]
async fn main() {
    // After `commands`, further words pick its rows.
    let only: Vec<String> = std::env::args().skip(1).collect();
    let rows: Vec<String> = only.iter().skip_while(|word| *word != "commands").skip(1).cloned().collect();
    let is_wanted = |part: &str| only.is_empty() || only.iter().any(|word| word == part);
    let pages = pages::Pages::serve().await;
    if is_wanted("commands") {
        commands::run(&pages, &rows).await;
    }
    if is_wanted("tokens") {
        tokens::run(&pages).await;
    }
    if is_wanted("footprint") {
        footprint::run(&pages).await;
    }
    if is_wanted("loading") {
        loading::run(&pages).await;
    }
    if is_wanted("scaling") {
        scaling::run(&pages).await;
    }
    if is_wanted("playwright") {
        playwright::run(&pages).await;
    }
    if is_wanted("tunnel") {
        tunnel::run().await;
    }
}
