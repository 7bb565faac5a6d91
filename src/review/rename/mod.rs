//! Deletions and creations that appear to be one object under a new address.

mod arrival;
mod in_place;
mod likeness;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::cause::changes::{Changes, keys};
use super::managed;
use crate::plan::{Action, Address, Reason, Resource, Value};
use crate::source::Instance;
use arrival::Arrival;
use in_place::InPlace;
use likeness::{Likeness, Pairs};

/// A trait that more deleted objects share than this tells none of them apart.
const FEW: usize = 12;
/// Each look at all the objects can settle ties, and references that only the values show.
const ROUNDS: usize = 4;

#[derive(Debug)]
pub struct Rename<'a> {
    pub from: &'a Resource,
    pub to: &'a Resource,
    /// With the block, and those of the renames that it refers to, the object is neither destroyed nor replaced.
    pub moved_is_enough: bool,
    /// The attributes that differ and are not known to change in place.
    pub obstacles: Vec<&'a str>,
    pub hcl: String,
}

pub(super) fn moved_block(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}")
}

fn blocks_that_move(from: &Resource, to: &Address) -> String {
    // When a block gains or loses `count`, Terraform moves its object unasked, but not once a `moved` block names it.
    let is_implied = |earlier: &&Address| earlier.without_key() == from.address.without_key();
    let start = from.moved_from.as_ref().filter(is_implied).unwrap_or(&from.address);
    let block_stays = matches!(from.reason, Some(Reason::WrongRepetition | Reason::CountIndex | Reason::EnabledFalse));
    if block_stays && start.key().is_none() && to.key().is_none() {
        // With no key on either side, the move would be of the whole block, which is refused while that is declared.
        let instance = format!("{start}[0]");
        return format!("{}\n\n{}", moved_block(start.as_str(), &instance), moved_block(&instance, to.as_str()));
    }
    moved_block(start.as_str(), to.as_str())
}

/// `is_taken` tells the objects that are explained otherwise.
pub(super) fn find<'a>(changes: &Changes<'_, 'a>, is_taken: impl Fn(&Resource) -> bool) -> Vec<Rename<'a>> {
    let plan = changes.source.plan;
    let free = || managed(plan).filter(|resource| resource.deposed.is_none() && !is_taken(resource));
    let deleted: Vec<_> = free().filter(|resource| resource.action == Action::Delete).collect();
    let types: HashSet<_> = deleted.iter().map(|resource| resource.resource_type()).collect();
    // What was deleted by hand is created again at its own address. An import can bring in the very object that goes.
    let arrives = |it: &Resource| it.action == Action::Create || (it.import.is_some() && !it.action.destroys());
    let is_new = |it: &&Resource| arrives(it) && it.moved_from.is_none() && changes.drift(it).is_none();
    let created: Vec<_> = free().filter(is_new).filter(|resource| types.contains(resource.resource_type())).collect();
    if created.is_empty() {
        return Vec::new();
    }
    let arrivals = Arrival::all(changes, &created);
    let (index, mut pairs) = (Index::of(&deleted), Pairs::default());
    let mut users: HashMap<_, Vec<_>> = HashMap::default();
    for arrival in &arrivals {
        arrival.suppliers().for_each(|supplier| users.entry(&supplier.resource.address).or_default().push(arrival));
    }
    // An object waits for those that it refers to, until nothing more is to be learnt.
    for is_patient in [true, false] {
        for _ in 0..ROUNDS {
            let mut found = mutual_best(arrivals.iter(), &index, &pairs, is_patient);
            if found.is_empty() {
                break;
            }
            while !found.is_empty() {
                found.iter().for_each(|(from, to)| pairs.add(from, to));
                let woken = found.iter().filter_map(|(_, to)| users.get(&to.address)).flatten().copied();
                found = mutual_best(woken.unique_by(|arrival| &arrival.resource.address), &index, &pairs, true);
            }
        }
    }
    conclude(changes, &arrivals, &pairs)
}

/// The pairs in which each is the other's one best match. Twins that nothing tells apart stay unpaired.
fn mutual_best<'r, 'a: 'r>(
    arrivals: impl Iterator<Item = &'r Arrival<'a>>,
    index: &Index<'a>,
    pairs: &Pairs<'a>,
    is_patient: bool,
) -> Vec<(&'a Resource, &'a Resource)> {
    let mut edges = Vec::new();
    for arrival in arrivals.filter(|arrival| pairs.earlier(arrival.resource).is_none()) {
        for from in index.candidates(arrival, pairs) {
            let likeness = Likeness::of(from, arrival, pairs);
            if likeness.is_plausible() && !(is_patient && likeness.is_waiting) {
                edges.push((likeness.score(), from, arrival.resource));
            }
        }
    }
    let mut best = HashMap::default();
    for (score, from, to) in &edges {
        for address in [&from.address, &to.address] {
            let (top, ties) = best.entry(address).or_insert((score, 0));
            if score > *top {
                (*top, *ties) = (score, 0);
            }
            *ties += usize::from(score == *top);
        }
    }
    let is_best = |score, resource: &Resource| best[&resource.address] == (score, 1);
    edges
        .iter()
        .filter(|(score, from, to)| is_best(score, from) && is_best(score, to))
        .map(|edge| (edge.1, edge.2))
        .collect()
}

fn conclude<'a>(changes: &Changes<'_, 'a>, arrivals: &[Arrival<'a>], pairs: &Pairs<'a>) -> Vec<Rename<'a>> {
    let in_place = InPlace::seen_in(changes.source.plan);
    let mut renames = Vec::new();
    let mut dependants: HashMap<&Address, Vec<_>> = HashMap::default();
    for arrival in arrivals {
        let (Some(from), to) = (pairs.earlier(arrival.resource), arrival.resource) else { continue };
        let is_obstacle = |attribute: &&str| !in_place.allows(to.resource_type(), attribute);
        let likeness = Likeness::of(from, arrival, pairs);
        for (attribute, supplier) in likeness.relies_on.into_iter().filter(|(attribute, _)| is_obstacle(attribute)) {
            dependants.entry(supplier).or_default().push((renames.len(), attribute));
        }
        let obstacles: Vec<_> = likeness.differing.into_iter().chain(likeness.dropped).filter(is_obstacle).collect();
        let hcl = blocks_that_move(from, &to.address);
        renames.push(Rename { from, to, moved_is_enough: obstacles.is_empty(), obstacles, hcl });
    }
    // What is replaced despite its block takes along those that use its values.
    let mut replaced: Vec<_> = renames.iter().filter(|it| !it.moved_is_enough).map(|it| &it.to.address).collect();
    while let Some(address) = replaced.pop() {
        for (dependant, attribute) in dependants.remove(address).unwrap_or_default() {
            let rename = &mut renames[dependant];
            if std::mem::take(&mut rename.moved_is_enough) {
                rename.obstacles.push(attribute);
                replaced.push(&rename.to.address);
            }
        }
    }
    renames.sort_by(|a, b| a.from.address.cmp(&b.from.address));
    renames
}

/// Something that a deleted object may share with a new one of its type.
#[derive(PartialEq, Eq, Hash)]
enum Trait<'a> {
    Type,
    Value(&'a Value),
    Keys(Vec<Instance>),
    NameAndKey(&'a str),
    Block(&'a str),
}

struct Index<'a>(HashMap<(&'a str, Trait<'a>), Vec<&'a Resource>>);

impl<'a> Index<'a> {
    fn of(deleted: &[&'a Resource]) -> Self {
        let mut index: HashMap<_, Vec<&Resource>> = HashMap::default();
        for &resource in deleted {
            for shared in traits(resource, &resource.before) {
                let holders = index.entry((resource.resource_type(), shared)).or_default();
                if holders.last().is_none_or(|last| !std::ptr::eq(*last, resource)) {
                    holders.push(resource);
                }
            }
        }
        Self(index)
    }

    fn candidates(&self, arrival: &Arrival<'a>, pairs: &Pairs<'a>) -> Vec<&'a Resource> {
        let to = arrival.resource;
        let expected = arrival.expected_old_values(pairs).map(Trait::Value);
        let holders =
            traits(to, &to.after).chain(expected).filter_map(|shared| self.0.get(&(to.resource_type(), shared)));
        let few = holders.filter(|holders| holders.len() <= FEW).flatten().copied();
        few.filter(|from| !pairs.has_moved(from)).unique_by(|from| &from.address).collect()
    }
}

fn traits<'a>(resource: &'a Resource, object: &'a Value) -> impl Iterator<Item = Trait<'a>> {
    let address = &resource.address;
    let values =
        object.members().map(|(_, value)| value).filter(|value| !value.is_empty() && **value != Value::Unknown);
    let keys = keys(address).into_iter().filter(|key| *key != Instance::Only).collect();
    let local = address.as_str()[address.module().len()..].trim_start_matches('.');
    [Trait::Type, Trait::Keys(keys), Trait::NameAndKey(local), Trait::Block(address.without_key())]
        .into_iter()
        .chain(values.map(Trait::Value))
}
