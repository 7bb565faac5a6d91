//! Commits and their files. A tree is costly to list, so each is kept by commit.

use std::sync::Arc;

use ::gitlab::api::projects::repository::{self, commits};
use bytes::Bytes;
use foldhash::HashMap;
use itertools::Itertools;
use moka::future::Cache;
use serde_json::{Value, json};

use super::{GRAPHQL, GitLab, at, call, model};
use crate::forge::files::{Batcher, Entry, tree_of};
use crate::forge::http::{Call, escape, escape_path, if_allowed, together};
use crate::forge::{Repo, Result, Snapshot};
use crate::source::{BlobId, Tree, Wanted};

const MOST_PATHS_KEPT: u64 = 100_000;
const QUERY: &str = "query($project: ID!, $ref: String!, $paths: [String!]!) { project(fullPath: $project) { \
                     repository { blobs(ref: $ref, paths: $paths) { nodes { oid rawTextBlob } } } } }";

pub struct Caches {
    trees: Cache<(Repo, String), Arc<Tree>>,
    parents: Cache<(Repo, String), Vec<String>>,
    batcher: Batcher,
}

impl Default for Caches {
    fn default() -> Self {
        let weigh = |_: &(Repo, String), tree: &Arc<Tree>| tree.len() as u32 + 1;
        let trees = Cache::builder().max_capacity(MOST_PATHS_KEPT).weigher(weigh).build();
        Self { trees, parents: Cache::new(10_000), batcher: Batcher::default() }
    }
}

fn is_commit_id(reference: &str) -> bool {
    matches!(reference.len(), 40 | 64) && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

async fn commit(gitlab: &GitLab, repo: &Repo, reference: &str) -> Result<model::Commit> {
    gitlab.api.read(call(commits::Commit::builder().project(&repo.0).commit(reference).build())?).await
}

pub async fn parents(gitlab: &GitLab, repo: &Repo, id: &str) -> Result<Vec<String>> {
    let read = async { Ok(commit(gitlab, repo, id).await?.parent_ids) };
    if !is_commit_id(id) {
        return read.await;
    }
    gitlab.content.parents.try_get_with((repo.clone(), id.into()), read).await.map_err(Arc::unwrap_or_clone)
}

pub async fn snapshot(gitlab: &GitLab, repo: &Repo, reference: &str) -> Result<Snapshot> {
    let (files, url) = tokio::try_join!(tree(gitlab, repo, reference), gitlab.project_url(repo))?;
    Ok(Snapshot { files: Arc::unwrap_or_clone(files), files_url: format!("{url}/-/blob/{}/", escape_path(reference)) })
}

async fn tree(gitlab: &GitLab, repo: &Repo, reference: &str) -> Result<Arc<Tree>> {
    // A branch could also move between two pages.
    let tip = if is_commit_id(reference) { None } else { if_allowed(commit(gitlab, repo, reference).await)? };
    let reference = tip.as_ref().map(|tip| tip.id.as_str()).filter(|id| is_commit_id(id)).unwrap_or(reference);
    let read = async {
        let listing = call(repository::Tree::builder().project(&repo.0).ref_(reference).recursive(true).build())?;
        // In pages, a large repository would take a whole minute's quota.
        let entries: Vec<Entry> = gitlab.api.list(listing.query("pagination=none")).await?;
        tree_of(gitlab, repo, &entries).await.map(Arc::new)
    };
    if !is_commit_id(reference) {
        return read.await;
    }
    gitlab.content.trees.try_get_with((repo.clone(), reference.into()), read).await.map_err(Arc::unwrap_or_clone)
}

pub async fn blobs(gitlab: &GitLab, repo: &Repo, files: &[Wanted]) -> Result<Vec<Bytes>> {
    let one = |id: &BlobId| {
        let call = Call::get(at(repo, format!("repository/blobs/{}/raw", escape(&id.0))));
        async move { Ok(gitlab.api.send(call).await?.success()?.into_body()) }
    };
    gitlab.content.batcher.fetch(files, texts(gitlab, repo, files), one).await
}

/// GraphQL finds files by commit and path, so each is looked for in the trees that have been read.
fn by_commit(caches: &Caches, repo: &Repo, files: &[Wanted]) -> Vec<(String, Vec<String>)> {
    let trees: Vec<_> = caches.trees.iter().filter(|(key, _)| key.0 == *repo).collect();
    let holds = |tree: &Tree, file: &Wanted| tree.get(&file.path) == Some(&file.blob);
    let (mut left, mut batches) = (files.iter().collect_vec(), Vec::new());
    while let Some((key, tree)) =
        trees.iter().max_by_key(|(_, tree)| left.iter().filter(|one| holds(tree, one)).count())
    {
        let paths = left.extract_if(.., |file| holds(tree, file)).map(|file| file.path.clone()).collect_vec();
        if paths.len() < 2 {
            break;
        }
        batches.extend(paths.chunks(100).map(|paths| (key.1.clone(), paths.to_vec())));
    }
    batches
}

async fn texts(gitlab: &GitLab, repo: &Repo, files: &[Wanted]) -> Result<HashMap<BlobId, Bytes>> {
    let project = gitlab.project(repo).await?.path_with_namespace;
    let ask = |(commit, paths): (String, Vec<String>)| {
        gitlab.api.graphql::<Value>(GRAPHQL, QUERY, json!({ "project": project, "ref": commit, "paths": paths }))
    };
    let answers = together(by_commit(&gitlab.content, repo, files).into_iter().map(ask)).await?;
    let nodes = answers.iter().filter_map(|data| data["project"]["repository"]["blobs"]["nodes"].as_array()).flatten();
    let text =
        |node: &Value| Some((BlobId(node["oid"].as_str()?.into()), node["rawTextBlob"].as_str()?.to_owned().into()));
    Ok(nodes.filter_map(text).collect())
}
