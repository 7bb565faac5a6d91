//! The folders that one root module calls, on one side of the change.

use foldhash::HashMap;

use super::Side;
use super::folder::{Folder, Repository, join};
use crate::plan::{Address, Module};

#[derive(Debug, Default)]
pub(super) struct Modules<'a> {
    root: Option<&'a str>,
    pub folders: HashMap<&'a str, Folder<'a>>,
}

/// What the code says of a module or a block.
pub(super) enum Lookup<'m, 'a> {
    Found(&'m Folder<'a>),
    Absent,
    /// The code is remote, not fetched, or unreadable.
    Unknown,
}

impl<'m, 'a> Lookup<'m, 'a> {
    pub fn found(self) -> Option<&'m Folder<'a>> {
        if let Self::Found(folder) = self { Some(folder) } else { None }
    }
}

impl<'a> Modules<'a> {
    /// The plan's configuration names folders before their callers are fetched, which saves rounds.
    pub fn load(repository: &Repository<'a>, side: Side, root: &str, planned: Option<&Module>) -> Self {
        let first = repository.module_run_by(side, root);
        let mut modules = Self { root: first.as_ref().map(|folder| folder.path), folders: HashMap::default() };
        let mut pending: Vec<_> = first.map(|folder| (folder, planned)).into_iter().collect();
        while let Some((folder, planned)) = pending.pop() {
            if modules.folders.contains_key(folder.path) {
                continue;
            }
            let written = folder.files.iter().flat_map(|(_, file)| file.module_sources()).map(|source| (source, None));
            let calls = planned.into_iter().flat_map(|module| module.calls.values());
            let known = calls.filter_map(|call| Some((call.local_source.as_deref()?, Some(&call.module))));
            for (source, planned) in written.chain(known) {
                let called = join(folder.path, source).and_then(|path| repository.open(side, &path));
                pending.extend(called.map(|called| (called, planned)));
            }
            modules.folders.insert(folder.path, folder);
        }
        modules
    }

    pub fn root(&self) -> Option<&Folder<'a>> {
        self.folders.get(self.root?)
    }

    /// The module that `caller` calls by this name. `planned` is the caller as the plan has it.
    pub fn called(&self, caller: &Folder<'a>, planned: Option<&Module>, name: &str) -> Lookup<'_, 'a> {
        let block = format!("module.{name}");
        let source = if caller.declares(&block) {
            caller.setting(&block, |call| call.source.as_deref())
        } else if caller.is_read() {
            return Lookup::Absent;
        } else {
            planned.and_then(|module| module.calls.get(name)?.local_source.as_deref())
        };
        let folder = source.and_then(|source| self.folders.get(join(caller.path, source)?.as_str()));
        folder.map_or(Lookup::Unknown, Lookup::Found)
    }

    /// The module of an address. `visit` sees each folder on the way down, that one included.
    pub fn descend<'m>(
        &'m self,
        address: &Address,
        mut planned: Option<&Module>,
        mut visit: impl FnMut(&'m Folder<'a>),
    ) -> Lookup<'m, 'a> {
        let Some(mut folder) = self.root() else { return Lookup::Unknown };
        visit(folder);
        for step in address.modules() {
            match self.called(folder, planned, step.name) {
                Lookup::Found(called) => folder = called,
                other => return other,
            }
            visit(folder);
            planned = planned.and_then(|module| Some(&module.calls.get(step.name)?.module));
        }
        Lookup::Found(folder)
    }

    /// The folder that declares the block of an address.
    pub fn declaring(&self, address: &Address, planned: Option<&Module>) -> Lookup<'_, 'a> {
        match self.descend(address, planned, |_| {}) {
            Lookup::Found(folder) if folder.declares(address.block()) => Lookup::Found(folder),
            Lookup::Found(folder) if folder.is_read() => Lookup::Absent,
            Lookup::Absent => Lookup::Absent,
            _ => Lookup::Unknown,
        }
    }
}
