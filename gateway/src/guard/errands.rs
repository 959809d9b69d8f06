//! Makes a remote browser's released requests, through the one dialer.

use std::sync::Arc;

use chaperone_audit::{Kind, Outcome};
use chaperone_browser::{Errand, Errands};
use chaperone_proxy::{DialError, Fetcher};
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::{failure::Failure, reply::ChangeKind, session::Session};

const MOST_AT_ONCE: usize = 64;

impl Session {
    pub async fn run_errands(self: Arc<Self>, fetcher: Arc<Fetcher>, mut errands: Errands) {
        let errands = stream::poll_fn(|context| errands.poll_recv(context));
        errands.for_each_concurrent(MOST_AT_ONCE, |errand| self.run_errand(&fetcher, errand)).await;
    }

    async fn run_errand(&self, fetcher: &Fetcher, mut errand: Errand) {
        let Some(request) = errand.request.take() else {
            return self.tell_unsent("a request was not sent: a remote browser cannot send files or streams".into());
        };
        let host = request.uri().host().unwrap_or_default().to_owned();
        match fetcher.fetch(self, request).await {
            Ok(response) => errand.answer(&response),
            Err(error) => {
                // The dialer has told of its own.
                if !error.is::<DialError>() {
                    self.tell_unsent(format!("a request to {host} failed: {error}"));
                }
                errand.fail();
            }
        }
    }

    fn tell_unsent(&self, reason: String) {
        if self.guard.is_first_time(reason.clone()) {
            self.record(Kind::Connection, Outcome::Failed, json!({ "reason": reason }));
        }
        self.guard.tell_refusal(ChangeKind::BlockedHost, Failure::failed("unreachable", reason), false);
    }
}
