//! The dialer against a DNS server of the test's own. The transport only records: no answer is ever dialled.
#![cfg(test)]

use std::{collections::BTreeMap, io, net::IpAddr, sync::Arc, time::Duration};

use chaperone_policy::address::{AddressGuard, PinnedAddr, RefusedAddress};
use chaperone_proxy::{
    Destination, DialError, Dialer, Gatekeeper, Resolver, Route, Socket, Transport, Upstream, UpstreamError,
};
use hickory_resolver::proto::{
    op::Message,
    rr::{RData, Record, RecordType, rdata::A},
};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream, UdpSocket},
    time::timeout,
};

#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Transport for Recorder {
    async fn connect(&self, addr: PinnedAddr) -> io::Result<TcpStream> {
        self.0.lock().push(addr.get().to_string());
        Err(io::ErrorKind::ConnectionRefused.into())
    }
}

/// Never gets through to the first address. In place of any other, connects to a listener of the test's own.
struct FirstHangs(TcpListener);

impl Transport for FirstHangs {
    async fn connect(&self, addr: PinnedAddr) -> io::Result<TcpStream> {
        if addr.get().ip().to_string() == "93.184.216.34" {
            std::future::pending::<()>().await;
        }
        TcpStream::connect(self.0.local_addr()?).await
    }
}

struct AllButUnlisted;

impl Gatekeeper for AllButUnlisted {
    async fn admit(&self, to: &Destination) -> Option<String> {
        (to.host.name() != Some("unlisted.example")).then(String::new)
    }

    fn pin(&self, to: &Destination, answers: &[IpAddr]) -> Result<Vec<PinnedAddr>, RefusedAddress> {
        AddressGuard { allow_private: &["dev.example".parse().unwrap()], own_ports: &[] }
            .pin(&to.host, to.port, answers)
    }

    async fn may_send(&self, _: &Socket) -> bool {
        false
    }
}

/// A dialer whose DNS server gives each of `answers` in turn, and the names that it was asked for.
async fn dialer(answers: &'static [&[&str]]) -> (Dialer<Recorder>, Arc<Mutex<Vec<String>>>) {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let resolver = Resolver::new(&[socket.local_addr().unwrap()], BTreeMap::new()).unwrap();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    tokio::spawn(async move {
        let (mut buffer, mut answers) = ([0; 512], answers.iter());
        while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
            let mut message = Message::from_vec(&buffer[..length]).unwrap().into_response();
            let query = message.queries[0].clone();
            if query.query_type() == RecordType::A {
                log.lock().push(query.name().to_string());
                for ip in *answers.next().unwrap() {
                    message.add_answer(Record::from_rdata(query.name().clone(), 0, RData::A(A(ip.parse().unwrap()))));
                }
            }
            socket.send_to(&message.to_vec().unwrap(), peer).await.unwrap();
        }
    });
    (Dialer::new(resolver, Recorder::default()), asked)
}

fn to(host: &str) -> Destination {
    Destination { host: host.parse().unwrap(), port: 443, is_socket: false }
}

async fn dial(dialer: &Dialer<Recorder>, host: &str) -> DialError {
    dialer.dial(&AllButUnlisted, &to(host)).await.unwrap_err()
}

#[tokio::test]
async fn a_name_that_rebinds_is_dialled_only_at_its_checked_addresses() {
    let (dialer, asked) = dialer(&[&["93.184.216.34", "93.184.216.35"], &["10.0.0.1"]]).await;
    assert!(matches!(dial(&dialer, "rebind.example").await, DialError::Unreachable(_)));
    assert!(matches!(dial(&dialer, "rebind.example").await, DialError::Refused(_)));
    assert_eq!(*dialer.transport.0.lock(), ["93.184.216.34:443", "93.184.216.35:443"]);
    assert_eq!(asked.lock().len(), 2, "one question for each dial");
}

#[tokio::test]
async fn nothing_is_dialled_for_a_mixed_answer_an_unlisted_name_or_a_special_literal() {
    let (dialer, asked) = dialer(&[&["93.184.216.34", "169.254.169.254"]]).await;
    for host in ["mixed.example", "0x7f.1", "[::ffff:10.0.0.1]", "localhost"] {
        assert!(matches!(dial(&dialer, host).await, DialError::Refused(_)), "{host}");
    }
    assert!(matches!(dial(&dialer, "unlisted.example").await, DialError::NotAdmitted));
    assert!(dialer.transport.0.lock().is_empty());
    assert_eq!(*asked.lock(), ["mixed.example."]);
}

#[tokio::test]
async fn an_address_that_hangs_gives_way_to_the_next() {
    let (Dialer { resolver, .. }, _) = dialer(&[&["93.184.216.34", "93.184.216.35"]]).await;
    let dialer = Dialer::new(resolver, FirstHangs(TcpListener::bind("127.0.0.1:0").await.unwrap()));
    let (_, route) =
        timeout(Duration::from_secs(60), dialer.dial(&AllButUnlisted, &to("slow.example"))).await.unwrap().unwrap();
    assert!(matches!(route, Route::Direct(addr) if addr.get().to_string() == "93.184.216.35:443"), "{route:?}");
}

#[tokio::test]
async fn an_answer_from_vpn_software_is_refused_with_its_cause_and_setting() {
    let (dialer, _) = dialer(&[&["198.18.0.7"]]).await;
    let refusal = dial(&dialer, "shop.example").await.to_string();
    assert!(refusal.contains("VPN software") && refusal.contains(r#"`allow_private: ["198.18.0.0/15"]`"#), "{refusal}");
    assert!(dialer.transport.0.lock().is_empty());
}

#[tokio::test]
async fn only_loopback_and_the_bypass_list_go_round_a_proxy_even_when_it_is_down() {
    let answers: &[&[&str]] = &[&["127.0.0.1"], &["93.184.216.1"], &["93.184.217.1"], &["93.184.216.2"], &[]];
    let (mut dialer, _) = dialer(answers).await;
    dialer.upstream = Some(Upstream {
        host: "proxy.example".parse().unwrap(),
        port: 3128,
        credentials: None,
        bypass: ["*.corp.example", "93.184.217.0/24"].map(|entry| entry.parse().unwrap()).into(),
        by_name: Default::default(),
    });
    for host in ["dev.example", "wiki.corp.example", "partner.example"] {
        assert!(matches!(dial(&dialer, host).await, DialError::Unreachable(_)), "{host}");
    }
    assert!(matches!(dial(&dialer, "notcorp.example").await, DialError::Upstream(UpstreamError::Unresolved(_))));
    assert_eq!(*dialer.transport.0.lock(), ["127.0.0.1:443", "93.184.216.1:443", "93.184.217.1:443"]);
}
