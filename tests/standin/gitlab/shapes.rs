//! GitLab's JSON. Each object has a part of the real one's fields, and no other.

use plangate::discover::ci::State as JobState;
use plangate::gate::Verdict;
use serde_json::{Value, json};

use super::super::model::{
    Cause, Comment, JobData, PLANGATE, PipelineKind, PullData, RepoData, RunData, State, StatusData, user_id,
};
use super::{pipeline_state, url};

pub fn user(login: &str) -> Value {
    json!({ "id": user_id(login), "username": if login == "robot" { "project_40_bot_robot" } else { login } })
}

pub fn web_url(state: &State, repo: &RepoData) -> String {
    format!("{}/{}", url(state), repo.name)
}

pub fn merge_request(state: &State, repo: &RepoData, pull: &PullData) -> Value {
    let status = match (pull.closed, pull.merged_as.is_empty()) {
        (false, _) => "opened",
        (true, true) => "closed",
        (true, false) => "merged",
    };
    json!({
        "iid": pull.number, "state": status, "sha": pull.head, "author": user(&pull.author),
        "source_project_id": repo.source_id(pull), "target_project_id": repo.id,
        "source_branch": pull.branch, "target_branch": pull.base, "labels": pull.labels,
        "created_at": pull.created_at, "updated_at": pull.updated_at, "merge_commit_sha": pull.merged_as.last(),
        "web_url": format!("{}/-/merge_requests/{}", web_url(state, repo), pull.number),
    })
}

/// A note's body as GitLab keeps it.
pub fn stored(body: &str) -> String {
    body.replace('\r', "").trim_end().to_owned()
}

pub fn note(note: &Comment) -> Value {
    json!({
        "id": note.id, "body": stored(&note.body), "author": user(&note.author), "system": false, "internal": false,
        "created_at": note.created_at, "updated_at": note.updated_at,
    })
}

pub fn word(state: JobState) -> &'static str {
    match state {
        JobState::Blocked => "created",
        JobState::Running => "running",
        JobState::AwaitingPerson => "manual",
        JobState::Succeeded => "success",
        JobState::Failed => "failed",
        JobState::Cancelled => "canceled",
        JobState::Skipped => "skipped",
    }
}

pub fn pipeline(state: &State, repo: &RepoData, run: &RunData) -> Value {
    let of_request = |end| (format!("refs/merge-requests/{}/{end}", run.pull()), "merge_request_event");
    let (reference, source) = match run.cause {
        Cause::Pull(number, PipelineKind::Branch) => (repo.pull(number).branch.clone(), "push"),
        Cause::Pull(_, PipelineKind::Detached) => of_request("head"),
        Cause::Pull(_, PipelineKind::MergedResults) => of_request("merge"),
        Cause::Queue { .. } => of_request("train"),
    };
    json!({
        "id": run.id, "project_id": repo.id, "sha": run.commit, "ref": reference,
        "source": if run.parent.is_some() { "parent_pipeline" } else { source },
        "status": word(pipeline_state(repo, run)), "created_at": run.created_at,
        "web_url": format!("{}/-/pipelines/{}", web_url(state, repo), run.id),
    })
}

pub fn job(state: &State, run: &RunData, job: &JobData) -> Value {
    let mut shape = json!({
        "id": job.id, "name": job.name, "status": word(job.state), "allow_failure": job.allow_failure,
        "created_at": job.started_at, "started_at": job.started_at, "finished_at": job.finished_at,
    });
    if let Some(artifact) = run.artifacts.iter().rfind(|artifact| artifact.job == job.id) {
        let life = jiff::SignedDuration::from_hours(if artifact.expired { 0 } else { 720 });
        shape["artifacts_expire_at"] = json!(artifact.created_at + life);
        if !artifact.expired || state.knobs.keeps_latest_artifacts {
            shape["artifacts"] = json!([{ "file_type": "archive", "size": artifact.zip.len() }]);
        }
        if !artifact.expired {
            shape["artifacts_file"] = json!({ "filename": "artifacts.zip", "size": artifact.zip.len() });
        }
    }
    shape
}

pub fn status(status: &StatusData) -> Value {
    let word = match status.check.verdict {
        Verdict::Passed => "success",
        Verdict::Waiting => "pending",
        Verdict::Blocked => "failed",
    };
    json!({
        "id": status.id, "name": PLANGATE, "status": word, "description": status.check.title, "target_url": status.url,
        "author": user(&status.author), "pipeline_id": status.pipeline, "created_at": status.created_at,
    })
}
