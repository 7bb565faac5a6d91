//! Commits and blobs, shared by every repository.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use itertools::Itertools;
use sha2::{Digest, Sha256};

/// A change to a tree.
#[derive(Clone, Debug, Default)]
pub struct Files {
    /// None deletes.
    edits: BTreeMap<String, Option<Blob>>,
    replaces_all: bool,
}

#[derive(Clone, Debug)]
pub struct Blob {
    pub bytes: Vec<u8>,
    pub is_link: bool,
}

impl Files {
    pub fn dir(folder: impl AsRef<Path>) -> Self {
        let files = walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap);
        files.filter(|entry| entry.file_type().is_file()).fold(Self::default(), |files, entry| {
            let path = entry.path().strip_prefix(&folder).unwrap().iter().map(|part| part.to_string_lossy()).join("/");
            files.with(&path, std::fs::read(entry.path()).unwrap())
        })
    }

    pub fn with(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.edits.insert(path.into(), Some(Blob { bytes: content.as_ref().into(), is_link: false }));
        self
    }

    pub fn with_link(mut self, path: &str, target: &str) -> Self {
        self.edits.insert(path.into(), Some(Blob { bytes: target.into(), is_link: true }));
        self
    }

    pub fn without(mut self, path: &str) -> Self {
        self.edits.insert(path.into(), None);
        self
    }

    /// Deletes every file that it does not name.
    pub fn replacing_all(self) -> Self {
        Self { replaces_all: true, ..self }
    }
}

impl<P: AsRef<str>, C: AsRef<[u8]>> FromIterator<(P, C)> for Files {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        files.into_iter().fold(Self::default(), |files, (path, content)| files.with(path.as_ref(), content))
    }
}

impl<P: AsRef<str>, C: AsRef<[u8]>, const N: usize> From<[(P, C); N]> for Files {
    fn from(files: [(P, C); N]) -> Self {
        files.into_iter().collect()
    }
}

/// Blob ids by path.
pub type Tree = BTreeMap<String, String>;

pub struct Commit {
    pub parents: Vec<String>,
    pub tree: Tree,
}

/// The old path and the new. Both are there for a change or a rename.
pub type Difference = (Option<String>, Option<String>);

#[derive(Default)]
pub struct Git {
    pub blobs: HashMap<String, Blob>,
    pub commits: HashMap<String, Commit>,
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes)[..20])
}

impl Git {
    fn store(&mut self, parents: Vec<String>, tree: Tree) -> String {
        let id = digest(format!("commit {}", self.commits.len()));
        self.commits.insert(id.clone(), Commit { parents, tree });
        id
    }

    pub fn commit(&mut self, parent: Option<&str>, files: Files) -> String {
        let kept = parent.filter(|_| !files.replaces_all);
        let mut tree = kept.map(|parent| self.commits[parent].tree.clone()).unwrap_or_default();
        for (path, blob) in files.edits {
            tree.remove(&path);
            if let Some(blob) = blob {
                let id = digest([&[u8::from(blob.is_link)], &blob.bytes[..]].concat());
                self.blobs.insert(id.clone(), blob);
                tree.insert(path, id);
            }
        }
        self.store(parent.into_iter().map(Into::into).collect(), tree)
    }

    /// The commit itself first.
    fn ancestors(&self, commit: &str) -> Vec<String> {
        let (mut found, mut seen) = (vec![commit.to_owned()], BTreeSet::new());
        for next in 0.. {
            let Some(commit) = found.get(next) else { break };
            found.extend(self.commits[commit].parents.iter().filter(|parent| seen.insert(*parent)).cloned());
        }
        found
    }

    /// The commits of `head` that `base` lacks, oldest first.
    pub fn range(&self, base: &str, head: &str) -> Vec<String> {
        let known: BTreeSet<_> = self.ancestors(base).into_iter().collect();
        self.ancestors(head).into_iter().filter(|commit| !known.contains(commit)).rev().collect()
    }

    fn merge_base(&self, base: &str, head: &str) -> String {
        let known: BTreeSet<_> = self.ancestors(base).into_iter().collect();
        self.ancestors(head).into_iter().find(|commit| known.contains(commit)).unwrap()
    }

    pub fn differences(&self, base: &str, head: &str) -> Vec<Difference> {
        let (old, new) = (&self.commits[&self.merge_base(base, head)].tree, &self.commits[head].tree);
        let mut removed = old.keys().filter(|path| !new.contains_key(*path)).collect_vec();
        let mut differences = Vec::new();
        for (path, id) in new.iter().filter(|(path, id)| old.get(*path) != Some(id)) {
            let renamed = || removed.iter().position(|gone| old[*gone] == *id).map(|place| removed.remove(place));
            let before = old.get_key_value(path).map(|(path, _)| path).or_else(renamed);
            differences.push((before.cloned(), Some(path.clone())));
        }
        differences.extend(removed.into_iter().map(|path| (Some(path.clone()), None)));
        differences
    }

    /// `onto`'s tree with the changes from `from` to `to`, which win any conflict.
    fn apply(&self, onto: &str, from: &str, to: &str) -> Tree {
        let [onto, from, to] = [onto, from, to].map(|commit| &self.commits[commit].tree);
        let kept = onto.iter().filter(|(path, _)| to.contains_key(*path) || !from.contains_key(*path));
        let changed = to.iter().filter(|(path, id)| from.get(*path) != Some(id));
        kept.chain(changed).map(|(path, id)| (path.clone(), id.clone())).collect()
    }

    pub fn merge(&mut self, base: &str, head: &str) -> String {
        self.store(vec![base.into(), head.into()], self.apply(base, &self.merge_base(base, head), head))
    }

    pub fn squash(&mut self, base: &str, head: &str) -> String {
        self.store(vec![base.into()], self.apply(base, &self.merge_base(base, head), head))
    }

    /// The new commits, oldest first.
    pub fn rebase(&mut self, base: &str, head: &str) -> Vec<String> {
        let mut tip = base.to_owned();
        let mut replay = |commit: String, git: &mut Self| {
            tip = git.store(vec![tip.clone()], git.apply(&tip, &git.commits[&commit].parents[0], &commit));
            tip.clone()
        };
        self.range(base, head).into_iter().map(|commit| replay(commit, self)).collect()
    }

    /// What lies under `prefix`, folders included, by path from there: the blob's id, or None for a folder.
    pub fn entries(&self, commit: &str, prefix: &str) -> BTreeMap<String, Option<String>> {
        let files = self.commits[commit].tree.iter().filter_map(|(path, id)| Some((path.strip_prefix(prefix)?, id)));
        let with_folders = files.flat_map(|(path, id)| {
            let folders = path.match_indices('/').map(move |(end, _)| (path[..end].to_owned(), None));
            folders.chain([(path.to_owned(), Some(id.clone()))])
        });
        with_folders.collect()
    }

    /// An entry's type and mode.
    pub fn describe(&self, blob: Option<&String>) -> (&'static str, &'static str) {
        match blob {
            None => ("tree", "040000"),
            Some(id) if self.blobs[id].is_link => ("blob", "120000"),
            Some(_) => ("blob", "100644"),
        }
    }
}
