//! Finds a plan's root module: the folder that its name suggests, confirmed against its configuration.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::folder::{Folder, Listing, Repository, join, stem};
use super::{Side, Subject, Wanted};
use crate::plan::{Action, Address, Plan};

/// How far down the ranking folders are fetched from a forge.
const MAX_CANDIDATES: usize = 16;
const FETCHED_TOGETHER: usize = 4;

#[derive(Default)]
pub(super) struct Search {
    /// The best guess so far, then any that are as good: environments often have the same code.
    pub roots: Vec<String>,
    /// The files that would settle it.
    pub wanted: Vec<Wanted>,
    /// Several folders are still to be looked at, so the guess is not worth fetching more for.
    pub is_open: bool,
}

/// Greater is likelier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    words_matched: usize,
    holds_called_modules: bool,
    is_not_library: bool,
    words_left: Reverse<usize>,
    differs: bool,
    has_var_files: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    Unfetched,
    /// Most blocks agree (CI may have planned a merge with the base), or there is no code to tell by.
    Close,
    Exact,
}

pub(super) fn search(repository: &Repository, subject: Subject) -> Search {
    if let Some(root) = subject.root {
        return Search { roots: join("", root).into_iter().collect(), ..Search::default() };
    }
    let name = words(subject.name);
    let mut ranked: Vec<_> = (repository.listings.iter())
        .map(|(folder, listing)| {
            (Reverse(rank(&name, folder, listing, holds_called_modules(repository, folder, subject.plan))), *folder)
        })
        .collect();
    ranked.sort();
    // With one tree, nothing tells what changed; but then the files are on disk, where reading costs nothing.
    let on_disk = repository.code.head.is_none() || repository.code.base.is_none();
    let mut allowance = if on_disk { usize::MAX } else { MAX_CANDIDATES };
    let blocks = Blocks::of(subject.plan);
    for group in ranked.chunk_by(|a, b| a.0.0.words_matched == b.0.0.words_matched) {
        let mut candidates = Vec::new();
        for &(Reverse(rank), folder) in group {
            let (fit, wanted) = blocks.fit(repository, folder);
            if fit > Fit::Unfetched || (fit == Fit::Unfetched && allowance > 0) {
                candidates.push(Candidate { folder, rank, fit, wanted });
            }
            allowance = allowance.saturating_sub(1);
        }
        if let Some(search) = choose(candidates, if on_disk { usize::MAX } else { FETCHED_TOGETHER }) {
            return search;
        }
    }
    Search::default()
}

/// Whether the plan's name points at a folder beside this one, as `dev` does at `envs/dev` from `envs/prod`. That the
/// code here fits the plan better is then no sign that this root was planned.
pub(super) fn is_named_for_sibling(repository: &Repository, subject: Subject, root: &str) -> bool {
    let name = words(subject.name);
    let is_named = |step: &str| !step.is_empty() && words(step).iter().all(|word| name.contains(word));
    let is_sibling = |folder: &&str| {
        let mut differing = folder.split('/').zip(root.split('/')).filter(|(other, own)| other != own);
        folder.split('/').count() == root.split('/').count()
            && differing.next().is_some_and(|(other, own)| is_named(other) && !own.is_empty() && !is_named(own))
            && differing.next().is_none()
    };
    subject.root.is_none() && repository.listings.keys().any(is_sibling)
}

struct Candidate<'a> {
    folder: &'a str,
    rank: Rank,
    fit: Fit,
    wanted: Vec<Wanted>,
}

/// Among folders that suit the name equally, likeliest first.
fn choose(candidates: Vec<Candidate>, fetched_together: usize) -> Option<Search> {
    let exact = candidates.iter().find(|candidate| candidate.fit == Fit::Exact);
    let (rank, fit) = exact.or(candidates.first()).map(|best| (best.rank, best.fit))?;
    let roots = candidates.iter().filter(|candidate| candidate.rank == rank && candidate.fit == fit);
    let roots = roots.map(|candidate| candidate.folder.to_owned()).collect();
    let open: Vec<_> = (candidates.into_iter())
        .filter(|candidate| candidate.fit == Fit::Unfetched && (fit != Fit::Exact || candidate.rank >= rank))
        .collect();
    // The likeliest folder is usually right, so it is tried alone unless others are as likely.
    let likeliest = open.iter().take_while(|candidate| open.first().is_some_and(|first| first.rank == candidate.rank));
    let likeliest: Vec<_> = likeliest.take(fetched_together).collect();
    let wanted = likeliest.iter().flat_map(|candidate| candidate.wanted.clone()).collect();
    Some(Search { roots, wanted, is_open: likeliest.len() > 1 })
}

/// The runs of letters and digits, in lower case.
pub fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn rank(name: &[String], folder: &str, listing: &Listing, holds_called_modules: bool) -> Rank {
    let path = words(folder);
    let var_files: Vec<_> = listing.var_files.iter().flat_map(|file| words(stem(&file[folder.len()..]))).collect();
    let score = |word: &String| match () {
        () if path.contains(word) => 3,
        () if path.iter().any(|step| abbreviates(word, step) || abbreviates(step, word)) => 2,
        () => usize::from(var_files.contains(word)),
    };
    let words_matched = name.iter().map(score).sum();
    let is_library = |step: &String| matches!(step.trim_end_matches('s'), "module" | "example" | "test" | "fixture");
    Rank {
        words_matched,
        holds_called_modules,
        is_not_library: !path.iter().any(is_library),
        words_left: Reverse(if words_matched == 0 {
            0
        } else {
            path.iter().filter(|step| !name.contains(step)).count()
        }),
        differs: listing.differs,
        has_var_files: !var_files.is_empty(),
    }
}

/// `prod` and `prd` for `production`.
fn abbreviates(short: &str, long: &str) -> bool {
    let mut letters = long.chars();
    short.len() >= 3
        && short.chars().next() == long.chars().next()
        && short.chars().all(|letter| letter.is_alphabetic() && letters.any(|other| other == letter))
}

/// Whether a local module that the plan calls is where it would be from here. It is no proof: a link or a submodule
/// is not in the tree.
fn holds_called_modules(repository: &Repository, folder: &str, plan: &Plan) -> bool {
    let calls = plan.configuration.iter().flat_map(|module| module.calls.values());
    let mut sources = calls.filter_map(|call| call.local_source.as_deref()).peekable();
    sources.peek().is_none()
        || !repository.has(Side::Head, folder)
        || sources.any(|source| join(folder, source).is_none_or(|path| repository.has(Side::Head, &path)))
        || repository.is_unit(folder)
}

/// The resources and module calls at the top of a plan.
struct Blocks<'a> {
    plan: &'a Plan,
    after: HashSet<String>,
    before: HashSet<String>,
}

impl<'a> Blocks<'a> {
    fn of(plan: &'a Plan) -> Self {
        let top = |address: &Address| match address.modules().next() {
            Some(step) => format!("module.{}", step.name),
            None => address.block().to_owned(),
        };
        let managed = || plan.resources.iter().filter(|resource| resource.address.is_managed());
        let after = match &plan.configuration {
            Some(module) => (module.resources.keys().filter(|block| is_counted(block)).map(|block| block.to_string()))
                .chain(module.calls.keys().map(|name| format!("module.{name}")))
                .collect(),
            None => managed().filter(|kept| kept.action != Action::Delete).map(|kept| top(&kept.address)).collect(),
        };
        let existing = managed().filter(|resource| !resource.before.is_null());
        let before = existing.map(|old| top(old.moved_from.as_ref().unwrap_or(&old.address))).collect();
        Self { plan, after, before }
    }

    fn fit(&self, repository: &Repository, root: &str) -> (Fit, Vec<Wanted>) {
        let side = repository.side_of(root);
        match repository.module_run_by(side, root) {
            Some(module) if !module.unfetched.is_empty() => (Fit::Unfetched, module.unfetched),
            Some(module) if module.is_read() => {
                let before = if side == Side::Base { self.compare(&self.before, &module) } else { Fit::No };
                // A unit may take its module from a file that it includes.
                let least = if module.is_unit { Fit::Close } else { Fit::No };
                (self.compare(&self.after, &module).max(before).max(least), Vec::new())
            }
            _ => (Fit::Close, Vec::new()),
        }
    }

    fn compare(&self, expected: &HashSet<String>, module: &Folder) -> Fit {
        let blocks = module.files.iter().flat_map(|(_, file)| file.blocks.keys());
        let declared: HashSet<_> = blocks.map(|block| block.as_str()).filter(|block| is_counted(block)).collect();
        let calls_the_same = |block: &str| {
            let call = block.strip_prefix("module.").and_then(|name| self.plan.configuration.as_ref()?.calls.get(name));
            call.is_none_or(|call| {
                let written = module.setting(block, |declaration| declaration.source.as_deref());
                let folder = |source| join(module.path, source);
                call.local_source.as_deref().map(folder) == written.map(folder)
            })
        };
        let common = declared.iter().filter(|block| expected.contains(**block) && calls_the_same(block)).count();
        match declared.len().max(expected.len()) {
            all if common == all => Fit::Exact,
            all if common * 2 >= all => Fit::Close,
            _ => Fit::No,
        }
    }
}

/// Data sources are not: a plan also lists those of `check` blocks.
fn is_counted(block: &str) -> bool {
    !block.starts_with("data.") && !block.starts_with("ephemeral.")
}
