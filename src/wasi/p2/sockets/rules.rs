//! Which addresses a guest may reach. The network is closed but for what a rule opens.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::Arc;

use crate::wasi::WasiCtxBuilder;

/// Hosts and ports, written `HOST:PORT`.
///
/// | part | forms |
/// |---|---|
/// | host | `*`, `example.com`, `*.example.com`, `10.0.0.1`, `10.0.0.0/8`, `[::1]`, `[fd00::/8]` |
/// | port | `*`, `443`, `8000-8099` |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetworkRule {
    hosts: Hosts,
    ports: RangeInclusive<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Any,
    /// An address, and how many of its leading bits count.
    Range(IpAddr, u32),
    Name(String),
    /// The names that end so. It starts with a dot.
    Beneath(String),
}

/// Why text is no [`NetworkRule`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected HOST:PORT, such as example.com:443, 10.0.0.0/8:*, [::1]:8000-8099 or *:53")]
#[non_exhaustive]
pub struct ParseRuleError;

impl FromStr for NetworkRule {
    type Err = ParseRuleError;

    fn from_str(text: &str) -> Result<Self, ParseRuleError> {
        let parse =
            |(hosts, ports)| Some(Self { hosts: parse_hosts(hosts)?, ports: parse_ports(ports)? });
        text.rsplit_once(':').and_then(parse).ok_or(ParseRuleError)
    }
}

fn parse_ports(text: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) =
        if text == "*" { ("0", "65535") } else { text.split_once('-').unwrap_or((text, text)) };
    Some(first.parse().ok()?..=last.parse().ok()?).filter(|ports| !ports.is_empty())
}

fn parse_hosts(text: &str) -> Option<Hosts> {
    let bracketed = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let range = bracketed.unwrap_or(text);
    let (address, bits) =
        range.split_once('/').map_or((range, None), |(address, bits)| (address, Some(bits)));
    if let Ok(address) = address.parse::<IpAddr>() {
        let width = if address.is_ipv4() { 32 } else { 128 };
        let bits = bits.map_or(Ok(width), str::parse).ok().filter(|&bits| bits <= width)?;
        // An IPv4 address is matched as such, however the guest writes it.
        return (address.is_ipv6() == bracketed.is_some() && address.to_canonical() == address)
            .then_some(Hosts::Range(address, bits));
    }
    match text.strip_prefix("*.") {
        _ if text == "*" => Some(Hosts::Any),
        Some(parent) => Some(Hosts::Beneath(format!(".{}", host_name(parent)?))),
        None => host_name(text).map(Hosts::Name),
    }
}

/// A name in its one spelling. One that ends in a number is none: the resolver would read an address.
pub fn host_name(text: &str) -> Option<String> {
    let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c))
    };
    let last = name.rsplit('.').next()?;
    let is_number = last.starts_with("0x") || last.bytes().all(|c| c.is_ascii_digit());
    (name.len() < 254 && name.split('.').all(is_label) && !is_number).then_some(name)
}

impl NetworkRule {
    /// Whether its host is a name, on which nothing can listen.
    pub fn is_by_name(&self) -> bool {
        matches!(self.hosts, Hosts::Name(_) | Hosts::Beneath(_))
    }

    fn has_address(&self, address: SocketAddr) -> bool {
        let differing = match (&self.hosts, address.ip().to_canonical()) {
            (Hosts::Any, _) => 0,
            (&Hosts::Range(IpAddr::V4(start), bits), IpAddr::V4(ip)) => {
                (start.to_bits() ^ ip.to_bits()).unbounded_shr(32 - bits).into()
            }
            (&Hosts::Range(IpAddr::V6(start), bits), IpAddr::V6(ip)) => {
                (start.to_bits() ^ ip.to_bits()).unbounded_shr(128 - bits)
            }
            _ => 1,
        };
        differing == 0 && self.ports.contains(&address.port())
    }

    fn has_name(&self, name: &str) -> bool {
        match &self.hosts {
            Hosts::Any => true,
            Hosts::Range(..) => false,
            Hosts::Name(only) => name == only,
            Hosts::Beneath(end) => name.ends_with(end),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    connect: Arc<Vec<NetworkRule>>,
    listen: Arc<Vec<NetworkRule>>,
}

impl WasiCtxBuilder {
    /// Lets a component connect and send to these hosts and ports, with sockets or HTTP. A rule with a
    /// name, or with `*`, also lets it look the name up, and then reach the addresses that it gets.
    pub fn allow_connect(&mut self, rule: NetworkRule) -> &mut Self {
        Arc::make_mut(&mut self.network.connect).push(rule);
        self
    }

    /// Lets a component bind these addresses and ports, and answer whoever comes to them. Port 0 is one
    /// that the system picks. A name matches nothing here.
    pub fn allow_listen(&mut self, rule: NetworkRule) -> &mut Self {
        Arc::make_mut(&mut self.network.listen).push(rule);
        self
    }

    /// Opens the whole network to a component.
    pub fn inherit_network(&mut self) -> &mut Self {
        let all = NetworkRule { hosts: Hosts::Any, ports: 0..=u16::MAX };
        self.allow_connect(all.clone()).allow_listen(all)
    }
}

/// The latest of what has been seen, so that a guest cannot make a list grow without end.
pub struct Recent<T>(VecDeque<T>);

impl<T: PartialEq> Recent<T> {
    const LENGTH: usize = 1024;

    pub fn new() -> Self {
        Self(VecDeque::new())
    }

    pub fn add(&mut self, item: T) {
        self.0.retain(|earlier| *earlier != item);
        self.0.truncate(Self::LENGTH - 1);
        self.0.push_front(item);
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

/// One guest's view of the network.
pub struct Network {
    pub rules: Rules,
    /// A rule for each address that a name has led to.
    resolved: Recent<NetworkRule>,
    /// Each look-up in progress has a clone.
    pub lookups: Arc<()>,
}

impl Network {
    pub fn new(rules: Rules) -> Self {
        Self { rules, resolved: Recent::new(), lookups: Arc::default() }
    }

    pub fn is_closed(&self) -> bool {
        self.rules.connect.is_empty() && self.rules.listen.is_empty()
    }

    pub fn may_connect(&self, address: SocketAddr) -> bool {
        // Linux takes the unspecified address for this machine's.
        !address.ip().to_canonical().is_unspecified()
            && self
                .rules
                .connect
                .iter()
                .chain(self.resolved.iter())
                .any(|rule| rule.has_address(address))
    }

    pub fn may_listen(&self, address: SocketAddr) -> bool {
        self.rules.listen.iter().any(|rule| rule.has_address(address))
    }

    /// A client may have the system pick its own end.
    pub fn may_bind(&self, address: SocketAddr) -> bool {
        self.may_listen(address) || address.port() == 0 && !self.rules.connect.is_empty()
    }

    /// The ports that are open on a host of this name.
    pub fn ports_of(&self, name: &str) -> impl Iterator<Item = RangeInclusive<u16>> {
        self.rules
            .connect
            .iter()
            .filter(move |rule| rule.has_name(name))
            .map(|rule| rule.ports.clone())
    }

    pub fn note_address(&mut self, name: &str, address: IpAddr) {
        let hosts = Hosts::Range(address, if address.is_ipv4() { 32 } else { 128 });
        for ports in self.ports_of(name).collect::<Vec<_>>() {
            self.resolved.add(NetworkRule { hosts: hosts.clone(), ports });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn network(rules: &[&str]) -> Network {
        let connect = Arc::new(rules.iter().map(|rule| rule.parse().unwrap()).collect());
        Network::new(Rules { connect, listen: Arc::default() })
    }

    #[test]
    fn a_rule_opens_only_its_addresses_and_ports() {
        let network = network(&["10.1.0.0/16:80-81", "[fd00::/8]:*", "*:53"]);
        let is_open = |address: &str| network.may_connect(address.parse().unwrap());
        let open = ["10.1.255.1:81", "[::ffff:10.1.0.1]:80", "[fd12::1]:9", "192.0.2.1:53"];
        assert_eq!(open.map(is_open), [true; 4]);
        let closed =
            ["10.2.0.1:80", "10.1.0.1:82", "[fe00::1]:9", "0.0.0.0:53", "[::ffff:0.0.0.0]:53"];
        assert_eq!(closed.map(is_open), [false; 5]);
    }

    #[test]
    fn a_name_opens_the_addresses_that_it_has_led_to() {
        let mut network = network(&["*.Example.com.:443", "192.0.2.9:*"]);
        let is_known = |name| network.ports_of(name).next().is_some();
        assert_eq!(
            ["a.example.com", "example.com", "badexample.com"].map(is_known),
            [true, false, false]
        );
        let (secure, plain) = ("192.0.2.1:443".parse().unwrap(), "192.0.2.1:80".parse().unwrap());
        assert!(!network.may_connect(secure));
        network.note_address("a.example.com", secure.ip());
        assert_eq!([secure, plain].map(|address| network.may_connect(address)), [true, false]);
    }

    #[test]
    fn a_rule_that_could_be_misread_is_refused() {
        for text in [
            "host",
            "::1:80",
            "[1.2.3.4]:1",
            "[::ffff:1.2.3.4]:1",
            "1.2.3.4/33:1",
            "127.1:80",
            "0x7f:1",
            "a:9-1",
            ":1",
            "a b:1",
        ] {
            assert_eq!(text.parse::<NetworkRule>(), Err(ParseRuleError), "{text}");
        }
    }
}
