//! The repository's `.tf` files, parsed: references, positions and lifecycle settings, with no literal.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::plan::Plan;

/// Names a file's content: equal ids mean equal bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlobId(pub String);

/// The files of one commit, by path from the repository's root, with `/` between folders.
pub type Tree = BTreeMap<String, BlobId>;

/// Whether a [`Tree`] needs to list this path.
pub fn is_code(_path: &str) -> bool {
    unimplemented!()
}

/// One file, parsed.
#[derive(Debug, Default)]
pub struct File {}

impl File {
    /// A file that does not parse is remembered as unreadable.
    pub fn parse(_path: &str, _bytes: &[u8]) -> Self {
        Self {}
    }
}

/// The code after and before the change, as far as it has been fetched.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub head: Option<Arc<Tree>>,
    pub base: Option<Arc<Tree>>,
    pub files: HashMap<BlobId, Arc<File>>,
}

/// A plan whose root module is to be found.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub name: &'a str,
    /// The policy's `root` for this plan.
    pub root: Option<&'a str>,
    pub plan: &'a Plan,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub path: String,
    pub blob: BlobId,
}

/// Where a block stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub side: Side,
    pub path: String,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Head,
    Base,
}

/// The code of one plan: its root module, and the modules that it calls. Answers what it can when there is none.
#[derive(Debug)]
pub struct Source<'a> {
    pub plan: &'a Plan,
    /// The root module's folder; empty for the repository's root.
    pub root: Option<String>,
}

impl Code {
    /// The files to fetch next, for these plans and changed paths. Ask again until nothing is wanted.
    pub fn wanted(&self, _plans: &[Subject], _changed: &[String]) -> Vec<Wanted> {
        Vec::new()
    }

    /// The root modules (folders with a backend or a `terragrunt.hcl`) that hold these paths, removed ones included.
    pub fn changed_roots(&self, _changed: &[String]) -> Vec<String> {
        Vec::new()
    }

    pub fn source<'a>(&'a self, subject: Subject<'a>) -> Source<'a> {
        Source { plan: subject.plan, root: None }
    }
}
