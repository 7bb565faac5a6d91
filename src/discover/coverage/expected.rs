//! The plans that should be there once CI has ended, and are not.

use itertools::Itertools;

use super::failures::Failure;
use super::words::{agree, telling};
use super::{Arrived, Changes, Coverage, Layout};
use crate::discover::ci::State;
use crate::discover::{Gap, GapKind};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::policy::Policy;

/// A plan that the policy expects of this change.
#[derive(Debug)]
pub(super) struct Absent<'a> {
    name: &'a str,
    changed_path: Option<&'a String>,
}

impl Absent<'_> {
    /// Whether its artifact is there, and cannot be used.
    pub fn is_among<'g>(&self, mut unusable: impl Iterator<Item = &'g Gap>) -> bool {
        unusable.any(|gap| telling(&gap.plan) == telling(self.name))
    }

    pub fn failure<'f>(&self, failures: &'f [Failure]) -> Option<&'f Failure> {
        failures.iter().find(|failure| agree(&failure.gap.plan, self.name))
    }
}

pub(super) fn absent<'a>(policy: &'a Policy, arrived: Arrived, changes: &'a Changes) -> Vec<Absent<'a>> {
    let absent = policy.plans.iter().filter(|plan| arrived.plans.iter().all(|there| there.name.full != plan.name));
    absent.filter_map(|plan| Some(Absent { name: &plan.name, changed_path: changes.calling_for(plan)? })).collect()
}

impl Coverage<'_> {
    /// One gap for each thing that went wrong: a plan whose absence is already explained gets no second one.
    pub(super) fn missing(
        &self,
        arrived: Arrived,
        changes: &Changes,
        absent: &[Absent],
        stale: &[Gap],
        failures: Vec<Failure>,
    ) -> Vec<Gap> {
        let unusable = || arrived.gaps.iter().chain(stale);
        let mut gaps = Vec::new();
        if self.scope.policy.plans.is_empty() {
            gaps.extend(failures.into_iter().map(|failure| failure.gap));
            let explained: Vec<_> = unusable().chain(&gaps).map(|gap| telling(&gap.plan)).collect();
            let is_explained = |root: &str| explained.iter().any(|words| words.is_subset(&telling(root)));
            if !arrived.plans.is_empty() || !explained.is_empty() {
                gaps.extend(
                    arrived.uncovered_roots.iter().filter(|root| !is_explained(root)).map(|root| unplanned(root)),
                );
            } else if let Some(path) = changes.terraform().first() {
                let cause = phrase!("{} changed, and CI made no plan for this commit.", code(path));
                gaps.push(missing("default", cause, self.how_to_bring_plans()));
            }
        } else {
            for plan in absent.iter().filter(|plan| !plan.is_among(unusable())) {
                gaps.push(self.expected_gap(plan, arrived, plan.failure(&failures)));
            }
            gaps.extend(failures.into_iter().filter(|failure| failure.left_old_plan).map(|failure| failure.gap));
        }
        gaps.into_iter().unique_by(|gap| gap.plan.clone()).collect()
    }

    fn expected_gap(&self, plan: &Absent, arrived: Arrived, failure: Option<&Failure>) -> Gap {
        let reason = match plan.changed_path {
            Some(path) => phrase!("{} changed", code(path)),
            None => phrase!("more files changed than the forge lists"),
        };
        let mut cause = phrase!("The policy expects the plan {}, as {}, and there is none.", code(plan.name), reason);
        let remedy = match (failure, arrived.plans.first()) {
            (Some(failure), _) => {
                cause.push(phrase!(" {}", failure.gap.cause.clone()));
                failure.gap.remedy.clone()
            }
            (None, Some(other)) => phrase!(
                "Have CI upload it under that name, as it does {}, or correct `plans` in `.plangate.yml`.",
                code(&other.name.full)
            ),
            (None, None) => self.how_to_bring_plans(),
        };
        missing(plan.name, cause, remedy)
    }

    fn how_to_bring_plans(&self) -> Phrase {
        if let Some(run) = self.runs.iter().find(|run| run.state == State::AwaitingPerson && run.jobs.is_empty()) {
            return phrase!("Approve the run of {}.", code(&run.name));
        }
        let holder = match self.scope.layout {
            Layout::Workflows => "in an artifact",
            Layout::Pipeline => "under `artifacts:paths` of a job",
        };
        let named = match self.scope.policy.artifacts.as_slice() {
            [] => phrase!("with `plan` or `tfplan` in its name"),
            patterns => phrase!("whose name matches {}", Phrase::list(patterns.iter().map(|pattern| code(&pattern.0)))),
        };
        let mut remedy = Phrase::default();
        if self.runs.iter().all(|run| self.is_callers_workflow(run)) {
            remedy.push("No plan job has started: look for a merge conflict, a path filter or `[skip ci]`. ");
        }
        remedy.push(phrase!(
            "Have CI run `terraform show -json tfplan | plangate scrub - > plan.json` and keep that file {} {} \
             (`plangate init` writes such a job). Files that need no plan go under `ignore` in `.plangate.yml`.",
            holder,
            named
        ));
        remedy
    }
}

fn unplanned(root: &str) -> Gap {
    let folder = if root.is_empty() { "." } else { root };
    missing(
        folder,
        phrase!("The root module {} was changed or removed, and no plan covers it.", code(folder)),
        phrase!(
            "Have CI plan it, or name it as a plan's `root` in `.plangate.yml`. \
             If it was removed, its resources stay behind unless they were destroyed first."
        ),
    )
}

fn missing(plan: &str, cause: Phrase, remedy: Phrase) -> Gap {
    Gap { kind: GapKind::Missing, plan: plan.into(), cause, remedy }
}
