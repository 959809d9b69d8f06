#![cfg(test)]

use std::fs;

use chaperone_config::{Config, ConfigError, STARTER, schema};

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
        ("[browser]", "[browsr]", 11, "unknown server `browsr`"),
        ("mcp__browser__browser_snapshot", "mcp__other__look", 12, "unknown server `other`"),
        ("token_env: GENIE_TOKEN", "chat: [phone]", 10, "unknown channel `phone`"),
        ("OWNER_TOKEN", "cho_pasted", 3, "the name of an environment variable"),
        ("GENIE_TOKEN", "cha_pasted", 10, "the name of an environment variable"),
        ("max_sessions: 8", "max_sessions: 0", 6, "from 1 to 10000"),
        ("max_sessions: 8", "max_sessions: '8'", 6, "without quotes"),
        ("  max_sessions", "\tmax_sessions", 6, "spaces, not tabs"),
        ("data_dir: ", "data_dir:\u{a0}", 2, "a space of a special kind"),
        ("listen", "```yaml\nlisten", 1, "Markdown fence"),
        ("\"127.0.0.1:3000\"", "“127.0.0.1:3000”", 19, "straight quotes"),
        ("enabled: true", "enabled: no", 14, "`true` or `false`"),
        ("20m", "20", 7, "a number and a unit"),
        ("127.0.0.1:8115", "8115", 1, "an IP address and a port"),
    ] {
        let error = load(&[("main.yaml", EVERY_KEY.replace(good, bad).as_bytes())]).unwrap_err();
        assert!(error.to_string().contains(&format!("main.yaml:{line}: ")) && error.message.contains(fix), "{error}");
        assert!(!error.to_string().contains("pasted"), "{error}");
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

#[test]
fn a_fault_in_an_agents_own_file_names_that_file() {
    let error =
        load(&[("main.yaml", b""), ("agents/scout.yaml", b"profiles: true\nmcp_servers: [other]")]).unwrap_err();
    assert!(error.to_string().contains("scout.yaml:2: "), "{error}");
}

#[test]
fn what_is_left_empty_never_allows_more() {
    for text in ["", "# agents:", "agents:\n  # scout: {}", "egress: {proxy: }", "tls:"] {
        assert!(load(&[("main.yaml", text.as_bytes())]).is_err(), "{text}");
    }
    assert!(load(&[("main.yaml", b""), ("agents/scout.yaml", b"\n")]).unwrap_err().message.contains("is empty"));
    for key in ["mcp_servers:", "mcp_tools:"] {
        let config = load(&[("main.yaml", b""), ("agents/scout.yaml", key.as_bytes())]).unwrap();
        assert!(config.agents.values().all(|agent| !agent.may_use("browser_exec")), "{key}");
    }
}

#[test]
fn network_settings_are_understood_as_people_write_them() {
    let egress = |yaml: &str| load(&[("main.yaml", format!("egress:\n  {yaml}").as_bytes())]).map(|it| it.egress);
    let servers = egress("dns_servers: [10.0.0.2, '10.0.0.3:5353', 'fd00::2', '[fd00::3]']").unwrap().dns_servers;
    let servers: Vec<_> = servers.iter().map(|server| server.0.to_string()).collect();
    assert_eq!(servers, ["10.0.0.2:53", "10.0.0.3:5353", "[fd00::2]:53", "[fd00::3]:53"]);
    for url in ["Proxy.corp:3128", "HTTP://proxy.corp:3128/"] {
        let url = egress(&format!("proxy: {{url: '{url}'}}")).unwrap().proxy.unwrap().url;
        assert_eq!((url.host.name(), url.port), (Some("proxy.corp"), 3128));
    }
    for (yaml, fix) in [
        ("proxy: {url: 'http://jo:planted@proxy.corp'}", "`credentials_env`"),
        ("proxy: {url: proxy.corp, credentials_env: 'jo:planted'}", "name of an environment variable"),
        ("proxy: {url: 'socks5://proxy.corp'}", "plain HTTP"),
        ("proxy: {url: 'http://wpad.corp/proxy.pac'}", "PAC file"),
        ("proxy: {url: proxy.corp, bypass: ['a.corp,b.corp']}", "write a list"),
        ("dns_servers: [dns.corp]", "not one IP address"),
        ("hosts: {wiki.corp: '10.0.0.9, 10.0.0.10'}", "not one IP address"),
        ("hosts: {wiki.corp: []}", "an IP address, or a list"),
    ] {
        let error = egress(yaml).unwrap_err();
        assert!(error.line == Some(2) && error.message.contains(fix) && !error.message.contains("planted"), "{error}");
    }
}

#[test]
fn the_starter_loads_with_every_setting_uncommented() {
    let setting = regex_lite::Regex::new(r"(?m)^( *)# ( *(- |\w+:( |$)))").unwrap();
    let config = load(&[("main.yaml", setting.replace_all(STARTER, "$1$2").as_bytes())]).unwrap();
    assert!(config.egress.proxy.is_some() && config.chat.len() == 1);
    assert!(config.agents.values().all(|agent| agent.policy.rules.len() == 1 && agent.policy.warnings().is_empty()));
}

#[test]
fn the_manual_names_every_key() {
    let manual = include_str!("../../docs/policy.md");
    let schema = schema();
    let groups =
        ["Browser", "Egress", "Proxy", "Tls", "Node", "Agent", "Policy"].map(|name| &schema["definitions"][name]);
    for key in groups.into_iter().chain([&schema]).flat_map(|group| group["properties"].as_object().unwrap().keys()) {
        assert!(regex_lite::Regex::new(&format!("[`.]{key}[`.:]")).unwrap().is_match(manual), "{key}");
    }
}
