//! The repository's `.tf` files, parsed: references, positions and lifecycle settings, with no literal.

mod blocks;
mod expression;
mod file;
mod folder;
mod json;
mod modules;
mod needs;
mod root;
mod trace;
mod tracer;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use crate::plan::Plan;
pub use blocks::{Lifecycle, Provisioner};
pub use file::{File, MAX_FILE_BYTES};
use folder::Repository;
pub use folder::{is_code, is_module_file, is_var_file, join, split, stem, upwards};
use modules::Modules;
pub(crate) use root::words;
pub use trace::{Instance, Trace, Upstream, Variable};

/// Names a file's content: equal ids mean equal bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlobId(pub String);

/// The files of one commit, by path from the repository's root, with `/` between folders.
pub type Tree = BTreeMap<String, BlobId>;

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
    /// The root module's folder, then any others that fit the plan as well. The repository's root is the empty path.
    pub roots: Vec<String>,
    head: Modules<'a>,
    base: Modules<'a>,
    /// Of the other roots: protection in any of them counts.
    other_bases: Vec<Modules<'a>>,
    /// The blocks and module calls that have instances.
    repeated: OnceLock<HashSet<String>>,
}

impl Code {
    pub fn source<'a>(&'a self, subject: Subject<'a>) -> Source<'a> {
        let repository = Repository::new(self);
        Source::new(&repository, subject.plan, root::search(&repository, subject).roots)
    }
}

impl<'a> Source<'a> {
    fn new(repository: &Repository<'a>, plan: &'a Plan, roots: Vec<String>) -> Self {
        let load = |side, root: &String| Modules::load(repository, side, root, plan.configuration.as_ref());
        let [head, base] =
            [Side::Head, Side::Base].map(|side| roots.first().map(|root| load(side, root)).unwrap_or_default());
        let other_bases = roots.iter().skip(1).map(|root| load(Side::Base, root)).collect();
        Self { plan, roots, head, base, other_bases, repeated: OnceLock::new() }
    }
}
