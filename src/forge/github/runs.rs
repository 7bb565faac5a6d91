//! A commit's workflow runs.

use jiff::Timestamp;
use serde::Deserialize;

use crate::discover::Link;
use crate::discover::ci::{Run, RunPull, Trigger};
use crate::forge::Result;
use crate::forge::http::{escape, or_default, together};
use crate::forge::hub::Hub;
use crate::forge::hub::model::{Artifact, Branch, Id, Progress};

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    path: Option<String>,
    event: String,
    #[serde(flatten)]
    progress: Progress,
    run_number: Option<u64>,
    run_attempt: Option<u64>,
    created_at: Option<Timestamp>,
    run_started_at: Option<Timestamp>,
    head_branch: Option<String>,
    repository: Option<Id>,
    #[serde(default, deserialize_with = "or_default")]
    pull_requests: Vec<Option<NamedPull>>,
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct NamedPull {
    number: u64,
    #[serde(default)]
    base: Branch,
}

pub async fn at(hub: &Hub, commit: &str) -> Result<Vec<Run>> {
    // The runs were read first, so one that had finished lacks no artifact.
    together(list(hub, commit).await?.into_iter().map(|run| complete(hub, run))).await
}

/// The branches that the commit was run on.
pub async fn branches(hub: &Hub, commit: &str) -> Result<Vec<String>> {
    Ok(list(hub, commit).await?.into_iter().filter_map(|run| run.head_branch).collect())
}

async fn list(hub: &Hub, commit: &str) -> Result<Vec<WorkflowRun>> {
    hub.api.list_in(hub.get(format!("actions/runs?head_sha={}", escape(commit))), "workflow_runs").await
}

async fn complete(hub: &Hub, run: WorkflowRun) -> Result<Run> {
    let is_here = |pull: &NamedPull| pull.base.repo.zip(run.repository).is_none_or(|(base, here)| base == here);
    let pulls = run.pull_requests.into_iter().flatten().filter(is_here);
    let trigger = match run.event.as_str() {
        "pull_request" | "pull_request_target" => Trigger::PullRequest {
            pulls: pulls.map(|pull| RunPull { number: pull.number, base_branch: pull.base.r#ref }).collect(),
            head_branch: run.head_branch,
        },
        "push" => Trigger::Push { branch: run.head_branch },
        "merge_group" => Trigger::MergeGroup,
        _ => Trigger::Other,
    };
    // The default branch's tip, from which a pull request may be opened, has a run for every comment and schedule.
    let (jobs, artifacts) = match trigger {
        Trigger::Other => Default::default(),
        _ => tokio::try_join!(hub.jobs(run.id), hub.artifacts(run.id))?,
    };
    let uploaded = |artifact: Artifact| {
        let at = artifact.created_at;
        artifact.uploaded(at)
    };
    let workflow = run.path.or_else(|| run.name.clone()).unwrap_or_else(|| run.id.to_string());
    Ok(Run {
        id: run.id,
        attempt: run.run_attempt.unwrap_or(1),
        link: Link { label: format!("run {}", run.run_number.unwrap_or(run.id)), url: run.html_url },
        name: run.name.unwrap_or_else(|| workflow.clone()),
        workflow,
        trigger,
        state: run.progress.state(),
        created_at: run.created_at.or(run.run_started_at).unwrap_or_default(),
        started_at: run.run_started_at.or(run.created_at).unwrap_or_default(),
        jobs,
        artifacts: artifacts.into_iter().map(uploaded).collect(),
    })
}
