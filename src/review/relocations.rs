//! Renames and index shifts, by the addresses that they touch.

use foldhash::HashMap;
use itertools::Itertools;

use super::{IndexShift, Rename};
use crate::plan::{Address, Plan, Reason, Resource};

#[derive(Default)]
pub struct Relocations<'r, 'a> {
    /// Under both addresses.
    renames: HashMap<&'a Address, &'r Rename<'a>>,
    /// With where each object goes; nowhere for one that is removed.
    shifts: HashMap<&'a Address, (&'r IndexShift<'a>, Option<&'a Address>)>,
    /// The module instances that are renamed whole, from the old address to the new.
    modules: HashMap<&'a str, &'a str>,
}

impl<'r, 'a> Relocations<'r, 'a> {
    pub fn new(plan: &'a Plan, renames: &'r [Rename<'a>], shifts: &'r [IndexShift<'a>]) -> Self {
        let mut found = Self::default();
        for rename in renames {
            found.renames.extend([(&rename.from.address, rename), (&rename.to.address, rename)]);
        }
        for shift in shifts {
            found.shifts.extend(shift.removed.iter().map(|gone| (&gone.address, (shift, None))));
            found.shifts.extend(shift.moves.iter().map(|&(from, to)| (from, (shift, Some(to)))));
        }
        // Terraform refuses to move what the code still declares. With no key on either side, that is the whole call.
        let allowed_move = |rename: &Rename<'a>| {
            let (from, to) = module_move(rename)?;
            let is_undeclared =
                plan.configuration.as_ref().is_some_and(|root| root.module_of(&rename.from.address).is_none());
            let lost_its_key =
                rename.from.reason == Some(Reason::NoModule) && (from.ends_with(']') || to.ends_with(']'));
            (is_undeclared || lost_its_key).then_some((from, to))
        };
        found.modules = renames.iter().filter_map(allowed_move).collect();
        if !found.modules.is_empty() {
            found.drop_partial_modules(plan);
        }
        found
    }

    /// A module moves whole if all that it holds moves with it, to where nothing stands yet.
    fn drop_partial_modules(&mut self, plan: &'a Plan) {
        let mut sources: HashMap<_, Vec<_>> = HashMap::default();
        self.modules.iter().for_each(|(from, to)| sources.entry(*to).or_default().push(*from));
        let mut partial: Vec<_> = sources.values().filter(|from| from.len() > 1).flatten().copied().collect();
        for resource in plan.resources.iter().filter(|it| it.address.is_managed()) {
            let module = resource.address.module();
            for end in module.match_indices(['.', '[']).map(|(end, _)| end).chain([module.len()]) {
                let enclosing = &module[..end];
                let moves_along = |to: &&str| self.rename(resource).and_then(module_move) == Some((enclosing, *to));
                partial.extend(self.modules.get(enclosing).filter(|to| !moves_along(to)).map(|_| enclosing));
                partial.extend(sources.get(enclosing).filter(|_| !resource.before.is_null()).into_iter().flatten());
            }
        }
        partial.into_iter().for_each(|module| _ = self.modules.remove(module));
    }

    pub fn rename(&self, resource: &Resource) -> Option<&'r Rename<'a>> {
        self.renames.get(&resource.address).copied().filter(|_| resource.deposed.is_none())
    }

    pub fn shift(&self, resource: &Resource) -> Option<(&'r IndexShift<'a>, Option<&'a Address>)> {
        self.shifts.get(&resource.address).copied().filter(|_| resource.deposed.is_none())
    }

    /// The old and new address of the module, if the rename is part of its own.
    pub fn whole_module(&self, rename: &Rename<'a>) -> Option<(&'a str, &'a str)> {
        module_move(rename).filter(|(from, to)| self.modules.get(from) == Some(to))
    }
}

/// The outermost modules within which the two addresses are the same.
fn module_move<'a>(rename: &Rename<'a>) -> Option<(&'a str, &'a str)> {
    let (from, to) = (&rename.from.address, &rename.to.address);
    let (old, new) = (from.modules().collect_vec(), to.modules().collect_vec());
    let shared = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let outer = |address: &'a Address, depth: usize| {
        let steps = address
            .modules()
            .take(depth)
            .map(|step| "module..".len() + step.name.len() + step.key.map_or(0, |key| key.to_string().len()));
        address.as_str().get(..steps.sum::<usize>().checked_sub(1)?)
    };
    let (from_module, to_module) = (outer(from, old.len() - shared)?, outer(to, new.len() - shared)?);
    let is_same_within = from.as_str()[from_module.len()..] == to.as_str()[to_module.len()..];
    is_same_within.then_some((from_module, to_module))
}
