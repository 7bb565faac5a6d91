//! What a CI job's environment says of the job, and of the change that it runs for.

use std::fs;

use anyhow::{Context, anyhow};
use serde_json::Value;

use crate::bot::Job;
use crate::cli::job::variable;
use crate::discover::coverage::Caller;
use crate::forge::{self, Kind, Pipeline, Subject};

#[derive(Debug)]
pub struct Situation {
    pub subjects: Vec<Subject>,
    pub job: Job,
    /// The payload of what started the job, where the runner gives one.
    pub event: Vec<u8>,
}

fn number(name: &str) -> anyhow::Result<Option<u64>> {
    variable(name).map(|text| text.parse().map_err(|_| anyhow!("{name} is not a number"))).transpose()
}

impl Situation {
    pub fn read(kind: Kind, pull: Option<u64>) -> anyhow::Result<Self> {
        let mut situation = if kind == Kind::GitLab { Self::of_gitlab()? } else { Self::of_actions()? };
        if let Some(number) = pull {
            situation.subjects = vec![Subject::Pull(number)];
        }
        anyhow::ensure!(!situation.subjects.is_empty(), "the job's environment names no change: use --pull NUMBER");
        Ok(situation)
    }

    fn of_gitlab() -> anyhow::Result<Self> {
        let (pull, commit) = (number("CI_MERGE_REQUEST_IID")?, variable("CI_COMMIT_SHA"));
        let is_child = variable("CI_PIPELINE_SOURCE").as_deref() == Some("parent_pipeline");
        let pipeline = match (number("CI_PIPELINE_ID")?, number("CI_PROJECT_ID")?, commit.clone()) {
            (Some(id), Some(project), Some(commit)) if !is_child => Some(Pipeline {
                id,
                project,
                commit,
                is_train: variable("CI_MERGE_REQUEST_EVENT_TYPE").as_deref() == Some("merge_train"),
                pull,
                created_at: variable("CI_PIPELINE_CREATED_AT").and_then(|time| time.parse().ok()),
                url: variable("CI_PIPELINE_URL"),
            }),
            _ => None,
        };
        let job_id = number("CI_JOB_ID")?;
        let job = Job {
            caller: Caller { job_id, ..Caller::default() },
            // With merged results, the pipeline's own commit is a merge commit.
            commit: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or(commit.clone()),
            pipeline,
            is_gate: commit.is_some(),
            url: variable("CI_JOB_URL"),
            ..Job::default()
        };
        Ok(Self {
            subjects: pull.map(Subject::Pull).or(commit.map(Subject::Commit)).into_iter().collect(),
            job,
            event: Vec::new(),
        })
    }

    fn of_actions() -> anyhow::Result<Self> {
        let event: Value = match variable("GITHUB_EVENT_PATH") {
            Some(path) => {
                let bytes = fs::read(path).context("cannot read the file that GITHUB_EVENT_PATH names")?;
                serde_json::from_slice(&bytes)
                    .map_err(|_| anyhow!("the file that GITHUB_EVENT_PATH names is not JSON"))?
            }
            None => Value::Null,
        };
        // Whatever the action: this job may have taken the place of a waiting one that had more cause to run.
        let is_on_pull = !event["issue"]["pull_request"].is_null() || event["is_pull"] == true;
        let pull =
            event["pull_request"]["number"].as_u64().or(event["issue"]["number"].as_u64().filter(|_| is_on_pull));
        let mut subjects: Vec<Subject> = pull.map(Subject::Pull).into_iter().collect();
        subjects.extend(forge::subjects_of(&variable("GITHUB_EVENT_NAME").unwrap_or_default(), &event));
        if subjects.is_empty() {
            subjects.extend(variable("GITHUB_SHA").map(Subject::Commit));
        }

        let run = number("GITHUB_RUN_ID")?;
        let workflow = variable("GITHUB_WORKFLOW_REF").and_then(|reference| workflow_file(&reference));
        let commits = [&event["pull_request"]["head"]["sha"], &event["workflow_run"]["head_sha"]];
        let pushed = || variable("GITHUB_SHA").filter(|_| pull.is_none());
        let page = || {
            // Gitea's pages go by the run's number.
            let run = variable("GITEA_ACTIONS").map_or(variable("GITHUB_RUN_ID"), |_| variable("GITHUB_RUN_NUMBER"))?;
            Some(format!("{}/{}/actions/runs/{run}", variable("GITHUB_SERVER_URL")?, variable("GITHUB_REPOSITORY")?))
        };
        let job = Job {
            caller: Caller {
                run,
                workflow: workflow.or_else(|| variable("GITHUB_WORKFLOW")),
                job_id: None,
                job_name: variable("GITHUB_JOB"),
            },
            commit: commits.into_iter().find_map(Value::as_str).map(String::from).or_else(pushed),
            url: page(),
            ..Job::default()
        };
        Ok(Self { subjects, job, event: event.to_string().into() })
    }
}

/// `.github/workflows/gate.yml`, from `owner/name/.github/workflows/gate.yml@refs/heads/main`.
fn workflow_file(reference: &str) -> Option<String> {
    let (path, _) = reference.split_once('@')?;
    path.splitn(3, '/').nth(2).map(String::from)
}
