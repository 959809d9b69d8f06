//! Input from a hostile page costs little more than its own size.
#![cfg(test)]

use chaperone_policy::{Kind, Request, secrets::Redactor};

fn posted(body: &str) -> Request {
    let url = "https://shop.example/".parse().unwrap();
    Request::new("POST", url, Kind::Script).unwrap().with_body(body.as_bytes(), |_| None)
}

#[test]
fn a_long_key_is_not_repeated_for_each_value_below_it() {
    let request = posted(&format!(r#"{{"{}order":[{}0]}}"#, "k".repeat(100_000), "0,".repeat(999)));
    assert_eq!(request.fields.len(), 1000);
    assert!(request.fields.iter().all(|(name, _)| name.len() < 300 && name.contains("order.")));
}

#[test]
fn json_with_very_many_values_is_a_write_with_a_text() {
    let request = posted(&format!("[{}0]", "0,".repeat(300_000)));
    assert!(request.is_write() && request.fields.is_empty() && request.text.is_some());
}

#[test]
fn a_very_long_secret_and_a_long_run_of_credentials_are_masked() {
    let (mut redactor, secret) = (Redactor::default(), "s3cr3t/".repeat(3000));
    redactor.learn(&secret);
    assert_eq!(*redactor.text(&format!("a {secret} b")), "a [redacted] b");
    assert!(!redactor.text(&"?token=hunter2".repeat(300)).contains("hunter2"));
}

#[test]
fn a_secret_that_repeats_one_letter_is_masked() {
    let (mut redactor, secret) = (Redactor::default(), "é".repeat(4000));
    redactor.learn(&secret);
    assert_eq!(*redactor.text(&format!("a {secret} b")), "a [redacted] b");
}
