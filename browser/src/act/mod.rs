//! Actions: real input events, aimed, checked and read back. Each returns the control that it reached.

mod choose;
mod keyboard;
mod keys;
mod pointer;
mod settle;
mod upload;

use std::time::Instant;

use chaperone_policy::attribution::{Control, DIRECT, Input};
pub use keys::Chord;
pub use settle::Changes;

use crate::{Browser, Element, Result};

impl Browser {
    /// Puts an input on record just before it is given, and returns the session that takes it.
    fn begin_input(&self, input: Input) -> Result<String> {
        let mut state = self.state.lock();
        let (tab, session) = state.active_tab().map(|tab| (tab.id.clone(), tab.session.clone()))?;
        state.record_input(&tab, input);
        Ok(session)
    }

    /// For input that the page script gives. A selector that finds nothing must leave an untouched page untouched.
    async fn begin_gentle_input(&self, element: &Element) -> Result<String> {
        if !self.state.lock().active_tab()?.is_touched {
            self.number_of(element).await?;
        }
        self.begin_input(Input::Gentle)
    }

    /// Forgets that the page script confirmed an earlier input.
    fn expect_landing(&self, frame: &str) {
        self.state.lock().frames.get_mut(frame).into_iter().for_each(|it| it.has_input_landed = false);
    }

    /// Gives the page the activation that was just put on record.
    async fn deliver<T>(&self, giving: impl Future<Output = T>) -> T {
        struct Delivery<'a>(&'a Browser, u64);
        impl Drop for Delivery<'_> {
            fn drop(&mut self) {
                self.0.state.lock().history.end_delivery(self.1, Instant::now());
            }
        }
        let delivery = Delivery(self, self.activation_count());
        self.state.lock().history.begin_delivery(delivery.1);
        giving.await
    }

    /// Grows with every activation and navigation.
    pub fn activation_count(&self) -> u64 {
        self.state.lock().history.latest()
    }

    /// Starts the clock of an approved activation anew, so that its late follow-ups are tied to it.
    pub fn renew_activation(&self, control: Control) {
        let history = &mut self.state.lock().history;
        history.record(Input::Activation(control), Instant::now() - DIRECT);
        history.explain(history.latest());
    }

    /// Resolves once there has been an activation or navigation beyond `count`.
    pub async fn activated_after(&self, count: u64) {
        let _ = self.until(|state| (state.history.latest() > count).then_some(())).await;
    }

    /// Notes that an activation's request has been seen.
    pub fn explain_activation(&self, id: u64) {
        self.state.lock().history.explain(id);
    }
}
