//! Goes down the values of all environments together, to the leaves at which they differ.

use std::borrow::Cow;

use itertools::Itertools;

use crate::plan::{Path, Step, Value};
use crate::review::diff::elements::{Pair, pair};
use crate::review::diff::{document, is_zero, members, same};

/// A list of this many plain values, or fewer, is compared whole.
const SHORT_LIST: usize = 5;

pub(super) struct Leaf<'a> {
    pub path: Path,
    /// How many steps of the path lie outside any document.
    pub outer: usize,
    /// One for each value that was given.
    pub values: Vec<Cow<'a, Value>>,
}

/// Leaves out what is secret anywhere, and what differs only in being empty or unknown.
pub(super) fn of<'a>(attribute: &str, values: &[&'a Value]) -> Vec<Leaf<'a>> {
    let mut walk = Walk { path: Path::of(attribute), outer: None, leaves: Vec::new() };
    walk.values(values);
    walk.leaves
}

/// The names of the members that are not equal in all these maps, in order.
pub(super) fn differing<'a>(maps: &[&'a Value]) -> Vec<&'a str> {
    let pairs = maps.iter().tuple_windows().flat_map(|(a, b)| members(a, b));
    let mut names = pairs.filter(|(_, a, b)| a != b).map(|(name, ..)| name).collect_vec();
    names.sort_unstable();
    names.dedup();
    names
}

struct Walk<'a> {
    path: Path,
    /// Set inside a document.
    outer: Option<usize>,
    leaves: Vec<Leaf<'a>>,
}

impl<'a> Walk<'a> {
    fn values(&mut self, values: &[&'a Value]) {
        let known = || values.iter().copied().filter(|value| **value != Value::Unknown);
        // A provider stores `false` or `0` for what is not set, and leaves it null in a new object.
        let is_unset = self.outer.is_none() && known().all(is_zero);
        if is_unset || values.iter().any(|value| matches!(value, Value::Secret(_))) {
            return;
        }
        let all = |test: fn(&Value) -> bool| known().all(|value| value.is_null() || test(value));
        if all(|value| matches!(value, Value::Map(_))) {
            for name in differing(values) {
                self.down(Step::Name(name.into()), &values.iter().map(|value| value.get(name)).collect_vec());
            }
        } else if all(|value| matches!(value, Value::List(_))) && !known().all(is_short_list) {
            self.list(values);
        } else if !known().tuple_windows().all(|(a, b)| same(a, b))
            && !self.documents(values)
            && !values.iter().any(|value| value.has_secret())
        {
            self.leaf(values.iter().map(|value| Cow::Borrowed(*value)).collect());
        }
    }

    fn down(&mut self, step: Step, values: &[&'a Value]) {
        self.path.0.push(step);
        self.values(values);
        self.path.0.pop();
    }

    fn list(&mut self, lists: &[&'a Value]) {
        if lists.iter().all(|list| list.items().len() <= 1) {
            let block = |list: &&'a Value| list.items().first().unwrap_or_else(|| lacking(list));
            return self.down(Step::Index(0), &lists.iter().map(block).collect_vec());
        }
        for (index, slot) in line_up(lists).into_iter().enumerate() {
            // An element that some environment lacks is one difference, not one for each of its members.
            if slot.iter().any(|item| item.is_null())
                && slot.iter().any(|item| !item.is_empty() && **item != Value::Unknown)
                && !slot.iter().any(|item| item.has_secret())
            {
                self.path.0.push(Step::Index(index));
                self.leaf(slot.into_iter().map(|item| Cow::Owned(without_empties(item))).collect());
                self.path.0.pop();
            } else {
                self.down(Step::Index(index), &slot);
            }
        }
    }

    /// Whether the values are all documents, and have been compared as such.
    fn documents(&mut self, values: &[&Value]) -> bool {
        let read = |value: &&Value| document::read(value.as_str()?);
        let documents = self.outer.is_none().then(|| values.iter().map(read).collect::<Option<Vec<_>>>()).flatten();
        let Some(documents) = documents else { return false };
        let mut inner = Walk { path: self.path.clone(), outer: Some(self.path.0.len()), leaves: Vec::new() };
        inner.values(&documents.iter().collect_vec());
        self.leaves.extend(inner.leaves.into_iter().map(|leaf| Leaf {
            path: leaf.path,
            outer: leaf.outer,
            values: leaf.values.into_iter().map(|value| Cow::Owned(value.into_owned())).collect(),
        }));
        true
    }

    fn leaf(&mut self, values: Vec<Cow<'a, Value>>) {
        self.leaves.push(Leaf { path: self.path.clone(), outer: self.outer.unwrap_or(self.path.0.len()), values });
    }
}

fn is_short_list(list: &Value) -> bool {
    let is_plain = |item: &Value| match item {
        Value::String(text) => !text.contains('\n'),
        other => matches!(other, Value::Bool(_) | Value::Number(_)),
    };
    list.items().len() <= SHORT_LIST && list.items().iter().all(is_plain)
}

/// One slot for each element, with its value in every list: the last list's elements first.
fn line_up<'a>(lists: &[&'a Value]) -> Vec<Vec<&'a Value>> {
    let mut slots: Vec<Vec<&Value>> = Vec::new();
    let mut seen: Cow<[Value]> = Cow::default();
    for (place, items) in lists.iter().map(|list| list.items()).enumerate().rev() {
        let (mut unmatched_slots, mut unmatched_items) = (Vec::new(), Vec::new());
        for step in pair(&seen, items).pairs {
            match step {
                Pair::Both(slot, item) => slots[slot][place] = &items[item],
                Pair::Removed(slot) => unmatched_slots.push(slot),
                Pair::Added(item) => unmatched_items.push(&items[item]),
            }
        }
        // The same code gives each environment as many elements, however unlike they are.
        if unmatched_slots.len() == unmatched_items.len() {
            unmatched_slots.into_iter().zip(unmatched_items).for_each(|(slot, item)| slots[slot][place] = item);
            continue;
        }
        if seen.is_empty() {
            seen = Cow::Borrowed(items);
        } else if place > 0 {
            seen.to_mut().extend(unmatched_items.iter().copied().cloned());
        }
        slots.extend(unmatched_items.into_iter().map(|item| {
            let mut slot = lists.iter().map(|list| lacking(list)).collect_vec();
            slot[place] = item;
            slot
        }));
    }
    slots
}

/// What stands for an element that a list does not show.
fn lacking(list: &Value) -> &Value {
    if matches!(list, Value::Unknown) { list } else { &Value::Null }
}

fn without_empties(value: &Value) -> Value {
    let Value::Map(map) = value else { return value.clone() };
    let set = map.iter().filter(|(_, member)| !member.is_empty());
    Value::Map(set.map(|(name, member)| (name.into(), member.clone())).collect())
}
