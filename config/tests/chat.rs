#![cfg(test)]

use chaperone_config::{Config, ConfigError, chat::Service};

const EXAMPLE: &str = include_str!("../examples/chat.yaml");

fn load(yaml: &str) -> Result<Config, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.yaml"), yaml).unwrap();
    Config::load(Some(&folder.path().join("main.yaml")))
}

#[test]
fn a_chat_channel_defaults_to_its_real_service_and_takes_ids_as_numbers() {
    let config = load(EXAMPLE).unwrap();
    let Service::Telegram(telegram) = &config.chat["phone"].0 else { panic!("not Telegram") };
    assert_eq!((telegram.api_url.as_str(), &*telegram.chat), ("https://api.telegram.org/", "123456789"));
    assert_eq!(config.chat["phone"].deciders(), ["123456789"]);
}

#[test]
fn a_fault_in_the_chat_settings_names_its_fix() {
    for (good, bad, line, fix) in [
        ("telegram:", "telegramm:", Some(6), "did you mean `telegram`?"),
        ("deciders: [U", "decider: [U", Some(15), "did you mean `deciders`?"),
        ("[U0123456789]", "['@owner']", Some(15), "Copy member ID"),
        ("[123456789]", "['@owner']", Some(9), "numeric user id"),
        ("C0123456789", "'#approvals'", Some(14), "the channel's id"),
        ("chat: 123456789", "api_url: http://chat.example", Some(8), "https://"),
        ("      deciders: [1", "    deciders: [1", Some(6), "indent its settings"),
        ("[123456789]", "[]", Some(5), "`phone` has no `deciders`"),
        ("      deciders: [U0123456789]\n", "", Some(10), "`team` has no `deciders`"),
        ("[phone, team]", "[fone]", Some(18), "unknown channel `fone`; define it under `chat`, or use `phone`"),
    ] {
        let error = load(&EXAMPLE.replace(good, bad)).unwrap_err();
        assert!(error.line == line && error.message.contains(fix), "{bad}: {error}");
    }
}

#[test]
fn a_chat_token_pasted_for_its_variable_is_not_repeated() {
    let error = load(&EXAMPLE.replace("TELEGRAM_TOKEN", "42:pasted-token")).unwrap_err().to_string();
    assert!(error.contains("environment variable") && !error.contains("pasted-token"), "{error}");
}
