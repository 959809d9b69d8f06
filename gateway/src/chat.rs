//! Connects the desk to the owner's chat channels.

use std::sync::Arc;

use axum::Router;

use crate::gateway::Gateway;

/// Starts the channels, and returns the routes that they need.
pub fn start(_gateway: &Arc<Gateway>) -> anyhow::Result<Router<Arc<Gateway>>> {
    Ok(Router::new())
}
