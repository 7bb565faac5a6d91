//! Which jobs are worth waiting for.

use super::words::{agree, matrix, names_tool};
use super::{Changes, Coverage, Layout};
use crate::discover::ci::{Job, Run, State};
use crate::discover::has_plan_word;
use crate::phrase;
use crate::phrase::{Phrase, code};

/// Which runs are awaited even when they list no plan job that is at work.
#[derive(Clone, Copy, Debug)]
pub(super) enum Heed {
    All,
    /// Those that name plans or the tool, or have uploaded a plan.
    Hinting,
    /// Those that have a plan job, or have uploaded a plan.
    Planning,
}

impl<'a> Coverage<'a> {
    pub(super) fn plan_jobs(&self, run: &'a Run) -> impl Iterator<Item = &'a Job> {
        run.jobs.iter().filter(move |job| self.scope.is_plan_job(&job.name) && !self.is_caller(run, job))
    }

    /// Nothing may wake a CI job when an unrelated workflow ends, so it waits for one only with a reason.
    pub(super) fn heed(&self, changes: &Changes, is_every_absence_explained: bool) -> Heed {
        let lists_plans = !self.scope.policy.plans.is_empty();
        match self.scope.caller {
            None => Heed::All,
            Some(_) if lists_plans && is_every_absence_explained => Heed::Planning,
            // A merge group passes without plans of its own, so there it must be sure that none will come.
            Some(_) if changes.terraform().is_empty() || (lists_plans && self.scope.pull.is_some()) => Heed::Hinting,
            Some(_) => Heed::All,
        }
    }

    /// What to wait for in this run, while more plans may come.
    pub(super) fn awaited(&self, run: &'a Run, heed: Heed) -> Vec<Phrase> {
        let plan_jobs: Vec<Phrase> = self.plan_jobs(run).filter(|job| self.will_end(run, job)).map(the_job).collect();
        let is_heeded = match heed {
            Heed::All => true,
            Heed::Hinting => self.hints_at_plans(run),
            Heed::Planning => self.plan_jobs(run).next().is_some() || self.plan_artifacts(run).next().is_some(),
        };
        if !plan_jobs.is_empty() || !is_heeded || self.is_callers_workflow(run) || !self.is_active(run) {
            return plan_jobs;
        }
        vec![the_run(run)]
    }

    /// What to wait for in this run, when the plans that the policy expects are there.
    pub(super) fn awaited_despite_plans(&self, run: &'a Run) -> Vec<Phrase> {
        let is_repeat = self.is_repeat(run);
        let has_uploaded = |job: &Job| !is_repeat && self.plan_artifacts(run).any(|name| agree(name, &job.name));
        let running = self.plan_jobs(run).filter(|job| self.will_end(run, job) && !has_uploaded(job));
        let awaited: Vec<Phrase> = running.map(the_job).collect();
        // Just after a re-run is asked for, the jobs listed are still those of the last attempt.
        let hides_plan_jobs =
            self.plan_jobs(run).next().is_none() || !run.jobs.iter().any(|job| self.will_end(run, job));
        let may_replace_plans = is_repeat && hides_plan_jobs && self.plan_artifacts(run).next().is_some();
        if awaited.is_empty() && may_replace_plans && self.is_active(run) && !self.is_callers_workflow(run) {
            return vec![the_run(run)];
        }
        awaited
    }

    /// The names of the plan artifacts in every run of this run's workflow.
    pub(super) fn plan_artifacts(&self, run: &'a Run) -> impl Iterator<Item = &'a str> {
        let runs = self.runs.iter().copied().filter(|other| other.workflow == run.workflow);
        let names = runs.flat_map(|run| &run.artifacts).map(|artifact| artifact.name.as_str());
        names.filter(|name| self.scope.is_plan_artifact(name))
    }

    pub(super) fn is_repeat(&self, run: &Run) -> bool {
        let mut earlier = self.runs.iter().take_while(|other| other.id != run.id);
        run.attempt > 1 || earlier.any(|other| other.workflow == run.workflow)
    }

    fn hints_at_plans(&self, run: &'a Run) -> bool {
        let mut names = run.jobs.iter().map(|job| &job.name).chain([&run.name]);
        names.any(|name| has_plan_word(name) || names_tool(name)) || self.plan_artifacts(run).next().is_some()
    }

    /// A workflow lists a job only once those that it needs have ended, so the run's own state counts too.
    fn is_active(&self, run: &Run) -> bool {
        run.jobs.iter().any(|job| job.state == State::Running) || self.moves_on(run)
    }

    /// Whether the job will end without anyone's doing.
    pub(super) fn will_end(&self, run: &Run, job: &Job) -> bool {
        let is_at_work = |other: &Job| other.state == State::Running && !self.is_caller(run, other);
        match job.state {
            State::Running => true,
            State::Blocked => run.jobs.iter().any(is_at_work) || (self.moves_on(run) && !self.is_callers_run(run)),
            _ => false,
        }
    }

    /// A pipeline goes past its optional manual jobs, and a workflow stops at every approval.
    fn moves_on(&self, run: &Run) -> bool {
        let is_stopped =
            self.scope.layout == Layout::Workflows && run.jobs.iter().any(|job| job.state == State::AwaitingPerson);
        matches!(run.state, State::Running | State::Blocked) && !is_stopped
    }

    pub(super) fn is_callers_run(&self, run: &Run) -> bool {
        self.scope.caller.is_some_and(|caller| caller.run == Some(run.id) || self.scope.layout == Layout::Pipeline)
    }

    pub(super) fn is_callers_workflow(&self, run: &Run) -> bool {
        let is_named = |name: &String| *name == run.workflow || *name == run.name;
        self.is_callers_run(run)
            || self.scope.caller.is_some_and(|caller| caller.workflow.as_ref().is_some_and(is_named))
    }

    /// Whether this is plangate's own job, in this or in another run of its workflow.
    pub(super) fn is_caller(&self, run: &Run, job: &Job) -> bool {
        let Some(caller) = self.scope.caller.filter(|_| self.is_callers_workflow(run)) else { return false };
        if let Some(id) = caller.job_id {
            return job.id == id;
        }
        // A workflow tells a job its key, and lists it under its display name.
        let has_key = |job: &Job| caller.job_name.as_deref() == Some(matrix(&job.name).unwrap_or(&job.name));
        let runs_alone = || run.jobs.iter().all(|other| (other.state == State::Running) == (other.id == job.id));
        let is_gate_alone = || run.jobs.len() == 1 && !self.holds_plans(run) && job.state != State::Failed;
        match run.jobs.iter().any(has_key) {
            true => has_key(job),
            false if self.is_callers_run(run) => runs_alone(),
            false => is_gate_alone(),
        }
    }
}

fn the_job(job: &Job) -> Phrase {
    phrase!("the job {}", code(&job.name))
}

fn the_run(run: &Run) -> Phrase {
    phrase!("the run of {}", code(&run.name))
}
