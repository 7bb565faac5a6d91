//! What is remembered between reconciles. It saves calls and work: no verdict depends on its being there.

use std::hash::Hash;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Options, Visit};
use crate::discover::Contents;
use crate::forge::{Changed, Kind, Repo, Snapshot, Target};
use crate::gate::Verdict;
use crate::source::{BlobId, File};

const MOST_ENTRIES: u64 = 20_000;
/// What an entry takes beside its value.
const ENTRY_BYTES: usize = 256;
/// The caches other than the plans' each take this share of their limit.
const SMALL_SHARE: u64 = 16;
const KIB: u64 = 1024;

/// Nothing read from one repository is served to another.
pub type In<T> = (Kind, Repo, T);

/// With the size of its text.
type Parsed = (Arc<File>, usize);

pub struct Memory {
    /// By artifact id and upload time.
    pub plans: Cache<In<(String, Timestamp)>, Arc<Contents>>,
    /// By blob and path.
    pub code: Cache<In<(BlobId, String)>, Parsed>,
    pub policies: Cache<In<BlobId>, Bytes>,
    /// By commit.
    pub trees: Cache<In<String>, Arc<Snapshot>>,
    pub changed: Cache<In<Version>, Arc<Changed>>,
    /// The last change of base matters only to the runs that are listed with it.
    pub retargeted: Cache<In<(Version, Vec<u64>)>, Option<Timestamp>>,
    /// By pull request and commit.
    pub pushed_at: Cache<In<(u64, String)>, Timestamp>,
    /// By pull request.
    pub last_status: Cache<In<u64>, (Target, Verdict)>,
    /// The size at which the forge took a comment, after it had refused a longer one.
    pub comment_bytes: Cache<In<()>, usize>,
    /// One permit for each KiB.
    reading: Arc<Semaphore>,
    reading_kib: u32,
}

/// A pull request as it stands between two pushes or changes of base.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub number: u64,
    pub head: String,
    pub base_branch: String,
    pub changed_files: Option<usize>,
}

impl Memory {
    pub fn new(options: &Options) -> Self {
        let small = options.cache_bytes / SMALL_SHARE;
        let reading_kib = u32::try_from(options.reading_bytes / KIB).unwrap_or(u32::MAX).max(1);
        Self {
            plans: by_weight(options.cache_bytes, |contents: &Arc<Contents>| contents.weight),
            code: by_weight(small, |(_, bytes)| *bytes),
            policies: by_weight(small, Bytes::len),
            trees: by_weight(small, |tree: &Arc<Snapshot>| {
                tree.files.iter().map(|(path, blob)| path.len() + blob.0.len() + size_of::<(String, BlobId)>()).sum()
            }),
            changed: by_weight(small, |changed: &Arc<Changed>| changed.paths.iter().map(String::len).sum()),
            retargeted: by_count(),
            pushed_at: by_count(),
            last_status: by_count(),
            comment_bytes: by_count(),
            reading: Arc::new(Semaphore::new(reading_kib as usize)),
            reading_kib,
        }
    }

    /// Waits until this much may be read. Whatever is larger than the limit waits to be alone.
    pub async fn room_for(&self, bytes: u64) -> Option<OwnedSemaphorePermit> {
        let kib = u32::try_from(bytes / KIB).unwrap_or(u32::MAX).clamp(1, self.reading_kib);
        self.reading.clone().acquire_many_owned(kib).await.ok()
    }
}

impl Visit<'_> {
    pub(super) fn here<T>(self, what: T) -> In<T> {
        (self.forge.kind(), self.repo.clone(), what)
    }
}

fn by_count<K: Hash + Eq + Send + Sync + 'static, V: Clone + Send + Sync + 'static>() -> Cache<K, V> {
    by_weight(MOST_ENTRIES * ENTRY_BYTES as u64, |_| 0)
}

fn by_weight<K, V>(most_bytes: u64, bytes: fn(&V) -> usize) -> Cache<K, V>
where
    K: Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    let weigh = move |_: &K, value: &V| u32::try_from(bytes(value).saturating_add(ENTRY_BYTES)).unwrap_or(u32::MAX);
    // The default policy favours what was often used, and would turn a new pull request's plans away.
    Cache::builder().max_capacity(most_bytes).weigher(weigh).eviction_policy(EvictionPolicy::lru()).build()
}
