//! Which jobs ended without their plan.

use itertools::Itertools;
use jiff::Timestamp;

use super::words::{agree, matrix, names_other_duty, names_tool, telling};
use super::{Changes, Coverage, is_overdue};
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
    /// Complete only once nothing is awaited.
    pub(super) fn failures(&self, changes: &Changes, now: Timestamp) -> Vec<Failure> {
        let changes_terraform = !changes.terraform().is_empty();
        let mut failures = Vec::new();
        for &run in &self.runs {
            let successors = self.successors(run);
            if !successors.is_empty() {
                // A later run may plan only a part, as one that a label starts does.
                let later_jobs = successors.iter().flat_map(|later| &later.jobs);
                let is_redone =
                    |job: &Job| later_jobs.clone().any(|later| later.name == job.name && later.state != State::Skipped);
                let unmended = self.plan_jobs(run).filter(|job| job.state == State::Failed && !is_redone(job));
                failures.extend(unmended.map(|job| self.failure(run, job, Ending::Failed)));
                continue;
            }
            let ending = |job: &Job| self.ending(run, job, now).filter(|e| changes_terraform || *e != Ending::NeverRan);
            let mut of_run: Vec<Failure> =
                self.plan_jobs(run).filter_map(|job| Some(self.failure(run, job, ending(job)?))).collect();
            for job in self.likely_plan_jobs(run) {
                let ending = match ending(job) {
                    Some(ending @ (Ending::Failed | Ending::Cancelled | Ending::Overdue)) => ending,
                    // Outside such a matrix, a job that awaits approval is more likely to apply than to plan.
                    Some(ending @ Ending::AwaitingPerson) if self.is_in_uploaders_matrix(run, job) => ending,
                    _ => continue,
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
        let names_environment =
            |name: &str| PlanName::new(&telling(name).iter().join("-"), self.scope.policy).environment.is_some();
        let looks_the_part =
            |job: &Job| names_tool(&job.name) || names_environment(&job.name) || self.is_in_uploaders_matrix(run, job);
        let is_likely = |job: &Job| run.jobs.len() == 1 || (looks_the_part(job) && !names_other_duty(&job.name));
        run.jobs.iter().filter(|job| is_likely(job) && !self.is_caller(run, job)).collect()
    }

    fn is_in_uploaders_matrix(&self, run: &'a Run, job: &Job) -> bool {
        let Some(own) = matrix(&job.name) else { return false };
        let mut siblings = run.jobs.iter().filter(|other| matrix(&other.name) == Some(own));
        siblings.any(|other| self.plan_artifacts(run).any(|name| is_named_for(other, name)))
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
