//! The files of a repository that a CI job would find, by path from its top.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use super::remote::git;
use crate::source::{split, upwards};

/// Git's own folder, and those that tools fill with other people's modules.
const CACHES: [&str; 5] = [".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", "node_modules"];

#[derive(Debug)]
pub struct Checkout {
    pub top: PathBuf,
    files: BTreeSet<String>,
}

impl Checkout {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        let top = git(folder, &["rev-parse", "--show-toplevel"]).map_or_else(|| folder.into(), PathBuf::from);
        let top = top.canonicalize().with_context(|| format!("cannot read {}", top.display()))?;
        let ignored = git(&top, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        let ignored: BTreeSet<_> =
            ignored.iter().flat_map(|list| list.split_terminator('\0')).map(|path| top.join(path)).collect();

        let walk = WalkDir::new(&top).min_depth(1).into_iter().filter_entry(|entry| {
            let is_submodule = entry.file_type().is_dir() && entry.path().join(".git").exists();
            !is_submodule && !ignored.contains(entry.path()) && !CACHES.iter().any(|name| entry.file_name() == *name)
        });
        let mut files = BTreeSet::new();
        for entry in walk {
            let entry = entry.context("cannot list the repository's files")?;
            files.extend(from_top(&top, entry.path()).filter(|_| entry.path().is_file()));
        }
        Ok(Self { top, files })
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    /// The files in a folder, at any depth.
    pub fn under(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let start = child(folder, "");
        self.files.range(start.clone()..).map(String::as_str).take_while(move |path| path.starts_with(&start))
    }

    /// A file that cannot be read says nothing.
    pub fn text(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.top.join(path)).unwrap_or_default()).into_owned()
    }

    /// Where in the repository a symbolic link leads.
    pub fn link_target(&self, path: &str) -> Option<String> {
        from_top(&self.top, &self.top.join(path).canonicalize().ok()?).filter(|target| target != path)
    }

    pub fn default_branch(&self) -> String {
        let named = git(&self.top, &["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]);
        let named = named.and_then(|name| name.strip_prefix("refs/remotes/origin/").map(String::from));
        let exists = |branch: &&str| git(&self.top, &["show-ref", branch]).is_some();
        named.unwrap_or_else(|| ["main", "master", "trunk"].into_iter().find(exists).unwrap_or("main").into())
    }
}

fn from_top(top: &Path, path: &Path) -> Option<String> {
    let parts: Option<Vec<_>> = path.strip_prefix(top).ok()?.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/"))
}

/// Empty for the top.
pub fn parent(path: &str) -> &str {
    split(path).0
}

pub fn file_name(path: &str) -> &str {
    split(path).1
}

pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

/// The way from a folder to a file.
pub fn relative(folder: &str, path: &str) -> String {
    let (climbs, rest) = upwards(folder)
        .enumerate()
        .find_map(|(climbs, above)| Some((climbs, path.strip_prefix(&child(above, ""))?)))
        .unwrap_or((0, path));
    std::iter::repeat_n("..", climbs).chain([rest]).join("/")
}

/// In lower case.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
