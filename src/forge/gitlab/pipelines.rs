//! A pipeline and those below it, as one run. Its state comes from its jobs, as a pending status masks its own.

use ::gitlab::api::projects::pipelines::{PipelineBridges, PipelineJobs};
use futures::future::BoxFuture;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;

use super::{GitLab, call};
use crate::discover::Link;
use crate::discover::ci::{self, Artifact, Run, RunPull, State, Trigger};
use crate::forge::http::{Api, Call, if_allowed, or_default, together};
use crate::forge::{Pipeline, Result};

/// Children nest two deep, and another project's pipeline may have children too.
const DEEPEST: usize = 5;

/// A job, or a bridge to another pipeline.
#[derive(Deserialize)]
struct Job {
    #[serde(default)]
    id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
    created_at: Option<Timestamp>,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    artifacts_file: Option<Stored>,
    artifacts_expire_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "or_default")]
    artifacts: Vec<Stored>,
    downstream_pipeline: Option<Downstream>,
    #[serde(skip)]
    project: u64,
    /// The bridges that lead to it, each followed by `/`.
    #[serde(skip)]
    route: String,
}

#[derive(Deserialize)]
struct Stored {
    file_type: Option<String>,
    size: Option<u64>,
}

#[derive(Deserialize)]
struct Downstream {
    id: u64,
    project_id: Option<u64>,
    status: Option<String>,
}

impl Job {
    fn state(&self) -> State {
        match self.status.as_str() {
            "created" => State::Blocked,
            // A delayed job may be hours away.
            "manual" | "scheduled" => State::AwaitingPerson,
            "success" => State::Succeeded,
            "failed" => State::Failed,
            "canceled" => State::Cancelled,
            "skipped" => State::Skipped,
            _ => State::Running,
        }
    }

    fn artifact(&self) -> Option<Artifact> {
        // A date of expiry with only the log left tells of a lost archive. Beside a report, it is that report's.
        let has_only_log = self.artifacts.iter().all(|stored| stored.file_type.as_deref() == Some("trace"));
        // A ref's latest archive is kept past that date, and is then listed only among the rest.
        let kept = self.artifacts.iter().find(|stored| stored.file_type.as_deref() == Some("archive"));
        let archive = self.artifacts_file.as_ref().or(kept);
        let expired = archive.is_none();
        (!expired || (self.artifacts_expire_at.is_some() && has_only_log)).then(|| Artifact {
            id: format!("{}/jobs/{}", self.project, self.id),
            name: self.name.clone(),
            uploaded_at: self.finished_at.or(self.started_at).or(self.created_at).unwrap_or_default(),
            size: archive.and_then(|archive| archive.size).unwrap_or(0),
            expired,
        })
    }
}

pub async fn run(gitlab: &GitLab, pipeline: &Pipeline) -> Result<Run> {
    let mut jobs = jobs(&gitlab.api, pipeline.project, pipeline.id, 0).await?;
    // Or else it would be overdue at once.
    for job in jobs.iter_mut().filter(|job| job.created_at.is_none()) {
        let seen = gitlab.first_seen.get_with((pipeline.id, job.id), async { Timestamp::now() }).await;
        job.created_at = job.started_at.or(job.finished_at).or(Some(seen));
    }
    // Children often share one definition, and only their bridges tell dev's `plan` from prod's.
    let uses = jobs.iter().map(|job| job.name.clone()).counts();
    for job in jobs.iter_mut().filter(|job| uses[&job.name] > 1) {
        job.name.insert_str(0, &job.route);
    }

    let creations = || jobs.iter().filter_map(|job| job.created_at);
    let created_at = pipeline.created_at.or_else(|| creations().min()).unwrap_or_default();
    let pulls = pipeline.pull.map(|number| RunPull { number, base_branch: None });
    let job =
        |job: &Job| ci::Job { id: job.id, name: job.name.clone(), state: job.state(), started_at: job.started_at };
    Ok(Run {
        id: pipeline.id,
        attempt: 1,
        link: Link { label: format!("pipeline {}", pipeline.id), url: pipeline.url.clone() },
        workflow: "pipeline".into(),
        name: "pipeline".into(),
        trigger: Trigger::PullRequest { pulls: pulls.into_iter().collect(), head_branch: None },
        state: state(&jobs),
        created_at,
        started_at: creations().max().unwrap_or(created_at),
        artifacts: jobs.iter().filter_map(Job::artifact).collect(),
        jobs: jobs.iter().map(job).collect(),
    })
}

fn state(jobs: &[Job]) -> State {
    let states: Vec<_> =
        jobs.iter().filter(|job| !(job.allow_failure && job.status == "manual")).map(Job::state).collect();
    let by_precedence =
        [State::Running, State::AwaitingPerson, State::Blocked, State::Failed, State::Cancelled, State::Succeeded];
    match by_precedence.into_iter().find(|state| states.contains(state)) {
        // Between two stages.
        Some(State::Blocked) => State::Running,
        state => state.unwrap_or(State::Skipped),
    }
}

fn jobs(api: &Api, project: u64, pipeline: u64, depth: usize) -> BoxFuture<'_, Result<Vec<Job>>> {
    Box::pin(async move {
        let own = call(PipelineJobs::builder().project(project).pipeline(pipeline).build())?;
        let (mut jobs, bridges) = tokio::try_join!(api.list::<Job>(own), bridges(api, project, pipeline))?;
        jobs.iter_mut().for_each(|job| job.project = project);
        let below = together(bridges.into_iter().map(|bridge| cross(api, project, bridge, depth))).await?;
        jobs.extend(below.into_iter().flatten());
        Ok(jobs)
    })
}

async fn bridges(api: &Api, project: u64, pipeline: u64) -> Result<Vec<Job>> {
    match api.find_list(call(PipelineBridges::builder().project(project).pipeline(pipeline).build())?).await? {
        Some(bridges) => Ok(bridges),
        None => api.list(Call::get(format!("/projects/{project}/pipelines/{pipeline}/trigger_jobs"))).await,
    }
}

/// The jobs behind a bridge, or the bridge itself while none can be seen.
async fn cross(api: &Api, project: u64, mut bridge: Job, depth: usize) -> Result<Vec<Job>> {
    let Some(downstream) = bridge.downstream_pipeline.take().filter(|_| depth < DEEPEST) else {
        return Ok(vec![bridge]);
    };
    let its_project = downstream.project_id.unwrap_or(project);
    let listed = jobs(api, its_project, downstream.id, depth + 1).await;
    let mut below = if its_project == project { listed? } else { if_allowed(listed)?.unwrap_or_default() };
    if below.is_empty() {
        // A bridge succeeds as soon as its pipeline exists.
        bridge.status = downstream.status.unwrap_or(bridge.status);
        return Ok(vec![bridge]);
    }
    below.iter_mut().for_each(|job| job.route = format!("{}/{}", bridge.name, job.route));
    Ok(below)
}
