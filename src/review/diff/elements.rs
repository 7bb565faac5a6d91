//! Which element of one list is which of another. Plans do not tell lists from sets, so a place proves little.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use itertools::Itertools;

use super::{is_zero, members, same};
use crate::plan::Value;

/// Members that name an element, the most telling first.
const NAMES: [&str; 9] = ["name", "Name", "Sid", "sid", "key", "device_name", "path_pattern", "origin_id", "id"];

/// Up to this many pairs, every leftover element is held against every other.
const MOST_PAIRS: usize = 2_500;

#[derive(Clone, Copy, Debug)]
pub enum Pair {
    Both(usize, usize),
    Removed(usize),
    Added(usize),
}

#[derive(Debug)]
pub struct Matching {
    /// Removals first, then the new list's elements in order.
    pub pairs: Vec<Pair>,
    /// Elements that are exactly equal stand in another order, which those of a set never do.
    pub reordered: bool,
}

pub fn pair(old: &[Value], new: &[Value]) -> Matching {
    let mut matcher = Matcher { old, new, origin: vec![None; new.len()], taken: vec![false; old.len()] };
    let mut reordered = false;
    if old.len() == 1 && new.len() == 1 {
        matcher.join(0, 0);
    } else {
        matcher.equal_ends();
        matcher.by_key(Some);
        reordered = !matcher.origin.iter().flatten().is_sorted();
        matcher.by_key(|value| Some(FixedState::default().hash_one(Loosely(value))));
        matcher.by_key(name);
        matcher.by_likeness();
    }
    let removed = matcher.old_left().map(Pair::Removed);
    let kept =
        matcher.origin.iter().enumerate().map(|(to, from)| from.map_or(Pair::Added(to), |from| Pair::Both(from, to)));
    Matching { pairs: removed.chain(kept).collect(), reordered }
}

/// What a reader knows an element by, if both sides agree on it: `name = "DB_HOST"`.
pub(super) fn label(before: &Value, after: &Value) -> Option<String> {
    NAMES.iter().chain(&["description"]).find_map(|member| {
        let value = after.get(member);
        (value.as_str().is_some_and(|text| (1..=80).contains(&text.len())) && value == before.get(member))
            .then(|| format!("{member} = {value}"))
    })
}

fn name(element: &Value) -> Option<(&str, &str)> {
    let named = |member| Some((member, element.get(member).as_str().filter(|text| !text.is_empty())?));
    // A Kubernetes manifest is named by its kind and its metadata.
    let manifest = || element.get("kind").as_str().zip(element.get("metadata").get("name").as_str());
    NAMES.into_iter().find_map(named).or_else(manifest)
}

struct Matcher<'a> {
    old: &'a [Value],
    new: &'a [Value],
    /// For each new element, the old one that it is.
    origin: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Matcher<'a> {
    fn join(&mut self, from: usize, to: usize) {
        if !self.taken[from] && self.origin[to].is_none() {
            (self.taken[from], self.origin[to]) = (true, Some(from));
        }
    }

    fn old_left(&self) -> impl Iterator<Item = usize> {
        self.taken.iter().positions(|taken| !taken)
    }

    fn new_left(&self) -> impl Iterator<Item = usize> {
        self.origin.iter().positions(Option::is_none)
    }

    /// Spares the hashing, and keeps repeated elements from looking reordered.
    fn equal_ends(&mut self) {
        let (old, new) = (self.old, self.new);
        let equal = |&(from, to): &(usize, usize)| old[from] == new[to];
        (0..old.len()).zip(0..new.len()).take_while(equal).for_each(|(from, to)| self.join(from, to));
        (0..old.len()).rev().zip((0..new.len()).rev()).take_while(equal).for_each(|(from, to)| self.join(from, to));
    }

    fn by_key<K: Hash + Eq>(&mut self, key: impl Fn(&'a Value) -> Option<K>) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::default();
        for (from, key) in self.old_left().filter_map(|from| Some((from, key(&self.old[from])?))) {
            waiting.entry(key).or_default().push_back(from);
        }
        if waiting.is_empty() {
            return;
        }
        for to in self.new_left().collect_vec() {
            if let Some(from) = key(&self.new[to]).and_then(|key| waiting.get_mut(&key)?.pop_front()) {
                self.join(from, to);
            }
        }
    }

    fn by_likeness(&mut self) {
        let (old, new) = (self.old_left().collect_vec(), self.new_left().collect_vec());
        let candidates = if old.len().saturating_mul(new.len()) <= MOST_PAIRS {
            old.into_iter().cartesian_product(new).collect_vec()
        } else {
            old.into_iter().zip(new).collect()
        };
        let scored = candidates.into_iter().filter_map(|(from, to)| {
            let score = match (&self.old[from], &self.new[to]) {
                (old @ Value::Map(_), new @ Value::Map(_)) => likeness(old, new)?,
                _ => (from == to).then_some(0)?,
            };
            Some((Reverse(score), from.abs_diff(to), from, to))
        });
        for (_, _, from, to) in scored.sorted() {
            self.join(from, to);
        }
    }
}

/// The percentage of members that agree, if it is enough to take one map for an edit of the other.
fn likeness(old: &Value, new: &Value) -> Option<usize> {
    let (mut agreeing, mut all) = (0, 0);
    for (_, old, new) in members(old, new).filter(|(_, old, new)| !is_unset(old) || !is_unset(new)) {
        all += usize::from(*new != Value::Unknown);
        agreeing += usize::from(same(old, new));
    }
    let percentage = (agreeing * 100).checked_div(all)?;
    let enough = if name(old).is_some() && name(new).is_some() { 75 } else { 50 };
    (percentage >= enough).then_some(percentage)
}

fn is_unset(value: &Value) -> bool {
    is_zero(value) || *value == Value::Unknown
}

/// Hashes alike the elements that differ only in how they spell "not set".
struct Loosely<'a>(&'a Value);

impl Hash for Loosely<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::List(items) => items.iter().for_each(|item| Loosely(item).hash(state)),
            Value::Map(map) => {
                let set = map.iter().filter(|(_, member)| !is_unset(member));
                set.for_each(|(name, member)| (name, Loosely(member)).hash(state));
            }
            other => other.hash(state),
        }
    }
}
