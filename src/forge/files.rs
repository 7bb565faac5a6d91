//! Trees and blobs, as far as every forge has them in common.

use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use moka::future::Cache;
use serde::Deserialize;

use super::http::together;
use super::{Forge, Repo, Result};
use crate::policy;
use crate::source::{BlobId, Tree, Wanted, is_code};

const SYMBOLIC_LINK: &str = "120000";
const LONGEST_LINK_CHAIN: usize = 8;
const REST_AFTER_FAILURE: Duration = Duration::from_mins(10);

#[derive(Deserialize)]
pub struct Entry {
    pub path: String,
    #[serde(alias = "id")]
    pub sha: String,
    pub r#type: String,
    mode: Option<String>,
}

/// Whether a file may define CI jobs.
pub fn is_ci_file(path: &str) -> bool {
    const FOLDERS: [&str; 5] = [".github/", ".gitea/", ".gitlab/", "ci/", ".ci/"];
    (path.ends_with(".yml") || path.ends_with(".yaml"))
        && (path.contains("gitlab-ci") || FOLDERS.iter().any(|folder| path.starts_with(folder)))
}

fn is_kept(path: &str) -> bool {
    is_code(path) || policy::FILE_NAMES.contains(&path) || is_ci_file(path)
}

/// The files that plangate may read. A link to a file stands for that file, as it does in a checkout.
pub async fn tree_of(forge: &dyn Forge, repo: &Repo, entries: &[Entry]) -> Result<Tree> {
    let blobs = || entries.iter().filter(|entry| entry.r#type == "blob");
    let kept = || blobs().filter(|entry| is_kept(&entry.path));
    let mut tree: Tree = kept().map(|entry| (entry.path.clone(), BlobId(entry.sha.clone()))).collect();

    let links = kept().filter(|entry| entry.mode.as_deref() == Some(SYMBOLIC_LINK));
    let links: Vec<_> = links.map(|link| Wanted { path: link.path.clone(), blob: BlobId(link.sha.clone()) }).collect();
    if links.is_empty() {
        return Ok(tree);
    }
    let texts = forge.blobs(repo, &links).await?;
    let targets: HashMap<&str, String> = (links.iter().zip(&texts))
        .filter_map(|(link, text)| Some((link.path.as_str(), resolve(&link.path, str::from_utf8(text).ok()?)?)))
        .collect();
    let ids: HashMap<&str, &str> = blobs().map(|entry| (entry.path.as_str(), entry.sha.as_str())).collect();
    for link in &links {
        let chain = std::iter::successors(Some(link.path.as_str()), |path| targets.get(path).map(String::as_str));
        if let Some(id) = chain.take(LONGEST_LINK_CHAIN).last().and_then(|path| ids.get(path)) {
            tree.insert(link.path.clone(), BlobId((*id).to_owned()));
        }
    }
    Ok(tree)
}

/// None for a target outside the repository.
fn resolve(link: &str, target: &str) -> Option<String> {
    let mut segments: Vec<&str> = link.split('/').collect();
    segments.pop();
    for segment in target.split('/') {
        match segment {
            "" => return None,
            "." => {}
            ".." => drop(segments.pop()?),
            name => segments.push(name),
        }
    }
    Some(segments.join("/"))
}

/// Fetches many blobs in one query while the server takes such queries, and the rest one by one.
pub struct Batcher {
    last_failure: Cache<(), ()>,
}

impl Default for Batcher {
    fn default() -> Self {
        Self { last_failure: Cache::builder().time_to_live(REST_AFTER_FAILURE).build() }
    }
}

impl Batcher {
    pub async fn fetch<'a, One: Future<Output = Result<Bytes>>>(
        &self,
        files: &'a [Wanted],
        many: impl Future<Output = Result<HashMap<BlobId, Bytes>>>,
        one: impl Fn(&'a BlobId) -> One,
    ) -> Result<Vec<Bytes>> {
        let mut found = HashMap::default();
        if files.len() > 1 && !self.last_failure.contains_key(&()) {
            match many.await {
                Ok(batch) => found = batch,
                // The single calls have a quota of their own, and report any trouble that lasts.
                Err(_) => self.last_failure.insert((), ()).await,
            }
        }
        let mut missing: Vec<_> = files.iter().map(|file| &file.blob).filter(|id| !found.contains_key(*id)).collect();
        missing.sort_unstable();
        missing.dedup();
        let fetched = together(missing.clone().into_iter().map(one)).await?;
        found.extend(missing.into_iter().cloned().zip(fetched));
        Ok(files.iter().filter_map(|file| found.get(&file.blob).cloned()).collect())
    }
}
