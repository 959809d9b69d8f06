//! Keeps one channel's messages in step with the desk. It works from what is stored rather than from events, so an
//! outage, a missed event or a restart loses nothing.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use chaperone_audit::{Entry, Kind, Outcome, timestamp};
use chaperone_policy::secrets::Redactor;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{
    ChatError, Wiring,
    backoff::Backoff,
    channel::{Channel, Screenshot},
    copies::{MessageCopy, Stage},
    error::Result,
    health::Health,
    notice::Notice,
};
use crate::{Approval, State};

pub(super) struct Courier {
    channel: Arc<Channel>,
    wiring: Arc<Wiring>,
    health: Health,
    backoff: Backoff,
}

/// How often to look unprompted, for a hold that reloaded settings have sent this way.
const IDLE_ROUND: Duration = Duration::from_secs(15);
/// After this many failed rounds, a prompt goes without its screenshot rather than not at all.
const ROUNDS_FOR_SCREENSHOT: u32 = 4;
/// How long past its approval's deadline a failing update is still tried again.
const UPDATE_PATIENCE: Duration = Duration::from_secs(7 * 86_400);

impl Courier {
    pub fn new(channel: Arc<Channel>, wiring: Arc<Wiring>) -> Self {
        let health = Health::new(&channel, "sending", &wiring.audit);
        Self { channel, wiring, health, backoff: Backoff::default() }
    }

    pub async fn run(mut self) {
        loop {
            // Subscribed first, so that a change during the round starts another.
            let mut changes = self.wiring.desk.subscribe();
            let wait = match self.round().await {
                Ok(()) => {
                    self.backoff = Backoff::default();
                    IDLE_ROUND
                }
                Err(error) => {
                    self.health.failed(&error);
                    sleep(error.demanded_wait().unwrap_or_default()).await;
                    self.backoff.next_wait()
                }
            };
            let _ = timeout(wait, changes.recv()).await;
        }
    }

    async fn round(&self) -> Result<()> {
        let (copies, name) = (self.wiring.copies(), &*self.channel.name);
        let known = copies.open(name).await?;
        for approval in self.wiring.desk.list(Some(State::Pending)).await? {
            if self.wiring.routes(&approval, &self.channel) && known.iter().all(|copy| copy.approval != approval.id) {
                copies.add(&approval.id, name).await?;
            }
        }
        let (mut result, mut has_sent) = (Ok(()), false);
        for copy in copies.open(name).await? {
            match self.bring_up_to_date(copy).await {
                Ok(sent) => has_sent |= sent,
                Err(error @ (ChatError::Unreachable(_) | ChatError::RateLimited(_) | ChatError::Token { .. })) => {
                    return Err(error);
                }
                // One message that fails must not hold up the others.
                Err(error) => result = Err(error),
            }
        }
        if has_sent && result.is_ok() {
            self.health.works();
        }
        result
    }

    /// Returns whether there was anything to send.
    async fn bring_up_to_date(&self, mut copy: MessageCopy) -> Result<bool> {
        let approval = self.wiring.desk.get(&copy.approval).await?;
        let mut notice = Notice::new(approval, &copy.handle, self.wiring.public_url.as_ref());
        let stage = Stage::of(&notice.approval);
        let (reached, result) = match &copy.posted {
            Some(_) if stage == copy.stage => return Ok(false),
            Some(posted) => match self.channel.service.update(&notice, posted).await {
                Ok(()) => (stage, Ok(true)),
                Err(error) if is_hopeless(&error, &notice.approval) => (Stage::Closed, Err(error)),
                Err(error) => return Err(error),
            },
            None if stage != Stage::Asked => (Stage::Closed, Ok(false)),
            None if !self.wiring.routes(&notice.approval, &self.channel) => return Ok(false),
            None => {
                copy.posted = Some(self.post(&mut notice, &mut copy).await?);
                (stage, Ok(true))
            }
        };
        self.wiring.copies().save(&MessageCopy { stage: reached, ..copy }).await?;
        // Only now, so that a prompt on record is one that a later gateway can find.
        if reached == Stage::Asked {
            self.record_sent(notice.approval);
        }
        result
    }

    async fn post(&self, notice: &mut Notice, copy: &mut MessageCopy) -> Result<Value> {
        if !notice.approval.has_screenshot {
            return self.channel.service.post(notice, None).await;
        }
        let is_overdue = self.backoff.failures >= ROUNDS_FOR_SCREENSHOT;
        match self.post_with_screenshot(notice, copy).await {
            Err(error) if error.is_refusal() || (is_overdue && error.demanded_wait().is_none()) => {
                notice.lacks_screenshot = true;
                let posted = self.channel.service.post(notice, None).await?;
                tracing::warn!(channel = %self.channel.name, "a prompt went without its screenshot: {error}");
                Ok(posted)
            }
            posted => posted,
        }
    }

    fn record_sent(&self, Approval { id, agent, session, .. }: Approval) {
        self.wiring.audit.record(Entry {
            agent: Some(agent),
            session: Some(session),
            approval: Some(id),
            kind: Kind::Gateway,
            outcome: Outcome::Done,
            detail: Redactor::default().all(json!({ "channel": *self.channel.name, "job": "sending the prompt" })),
        });
    }

    async fn post_with_screenshot(&self, notice: &Notice, copy: &mut MessageCopy) -> Result<Value> {
        let png = self.wiring.desk.screenshot(&copy.approval).await?;
        if copy.upload.is_none()
            && let Some(upload) = self.channel.service.upload(&png).await?
        {
            copy.upload = Some(upload);
            self.wiring.copies().save(copy).await?;
        }
        self.channel.service.post(notice, Some(&Screenshot { png, upload: copy.upload.clone() })).await
    }
}

/// A message that was deleted, say, can never be updated.
fn is_hopeless(error: &ChatError, approval: &Approval) -> bool {
    let is_old = approval.expires_at < timestamp(SystemTime::now() - UPDATE_PATIENCE);
    matches!(error, ChatError::Rejected(_)) || (is_old && error.demanded_wait().is_none())
}
