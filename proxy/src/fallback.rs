//! Tries a name's addresses in turn, without waiting out one that hangs (RFC 8305).

use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::time::timeout;

const HEAD_START: Duration = Duration::from_millis(250);
const MOST_ATTEMPTS: usize = 8;

/// The first attempt to succeed, the last failure, or `None` if there was nothing to try. The others are dropped unused.
pub(crate) async fn first_to_connect<T, E>(
    attempts: impl IntoIterator<Item = impl Future<Output = Result<T, E>>>,
) -> Option<Result<T, E>> {
    let (mut waiting, mut running) = (attempts.into_iter().take(MOST_ATTEMPTS), FuturesUnordered::new());
    let mut failure = None;
    loop {
        running.extend(waiting.next());
        match timeout(HEAD_START, running.next()).await {
            Ok(Some(Ok(connected))) => return Some(Ok(connected)),
            Ok(Some(failed)) => failure = Some(failed),
            Ok(None) => return failure,
            Err(_) => {}
        }
    }
}
