#![cfg(test)]

use std::fs;

use chaperone_config::{Config, ConfigError};

fn load(files: &[(&str, &[u8])]) -> Result<Config, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("agents")).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    Config::load(Some(&folder.path().join("main.yaml")))
}

const EVERY_KEY: &str = r#"listen: 127.0.0.1:8115
data_dir: ./data
owner_token_env: OWNER_TOKEN
browser:
  executable: chromium
  max_sessions: 8
  session_lifetime: 20m
agents:
  genie:
    token_env: GENIE_TOKEN
    mcp_servers: [browser]
    mcp_tools: [mcp__browser__browser_snapshot]
    policy:
      enabled: true
      network: prompt
      allow_domains: [example.com]
      deny_domains: [accounts.example.com]
      resource_domains: [cdn.example.net]
      allow_private: ["127.0.0.1:3000"]
      on_outside: close
      capabilities: [script]
      max_total: {USD: 200}
      rules:
        - {match: "POST example.com/drafts/*", then: allow}
"#;

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let clean = load(&[("main.yaml", EVERY_KEY.as_bytes())]).unwrap();
    let windows =
        format!("\u{feff}{}", EVERY_KEY.replace('\n', "\r\n").replace("prompt", "Prompt").replace("USD", "usd"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16] {
        let saved = load(&[("main.yaml", bytes)]).unwrap();
        assert_eq!(saved.agents.values().next().unwrap().policy, clean.agents.values().next().unwrap().policy);
    }
}

#[test]
fn a_fault_names_its_line_and_fix() {
    for (good, bad, line, fix) in [
        ("allow_domains", "alow_domains", 16, "did you mean `allow_domains`?"),
        ("network: prompt", "network: promt", 15, "did you mean `prompt`?"),
        ("on_outside: close", "network: deny", 20, "duplicate key `network`"),
        ("[example.com]", "['*.example.com']", 16, "write `example.com`"),
        ("[example.com]", "example.com", 16, "square brackets"),
        ("[mcp__browser__browser_snapshot]", "[browser_click]", 12, "did you mean `mcp__browser__browser_click`?"),
        ("USD: 200", "USD: '1,500'", 22, "plain amount"),
        ("POST example.com/drafts/*", "POST /drafts/*", 24, "the host is missing"),
    ] {
        let error = load(&[("main.yaml", EVERY_KEY.replace(good, bad).as_bytes())]).unwrap_err();
        assert!(error.to_string().contains(&format!("main.yaml:{line}: ")) && error.message.contains(fix), "{error}");
    }
}

#[test]
fn agents_may_have_a_file_each_but_not_two_definitions() {
    let scout = ("agents/scout.YML", b"mcp_tools: [mcp__browser__browser_snapshot]".as_slice());
    let config = load(&[("main.yaml", b""), scout]).unwrap();
    let agent = &config.agents[&"scout".parse().unwrap()];
    assert!(config.agents.len() == 1 && agent.may_use("browser_snapshot") && !agent.may_use("browser_click"));
    assert!(load(&[("main.yaml", b"agents: {scout: {}}"), scout]).unwrap_err().message.contains("defined twice"));
}

#[test]
fn a_workspace_never_holds_the_config_or_the_data() {
    for workspace in [".", "..", "data", "data/tokens", "agents", "new/.."] {
        let yaml = format!("agents: {{a: {{workspace: '{workspace}'}}}}");
        assert!(load(&[("main.yaml", yaml.as_bytes())]).unwrap_err().message.contains("would expose"), "{workspace}");
    }
}

#[test]
fn the_examples_load_without_warnings() {
    for example in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap() {
        let config = Config::load(Some(&example.unwrap().path())).unwrap();
        assert!(config.agents.values().all(|agent| agent.policy.warnings().is_empty()));
    }
}
