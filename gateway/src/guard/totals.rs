//! The total that an approval shows, and when it can no longer be trusted.

use std::time::Instant;

use chaperone_browser::{Evidence, TabId};
use chaperone_policy::{Host, Policy, money::Money, total::read_totals};

use super::Guard;
use crate::{
    failure::{Failure, Result},
    session::Session,
};

#[derive(Debug, Clone)]
pub(super) struct Totals {
    /// All that the page shows, the most likely first.
    pub shown: Vec<Money>,
    /// Something may have changed the basket since the page was drawn.
    is_void: bool,
    sites: Vec<Host>,
    tab: TabId,
    loaded_at: Option<Instant>,
}

const VOID: &str = "something was written to this site after the page loaded, so the page's total may be out of date";

impl Totals {
    /// `destination` is where the action goes, which may be another site than the page's.
    pub fn read(
        session: &Session,
        tab: &str,
        evidence: &Evidence,
        control_name: &str,
        destination: Option<&Host>,
    ) -> Self {
        let page = evidence.url.parse().ok().and_then(|url| Host::of(&url));
        let mut totals = Self {
            shown: read_totals(control_name, &evidence.text),
            is_void: false,
            sites: page.iter().chain(destination).map(Host::site).collect(),
            tab: tab.to_owned(),
            loaded_at: session.browser.loaded_at(tab).filter(|_| !evidence.is_from_history),
        };
        totals.is_void = totals.has_later_write(&session.guard);
        totals
    }

    pub fn trusted(&self) -> Option<&Money> {
        self.shown.first().filter(|_| !self.is_void)
    }

    /// What the owner should know beside the total.
    pub fn note(&self, is_purchase: bool) -> Option<String> {
        let others: Vec<_> = self.shown.iter().skip(1).take(5).map(Money::to_string).collect();
        match (self.shown.is_empty(), self.is_void) {
            (true, _) => is_purchase.then(|| "No total could be read from the page.".into()),
            (false, true) => Some(format!("No total: {VOID}.")),
            (false, false) => {
                (!others.is_empty()).then(|| format!("The page shows other totals too: {}.", others.join(", ")))
            }
        }
    }

    pub fn check_limit(&self, policy: &Policy, is_purchase: bool) -> Result<()> {
        let Some(limits) = &policy.max_total else { return Ok(()) };
        let remedy = if self.is_void { format!(" ({VOID}; `reload` it)") } else { String::new() };
        let trusted = if self.is_void { &[] } else { self.shown.as_slice() };
        let checked = limits.check(&self.shown, false).and_then(|()| limits.check(trusted, is_purchase));
        checked.map_err(|over| {
            Failure::refused("over_max_total", "max_total", format!("refused without asking: {over}{remedy}"))
        })
    }

    pub fn check_claim(&self, claimed: &Money) -> Result<()> {
        let message = match (self.trusted(), self.shown.is_empty()) {
            (Some(total), _) if total.agrees_with(claimed) => return Ok(()),
            (Some(total), _) => format!("the claimed total {claimed} is not the page's total, which is {total}"),
            (None, false) => format!("{VOID}; `reload` it and check the total again"),
            (None, true) => format!(
                "the claimed total {claimed} cannot be checked, as the page shows no total; leave out `--total`"
            ),
        };
        Err(Failure::refused("total_mismatch", "total", format!("refused without asking: {message}")))
    }

    /// Fails if the total that the owner saw has since been voided.
    pub fn recheck(&self, guard: &Guard) -> Result<(), String> {
        if self.trusted().is_some() && self.has_later_write(guard) {
            Err(format!("{VOID}; `reload` it and submit again"))
        } else {
            Ok(())
        }
    }

    fn has_later_write(&self, guard: &Guard) -> bool {
        guard.state.lock().writes.iter().any(|((site, loading), at)| {
            self.sites.contains(site)
                && loading.as_ref() != Some(&self.tab)
                && self.loaded_at.is_none_or(|loaded| *at > loaded)
        })
    }
}

impl Guard {
    /// `loading` is the tab whose page made the write as part of its own loading.
    pub(super) fn note_write(&self, host: &Host, loading: Option<TabId>) {
        self.state.lock().writes.insert((host.site(), loading), Instant::now());
    }
}
