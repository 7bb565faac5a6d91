//! GitHub's JSON. Each object has a part of the real one's fields, and no other.

use jiff::Timestamp;
use plangate::discover::ci::State as JobState;
use plangate::gate::Verdict;
use serde_json::{Value, json};

use super::super::model::{
    ACTIONS_BOT, APP_BOT, Cause, Comment, JobData, PLANGATE, PullData, RepoData, RunData, State, StatusData, overall,
    user_id,
};
use super::APP_ID;

pub fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub fn user(login: &str) -> Value {
    let is_bot = login.ends_with("[bot]") || login == "robot";
    json!({ "id": user_id(login), "login": login, "type": if is_bot { "Bot" } else { "User" } })
}

pub fn repository(repo: &RepoData) -> Value {
    json!({ "id": repo.id, "full_name": repo.name, "default_branch": "main", "archived": false })
}

pub fn labels(pull: &PullData) -> Value {
    pull.labels.iter().map(|name| json!({ "id": user_id(name), "name": name })).collect()
}

/// As a run names it.
pub fn brief_pull(repo: &RepoData, pull: &PullData) -> Value {
    json!({
        "number": pull.number,
        "head": { "sha": pull.head, "ref": pull.branch, "repo": { "id": repo.source_id(pull) } },
        "base": { "sha": repo.branches[&pull.base], "ref": pull.base, "repo": { "id": repo.id } },
    })
}

pub fn pull(state: &State, repo: &RepoData, pull: &PullData) -> Value {
    let mut brief = brief_pull(repo, pull);
    if let Some(first) = pull.merged_as.first() {
        brief["base"]["sha"] = state.git.commits[first].parents[0].clone().into();
    }
    json!({
        "number": pull.number, "head": brief["head"], "base": brief["base"],
        "state": if pull.closed { "closed" } else { "open" },
        "user": user(&pull.author), "labels": labels(pull),
        "created_at": time(pull.created_at), "updated_at": time(pull.updated_at),
        "merged_at": pull.merged_as.last().map(|_| time(pull.updated_at)), "merge_commit_sha": pull.merged_as.last(),
        "html_url": format!("{}/{}/pull/{}", state.origin, repo.name, pull.number),
    })
}

pub fn comment(state: &State, repo: &RepoData, number: u64, comment: &Comment) -> Value {
    let app = match comment.author.as_str() {
        APP_BOT => json!({ "id": APP_ID }),
        ACTIONS_BOT => json!({ "id": 15368 }),
        _ => Value::Null,
    };
    json!({
        "id": comment.id, "node_id": format!("IC_{}", comment.id), "body": comment.body,
        "user": user(&comment.author), "performed_via_github_app": app,
        "created_at": time(comment.created_at), "updated_at": time(comment.updated_at),
        "html_url": format!("{}/{}/pull/{number}#issuecomment-{}", state.origin, repo.name, comment.id),
    })
}

fn progress(state: JobState) -> (&'static str, Option<&'static str>) {
    match state {
        JobState::Blocked => ("queued", None),
        JobState::Running => ("in_progress", None),
        JobState::AwaitingPerson => ("waiting", None),
        JobState::Succeeded => ("completed", Some("success")),
        JobState::Failed => ("completed", Some("failure")),
        JobState::Cancelled => ("completed", Some("cancelled")),
        JobState::Skipped => ("completed", Some("skipped")),
    }
}

pub fn queue_branch(repo: &RepoData, pull: u64, parent: &str) -> String {
    format!("gh-readonly-queue/{}/pr-{pull}-{parent}", repo.pull(pull).base)
}

pub fn run(state: &State, repo: &RepoData, run: &RunData) -> Value {
    let (status, conclusion) = progress(overall(run.jobs.iter().map(JobData::weight)));
    let pull = repo.pull(run.pull());
    let (event, branch) = match &run.cause {
        Cause::Pull(..) => ("pull_request", pull.branch.clone()),
        Cause::Queue { parent, .. } => ("merge_group", queue_branch(repo, pull.number, parent)),
    };
    let is_named = event == "pull_request" && !pull.is_fork && !pull.closed;
    json!({
        "id": run.id, "name": run.workflow, "path": format!(".github/workflows/{}.yml", run.workflow),
        "event": event, "status": status, "conclusion": conclusion,
        "run_number": run.number, "run_attempt": run.attempt,
        "created_at": time(run.created_at), "run_started_at": time(run.started_at),
        "head_sha": run.commit, "head_branch": branch,
        "repository": { "id": repo.id }, "head_repository": { "id": repo.source_id(pull) },
        "pull_requests": is_named.then(|| brief_pull(repo, pull)).as_slice(),
        "html_url": format!("{}/{}/actions/runs/{}", state.origin, repo.name, run.id),
    })
}

pub fn job(job: &JobData) -> Value {
    let (status, conclusion) = progress(job.state);
    json!({ "id": job.id, "name": job.name, "status": status, "conclusion": conclusion, "started_at": time(job.started_at) })
}

pub fn status_word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "success",
        Verdict::Waiting => "pending",
        Verdict::Blocked => "failure",
    }
}

pub fn status(status: &StatusData) -> Value {
    json!({
        "id": status.id, "context": PLANGATE, "state": status_word(status.check.verdict),
        "description": status.check.title, "target_url": status.url, "created_at": time(status.created_at),
    })
}

pub fn check_run(run: &StatusData) -> Value {
    let conclusion = Some(status_word(run.check.verdict)).filter(|word| *word != "pending");
    json!({
        "id": run.id, "name": PLANGATE, "head_sha": run.commit, "app": { "id": APP_ID },
        "status": if conclusion.is_some() { "completed" } else { "in_progress" }, "conclusion": conclusion,
        "started_at": time(run.created_at), "details_url": run.url.as_deref().unwrap_or("https://plangate.example"),
        "output": { "title": run.check.title, "summary": run.check.summary },
    })
}
