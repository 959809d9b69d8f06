//! Schemathesis makes requests from the gateway's own OpenAPI document, valid and not.

use std::path::PathBuf;

use chaperone_tests::{
    Gateway,
    gateway::{AGENT_TOKEN, OWNER_TOKEN},
    root,
};
use serde_json::json;
use tokio::process::Command;

async fn install() -> PathBuf {
    let venv = root().join("target/lab/schemathesis");
    assert!(Command::new("python3").args(["-m", "venv"]).arg(&venv).status().await.unwrap().success());
    let mut pip = Command::new(venv.join("bin/pip"));
    pip.args(["install", "-q", "--disable-pip-version-check", "schemathesis==4.32.5"]);
    assert!(pip.status().await.unwrap().success(), "Schemathesis could not be installed");
    venv.join("bin/schemathesis")
}

#[tokio::test]
async fn no_request_gets_a_server_error_or_a_reply_that_the_document_does_not_describe() {
    // Whatever command it makes up, the browser connects nowhere.
    let (program, gateway) = tokio::join!(install(), Gateway::start(json!({ "network": "deny" })));
    for token in [AGENT_TOKEN, OWNER_TOKEN] {
        let mut run = Command::new(&program);
        run.args(["run", &gateway.url("/openapi.json"), "--header", &format!("Authorization: Bearer {token}")]);
        run.args([
            "--checks",
            "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
        ]);
        run.args([
            "--max-examples",
            "25",
            "--seed",
            "1",
            "--suppress-health-check",
            "all",
            "--request-timeout",
            "60",
            "--no-color",
        ]);
        let output = run.current_dir(gateway.path("")).env("NO_PROXY", "127.0.0.1").output().await.unwrap();
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        println!("{report}");
        assert!(output.status.success() && report.contains(" passed"));
    }
    assert!(!gateway.log().contains("panicked"), "{}", gateway.log());
    let trace = gateway.trace().await;
    assert!(trace.iter().any(|event| event["kind"] == "command"), "its requests reached the commands");
}
