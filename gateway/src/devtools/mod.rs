//! A session's DevTools address, through which other tools drive its browser behind the same guard.

mod address;
mod relay;

pub use address::{Address, Addresses};
