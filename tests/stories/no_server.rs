//! What is particular to `plangate ci`. The other stories run through it too.

use std::collections::BTreeMap;
use std::fs;

use plangate::discover::ci::State::Succeeded;
use plangate::gate::Verdict::{Blocked, Passed, Waiting};

use crate::plans::{INVOICES, ORDERS, deleting, destructive, harmless};
use crate::stage::{Ran, Stage, assert_says, comment, plangate};
use crate::standin::{Fault, On, Pull};

stories!([actions gitlab_job]
    local_plans_take_the_place_of_artifacts,
    local_plans_of_an_old_commit_are_not_published,
    a_token_that_cannot_write_still_gives_the_review_and_the_verdict,
    a_passing_fault_is_tried_again,
    a_failing_forge_is_not_a_verdict,
);
stories!([actions]
    every_event_finds_the_pull_request,
    it_waits_neither_for_itself_nor_for_its_other_runs,
    without_terraform_it_does_not_wait_for_what_would_not_wake_it,
    with_no_fail_the_status_alone_carries_the_verdict,
    the_job_summary_holds_the_report,
    a_merge_group_gets_its_status,
    a_push_to_the_default_branch_is_nothing_to_do,
);
stories!([gitlab_job] the_note_links_to_the_job_and_no_status_is_posted, a_pipeline_without_a_merge_request_does_not_pass);

fn with_local_plan(variables: &BTreeMap<String, String>, plan: &[u8]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, plan).unwrap();
    plangate(variables, &["ci", &format!("prod={}", file.path().display())])
}

fn verdict_after(pull: &Pull, event: &str) -> plangate::gate::Verdict {
    let ran = plangate(&pull.job_env(event), &["ci"]);
    pull.check().unwrap_or_else(|| panic!("{event}: {ran:?}")).verdict
}

fn local_plans_take_the_place_of_artifacts(stage: &Stage) {
    let pull = stage.open_with(deleting(&[INVOICES]));
    assert_eq!(with_local_plan(&pull.job_env("pull_request"), &destructive()).status, 1);
    assert!(comment(&pull).contains(ORDERS) && !comment(&pull).contains(INVOICES));
    stage.acknowledge(&pull, "colleague");
    assert_eq!(with_local_plan(&pull.job_env("pull_request"), &destructive()).status, 0);
    assert_eq!(stage.world.downloads(), 0);

    assert_eq!(with_local_plan(&pull.job_env("pull_request"), b"{\"format_version\":").status, 1);
    assert_says(&comment(&pull), "cannot be reviewed");
}

fn local_plans_of_an_old_commit_are_not_published(stage: &Stage) {
    let pull = stage.open_with(harmless());
    let old_job = pull.job_env("pull_request");
    pull.push(stage.edit());
    let ran = with_local_plan(&old_job, &harmless());
    assert_eq!((ran.status, stage.writes()), (1, vec![]), "{ran:?}");
    assert_says(&ran.stderr, "a later push");
}

fn a_token_that_cannot_write_still_gives_the_review_and_the_verdict(stage: &Stage) {
    stage.world.fail(Fault::Forbidden, On::writes());
    let ran = stage.ci(&stage.open_with(destructive()), &["--no-fail"]);
    assert_eq!(ran.status, 1, "{ran:?}");
    assert_says(&ran.stdout, ORDERS);
    assert_says(&ran.stderr, "the comment was not written");
    assert_says(&ran.stderr, if stage.is_gitlab() { "api" } else { "statuses" });
    assert_eq!(stage.ci(&stage.open_with(harmless()), &[]).status, 0);
}

fn a_passing_fault_is_tried_again(stage: &Stage) {
    let pull = stage.open_with(destructive());
    stage
        .world
        .fail(Fault::StoredThenFailed, On::post(if stage.is_gitlab() { "/notes" } else { "/comments" }).times(1));
    stage.assert_blocked(&pull, ORDERS);
}

fn a_failing_forge_is_not_a_verdict(stage: &Stage) {
    let (pull, _) = stage.acknowledged();
    stage.world.fail(Fault::Forbidden, On::get("/jobs"));
    assert_eq!(stage.ci(&pull, &["--no-fail"]).status, 2);
    assert_eq!(pull.check().map(|check| check.verdict), (!stage.is_gitlab()).then_some(Waiting));
}

fn every_event_finds_the_pull_request(stage: &Stage) {
    for event in ["pull_request", "pull_request_target", "workflow_run", "issue_comment"] {
        for pull in [stage.open(), stage.repo.open_fork_pull("reader", stage.edit())] {
            pull.plans(&[("prod", destructive())]);
            assert_eq!(verdict_after(&pull, event), Blocked, "{event}");
        }
    }
}

fn it_waits_neither_for_itself_nor_for_its_other_runs(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod"]);
    assert_eq!(verdict_after(&pull, "pull_request_target"), Waiting);
    run.upload_plan("prod", harmless());
    run.finish("plan-prod", Succeeded);
    assert_eq!(verdict_after(&pull, "workflow_run"), Passed);
    assert_eq!(verdict_after(&pull, "pull_request_target"), Passed);
}

fn without_terraform_it_does_not_wait_for_what_would_not_wake_it(stage: &Stage) {
    let pull = stage.repo.open_pull("author", [("README.md", "# Better\n")]);
    assert_eq!(verdict_after(&pull, "pull_request_target"), Passed);
    pull.start_run(&["soak"]);
    assert_eq!(verdict_after(&pull, "pull_request_target"), Passed);
    assert!(pull.bot_comments().is_empty());
    assert_eq!(verdict_after(&stage.open(), "pull_request_target"), Blocked);
}

fn with_no_fail_the_status_alone_carries_the_verdict(stage: &Stage) {
    let pull = stage.open_with(destructive());
    assert_eq!(stage.ci(&pull, &["--no-fail"]).status, 0);
    assert_eq!(pull.check().unwrap().verdict, Blocked);
}

fn the_job_summary_holds_the_report(stage: &Stage) {
    let summary = tempfile::NamedTempFile::new().unwrap();
    fs::write(&summary, "An earlier step\n").unwrap();
    let mut variables = stage.open_with(destructive()).job_env("workflow_run");
    variables.insert("GITHUB_STEP_SUMMARY".into(), summary.path().display().to_string());
    plangate(&variables, &["ci"]);
    let text = fs::read_to_string(&summary).unwrap();
    assert!(text.starts_with("An earlier step\n") && text.contains(ORDERS), "{text}");
}

fn a_merge_group_gets_its_status(stage: &Stage) {
    let entry = stage.acknowledged().0.enqueue();
    let event = tempfile::NamedTempFile::new().unwrap();
    let delivery =
        stage.world.take_webhooks().into_iter().rfind(|hook| hook.headers["x-github-event"] == "merge_group");
    fs::write(&event, delivery.unwrap().body).unwrap();
    let mut variables = stage.repo.job_env(&entry.commit);
    variables.insert("GITHUB_EVENT_NAME".into(), "merge_group".into());
    variables.insert("GITHUB_EVENT_PATH".into(), event.path().display().to_string());
    assert_eq!(plangate(&variables, &["ci"]).status, 0);
    assert_eq!(entry.check().unwrap().verdict, Passed);
}

fn a_push_to_the_default_branch_is_nothing_to_do(stage: &Stage) {
    let ran = plangate(&stage.repo.job_env(&stage.repo.commit("main", stage.edit())), &["ci"]);
    assert_eq!((ran.status, stage.writes()), (0, vec![]), "{ran:?}");
}

fn the_note_links_to_the_job_and_no_status_is_posted(stage: &Stage) {
    let pull = stage.open_with(destructive());
    let variables = pull.job_env("pull_request");
    assert_eq!(plangate(&variables, &["ci", "--no-fail"]).status, 1);
    assert_says(&comment(&pull), &variables["CI_JOB_URL"]);
    assert!(pull.check().is_none());
}

fn a_pipeline_without_a_merge_request_does_not_pass(stage: &Stage) {
    let ran = plangate(&stage.repo.job_env(&stage.repo.commit("main", stage.edit())), &["ci"]);
    assert_eq!(ran.status, 2);
    assert_says(&ran.stderr, "merge_request_event");
}

#[test]
fn outside_ci_it_says_what_to_set() {
    let ran = plangate(&BTreeMap::new(), &["ci"]);
    assert_eq!(ran.status, 2);
    assert_says(&ran.stderr, "PLANGATE_GITHUB_TOKEN");
}
