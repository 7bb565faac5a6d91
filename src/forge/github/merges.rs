//! Which pull request a commit merged, and what stood before it.

use crate::forge::http::escape;
use crate::forge::hub::{Hub, model};
use crate::forge::{Listed, Result};

pub async fn merged_as(hub: &Hub, commit: String) -> Result<Vec<Listed>> {
    let associated = hub.api.find_list::<model::Pull>(hub.get(format!("commits/{}/pulls", escape(&commit)))).await?;
    let mut merged: Vec<_> = associated.into_iter().flatten().filter(|pull| pull.merged_at.is_some()).collect();
    // Older servers name merged pull requests only for commits of the default branch.
    if merged.is_empty() {
        merged.extend(lately_merged_as(hub, &commit).await?);
    }
    Ok(merged.into_iter().map(model::Pull::listed).collect())
}

pub async fn parent(hub: &Hub, commit: &str) -> Result<Option<String>> {
    // The first is the smaller answer, and only the second takes a branch or a short id.
    for route in ["git/commits", "commits"] {
        if let Some(found) = hub.api.find::<model::Commit>(hub.get(format!("{route}/{}", escape(commit)))).await? {
            return Ok(found.first_parent());
        }
    }
    // Where commits are not served, the pull request's base stands for the parent.
    Ok(lately_merged_as(hub, commit).await?.map(|pull| pull.base.sha).filter(|id| !id.is_empty()))
}

async fn lately_merged_as(hub: &Hub, commit: &str) -> Result<Option<model::Pull>> {
    let call = hub.get("pulls?state=closed&sort=updated&direction=desc&per_page=100");
    let closed: Vec<model::Pull> = hub.api.read(call).await?;
    Ok(closed.into_iter().find(|pull| pull.merged_at.is_some() && pull.merge_commit_sha.as_deref() == Some(commit)))
}
