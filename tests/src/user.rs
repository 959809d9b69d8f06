//! The program as an ordinary user runs it: from a copy outside the checkout, with Chromium's own sandbox on.

use std::{fs, path::Path, process::Command};

use serde_json::json;

use crate::{Gateway, Setup, eventually};

const NOBODY: &str = "65534";
const CHECKOUT: &str = "<p>Total: $24.99<form method=post action=/orders><button>Place order</button></form>";

/// Opens a shop, looks, orders, is held, and approves, all from the command line.
pub async fn buys_with(program: &Path, setup: Setup) {
    let (site, mut gateway) = tokio::join!(setup.site("site.test"), setup.unstarted(json!({})));
    hand_over(&mut gateway, program);
    let (code, report) = gateway.cli(&["doctor"]).await;
    assert!(code == 0 && report.contains("ok      sandbox: on"), "{report}");
    gateway.restart().await;
    let run = async |arguments: &[&str], expected: i32| {
        let (code, said) = gateway.cli(arguments).await;
        assert_eq!(code, expected, "{arguments:?}: {said}");
        said
    };
    run(&["open", &site.page("/", CHECKOUT)], 0).await;
    let button = crate::session::ref_of(&run(&["snapshot", "-i"], 0).await, "Place order");
    run(&["screenshot", "page.png"], 0).await;
    renderers_are_sandboxed(gateway.pid()).await;
    run(&["click", &button], 4).await;
    let approval = gateway.pending().await;
    let id = approval["id"].as_str().unwrap();
    assert!(site.writes().is_empty());
    run(&["approvals", "approve", id], 0).await;
    run(&["wait", "--approval", id], 0).await;
    assert_eq!(site.writes(), ["POST /orders"]);
    run(&["close"], 0).await;
    run(&["trace", "verify"], 0).await;
}

fn hand_over(gateway: &mut Gateway, program: &Path) {
    let home = gateway.path("").to_str().unwrap().to_owned();
    // In a process of its own: a file that this one had open for writing could not be run meanwhile.
    assert!(Command::new("cp").arg(program).arg(&home).status().unwrap().success());
    if rustix::process::geteuid().is_root() {
        assert!(Command::new("chown").args(["-R", NOBODY, &home]).status().unwrap().success());
        gateway.wrapper.extend(["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"].map(String::from));
    }
    // The path of the checkout's own program comes next, and so becomes the script's name.
    gateway.wrapper.extend(["sh", "-c", r#"cd && exec ./chaperone "$@""#].map(String::from));
    gateway.environment.push(("HOME", home));
}

/// Each has a system-call filter, and process and network namespaces, that the browser which started it has not.
async fn renderers_are_sandboxed(gateway: u32) {
    let namespace = |pid: u32, kind: &str| fs::read_link(format!("/proc/{pid}/ns/{kind}")).ok();
    let command_line = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let browser = children(gateway).pop().unwrap();
    let is_sandboxed = |&pid: &u32| {
        status(pid, "Seccomp_filters") > status(browser, "Seccomp_filters")
            && ["pid", "net"].iter().all(|kind| namespace(pid, kind) != namespace(browser, kind))
    };
    // A spare renderer may be just starting.
    eventually("every renderer is sandboxed", async || {
        let renderers: Vec<_> =
            descendants(browser).into_iter().filter(|pid| command_line(pid).contains("--type=renderer")).collect();
        (!renderers.is_empty() && renderers.iter().all(is_sandboxed)).then_some(())
    })
    .await;
}

fn descendants(pid: u32) -> Vec<u32> {
    children(pid).into_iter().flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

fn children(parent: u32) -> Vec<u32> {
    let all = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    all.filter(|pid| status(*pid, "PPid") == Some(parent)).collect()
}

fn status(pid: u32, field: &str) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.trim().parse().ok())
}
