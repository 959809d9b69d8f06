use chaperone_tests::{
    Setup, Site,
    gateway::{AGENT_TOKEN, OTHER_TOKEN},
};
use serde_json::json;

const COUNTS_VISITS: &str = "<script>localStorage.visits = +(localStorage.visits ?? 0) + 1;
    document.title = `${localStorage.visits} ${document.cookie || 'new'}`; document.cookie = 'seen=yes'</script>";

#[tokio::test]
async fn a_profile_survives_a_restart_serves_one_session_at_a_time_and_can_be_deleted() {
    let url = Site::http("site.test").await.page("/", COUNTS_VISITS);
    let mut gateway = Setup::USUAL.gateway_with(json!({ "agents": { "agent": { "profiles": true } } })).await;
    let visit = async |gateway: &chaperone_tests::Gateway, profile| {
        let session = gateway.session_with(json!({ "profile": profile })).await;
        session.ok(&format!("open {url}")).await;
        session.ok("get title").await
    };
    assert_eq!(visit(&gateway, "work").await, "1 new");
    let start =
        async |token| gateway.post("/v1/sessions", token, json!({ "profile": "work" })).await.1["detail"].to_string();
    assert!(
        start(AGENT_TOKEN).await.contains("another session uses this profile")
            && start(OTHER_TOKEN).await.contains("`profiles: true`")
    );

    gateway.restart().await;
    assert_eq!([visit(&gateway, "work").await, visit(&gateway, "home").await], ["2 seen=yes", "1 new"]);
    assert_eq!(
        gateway.cli(&["login", "delete-profile", "agent", "work"]).await.1,
        "No login is saved.\nhome: a profile of agent\n"
    );
    assert_eq!(visit(&gateway, "work").await, "1 new");
}
