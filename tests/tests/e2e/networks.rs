//! Company proxies, DNS and private authorities: the guard stays on where people would switch it off.

use chaperone_tests::{
    Gateway, Setup, Site,
    dns::Answer,
    eventually,
    site::AUTHORITY,
    squid::{CREDENTIALS, Squid},
};
use serde_json::{Value, json};

const SOCKET: &str =
    "<script>const socket = new WebSocket('/socket'); socket.onopen = () => socket.send('hi')</script>";

/// A gateway that may visit any site. `proxy` is laid over the settings for `squid`.
async fn unstarted_behind(setup: Setup, squid: &Squid, proxy: Value) -> Gateway {
    let mut gateway = setup
        .unstarted(json!({
            "egress": { "proxy": { "url": squid.url(), "credentials_env": "PROXY_CREDENTIALS" } },
            "agents": { "agent": { "policy": { "allow_domains": ["*"] } } },
        }))
        .await;
    gateway.configure(json!({ "egress": { "proxy": proxy } }));
    gateway.environment.push(("PROXY_CREDENTIALS", CREDENTIALS.into()));
    gateway
}

async fn behind(setup: Setup, squid: &Squid, proxy: Value) -> Gateway {
    let mut gateway = unstarted_behind(setup, squid, proxy).await;
    gateway.restart().await;
    gateway
}

/// Squid logs a tunnel once it has closed.
async fn logs(squid: &Squid, line: String) {
    eventually(&line, async || squid.log().contains(&line).then_some(())).await;
    assert_eq!(squid.log(), [line]);
}

async fn pages_and_sockets_go_through_the_proxy_to_the_checked_address(setup: Setup) {
    let (site, squid) = tokio::join!(setup.site("site.test"), Squid::corporate(""));
    let gateway = behind(setup, &squid, json!({})).await;
    let session = gateway.open(&site.page("/", SOCKET)).await;
    eventually("the socket's message arrives", async || (site.writes() == ["WS /socket"]).then_some(())).await;
    session.ok("close").await;
    logs(&squid, format!("200 CONNECT 127.0.0.1:{}", site.port)).await;
    let trace = gateway.trace().await;
    let connections: Vec<_> =
        trace.iter().filter(|it| it["kind"] == "connection" && it["outcome"] == "allowed").collect();
    assert!(connections.len() >= 2 && connections.iter().all(|it| it["detail"]["via"] == "proxy"), "{connections:?}");
    assert!(!gateway.everything_stored().await.contains("planted-proxy-password"));
}

crate::in_every_setup!(pages_and_sockets_go_through_the_proxy_to_the_checked_address);

#[tokio::test]
async fn the_proxy_is_never_asked_for_what_the_guard_refuses() {
    let (site, private, squid) =
        tokio::join!(Site::http("site.test"), Site::http("intranet.test"), Squid::corporate(""));
    for by_name in [json!([]), json!(["intranet.test", "shop.example.com"])] {
        let mut gateway = unstarted_behind(Setup::USUAL, &squid, json!({ "by_name": by_name })).await;
        let policy =
            json!({ "deny_domains": ["shop.example.com"], "allow_private": [format!("127.0.0.1:{}", site.port)] });
        gateway.configure(json!({ "agents": { "agent": { "policy": policy } } }));
        gateway.restart().await;
        let session = gateway.open(&site.url("/")).await;
        session.expect(&format!("open {}", private.url("/")), 3, "is a loopback address").await;
        session.expect(&format!("open http://shop.example.com:{}/", site.port), 3, "deny_domains").await;
    }
    logs(&squid, format!("200 CONNECT 127.0.0.1:{}", site.port)).await;
    assert_eq!(private.connections(), 0);
}

#[tokio::test]
async fn without_outside_dns_only_listed_names_are_left_to_the_proxy() {
    let setup = Setup { is_secure: true, ..Setup::USUAL };
    for (answer, by_name) in [(Answer::NoSuchName, "example.com"), (Answer::Refused, "*")] {
        let (shop, inside, squid) =
            tokio::join!(setup.site("shop.example.com"), setup.site("intranet.test"), Squid::corporate(""));
        let gateway = behind(setup, &squid, json!({ "by_name": [by_name] })).await;
        gateway.dns.answer(answer);
        let session = gateway.open(&shop.page("/", SOCKET)).await;
        eventually("the socket's message arrives", async || (shop.writes() == ["WS /socket"]).then_some(())).await;
        session.expect(&format!("open {}", inside.url("/")), 1, "`egress.proxy.by_name: [intranet.test]`").await;
        session.ok("close").await;
        logs(&squid, format!("200 CONNECT shop.example.com:{}", shop.port)).await;
        assert_eq!(inside.connections(), 0);
    }
}

#[tokio::test]
async fn while_dns_is_silent_no_name_is_left_to_the_proxy() {
    let (site, squid) = tokio::join!(Site::http("site.test"), Squid::corporate(""));
    let gateway = behind(Setup::USUAL, &squid, json!({ "by_name": ["site.test"] })).await;
    gateway.dns.answer(Answer::Silence);
    let reply = gateway.session().await.exec_within(&format!("open {}", site.url("/")), 120).await;
    assert!(reply.text.contains("`egress.dns_servers`"), "{}", reply.text);
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn a_proxy_that_admits_only_names_gets_them_once_they_are_listed() {
    let rules = "acl listed dstdomain -n site.test\nhttp_access deny !listed";
    let (site, squid) = tokio::join!(Site::http("site.test"), Squid::corporate(rules));
    let gateway = behind(Setup::USUAL, &squid, json!({})).await;
    let reply = gateway.session().await.expect(&format!("open {}", site.url("/")), 1, "`egress.proxy.by_name`").await;
    assert!(reply.text.contains("403") && site.connections() == 0, "{}", reply.text);
    behind(Setup::USUAL, &squid, json!({ "by_name": ["site.test"] })).await.open(&site.url("/landing")).await;
    assert_eq!(site.count("/landing"), 1);
}

#[tokio::test]
async fn a_proxy_that_fails_is_named_and_never_gone_round_but_by_the_bypass_list() {
    let (site, inside, squid) =
        tokio::join!(Site::http("site.test"), Site::http("intranet.test"), Squid::corporate(""));
    for (fault, remedy) in [
        (json!({ "credentials_env": null, "bypass": [".intranet.test"] }), "`egress.proxy.credentials_env`"),
        (json!({ "url": "127.0.0.1:0", "bypass": ["intranet.test"] }), "`egress.proxy.url`"),
    ] {
        let gateway = behind(Setup::USUAL, &squid, fault).await;
        gateway.open(&inside.url("/")).await.expect(&format!("open {}", site.url("/")), 1, remedy).await;
        let (code, report) = gateway.cli(&["doctor"]).await;
        let is_told = |line: &str| line.starts_with("FAILED  proxy") && line.contains(remedy);
        assert!(code == 1 && report.lines().any(is_told), "{report}");
    }
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn doctor_says_what_a_network_without_outside_dns_needs() {
    let squid = Squid::corporate("").await;
    let url = format!("proxy.test:{}", squid.port);
    let mut gateway = unstarted_behind(Setup::USUAL, &squid, json!({ "url": url })).await;
    gateway.configure(json!({ "egress": { "hosts": { "proxy.test": "127.0.0.1" } } }));
    gateway.dns.answer(Answer::NoSuchName);
    let (code, report) = gateway.cli(&["doctor"]).await;
    assert!(code == 1 && report.contains("`egress.proxy.by_name`") && report.contains("ok      proxy"), "{report}");
    gateway.configure(json!({ "egress": { "proxy": { "by_name": ["site.test"] } } }));
    assert_eq!(gateway.cli(&["doctor"]).await.0, 0);
}

/// `doctor` only looks the name up.
#[tokio::test]
async fn doctor_names_vpn_software_and_its_setting() {
    let mut gateway = Setup::USUAL.unstarted(json!({ "agents": { "other": null } })).await;
    gateway.dns.answer(Answer::Address([198, 18, 0, 7].into()));
    let (code, report) = gateway.cli(&["doctor"]).await;
    let setting = r#"`allow_private: ["198.18.0.0/15"]`"#;
    assert!(code == 1 && report.contains("VPN software") && report.contains(setting), "{report}");
    gateway.configure(json!({ "agents": { "agent": { "policy": { "allow_private": ["198.18.0.0/15"] } } } }));
    let (code, report) = gateway.cli(&["doctor"]).await;
    assert!(code == 0 && report.contains("ok      DNS: VPN software"), "{report}");
}

#[tokio::test]
async fn fixed_addresses_are_checked_and_tried_in_turn_with_no_dns() {
    let (site, unopted) = tokio::join!(Site::http("site.test"), Site::http("www.site.test"));
    let gateway = Setup::USUAL
        .gateway_with(json!({
            "egress": { "hosts": { "Site.test": ["127.0.0.2", "127.0.0.1"], "www.site.test": "127.0.0.1" } },
            "agents": { "agent": { "policy": { "allow_private": ["site.test"] } } },
        }))
        .await;
    gateway.open(&site.url("/landing")).await.expect(&format!("open {}", unopted.url("/")), 3, "allow_private").await;
    assert_eq!((site.count("/landing"), unopted.connections(), gateway.dns.names().len()), (1, 0, 0));
}

#[tokio::test]
async fn an_authority_is_trusted_from_a_bundle_saved_on_windows() {
    let site = Site::start("site.test", true).await;
    let mut gateway = Setup::USUAL.unstarted(json!({ "browser": { "trusted_authorities": ["bundle.crt"] } })).await;
    let another = rcgen::generate_simple_self_signed(["other.test".into()]).unwrap().cert.pem();
    let bundle = format!("\u{feff}{another}\n# The company's root\n{}", AUTHORITY.pem());
    std::fs::write(gateway.path("bundle.crt"), bundle.replace('\n', "\r\n")).unwrap();
    gateway.restart().await;
    gateway.open(&site.url("/landing")).await;
    assert_eq!(site.count("/landing"), 1);
}

#[tokio::test]
async fn the_line_that_a_refusal_names_lets_a_cdn_in() {
    let (site, cdn) = tokio::join!(Site::http("site.test"), Site::http("cdn.test"));
    let url = site.page("/", &format!("<script src={}></script>", cdn.page("/lib.js", "document.title = 'Loaded'")));
    let refusing = Gateway::start(json!({})).await;
    let said = refusing.session().await.ok(&format!("open {url}")).await;
    let line = said.split('`').find(|quoted| quoted.contains("cdn.test]")).unwrap_or_else(|| panic!("{said}"));
    assert_eq!(cdn.connections(), 0);
    let gateway = Gateway::start(serde_yaml::from_str(line).unwrap()).await;
    assert_eq!(gateway.open(&url).await.ok("get title").await, "Loaded");
}
