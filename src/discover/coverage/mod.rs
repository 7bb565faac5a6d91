//! Which plans a commit should have, and which of them are missing or still awaited.
//!
//! [`Coverage::new`] picks the runs that count, [`Coverage::artifacts`] says what to download, and
//! [`Coverage::lack`] says what is still wanting once that has been read.

mod artifacts;
mod changes;
mod expected;
mod failures;
mod jobs;
mod words;

use std::mem::discriminant;

use jiff::{SignedDuration, Timestamp};

use super::ci::{Run, State, Trigger};
use super::{Gap, NamedPlan, has_plan_word};
use crate::phrase;
use crate::phrase::Phrase;
use crate::policy::Policy;
pub use artifacts::Found;
pub use changes::Changes;
use expected::Absent;

/// CI that has not started this long after a push counts as finished.
const TIME_TO_START: SignedDuration = SignedDuration::from_mins(1);
/// No run is awaited for longer, counted from the latest start of it or of one of its jobs.
const TIME_TO_FINISH: SignedDuration = SignedDuration::from_hours(1);

/// Whose plans are looked for, and by whom.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    pub policy: &'a Policy,
    pub layout: Layout,
    pub commit: &'a str,
    /// None for a merge group.
    pub pull: Option<Branches<'a>>,
    /// Set when plangate itself runs as a CI job.
    pub caller: Option<&'a Caller>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A commit has many runs, not all for this pull request, and artifacts have names of their own.
    Workflows,
    /// One pipeline is the pull request's, and an artifact bears its job's name.
    Pipeline,
}

#[derive(Clone, Copy, Debug)]
pub struct Branches<'a> {
    pub number: u64,
    pub head: &'a str,
    pub base: &'a str,
}

/// The CI job that plangate runs in, which it must never wait for.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub run: Option<u64>,
    /// The workflow's file, or its name.
    pub workflow: Option<String>,
    pub job_id: Option<u64>,
    pub job_name: Option<String>,
}

/// What the artifacts gave.
#[derive(Clone, Copy, Debug)]
pub struct Arrived<'a> {
    pub plans: &'a [NamedPlan],
    /// Artifacts and files that could not be read.
    pub gaps: &'a [Gap],
    /// The changed root modules that none of the plans covers.
    pub uncovered_roots: &'a [String],
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub now: Timestamp,
    /// None if CI has had its chance to start.
    pub pushed_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub enum Lack {
    Awaited {
        what: Vec<Phrase>,
        /// When the first of these waits runs out.
        until: Timestamp,
    },
    /// Nothing more will come. No gap means that every plan is there.
    Settled(Vec<Gap>),
}

#[derive(Debug)]
pub struct Coverage<'a> {
    scope: Scope<'a>,
    /// The runs made for this pull request or group, by their latest start.
    runs: Vec<&'a Run>,
    /// Runs whose plans were made against another base branch.
    stale: Vec<&'a Run>,
}

impl<'a> Coverage<'a> {
    pub fn new(runs: &'a [Run], scope: Scope<'a>) -> Self {
        let mut runs: Vec<&Run> = runs.iter().filter(|run| scope.owns(run)).collect();
        runs.sort_by_key(|run| (run.started_at, run.id));
        Self { scope, runs, stale: Vec::new() }
    }

    /// Sets aside the runs from before the base branch changed. Running one again does not pick up the new base.
    pub fn retargeted(mut self, at: Option<Timestamp>) -> Self {
        let is_stale = |run: &&Run| {
            // Times are to the second, and a run that the change itself started has uploaded nothing by then.
            let uploaded_by = |at| run.artifacts.iter().any(|artifact| artifact.uploaded_at <= at);
            at.is_some_and(|at| run.created_at < at || uploaded_by(at)) || self.scope.names_another_base(run)
        };
        (self.stale, self.runs) = self.runs.iter().copied().partition(is_stale);
        let is_redone = |old: &Run| self.runs.iter().any(|run| run.workflow == old.workflow && !self.stood_aside(run));
        self.stale = self.stale.iter().copied().filter(|old| !is_redone(old)).collect();
        self
    }

    /// Whether CI made a plan, or tried to.
    pub fn attempts_plans(&self) -> bool {
        self.runs.iter().any(|run| self.holds_plans(run) || self.plan_jobs(run).any(|job| job.state != State::Skipped))
    }

    pub fn lack(&self, arrived: Arrived, changes: &Changes, timing: Timing) -> Lack {
        let absent = expected::absent(self.scope.policy, arrived, changes);
        let is_complete = !self.scope.policy.plans.is_empty() && absent.is_empty();
        let (mut gaps, failures) = (self.stale_gaps(), self.failures(changes, timing.now));
        let is_explained =
            |plan: &Absent| plan.is_among(arrived.gaps.iter().chain(&gaps)) || plan.failure(&failures).is_some();
        let heed = self.heed(changes, absent.iter().all(is_explained));
        let mut waits = Vec::new();
        for run in self.runs.iter().filter(|run| !is_overdue(run, timing.now)) {
            let awaited = if is_complete { self.awaited_despite_plans(run) } else { self.awaited(run, heed) };
            waits.extend(awaited.into_iter().map(|what| (what, deadline(run))));
        }
        // A branch's own CI may have ended long before its pull request is opened.
        let came_before = |run: &Run| {
            matches!(run.trigger, Trigger::Push { .. }) && timing.pushed_at.is_some_and(|at| run.created_at < at)
        };
        let mut all_runs = self.runs.iter().chain(&self.stale);
        if !is_complete && all_runs.all(|run| self.is_callers_workflow(run) || came_before(run)) {
            let until = timing.pushed_at.map(|at| after(at, TIME_TO_START)).filter(|until| timing.now < *until);
            let has_begun = !waits.is_empty() || self.attempts_plans();
            waits.extend(until.filter(|_| !has_begun).map(|until| (phrase!("CI to start"), until)));
        }
        if let Some(until) = waits.iter().map(|(_, until)| *until).min() {
            return Lack::Awaited { what: waits.into_iter().map(|(what, _)| what).collect(), until };
        }

        gaps.extend(self.missing(arrived, changes, &absent, &gaps, failures));
        Lack::Settled(gaps)
    }

    /// The later runs of the same workflow that take this one's place.
    fn successors(&self, run: &Run) -> Vec<&'a Run> {
        let later = self.runs.iter().copied().skip_while(|other| other.id != run.id).skip(1);
        let takes_over = |other: &&Run| {
            // A concurrency group cancels a push's run in favour of the pull request's.
            let same_work = discriminant(&other.trigger) == discriminant(&run.trigger) || run.state == State::Cancelled;
            !is_shared(run) && other.workflow == run.workflow && same_work && !self.stood_aside(other)
        };
        later.filter(takes_over).collect()
    }

    /// Whether the run chose not to plan, as one that a label starts often does.
    fn stood_aside(&self, run: &Run) -> bool {
        let mut plan_jobs = self.plan_jobs(run).peekable();
        let skipped_them = plan_jobs.peek().is_some() && plan_jobs.all(|job| job.state == State::Skipped);
        run.state == State::Skipped || (run.state == State::Succeeded && skipped_them)
    }

    fn holds_plans(&self, run: &Run) -> bool {
        run.artifacts.iter().any(|artifact| self.scope.is_plan_artifact(&artifact.name))
    }
}

impl Scope<'_> {
    fn owns(&self, run: &Run) -> bool {
        let is_head = |branch: &Option<String>, pull: Branches| branch.as_ref().is_none_or(|name| name == pull.head);
        match (&run.trigger, self.pull) {
            _ if self.layout == Layout::Pipeline => true,
            (Trigger::PullRequest { pulls, head_branch }, Some(pull)) => {
                is_head(head_branch, pull)
                    && (pulls.is_empty() || pulls.iter().any(|named| named.number == pull.number))
            }
            (Trigger::Push { branch }, Some(pull)) => is_head(branch, pull),
            (Trigger::MergeGroup | Trigger::Push { .. }, None) => true,
            // A run started by hand or by a schedule plans whatever it was asked to.
            _ => false,
        }
    }

    fn names_another_base(&self, run: &Run) -> bool {
        let (Trigger::PullRequest { pulls, .. }, Some(pull)) = (&run.trigger, self.pull) else { return false };
        pulls
            .iter()
            .any(|named| named.number == pull.number && named.base_branch.as_ref().is_some_and(|b| b != pull.base))
    }

    fn is_plan_artifact(&self, name: &str) -> bool {
        match self.policy.artifacts.as_slice() {
            [] => has_plan_word(name),
            patterns => patterns.iter().any(|pattern| pattern.matches(name)),
        }
    }

    fn is_plan_job(&self, name: &str) -> bool {
        match self.layout {
            Layout::Workflows => has_plan_word(name),
            Layout::Pipeline => self.is_plan_artifact(name),
        }
    }
}

/// One branch can have pull requests into several bases, and the forge does not say which of them a run was for.
/// Such a run then counts for each, and no later run replaces it.
fn is_shared(run: &Run) -> bool {
    matches!(&run.trigger, Trigger::PullRequest { pulls, .. } if pulls.iter().any(|named| named.base_branch != pulls[0].base_branch))
}

fn is_overdue(run: &Run, now: Timestamp) -> bool {
    now >= deadline(run)
}

/// A job that waited for an approval starts long after its run.
fn deadline(run: &Run) -> Timestamp {
    after(run.jobs.iter().filter_map(|job| job.started_at).fold(run.started_at, Timestamp::max), TIME_TO_FINISH)
}

fn after(time: Timestamp, wait: SignedDuration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
