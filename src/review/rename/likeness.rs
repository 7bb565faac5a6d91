//! How far a deleted object and a new one agree.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::arrival::{Arrival, Supplier, Unknown};
use crate::plan::{Action, Address, Key, Resource, Value};
use crate::review::cause::changes::{innermost_key, keys};
use crate::review::cause::leaf::mentions;
use crate::review::diff::{document, is_zero, members, mirrored};
use crate::review::loss::own_name;
use crate::source::{Instance, words};

/// The renames found so far.
#[derive(Default)]
pub struct Pairs<'a> {
    by_new: HashMap<&'a Address, &'a Resource>,
    old: HashSet<&'a Address>,
    /// The ids and other generated values that a `moved` block would keep, and the new address of each.
    kept: HashMap<&'a Value, &'a Address>,
}

impl<'a> Pairs<'a> {
    pub fn add(&mut self, from: &'a Resource, to: &'a Resource) {
        self.by_new.insert(&to.address, from);
        self.old.insert(&from.address);
        for value in generated(from, to) {
            self.kept.entry(value).or_insert(&to.address);
        }
    }

    pub fn earlier(&self, created: &Resource) -> Option<&'a Resource> {
        self.by_new.get(&created.address).copied()
    }

    pub fn has_moved(&self, deleted: &Resource) -> bool {
        self.old.contains(&deleted.address)
    }
}

/// The old object's values that the new one does not know yet.
fn generated<'a>(from: &'a Resource, to: &'a Resource) -> impl Iterator<Item = &'a Value> {
    let unknown = members(&from.before, &to.after).filter(|(_, _, new)| **new == Value::Unknown).map(|(_, old, _)| old);
    unknown.filter(|old| matches!(old, Value::String(_) | Value::Secret(_)) && !old.is_empty())
}

pub struct Likeness<'a> {
    from: &'a Resource,
    to: &'a Resource,
    /// Arguments with the same value.
    agreeing: usize,
    pub differing: Vec<&'a str>,
    /// Nested blocks that only the old object has. A provider may have read them back without being asked.
    pub dropped: Vec<&'a str>,
    /// Arguments that keep their value only if another rename does, and its new address.
    pub relies_on: Vec<(&'a str, &'a Address)>,
    /// Arguments that held the very values that those renames keep.
    wired_alike: usize,
    /// Something that used the old object now uses the new one.
    takes_over: bool,
    /// It refers to a new object that may yet turn out to be a rename.
    pub is_waiting: bool,
}

impl<'a> Likeness<'a> {
    pub fn of(from: &'a Resource, arrival: &Arrival<'a>, pairs: &Pairs<'a>) -> Self {
        let to = arrival.resource;
        let takes_over = arrival.replaces.iter().any(|(old, attribute)| match attribute.0.is_empty() {
            true => generated(from, to).any(|value| mentions(old, value)),
            false => mentions(old, from.before.at(attribute)),
        });

        let mut likeness = Self {
            from,
            to,
            agreeing: 0,
            differing: Vec::new(),
            dropped: Vec::new(),
            relies_on: Vec::new(),
            wired_alike: 0,
            takes_over,
            is_waiting: false,
        };
        for (name, old, new) in members(&from.before, &to.after).filter(|(name, ..)| mirrored(name).is_empty()) {
            let mut unknowns = arrival.unknowns.iter().filter(|unknown| unknown.attribute == name);
            if new.is_empty() && matches!(old.items(), [Value::Map(_)]) {
                likeness.dropped.push(name);
            } else if !agrees(old, new) || !unknowns.all(|unknown| likeness.keeps(old, unknown, pairs)) {
                likeness.differing.push(name);
            } else if !is_zero(old) && arrival.arguments.contains(&name) {
                likeness.agreeing += 1;
            }
        }
        likeness
    }

    /// Whether an unknown would turn out to be the old value, once the objects that it comes from are moved.
    fn keeps(&mut self, old: &Value, unknown: &Unknown<'a>, pairs: &Pairs<'a>) -> bool {
        let mut is_kept = false;
        for supplier in &unknown.suppliers {
            let earlier = pairs.earlier(supplier.resource);
            self.is_waiting |= earlier.is_none() && supplier.resource.action == Action::Create;
            let shows = earlier.is_some_and(|earlier| shows_in(old, earlier, supplier));
            if shows || earlier.is_some_and(|earlier| self.was_derived_from(earlier)) {
                self.wired_alike += usize::from(shows && supplier.is_sure);
                self.relies_on.push((unknown.attribute, &supplier.resource.address));
                is_kept = true;
            } else if supplier.is_sure {
                return false;
            }
        }
        if !is_kept && !unknown.suppliers.iter().any(|supplier| pairs.earlier(supplier.resource).is_some()) {
            let mut values = old.items().iter().chain(old.members().map(|(_, member)| member)).chain([old]);
            let keeper = values.find_map(|value| pairs.kept.get(value)).filter(|_| unknown.suppliers.is_empty());
            self.relies_on.extend(keeper.map(|address| (unknown.attribute, *address)));
            self.is_waiting |= keeper.is_none();
            return keeper.is_some();
        }
        is_kept
    }

    /// For a value that was hashed or cut on the way: the state still records the dependency.
    fn was_derived_from(&self, earlier: &Resource) -> bool {
        let key = innermost_key(&earlier.address);
        (key.is_none() || key == innermost_key(&self.from.address))
            && self.from.depended_on.contains(&earlier.address.in_configuration().into())
    }

    pub fn is_plausible(&self) -> bool {
        if self.to.import.is_some() {
            let id = self.from.before.get("id");
            return !id.is_empty() && id == self.to.before.get("id");
        }
        let is_related = is_related(&self.from.address, &self.to.address);
        if self.differing.is_empty() {
            // Defaults count here, but for the region, which all objects share.
            let is_telling =
                |(name, value): (&str, &Value)| name != "region" && !is_zero(value) && *value != Value::Unknown;
            return self.agreeing > 0 || self.takes_over || is_related || self.to.after.members().any(is_telling);
        }
        let unexplained = self.differing.iter().filter(|name| !self.follows_the_address(name)).count();
        let outweighs = self.agreeing >= unexplained && !self.differing.contains(&"type");
        match self.has_the_same_name() {
            _ if self.takes_over => outweighs,
            Some(true) => outweighs,
            Some(false) => is_related && unexplained == 0,
            None => is_related && outweighs && self.agreeing > 0,
        }
    }

    /// Greater is likelier.
    pub fn score(&self) -> impl Ord + use<> {
        let (from, to) = (&self.from.address, &self.to.address);
        let keyed = |address| keys(address).into_iter().filter(|key| *key != Instance::Only);
        let old_words = words(from.as_str());
        let shared_words = words(to.as_str()).iter().filter(|word| old_words.contains(word)).count();
        let evidence = (
            self.has_the_same_name() == Some(true),
            self.takes_over,
            Reverse(self.differing.len() + self.dropped.len()),
            self.wired_alike,
        );
        (evidence, keyed(from).eq(keyed(to)), from.name() == to.name(), shared_words)
    }

    /// None for a type with no name, or a name that is unknown.
    fn has_the_same_name(&self) -> Option<bool> {
        let name = |object: &'a Value| {
            let stand_in =
                || ["cidr_block", "key"].into_iter().find_map(|name| Some((name, object.get(name).as_str()?)));
            own_name(self.to.resource_type(), object).or_else(stand_in)
        };
        Some(name(&self.from.before)? == name(&self.to.after)?)
    }

    /// Whether an attribute differs just as the addresses do: `logs-archive` to `logs-audit`, for `archive` to `audit`.
    fn follows_the_address(&self, attribute: &str) -> bool {
        let (from, to) = (&self.from.address, &self.to.address);
        let (Some(old), Some(new)) = (self.from.before.get(attribute).as_str(), self.to.after.get(attribute).as_str())
        else {
            return false;
        };
        let (old_key, new_key) = (key_name(from), key_name(to));
        let mut swaps = old_key.as_deref().zip(new_key.as_deref()).into_iter().chain([(from.name(), to.name())]);
        swaps.any(|(was, is)| !was.is_empty() && old.replace(was, is) == new)
    }
}

fn shows_in(old: &Value, earlier: &Resource, supplier: &Supplier) -> bool {
    match supplier.attribute.0.is_empty() {
        true => generated(earlier, supplier.resource).any(|value| mentions(old, value)),
        false => mentions(old, earlier.before.at(&supplier.attribute)),
    }
}

/// Whether what is known of a new value is what the old one has.
fn agrees(old: &Value, new: &Value) -> bool {
    const LONGEST_REORDERED: usize = 64;
    match (old, new) {
        (_, Value::Unknown) => true,
        (Value::Map(_), Value::Map(_)) => members(old, new).all(|(_, old, new)| agrees(old, new)),
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            // Unknown members change the order of a set.
            let is_among = |new| old.iter().any(|old| agrees(old, new));
            old.iter().zip(new).all(|(old, new)| agrees(old, new))
                || (new.len() <= LONGEST_REORDERED && new.iter().any(Value::has_unknown) && new.iter().all(is_among))
        }
        (Value::String(old), Value::String(new)) => {
            old == new || document::json(old).is_some_and(|old| Some(old) == document::json(new))
        }
        _ => old == new || (is_zero(old) && is_zero(new)),
    }
}

fn key_name(address: &Address) -> Option<String> {
    match innermost_key(address)? {
        Key::Name(name) => Some(name.into()),
        Key::Index(_) => None,
    }
}

/// Whether the addresses alone suggest a refactoring: into or out of a module, a first key, or a respelling.
fn is_related(from: &Address, to: &Address) -> bool {
    let spelled = |address: &Address| {
        let mut words = words(address.as_str());
        words.retain(|word| word != "module" && word != "0");
        words
    };
    let (old, new) = (spelled(from), spelled(to));
    let (short, long) = if old.len() <= new.len() { (&old, &new) } else { (&new, &old) };
    let mut rest = long.iter();
    let only_adds = short.iter().all(|word| rest.any(|other| other == word));
    let changes_structure =
        from.modules().count() != to.modules().count() || from.key().is_some() != to.key().is_some();
    old.concat() == new.concat() || (only_adds && changes_structure)
}
