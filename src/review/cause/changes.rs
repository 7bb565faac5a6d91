//! The plan's changing objects, indexed so that a reference finds its instances without a scan.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use crate::plan::{Action, Address, Key, Resource, Value};
use crate::review::diff::members;
use crate::review::managed;
use crate::source::{Instance, Source, Upstream};

/// The most instances that are looked at one by one.
const FEW: usize = 32;

pub struct Changes<'s, 'a> {
    pub source: &'s Source<'a>,
    /// The plan deletes every object, and gives a reason for none.
    pub only_deletes: bool,
    /// By block, as [`Address::in_configuration`] has it.
    blocks: BTreeMap<String, Instances<'a>>,
    deleted: HashMap<(String, Vec<Instance>), &'a Resource>,
    drift: HashMap<&'a Address, &'a Resource>,
}

/// Those of one block that change, and are still there afterwards.
#[derive(Default)]
struct Instances<'a> {
    all: Vec<&'a Resource>,
    by_keys: HashMap<Vec<Instance>, &'a Resource>,
    by_any_key: HashMap<Key, Vec<&'a Resource>>,
    /// By the old and new values of the attributes that change.
    by_value: OnceCell<HashMap<&'a Value, Vec<&'a Resource>>>,
}

/// The instances that a reference may mean.
#[derive(Default)]
pub struct Candidates<'a> {
    pub resources: Vec<&'a Resource>,
    /// False when there were too many, and these are only the likely ones.
    pub are_all: bool,
}

/// One for each module call on the way, then the block's own.
pub fn keys(address: &Address) -> Vec<Instance> {
    let keys = address.modules().map(|step| step.key).chain([address.key()]);
    keys.map(|key| key.map_or(Instance::Only, Instance::Key)).collect()
}

pub fn innermost_key(address: &Address) -> Option<Key> {
    address.key().or_else(|| address.modules().filter_map(|step| step.key).last())
}

impl<'s, 'a> Changes<'s, 'a> {
    pub fn new(source: &'s Source<'a>) -> Self {
        let (mut blocks, mut deleted) = (BTreeMap::<_, Instances>::new(), HashMap::default());
        for resource in source.plan.resources.iter().filter(|it| it.action != Action::NoOp && it.deposed.is_none()) {
            let (block, keys) = (resource.address.in_configuration(), keys(&resource.address));
            if resource.action == Action::Delete {
                deleted.insert((block, keys), resource);
            } else if !resource.after.is_null() {
                let instances = blocks.entry(block).or_default();
                for key in keys.iter().filter_map(key_of) {
                    instances.by_any_key.entry(key.clone()).or_default().push(resource);
                }
                instances.by_keys.insert(keys, resource);
                instances.all.push(resource);
            }
        }
        let drift = source.plan.drift.iter().filter(|it| it.deposed.is_none()).map(|it| (&it.address, it)).collect();
        let only_deletes = managed(source.plan).all(|it| it.action == Action::Delete && it.reason.is_none());
        Self { source, only_deletes, blocks, deleted, drift }
    }

    /// What happened to an object outside Terraform.
    pub fn drift(&self, resource: &Resource) -> Option<&'a Resource> {
        self.drift.get(&resource.address).copied()
    }

    pub fn deleted(&self, block: &str, keys: Vec<Instance>) -> Option<&'a Resource> {
        self.deleted.get(&(block.to_owned(), keys)).copied()
    }

    /// Of many instances, those that share a key with `user` or a value with `values`.
    pub fn candidates(&self, upstream: &Upstream, user: &Address, values: &[&Value]) -> Candidates<'a> {
        let Some(instances) = self.blocks.get(&upstream.block) else {
            return Candidates { resources: Vec::new(), are_all: true };
        };
        if is_exact(upstream) {
            return Candidates {
                resources: instances.by_keys.get(&upstream.keys).copied().into_iter().collect(),
                are_all: true,
            };
        }
        let with_key = |key: &Key| instances.by_any_key.get(key).map_or(&[][..], Vec::as_slice);
        let narrowed = upstream.keys.iter().filter_map(key_of).map(with_key).min_by_key(|found| found.len());
        let narrowed = narrowed.unwrap_or(&instances.all);
        let are_all = narrowed.len() <= FEW;
        let mut resources = if are_all { narrowed.to_vec() } else { instances.with_values(values) };
        if !are_all {
            resources.extend(
                keys(user).iter().filter_map(key_of).map(with_key).filter(|found| found.len() <= FEW).flatten(),
            );
            let own = innermost_key(user).map_or(Instance::Any, Instance::Key);
            let twin: Vec<_> =
                upstream.keys.iter().map(|key| if *key == Instance::Any { &own } else { key }.clone()).collect();
            resources.extend(instances.by_keys.get(&twin));
        }
        let fits = |resource: &&Resource| {
            upstream
                .keys
                .iter()
                .zip(keys(&resource.address))
                .all(|(wanted, key)| *wanted == Instance::Any || *wanted == key)
        };
        Candidates { resources: resources.into_iter().unique_by(|it| &it.address).filter(fits).collect(), are_all }
    }

    /// A changing object in a block or a module, in the same module instances as `user` as far as both go.
    pub fn first_within(&self, block_or_module: &str, user: &Address) -> Option<&'a Resource> {
        let inside = format!("{block_or_module}.");
        let nested = self.blocks.range(inside.clone()..).take_while(|(block, _)| block.starts_with(&inside));
        let is_beside = |other: &&Resource| {
            let shared = other.address.modules().zip(user.modules()).take_while(|(a, b)| a.name == b.name);
            other.address.is_managed() && shared.into_iter().all(|(a, b)| a.key == b.key)
        };
        let own_keys = keys(user);
        let blocks = self.blocks.get(block_or_module).into_iter().chain(nested.map(|(_, instances)| instances));
        blocks.take(FEW).find_map(|instances| {
            let alike = own_keys.iter().filter_map(key_of).filter_map(|key| instances.by_any_key.get(key));
            alike.chain([&instances.all]).flat_map(|found| found.iter().copied().take(FEW)).find(is_beside)
        })
    }
}

impl<'a> Instances<'a> {
    fn with_values(&self, values: &[&Value]) -> Vec<&'a Resource> {
        let by_value = self.by_value.get_or_init(|| {
            let mut by_value: HashMap<_, Vec<_>> = HashMap::default();
            for &resource in &self.all {
                let changed = members(&resource.before, &resource.after).filter(|(_, old, new)| old != new);
                for value in changed.flat_map(|(_, old, new)| [old, new]).filter(|value| value.as_str().is_some()) {
                    by_value.entry(value).or_default().push(resource);
                }
            }
            by_value
        });
        let values = values.iter().flat_map(|value| value.items().iter().take(FEW).chain([*value]));
        values.filter_map(|value| by_value.get(value)).filter(|found| found.len() <= FEW).flatten().copied().collect()
    }
}

/// Whether the reference names one instance.
pub fn is_exact(upstream: &Upstream) -> bool {
    !upstream.keys.contains(&Instance::Any)
}

fn key_of(instance: &Instance) -> Option<&Key> {
    if let Instance::Key(key) = instance { Some(key) } else { None }
}
