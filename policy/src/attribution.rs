//! Ties a request to the agent input that caused it.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::gate::Reading;

/// A request this soon after an activation is its direct effect. Real applications start theirs within 30 ms.
pub const DIRECT: Duration = Duration::from_millis(250);
/// A request this soon after any input is still attributed to it.
pub const LATE: Duration = Duration::from_secs(3);
/// How long an activation that has sent nothing yet might still send something.
const DORMANT: Duration = Duration::from_secs(15);

/// The control that an activation landed on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Control {
    pub role: String,
    pub name: String,
    /// Where it leads: its link, or the action of the form that it submits.
    pub destination: Option<String>,
    /// Whether it submits a search box.
    pub searches: bool,
    /// Whether it only opens, closes or selects something, as a menu button or a tab does.
    pub toggles: bool,
    /// Whether its text is a piece of a secret, which redaction would not know by itself.
    pub holds_piece: bool,
}

const NAVIGATION: &str = "navigation";

impl Control {
    /// For replies and prompts. The gate reads the real name.
    pub fn shown_name(&self) -> &str {
        if self.holds_piece { "•" } else { &self.name }
    }

    /// Whether this stands for an [`Input::Navigation`] and not for something on a page.
    pub fn is_navigation(&self) -> bool {
        self.role == NAVIGATION
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    /// A click, a key that activates, a choice, a drop, an upload or an accepted dialog.
    Activation(Control),
    /// Typing, focus, hovering or scrolling.
    Gentle,
    /// `open`, `back`, `forward`, `reload` or closing a tab. What the old page sends on its way out is tied to this.
    Navigation,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Cause {
    Activation(Activation),
    Gentle,
    /// The page has had no input since it loaded.
    Untouched,
    /// The page has had input, but none lately.
    Timer,
}

impl Cause {
    pub fn into_activation(self) -> Option<Activation> {
        if let Self::Activation(activation) = self { Some(activation) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Activation {
    /// Unique in the session.
    pub id: u64,
    pub control: Control,
    pub is_direct: bool,
    /// A request of its own has been seen already.
    pub has_sent: bool,
    /// An earlier activation has sent nothing yet, so the request may be its late effect.
    pub is_contested: bool,
    /// The agent typed just before, so leaving the field may set off an autosave.
    pub follows_typing: bool,
}

/// The recent inputs of one session. The caller supplies the time.
#[derive(Debug, Default)]
pub struct History {
    count: u64,
    activations: Vec<Recorded>,
    last_gentle: Option<Instant>,
}

#[derive(Debug)]
struct Recorded {
    id: u64,
    control: Control,
    at: Instant,
    has_sent: bool,
    is_being_delivered: bool,
}

impl History {
    pub fn record(&mut self, input: Input, now: Instant) {
        self.activations.retain(|earlier| earlier.age(now) < DORMANT);
        match input {
            Input::Activation(control) => self.activate(control, now),
            Input::Navigation => self.activate(Control { role: NAVIGATION.into(), ..Control::default() }, now),
            Input::Gentle => self.last_gentle = Some(now),
        }
    }

    /// The id of the latest activation.
    pub fn latest(&self) -> u64 {
        self.count
    }

    fn activate(&mut self, control: Control, at: Instant) {
        self.count += 1;
        self.activations.push(Recorded { id: self.count, control, at, has_sent: false, is_being_delivered: false });
    }

    /// Stops an activation's clock. A busy page takes its time over a click, and what it sends meanwhile is the click's.
    pub fn begin_delivery(&mut self, id: u64) {
        self.amend(id, |it| it.is_being_delivered = true);
    }

    pub fn end_delivery(&mut self, id: u64, now: Instant) {
        self.amend(id, |it| (it.is_being_delivered, it.at) = (false, now));
    }

    /// Notes that an activation's request has been seen.
    pub fn explain(&mut self, id: u64) {
        self.amend(id, |it| it.has_sent = true);
    }

    /// The control of the latest activation.
    pub fn last_control(&self) -> Option<&Control> {
        self.activations.last().map(|it| &it.control)
    }

    /// The control of the latest activation, if that came after `since`.
    pub fn activated_since(&self, since: Instant) -> Option<&Control> {
        self.activations.last().filter(|it| it.at >= since).map(|it| &it.control)
    }

    /// The cause of a request from a page that the agent has touched.
    pub fn cause(&self, now: Instant) -> Cause {
        self.cause_among(&self.activations, now)
    }

    /// As [`Self::cause`], for what outlives a page: navigating must not wipe out the click that came just before.
    pub fn cause_on_page(&self, now: Instant) -> Cause {
        let last = self.activations.iter().rposition(|it| !it.control.is_navigation());
        self.cause_among(last.and_then(|last| self.activations.get(..=last)).unwrap_or_default(), now)
    }

    /// Whether a recent activation has sent nothing yet, not even for a page.
    pub fn awaits_effect(&self, now: Instant) -> bool {
        self.activations.iter().any(|it| !it.has_sent && !it.control.is_navigation() && it.age(now) < LATE)
    }

    fn amend(&mut self, id: u64, change: impl FnMut(&mut Recorded)) {
        self.activations.iter_mut().filter(|it| it.id == id).for_each(change);
    }

    fn cause_among(&self, activations: &[Recorded], now: Instant) -> Cause {
        let typed = self.last_gentle.filter(|at| now - *at < LATE);
        let Some((last, earlier)) = activations.split_last().filter(|(last, _)| last.age(now) < LATE) else {
            return if typed.is_some() { Cause::Gentle } else { Cause::Timer };
        };
        if typed.is_some_and(|at| at > last.at) && (last.has_sent || last.control.toggles) && last.age(now) >= DIRECT {
            return Cause::Gentle;
        }
        let may_send_late = |it: &Recorded| {
            !it.has_sent
                && it.control.role == "button"
                && !it.control.toggles
                && it.control.reading() != Reading::Ordinary
        };
        Cause::Activation(Activation {
            id: last.id,
            control: last.control.clone(),
            has_sent: last.has_sent,
            is_direct: last.age(now) < DIRECT,
            is_contested: earlier.iter().any(may_send_late) || typed.is_some_and(|at| at > last.at),
            follows_typing: typed.is_some(),
        })
    }
}

impl Recorded {
    fn age(&self, now: Instant) -> Duration {
        if self.is_being_delivered { Duration::ZERO } else { now - self.at }
    }
}
