//! Hosts, domain lists and the address guard. Nothing here opens a socket.
#![cfg(test)]

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use chaperone_policy::{
    Admission, Blocked, Host, Policy, Purpose, Scope,
    address::{AddressGuard, Range, classify},
};
use proptest::{prelude::*, test_runner::RngSeed};
use url::Url;

fn policy(yaml: &str) -> Policy {
    serde_yaml::from_str(yaml).unwrap()
}

fn host(url: &str) -> Host {
    Host::of(&Url::parse(url).unwrap()).unwrap()
}

fn allows(policy: &Policy, url: &str) -> bool {
    matches!(policy.admit(&Scope::default(), &host(url), Purpose::Visit), Admission::Allowed { .. })
}

#[test]
fn names_match_on_label_boundaries_as_the_browser_parses_them() {
    let policy = policy("allow_domains: [example.com, bücher.example, '[2606:4700::1]']");
    for url in [
        "https://example.com/",
        "https://a.b.example.com:8443/",
        "https://EXAMPLE.com./",
        "https://evil.test@example.com/",
        "https://xn--bcher-kva.example/",
        "https://ｅxample。com/",
        "https://[2606:4700:0::1]/",
    ] {
        assert!(allows(&policy, url), "{url}");
    }
    for url in [
        "https://example.com@evil.test/",
        "https://example.com.evil.test/",
        "https://notexample.com/",
        "https://evil.test\\@example.com/",
        "https://evil.test/#example.com",
        "https://exаmple.com/",
    ] {
        assert!(!allows(&policy, url), "{url}");
    }
}

#[test]
fn deny_wins_over_lists_and_grants() {
    let policy = policy("{allow_domains: ['*'], resource_domains: [bad.example], deny_domains: [bad.example]}");
    let (mut scope, bad) = (Scope::default(), host("https://a.bad.example./"));
    scope.grant(bad.clone());
    let denied = Admission::Blocked(Blocked::Denied { host: bad.clone(), entry: "bad.example".into() });
    assert_eq!(policy.admit(&scope, &bad, Purpose::Resource), denied);
}

#[test]
fn without_a_list_the_first_site_binds() {
    let (policy, mut scope) = (Policy::default(), Scope::default());
    scope.opened(&host("https://www.jo.github.io/"));
    scope.opened(&host("https://other.example/"));
    let admitted = |url| matches!(policy.admit(&scope, &host(url), Purpose::Visit), Admission::Allowed { .. });
    assert!(admitted("https://jo.github.io/"));
    assert!(!admitted("https://al.github.io/") && !admitted("https://other.example/"));
}

#[test]
fn an_empty_list_allows_nothing() {
    let mut scope = Scope::default();
    scope.opened(&host("https://a.example/"));
    let admission = policy("allow_domains:").admit(&scope, &host("https://a.example/"), Purpose::Visit);
    assert!(matches!(admission, Admission::Blocked(_)));
}

#[test]
fn pasted_entries_are_understood_or_refused_with_their_spelling() {
    assert!(allows(&policy("allow_domains: ['HTTPS://Example.COM/']"), "https://example.com/"));
    for (entry, hint) in [
        ("*.example.com", "write `example.com`"),
        ("https://example.com/shop", "write `example.com`"),
        ("example.com:8080", "write `example.com`"),
        ("co.uk", "public suffix"),
        ("*.com", "public suffix"),
        ("ex*mple.com", "not a host name"),
    ] {
        let error = serde_yaml::from_str::<Policy>(&format!("allow_domains: ['{entry}']")).unwrap_err();
        assert!(error.to_string().contains(hint), "{entry}: {error}");
    }
}

#[test]
fn every_spelling_of_a_special_address_is_refused() {
    for spelling in [
        "0177.0.0.1",
        "0x7f.1",
        "127.1",
        "2130706433",
        "0",
        "0xa9fea9fe",
        "[::]",
        "[::1]",
        "[::ffff:127.0.0.1]",
        "[::10.0.0.1]",
        "[64:ff9b::a00:1]",
        "[64:ff9b:1::a00:1]",
        "[2002:7f00:1::]",
        "[2001:0:1:2::80ff:fffe]",
        "[2606:4700::5efe:a00:1]",
        "[::ffff:8.8.8.8]",
        "[ff02::1]",
        "[fec0::1]",
        "[100::1]",
        "168.63.129.16",
    ] {
        assert!(classify(host(&format!("http://{spelling}/")).ip().unwrap()).is_some(), "{spelling}");
    }
}

#[test]
fn both_edges_of_each_range_are_refused_and_their_neighbours_pass() {
    for (first, last) in [
        ("10.0.0.0", "10.255.255.255"),
        ("100.64.0.0", "100.127.255.255"),
        ("127.0.0.0", "127.255.255.255"),
        ("169.254.0.0", "169.254.255.255"),
        ("172.16.0.0", "172.31.255.255"),
        ("192.0.0.0", "192.0.0.255"),
        ("192.0.2.0", "192.0.2.255"),
        ("192.88.99.0", "192.88.99.255"),
        ("192.168.0.0", "192.168.255.255"),
        ("198.18.0.0", "198.19.255.255"),
        ("198.51.100.0", "198.51.100.255"),
        ("203.0.113.0", "203.0.113.255"),
    ] {
        let [first, last] = [first, last].map(|ip| u32::from(ip.parse::<Ipv4Addr>().unwrap()));
        let special = [first - 1, first, last, last + 1].map(|ip| classify(Ipv4Addr::from(ip).into()).is_some());
        assert_eq!(special, [false, true, true, false], "{}", Ipv4Addr::from(first));
    }
    for (ip, special) in [
        ("0.255.255.255", true),
        ("1.0.0.0", false),
        ("223.255.255.255", false),
        ("224.0.0.0", true),
        ("255.255.255.255", true),
        ("1fff:ffff::1", true),
        ("2001:1ff:ffff::1", true),
        ("2001:200::1", false),
        ("2001:db8::", true),
        ("2001:db9::", false),
        ("3fff:fff::1", true),
        ("4000::", true),
        ("fc00::", true),
    ] {
        assert_eq!(classify(ip.parse().unwrap()).is_some(), special, "{ip}");
    }
}

#[test]
fn an_opt_in_covers_only_what_it_names() {
    let policy = policy("allow_private: ['127.0.0.1:3000', wiki.corp.example, 169.254.0.0/16, 127.0.0.2, '::/0']");
    let guard = AddressGuard { allow_private: &policy.allow_private, own_ports: &[8115] };
    let pin = |name: &str, port, answers: &[&str]| {
        let answers: Vec<IpAddr> = answers.iter().map(|ip| ip.parse().unwrap()).collect();
        guard.pin(&name.parse().unwrap(), port, &answers).map(|pinned| pinned.len()).map_err(|refused| refused.range)
    };
    assert_eq!(pin("localhost", 3000, &["127.0.0.1", "127.0.0.9"]), Ok(1));
    assert_eq!(pin("localhost", 3001, &["127.0.0.1"]), Err(Range::Loopback));
    assert_eq!(pin("wiki.corp.example", 443, &["10.0.0.9"]), Ok(1));
    assert_eq!(pin("x.wiki.corp.example", 443, &["10.0.0.9"]), Err(Range::Private));
    assert_eq!(pin("wiki.corp.example", 80, &["169.254.169.254"]), Err(Range::Metadata));
    assert_eq!(pin("a.example", 80, &["::ffff:169.254.169.254"]), Err(Range::Metadata));
    assert_eq!(pin("127.0.0.2", 8115, &["127.0.0.2"]), Err(Range::Gateway));
    assert_eq!(pin("mixed.example", 443, &["93.184.216.34", "10.0.0.9"]), Err(Range::Private));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_name_is_within_its_parent_only_across_a_dot(label in "[a-w][a-z0-9]{0,10}", parent in "[a-w]{1,8}\\.example") {
        let parse = |name: String| name.parse::<Host>().unwrap();
        let (below, beside) = (parse(format!("{label}.{parent}.").to_uppercase()), parse(format!("{label}{parent}")));
        let parent = parse(parent);
        prop_assert!(below.is_within(&parent) && !beside.is_within(&parent));
    }

    #[test]
    fn a_host_reads_back_as_itself(text in "\\PC{0,20}") {
        if let Ok(host) = text.parse::<Host>() {
            prop_assert_eq!(host.to_string().parse(), Ok(host));
        }
    }

    #[test]
    fn ipv4_inside_ipv6_never_passes(v4: u32) {
        for prefix in [0, 0xffff << 32, 0x0064_ff9b << 96] {
            prop_assert!(classify(Ipv6Addr::from(prefix | u128::from(v4)).into()).is_some());
        }
        prop_assert!(classify(Ipv6Addr::from(0x2002 << 112 | u128::from(v4) << 80).into()).is_some());
    }
}
