//! The repository's folders, each a module.

use foldhash::HashMap;

use super::file::{Declaration, File, TerragruntSource};
use super::{BlobId, Code, Side, Wanted};

pub(super) const TERRAGRUNT_FILE: &str = "terragrunt.hcl";

/// Whether a [`Tree`](super::Tree) needs to list this path.
pub fn is_code(path: &str) -> bool {
    let name = split(path).1;
    let is_cached = path.split('/').any(|step| matches!(step, ".terraform" | ".terragrunt-cache"));
    !is_cached && !name.starts_with('.') && (is_module_file(name) || is_var_file(name) || name == TERRAGRUNT_FILE)
}

fn without_json(name: &str) -> &str {
    name.strip_suffix(".json").unwrap_or(name)
}

pub fn is_module_file(name: &str) -> bool {
    matches!(without_json(name).rsplit_once('.'), Some((_, "tf" | "tofu")))
}

pub fn is_var_file(name: &str) -> bool {
    without_json(name).ends_with(".tfvars")
}

/// A file's name without `.tf`, `.tfvars.json` and the like.
pub fn stem(name: &str) -> &str {
    without_json(name).rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// A path's folder and last step.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// A folder, then each one above it, up to the repository's root.
pub fn upwards(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| split(folder).0))
}

/// Where a relative path leads from a folder. None if it leaves the repository, whose root is the empty path.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut steps = Vec::new();
    for step in folder.split('/').chain(relative.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()?),
            _ => steps.push(step),
        }
    }
    Some(steps.join("/"))
}

type Entry<'a> = (&'a str, &'a BlobId);

/// Both trees, by folder.
pub(super) struct Repository<'a> {
    pub code: &'a Code,
    pub listings: HashMap<&'a str, Listing<'a>>,
}

#[derive(Default)]
pub(super) struct Listing<'a> {
    head: Vec<Entry<'a>>,
    base: Vec<Entry<'a>>,
    /// In this folder, or below it in folders with no code of their own.
    pub var_files: Vec<&'a str>,
    /// Its code or one of those files differs between the trees.
    pub differs: bool,
}

impl<'a> Repository<'a> {
    pub fn new(code: &'a Code) -> Self {
        let mut listings: HashMap<_, Listing> = HashMap::default();
        let mut var_files = Vec::new();
        for (side, tree, other) in [(Side::Head, &code.head, &code.base), (Side::Base, &code.base, &code.head)] {
            for (path, blob) in tree.iter().flat_map(|tree| tree.iter()).filter(|(path, _)| is_code(path)) {
                let differs = other.as_ref().is_some_and(|other| other.get(path) != Some(blob));
                if is_var_file(path) {
                    var_files.push((path.as_str(), differs));
                    continue;
                }
                let listing = listings.entry(split(path).0).or_default();
                listing.differs |= differs;
                (if side == Side::Head { &mut listing.head } else { &mut listing.base }).push((path.as_str(), blob));
            }
        }
        let mut repository = Self { code, listings };
        for (path, differs) in var_files {
            if let Some(listing) = repository.holder(path).and_then(|folder| repository.listings.get_mut(folder)) {
                listing.var_files.push(path);
                listing.differs |= differs;
            }
        }
        repository
    }

    /// The nearest folder with code around a file.
    pub fn holder(&self, path: &str) -> Option<&'a str> {
        upwards(split(path).0).find_map(|folder| Some(*self.listings.get_key_value(folder)?.0))
    }

    pub fn has(&self, side: Side, folder: &str) -> bool {
        !self.entries(side, folder).is_empty()
    }

    pub fn is_unit(&self, folder: &str) -> bool {
        self.entries(Side::Head, folder).iter().any(|(path, _)| split(path).1 == TERRAGRUNT_FILE)
    }

    /// The side on which a folder is best read: the head, unless it is only in the base.
    pub fn side_of(&self, folder: &str) -> Side {
        if self.has(Side::Head, folder) { Side::Head } else { Side::Base }
    }

    fn entries(&self, side: Side, folder: &str) -> &[Entry<'a>] {
        self.listings.get(folder).map_or(&[], |listing| if side == Side::Head { &listing.head } else { &listing.base })
    }

    pub fn open(&self, side: Side, folder: &str) -> Option<Folder<'a>> {
        let path = *self.listings.get_key_value(folder)?.0;
        let entries = Some(self.entries(side, path)).filter(|entries| !entries.is_empty())?;
        let mut folder = Folder { path, files: Vec::new(), unfetched: Vec::new(), terragrunt: None, is_unit: false };
        for &(path, blob) in entries {
            // OpenTofu reads `x.tofu` in place of `x.tf`.
            let twin = path.rsplit_once(".tf").map(|(before, after)| format!("{before}.tofu{after}"));
            if twin.is_some_and(|twin| entries.binary_search_by(|(other, _)| (*other).cmp(&twin)).is_ok()) {
                continue;
            }
            let is_unit = split(path).1 == TERRAGRUNT_FILE;
            folder.is_unit |= is_unit;
            match self.code.files.get(blob) {
                Some(file) if is_unit => folder.terragrunt = Some(file),
                Some(file) => folder.files.push((path, file)),
                None => folder.unfetched.push(Wanted { path: path.into(), blob: blob.clone() }),
            }
        }
        folder.files.sort_by_key(|(path, _)| std::cmp::Reverse((is_override(path), *path)));
        Some(folder)
    }

    /// The module that a root folder runs: itself, or the one that its `terragrunt.hcl` names.
    pub fn module_run_by(&self, side: Side, root: &str) -> Option<Folder<'a>> {
        let folder = self.open(side, root)?;
        match folder.terragrunt.and_then(|file| file.terragrunt_source.as_ref()) {
            None => Some(folder).filter(|folder| !folder.files.is_empty() || !folder.unfetched.is_empty()),
            Some(TerragruntSource::Relative(path)) => self.open(side, &join(root, path)?),
            Some(TerragruntSource::FromAbove(path)) => {
                upwards(root).find_map(|above| self.open(side, &join(above, path)?))
            }
            Some(TerragruntSource::Remote) => None,
        }
    }
}

fn is_override(path: &str) -> bool {
    let stem = stem(split(path).1);
    stem == "override" || stem.ends_with("_override")
}

/// One folder of one tree, as far as it has been fetched.
#[derive(Debug)]
pub(super) struct Folder<'a> {
    pub path: &'a str,
    /// Those whose settings win first.
    pub files: Vec<(&'a str, &'a File)>,
    pub unfetched: Vec<Wanted>,
    pub terragrunt: Option<&'a File>,
    /// It has a `terragrunt.hcl`, fetched or not.
    pub is_unit: bool,
}

impl<'a> Folder<'a> {
    /// Whether what it seems to lack is truly not there.
    pub fn is_read(&self) -> bool {
        self.unfetched.is_empty() && self.files.iter().all(|(_, file)| file.is_read)
    }

    /// A block in each file that declares it: overrides first, the original last.
    pub fn declarations(&self, block: &str) -> impl Iterator<Item = (&'a str, &'a Declaration)> {
        self.files.iter().filter_map(move |&(path, file)| Some((path, file.blocks.get(block)?)))
    }

    /// A block's setting, with overrides applied.
    pub fn setting<T>(&self, block: &str, pick: impl Fn(&'a Declaration) -> Option<T>) -> Option<T> {
        self.declarations(block).find_map(|(_, declaration)| pick(declaration))
    }

    pub fn declares(&self, block: &str) -> bool {
        self.declarations(block).next().is_some()
    }
}
