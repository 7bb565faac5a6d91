//! The change lets the whole internet in. What was open before, and what leads out, is not its doing.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::safeguards::weakened;
use super::{Found, Kind, Scope, is_known, strings, values_at};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Resource, Value};

const ALL_PORTS: RangeInclusive<u32> = 0..=65535;

/// One source that may reach some ports.
struct Opening<'a> {
    protocol: Protocol,
    ports: RangeInclusive<u32>,
    /// None for a source that is narrower than the whole internet.
    world: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Protocol {
    Tcp,
    Udp,
    Any,
}

impl Protocol {
    fn covers(self, other: Self) -> bool {
        self == Self::Any || self == other
    }
}

impl Opening<'_> {
    fn is_web(&self) -> bool {
        self.ports == (80..=80) || self.ports == (443..=443)
    }
}

impl Display for Opening<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.ports.start(), self.ports.end()) {
            (from, to) if from == to => write!(f, "{from}")?,
            (from, to) => write!(f, "{from}-{to}")?,
        }
        f.write_str(match self.protocol {
            Protocol::Tcp => "/tcp",
            Protocol::Udp => "/udp",
            Protocol::Any => "",
        })
    }
}

pub(super) fn find(scope: &Scope) -> Found {
    // Rules move between resources, as when inline ones become their own.
    let grouped = scope
        .changed
        .iter()
        .filter_map(|old| Some((group(old.resource_type(), &old.before)?, openings(old.resource_type(), &old.before))));
    let by_group = grouped.into_grouping_map().reduce(|mut all, _, more| {
        all.extend(more);
        all
    });
    let by_group: HashMap<_, _> = by_group.into_iter().map(|(group, all)| (group, Earlier::new(&all))).collect();
    scope.each(|resource| {
        let (resource_type, before, after) = (resource.resource_type(), scope.before(resource), &*resource.after);
        let mut sentences = weakened(Kind::OpenToWorld, resource_type, before, after);
        sentences.extend(allow_list(resource, before));
        let mut opened = openings(resource_type, after);
        opened.retain(|opening| opening.world.is_some());
        if !opened.is_empty() {
            let own = Earlier::new(&openings(resource_type, before));
            let earlier = [Some(&own), group(resource_type, after).and_then(|group| by_group.get(group))];
            opened.retain(|opening| {
                let mut earlier = earlier.iter().flatten();
                // A public site is what ports 80 and 443 are for, unless they were kept private until now.
                !earlier.clone().any(|earlier| earlier.was_open(opening))
                    && (!opening.is_web() || earlier.any(|earlier| earlier.private_web.contains(opening.ports.start())))
            });
            sentences.extend(opened.iter().unique_by(|opening| (opening.protocol, &opening.ports)).map(describe));
        }
        sentences
    })
}

/// What some rules let in before the change.
struct Earlier {
    /// For TCP and for UDP, the ports that were open to the world, as ranges in order that do not touch.
    public: [(Protocol, Vec<RangeInclusive<u32>>); 2],
    private_web: HashSet<u32>,
}

impl Earlier {
    fn new(openings: &[Opening]) -> Self {
        let public = [Protocol::Tcp, Protocol::Udp].map(|protocol| {
            let open = openings.iter().filter(|opening| opening.world.is_some() && opening.protocol.covers(protocol));
            let ranges = open.map(|opening| opening.ports.clone()).sorted_by_key(|ports| *ports.start());
            let joined = ranges.coalesce(|a, b| {
                if *b.start() <= a.end().saturating_add(1) {
                    Ok(*a.start()..=*a.end().max(b.end()))
                } else {
                    Err((a, b))
                }
            });
            (protocol, joined.collect())
        });
        let private_web = openings.iter().filter(|opening| opening.world.is_none() && opening.is_web());
        Self { public, private_web: private_web.map(|opening| *opening.ports.start()).collect() }
    }

    fn was_open(&self, opening: &Opening) -> bool {
        self.public.iter().filter(|(protocol, _)| opening.protocol.covers(*protocol)).all(|(_, ranges)| {
            let range = ranges.get(ranges.partition_point(|range| range.end() < opening.ports.end()));
            range.is_some_and(|range| range.start() <= opening.ports.start())
        })
    }
}

fn describe(opening: &Opening) -> Phrase {
    let service = match opening.ports.start() {
        22 => " (SSH)",
        1433 => " (SQL Server)",
        3306 => " (MySQL)",
        3389 => " (RDP)",
        5432 => " (PostgreSQL)",
        6379 => " (Redis)",
        27017 => " (MongoDB)",
        _ => "",
    };
    let ports = match &opening.ports {
        ports if *ports.start() <= 1 && ports.end() >= ALL_PORTS.end() => phrase!("Every port is"),
        ports if ports.start() == ports.end() => phrase!("Port {}{} is", code(opening), service),
        _ => phrase!("Ports {} are", code(opening)),
    };
    phrase!("{} opened to the whole internet ({}).", ports, code(opening.world.unwrap_or_default()))
}

/// What the rules in this object guard.
fn group<'a>(resource_type: &str, object: &'a Value) -> Option<&'a str> {
    let attribute = match resource_type {
        "aws_security_group" | "aws_default_security_group" => "id",
        "aws_security_group_rule" | "aws_vpc_security_group_ingress_rule" => "security_group_id",
        "azurerm_network_security_group" => "name",
        "azurerm_network_security_rule" => "network_security_group_name",
        _ => return None,
    };
    object.get(attribute).as_str()
}

fn openings<'a>(resource_type: &str, object: &'a Value) -> Vec<Opening<'a>> {
    match resource_type {
        "aws_security_group" | "aws_default_security_group" => {
            object.get("ingress").items().iter().flat_map(aws).collect()
        }
        "aws_security_group_rule" if object.get("type").as_str() == Some("ingress") => aws(object),
        "aws_vpc_security_group_ingress_rule" => aws(object),
        "google_compute_firewall" => google(object),
        "azurerm_network_security_group" => object.get("security_rule").items().iter().flat_map(azure).collect(),
        "azurerm_network_security_rule" => azure(object),
        _ => Vec::new(),
    }
}

fn aws(rule: &Value) -> Vec<Opening<'_>> {
    let port = |name| if let Value::Number(digits) = rule.get(name) { digits.parse().ok() } else { None };
    let protocol = protocol(rule.get("protocol")).or_else(|| protocol(rule.get("ip_protocol")));
    let ports = match protocol {
        Some(Protocol::Any) => Some(ALL_PORTS),
        _ => port("from_port").zip(port("to_port")).map(|(from, to)| from..=to),
    };
    let world = world(rule, &["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"]);
    Vec::from_iter(protocol.zip(ports).map(|(protocol, ports)| Opening { protocol, ports, world }))
}

fn google(firewall: &Value) -> Vec<Opening<'_>> {
    if is(firewall.get("direction"), "egress") || *firewall.get("disabled") == Value::Bool(true) {
        return Vec::new();
    }
    let world = world(firewall, &["source_ranges"]);
    let rules = firewall.get("allow").items().iter();
    let allowed = rules.filter_map(|rule| Some((protocol(rule.get("protocol"))?, rule.get("ports"))));
    let openings = allowed.flat_map(|(protocol, ports)| {
        let ranges = strings(ports).chain(ports.is_empty().then_some("*")).filter_map(port_range);
        ranges.map(move |ports| Opening { protocol, ports, world })
    });
    openings.collect()
}

fn azure(rule: &Value) -> Vec<Opening<'_>> {
    let lets_in = is(rule.get("direction"), "inbound") && is(rule.get("access"), "allow");
    let Some(protocol) = protocol(rule.get("protocol")).filter(|_| lets_in) else { return Vec::new() };
    let world = world(rule, &["source_address_prefix", "source_address_prefixes"]);
    let ranges = strings(rule.get("destination_port_range")).chain(strings(rule.get("destination_port_ranges")));
    ranges.filter_map(port_range).map(|ports| Opening { protocol, ports, world }).collect()
}

fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word))
}

/// None for protocols without ports, such as ICMP.
fn protocol(value: &Value) -> Option<Protocol> {
    match value.as_str()?.to_ascii_lowercase().as_str() {
        "tcp" | "6" => Some(Protocol::Tcp),
        "udp" | "17" => Some(Protocol::Udp),
        "-1" | "all" | "*" => Some(Protocol::Any),
        _ => None,
    }
}

fn port_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (from, to) = text.split_once('-').unwrap_or((text, text));
    if text == "*" { Some(ALL_PORTS) } else { Some(from.trim().parse().ok()?..=to.trim().parse().ok()?) }
}

fn world<'a>(rule: &'a Value, attributes: &[&str]) -> Option<&'a str> {
    let is_world = |source: &&str| {
        source.ends_with("/0") || ["*", "internet", "any"].iter().any(|word| source.eq_ignore_ascii_case(word))
    };
    attributes.iter().flat_map(|attribute| values_at(rule, attribute)).flat_map(strings).find(is_world)
}

/// Services that keep their own list of who may connect.
fn allow_list(resource: &Resource, before: &Value) -> Option<Phrase> {
    let after = &*resource.after;
    let attribute = match resource.resource_type() {
        "google_sql_database_instance" => "settings.ip_configuration.authorized_networks.value",
        "google_container_cluster" => "master_authorized_networks_config.cidr_blocks.cidr_block",
        "azurerm_kubernetes_cluster" => "api_server_access_profile.authorized_ip_ranges",
        "mongodbatlas_project_ip_access_list" => "cidr_block",
        // A new cluster is open by default.
        "aws_eks_cluster"
            if !before.is_null()
                && !values_at(after, "vpc_config.endpoint_public_access").contains(&&Value::Bool(false)) =>
        {
            "vpc_config.public_access_cidrs"
        }
        "aws_db_instance" | "aws_rds_cluster_instance" | "aws_redshift_cluster" if before.is_null() => {
            return (*after.get("publicly_accessible") == Value::Bool(true))
                .then(|| phrase!("The new database gets a public address (`publicly_accessible = true`)."));
        }
        other if other.starts_with("azurerm_") && other.ends_with("_firewall_rule") => {
            let spans_all = |rule: &Value| {
                is(rule.get("start_ip_address"), "0.0.0.0") && is(rule.get("end_ip_address"), "255.255.255.255")
            };
            return (spans_all(after) && !spans_all(before))
                .then(|| phrase!("The server is opened to the whole internet (`0.0.0.0` to `255.255.255.255`)."));
        }
        _ => return None,
    };
    let was_closed = world(before, &[attribute]).is_none() && values_at(before, attribute).into_iter().all(is_known);
    let source = world(after, &[attribute]).filter(|_| was_closed)?;
    Some(phrase!("{} now lets in the whole internet ({}).", code(attribute), code(source)))
}
