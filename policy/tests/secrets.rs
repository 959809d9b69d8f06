//! Redaction by field, by value and by URL parameter.
#![cfg(test)]

use base64::{Engine, engine::general_purpose::STANDARD};
use chaperone_policy::secrets::{Redactor, is_one_off, is_secret_field};
use proptest::{prelude::*, test_runner::RngSeed};

fn masked(text: &str) -> String {
    Redactor::default().text(text).into_inner()
}

#[test]
fn fields_are_known_by_name_in_many_languages() {
    for name in
        ["user_pass", "pwd", "newPassword", "cc-number", "CVV", "Mot de passe", "パスワード", "Kartennummer", "api_key"]
    {
        assert!(is_secret_field(name), "{name}");
    }
    for name in ["passenger", "Postcode", "shipping", "Name on card", "Passport country", "PIN code", "compass"] {
        assert!(!is_secret_field(name), "{name}");
    }
}

#[test]
fn a_name_with_two_meanings_hides_only_what_could_be_a_credential() {
    let shown = |name, value| *Redactor::default().field(name, value) == *value;
    assert!(shown("Ticket", "Adult return") && shown("Session", "Morning yoga") && shown("Postal code", "94103-1234"));
    assert!(!shown("ticket", "ST-1856339-aA5Y") && !shown("Recovery key", "ABCD EFGH IJKL"));
    assert!(!is_one_off("step", "step2-shipping") && is_one_off("id", "3f9a8b7c6d5e4f30") && is_one_off("csrf", "abc"));
}

#[test]
fn credentials_in_urls_are_masked() {
    assert_eq!(masked("https://a.example/?q=1&access_token=abc#x"), "https://a.example/?q=1&access_token=[redacted]#x");
    assert_eq!(masked("/go?next=%2Fa%3Ftoken%3Dabc123"), "/go?next=%2Fa%3Ftoken%3D[redacted]");
    assert_eq!(masked("https://jo:hunter2@a.example/"), "https://jo:[redacted]@a.example/");
    assert_eq!(masked("/list?code=GB&key=name"), "/list?code=GB&key=name");
}

#[test]
fn card_numbers_need_a_prefix_and_a_check_digit() {
    assert_eq!(masked("Card 4242 4242 4242 4242 12/30"), "Card [redacted] 12/30");
    assert_eq!(masked("2024 378282246310005"), "2024 [redacted]");
    for text in ["4242 4242 4242 4243", "1700000000000004", "ISBN 9780306406157"] {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn a_short_secret_matches_only_as_a_word() {
    let mut redactor = Redactor::default();
    redactor.learn("4821");
    assert_eq!(*redactor.text("PIN 4821, order 148213"), "PIN [redacted], order 148213");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn a_known_secret_is_masked_in_its_encodings(secret in "[A-Z][ -~é漢]{8,24}[0-9]", around in "[a-z]{0,5}") {
        let mut redactor = Redactor::default();
        redactor.learn(&secret);
        let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for echo in [secret.clone(), form, hex::encode_upper(&secret)] {
            prop_assert_eq!(redactor.text(&format!("→{echo}←")).into_inner(), "→[redacted]←");
        }
        let inside = redactor.text(&STANDARD.encode(format!("{around}{secret}{around}"))).into_inner();
        prop_assert!(inside.replace("[redacted]", "").len() <= around.len() * 8 / 3 + 6, "{inside}");
    }
}
