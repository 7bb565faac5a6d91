//! The merge queue, as its branches show it: `gh-readonly-queue/BASE/pr-NUMBER-PARENT`.

use foldhash::HashMap;
use serde::Deserialize;

use crate::forge::http::{escape_path, together};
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

pub(super) async fn members(hub: &Hub, group: &Group) -> Result<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Reference {
        r#ref: String,
        object: Sha,
    }
    let Some((base, own, _)) = parse(&group.reference) else { return Ok(Vec::new()) };
    let call = hub.get(format!("git/matching-refs/heads/{PREFIX}{}", escape_path(base)));
    let references: Vec<Reference> = hub.api.find(call).await?.unwrap_or_default();
    let mut entries: HashMap<&str, _> =
        references.iter().filter_map(|entry| Some((entry.object.sha.as_str(), parse(&entry.r#ref)?))).collect();

    let (mut numbers, mut parent) = (vec![own], group.base_commit.as_str());
    while let Some((_, ahead, its_parent)) = entries.remove(parent) {
        numbers.push(ahead);
        parent = its_parent;
    }
    let pulls = together(numbers.into_iter().map(|number| hub.pull(number))).await?;
    Ok(pulls.iter().flatten().map(|pull| pull.listed()).collect())
}
