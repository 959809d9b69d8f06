//! Says when a channel stops working and when it is back, once each time.

use chaperone_audit::{Audit, Entry, Kind, Outcome};
use chaperone_policy::secrets::Redactor;
use parking_lot::Mutex;
use serde_json::json;

use super::{ChatError, channel::Channel};

pub(super) struct Health {
    channel: String,
    job: &'static str,
    audit: Audit,
    fault: Mutex<Option<String>>,
}

impl Health {
    pub fn new(channel: &Channel, job: &'static str, audit: &Audit) -> Self {
        Self { channel: channel.name.to_string(), job, audit: audit.clone(), fault: Mutex::default() }
    }

    pub fn failed(&self, error: &ChatError) {
        let fault = error.to_string();
        if self.fault.lock().replace(fault.clone()).as_ref() != Some(&fault) {
            tracing::warn!(channel = self.channel, "{} failed: {fault}", self.job);
            self.record(Outcome::Failed, Some(fault));
        }
    }

    pub fn works(&self) {
        if self.fault.lock().take().is_some() {
            tracing::info!(channel = self.channel, "{} works again", self.job);
            self.record(Outcome::Done, None);
        }
    }

    fn record(&self, outcome: Outcome, reason: Option<String>) {
        let detail = Redactor::default().all(json!({ "channel": self.channel, "job": self.job, "reason": reason }));
        self.audit.record(Entry { agent: None, session: None, approval: None, kind: Kind::Gateway, outcome, detail });
    }
}
