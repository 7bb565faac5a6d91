//! What CI does.

use std::io::{Cursor, Write};

use plangate::discover::ci::State::{self as JobState, AwaitingPerson, Blocked, Running, Succeeded};

use super::Repo;
use super::model::{ArtifactData, Cause, Event, JobData, RunData, State, overall};

/// A workflow run or a pipeline.
#[derive(Clone)]
pub struct Run {
    repo: Repo,
    pub id: u64,
}

impl State {
    pub fn new_job(&mut self, name: &str) -> JobData {
        let (id, name) = (self.new_id(), name.into());
        JobData { id, name, state: Running, allow_failure: false, started_at: self.now, finished_at: None }
    }

    /// Sends no webhook.
    pub fn add_run(&mut self, repo: usize, cause: Cause, commit: &str, jobs: &[&str]) -> u64 {
        let run = RunData {
            id: self.new_id(),
            number: self.repos[repo].runs.len() + 1,
            workflow: jobs.first().and_then(|job| job.split(['-', ' ']).next()).unwrap_or("ci").into(),
            cause,
            commit: commit.into(),
            parent: None,
            attempt: 1,
            created_at: self.now,
            started_at: self.now,
            jobs: jobs.iter().map(|name| self.new_job(name)).collect(),
            artifacts: Vec::new(),
            announced: "",
        };
        let id = run.id;
        self.repos[repo].runs.push(run);
        id
    }

    fn announce_start(&mut self, repo: usize, run: u64, action: &str, jobs: &[&str]) {
        self.announce(repo, Event::Run { id: run, action });
        jobs.iter().for_each(|name| self.announce(repo, Event::Job { run, name }));
        self.react(repo);
    }
}

impl Run {
    pub(super) fn start(repo: &Repo, cause: Cause, commit: &str, jobs: &[&str]) -> Self {
        repo.with(|state, index| {
            let id = state.add_run(index, cause, commit, jobs);
            state.announce_start(index, id, "requested", jobs);
            Self { repo: repo.clone(), id }
        })
    }

    pub(super) fn with_plans(plans: &[(&str, impl AsRef<[u8]>)], start: impl FnOnce(&[&str]) -> Self) -> Self {
        let jobs: Vec<_> = plans.iter().map(|(name, _)| format!("plan-{name}")).collect();
        let run = start(&jobs.iter().map(String::as_str).collect::<Vec<_>>());
        plans.iter().for_each(|(name, plan)| run.upload_plan(name, plan));
        run.finish_all();
        run
    }

    fn data<T>(&self, act: impl FnOnce(&mut RunData) -> T) -> T {
        self.repo.data(|repo| act(repo.run_mut(self.id)))
    }

    /// A GitLab child pipeline, behind a bridge that does not wait for it.
    pub fn child(&self, bridge: &str, jobs: &[&str]) -> Self {
        let (cause, commit) = self.data(|run| (run.cause.clone(), run.commit.clone()));
        self.repo.with(|state, repo| {
            let id = state.add_run(repo, cause, &commit, jobs);
            state.repos[repo].run_mut(id).parent = Some((self.id, bridge.into()));
            state.announce_start(repo, id, "requested", jobs);
            Self { repo: self.repo.clone(), id }
        })
    }

    /// On GitLab the artifact has no name, and a job has only its latest.
    pub fn upload(&self, job: &str, artifact: &str, files: &[(&str, impl AsRef<[u8]>)]) {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, bytes) in files {
            // Compressing a large plan takes long without optimisation.
            let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
            zip.start_file(*path, stored).unwrap();
            zip.write_all(bytes.as_ref()).unwrap();
        }
        self.upload_unzipped(job, artifact, zip.finish().unwrap().into_inner());
    }

    /// As GitHub stores a single file under `archive: false`.
    pub fn upload_unzipped(&self, job: &str, artifact: &str, bytes: Vec<u8>) {
        self.repo.with(|state, repo| {
            // GitHub's ids do not follow the order of upload.
            let (id, created_at) = (10_000_000_000 - state.new_id(), state.now);
            let run = state.repos[repo].run_mut(self.id);
            let (job, name) = (run.job_mut(job).id, artifact.into());
            run.artifacts.push(ArtifactData { id, name, job, zip: bytes.into(), created_at, expired: false });
        });
    }

    /// `tfplan-NAME/plan.json`, from the job `plan-NAME` or else the first.
    pub fn upload_plan(&self, name: &str, plan: impl AsRef<[u8]>) {
        let own = format!("plan-{name}");
        let job = self.data(|run| run.jobs.iter().find(|job| job.name == own).unwrap_or(&run.jobs[0]).name.clone());
        self.upload(&job, &format!("tfplan-{name}"), &[("plan.json", plan)]);
    }

    pub fn allow_failure(&self, job: &str) {
        self.data(|run| run.job_mut(job).allow_failure = true);
    }

    pub fn finish(&self, name: &str, outcome: JobState) {
        let is_over = |state| !matches!(state, Running | Blocked | AwaitingPerson);
        self.repo.with(|state, repo| {
            let run = state.repos[repo].run_mut(self.id);
            let job = run.job_mut(name);
            (job.state, job.finished_at) = (outcome, is_over(outcome).then_some(state.now));
            let is_complete = is_over(overall(run.jobs.iter().map(JobData::weight)));
            state.announce(repo, Event::Job { run: self.id, name });
            if is_complete {
                state.announce(repo, Event::Run { id: self.id, action: "completed" });
            }
            state.react(repo);
        });
    }

    /// The jobs that have not ended succeed.
    pub fn finish_all(&self) {
        let unfinished = |run: &mut RunData| {
            run.jobs.iter().filter(|job| job.finished_at.is_none()).map(|job| job.name.clone()).collect::<Vec<_>>()
        };
        self.data(unfinished).iter().for_each(|job| self.finish(job, Succeeded));
    }

    /// On GitHub their earlier artifacts stay listed.
    pub fn rerun(&self, jobs: &[&str]) {
        self.repo.with(|state, repo| {
            for name in jobs {
                let again = state.new_job(name);
                let job = state.repos[repo].run_mut(self.id).job_mut(name);
                *job = JobData { allow_failure: job.allow_failure, ..again };
            }
            let run = state.repos[repo].run_mut(self.id);
            (run.attempt, run.started_at) = (run.attempt + 1, state.now);
            state.announce_start(repo, self.id, "in_progress", jobs);
        });
    }

    pub fn expire(&self) {
        self.data(|run| run.artifacts.iter_mut().for_each(|artifact| artifact.expired = true));
    }

    /// GitLab's `CI_JOB_TOKEN`, good while the job runs.
    pub fn job_token(&self, job: &str) -> String {
        format!("glcbt-{}", self.data(|run| run.job_mut(job).id))
    }
}
