//! MiniWoB++ tasks, solved by scripts that see only snapshots and act only on refs. The tasks score themselves.

mod dialogs;
mod dragging;
mod forms;
mod menus;
mod pickers;
mod player;

use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use chaperone_tests::{Gateway, Site, root};
use player::Player;
use serde_json::json;

const PACKAGE: &str = "miniwob==1.1.0";
const EPISODES: usize = 5;

/// The folder of the package's pages.
static PAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = root().join("target/lab/miniwob");
    let pages = home.join("miniwob/html");
    if !pages.is_dir() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", PACKAGE, "--target"]).arg(home);
        assert!(pip.status().unwrap().success(), "{PACKAGE} could not be fetched");
    }
    pages
});

/// Plays each task's episodes with `solve`. Every one must earn the full reward.
async fn play(tasks: &[&str], solve: impl AsyncFn(&str, &Player)) {
    let site = Site::http("site.test").await;
    site.folder("/", &*PAGES);
    let core = fs::read_to_string(PAGES.join("core/core.js")).unwrap();
    site.page("/core/core.js", &format!("{core}\n{}", include_str!("../../../pages/miniwob-episode.js")));
    let gateway = Gateway::start(json!({ "capabilities": ["fill_secrets"] })).await;
    let mut failures = Vec::new();
    for task in tasks {
        let session = gateway.session().await;
        for seed in 0..EPISODES {
            session.ok(&format!("open {}", site.url(&format!("/miniwob/{task}.html?seed={seed}")))).await;
            let player = Player::start(session.clone()).await;
            solve(task, &player).await;
            let log = session.ok("console").await;
            let episode = log.rsplit("New episode").next().unwrap();
            if !episode.contains("(raw: 1)") {
                failures.push(format!("{task}, seed {seed}: {} {episode}", player.goal));
            }
        }
        session.ok("close").await;
    }
    let played = tasks.len() * EPISODES;
    println!("MiniWoB++: {} of {played} episodes of {} tasks", played - failures.len(), tasks.len());
    assert!(failures.is_empty(), "{failures:#?}");
}
