//! A session: one throwaway browser behind its own proxy and guard.

mod downloads;
mod idle;
mod pictures;
mod registry;
mod seats;
mod warm;

use std::{
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use chaperone_approvals::Desk;
use chaperone_audit::{Audit, Entry, Kind, Outcome};
use chaperone_browser::{Browser, Errands, Joined, Launched, Listeners, PROXY_USER};
use chaperone_policy::Capability;
use chaperone_proxy::{Fetcher, HELLO_HOST, Lane, Proxy, Tcp};
pub use registry::{SessionOptions, Sessions};
use serde_json::{Value, json};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
pub use warm::WarmPool;

use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::Gateway,
    guard::Guard,
    logins::{Custody, Kept},
    reply::Change,
};

pub struct Session {
    pub id: String,
    /// Chosen by the agent, for a session that is made on first use.
    pub name: Option<String>,
    pub agent: Arc<Agent>,
    pub expires_at: SystemTime,
    pub options: SessionOptions,
    pub kept: Option<Arc<Kept>>,
    pub custody: Custody,
    /// What such a capability left in the pages outlasts a policy that takes it away.
    pub revealing_capability_at_start: Option<Capability>,
    pub browser: Arc<Browser>,
    pub guard: Guard,
    pub audit: Audit,
    pub desk: Arc<Desk>,
    /// Held by whatever is giving the browser input: one command at a time.
    pub turn: tokio::sync::Mutex<()>,
    /// The holds and releases under way. Each records its end before the session is gone.
    pub tasks: TaskTracker,
    pub schedule: idle::Schedule,
    /// What the owner's own navigation did, for the agent's next reply.
    pub owner_changes: parking_lot::Mutex<Vec<Change>>,
    pub this: Weak<Session>,
    proxy: OnceLock<Weak<Proxy<Session, Tcp>>>,
    ending: OnceLock<Failure>,
    /// Someone has closed it, even if its browser had stopped before that.
    is_dismissed: AtomicBool,
    stop: CancellationToken,
    cleaned: CancellationToken,
}

/// How a browser's requests leave.
enum WayOut {
    Proxy(Listeners),
    Errands(Arc<Fetcher>, Errands),
}

const BROWSER_GONE: &str = "browser_gone";

impl Session {
    async fn start(
        gateway: &Gateway,
        agent: Arc<Agent>,
        name: Option<String>,
        options: SessionOptions,
        seat: seats::Seat,
        predecessor: Option<&Session>,
    ) -> Result<Arc<Self>> {
        let kept = gateway.open_kept(&agent, &options).await?.map(Arc::new);
        // A window must be on this machine, and a DevTools client would see a remote browser's other contexts.
        let stays_here = options.headed || agent.settings().policy.grants(Capability::Cdp);
        let (browser, requests, way_out) = match gateway.remote.as_ref().filter(|_| !stays_here) {
            Some((address, fetcher)) => {
                let Joined { browser, requests, errands } = gateway.browsers.launcher().join(address).await?;
                (browser, requests, WayOut::Errands(fetcher.clone(), errands))
            }
            None => {
                let Launched { browser, requests, listeners } = if options.headed {
                    gateway.browsers.launcher().launch_headed().await?
                } else {
                    gateway.browsers.take().await?
                };
                (browser, requests, WayOut::Proxy(listeners))
            }
        };
        let lifetime = gateway.config.browser.session_lifetime;
        let session = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            id: seat.session.clone(),
            name,
            options,
            kept,
            custody: Custody::default(),
            revealing_capability_at_start: agent.settings().policy.revealing_capability(),
            agent,
            expires_at: predecessor.map_or_else(|| SystemTime::now() + lifetime, |it| it.expires_at),
            browser,
            guard: Guard::new(gateway.address.port(), gateway.config.approval_timeout),
            audit: gateway.audit.clone(),
            desk: gateway.desk.clone(),
            turn: Default::default(),
            tasks: TaskTracker::new(),
            schedule: Default::default(),
            owner_changes: Default::default(),
            proxy: OnceLock::new(),
            ending: OnceLock::new(),
            is_dismissed: AtomicBool::new(false),
            stop: CancellationToken::new(),
            cleaned: CancellationToken::new(),
        });
        let unfinished = session.stop.clone().drop_guard();
        session.record(
            Kind::Session,
            Outcome::Started,
            json!({ "name": session.name, "login": session.options.login, "profile": session.options.profile }),
        );
        tokio::spawn(session.clone().live(lifetime, seat));
        tokio::spawn(session.stop.clone().run_until_cancelled_owned(session.clone().screen_requests(requests)));
        tokio::spawn(session.stop.clone().run_until_cancelled_owned(session.clone().take_pictures()));
        tokio::spawn(session.stop.clone().run_until_cancelled_owned(session.clone().read_ahead()));
        match way_out {
            WayOut::Proxy(listeners) => session.start_proxy(gateway, listeners).await?,
            WayOut::Errands(fetcher, errands) => drop(tokio::spawn(
                session.stop.clone().run_until_cancelled_owned(session.clone().run_errands(fetcher, errands)),
            )),
        }
        session.replay_kept().await?;
        unfinished.disarm();
        Ok(session)
    }

    async fn start_proxy(self: &Arc<Self>, gateway: &Gateway, listeners: Listeners) -> Result<()> {
        // Outside a namespace any process can reach the listeners, so the proxy asks for a password.
        let password = (!gateway.browsers.launcher().uses_namespace()).then(|| crate::random_hex(16));
        let credentials = password.as_ref().map(|password| format!("{PROXY_USER}:{password}").into());
        let proxy = Proxy::new(self.clone(), gateway.dialer.clone(), credentials, self.stop.clone());
        let _ = self.proxy.set(Arc::downgrade(&proxy));
        let serving = proxy
            .serve(listeners.secure, Lane::Secure)
            .and_then(|()| proxy.serve(listeners.plain_and_sockets, Lane::PlainAndSockets));
        serving.map_err(|error| Failure::failed("browser_unavailable", format!("the proxy did not start: {error}")))?;
        if let Some(password) = password {
            self.browser.present_proxy_password(password.into(), HELLO_HOST).await?;
        }
        Ok(())
    }

    /// Cuts the network at once, and has everything else removed. The first reason stands.
    pub fn end(&self, why: Failure) {
        let _ = self.ending.set(why);
        self.stop.cancel();
    }

    /// Ends the session as a crash would, but with nothing sent on the way out.
    pub fn lose_browser(&self) {
        self.end(Failure::failed(BROWSER_GONE, "the session has ended: its browser stopped"));
    }

    /// Ends the session, and returns once nothing is left of it.
    pub async fn close(&self, why: &str) {
        self.is_dismissed.store(true, Ordering::SeqCst);
        self.end(Failure::failed("session_ended", format!("the session has ended: {why}")));
        self.gone().await;
    }

    /// Resolves once the session has ended, its holds have their outcomes, and nothing is left of it.
    pub async fn gone(&self) {
        self.cleaned.cancelled().await;
    }

    /// New requests meet the agent's current policy by themselves. This applies it to what is already open.
    pub fn policy_changed(&self) {
        let policy = &self.agent.settings().policy;
        if self.custody.holds_owners_secrets() && policy.revealing_capability().is_some() {
            let why =
                "the session has ended: it holds the owner's secrets, and the agent's new capabilities could read them";
            self.end(Failure::refused("capability_conflict", "capabilities", why));
        }
        if !policy.grants(Capability::Routes) {
            self.guard.remove_routes(None);
        }
        self.proxy.get().and_then(Weak::upgrade).inspect(|proxy| proxy.recheck());
    }

    pub fn has_ended(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Resolves to the reason once the session has ended.
    pub async fn ended(&self) -> Failure {
        self.stop.cancelled().await;
        self.ending.get_or_init(|| Failure::failed("session_ended", "the session did not start")).clone()
    }

    pub fn record(&self, kind: Kind, outcome: Outcome, detail: Value) {
        self.record_under(None, kind, outcome, detail);
    }

    /// Records something that an approval led to.
    pub fn record_under(&self, approval: Option<&str>, kind: Kind, outcome: Outcome, detail: Value) {
        // Where the owner goes, and what they send, is their own business.
        if kind == Kind::Request && self.custody.owner_drives() {
            return;
        }
        self.audit.record(Entry {
            agent: Some(self.agent.name.to_string()),
            session: Some(self.id.clone()),
            approval: approval.map(str::to_owned),
            kind,
            outcome,
            detail: self.browser.redactor().all(detail),
        });
    }

    async fn live(self: Arc<Self>, lifetime: Duration, seat: seats::Seat) {
        tokio::select! {
            () = self.stop.cancelled() => {}
            why = self.login_expired() => self.end(why),
            () = self.browser.stopped() => self.lose_browser(),
            () = tokio::time::sleep(self.expires_at.duration_since(SystemTime::now()).unwrap_or_default()) => {
                let lifetime = humantime::format_duration(lifetime);
                self.end(Failure::failed("session_expired", format!("the session has ended: it reached `browser.session_lifetime` ({lifetime})")));
            }
        }
        tokio::join!(self.save_all_kept(), self.keep_last_downloads());
        self.browser.stop().await;
        seat.give_back().await;
        self.tasks.close();
        self.tasks.wait().await;
        let why = self.ended().await;
        self.record(Kind::Session, Outcome::Ended, json!({ "code": why.code, "reason": why.message }));
        self.cleaned.cancel();
    }
}
