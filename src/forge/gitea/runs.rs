//! A commit's runs. Only a repository's owner may list them; others find them by what they leave behind.

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::pull_of;
use crate::discover::Link;
use crate::discover::ci::{Job, Run, RunPull, State, Trigger};
use crate::forge::Result;
use crate::forge::http::{escape, if_allowed, together};
use crate::forge::hub::Hub;
use crate::forge::hub::model::{Artifact, CommitStatus, Progress, is_set};

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    path: String,
    event: String,
    #[serde(flatten)]
    progress: Progress,
    run_number: u64,
    started_at: Option<Timestamp>,
    html_url: Option<String>,
}

pub async fn at(hub: &Hub, commit: &str) -> Result<Vec<Run>> {
    let list = hub.api.list_in(hub.get(format!("actions/runs?head_sha={}", escape(commit))), "workflow_runs");
    let (listed, statuses) = tokio::try_join!(async { if_allowed(list.await) }, hub.statuses(commit))?;
    let mut by_number = statuses.iter().filter_map(|status| Some((run_of(status)?.1, status))).into_group_map();
    let found: Vec<WorkflowRun> = match listed {
        Some(runs) => runs,
        None => with_artifacts(hub, commit).await?,
    };
    let posted_at = |statuses: Vec<&CommitStatus>| statuses.iter().filter_map(|status| status.created_at).min();
    let found = found.into_iter().map(|run| (by_number.remove(&run.run_number).and_then(posted_at), run)).collect_vec();
    let mut runs = together(found.into_iter().map(|(posted_at, run)| complete(hub, run, posted_at))).await?;
    runs.extend(
        by_number.into_iter().sorted_by_key(|(number, _)| *number).filter_map(|(_, jobs)| from_statuses(&jobs)),
    );
    Ok(runs)
}

async fn with_artifacts(hub: &Hub, commit: &str) -> Result<Vec<WorkflowRun>> {
    let artifacts: Vec<Value> = hub.api.list_in(hub.get("actions/artifacts"), "artifacts").await?;
    let runs = artifacts.iter().map(|artifact| &artifact["workflow_run"]).filter(|run| run["head_sha"] == commit);
    let ids = runs.filter_map(|run| run["id"].as_u64()).unique().collect_vec();
    together(ids.into_iter().map(|id| hub.api.read(hub.get(format!("actions/runs/{id}"))))).await
}

fn trigger(event: &str, path: &str) -> Trigger {
    match event {
        "push" => Trigger::Push { branch: path.split_once("@refs/heads/").map(|(_, branch)| branch.into()) },
        "pull_request" | "pull_request_sync" | "pull_request_target" => {
            let pull = pull_of(path).map(|number| RunPull { number, base_branch: None });
            Trigger::PullRequest { pulls: pull.into_iter().collect(), head_branch: None }
        }
        _ => Trigger::Other,
    }
}

/// A run has no time of creation, and none at all until it starts.
async fn complete(hub: &Hub, run: WorkflowRun, posted_at: Option<Timestamp>) -> Result<Run> {
    let (jobs, artifacts) = tokio::try_join!(hub.jobs(run.id), hub.artifacts(run.id))?;
    let started_at = run.started_at.filter(is_set).or(posted_at).unwrap_or_default();
    let first_upload = artifacts.iter().filter_map(|artifact| artifact.created_at).min();
    // A re-run uploads under the same id.
    let uploaded = |artifact: Artifact| {
        let at = artifact.updated_at;
        artifact.uploaded(at)
    };
    let workflow = run.path.split('@').next().unwrap_or_default();
    Ok(Run {
        id: run.id,
        attempt: 1,
        link: Link { label: format!("run {}", run.run_number), url: run.html_url },
        workflow: workflow.into(),
        name: workflow.into(),
        trigger: trigger(&run.event, &run.path),
        state: run.progress.state(),
        created_at: first_upload.map_or(started_at, |upload| upload.min(started_at)),
        started_at,
        jobs,
        artifacts: artifacts.into_iter().map(uploaded).collect(),
    })
}

/// The page and the number of the run that posted this status: `…/actions/runs/7/jobs/0`.
fn run_of(status: &CommitStatus) -> Option<(&str, u64)> {
    let (page, _) = status.target_url.as_deref()?.rsplit_once("/jobs/")?;
    Some((page, page.rsplit_once("/actions/runs/")?.1.parse().ok()?))
}

/// A run with no artifact, from its jobs' statuses, which are named `workflow / job (event)`.
fn from_statuses(statuses: &[&CommitStatus]) -> Option<Run> {
    fn parts(status: &CommitStatus) -> Option<(&str, &str, &str)> {
        let (workflow, rest) = status.context.split_once(" / ")?;
        let (job, event) = rest.strip_suffix(')')?.rsplit_once(" (")?;
        Some((workflow, job, event))
    }
    let job = |status: &&CommitStatus| {
        let state = match status.state.as_str() {
            "pending" => State::Running,
            "skipped" => State::Skipped,
            "success" => State::Succeeded,
            _ => State::Failed,
        };
        Some(Job { id: status.id, name: parts(status)?.1.into(), state, started_at: None })
    };
    let jobs = statuses.iter().filter_map(job).collect_vec();
    let first = statuses.first()?;
    let ((workflow, _, event), (page, number)) = (parts(first)?, run_of(first)?);
    let worst = [State::Running, State::Failed].into_iter().find(|state| jobs.iter().any(|job| job.state == *state));
    let posted_at = statuses.iter().filter_map(|status| status.created_at).min()?;
    Some(Run {
        id: number,
        attempt: 1,
        link: Link { label: format!("run {number}"), url: page.starts_with("http").then(|| page.into()) },
        workflow: workflow.into(),
        name: workflow.into(),
        trigger: trigger(event, ""),
        state: worst.unwrap_or(State::Succeeded),
        created_at: posted_at,
        started_at: posted_at,
        jobs,
        artifacts: Vec::new(),
    })
}
