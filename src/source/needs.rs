//! Which files a review needs, and which changed root modules have no plan.

use std::collections::BTreeSet;

use foldhash::HashSet;
use itertools::Itertools;

use super::folder::{Folder, Repository, is_code, is_var_file, split, upwards};
use super::{Code, Side, Source, Subject, Wanted, root};

/// Up to this many plans have all their code fetched, so that a comparison can name the source of any difference.
const MAX_READ_WHOLE: usize = 8;

impl Code {
    /// The files to fetch next, for these plans and changed paths. Ask again until nothing is wanted.
    pub fn wanted(&self, plans: &[Subject], changed: &[String]) -> Vec<Wanted> {
        let repository = Repository::new(self);
        let mut wanted: Vec<_> =
            repository.changed_folders(changed).into_iter().flat_map(|folder| folder.unfetched).collect();
        // A plan that changes nothing is still read where it may be the one that covers a changed root.
        let lacks_a_plan = !self.uncovered_roots(plans, changed).is_empty();
        for &subject in plans {
            let search = root::search(&repository, subject);
            let source = Source::new(&repository, subject.plan, search.roots);
            let mut needed = source.needed_folders(&repository);
            if (2..=MAX_READ_WHOLE).contains(&plans.len()) {
                needed.extend(source.head.folders.values());
            }
            if needed.is_empty() && !lacks_a_plan && !source.plan_changes_anything() {
                continue;
            }
            wanted.extend(search.wanted);
            if !search.is_open {
                wanted.extend(needed.into_iter().flat_map(|folder| folder.unfetched.iter().cloned()));
                // A `terragrunt.hcl` says where the rest is.
                let units = source.roots.iter().flat_map(|root| [Side::Head, Side::Base].map(|side| (side, root)));
                wanted.extend(
                    units.filter_map(|(side, root)| repository.open(side, root)).flat_map(|unit| unit.unfetched),
                );
            }
        }
        wanted.sort_by(|a, b| a.path.cmp(&b.path).then_with(|| a.blob.cmp(&b.blob)));
        wanted.into_iter().unique_by(|file| file.blob.clone()).collect()
    }

    /// The root modules (folders with a backend or a `terragrunt.hcl`) that hold these paths, removed ones included.
    pub fn changed_roots(&self, changed: &[String]) -> Vec<String> {
        Repository::new(self).changed_roots(changed)
    }

    /// Those of the changed roots that none of these plans was made from.
    pub fn uncovered_roots(&self, plans: &[Subject], changed: &[String]) -> Vec<String> {
        let repository = Repository::new(self);
        let mut uncovered = repository.changed_roots(changed);
        let mut searches = Vec::new();
        if !uncovered.is_empty() {
            searches.extend(plans.iter().map(|&subject| (subject, root::search(&repository, subject).roots)));
        }
        // A plan that fits several roots was made from one, so those with no choice go first.
        searches.sort_by_key(|(_, roots)| roots.len());
        for (subject, roots) in searches {
            let own = roots.iter().find(|root| uncovered.contains(root)).or(roots.first()).cloned();
            let own = own.filter(|own| !root::is_named_for_sibling(&repository, subject, own));
            let source = Source::new(&repository, subject.plan, own.into_iter().collect());
            // Modules that Terragrunt runs often have an empty backend.
            let is_called =
                |root: &str| source.head.folders.contains_key(root) || source.base.folders.contains_key(root);
            uncovered.retain(|root| !source.roots.contains(root) && !is_called(root));
        }
        uncovered
    }
}

impl<'a> Repository<'a> {
    fn changed_folders(&self, changed: &[String]) -> Vec<Folder<'a>> {
        let holders = changed.iter().filter_map(|path| match path {
            _ if is_code(path) && is_var_file(path) => self.holder(path),
            _ if is_code(path) || path.ends_with(".terraform.lock.hcl") => Some(split(path).0),
            _ => None,
        });
        let holders: BTreeSet<_> = holders.collect();
        holders.into_iter().filter_map(|folder| self.open(self.side_of(folder), folder)).collect()
    }

    fn changed_roots(&self, changed: &[String]) -> Vec<String> {
        let parents: HashSet<_> = self.listings.keys().flat_map(|folder| upwards(folder).skip(1)).collect();
        let is_root = |folder: &Folder| {
            // A `terragrunt.hcl` with nothing to run, above other folders, only holds their shared settings.
            let runs = |unit: &super::File| {
                unit.terragrunt_source.is_some() || !folder.files.is_empty() || !parents.contains(folder.path)
            };
            folder.terragrunt.is_some_and(runs) || folder.files.iter().any(|(_, file)| file.backend().is_some())
        };
        self.changed_folders(changed).into_iter().filter(is_root).map(|folder| folder.path.to_owned()).collect()
    }
}

impl<'a> Source<'a> {
    fn plan_changes_anything(&self) -> bool {
        self.plan.resources.iter().any(|resource| resource.changes())
    }

    /// On both sides, the modules that differ and those on the way to a change. Where something is replaced, also
    /// those with a local that its cause may pass through.
    fn needed_folders(&self, repository: &Repository) -> Vec<&Folder<'a>> {
        let planned = self.plan.configuration.as_ref();
        let changes = || self.plan.resources.iter().filter(|resource| resource.changes());
        let addresses = changes().flat_map(|resource| resource.moved_from.iter().chain([&resource.address]));
        let mut needed = HashSet::default();
        for address in addresses.unique_by(|address| address.modules().map(|step| step.name).collect_vec()) {
            for modules in [&self.head, &self.base] {
                modules.descend(address, planned, |folder| needed.extend([folder.path]));
            }
        }
        if changes().any(|resource| !resource.forced_by.is_empty()) {
            needed.extend(self.folders_with_exported_locals());
        }
        let differs = |path: &str| repository.listings.get(path).is_some_and(|listing| listing.differs);
        let folders = self.head.folders.values().chain(self.base.folders.values());
        folders.filter(|folder| needed.contains(folder.path) || differs(folder.path)).collect()
    }

    fn folders_with_exported_locals(&self) -> Vec<&'a str> {
        let mut found = Vec::new();
        let mut pending: Vec<_> = self.head.root().zip(self.plan.configuration.as_ref()).into_iter().collect();
        while let Some((folder, planned)) = pending.pop() {
            let exported = planned.outputs.values().chain(planned.calls.values().flat_map(|call| call.inputs.values()));
            if exported.flat_map(|value| &value.references).any(|reference| reference.starts_with("local.")) {
                found.push(folder.path);
            }
            for (name, call) in &planned.calls {
                pending
                    .extend(self.head.called(folder, Some(planned), name).found().map(|called| (called, &call.module)));
            }
        }
        found
    }
}
