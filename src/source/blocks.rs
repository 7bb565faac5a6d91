//! What the code says of a resource's block: where it stands, its lifecycle, and its provisioners.

use super::file::Switch;
use super::folder::{Folder, split};
use super::modules::{Lookup, Modules};
use super::{Location, Side, Source};
use crate::plan::{Address, Resource, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lifecycle {
    pub prevent_destroy: bool,
    /// Paths as the code spells them, or `all`.
    pub ignore_changes: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provisioner {
    /// Such as `local-exec`.
    pub kind: Text,
    /// Whether it has `when = destroy`, which only the code tells.
    pub on_destroy: Option<bool>,
}

impl<'a> Source<'a> {
    /// The folder that declares a resource's block, and the block's name there. The base may have it where a
    /// `moved` block takes it from.
    fn declared<'s, 'r>(
        &self,
        modules: &'s Modules<'a>,
        side: Side,
        resource: &'r Resource,
    ) -> (Lookup<'s, 'a>, &'r str) {
        let planned = self.plan.configuration.as_ref();
        let find = |address: &'r Address| (modules.declaring(address, planned), address.block());
        match resource.moved_from.as_ref().filter(|_| side == Side::Base).map(find) {
            None | Some((Lookup::Absent, _)) => find(&resource.address),
            Some(earlier) => earlier,
        }
    }

    fn block<'r>(&self, resource: &'r Resource, side: Side) -> Option<(&Folder<'a>, &'r str)> {
        let (folder, block) = self.declared(if side == Side::Head { &self.head } else { &self.base }, side, resource);
        Some((folder.found()?, block))
    }

    /// None if that side has no such block, or its code is not at hand.
    pub fn lifecycle(&self, resource: &Resource, side: Side) -> Option<Lifecycle> {
        let (folder, block) = self.block(resource, side)?;
        let ignored = folder.setting(block, |declaration| declaration.ignore_changes.clone());
        Some(Lifecycle {
            prevent_destroy: self.prevents_destroy(folder, block, resource),
            ignore_changes: ignored.unwrap_or_default(),
        })
    }

    fn prevents_destroy(&self, folder: &Folder, block: &str, resource: &Resource) -> bool {
        match folder.setting(block, |declaration| declaration.prevent_destroy) {
            Some(Switch::On) => true,
            // While the block stands, the tool evaluates the setting itself, and fails the plan.
            Some(Switch::Computed) => !self.is_configured(&resource.address),
            Some(Switch::Off) | None => false,
        }
    }

    /// Whether `prevent_destroy` covers this object before the change, or after it. None if the code does not tell.
    pub fn has_prevent_destroy(&self, resource: &Resource) -> Option<bool> {
        let mut answer = Some(false);
        for base in [&self.base].into_iter().chain(&self.other_bases) {
            match self.declared(base, Side::Base, resource) {
                (Lookup::Found(folder), block) if self.prevents_destroy(folder, block, resource) => return Some(true),
                (Lookup::Unknown, _) => answer = None,
                _ => {}
            }
        }
        let on_head = self.lifecycle(resource, Side::Head).is_some_and(|lifecycle| lifecycle.prevent_destroy);
        if on_head { Some(true) } else { answer }
    }

    /// Whether the planned code still has the block.
    pub fn is_configured(&self, address: &Address) -> bool {
        self.plan.configuration.as_ref().is_some_and(|module| module.block_of(address).is_some())
    }

    /// The block's first line: on the head, or on the base if it is gone.
    pub fn location(&self, resource: &Resource) -> Option<Location> {
        let location = [Side::Head, Side::Base].into_iter().find_map(|side| {
            let (folder, block) = self.block(resource, side)?;
            let (path, declaration) = folder.declarations(block).last()?;
            Some(Location { side, path: path.to_owned(), line: declaration.line })
        })?;
        let is_a_guess = self.roots.len() > 1 && self.roots.iter().any(|root| root == split(&location.path).0);
        (!is_a_guess).then_some(location)
    }

    /// Whether the block's own text differs between the two sides. What it refers to may differ regardless.
    pub fn block_changed(&self, resource: &Resource) -> Option<bool> {
        let digests = |side| {
            let (folder, block) = self.block(resource, side)?;
            Some(folder.declarations(block).map(|(_, declaration)| declaration.digest).collect::<Vec<_>>())
        };
        Some(digests(Side::Head)? != digests(Side::Base)?)
    }

    /// Those of the planned code: the block's, or those of a `removed` block that names it.
    pub fn provisioners(&self, resource: &Resource) -> Vec<Provisioner> {
        let address = &resource.address;
        if let Some((folder, block)) = self.block(resource, Side::Head) {
            let own =
                folder.setting(block, |declaration| Some(&declaration.provisioners).filter(|own| !own.is_empty()));
            return own.cloned().unwrap_or_default();
        }
        let planned = self.plan.configuration.as_ref();
        let mut found = planned.and_then(|module| module.block_of(address)).map_or_else(Vec::new, |block| {
            block.provisioners.iter().map(|kind| Provisioner { kind: kind.clone(), on_destroy: None }).collect()
        });
        let whole = address.in_configuration();
        let mut relative = whole.as_str();
        self.head.descend(address, planned, |folder| {
            let removals = folder.files.iter().filter_map(|(_, file)| file.removal_provisioners.get(relative));
            found.extend(removals.flatten().cloned());
            relative = relative.splitn(3, '.').nth(2).unwrap_or_default();
        });
        found
    }

    /// Whether the code sets an attribute. Without the code, a dynamic block reads as not set.
    pub fn sets(&self, address: &Address, attribute: &str) -> Option<bool> {
        let planned = self.plan.configuration.as_ref();
        let in_plan = (planned.and_then(|module| module.block_of(address)))
            .map(|block| block.arguments.iter().any(|argument| argument.path.attribute() == Some(attribute)));
        if in_plan == Some(true) {
            return in_plan;
        }
        let folder = self.head.declaring(address, planned).found();
        folder
            .map(|folder| folder.setting(address.block(), |block| block.arguments.get(attribute)).is_some())
            .or(in_plan)
    }
}
