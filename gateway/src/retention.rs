//! Applies `trace_retention`.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use crate::gateway::Gateway;

const INTERVAL: Duration = Duration::from_secs(60 * 60);

pub async fn enforce(gateway: Arc<Gateway>) {
    let Some(retention) = gateway.config.trace_retention else { return };
    loop {
        if let Err(error) = gateway.audit.expire(cutoff(retention)).await {
            tracing::error!("old events are being kept: {error}");
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// What is older than this has expired.
pub fn cutoff(retention: Duration) -> SystemTime {
    SystemTime::now().checked_sub(retention).unwrap_or(SystemTime::UNIX_EPOCH).max(SystemTime::UNIX_EPOCH)
}
