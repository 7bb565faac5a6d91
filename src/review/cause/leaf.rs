//! The innermost parts of an attribute that change.

use itertools::Itertools;

use crate::plan::{Path, Resource, Step, Value};
use crate::review::diff::{members, same};

/// How many of an object's leaves are worth a trace each.
pub const MAX_TRACED: usize = 16;

#[derive(Clone, Debug)]
pub struct Leaf<'a> {
    pub path: Path,
    pub old: &'a Value,
    pub new: &'a Value,
}

/// What changes under these paths. A path under which nothing seems to change is a leaf itself.
pub fn leaves<'a>(resource: &'a Resource, paths: &[Path]) -> Vec<Leaf<'a>> {
    let mut paths: Vec<_> = paths.iter().collect();
    paths.sort();
    let mut found: Vec<Leaf> = Vec::new();
    // A provider may list both a block and the attribute within it that is to blame.
    let is_outer = |at: usize| paths.get(at + 1).is_some_and(|next| next.starts_with(paths[at]));
    for path in (0..paths.len()).filter(|&at| !is_outer(at)).map(|at| paths[at]) {
        let whole = Leaf { path: path.clone(), old: resource.before.at(path), new: resource.after.at(path) };
        let mut within = Vec::new();
        descend(whole.clone(), &mut within);
        found.extend(if within.is_empty() { vec![whole] } else { within });
    }
    found
}

fn descend<'a>(leaf: Leaf<'a>, found: &mut Vec<Leaf<'a>>) {
    match (leaf.old, leaf.new) {
        (Value::Map(_), Value::Map(_)) => {
            for (name, old, new) in members(leaf.old, leaf.new).filter(|(_, old, new)| old != new) {
                descend(Leaf { path: leaf.path.join(Step::Name(name.into())), old, new }, found);
            }
        }
        // Where several elements differ, the list may be a set whose elements change places.
        (Value::List(old), Value::List(new))
            if old.len() == new.len()
                && let Ok(at) = old.iter().zip(new).positions(|(old, new)| !same(old, new)).exactly_one() =>
        {
            descend(Leaf { path: leaf.path.join(Step::Index(at)), old: &old[at], new: &new[at] }, found);
        }
        (old, new) if same(old, new) => {}
        _ => found.push(leaf),
    }
}

/// Whether `part` shows in `whole`: as an equal value, or within a string.
pub fn mentions(whole: &Value, part: &Value) -> bool {
    const SHORTEST_SUBSTRING: usize = 4;
    match part {
        _ if part.is_empty() => false,
        Value::Unknown => false,
        Value::String(part) if part.len() >= SHORTEST_SUBSTRING => whole.any(&|value| match value {
            Value::Secret(secret) => secret.outline().is_some_and(|text| text.contains(part.as_str())),
            _ => value.as_str().is_some_and(|text| text.contains(part.as_str())),
        }),
        Value::List(_) | Value::Map(_) if matches!(whole, Value::String(_)) => part.any(&|value| value == whole),
        _ => whole.any(&|value| value == part),
    }
}
