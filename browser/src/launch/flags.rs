//! Chromium's command line.

use std::{ffi::OsString, path::Path};

/// The ports of [`super::Listeners`], as the browser sees them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ports {
    pub secure: u16,
    pub plain_and_sockets: u16,
}

pub(super) fn all(
    profile: &Path,
    Ports { secure, plain_and_sockets: plain }: Ports,
    sandbox: bool,
    headed: bool,
) -> Vec<OsString> {
    let mut profile_flag = OsString::from("--user-data-dir=");
    profile_flag.push(profile);
    let computed = [
        // WebSockets take the `socks` entry, which tells their tunnels from those of HTTPS.
        format!("--proxy-server=https=127.0.0.1:{secure};http=127.0.0.1:{plain};socks=http://127.0.0.1:{plain}"),
        format!("--disable-features={}", [UNSEEN_REQUESTS, OWN_TRAFFIC, COSTLY].concat().join(",")),
        format!("--enable-features={}", [&[NO_PREFETCHES, QUICK_PICTURES], FRUGAL].concat().join(",")),
    ];
    // Closing the last window must not lose a sign-in that is not saved yet.
    let look: &[&str] = if headed { &["--keep-alive-for-test"] } else { &["--headless", "--hide-scrollbars"] };
    let fixed = [CONFINEMENT, QUIET, AUTOMATION, look].concat().into_iter().chain((!sandbox).then_some("--no-sandbox"));
    fixed.map(OsString::from).chain(computed.map(OsString::from)).chain([profile_flag, "about:blank".into()]).collect()
}

/// Without a namespace, these alone keep the browser behind its proxy.
const CONFINEMENT: &[&str] = &[
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    // The headless shell obeys only the first, full Chromium only the second.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--deny-permission-prompts",
];

/// Interception does not see speculation-rule prefetches. With no room in their queue, none starts.
const NO_PREFETCHES: &str =
    "PrefetchMultipleActiveSetSizeLimitForBase:prefetch_multiple_active_set_size_limit_for_base_value/0";

/// A screenshot then waits for no frame to be presented before its own.
const QUICK_PICTURES: &str = "CDPScreenshotNewSurface";

const COSTLY: &[&str] = &[
    // Setting a frame up anew for each page of the same site nearly doubles the work of opening a small one.
    "RenderDocument",
    // It keeps what an input set off waiting for the next frame.
    "DeferRendererTasksAfterInput",
];

/// Saves a process. Only macOS would put it in a sandbox, so there it stays.
const FRUGAL: &[&str] = if cfg!(target_os = "macos") { &[] } else { &["NetworkServiceInProcess2"] };

/// Features that send requests which interception does not see.
const UNSEEN_REQUESTS: &[&str] = &[
    "AttributionReporting",
    "BackgroundFetch",
    "FedCm",
    "InterestGroupStorage",
    "NetworkErrorLogging",
    "Prerender2",
    "Prerender2FallbackPrefetchSpecRules",
    "Reporting",
];

const OWN_TRAFFIC: &[&str] = &[
    "AutofillServerCommunication",
    "DialMediaRouteProvider",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "Translate",
    "WebRtcHideLocalIpsWithMdns",
];

const QUIET: &[&str] = &[
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-sync",
    "--no-default-browser-check",
    "--no-first-run",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    // Errors only: below that level the headless shell prints what pages log.
    "--log-level=2",
];

const AUTOMATION: &[&str] = &[
    "--remote-debugging-pipe",
    "--window-size=1280,720",
    "--disable-gpu",
    // Containers give /dev/shm 64 MB.
    "--disable-dev-shm-usage",
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--disable-smooth-scrolling",
    // A mouse, so that sites serve their desktop behaviour.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];
