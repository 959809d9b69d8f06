//! Approvals in chat. For each channel a courier keeps its messages in step with the desk, and one inbox judges the
//! clicks from all of them. A service only words requests and reads replies.

mod api;
mod backoff;
mod button;
mod channel;
mod copies;
mod courier;
mod error;
mod health;
mod inbox;
mod layout;
mod notice;
mod services;
mod signature;
mod socket;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use chaperone_audit::{Audit, Database};
use chaperone_config::chat::{self as settings, ChannelName};
pub use error::{ChatError, Refusal, StartError};
use reqwest::header::HeaderMap;
use tokio::task::JoinSet;
use url::Url;

use self::{
    backoff::Backoff,
    channel::Channel,
    copies::Copies,
    courier::Courier,
    health::Health,
    inbox::{Clerk, Inbox},
};
use crate::{Approval, Desk};

/// The configured channels.
pub struct Chat {
    channels: Channels,
    clerk: Clerk,
    wiring: Arc<Wiring>,
}

/// What the channels need from the gateway.
pub struct Wiring {
    pub desk: Arc<Desk>,
    pub database: Database,
    pub audit: Audit,
    pub public_url: Option<Url>,
    pub channels_of: Routing,
}

/// The channels of the agent with this name. Asked at each delivery and each click, since settings can be reloaded.
pub type Routing = Box<dyn Fn(&str) -> Vec<ChannelName> + Send + Sync>;

type Channels = BTreeMap<ChannelName, Arc<Channel>>;

impl Chat {
    /// Fails only on bad settings. It takes signed decisions from now on, and sends nothing until it is connected.
    pub fn new(settings: &BTreeMap<ChannelName, settings::Channel>, wiring: Wiring) -> Result<Self, StartError> {
        let mut channels = Channels::new();
        for (name, settings) in settings {
            channels.insert(name.clone(), Arc::new(Channel::new(name, settings)?));
        }
        let wiring = Arc::new(wiring);
        let clerk = Clerk::start(channels.clone(), wiring.clone());
        Ok(Self { channels, clerk, wiring })
    }

    /// Sends prompts and listens for clicks, until the result is dropped. A service that is down is tried until it is back.
    pub fn connect(&self) -> JoinSet<()> {
        let (mut tasks, mut bots) = (JoinSet::new(), HashSet::new());
        for channel in self.channels.values() {
            tasks.spawn(Courier::new(channel.clone(), self.wiring.clone()).run());
            // A service gives each click to only one of a bot's connections, so its channels share one.
            if bots.insert(channel.bot) {
                let health = Health::new(channel, "receiving clicks", &self.wiring.audit);
                tasks.spawn(keep_listening(channel.clone(), self.clerk.inbox(channel, health)));
            }
        }
        tasks
    }

    /// Takes a signed decision from the receiver of the webhook `channel`.
    pub async fn receive(&self, channel: &str, headers: &HeaderMap, body: &[u8]) -> Result<Approval, Refusal> {
        let read = |channel: &Arc<Channel>| Ok((channel.clone(), channel.service.receive(headers, body)?));
        match self.channels.get(channel).ok_or(Refusal::Forged).and_then(read) {
            Ok((channel, click)) => self.clerk.submit(channel, click).await,
            Err(refusal) => {
                self.clerk.record_unread(channel, &refusal);
                Err(refusal)
            }
        }
    }
}

/// Tries a channel's set-up against its service, and says what it found. It takes no click from a running gateway.
pub async fn check(name: &ChannelName, settings: &settings::Channel) -> Result<String, StartError> {
    let channel = Channel::new(name, settings)?;
    Ok(channel.service.check(&channel.deciders).await?)
}

impl Wiring {
    fn copies(&self) -> Copies<'_> {
        Copies(&self.database.pool)
    }

    fn routes(&self, approval: &Approval, channel: &Channel) -> bool {
        (self.channels_of)(&approval.agent).contains(&channel.name)
    }
}

/// A connection that lasted this long was sound, so the next failure is a new one.
const STEADY: Duration = Duration::from_secs(30);

async fn keep_listening(channel: Arc<Channel>, inbox: Inbox) {
    let mut backoff = Backoff::default();
    loop {
        let began = Instant::now();
        let ended = channel.service.listen(&inbox).await.err();
        if began.elapsed() >= STEADY {
            backoff = Backoff::default();
        }
        ended.iter().for_each(|error| inbox.health.failed(error));
        let demanded = ended.and_then(|error| error.demanded_wait()).unwrap_or_default();
        tokio::time::sleep(demanded + backoff.next_wait()).await;
    }
}
