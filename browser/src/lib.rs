//! Starts Chromium, talks to it over a pipe, and carries out page commands.
//!
//! Nothing here decides what may be sent: every request is paused and handed out as a [`PausedRequest`].

mod act;
mod browser;
mod devtools;
mod error;
mod intercept;
mod launch;
mod live;
mod locate;
mod look;
mod navigate;
mod page;
mod remote;
mod saved_state;
mod sockets;
mod storage;
mod tabs;

pub use act::{Changes, Chord};
pub use browser::Browser;
pub use devtools::{
    guest::{Guest, Version},
    state::{Dialog, Happening, LoggedRequest, TabId},
};
pub use error::{Error, Result};
pub use intercept::{PROXY_USER, PausedRequest, Requests};
pub use launch::{LaunchError, LaunchOptions, Launched, Launcher, Listeners};
pub use live::{LiveView, OwnerInput, View};
pub use locate::{Element, Locator, Target};
pub use look::{Area, Evidence, FieldKind, FormField, Picture, SnapshotOptions, cut_to_budget};
pub use navigate::Location;
pub use remote::{Errand, Errands, Joined};
pub use sockets::SocketTraffic;
pub use storage::StorageArea;
pub use tabs::TabSummary;
