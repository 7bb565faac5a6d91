//! Why each object is destroyed, back to the change that starts it.

pub(super) mod changes;
pub(super) mod deletion;
pub(super) mod leaf;
pub(super) mod link;
pub(super) mod wording;

use foldhash::{HashMap, HashSet};

use super::Relocations;
use crate::phrase::Phrase;
use crate::plan::{Action, Address, Resource, Text};
use changes::Changes;
use link::Link;
use wording::Wording;

/// More data sources than these in one cascade are not listed.
const MAX_VIA: usize = 8;

#[derive(Debug)]
pub struct Cause<'a> {
    /// The nearest reason, as sentences: "`storage_encrypted` changes from `false` to `true`, which cannot be done in place."
    pub why: Phrase,
    /// The changing object that this one follows, if any: its parent in the cascade.
    pub follows: Option<&'a Address>,
    /// Data sources on the way from the root.
    pub via: Vec<&'a Address>,
    /// Where the cascade starts: this object itself if nowhere else.
    pub root: &'a Address,
    /// What happens at the root, as a clause: "`cidr_block` changes (from `var.vpc_cidr`)".
    pub root_change: Phrase,
}

/// A change in a cascade: that of an object, or of one argument that changes whatever else happens to the object.
#[derive(Clone)]
struct Node<'a> {
    resource: &'a Resource,
    argument: Option<Text>,
}

type NodeKey<'a> = (&'a Address, bool, Option<Text>);

impl<'a> Node<'a> {
    fn key(&self) -> NodeKey<'a> {
        (&self.resource.address, self.resource.deposed.is_some(), self.argument.clone())
    }
}

/// What lies above a node.
#[derive(Clone)]
struct Ancestry<'a> {
    link: Option<Link<'a>>,
    follows: Option<&'a Resource>,
    via: Vec<&'a Address>,
    root: &'a Address,
    root_change: Phrase,
}

/// Explains destructions, working each step out once.
pub(super) struct Cascades<'c, 'a> {
    changes: &'c Changes<'c, 'a>,
    wording: Wording<'c, 'a>,
    known: HashMap<NodeKey<'a>, Ancestry<'a>>,
}

impl<'c, 'a> Cascades<'c, 'a> {
    pub fn new(changes: &'c Changes<'c, 'a>, relocations: &'c Relocations<'c, 'a>) -> Self {
        Self { changes, wording: Wording { changes, relocations }, known: HashMap::default() }
    }

    pub fn cause(&mut self, resource: &'a Resource) -> Cause<'a> {
        let Ancestry { link, follows, via, root, root_change } = self.ancestry(Node { resource, argument: None });
        let why = self.wording.why(resource, link.as_ref(), follows);
        Cause { why, follows: follows.map(|parent| &parent.address), via, root, root_change }
    }

    /// Climbs to the root or to a known node, then fills in the way down: a chain can be as long as the plan.
    fn ancestry(&mut self, mut node: Node<'a>) -> Ancestry<'a> {
        let (mut climbed, mut seen) = (Vec::new(), HashSet::default());
        let mut ancestry = loop {
            if let Some(known) = self.known.get(&node.key()) {
                break known.clone();
            }
            seen.insert(&node.resource.address);
            let link = self.changes.parent(node.resource, node.argument.as_deref());
            let Some(link) = link.filter(|link| !seen.contains(&link.from.address)) else {
                let root_change = self.wording.root_change(node.resource, node.argument.as_deref());
                let root =
                    Ancestry { link: None, follows: None, via: Vec::new(), root: &node.resource.address, root_change };
                self.known.insert(node.key(), root.clone());
                break root;
            };
            let above = self.node_of(&link);
            climbed.push((std::mem::replace(&mut node, above), link));
        };
        for (node, link) in climbed.into_iter().rev() {
            if link.from.address.is_managed() {
                ancestry.follows = Some(link.from);
            } else if ancestry.via.len() < MAX_VIA {
                ancestry.via.push(&link.from.address);
            }
            ancestry.link = Some(link);
            self.known.insert(node.key(), ancestry.clone());
        }
        ancestry
    }

    fn node_of(&self, link: &Link<'a>) -> Node<'a> {
        let resource = link.from;
        let is_own_change = |name: &&str| {
            matches!(resource.action, Action::Update | Action::Replace(_))
                && !resource.forced_by.iter().any(|path| path.attribute() == Some(name))
                && self.changes.source.sets(&resource.address, name) == Some(true)
        };
        Node { resource, argument: link.attribute.attribute().filter(is_own_change).map(Text::from) }
    }
}
