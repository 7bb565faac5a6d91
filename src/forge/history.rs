//! Which pull requests a stretch of a branch's history merged.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::http::together;
use super::{Listed, Result};

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
}

/// The pull requests merged as `tip` or within `range`, `tip`'s first.
pub async fn merged<F: Future<Output = Result<Vec<Listed>>>>(
    tip: &str,
    range: &[Commit],
    merged_as: impl Fn(String) -> F,
) -> Result<Vec<Listed>> {
    let commits = std::iter::once(tip).chain(first_parents(range)).unique().map(str::to_owned).collect::<Vec<_>>();
    let pulls = together(commits.into_iter().map(merged_as)).await?;
    Ok(pulls.into_iter().flatten().unique_by(|pull| pull.number).collect())
}

/// The branch's own commits, without those that its merges brought in.
fn first_parents(range: &[Commit]) -> Vec<&str> {
    let by_id: HashMap<&str, &Commit> = range.iter().map(|commit| (commit.id.as_str(), commit)).collect();
    let parents: HashSet<&String> = range.iter().flat_map(|commit| &commit.parents).collect();
    let tips = range.iter().filter(|commit| !parents.contains(&commit.id));
    let line = |tip| {
        let parent = |commit: &&Commit| by_id.get(commit.parents.first()?.as_str()).copied();
        std::iter::successors(Some(tip), parent).take(range.len())
    };
    tips.flat_map(line).map(|commit| commit.id.as_str()).collect()
}
