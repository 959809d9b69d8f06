//! Names the usual reasons for which a browser's MCP server does not start.

/// What a server says, in lower case, and what that means. The more exact signs come first.
const CAUSES: [(&[&str], &str); 5] = [
    (
        &["error while loading shared libraries", "missing dependencies to run browsers", "missing libraries"],
        "Its browser lacks system libraries; install them, or point it at `{cdp_url}`.",
    ),
    (
        &["no usable sandbox", "without --no-sandbox", "sandboxing failed", "suid sandbox"],
        "Its browser has no sandbox; run the gateway as an ordinary user with user namespaces, or point it at `{cdp_url}`.",
    ),
    (
        &[
            "browser is already in use",
            "browser is already running",
            "singletonlock",
            "processsingleton",
            "xdg_runtime_dir",
            "/run/user/",
        ],
        "Its runtime or profile folder is stale; remove that folder, or let the server make a new one each time.",
    ),
    (
        &[
            "executable doesn't exist",
            "is not found at",
            "could not find chrome",
            "could not find google chrome",
            "\" is not installed",
            "browser was not found",
        ],
        "It has no browser; install one, or point it at `{cdp_url}`.",
    ),
    (
        &[
            "ebadengine",
            "requires node",
            "does not support node",
            "unsupported node",
            "syntaxerror: unexpected token",
            "does not provide an export named",
        ],
        "Its Node.js is too old; name a newer one in `command`, or in `PATH` under `env`.",
    ),
];

pub fn of(said: &str) -> Option<&'static str> {
    let said = said.to_lowercase();
    CAUSES.iter().find(|(signs, _)| signs.iter().any(|sign| said.contains(sign))).map(|(_, cause)| *cause)
}
