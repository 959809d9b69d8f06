//! A limit that takes too much memory and time to try in every run.

use std::time::Duration;

use chaperone_tests::{Gateway, Site, within};
use serde_json::json;

#[tokio::test]
async fn a_request_too_large_to_read_is_never_sent() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({})).await;
    let huge = "<title>Alive</title><script>fetch('/data', {method: 'POST', body: 'x'.repeat(120e6)})</script>";
    let session = gateway.open(&site.page("/", huge)).await;
    let is_dropped = async || gateway.log().contains("over 256 MiB").then_some(());
    within(Duration::from_secs(120), "the request is dropped", is_dropped).await;
    assert_eq!((session.ok("get title").await.as_str(), site.writes().len()), ("Alive", 0));
}
