//! The address guard: only global unicast addresses, and those the owner opted in to, may be dialled.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    str::FromStr,
    sync::LazyLock,
};

use ipnet::IpNet;

use crate::{
    host::{Host, split_port, without_scheme},
    text::Invalid,
    text_settings,
};

/// An address that passed the guard. The dialer accepts nothing else, and only [`AddressGuard::pin`] makes one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PinnedAddr(SocketAddr);

impl PinnedAddr {
    pub fn get(self) -> SocketAddr {
        self.0
    }
}

pub struct AddressGuard<'a> {
    pub allow_private: &'a [PrivateDestination],
    /// Where the gateway listens. No opt-in reaches these ports on a non-public address.
    pub own_ports: &'a [u16],
}

impl AddressGuard<'_> {
    /// Checks everything that `host` resolved to. A public address beside a refused one is how rebinding starts, so it
    /// falls with it. One that the owner opted in to stands: `localhost` also answers `::1`.
    pub fn pin(&self, host: &Host, port: u16, answers: &[IpAddr]) -> Result<Vec<PinnedAddr>, RefusedAddress> {
        let checked = answers.iter().map(|&ip| self.pin_one(host, SocketAddr::new(ip, port)));
        let opted_in: Vec<_> = checked.clone().flatten().filter(|addr| classify(addr.0.ip()).is_some()).collect();
        if opted_in.is_empty() { checked.collect() } else { Ok(opted_in) }
    }

    fn pin_one(&self, host: &Host, addr: SocketAddr) -> Result<PinnedAddr, RefusedAddress> {
        let range = match classify(addr.ip()) {
            None => return Ok(PinnedAddr(addr)),
            Some(Range::Metadata) => Range::Metadata,
            Some(_) if self.own_ports.contains(&addr.port()) => Range::Gateway,
            Some(_) if self.allow_private.iter().any(|entry| entry.covers(host, addr)) => return Ok(PinnedAddr(addr)),
            Some(range) => range,
        };
        Err(RefusedAddress { host: host.clone(), addr, range })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct RefusedAddress {
    pub host: Host,
    pub addr: SocketAddr,
    pub range: Range,
}

impl fmt::Display for RefusedAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (host, port) = (&self.host, self.addr.port());
        write!(f, "{host}:{port} is {}; ", self.range)?;
        match self.range {
            Range::Metadata | Range::Gateway => f.write_str("no setting allows it"),
            Range::Benchmarking => f.write_str(
                "if VPN software answers every name from that range, the owner can add \
                 `allow_private: [\"198.18.0.0/15\"]`",
            ),
            _ => write!(f, "the owner can allow it with `allow_private: [\"{host}:{port}\"]`"),
        }
    }
}

/// Why an address is not public.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Range {
    Loopback,
    Private,
    CarrierNat,
    LinkLocal,
    Metadata,
    Benchmarking,
    /// An IPv6 address that carries an IPv4 one.
    Translated,
    Reserved,
    Gateway,
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Range::Loopback => "a loopback address",
            Range::Private => "a private address",
            Range::CarrierNat => "a carrier-grade NAT address",
            Range::LinkLocal => "a link-local address",
            Range::Metadata => "a cloud metadata endpoint",
            Range::Benchmarking => "in the reserved range 198.18.0.0/15",
            Range::Translated => "an IPv4 address inside an IPv6 one",
            Range::Reserved => "a reserved address",
            Range::Gateway => "the gateway itself",
        })
    }
}

/// The special range that holds `ip`, or `None` for global unicast.
pub fn classify(ip: IpAddr) -> Option<Range> {
    let listed = |ip: IpAddr| RANGES.iter().find(|(net, _)| net.contains(&ip)).map(|(_, range)| *range);
    let IpAddr::V6(v6) = ip else { return listed(ip) };
    let inner = embedded_ipv4(v6).map(|v4| listed(v4.into()));
    match (listed(ip), inner) {
        (_, Some(Some(Range::Metadata))) => Some(Range::Metadata),
        (Some(range), _) => Some(range),
        (None, Some(_)) => Some(Range::Translated),
        (None, None) => (v6.segments()[0] & 0xe000 != 0x2000).then_some(Range::Reserved),
    }
}

/// IANA's special-purpose registries and the cloud providers' metadata endpoints; the first match counts.
static RANGES: LazyLock<Vec<(IpNet, Range)>> = LazyLock::new(|| {
    let table = [
        (
            Range::Metadata,
            "169.254.169.254/32 169.254.169.253/32 169.254.170.2/32 169.254.170.23/32 169.254.0.23/32 \
             100.100.100.200/32 168.63.129.16/32 192.0.0.192/32 fd00:ec2::/64 fd20:ce::254/128 fe80::a9fe:a9fe/128",
        ),
        (Range::Loopback, "127.0.0.0/8 ::1/128"),
        (Range::Private, "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7"),
        (Range::CarrierNat, "100.64.0.0/10"),
        (Range::LinkLocal, "169.254.0.0/16 fe80::/10"),
        (Range::Benchmarking, "198.18.0.0/15"),
        (
            Range::Reserved,
            "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
             ::/128 2001::/23 2001:db8::/32 3fff::/20",
        ),
    ];
    let nets = |list: &'static str| list.split(' ').map(|net| net.parse().expect("built-in ranges are valid"));
    table.into_iter().flat_map(|(range, list)| nets(list).map(move |net| (net, range))).collect()
});

fn embedded_ipv4(ip: Ipv6Addr) -> Option<Ipv4Addr> {
    let join = |high: u16, low: u16| Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match ip.segments() {
        // Compatible, mapped and translated
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0, 0, 0, 0, 0xffff, 0, high, low] => join(high, low),
        // NAT64
        [0x64, 0xff9b, .., high, low] => join(high, low),
        // 6to4
        [0x2002, high, low, ..] => join(high, low),
        // Teredo
        [0x2001, 0, .., high, low] => join(!high, !low),
        // ISATAP
        [.., 0 | 0x200, 0x5efe, high, low] => join(high, low),
        _ => None,
    }
}

/// One `allow_private` entry.
#[derive(Debug, Clone, PartialEq)]
pub struct PrivateDestination {
    place: Place,
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq)]
enum Place {
    Name(Host),
    Net(IpNet),
}

impl PrivateDestination {
    fn covers(&self, host: &Host, addr: SocketAddr) -> bool {
        self.port.is_none_or(|port| port == addr.port())
            && match &self.place {
                Place::Name(name) => name == host,
                Place::Net(net) => net.contains(&addr.ip()),
            }
    }
}

impl FromStr for PrivateDestination {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (place, port) = split_port(without_scheme(text.trim()).trim_end_matches('/'))?;
        let place = match (place.trim_matches(['[', ']']).parse(), place.parse::<Host>()) {
            (Ok(net), _) => Place::Net(net),
            (_, Ok(host)) => host.ip().map_or(Place::Name(host), |ip| Place::Net(ip.into())),
            _ => {
                return Err(Invalid(format!(
                    "`{text}` is not an address, host name or CIDR range; write it like `127.0.0.1:3000`, \
                     `wiki.corp.example` or `10.1.0.0/16`"
                )));
            }
        };
        Ok(Self { place, port })
    }
}

text_settings!(PrivateDestination);
