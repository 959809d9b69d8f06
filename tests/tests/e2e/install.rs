//! Setting up, and running as an ordinary user.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use chaperone_tests::{Setup, dns::Answer, gateway::program, root, user};
use serde_json::{Value, json};

async fn an_ordinary_user_buys_with_the_sandbox_on(setup: Setup) {
    user::buys_with(&program(), setup).await;
}

crate::in_every_setup!(an_ordinary_user_buys_with_the_sandbox_on);

/// As in a container under the usual seccomp profile. The limit that is set belongs to the test's own namespace.
#[tokio::test]
async fn without_user_namespaces_an_ordinary_user_gets_the_remedy_and_no_browser() {
    let script = r#"echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --ambient-caps -all "$0" "$@""#;
    for executable in ["chromium-headless-shell", "chromium"] {
        let mut gateway = Setup { executable, isolation: "auto", ..Setup::USUAL }.unstarted(json!({})).await;
        let wrapper = ["unshare", "--map-user=1000", "--map-group=1000", "--keep-caps", "sh", "-c", script];
        gateway.wrapper = wrapper.map(String::from).into();
        let (code, report) = gateway.cli(&["doctor"]).await;
        assert!(code == 1 && report.contains("FAILED  sandbox") && report.contains("warning isolation"), "{report}");
        gateway.restart().await;
        let (code, said) = gateway.cli(&["snapshot"]).await;
        assert!(code == 1 && said.contains("allow unprivileged user namespaces"), "{said}");
    }
}

#[tokio::test]
async fn init_writes_a_working_configuration_and_overwrites_nothing() {
    let gateway = Setup::USUAL.unstarted(json!({})).await;
    let file = gateway.path("my agents/chaperone.yaml");
    let run = async |words: &[&str]| gateway.cli(&[words, &["--config", file.to_str().unwrap()]].concat()).await;
    let (code, said) = run(&["init"]).await;
    assert!(code == 0 && said.contains(&format!("mcp --config \"{}\"", file.display())), "{said}");
    let snippets: Vec<Value> = said.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    for server in [&snippets[0]["mcpServers"]["browser"], &snippets[1]["servers"]["browser"]] {
        assert_eq!(json!([server["command"], server["args"]]), json!([program(), ["mcp", "--config", file]]));
    }
    let (_, verdict) = run(&["policy", "explain", "--agent", "default", "--resource", "https://unpkg.com/a.js"]).await;
    assert!(verdict.contains("resource_domains: common-cdns"), "{verdict}");

    let written = fs::read_to_string(&file).unwrap();
    let schema = file.with_file_name(written.lines().next().unwrap().split_once("$schema=").unwrap().1);
    assert_eq!(fs::read_to_string(&schema).unwrap(), run(&["schema"]).await.1);
    fs::write(&file, "mine").unwrap();
    fs::write(&schema, "mine").unwrap();
    let (code, said) = run(&["init"]).await;
    assert!(code == 1 && said.contains("exists already") && fs::read_to_string(&file).unwrap() == "mine", "{said}");
    fs::remove_file(&file).unwrap();
    assert_eq!((run(&["init"]).await.0, fs::read_to_string(&schema).unwrap()), (0, "mine".into()));
}

#[tokio::test]
async fn completions_know_the_browsers_commands_and_the_owners() {
    let gateway = Setup::USUAL.unstarted(json!({})).await;
    for shell in ["zsh", "fish", "bash"] {
        let (code, script) = gateway.cli(&["completions", shell]).await;
        assert!(code == 0 && script.contains("scrollintoview"), "{script}");
        fs::write(gateway.path(shell), script).unwrap();
    }
    let complete = r#". "$0"; COMP_WORDS=(chaperone "$@") COMP_CWORD=$#
        _chaperone chaperone "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[@]}""#;
    for (typed, offered) in
        [("snap", "snapshot"), ("get ti", "title"), ("click --se", "--session"), ("approvals w", "watch")]
    {
        let bash =
            Command::new("bash").args(["-c", complete]).arg(gateway.path("bash")).args(typed.split(' ')).output();
        assert_eq!(String::from_utf8(bash.unwrap().stdout).unwrap(), offered);
    }
}

#[tokio::test]
async fn doctor_gives_each_failure_its_remedy() {
    let fails = async |overlay: Value, answer: Answer, start: &str, remedy: &str| {
        let gateway = Setup::USUAL.unstarted(overlay).await;
        fs::write(gateway.path("browser"), "#!/bin/sh\necho 'FATAL: No usable sandbox!' >&2\n").unwrap();
        fs::set_permissions(gateway.path("browser"), PermissionsExt::from_mode(0o755)).unwrap();
        gateway.dns.answer(answer);
        let (code, report) = gateway.cli(&["doctor"]).await;
        let line = report.lines().find(|line| line.starts_with(start));
        assert!(
            code == i32::from(start.starts_with("FAILED")) && line.is_some_and(|it| it.contains(remedy)),
            "{report}"
        );
    };
    let (browser, none) = (|settings: Value| json!({ "browser": settings }), Answer::NoSuchName);
    // Nothing can listen on port 0.
    let remote = "ws://127.0.0.1:0";
    let proxy = json!({ "egress": { "proxy": { "url": "127.0.0.1:0", "credentials_env": "AGENT_TOKEN" } } });
    tokio::join!(
        fails(json!({ "owner_token_env": "UNSET" }), none, "FAILED  tokens", "export it"),
        fails(browser(json!({ "executable": "absent" })), none, "FAILED  browser", "`browser.executable`"),
        fails(browser(json!({ "executable": "./browser" })), none, "FAILED  sandbox", "user namespaces"),
        fails(browser(json!({ "remote": remote })), none, "FAILED  remote browser", "`browser.remote`"),
        fails(browser(json!({ "isolation": "flags" })), none, "warning isolation", "`browser.isolation`"),
        fails(json!({}), Answer::Silence, "FAILED  DNS", "`egress.dns_servers`"),
        fails(json!({}), none, "warning DNS", "`egress.proxy`"),
        fails(proxy, none, "FAILED  proxy", "AGENT_TOKEN must hold USER:PASSWORD"),
        fails(json!({ "data_dir": "config.yaml/data" }), none, "FAILED  storage", "`data_dir`"),
    );
}

#[tokio::test]
async fn the_services_and_the_images_configurations_are_valid() {
    let gateway = Setup::USUAL.unstarted(json!({})).await;
    for file in ["deploy/systemd/chaperone.yaml", "deploy/container/chaperone.yaml"] {
        let (code, said) = gateway.cli(&["policy", "check", "--config", root().join(file).to_str().unwrap()]).await;
        assert_eq!((code, said.as_str()), (0, "default: the policy is valid\n"));
    }
}

#[tokio::test]
async fn the_recipes_decide_as_the_manual_says() {
    let gateway = Setup::USUAL.unstarted(json!({})).await;
    for (recipe, agent, request, verdict) in [
        ("shopping", "shopper", "POST https://shop.example/orders", "held"),
        ("shopping", "shopper", "GET https://accounts.shop.example/", "refused"),
        ("research", "researcher", "GET https://news.example/", "allowed"),
        ("research", "researcher", "POST https://news.example/search", "refused"),
        ("development", "coder", "POST http://localhost:3000/orders", "allowed"),
        ("development", "coder", "GET https://news.example/", "refused"),
    ] {
        let file = root().join(format!("config/examples/{recipe}.yaml"));
        let (_, said) =
            gateway.cli(&["policy", "explain", request, "--agent", agent, "--config", file.to_str().unwrap()]).await;
        assert!(said.starts_with(verdict), "{recipe}, {request}: {said}");
    }
}
