//! Which jobs are worth waiting for, and which ended without their plan.

use jiff::Timestamp;

use super::words::{agree, matrix, names_other_duty, names_tool, telling};
use super::{Changes, Coverage, Layout, is_overdue};
use crate::discover::ci::{Job, Run, State};
use crate::discover::{Gap, GapKind, PlanName, has_plan_word};
use crate::phrase;
use crate::phrase::{Phrase, code};

/// A job, or a run with no jobs, that should have made a plan and did not end well.
#[derive(Debug)]
pub(super) struct Failure {
    pub gap: Gap,
    /// An artifact from an earlier attempt may be standing in for its plan.
    pub left_old_plan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Failed,
    Cancelled,
    AwaitingPerson,
    /// Skipped, in a run where another job failed.
    NeverRan,
    /// Cannot start until plangate's own job ends.
    BehindCaller,
    Overdue,
}

impl<'a> Coverage<'a> {
    pub(super) fn plan_jobs(&self, run: &'a Run) -> impl Iterator<Item = &'a Job> {
        run.jobs.iter().filter(move |job| self.scope.is_plan_job(&job.name) && !self.is_caller(run, job))
    }

    /// What to wait for in this run, while more plans may come.
    pub(super) fn awaited(&self, run: &'a Run, changes: &Changes) -> Vec<Phrase> {
        let plan_jobs: Vec<Phrase> = self.plan_jobs(run).filter(|job| self.will_end(run, job)).map(the_job).collect();
        // Nothing may wake a CI job when an unrelated workflow ends, so it waits for one only with a reason.
        let is_unrelated = || changes.terraform().is_empty() && !self.hints_at_plans(run);
        let is_dispensable = self.is_callers_workflow(run) || (self.scope.caller.is_some() && is_unrelated());
        if !plan_jobs.is_empty() || is_dispensable || !self.is_active(run) {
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

    /// To be asked once nothing is awaited.
    pub(super) fn failures(&self, changes: &Changes, now: Timestamp) -> Vec<Failure> {
        let changes_terraform = !changes.terraform().is_empty();
        let mut failures = Vec::new();
        for &run in self.runs.iter().filter(|run| !self.is_superseded(run)) {
            let ending = |job: &Job| self.ending(run, job, now).filter(|e| changes_terraform || *e != Ending::NeverRan);
            let mut of_run: Vec<Failure> =
                self.plan_jobs(run).filter_map(|job| Some(self.failure(run, job, ending(job)?))).collect();
            for job in self.likely_plan_jobs(run) {
                let Some(ending @ (Ending::Failed | Ending::Cancelled | Ending::Overdue)) = ending(job) else {
                    continue;
                };
                let failure = self.failure(run, job, ending);
                if failure.left_old_plan || !self.plan_artifacts(run).any(|name| agree(name, &job.name)) {
                    of_run.push(failure);
                }
            }
            if of_run.is_empty() {
                of_run.extend(self.failure_of_whole(run, changes, now));
            }
            failures.extend(of_run);
        }
        failures
    }

    fn failure(&self, run: &'a Run, job: &Job, ending: Ending) -> Failure {
        let is_anothers = |name: &str| run.jobs.iter().any(|other| other.id != job.id && is_named_for(other, name));
        let may_be_its = |name: &str| agree(name, &job.name) || !is_anothers(name);
        Failure {
            gap: ending.gap(&job.name, phrase!("The job {}", code(&job.name))),
            left_old_plan: self.is_repeat(run) && self.plan_artifacts(run).any(may_be_its),
        }
    }

    /// For a run that ended, or hangs, before it had jobs to blame.
    fn failure_of_whole(&self, run: &'a Run, changes: &Changes, now: Timestamp) -> Option<Failure> {
        let ending = match run.state {
            State::Running | State::Blocked if is_overdue(run, now) && !self.is_callers_workflow(run) => {
                Ending::Overdue
            }
            State::Failed => Ending::Failed,
            State::Cancelled => Ending::Cancelled,
            State::AwaitingPerson => Ending::AwaitingPerson,
            _ => return None,
        };
        let left_old_plan = self.is_repeat(run) && self.plan_artifacts(run).next().is_some();
        let is_blameless = run.jobs.iter().all(|job| matches!(job.state, State::Succeeded | State::Skipped));
        let was_to_plan = !changes.terraform().is_empty() && (has_plan_word(&run.name) || names_tool(&run.name));
        let counts = (left_old_plan && is_blameless) || (was_to_plan && run.jobs.is_empty());
        counts.then(|| Failure { gap: ending.gap(&run.name, phrase!("The run of {}", code(&run.name))), left_old_plan })
    }

    fn ending(&self, run: &'a Run, job: &Job, now: Timestamp) -> Option<Ending> {
        let has_failed = |other: &Job| matches!(other.state, State::Failed | State::Cancelled);
        match job.state {
            State::Succeeded => None,
            State::Failed => Some(Ending::Failed),
            State::Cancelled => Some(Ending::Cancelled),
            State::Skipped => run.jobs.iter().any(has_failed).then_some(Ending::NeverRan),
            State::Blocked if self.is_callers_run(run) => Some(Ending::BehindCaller),
            State::Running | State::Blocked if self.will_end(run, job) => {
                is_overdue(run, now).then_some(Ending::Overdue)
            }
            State::Running | State::Blocked | State::AwaitingPerson => Some(Ending::AwaitingPerson),
        }
    }

    /// Where a workflow uploads plans and names no job for it, the jobs that look the part.
    fn likely_plan_jobs(&self, run: &'a Run) -> Vec<&'a Job> {
        if self.plan_jobs(run).next().is_some() || self.plan_artifacts(run).next().is_none() {
            return Vec::new();
        }
        let uploaders = run.jobs.iter().filter(|job| self.plan_artifacts(run).any(|name| is_named_for(job, name)));
        let matrices: Vec<&str> = uploaders.filter_map(|job| matrix(&job.name)).collect();
        let looks_the_part = |name: &str| {
            names_tool(name)
                || matrix(name).is_some_and(|matrix| matrices.contains(&matrix))
                || PlanName::new(&telling(name).into_iter().collect::<Vec<_>>().join("-"), self.scope.policy)
                    .environment
                    .is_some()
        };
        let is_likely = |job: &Job| run.jobs.len() == 1 || (looks_the_part(&job.name) && !names_other_duty(&job.name));
        run.jobs.iter().filter(|job| is_likely(job) && !self.is_caller(run, job)).collect()
    }

    /// The names of the plan artifacts in every run of this run's workflow.
    fn plan_artifacts(&self, run: &'a Run) -> impl Iterator<Item = &'a str> {
        let runs = self.runs.iter().copied().filter(|other| other.workflow == run.workflow);
        let names = runs.flat_map(|run| &run.artifacts).map(|artifact| artifact.name.as_str());
        names.filter(|name| self.scope.is_plan_artifact(name))
    }

    fn is_repeat(&self, run: &Run) -> bool {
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
    fn will_end(&self, run: &Run, job: &Job) -> bool {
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

    fn is_callers_run(&self, run: &Run) -> bool {
        self.scope.caller.is_some_and(|caller| caller.run == Some(run.id) || self.scope.layout == Layout::Pipeline)
    }

    pub(super) fn is_callers_workflow(&self, run: &Run) -> bool {
        let is_named = |name: &String| *name == run.workflow || *name == run.name;
        self.is_callers_run(run)
            || self.scope.caller.is_some_and(|caller| caller.workflow.as_ref().is_some_and(is_named))
    }

    /// Whether this is plangate's own job, in this or in another run of its workflow.
    fn is_caller(&self, run: &Run, job: &Job) -> bool {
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

impl Ending {
    fn gap(self, plan: &str, subject: Phrase) -> Gap {
        let (what, remedy) = match self {
            Self::Failed => ("failed", "Mend it and push, or run it again."),
            Self::Cancelled => ("was cancelled", "Run it again."),
            Self::AwaitingPerson => ("waits for someone's approval", "Approve or start it."),
            Self::NeverRan => ("was skipped, in a run where another job failed", "Mend the job that failed."),
            Self::BehindCaller => ("runs only after the plangate job", "Move the plangate job to a later stage."),
            Self::Overdue => ("has not ended after an hour", "Let it end, or cancel it and run it again."),
        };
        Gap {
            kind: GapKind::Missing,
            plan: plan.into(),
            cause: phrase!("{} {}.", subject, what),
            remedy: remedy.into(),
        }
    }
}

fn is_named_for(job: &Job, artifact: &str) -> bool {
    !telling(&job.name).is_empty() && !telling(artifact).is_empty() && agree(artifact, &job.name)
}

fn the_job(job: &Job) -> Phrase {
    phrase!("the job {}", code(&job.name))
}

fn the_run(run: &Run) -> Phrase {
    phrase!("the run of {}", code(&run.name))
}
