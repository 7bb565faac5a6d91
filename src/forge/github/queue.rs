//! The merge queue, as its branches show it: `gh-readonly-queue/BASE/pr-NUMBER-PARENT`.

use moka::future::Cache;
use serde::Deserialize;

use super::runs;
use crate::forge::http::escape_path;
use crate::forge::hub::{Hub, model::Sha};
use crate::forge::{Group, Listed, Result};

const PREFIX: &str = "gh-readonly-queue/";

/// The base branch, the pull request, and the commit that the entry is built on.
fn parse(reference: &str) -> Option<(&str, u64, &str)> {
    let (base, entry) = reference.trim_start_matches("refs/heads/").strip_prefix(PREFIX)?.rsplit_once("/pr-")?;
    let (number, parent) = entry.split_once('-')?;
    Some((base, number.parse().ok()?, parent))
}

/// The group that this branch stands for, if it is one of the queue's.
pub fn group(branch: &str, commit: &str) -> Option<Group> {
    let (base_branch, _, base_commit) = parse(branch)?;
    Some(Group {
        commit: commit.into(),
        base_commit: base_commit.into(),
        base_branch: base_branch.into(),
        reference: format!("refs/heads/{}", branch.trim_start_matches("refs/heads/")),
    })
}

/// The groups that were asked about, by repository and commit.
pub(super) struct Queue(Cache<(String, String), Group>);

impl Default for Queue {
    fn default() -> Self {
        Self(Cache::new(10_000))
    }
}

impl Queue {
    pub async fn members(&self, hub: &Hub, own: &Group) -> Result<Vec<Listed>> {
        let Some((base, ..)) = parse(&own.reference) else { return Ok(Vec::new()) };
        self.0.insert((hub.path.clone(), own.commit.clone()), own.clone()).await;
        let listed = branches(hub, base).await?;
        let (mut members, mut next) = (Vec::<Listed>::new(), Some(own.clone()));
        while let Some(entry) = next {
            let Some((_, number, _)) = parse(&entry.reference) else { break };
            let Some(pull) = hub.pull(number).await? else { break };
            // A trace leads on into the branch's history, where the queue has ended.
            let has_left = listed.is_none() && !pull.open && !members.is_empty();
            if has_left || members.iter().any(|member| member.number == number) {
                break;
            }
            members.push(pull.listed());
            next = match &listed {
                Some(groups) => groups.iter().find(|ahead| ahead.commit == entry.base_commit).cloned(),
                None => self.traced(hub, &entry.base_commit).await?,
            };
        }
        Ok(members)
    }

    /// The group at this commit, by its own event or its runs.
    async fn traced(&self, hub: &Hub, commit: &str) -> Result<Option<Group>> {
        match self.0.get(&(hub.path.clone(), commit.to_owned())).await {
            None => Ok(runs::branches(hub, commit).await?.iter().find_map(|branch| group(branch, commit))),
            known => Ok(known),
        }
    }
}

/// None where the server does not list them.
async fn branches(hub: &Hub, base: &str) -> Result<Option<Vec<Group>>> {
    #[derive(Deserialize)]
    struct Reference {
        r#ref: String,
        object: Sha,
    }
    let call = hub.get(format!("git/matching-refs/heads/{PREFIX}{}", escape_path(base)));
    let references: Option<Vec<Reference>> = hub.api.find(call).await?;
    Ok(references.map(|all| all.iter().filter_map(|branch| group(&branch.r#ref, &branch.object.sha)).collect()))
}
