//! The events of GitHub, and of Gitea, which imitates them.

use itertools::Itertools;
use serde_json::Value;

use super::{Received, commit};
use crate::forge::github::queue;
use crate::forge::{Group, Repo, Subject, gitea, has_command};

/// Any other action, even a new one, is worth a look.
const IDLE_ACTIONS: [&str; 12] = [
    "labeled",
    "unlabeled",
    "label_updated",
    "label_cleared",
    "assigned",
    "unassigned",
    "review_requested",
    "review_request_removed",
    "milestoned",
    "demilestoned",
    "locked",
    "unlocked",
];

pub fn translate(event: &str, payload: &Value) -> (Option<Repo>, Vec<Subject>) {
    let subjects = match (event, payload["action"].as_str().unwrap_or_default()) {
        ("pull_request", action) if !IDLE_ACTIONS.contains(&action) => pull(action, payload),
        ("issue_comment", action) => comment(action, payload).into_iter().collect(),
        ("workflow_run", _) | ("check_run" | "check_suite", "rerequested") => run(&payload[event], payload),
        ("workflow_job", "completed") => commit(&payload[event]["head_sha"]).into_iter().collect(),
        ("merge_group", "checks_requested") => group(&payload[event]).into_iter().collect(),
        _ => Vec::new(),
    };
    (repo(&payload["repository"]), subjects)
}

pub fn installed(payload: &Value) -> Received {
    let list = match payload["action"].as_str() {
        Some("added") => &payload["repositories_added"],
        Some("created" | "unsuspend" | "new_permissions_accepted") => &payload["repositories"],
        _ => return Received::Ignored,
    };
    Received::Repos(list.as_array().into_iter().flatten().filter_map(repo).collect())
}

fn repo(repository: &Value) -> Option<Repo> {
    let joined = || Some(format!("{}/{}", repository["owner"]["login"].as_str()?, repository["name"].as_str()?));
    repository["full_name"].as_str().map(str::to_owned).or_else(joined).map(Repo)
}

fn pull(action: &str, payload: &Value) -> Vec<Subject> {
    // Another pull request on the commit that this one leaves no longer shares its verdict.
    let left = match action {
        "edited" if payload["changes"]["base"].is_null() && payload["changes"]["ref"].is_null() => return Vec::new(),
        "closed" => commit(&payload["pull_request"]["head"]["sha"]),
        "synchronize" => commit(&payload["before"]),
        _ => None,
    };
    let number = payload["number"].as_u64().or(payload["pull_request"]["number"].as_u64());
    number.map(Subject::Pull).into_iter().chain(left).collect()
}

fn comment(action: &str, payload: &Value) -> Option<Subject> {
    let (issue, comment) = (&payload["issue"], &payload["comment"]);
    let is_plain = |body: &Value| body.as_str().is_some_and(|body| !has_command(body));
    let is_by_its_author = payload["sender"]["id"].as_i64().is_some_and(|id| comment["user"]["id"] == id);
    let is_idle = match action {
        "created" => is_plain(&comment["body"]),
        // The echo of plangate's own edit. Anyone else's edit of that comment has to be undone.
        "edited" => is_by_its_author && is_plain(&comment["body"]) && is_plain(&payload["changes"]["body"]["from"]),
        _ => false,
    };
    let is_on_pull = !issue["pull_request"].is_null() || payload["is_pull"] == true;
    issue["number"].as_u64().filter(|_| is_on_pull && !is_idle).map(Subject::Pull)
}

fn run(run: &Value, payload: &Value) -> Vec<Subject> {
    let branch = run["head_branch"].as_str().or(run["check_suite"]["head_branch"].as_str());
    if let Some(group) = branch.zip(run["head_sha"].as_str()).and_then(|(branch, id)| queue::group(branch, id)) {
        return vec![Subject::Group(group)];
    }
    // A run also names the pull requests that its branch has open in other repositories.
    let is_here = |pull: &&Value| {
        let base = &pull["base"]["repo"]["id"];
        base.is_null() || *base == payload["repository"]["id"]
    };
    let named = run["pull_requests"].as_array().into_iter().flatten().filter(is_here);
    let numbers = named.filter_map(|pull| pull["number"].as_u64()).chain(run["path"].as_str().and_then(gitea::pull_of));
    let pulls: Vec<_> = numbers.unique().map(Subject::Pull).collect();
    let is_on_default_branch = matches!(run["event"].as_str(), Some("schedule" | "issue_comment"));
    if pulls.is_empty() && !is_on_default_branch { commit(&run["head_sha"]).into_iter().collect() } else { pulls }
}

fn group(group: &Value) -> Option<Subject> {
    let text = |field: &str| group[field].as_str().unwrap_or_default().to_owned();
    Some(Subject::Group(Group {
        commit: group["head_sha"].as_str()?.to_owned(),
        base_commit: text("base_sha"),
        base_branch: text("base_ref").trim_start_matches("refs/heads/").to_owned(),
        reference: text("head_ref"),
    }))
}
