//! What `verify` needs to know of a commit that is about to be applied.

use std::sync::Arc;

use futures::try_join;

use super::code::{differing, is_policy};
use super::job::with_retries;
use super::{Bot, Reviewed, Visit};
use crate::assess::Inputs;
use crate::discover::{Upload, name_plans};
use crate::forge::{Kind, Listed, Pulls, Repo, Result};
use crate::policy::Policies;
use crate::report::{Setting, Venue};

/// GitHub rebases no more commits than this.
const MOST_REBASED_COMMITS: usize = 100;

#[derive(Debug)]
pub struct Applied {
    pub commit: String,
    /// The last commit that was applied.
    pub since: Option<String>,
    pub plans: Vec<Upload>,
    /// In place of the repository's.
    pub policies: Option<Policies>,
}

impl Bot {
    /// The plans with the acknowledgements that can cover them, and the addresses of the pull requests that hold those.
    pub async fn before_apply(&self, kind: Kind, repo: &Repo, applied: &Applied) -> Result<(Reviewed, Vec<String>)> {
        let visit = self.visit(kind, repo)?;
        with_retries(|| visit.before_apply(applied)).await
    }
}

impl Visit<'_> {
    async fn before_apply(self, applied: &Applied) -> Result<(Reviewed, Vec<String>)> {
        let commit = applied.commit.as_str();
        // Applying the same commit again still needs its pull request.
        let since = applied.since.as_deref().filter(|since| *since != commit);
        let (merged, head) =
            try_join!(self.forge.pulls(self.repo, Pulls::Merged { commit, since }), self.tree_at(commit))?;
        let before = match since {
            Some(since) => Some(since.to_owned()),
            None => self.commit_before(commit, &merged).await?,
        };
        let (pulls, base) = try_join!(self.pulls(&merged), self.tree_at(before.as_deref().unwrap_or(commit)))?;

        // As on the pull request, a change to the policy does not apply to the change that brings it.
        let policies = match &applied.policies {
            Some(given) => given.clone(),
            None => {
                let policies = Policies::from_base(self.policy_file(&base.files).await?.as_deref());
                match differing(&base.files, &head.files).any(|path| is_policy(path)) {
                    true => policies.proposing(self.policy_file(&head.files).await?.as_deref()),
                    false => policies,
                }
            }
        };
        let policy = &policies.in_force;
        let (plans, gaps) = name_plans(&applied.plans, policy);
        let (fetched, remarks) =
            try_join!(self.code((&base.files, &head.files), &plans, &[], policy), self.remarks_on(&pulls, policy))?;

        let commits =
            [commit].into_iter().chain(pulls.iter().map(|pull| pull.head.as_str())).map(String::from).collect();
        let inputs = Inputs { plans, gaps, policies, code: fetched.code, commits, remarks, ..Inputs::default() };
        let setting = Setting {
            venue: Venue::BeforeApply,
            head_files_url: Some(head.files_url.clone()),
            base_files_url: Some(base.files_url.clone()),
            ..Setting::default()
        };
        Ok((Reviewed { inputs: Arc::new(inputs), setting }, pulls.into_iter().map(|pull| pull.url).collect()))
    }

    /// The branch as it was before the merge. A rebase adds several commits, and the first may drop a `prevent_destroy`.
    async fn commit_before(self, commit: &str, merged: &[Listed]) -> Result<Option<String>> {
        let mut before = self.forge.parent(self.repo, commit).await?;
        for _ in 0..MOST_REBASED_COMMITS {
            let Some(commit) = before.as_deref().filter(|_| !merged.is_empty()) else { break };
            let brought_by = self.forge.pulls(self.repo, Pulls::Merged { commit, since: None }).await?;
            if !brought_by.iter().any(|one| merged.iter().any(|other| one.number == other.number)) {
                break;
            }
            before = self.forge.parent(self.repo, commit).await?;
        }
        Ok(before)
    }
}
