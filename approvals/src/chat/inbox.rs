//! Judges every click from every channel, in the order in which they came.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chaperone_audit::{AuditError, Entry, Kind, Outcome};
use chaperone_policy::{one_line, secrets::Redactor, shorten};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::{Channels, Refusal, Wiring, button::Button, channel::Channel, health::Health};
use crate::{Approval, DeskError};

pub(super) struct Click {
    /// The user's id, as the service vouches for it.
    pub user: String,
    /// Chosen by the user, so it is shown and never trusted.
    pub user_name: Option<String>,
    pub button: String,
    pub reason: Option<String>,
}

/// Where one bot's connection puts its clicks.
pub(super) struct Inbox {
    clerk: Clerk,
    channel: Arc<Channel>,
    pub health: Health,
}

impl Inbox {
    /// Queues the click at once. The future gives what to tell the user if it was refused, and may be dropped.
    pub fn submit(&self, click: Click) -> impl Future<Output = Option<String>> + use<> {
        let verdict = self.clerk.submit(self.channel.clone(), click);
        async { verdict.await.err().map(|refusal| format!("Nothing was decided: {refusal}.")) }
    }
}

#[derive(Clone)]
pub(super) struct Clerk {
    queue: mpsc::UnboundedSender<(Arc<Channel>, Click, oneshot::Sender<Verdict>)>,
    wiring: Arc<Wiring>,
    unread: Arc<Mutex<Quota>>,
}

type Verdict = Result<Approval, Refusal>;

impl Clerk {
    pub fn start(channels: Channels, wiring: Arc<Wiring>) -> Self {
        let (queue, mut clicks) = mpsc::unbounded_channel();
        let quota = Quota { began: Instant::now(), used: 0, skipped: 0 };
        let clerk = Self { queue, wiring: wiring.clone(), unread: Arc::new(Mutex::new(quota)) };
        tokio::spawn(async move {
            while let Some((through, click, verdict)) = clicks.recv().await {
                // Nobody may be waiting.
                let _ = verdict.send(judge(&wiring, &channels, &through, click).await);
            }
        });
        clerk
    }

    pub fn inbox(&self, channel: &Arc<Channel>, health: Health) -> Inbox {
        Inbox { clerk: self.clone(), channel: channel.clone(), health }
    }

    pub fn submit(&self, through: Arc<Channel>, click: Click) -> impl Future<Output = Verdict> + use<> {
        let (sender, verdict) = oneshot::channel();
        let _ = self.queue.send((through, click, sender));
        async { verdict.await.unwrap_or_else(|_| Err(DeskError::from(AuditError::Unwritable).into())) }
    }

    /// Records a request that did not amount to a click.
    pub fn record_unread(&self, channel: &str, refusal: &Refusal) {
        if let Some(skipped) = self.unread.lock().take() {
            let detail =
                json!({ "channel": brief(channel), "reason": brief(&refusal.to_string()), "skipped": skipped });
            record_refusal(&self.wiring, None, detail);
        }
    }
}

/// Anyone can send an unsigned request, and must not be able to fill the disk with the record of it.
struct Quota {
    began: Instant,
    used: u32,
    skipped: u64,
}

impl Quota {
    const A_MINUTE: u32 = 30;

    /// If there is room for a record, how many were skipped since the last one.
    fn take(&mut self) -> Option<u64> {
        if self.began.elapsed() >= Duration::from_secs(60) {
            (self.began, self.used) = (Instant::now(), 0);
        }
        if self.used == Self::A_MINUTE {
            self.skipped += 1;
            return None;
        }
        self.used += 1;
        Some(std::mem::take(&mut self.skipped))
    }
}

async fn judge(wiring: &Wiring, channels: &Channels, through: &Channel, click: Click) -> Verdict {
    let refuse = |channel: &Channel, approval: Option<&Approval>, refusal: Refusal| {
        let verb = Button::parse(&click.button).map(|button| button.verb.to_string());
        let (by, reason) = (who(&click, channel), refusal.to_string());
        record_refusal(wiring, approval, json!({ "channel": *channel.name, "by": by, "verb": verb, "reason": reason }));
        refusal
    };
    let (button, channel, approval) =
        look_up(wiring, channels, through, &click.button).await.map_err(|refusal| refuse(through, None, refusal))?;
    let verdict = if !channel.deciders.contains(&click.user) {
        Err(Refusal::Stranger)
    } else if !wiring.routes(&approval, channel) {
        Err(Refusal::NotRouted)
    } else {
        let answer = button.answer(click.reason.clone());
        wiring.desk.decide(&approval.id, answer, &who(&click, channel)).await.map_err(Refusal::from)
    };
    verdict.map_err(|refusal| refuse(channel, Some(&approval), refusal))
}

async fn look_up<'a>(
    wiring: &Wiring,
    channels: &'a Channels,
    through: &Channel,
    value: &'a str,
) -> Result<(Button<'a>, &'a Channel, Approval), Refusal> {
    let button = Button::parse(value).ok_or(Refusal::UnknownButton)?;
    let copy = wiring.copies().get(button.handle).await.map_err(DeskError::from)?.ok_or(Refusal::UnknownButton)?;
    // A user's id means something only to the service that vouched for it.
    let channel = channels.get(copy.channel.as_str()).filter(|channel| channel.bot == through.bot);
    Ok((button, channel.ok_or(Refusal::UnknownButton)?, wiring.desk.get(&copy.approval).await?))
}

/// The id comes first, where no chosen name can pass for it.
fn who(click: &Click, channel: &Channel) -> String {
    let name = click.user_name.as_ref().map(|name| format!(" ({})", shorten(&one_line(name), 32)));
    format!("{} user {}{} in {}", channel.service_name, brief(&click.user), name.unwrap_or_default(), channel.name)
}

fn brief(text: &str) -> String {
    shorten(&one_line(text), 100)
}

fn record_refusal(wiring: &Wiring, approval: Option<&Approval>, detail: Value) {
    wiring.audit.record(Entry {
        agent: approval.map(|approval| approval.agent.clone()),
        session: approval.map(|approval| approval.session.clone()),
        approval: approval.map(|approval| approval.id.clone()),
        kind: Kind::Approval,
        outcome: Outcome::Refused,
        detail: Redactor::default().all(detail),
    });
}
