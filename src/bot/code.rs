//! The repository's files: its trees, its policy, and as much of its code as the plans call for.

use std::sync::Arc;

use bytes::Bytes;
use itertools::Itertools;

use super::{Visit, off_thread};
use crate::discover::NamedPlan;
use crate::forge::{Result, Snapshot};
use crate::policy::{FILE_NAMES, Policy};
use crate::source::{Code, File, Tree, Wanted};

/// The code that was fetched, and the changed root modules that it shows no plan to cover.
#[derive(Debug, Default)]
pub struct Fetched {
    pub code: Code,
    pub uncovered_roots: Vec<String>,
}

impl Visit<'_> {
    pub(super) async fn tree_at(self, commit: &str) -> Result<Arc<Snapshot>> {
        let read = async { self.forge.tree(self.repo, commit).await.map(Arc::new) };
        self.memory.trees.try_get_with(self.here(commit.into()), read).await.map_err(Arc::unwrap_or_clone)
    }

    pub(super) async fn policy_file(self, tree: &Tree) -> Result<Option<Bytes>> {
        let Some((path, blob)) = FILE_NAMES.iter().find_map(|name| tree.get_key_value(*name)) else { return Ok(None) };
        let wanted = [Wanted { path: path.clone(), blob: blob.clone() }];
        let read = async { Ok(self.forge.blobs(self.repo, &wanted).await?.pop().unwrap_or_default()) };
        self.memory.policies.try_get_with(self.here(blob.clone()), read).await.map(Some).map_err(Arc::unwrap_or_clone)
    }

    /// Fetches files until the plans and the changed paths want no more.
    pub(super) async fn code(
        self,
        (base, head): (&Tree, &Tree),
        plans: &[NamedPlan],
        changed: &[String],
        policy: &Policy,
    ) -> Result<Fetched> {
        let mut code =
            Code { base: Some(Arc::new(base.clone())), head: Some(Arc::new(head.clone())), ..Code::default() };
        let question = Arc::new((plans.to_vec(), changed.to_vec(), policy.clone()));
        loop {
            let question = question.clone();
            let (fetched, wanted) = off_thread(move || {
                let (plans, changed, policy) = &*question;
                let subjects: Vec<_> = plans.iter().map(|plan| plan.subject(policy)).collect();
                let wanted = code.wanted(&subjects, changed);
                let uncovered_roots = if wanted.is_empty() { code.uncovered_roots(&subjects, changed) } else { vec![] };
                (Fetched { code, uncovered_roots }, wanted)
            })
            .await?;
            if wanted.is_empty() {
                return Ok(fetched);
            }
            code = fetched.code;
            self.fetch_into(&mut code, wanted).await?;
        }
    }

    async fn fetch_into(self, code: &mut Code, wanted: Vec<Wanted>) -> Result<()> {
        let key = |file: &Wanted| self.here((file.blob.clone(), file.path.clone()));
        let mut unknown = Vec::new();
        for file in wanted {
            let known = self.memory.code.get(&key(&file)).await.map(|(parsed, _)| parsed);
            if code.files.insert(file.blob.clone(), known.clone().unwrap_or_default()).is_none() && known.is_none() {
                unknown.push(file);
            }
        }
        if unknown.is_empty() {
            return Ok(());
        }
        let texts = self.forge.blobs(self.repo, &unknown).await?;
        let parse = |(file, text): (Wanted, Bytes)| (Arc::new(File::parse(&file.path, &text)), text.len(), file);
        for (parsed, size, file) in off_thread(move || unknown.into_iter().zip(texts).map(parse).collect_vec()).await? {
            self.memory.code.insert(key(&file), (parsed.clone(), size)).await;
            code.files.insert(file.blob, parsed);
        }
        Ok(())
    }
}

/// The paths that are in one tree only, or hold different content.
pub fn differing<'a>(one: &'a Tree, other: &'a Tree) -> impl Iterator<Item = &'a String> {
    one.keys().merge(other.keys()).dedup().filter(|path| one.get(*path) != other.get(*path))
}

pub fn is_policy(path: &str) -> bool {
    FILE_NAMES.contains(&path)
}
