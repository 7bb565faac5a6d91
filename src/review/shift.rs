//! Instances that slide to other indexes when the list behind `count` loses or gains an element.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::diff::{members, mirrored, same};
use super::managed;
use super::rename::moved_block;
use crate::plan::{Action, Address, Key, Plan, Resource, Value};

/// Instances of one block that slide to other indexes of its own `count`, or of a module's.
#[derive(Debug)]
pub struct IndexShift<'a> {
    /// The objects that were meant to go.
    pub removed: Vec<&'a Resource>,
    /// From where an object is to where it should be.
    pub moves: Vec<(&'a Address, &'a Address)>,
    /// `moved` blocks from each index that stays to a `for_each` key. Terraform refuses a move between two indexes.
    pub hcl: String,
    /// The block or module call that has the `count`.
    pub counted: &'a str,
}

impl<'a> IndexShift<'a> {
    pub(super) fn addresses(&self) -> impl Iterator<Item = &'a Address> {
        self.moves.iter().flat_map(|&(from, to)| [from, to]).chain(self.removed.iter().map(|gone| &gone.address))
    }
}

type Instances<'a> = BTreeMap<u64, &'a Resource>;

pub(super) fn find(plan: &Plan) -> Vec<IndexShift<'_>> {
    let existing = || managed(plan).filter(|resource| resource.deposed.is_none());
    let mut groups: BTreeMap<_, Instances> = BTreeMap::new();
    for (around, _) in
        existing().filter(|it| matches!(it.action, Action::Update | Action::Replace(_))).flat_map(indexes)
    {
        groups.entry(around).or_default();
    }
    if groups.is_empty() {
        return Vec::new();
    }
    for resource in existing() {
        for (around, index) in indexes(resource) {
            groups.get_mut(&around).map(|instances| instances.insert(index, resource));
        }
    }
    let mut shifts: Vec<_> =
        groups.iter().filter_map(|((counted, _), instances)| shift(plan, counted, instances)).collect();
    // The blocks in a counted module shift together, and must agree on the keys.
    let mut first_hcl = HashMap::default();
    for shift in &mut shifts {
        shift.hcl = first_hcl.entry(shift.counted).or_insert_with(|| shift.hcl.clone()).clone();
    }
    shifts
}

/// Each index in an address, with the text before and after it.
fn indexes(resource: &Resource) -> Vec<((&str, &str), u64)> {
    let (address, mut found) = (resource.address.as_str(), Vec::new());
    let mut rest = address;
    while let Some((key, after)) = rest.find('[').and_then(|start| Key::split(&rest[start..])) {
        if let Some(Key::Index(index)) = Key::parse(key) {
            found.push(((&address[..address.len() - after.len() - key.len()], after), index));
        }
        rest = after;
    }
    found
}

fn shift<'a>(plan: &Plan, counted: &'a str, instances: &Instances<'a>) -> Option<IndexShift<'a>> {
    let forcing: Vec<_> = instances.values().flat_map(|it| &it.forced_by).filter_map(|path| path.attribute()).collect();
    let changed = instances.values().filter(|it| it.action == Action::Update).flat_map(|it| {
        members(&it.before, &it.after).filter(|(name, old, new)| mirrored(name).is_empty() && !same(old, new))
    });
    let attributes = if forcing.is_empty() { changed.map(|(name, ..)| name).collect() } else { forcing };
    let trials = attributes.into_iter().unique().sorted().filter_map(|name| Some((name, slides(instances, name)?)));
    let (attribute, places) =
        trials.rev().max_by_key(|(_, places)| places.iter().filter(|(from, to)| from != to).count())?;

    let shifted = places.iter().filter(|(from, to)| from != to);
    let moves: Vec<_> = shifted.map(|(from, to)| (&instances[from].address, &instances[to].address)).collect();
    if moves.is_empty() {
        return None;
    }
    let gone = instances.iter().filter(|(index, it)| !it.before.is_null() && !places.contains_key(index));
    let keys = for_each_keys(plan, instances, attribute);
    let block =
        |(from, to): (&u64, &u64)| moved_block(&format!("{counted}[{from}]"), &format!("{counted}{}", keys[to]));
    let hcl = places.iter().map(block).join("\n\n");
    Some(IndexShift { removed: gone.map(|(_, it)| *it).collect(), moves, hcl, counted })
}

/// The new index of each object that stays, if this attribute tells the instances apart.
fn slides(instances: &Instances, attribute: &str) -> Option<BTreeMap<u64, u64>> {
    let mut earlier = HashMap::default();
    for (&index, resource) in instances.iter().filter(|(_, it)| !it.before.is_null()) {
        let value = resource.before.get(attribute);
        if matches!(value, Value::Bool(_)) || value.is_empty() || earlier.insert(value, index).is_some() {
            return None;
        }
    }
    let mut places = BTreeMap::new();
    for (&index, resource) in instances.iter().filter(|(_, it)| !it.after.is_null()) {
        let from = earlier.get(resource.after.get(attribute));
        if from.is_some_and(|from| places.insert(*from, index).is_some()) {
            return None;
        }
    }
    Some(places)
}

/// A key for each new index: the elements of the list variable that the values are made from, or else the part
/// of the values that differs.
fn for_each_keys(plan: &Plan, instances: &Instances, attribute: &str) -> HashMap<u64, Key> {
    let kept: Vec<_> = instances.iter().filter(|(_, it)| !it.after.is_null()).collect();
    let spelled = |value: &Value| match value.members().exactly_one().map_or(value, |(_, only)| only) {
        Value::String(text) | Value::Number(text) => Some(text.to_string()),
        _ => None,
    };
    let is_usable = |names: &Vec<String>| {
        let is_plain = |name: &String| !name.is_empty() && name.len() <= 64;
        names.len() == kept.len()
            && names.iter().all(is_plain)
            && names.iter().collect::<HashSet<_>>().len() == names.len()
    };
    let from_variable =
        plan.variables.iter().filter(|(_, list)| list.items().len() == kept.len()).find_map(|(_, list)| {
            let names = list.items().iter().map(|item| item.as_str().map(str::to_owned)).collect::<Option<Vec<_>>>()?;
            let shows = |(name, (_, it)): (&String, &(_, &&Resource))| {
                it.after.get(attribute).any(&|value| value.as_str().is_some_and(|text| text.contains(name.as_str())))
            };
            Some(names).filter(|names| is_usable(names) && names.iter().zip(&kept).all(shows))
        });
    let from_values = || {
        let olds = instances.values().filter_map(|it| spelled(it.before.get(attribute)));
        let news = kept.iter().map(|(_, it)| spelled(it.after.get(attribute))).collect::<Option<Vec<_>>>()?;
        Some(distinctive(&news, &olds.collect_vec())).filter(is_usable)
    };
    let names = from_variable.or_else(from_values);
    let name = |position: usize, index: u64| {
        names.as_ref().map_or_else(|| format!("key-{index}"), |names| names[position].clone())
    };
    kept.iter().enumerate().map(|(position, (index, _))| (**index, Key::Name(name(position, **index).into()))).collect()
}

/// Each text less the words with which all of them, and all the `others`, begin and end.
fn distinctive(texts: &[String], others: &[String]) -> Vec<String> {
    fn pieces(text: &str) -> Vec<&str> {
        text.split_inclusive(|c: char| !c.is_alphanumeric()).collect()
    }
    let all: Vec<_> = texts.iter().chain(others).map(|text| pieces(text)).collect();
    let shortest = all.iter().map(Vec::len).min().unwrap_or_default().saturating_sub(1);
    let start = (0..shortest).take_while(|&at| all.iter().map(|pieces| pieces[at]).all_equal()).count();
    let end =
        (1..=shortest - start).take_while(|&at| all.iter().map(|pieces| pieces[pieces.len() - at]).all_equal()).count();
    let middle = |pieces: &Vec<&str>| pieces[start..pieces.len() - end].concat();
    all[..texts.len()]
        .iter()
        .map(|pieces| middle(pieces).trim_matches(|c: char| !c.is_alphanumeric()).to_owned())
        .collect()
}
