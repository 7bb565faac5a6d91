//! A new object, with what it takes from other objects and what others take from it.

use foldhash::HashMap;

use super::likeness::Pairs;
use crate::plan::{Action, Path, Resource, Step, Value};
use crate::review::cause::changes::{Changes, is_exact};
use crate::review::managed;

/// More unknown parts of an object, or more users of it, than these tell nothing new.
const MOST: usize = 16;

pub struct Arrival<'a> {
    pub resource: &'a Resource,
    /// The attributes that the code sets, as against the provider's defaults.
    pub arguments: Vec<&'a str>,
    pub unknowns: Vec<Unknown<'a>>,
    /// What objects that now use this one had there before, and the attribute that they use.
    pub replaces: Vec<(&'a Value, Path)>,
}

/// A part of an argument that is unknown, because it comes from an object that changes.
pub struct Unknown<'a> {
    pub attribute: &'a str,
    /// Empty where the code is missing, or the instances are too many.
    pub suppliers: Vec<Supplier<'a>>,
}

pub struct Supplier<'a> {
    pub resource: &'a Resource,
    pub attribute: Path,
    /// The value is sure to come from this one.
    pub is_sure: bool,
}

impl<'a> Arrival<'a> {
    pub fn all(changes: &Changes<'_, 'a>, created: &[&'a Resource]) -> Vec<Self> {
        let mut users: HashMap<_, Vec<_>> = HashMap::default();
        for user in managed(changes.source.plan).filter(|it| matches!(it.action, Action::Update | Action::Replace(_))) {
            for link in changes.links(user, &changes.changed_arguments(user)) {
                let known = users.entry(&link.from.address).or_default();
                known.extend(link.leaf.filter(|_| known.len() < MOST).map(|leaf| (leaf.old, link.attribute)));
            }
        }
        let arrival = |&resource: &&'a Resource| {
            let is_set = |(name, value): &(&str, &Value)| {
                changes.source.sets(&resource.address, name).unwrap_or(**value != Value::Unknown)
            };
            let arguments: Vec<_> = resource.after.members().filter(is_set).map(|(name, _)| name).collect();
            let unknowns = arguments.iter().flat_map(|attribute| unknowns(changes, resource, attribute)).collect();
            Self { resource, arguments, unknowns, replaces: users.remove(&resource.address).unwrap_or_default() }
        };
        created.iter().map(arrival).collect()
    }

    pub fn suppliers(&self) -> impl Iterator<Item = &Supplier<'a>> {
        self.unknowns.iter().flat_map(|unknown| &unknown.suppliers)
    }

    /// Values that the old object would hold, were this one a rename.
    pub fn expected_old_values(&self, pairs: &Pairs<'a>) -> impl Iterator<Item = &'a Value> {
        let suppliers = self.suppliers().filter(|it| it.is_sure);
        let supplied = suppliers.filter_map(|it| Some(pairs.earlier(it.resource)?.before.at(&it.attribute)));
        self.replaces.iter().map(|(old, _)| *old).chain(supplied)
    }
}

fn unknowns<'a>(changes: &Changes<'_, 'a>, resource: &'a Resource, attribute: &'a str) -> Vec<Unknown<'a>> {
    let mut paths = Vec::new();
    collect_unknown(resource.after.get(attribute), Path::of(attribute), &mut paths);
    let unknown = |path: Path| {
        let trace = changes.source.trace(&resource.address, &path);
        let mut suppliers = Vec::new();
        for upstream in &trace.upstream {
            let candidates = changes.candidates(upstream, &resource.address, &[]).resources.into_iter();
            suppliers.extend(candidates.filter(|it| it.after.at(&upstream.attribute).has_unknown()).map(|resource| {
                Supplier {
                    resource,
                    attribute: upstream.attribute.clone(),
                    is_sure: upstream.certain && is_exact(upstream),
                }
            }));
        }
        // The provider fills in what the code leaves out of a nested block.
        let is_set = path.0.len() == 1 || !trace.upstream.is_empty() || (!trace.complete && !trace.locals.is_empty());
        is_set.then_some(Unknown { attribute, suppliers })
    };
    paths.into_iter().filter_map(unknown).collect()
}

fn collect_unknown(value: &Value, path: Path, found: &mut Vec<Path>) {
    if *value == Value::Unknown {
        return found.push(path);
    }
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    let members = value.members().map(|(name, member)| (Step::Name(name.into()), member));
    for (step, inner) in items.chain(members) {
        if found.len() < MOST && inner.has_unknown() {
            collect_unknown(inner, path.join(step), found);
        }
    }
}
