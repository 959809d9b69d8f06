//! How the browser's connections leave this network.

use std::{
    collections::BTreeMap,
    fmt,
    net::{IpAddr, SocketAddr},
    str::FromStr,
};

use chaperone_policy::{Bypass, DomainList, Host, Invalid, present, text_settings};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, de};
use url::Url;

use crate::{ConfigError, Variable};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Egress {
    /// Addresses, each with an optional port. Empty: the machine's own.
    pub dns_servers: Vec<DnsServer>,
    /// Fixed answers for names. They meet the address guard like any other answer.
    pub hosts: BTreeMap<Host, Addresses>,
    /// The company's proxy, through which the browser's connections then go.
    #[serde(deserialize_with = "present")]
    pub proxy: Option<Proxy>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Proxy {
    /// Such as `http://proxy.corp.example:3128`.
    pub url: ProxyUrl,
    /// The variable that holds `USER:PASSWORD`.
    credentials_env: Option<Variable>,
    /// Domains, addresses and CIDR ranges that are reached directly.
    #[serde(default)]
    pub bypass: Vec<Bypass>,
    /// Domains that the proxy is trusted to resolve. Any other host is sent to it as a checked address.
    #[serde(default)]
    pub by_name: DomainList,
}

impl Proxy {
    pub fn credentials(&self) -> Result<Option<SecretString>, ConfigError> {
        let Some(variable) = &self.credentials_env else { return Ok(None) };
        let credentials = variable.read("egress.proxy.credentials_env")?;
        if !credentials.expose_secret().contains(':') {
            return Err(ConfigError::new(None, format!("the variable {variable} must hold USER:PASSWORD")));
        }
        Ok(Some(credentials))
    }
}

#[derive(Debug, Clone)]
pub struct ProxyUrl {
    pub host: Host,
    pub port: u16,
}

impl FromStr for ProxyUrl {
    type Err = Invalid;

    /// No error quotes the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = |why: &str| Invalid(format!("{why}; write it like `http://proxy.corp.example:3128`"));
        if text.contains('@') {
            return Err(invalid("put USER:PASSWORD in a variable, and name that in `credentials_env`"));
        }
        let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let url: Url = text.parse().map_err(|_| invalid("this is not a URL"))?;
        match (url.scheme(), url.path(), Host::of(&url)) {
            ("http", "/", Some(host)) => Ok(Self { host, port: url.port().unwrap_or(80) }),
            ("http", ..) => Err(invalid("give the proxy itself, and not a PAC file or other path")),
            _ => Err(invalid("the proxy is spoken to in plain HTTP, even for HTTPS sites")),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct DnsServer(pub SocketAddr);

impl FromStr for DnsServer {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.parse().or_else(|_| address(text).map(|ip| (ip, 53).into())).map(Self)
    }
}

/// One address, or a list of them to try in turn.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(schema_with = "addresses_schema")]
pub struct Addresses(pub Vec<IpAddr>);

impl<'de> Deserialize<'de> for Addresses {
    fn deserialize<D: Deserializer<'de>>(de: D) -> Result<Self, D::Error> {
        struct OneOrMore;
        impl<'de> de::Visitor<'de> for OneOrMore {
            type Value = Addresses;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an IP address, or a list of them")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Addresses, E> {
                Ok(Addresses(vec![address(text).map_err(E::custom)?]))
            }
            fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Addresses, A::Error> {
                let mut addresses = Vec::new();
                while let Some(Addresses(more)) = list.next_element()? {
                    addresses.extend(more);
                }
                if addresses.is_empty() { Err(de::Error::invalid_length(0, &self)) } else { Ok(Addresses(addresses)) }
            }
        }
        de.deserialize_any(OneOrMore)
    }
}

fn addresses_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": ["string", "array"], "items": { "type": "string" }, "minItems": 1 })
}

fn address(text: &str) -> Result<IpAddr, Invalid> {
    let ip = text.trim().trim_matches(['[', ']']).parse();
    ip.map_err(|_| Invalid(format!("`{text}` is not one IP address, such as `10.0.0.2`")))
}

text_settings!(ProxyUrl, DnsServer);
