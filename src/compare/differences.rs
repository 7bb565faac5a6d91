//! How one resource differs between environments, and what the pull request has to do with it.

use std::borrow::Cow;

use foldhash::HashSet;
use itertools::Itertools;

use super::leaves::{self, Leaf};
use super::names::is_name_only;
use super::origin::{Member, Origins};
use super::rows::Row;
use super::{Age, Column, Difference, stays};
use crate::plan::{Path, Value};
use crate::review::diff::{mirrored, same};
use crate::review::findings::safeguards::is_weaker;

pub(super) fn find<'a>(columns: &[Column<'_, 'a>], row: &Row<'a>, origins: &mut Origins) -> Vec<Difference<'a>> {
    let cells = row.0.iter().enumerate();
    let members = cells
        .filter_map(|(place, cell)| Some(Member { place, resource: cell.filter(|resource| stays(resource))? }))
        .collect_vec();
    if members.len() < 2 {
        return Vec::new();
    }
    let after = members.iter().map(|member| &*member.resource.after).collect_vec();
    let before = members.iter().filter_map(|member| columns[member.place].before(member.resource)).collect_vec();
    let all_existed = before.len() == members.len();
    let mut attributes = leaves::differing(&after);
    if all_existed && row.is_touched() {
        attributes = attributes.into_iter().merge(leaves::differing(&before)).dedup().collect();
    }
    if attributes.is_empty() {
        return Vec::new();
    }
    let mut block = origins.block(&members);
    let mut differences = Vec::new();
    for attribute in attributes {
        if !mirrored(attribute).is_empty() || !block.may_set(attribute) {
            continue;
        }
        let [before, after] =
            [&before, &after].map(|objects| objects.iter().map(|object| object.get(attribute)).collect_vec());
        for (leaf, age) in aged(attribute, all_existed.then_some(&before), &after) {
            let named =
                members.iter().zip(&leaf.values).map(|(member, value)| (&columns[member.place].names, &**value));
            let name_only = is_name_only(named.filter(|(_, value)| **value != Value::Unknown));
            let Some(origin) = block.explain(&leaf, name_only) else { continue };
            let mut values = vec![None; columns.len()];
            let less_protected = age != Age::Removed && is_last_weaker(&members, &leaf);
            members.iter().zip(leaf.values).for_each(|(member, value)| values[member.place] = Some(value));
            let (sources, diverged) = (origin.sources, origin.diverged && age != Age::Removed);
            differences.push(Difference {
                attribute: leaf.path,
                values,
                sources,
                age,
                name_only,
                diverged,
                less_protected,
            });
        }
    }
    differences
        .sort_by_key(|difference| (!difference.less_protected, difference.name_only, difference.age != Age::New));
    differences
}

fn aged<'a>(attribute: &str, before: Option<&Vec<&'a Value>>, after: &[&'a Value]) -> Vec<(Leaf<'a>, Age)> {
    let all = |leaves: Vec<Leaf<'a>>, age| leaves.into_iter().map(|leaf| (leaf, age)).collect();
    let now = leaves::of(attribute, after);
    let before = match before {
        None => return all(now, Age::New),
        Some(before) if before.as_slice() == after => return all(now, Age::Standing),
        Some(before) => before,
    };
    let earlier = leaves::of(attribute, before);
    if earlier.iter().map(|leaf| &leaf.path).eq(now.iter().map(|leaf| &leaf.path)) {
        return all(now, Age::Standing);
    }
    let (stood, stands) = (Known::new(&earlier), Known::new(&now));
    let ages = now.iter().map(|leaf| if stood.has(leaf) { Age::Standing } else { Age::New }).collect_vec();
    let ended = earlier.iter().map(|leaf| !stands.has(leaf) && is_settled(leaf, after)).collect_vec();
    let removed = earlier.into_iter().zip(ended).filter(|(_, ended)| *ended).map(|(leaf, _)| (leaf, Age::Removed));
    let is_secret = |leaf: &Leaf| before.iter().any(|value| matches!(within(value, leaf), Value::Secret(_)));
    now.into_iter().zip(ages).filter(|(leaf, _)| !is_secret(leaf)).chain(removed).collect()
}

/// Whether the values are known to be equal afterwards.
fn is_settled(leaf: &Leaf, after: &[&Value]) -> bool {
    let values = after.iter().map(|value| within(value, leaf));
    values.clone().all(|value| !matches!(value, Value::Unknown | Value::Secret(_)))
        && (leaf.outer < leaf.path.0.len() || values.tuple_windows().all(|(a, b)| same(a, b)))
}

/// The leaf's place in an attribute's value, as far as the document that holds it.
fn within<'v>(attribute: &'v Value, leaf: &Leaf) -> &'v Value {
    attribute.at(&Path(leaf.path.0[1..leaf.outer].to_vec()))
}

/// Knows a difference by its path or, as list elements shift, by its values.
struct Known<'l> {
    paths: HashSet<&'l Path>,
    values: HashSet<(Vec<&'l str>, &'l [Cow<'l, Value>])>,
}

impl<'l> Known<'l> {
    fn new(leaves: &'l [Leaf]) -> Self {
        Self {
            paths: leaves.iter().map(|leaf| &leaf.path).collect(),
            values: leaves.iter().map(|leaf| (leaf.path.names().collect(), leaf.values.as_slice())).collect(),
        }
    }

    fn has(&self, leaf: &'l Leaf) -> bool {
        self.paths.contains(&leaf.path) || self.values.contains(&(leaf.path.names().collect(), leaf.values.as_slice()))
    }
}

fn is_last_weaker(members: &[Member], leaf: &Leaf) -> bool {
    let (Some(last), Some((value, others))) = (members.last(), leaf.values.split_last()) else { return false };
    others.iter().any(|other| is_weaker(last.resource, &leaf.path, value, other))
}
