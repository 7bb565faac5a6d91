//! Makes the comment and the check match the present state of a pull request.
//!
//! A reconcile is given a key and never a webhook's payload. It reads the forge, assesses what it read, and writes
//! what differs, so it may run at any time and any number of times.

mod applied;
mod clock;
mod code;
mod gather;
mod group;
mod job;
mod memory;
pub(crate) mod metrics;
mod plans;
mod publish;
mod pull;
mod remarks;
mod render;
mod sweep;
pub(crate) mod worker;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::assess::Inputs;
use crate::forge::{self, Comment, Forge, Key, Kind, Listed, Pull, Repo, Subject};
use crate::gate::Verdict;
use crate::report::Templates;
pub use applied::Applied;
pub use clock::Clock;
use gather::Case;
pub use job::{Job, JobReport};
use memory::Memory;
pub use render::Reviewed;

#[derive(Clone, Debug)]
pub struct Options {
    pub templates: Arc<Templates>,
    pub clock: Clock,
    /// The most memory that masked plans take between reconciles.
    pub cache_bytes: u64,
    /// The most memory that the artifacts being read take together. A larger one is read alone.
    pub reading_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { templates: Arc::default(), clock: Clock::default(), cache_bytes: 256 << 20, reading_bytes: 512 << 20 }
    }
}

/// Leave to write, which a worker has only while it holds the key's lease.
#[async_trait]
pub trait Permit: Send + Sync {
    /// Asked before each write. An error ends the reconcile.
    async fn confirm(&self) -> forge::Result<()>;
}

/// What a reconcile found, and what is left to do.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The verdict on the commit. None if nothing was judged: a commit's key, or a pull request that closed or moved.
    pub verdict: Option<Verdict>,
    /// When to look again even if no webhook comes.
    pub again: Option<Duration>,
    /// Other keys to reconcile. A commit only resolves to its pull requests, so that one lease guards each comment.
    pub follow: Vec<Key>,
    /// The pull request as first read. None if it is closed or gone.
    pub seen: Option<Listed>,
    /// The comments as read, if the pull request passed thanks to an acknowledgement.
    pub acknowledged: Option<Vec<Comment>>,
}

/// One for all forges, which share its caches and its memory limits.
pub struct Bot {
    forges: Vec<Arc<dyn Forge>>,
    options: Options,
    memory: Memory,
}

impl Bot {
    pub fn new(forges: Vec<Arc<dyn Forge>>, options: Options) -> Self {
        Self { forges, memory: Memory::new(&options), options }
    }

    pub fn forges(&self) -> &[Arc<dyn Forge>] {
        &self.forges
    }

    pub fn forge(&self, kind: Kind) -> Option<&Arc<dyn Forge>> {
        self.forges.iter().find(|forge| forge.kind() == kind)
    }

    pub fn clock(&self) -> &Clock {
        &self.options.clock
    }

    /// Reads the present state, and writes what differs from it.
    pub async fn reconcile(&self, key: &Key, permit: &dyn Permit) -> forge::Result<Outcome> {
        let done = self.visit(key.forge, &key.repo)?.reconcile(&key.subject, permit).await?;
        done.status_error.or(done.comment_error).map_or(Ok(done.outcome), Err)
    }

    /// All that a reconcile would judge this pull request on. Writes nothing.
    pub async fn inputs(&self, kind: Kind, repo: &Repo, pull: &Pull) -> forge::Result<Inputs> {
        let gathered = self.visit(kind, repo)?.gather(Case::alone(pull)).await?;
        Ok(Arc::unwrap_or_clone(gathered.reviewed.inputs))
    }

    fn configured(&self, kind: Kind) -> forge::Result<&dyn Forge> {
        self.forge(kind).map(AsRef::as_ref).ok_or_else(|| forge::Error::Denied {
            what: format!("there is work for {kind}, which is not configured"),
            fix: "Restore its settings, or ignore this if it was removed on purpose.".into(),
        })
    }

    fn visit<'a>(&'a self, kind: Kind, repo: &'a Repo) -> forge::Result<Visit<'a>> {
        Ok(Visit { forge: self.configured(kind)?, repo, options: &self.options, memory: &self.memory, job: None })
    }
}

/// One look at one repository.
#[derive(Clone, Copy)]
struct Visit<'a> {
    forge: &'a dyn Forge,
    repo: &'a Repo,
    options: &'a Options,
    memory: &'a Memory,
    /// Set for `plangate ci`.
    job: Option<&'a Job>,
}

/// A reconcile that read all it needed, though its writes may have failed.
#[derive(Debug, Default)]
struct Done {
    outcome: Outcome,
    reviewed: Option<Reviewed>,
    status_error: Option<forge::Error>,
    comment_error: Option<forge::Error>,
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }
}

impl Visit<'_> {
    async fn reconcile(self, subject: &Subject, permit: &dyn Permit) -> forge::Result<Done> {
        match subject {
            Subject::Pull(number) => self.reconcile_pull(*number, permit).await,
            Subject::Commit(commit) => self.resolve_commit(commit, permit).await.map(Done::from),
            Subject::Group(group) => self.reconcile_group(group, permit).await,
        }
    }

    fn key(self, subject: Subject) -> Key {
        Key { forge: self.forge.kind(), repo: self.repo.clone(), subject }
    }
}

/// Keeps parsing and reviewing off the threads that answer webhooks.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> forge::Result<T> {
    let retry = |_| forge::Error::Retry { what: "the review was cut short".into(), after: None };
    tokio::task::spawn_blocking(work).await.map_err(retry)
}
