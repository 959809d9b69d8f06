//! The proxy beside Squid, with a plain TCP client and server.

use std::{
    io::{Read, Write},
    net::{IpAddr, TcpListener, TcpStream},
    sync::Arc,
    time::Instant,
};

use chaperone_policy::{
    Admission, Policy, Purpose, Scope,
    address::{AddressGuard, PinnedAddr, RefusedAddress},
};
use chaperone_proxy::{Destination, Dialer, Gatekeeper, Lane, Proxy, Resolver, Socket, Tcp};
use chaperone_tests::squid::Squid;

use crate::table::{advantage, figure, heading, median, milliseconds, row};

const MEGABYTES: u32 = 512;

/// The session's checks, without a browser.
struct ByPolicy(Policy);

impl Gatekeeper for ByPolicy {
    async fn admit(&self, to: &Destination) -> Option<String> {
        if let Admission::Allowed { rule } = self.0.admit(&Scope::default(), &to.host, Purpose::Visit) {
            Some(rule)
        } else {
            None
        }
    }

    fn pin(&self, to: &Destination, answers: &[IpAddr]) -> Result<Vec<PinnedAddr>, RefusedAddress> {
        AddressGuard { allow_private: &self.0.allow_private, own_ports: &[] }.pin(&to.host, to.port, answers)
    }

    async fn may_send(&self, _: &Socket) -> bool {
        false
    }
}

pub async fn run() {
    let (origin, ours) = (serve_bytes(), start_proxy());
    let squid = Squid::start().await;
    let theirs = squid.port;

    let measure = move |megabytes, rounds| {
        let times: (Vec<_>, Vec<_>) =
            (0..rounds).map(|_| (fetch(ours, origin, megabytes), fetch(theirs, origin, megabytes))).unzip();
        [median(times.0), median(times.1)]
    };
    let (large, small) = tokio::task::spawn_blocking(move || (measure(MEGABYTES, 5), measure(0, 500))).await.unwrap();
    heading("Tunnels", &["What", "Chaperone", "Squid", "Ratio"]);
    let speed = large.map(|time| figure(f64::from(MEGABYTES) * 1000.0 / time));
    row(&["Throughput, MB/s", &speed[0], &speed[1], &advantage(large[0], [large[1]])]);
    row(&[
        "New tunnel and request, µs",
        &figure(small[0] * 1000.0),
        &figure(small[1] * 1000.0),
        &advantage(small[0], [small[1]]),
    ]);
}

fn start_proxy() -> u16 {
    let policy = serde_yaml::from_str("{allow_domains: [127.0.0.1], allow_private: [127.0.0.1]}").unwrap();
    let resolver = Resolver::new(&["127.0.0.1:53".parse().unwrap()], Default::default()).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    Proxy::new(Arc::new(ByPolicy(policy)), Arc::new(Dialer::new(resolver, Tcp)), None, Default::default())
        .serve(listener, Lane::Secure)
        .unwrap();
    port
}

/// Answers a number with that many megabytes and one byte.
fn serve_bytes() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let megabyte = vec![7; 1_000_000];
        for mut stream in listener.incoming().flatten() {
            let mut wanted = [0; 4];
            stream.read_exact(&mut wanted).unwrap();
            (0..u32::from_be_bytes(wanted)).for_each(|_| stream.write_all(&megabyte).unwrap());
            stream.write_all(&[7]).unwrap();
        }
    });
    port
}

fn fetch(proxy: u16, origin: u16, megabytes: u32) -> f64 {
    let (mut buffer, started) = (vec![0; if megabytes > 0 { 256 << 10 } else { 1024 }], Instant::now());
    let mut stream = TcpStream::connect(("127.0.0.1", proxy)).unwrap();
    stream
        .write_all(format!("CONNECT 127.0.0.1:{origin} HTTP/1.1\r\nHost: 127.0.0.1:{origin}\r\n\r\n").as_bytes())
        .unwrap();
    let length = stream.read(&mut buffer).unwrap();
    assert!(buffer.starts_with(b"HTTP/1.1 200") && buffer[..length].ends_with(b"\r\n\r\n"));
    stream.write_all(&megabytes.to_be_bytes()).unwrap();
    let mut left = megabytes as usize * 1_000_000 + 1;
    while left > 0 {
        left -= Some(stream.read(&mut buffer).unwrap()).filter(|length| *length > 0).expect("the tunnel closed early");
    }
    milliseconds(started)
}
