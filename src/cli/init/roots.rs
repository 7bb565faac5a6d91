//! A checkout's root modules, and the files that each one's plan depends on.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;

use super::checkout::{Checkout, file_name, parent};
use super::terragrunt::{self, Unit};
use crate::phrase::Visible;
use crate::source::{self, File};

/// What stands in these is shown or tested, never applied.
const SAMPLE_FOLDERS: [&str; 5] = ["examples", "example", "tests", "fixtures", "testdata"];

#[derive(Debug)]
pub struct Root {
    /// Empty for the repository's top.
    pub folder: String,
    pub kind: RootKind,
    pub inputs: BTreeSet<Input>,
    pub required_version: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum RootKind {
    Plain,
    /// With the folders of the units that it depends on.
    Terragrunt {
        after: BTreeSet<String>,
    },
}

/// Something whose change calls for a plan.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Folder(String),
    File(String),
}

/// A folder of Terraform files.
#[derive(Debug, Default)]
struct Module {
    has_backend: bool,
    /// Has what only a root needs: a provider's settings, a lock file or var files.
    is_configured: bool,
    /// Other folders' symbolic links lead to every one of its files.
    is_shared: bool,
    calls: BTreeSet<String>,
    links: BTreeSet<String>,
    required_version: Option<String>,
}

type Modules<'a> = BTreeMap<&'a str, Module>;

pub fn find(checkout: &Checkout, notes: &mut Vec<String>) -> anyhow::Result<Vec<Root>> {
    let modules = read_modules(checkout);
    let units = terragrunt::units(checkout, |folder| !is_sample(folder), notes);
    let sources = units.iter().flat_map(|unit| unit.source.iter().chain([&unit.folder]));
    let called: BTreeSet<_> =
        modules.values().flat_map(|module| &module.calls).chain(sources).map(String::as_str).collect();
    let is_library = |folder: &str| folder.split('/').any(|part| matches!(part, "modules" | "_modules"));
    let uncalled = || modules.iter().filter(|(folder, module)| !called.contains(*folder) && !module.is_shared);

    // Terragrunt's modules often have a provider's settings, and an empty backend for it to fill.
    let may_be_a_source = |folder: &str| units.iter().any(|unit| unit.source_is_computed || is_library(folder));
    let is_root = |folder: &str, module: &Module| match module.has_backend {
        true => !may_be_a_source(folder),
        false => module.is_configured && units.is_empty() && !is_library(folder),
    };

    let mut plain: Vec<_> = uncalled().filter(|(folder, module)| is_root(folder, module)).collect();
    if plain.is_empty() && units.is_empty() {
        plain = uncalled().filter(|(folder, _)| !is_library(folder)).collect();
    }
    ensure!(
        !plain.is_empty() || !units.is_empty(),
        "found no root module in {}: run `plangate init` in a repository with `.tf` files or a `terragrunt.hcl` \
         outside `modules`, `examples` and `tests`",
        checkout.top.display()
    );

    let mut roots = Vec::new();
    for (folder, module) in plain {
        if !module.has_backend {
            notes.push(format!(
                "`{}` has no remote backend. CI would plan it from an empty state, and lose the state of an apply.",
                Visible(shown(folder))
            ));
        }
        roots.push(Root {
            folder: (*folder).into(),
            kind: RootKind::Plain,
            inputs: inputs_of(&modules, vec![folder]),
            required_version: module.required_version.clone(),
        });
    }
    let libraries: Vec<_> =
        modules.keys().copied().filter(|folder| units.iter().all(|unit| unit.folder != *folder)).collect();
    roots.extend(units.into_iter().map(|unit| unit_root(unit, &modules, &libraries)));
    Ok(roots)
}

fn unit_root(unit: Unit, modules: &Modules, libraries: &[&str]) -> Root {
    let mut folders = vec![unit.folder.as_str()];
    folders.extend(unit.source.as_deref());
    if unit.source_is_computed {
        folders.extend(libraries);
    }
    let required_version = folders.iter().find_map(|folder| modules.get(folder)?.required_version.clone());
    let mut inputs = inputs_of(modules, folders);
    inputs.extend(unit.reads.into_iter().map(Input::File));
    Root { folder: unit.folder, kind: RootKind::Terragrunt { after: unit.after }, inputs, required_version }
}

fn read_modules(checkout: &Checkout) -> Modules<'_> {
    let is_code = |path: &&str| source::is_code(path) && source::is_module_file(path) && !is_sample(parent(path));
    let paths: Vec<_> = checkout.under("").filter(is_code).collect();
    let linked: BTreeSet<_> = paths.iter().filter_map(|path| checkout.link_target(path)).collect();
    let mut modules = Modules::new();
    for path in paths {
        let file = File::parse(path, checkout.text(path).as_bytes());
        let module = modules.entry(parent(path)).or_insert_with(|| Module { is_shared: true, ..Module::default() });
        module.has_backend |= file.backend().is_some_and(|backend| backend != "local");
        module.is_configured |= file.has_provider_block() || file.backend().is_some();
        module.is_shared &= linked.contains(path);
        module.calls.extend(file.module_sources().filter_map(|source| source::join(parent(path), source)));
        module.required_version = module.required_version.take().or(file.required_version().map(String::from));
    }
    for path in checkout.under("") {
        if let Some(module) = modules.get_mut(parent(path)) {
            module.is_configured |= source::is_var_file(path) || file_name(path) == ".terraform.lock.hcl";
            module.links.extend(checkout.link_target(path));
        }
    }
    modules
}

/// These folders, the local modules that they call at any depth, and the files that they link to.
fn inputs_of<'a>(modules: &'a Modules, mut folders: Vec<&'a str>) -> BTreeSet<Input> {
    let mut inputs = BTreeSet::new();
    while let Some(folder) = folders.pop() {
        if inputs.insert(Input::Folder(folder.into()))
            && let Some(module) = modules.get(folder)
        {
            folders.extend(module.calls.iter().map(String::as_str));
            inputs.extend(module.links.iter().cloned().map(Input::File));
        }
    }
    inputs
}

pub fn is_sample(folder: &str) -> bool {
    folder.split('/').any(|part| SAMPLE_FOLDERS.contains(&part))
}

/// A folder as people and CI files write it.
pub fn shown(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}
