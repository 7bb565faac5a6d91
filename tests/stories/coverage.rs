//! Which runs count, for the shapes of CI that one workflow on a stand-in cannot take.

use jiff::{SignedDuration, Timestamp};
use plangate::discover::ci::{Artifact, Job, Run, RunPull, State, Trigger};
use plangate::discover::coverage::{Arrived, Branches, Caller, Changes, Coverage, Lack, Layout, Scope, Timing};
use plangate::discover::{Link, name_plans, unpack};
use plangate::policy::Policy;

use crate::plans::harmless;

fn at(second: u64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second as i64)
}

fn for_pulls(pulls: &[(u64, &str)]) -> Trigger {
    let pulls = pulls.iter().map(|(number, base)| RunPull { number: *number, base_branch: Some(base.to_string()) });
    Trigger::PullRequest { pulls: pulls.collect(), head_branch: Some("topic".into()) }
}

/// A run that starts at the second `id`, and uploads one second later.
fn run(id: u64, workflow: &str, jobs: &[(&str, State)], artifacts: &[&str]) -> Run {
    let states = [State::Running, State::Failed, State::Cancelled];
    let job = |(n, (name, state)): (usize, &(&str, State))| Job {
        id: id * 10 + n as u64,
        name: name.to_string(),
        state: *state,
        started_at: Some(at(id)),
    };
    let artifact = |name: &&str| Artifact {
        id: format!("{id}/{name}"),
        name: name.to_string(),
        uploaded_at: at(id + 1),
        size: 1,
        expired: false,
    };
    Run {
        id,
        attempt: 1,
        link: Link { label: format!("run {id}"), url: None },
        workflow: format!(".github/workflows/{workflow}.yml"),
        name: workflow.into(),
        trigger: for_pulls(&[(7, "main")]),
        state: states.into_iter().find(|state| jobs.iter().any(|job| job.1 == *state)).unwrap_or(State::Succeeded),
        created_at: at(id),
        started_at: at(id),
        jobs: jobs.iter().enumerate().map(job).collect(),
        artifacts: artifacts.iter().map(artifact).collect(),
    }
}

fn planned(id: u64, workflow: &str, artifact: &str) -> Run {
    run(id, workflow, &[("plan", State::Succeeded)], &[artifact])
}

#[derive(Default)]
struct Case {
    policy: &'static str,
    caller: Option<Caller>,
    retargeted_at: Option<u64>,
    pushed_at: Option<u64>,
}

impl Case {
    /// The plans that count, with their runs, then what is awaited or missing.
    fn sees(&self, runs: &[Run]) -> String {
        let policy = &Policy::parse(self.policy.as_bytes()).unwrap();
        let pull = Some(Branches { number: 7, head: "topic", base: "main" });
        let scope = Scope { policy, layout: Layout::Workflows, commit: "3f2a9c1", pull, caller: self.caller.as_ref() };
        let coverage = Coverage::new(runs, scope).retargeted(self.retargeted_at.map(at));
        let uploads: Vec<_> =
            coverage.artifacts().iter().map(|found| found.upload(unpack(&harmless()).into())).collect();
        let (plans, gaps) = name_plans(&uploads, policy);
        let arrived = Arrived { plans: &plans, gaps: &gaps, uncovered_roots: &[] };
        let timing = Timing { now: at(1000), pushed_at: self.pushed_at.map(at) };
        let lack = match coverage.lack(arrived, &Changes::new(&["main.tf".into()], policy), timing) {
            Lack::Awaited { what, .. } => what.iter().map(|what| format!("awaits {what}")).collect(),
            Lack::Settled(gaps) => gaps.iter().map(|gap| format!("{:?} {}", gap.kind, gap.plan)).collect::<Vec<_>>(),
        };
        let plans = plans.iter().map(|plan| format!("{} of {}", plan.name.full, plan.run.as_ref().unwrap().label));
        plans.chain(lack).collect::<Vec<_>>().join(", ")
    }
}

fn sees(runs: &[Run]) -> String {
    Case::default().sees(runs)
}

#[test]
fn two_workflows_can_use_one_artifact_name() {
    assert_eq!(
        sees(&[planned(100, "dev", "tfplan"), planned(200, "prod", "tfplan")]),
        "dev of run 100, prod of run 200"
    );
}

#[test]
fn the_newest_upload_counts_and_a_tie_keeps_both() {
    assert_eq!(sees(&[planned(200, "ci", "tfplan-prod"), planned(100, "ci", "tfplan-prod")]), "prod of run 200");
    let tied = Run { id: 101, ..planned(100, "ci", "tfplan-prod") };
    assert_eq!(sees(&[planned(100, "ci", "tfplan-prod"), tied]), "prod of run 100, prod-2 of run 100");
}

#[test]
fn a_run_for_something_else_does_not_count() {
    let other_branch = Trigger::Push { branch: Some("main".into()) };
    for trigger in [Trigger::Other, Trigger::MergeGroup, other_branch, for_pulls(&[(8, "main")])] {
        let later = Run { trigger, ..planned(200, "ci", "tfplan-prod") };
        assert_eq!(sees(&[planned(100, "ci", "tfplan-prod"), later]), "prod of run 100");
    }
}

#[test]
fn runs_of_one_branch_into_two_bases_all_count() {
    let shared = |id| Run { trigger: for_pulls(&[(7, "main"), (8, "release")]), ..planned(id, "ci", "tfplan-prod") };
    assert_eq!(sees(&[shared(100), shared(200)]), "prod of run 100, prod-2 of run 200");
}

#[test]
fn a_push_run_hides_no_failure_but_may_be_cancelled_in_favour_of_another() {
    let pushed = |run| Run { trigger: Trigger::Push { branch: Some("topic".into()) }, ..run };
    let failed = run(100, "ci", &[("plan (prod)", State::Failed)], &[]);
    assert_eq!(sees(&[failed, pushed(planned(200, "ci", "tfplan-dev"))]), "dev of run 200, Missing plan (prod)");
    let cancelled = pushed(run(100, "ci", &[("plan", State::Cancelled)], &[]));
    assert_eq!(sees(&[cancelled, planned(200, "ci", "tfplan-dev")]), "dev of run 200");
}

#[test]
fn a_workflow_that_never_got_to_its_jobs_is_a_missing_plan() {
    for state in [State::Failed, State::AwaitingPerson] {
        let jobless = |workflow| Run { state, ..run(200, workflow, &[], &[]) };
        let dev = || planned(100, "dev", "tfplan-dev");
        assert_eq!(sees(&[dev(), jobless("terraform-prod")]), "dev of run 100, Missing terraform-prod");
        assert_eq!(sees(&[dev(), jobless("docs")]), "dev of run 100");
    }
}

#[test]
fn a_rerun_is_awaited_before_its_jobs_are_listed() {
    let rerun = Run { attempt: 2, state: State::Running, ..planned(100, "ci", "tfplan-prod") };
    for policy in ["", "plans: [{ name: prod }]"] {
        let seen = Case { policy, ..Case::default() }.sees(std::slice::from_ref(&rerun));
        assert_eq!(seen, "prod of run 100, awaits the run of `ci`");
    }
}

#[test]
fn after_a_retarget_each_workflow_must_run_anew() {
    let runs = [planned(100, "a", "tfplan-dev"), planned(110, "b", "tfplan-prod"), planned(200, "a", "tfplan-dev")];
    assert_eq!(Case { retargeted_at: Some(200), ..Case::default() }.sees(&runs), "dev of run 200, Stale tfplan-prod");
}

#[test]
fn a_gate_job_beside_the_plan_jobs_waits_for_them_and_not_for_itself() {
    let caller = Some(Caller { run: Some(100), job_name: Some("gate".into()), ..Caller::default() });
    let sees = |jobs: &[(&str, State)]| {
        Case { caller: caller.clone(), ..Case::default() }.sees(&[run(100, "ci", jobs, &["tfplan-dev"])])
    };
    assert_eq!(sees(&[("plan", State::Succeeded), ("Review the plan", State::Running)]), "dev of run 100");
    assert_eq!(sees(&[("gate", State::Running), ("soak", State::Running)]), "dev of run 100");
    assert_eq!(sees(&[("gate", State::Running), ("plan", State::Running)]), "dev of run 100, awaits the job `plan`");
    assert_eq!(sees(&[("gate", State::Running), ("plan", State::Blocked)]), "dev of run 100, Missing plan");
}

#[test]
fn a_later_run_that_plans_a_part_hides_no_failure_of_the_rest() {
    let plans = |id, prod| run(id, "ci", &[("plan dev", State::Succeeded), ("plan prod", prod)], &["tfplan-dev"]);
    assert_eq!(sees(&[plans(100, State::Failed), plans(200, State::Skipped)]), "dev of run 200, Missing plan prod");
    assert_eq!(sees(&[plans(100, State::Failed), plans(200, State::Succeeded)]), "dev of run 200");
}

#[test]
fn an_approval_in_the_matrix_of_an_uploader_is_a_missing_plan() {
    let beside = |name| {
        let jobs = [("terraform (dev)", State::Succeeded), (name, State::AwaitingPerson)];
        sees(&[Run { state: State::AwaitingPerson, ..run(100, "ci", &jobs, &["tfplan-dev"]) }])
    };
    assert_eq!(beside("terraform (prod)"), "dev of run 100, Missing terraform (prod)");
    assert_eq!(beside("release (prod)"), "dev of run 100");
}

#[test]
fn a_job_that_starts_late_has_its_own_hour() {
    let mut approved =
        run(900, "ci", &[("plan dev", State::Succeeded), ("plan prod", State::Running)], &["tfplan-dev"]);
    approved.started_at -= SignedDuration::from_hours(3);
    for policy in ["", "plans: [{ name: dev }]"] {
        let seen = Case { policy, ..Case::default() }.sees(std::slice::from_ref(&approved));
        assert_eq!(seen, "dev of run 900, awaits the job `plan prod`");
    }
}

#[test]
fn a_branchs_old_run_is_no_sign_that_the_pull_requests_ci_has_started() {
    let lint = run(100, "lint", &[("lint", State::Succeeded)], &[]);
    let lint = [Run { trigger: Trigger::Push { branch: Some("topic".into()) }, ..lint }];
    assert_eq!(Case { pushed_at: Some(999), ..Case::default() }.sees(&lint), "awaits CI to start");
    assert_eq!(Case { pushed_at: Some(900), ..Case::default() }.sees(&lint), "Missing default");
}

#[test]
fn with_listed_plans_a_gate_job_does_not_wait_for_workflows_that_would_not_wake_it() {
    let case = Case { policy: "plans: [{ name: prod }]", caller: Some(Caller::default()), ..Case::default() };
    let running = |workflow| run(200, workflow, &[("check", State::Running)], &[]);
    let failed = run(100, "ci", &[("plan prod", State::Failed)], &[]);
    assert_eq!(case.sees(&[failed, running("soak"), running("terraform-lint")]), "Missing prod");
    assert_eq!(case.sees(&[running("soak")]), "Missing prod");
    assert_eq!(case.sees(&[running("terraform")]), "awaits the run of `terraform`");
}
