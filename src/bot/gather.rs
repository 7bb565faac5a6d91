//! Reads all that a verdict depends on.

use std::sync::Arc;

use futures::try_join;
use itertools::Itertools;
use jiff::Timestamp;

use super::code::{Fetched, differing, is_policy};
use super::memory::Version;
use super::{Reviewed, Visit};
use crate::assess::Inputs;
use crate::discover::ci::Run;
use crate::discover::coverage::{Arrived, Branches, Changes, Coverage, Lack, Layout, Scope, Timing};
use crate::discover::{Gap, NamedPlan, name_plans};
use crate::forge::{Changed, Comment, Error, Group, Kind, Posted, Pull, Result, Snapshot, Target};
use crate::gate::Verdict;
use crate::policy::{Policies, Policy};
use crate::report::{Setting, Venue};

/// What is to be judged.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub pull: &'a Pull,
    /// Set when the plans are those of the pull request's entry in a merge queue.
    pub group: Option<&'a Group>,
    /// Those before it in a queue or train, whose changes its plans hold too.
    pub ahead: &'a [Pull],
}

#[derive(Debug)]
pub struct Gathered {
    pub reviewed: Reviewed,
    pub comments: Vec<Comment>,
    pub standing: Option<Posted>,
    /// While something is awaited, when that wait runs out.
    pub waits_until: Option<Timestamp>,
    pub attempts_plans: bool,
    /// The forge lists the files of whatever the head is now, so this is kept only once the head is confirmed.
    pub listed: Arc<Changed>,
}

/// What a pull request does to its base branch.
struct Change {
    base: Snapshot,
    policies: Policies,
    changes: Changes,
    listed: Arc<Changed>,
}

impl<'a> Case<'a> {
    pub fn alone(pull: &'a Pull) -> Self {
        Self { pull, group: None, ahead: &[] }
    }

    pub fn target(self) -> Target {
        self.group.map_or_else(|| self.pull.target.clone(), target_of)
    }

    fn commit(self) -> &'a str {
        self.group.map_or(&self.pull.head, |group| &group.commit)
    }
}

pub fn target_of(group: &Group) -> Target {
    Target { commit: group.commit.clone(), pipeline: None }
}

pub fn is_in_train(pull: &Pull) -> bool {
    pull.target.pipeline.as_ref().is_some_and(|pipeline| pipeline.is_train)
}

pub fn version(pull: &Pull) -> Version {
    let Pull { number, changed_files, .. } = *pull;
    Version { number, head: pull.head.clone(), base_branch: pull.base_branch.clone(), changed_files }
}

impl Visit<'_> {
    pub(super) async fn gather(self, case: Case<'_>) -> Result<Gathered> {
        let (pull, target) = (case.pull, case.target());
        let (change, runs, comments, standing) = try_join!(
            self.change(pull),
            self.runs(&target),
            self.forge.comments(self.repo, pull.number),
            self.standing(&target),
        )?;
        let policy = &change.policies.in_force;
        let coverage = self.coverage(case, &runs, policy).await?;
        let (found, mut remarks, own_remarks) = try_join!(
            self.plans_and_code(case, &coverage, &change),
            self.remarks_on(case.ahead, policy),
            self.remarks(pull, &comments, policy),
        )?;
        remarks.extend(own_remarks);
        let Found { plans, mut gaps, fetched: Fetched { code, uncovered_roots }, head_files_url } = found;

        let arrived = Arrived { plans: &plans, gaps: &gaps, uncovered_roots: &uncovered_roots };
        let pushed_at = self.pushed_at(case, standing.as_ref(), policy).await;
        let timing = Timing { now: self.options.clock.now(), pushed_at };
        let (awaited, waits_until) = match coverage.lack(arrived, &change.changes, timing) {
            Lack::Awaited { what, until } => (what, Some(until)),
            Lack::Settled(missing) => {
                gaps.extend(missing);
                (Vec::new(), None)
            }
        };
        let attempts_plans = coverage.attempts_plans() || !plans.is_empty();

        let commits = [pull].into_iter().chain(case.ahead).map(|member| member.head.clone()).collect();
        let Change { base, policies, listed, .. } = change;
        let inputs = Inputs { plans, gaps, awaited, policies, code, commits, remarks, ..Inputs::default() };
        let setting = Setting {
            venue: if case.group.is_some() || is_in_train(pull) { Venue::MergeGroup } else { Venue::PullRequest },
            head_files_url,
            base_files_url: Some(base.files_url),
            retry_url: self.job.filter(|job| job.is_gate).and_then(|job| job.url.clone()),
            ..Setting::default()
        };
        let reviewed = Reviewed { inputs: Arc::new(inputs), setting };
        Ok(Gathered { reviewed, comments, standing, waits_until, attempts_plans, listed })
    }

    async fn change(self, pull: &Pull) -> Result<Change> {
        let base = async {
            let base = self.forge.tree(self.repo, &pull.base_branch).await?;
            Ok((Policies::from_base(self.policy_file(&base.files).await?.as_deref()), base))
        };
        let listed = async {
            match self.memory.changed.get(&self.here(version(pull))).await {
                Some(listed) => Ok(listed),
                None => self.forge.changed(self.repo, pull).await.map(Arc::new),
            }
        };
        let ((mut policies, base), listed) = try_join!(base, listed)?;

        let mut paths = listed.paths.clone();
        if !listed.complete {
            // This takes in what the base branch has changed meanwhile too, which errs towards a closed gate.
            let head = self.tree_at(&pull.head).await?;
            paths = paths.iter().chain(differing(&base.files, &head.files)).unique().cloned().collect();
        }
        if paths.iter().any(|path| is_policy(path)) {
            let head = self.tree_at(&pull.head).await?;
            policies = policies.proposing(self.policy_file(&head.files).await?.as_deref());
        }
        let changes = Changes::new(&paths, &policies.in_force);
        let changes = if listed.complete { changes } else { changes.and_unlisted() };
        Ok(Change { base, policies, changes, listed })
    }

    async fn runs(self, target: &Target) -> Result<Vec<Run>> {
        match self.job.and_then(|job| job.plans.as_ref()) {
            Some(_) => Ok(Vec::new()),
            None => self.forge.ci(self.repo, target).await,
        }
    }

    async fn standing(self, target: &Target) -> Result<Option<Posted>> {
        if self.job.is_some_and(|job| job.is_gate) {
            return Ok(None);
        }
        match self.forge.status(self.repo, target).await {
            // The review is still worth printing, and the write will name the permission.
            Err(Error::Denied { .. }) if self.job.is_some() => Ok(None),
            standing => standing,
        }
    }

    async fn coverage<'c>(self, case: Case<'c>, runs: &'c [Run], policy: &'c Policy) -> Result<Coverage<'c>>
    where
        Self: 'c,
    {
        let pull = case.pull;
        let branches = Branches { number: pull.number, head: &pull.head_branch, base: &pull.base_branch };
        let scope = Scope {
            policy,
            layout: if self.forge.kind() == Kind::GitLab { Layout::Pipeline } else { Layout::Workflows },
            commit: case.commit(),
            pull: case.group.is_none().then_some(branches),
            caller: self.job.map(|job| &job.caller),
        };
        let coverage = Coverage::new(runs, scope);
        if case.group.is_some() || coverage.artifacts().is_empty() {
            return Ok(coverage);
        }
        let key = self.here((version(pull), runs.iter().map(|run| run.id).collect()));
        let retargeted_at = self.memory.retargeted.try_get_with(key, self.forge.retargeted_at(self.repo, pull));
        Ok(coverage.retargeted(retargeted_at.await.map_err(Arc::unwrap_or_clone)?))
    }

    async fn plans_and_code(self, case: Case<'_>, coverage: &Coverage<'_>, change: &Change) -> Result<Found> {
        let (policy, changed) = (&change.policies.in_force, change.changes.terraform());
        let (given, artifacts) = (self.job.and_then(|job| job.plans.as_ref()), coverage.artifacts());
        if given.is_none() && artifacts.is_empty() && (changed.is_empty() || !coverage.attempts_plans()) {
            return Ok(Found::default());
        }
        let plans = async {
            match given {
                Some(given) => Ok(name_plans(given, policy)),
                None => self.plans(&artifacts, policy).await,
            }
        };
        let ((plans, gaps), head) = try_join!(plans, self.tree_at(case.commit()))?;
        let fetched = self.code((&change.base.files, &head.files), &plans, changed, policy).await?;
        Ok(Found { plans, gaps, fetched, head_files_url: Some(head.files_url.clone()) })
    }

    /// No forge says when a commit was pushed, so this is the earliest sign of it. None if CI has had its chance.
    async fn pushed_at(self, case: Case<'_>, standing: Option<&Posted>, policy: &Policy) -> Option<Timestamp> {
        if self.job.is_some_and(|job| job.wait.is_zero() || job.plans.is_some()) {
            return None;
        }
        // An earlier pull request may have left its status on the same commit.
        let standing =
            standing.filter(|posted| posted.ours && posted.posted_at.is_none_or(|at| at >= case.pull.created_at));
        if policy.enforce && standing.is_some_and(|posted| posted.status.verdict != Verdict::Waiting) {
            return None;
        }
        let signs =
            [case.group.is_none().then_some(case.pull.updated_at), standing.and_then(|posted| posted.posted_at)];
        let earliest = signs.into_iter().flatten().fold(self.options.clock.now(), Timestamp::min);
        let key = self.here((case.pull.number, case.commit().to_owned()));
        Some(self.memory.pushed_at.entry(key).or_insert(earliest).await.into_value())
    }
}

#[derive(Default)]
struct Found {
    plans: Vec<NamedPlan>,
    gaps: Vec<Gap>,
    fetched: Fetched,
    head_files_url: Option<String>,
}
