//! Which DevTools commands a guest may send. Whatever is not listed is refused.

use serde_json::{Map, Value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Screening {
    Allowed,
    /// Allowed if the policy admits this URL, as for `open`.
    Navigates(String),
    /// Allowed once its `files` are swapped for copies from the workspace.
    ReadsFiles,
    /// Allowed once its folder is swapped for the session's own.
    SetsDownloads,
    /// The gateway does this itself, so that nothing paused is sent on the way out.
    ClosesBrowser,
    Refused(&'static str),
}

/// Domains that reach no further than the guest's own pages.
const DOMAINS: &str = "Accessibility Animation Audits CSS CacheStorage Console DOMDebugger DOMSnapshot DOMStorage Debugger \
    DeviceOrientation Emulation HeapProfiler IO IndexedDB Inspector LayerTree Log Overlay Performance PerformanceTimeline \
    Profiler Runtime WebAuthn WebMCP";

/// Methods of the other domains, which also hold some that would reach around the guard.
const METHODS: [(&str, &str); 9] = [
    (
        "Browser",
        "cancelDownload getVersion getWindowBounds getWindowForTarget resetPermissions setContentsSize setWindowBounds",
    ),
    (
        "DOM",
        "describeNode disable discardSearchResults enable focus getAttributes getBoxModel getContentQuads getDocument \
         getFlattenedDocument getFrameOwner getNodeForLocation getOuterHTML getSearchResults performSearch \
         pushNodesByBackendIdsToFrontend querySelector querySelectorAll removeAttribute removeNode requestChildNodes \
         requestNode resolveNode scrollIntoViewIfNeeded setAttributeValue setNodeValue setOuterHTML",
    ),
    (
        "Fetch",
        "continueRequest continueResponse continueWithAuth disable enable failRequest fulfillRequest getResponseBody \
         takeResponseBodyAsStream",
    ),
    (
        "Input",
        "cancelDragging dispatchKeyEvent dispatchMouseEvent dispatchTouchEvent imeSetComposition insertText \
         setInterceptDrags synthesizePinchGesture synthesizeScrollGesture synthesizeTapGesture",
    ),
    (
        "Network",
        "clearBrowserCache clearBrowserCookies configureDurableMessages deleteCookies disable emulateNetworkConditions \
         emulateNetworkConditionsByRule enable getAllCookies getCookies getRequestPostData getResponseBody \
         overrideNetworkState setAttachDebugStack setBlockedURLs setBypassServiceWorker setCacheDisabled setCookie \
         setCookies setExtraHTTPHeaders setUserAgentOverride",
    ),
    (
        "Page",
        "addScriptToEvaluateOnNewDocument bringToFront captureScreenshot captureSnapshot close createIsolatedWorld disable \
         enable getAppManifest getFrameTree getLayoutMetrics getNavigationHistory getResourceContent getResourceTree \
         handleJavaScriptDialog navigateToHistoryEntry printToPDF reload removeScriptToEvaluateOnNewDocument \
         resetNavigationHistory screencastFrameAck setBypassCSP setDocumentContent setFontFamilies \
         setInterceptFileChooserDialog setLifecycleEventsEnabled setWebLifecycleState startScreencast stopLoading \
         stopScreencast",
    ),
    ("Security", "disable enable"),
    (
        "Storage",
        "clearCookies clearDataForOrigin getCookies getStorageKey getStorageKeyForFrame getUsageAndQuota setCookies",
    ),
    (
        "Target",
        "activateTarget attachToBrowserTarget closeTarget detachFromTarget disposeBrowserContext getBrowserContexts \
         getTargetInfo getTargets setDiscoverTargets",
    ),
];

/// `is_for_browser`: the command goes to the browser as a whole, and not to one of its pages or workers.
pub fn screen(method: &str, params: &Map<String, Value>, is_for_browser: bool) -> Screening {
    use Screening::*;
    let is_set = |name: &str| has_content(params.get(name));
    let unless = |is_bad: bool, why| if is_bad { Refused(why) } else { Allowed };
    let (domain, name) = method.split_once('.').unwrap_or_default();
    match method {
        // A page's interception comes before the gate's. Another on the whole browser could come after it.
        _ if domain == "Fetch" && is_for_browser => Refused("requests can be intercepted only for a page"),
        "Target.createTarget" if is_set("hidden") => Refused("a tab cannot be hidden from the owner"),
        "Page.navigate" | "Target.createTarget" => Navigates(
            params.get("url").and_then(Value::as_str).filter(|url| !url.is_empty()).unwrap_or("about:blank").into(),
        ),
        "DOM.setFileInputFiles" => ReadsFiles,
        "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => SetsDownloads,
        "Browser.close" => ClosesBrowser,
        "Target.createBrowserContext" => unless(
            ["proxyServer", "proxyBypassList", "originsWithUniversalNetworkAccess"].into_iter().any(is_set),
            "a context cannot have a proxy or network access of its own",
        ),
        "Target.attachToTarget" => unless(!is_set("flatten"), "sessions must be flat"),
        "Target.setAutoAttach" => unless(is_set("autoAttach") && !is_set("flatten"), "sessions must be flat"),
        "Security.setIgnoreCertificateErrors" => {
            unless(is_set("ignore"), "certificates are always checked; see `browser.trusted_authorities`")
        }
        "Input.dispatchDragEvent" => unless(
            has_content(params.get("data").and_then(|data| data.get("files"))),
            "files can be given only to a file input",
        ),
        "Browser.grantPermissions" => {
            let harmless = ["geolocation", "notifications", "clipboardReadWrite", "clipboardSanitizedWrite"];
            let asked = params.get("permissions").and_then(Value::as_array).into_iter().flatten();
            unless(
                !asked.into_iter().all(|it| harmless.iter().any(|name| it == name)),
                "only location, notifications and the clipboard can be granted",
            )
        }
        _ => {
            let lists = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
            let is_listed =
                lists(DOMAINS, domain) || METHODS.iter().any(|(listed, names)| *listed == domain && lists(names, name));
            unless(!is_listed, "it is not among the methods that a guarded session allows")
        }
    }
}

fn has_content(value: Option<&Value>) -> bool {
    match value {
        None | Some(Value::Null | Value::Bool(false)) => false,
        Some(Value::String(text)) => !text.is_empty(),
        Some(Value::Array(items)) => !items.is_empty(),
        Some(_) => true,
    }
}
