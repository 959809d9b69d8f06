//! The DevTools connection, and the picture of the browser that its events keep up to date.

pub(crate) mod connection;
pub(crate) mod events;
pub(crate) mod guest;
mod network;
pub(crate) mod pipe;
pub(crate) mod socket;
pub(crate) mod state;
mod targets;
pub(crate) mod tracker;
