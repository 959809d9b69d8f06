//! `make soak`: long, bounded runs on loopback. Each fails on the first broken promise, and otherwise prints its figures.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "a broken promise should stop the run")]

mod crowd;
mod kills;
mod neighbours;

#[tokio::main]
async fn main() {
    let only: Vec<String> = std::env::args().skip(1).collect();
    let is_wanted = |part: &str| only.is_empty() || only.iter().any(|word| word == part);
    if is_wanted("crowd") {
        crowd::at_once(50).await;
    }
    if is_wanted("neighbours") {
        neighbours::run().await;
    }
    if is_wanted("row") {
        crowd::in_a_row(1000).await;
    }
    if is_wanted("kills") {
        kills::run(200).await;
    }
}
