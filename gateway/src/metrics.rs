//! This node's figures for Prometheus. Any token may read them, so none names an agent, a session or a site.

use std::{
    fmt,
    sync::{Arc, atomic::AtomicBool, atomic::Ordering},
};

use chaperone_audit::{Audit, Entry, Kind};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::ConstGauge,
        histogram::{Histogram, exponential_buckets},
        info::Info,
    },
    registry::Registry,
};
use serde_json::Value;

use crate::{VERSION, gateway::Gateway};

pub struct Metrics {
    /// Counted from the trace, so that the two cannot disagree.
    events: Family<[(&'static str, String); 2], Counter>,
    command_time: Histogram,
    forwarded: Family<[(&'static str, &'static str); 1], Counter>,
    pub has_chat: AtomicBool,
}

impl Metrics {
    pub fn watching(audit: &Audit) -> Arc<Self> {
        let metrics = Arc::new(Self {
            events: Family::default(),
            command_time: Histogram::new(exponential_buckets(0.004, 2.0, 15)),
            forwarded: Family::default(),
            has_chat: false.into(),
        });
        let observer = metrics.clone();
        audit.observe(move |entry| observer.count(entry));
        metrics
    }

    pub fn count_forwarded(&self, was_answered: bool) {
        self.forwarded.get_or_create(&[("outcome", if was_answered { "answered" } else { "failed" })]).inc();
    }

    fn count(&self, Entry { kind, outcome, detail, .. }: &Entry) {
        self.events.get_or_create(&[("kind", kind.to_string()), ("outcome", outcome.to_string())]).inc();
        if let Some(milliseconds) = detail.get("duration_ms").and_then(Value::as_f64).filter(|_| *kind == Kind::Command)
        {
            self.command_time.observe(milliseconds / 1000.0);
        }
    }
}

impl Gateway {
    /// In the OpenMetrics text format.
    pub fn metrics_text(&self) -> Result<String, fmt::Error> {
        let (Metrics { events, command_time, forwarded, has_chat }, mut all) =
            (&*self.metrics, Registry::with_prefix("chaperone"));
        all.register("build", "The program", Info::new([("version", VERSION)]));
        all.register("events", "Events that this node has recorded", events.clone());
        all.register("command_duration_seconds", "How long commands took", command_time.clone());
        all.register("forwarded_requests", "Requests passed on to another node", forwarded.clone());
        for (name, help, value) in [
            ("sessions", "Sessions that are running", self.sessions.live().len()),
            ("max_sessions", "The setting browser.max_sessions", self.config.browser.max_sessions),
            ("pending_approvals", "Holds on this node that wait for the owner", self.desk.waiting()),
            (
                "nodes",
                "Nodes that are alive, this one included",
                self.cluster.as_ref().map_or(0, |it| it.peers().len()) + 1,
            ),
            ("ready", "1 unless this node is stopping or has lost its database", self.check_ready().is_ok().into()),
            ("browser_ready", "0 while browsers do not start", (!self.browsers.launcher().last_launch_failed()).into()),
            ("agents_stopped", "1 while the stop switch is on", self.stop_switch.is_on().into()),
            ("chat_connected", "1 on the node that has the chat channels", has_chat.load(Ordering::Relaxed).into()),
        ] {
            all.register(name, help, ConstGauge::new(i64::try_from(value).unwrap_or(i64::MAX)));
        }
        let mut text = String::new();
        encode(&mut text, &all).map(|()| text)
    }
}
