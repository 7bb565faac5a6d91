//! Makes the comment and the check match the present state of a pull request.

mod clock;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::assess::Inputs;
use crate::forge::{self, Comment, Forge, Key, Kind, Listed, Pull, Repo};
use crate::gate::Verdict;
use crate::report::Templates;
pub use clock::Clock;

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
}

impl Bot {
    pub fn new(forges: Vec<Arc<dyn Forge>>, options: Options) -> Self {
        Self { forges, options }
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
    pub async fn reconcile(&self, _key: &Key, _permit: &dyn Permit) -> forge::Result<Outcome> {
        unimplemented!()
    }

    /// All that a reconcile would judge this pull request on. Writes nothing.
    pub async fn inputs(&self, _kind: Kind, _repo: &Repo, _pull: &Pull) -> forge::Result<Inputs> {
        unimplemented!()
    }
}
