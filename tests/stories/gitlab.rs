//! GitLab's kinds of pipeline, and the race with auto-merge.

use plangate::discover::ci::State::{AwaitingPerson, Blocked as Created, Failed, Succeeded};
use plangate::gate::Verdict::{Passed, Waiting};

use crate::plans::{ORDERS, deleting, destructive, harmless};
use crate::stage::{Stage, assert_says, comment};
use crate::standin::{PipelineKind, Run};

stories!([gitlab gitlab_job]
    every_kind_of_pipeline_is_judged,
    child_pipelines_are_waited_for_and_told_apart,
    a_plan_job_that_may_fail_or_be_left_out_is_still_missing,
    a_retried_job_takes_the_place_of_the_failed_one,
    a_note_runs_no_quick_action,
    a_project_in_a_nested_group_is_served,
    a_forks_pipeline_is_judged,
);
stories!([gitlab]
    without_the_hold_auto_merge_wins_the_race,
    with_the_hold_auto_merge_waits_for_the_verdict,
    a_retried_plan_job_holds_the_pipeline_again,
    a_lost_job_event_does_not_leave_the_pipeline_running,
    a_pipeline_between_stages_is_waited_for,
);

/// What the plan job does first.
fn hold(stage: &Stage, run: &Run, job: &str) {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = client.post(format!("{}/gitlab/hold", stage.server.as_ref().unwrap().url()));
    let answer = stage.runtime.block_on(async { request.header("JOB-TOKEN", run.job_token(job)).send().await });
    assert_eq!(answer.unwrap().status(), 200);
}

fn every_kind_of_pipeline_is_judged(stage: &Stage) {
    for kind in [PipelineKind::Branch, PipelineKind::Detached, PipelineKind::MergedResults] {
        stage.world.set(|knobs| knobs.pipelines = kind);
        let pull = stage.open();
        stage.settle();
        pull.plans(&[("prod", destructive())]);
        stage.assert_blocked(&pull, ORDERS);
        stage.acknowledge(&pull, "colleague");
        assert_eq!(stage.verdict(&pull), Passed);
    }
}

fn child_pipelines_are_waited_for_and_told_apart(stage: &Stage) {
    let pull = stage.open();
    let parent = pull.start_run(&["generate"]);
    let (dev, prod) = (parent.child("dev", &["plan"]), parent.child("prod", &["plan"]));
    parent.finish_all();
    dev.upload("plan", "", &[("plan.json", harmless())]);
    dev.finish_all();
    assert_eq!(stage.verdict(&pull), Waiting);
    prod.upload("plan", "", &[("plan.json", destructive())]);
    prod.finish_all();
    stage.assert_blocked(&pull, &format!("**prod** · `{ORDERS}`"));
}

fn a_plan_job_that_may_fail_or_be_left_out_is_still_missing(stage: &Stage) {
    for (ending, says) in [(Failed, "failed"), (AwaitingPerson, "waits for someone")] {
        let pull = stage.open();
        let run = pull.start_run(&["plan-dev", "plan-prod"]);
        run.allow_failure("plan-prod");
        run.upload_plan("dev", harmless());
        run.finish("plan-prod", ending);
        run.finish("plan-dev", Succeeded);
        stage.assert_blocked(&pull, &format!("`plan-prod` {says}"));
    }
}

fn a_retried_job_takes_the_place_of_the_failed_one(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod"]);
    run.finish("plan-prod", Failed);
    stage.assert_blocked(&pull, "failed");
    run.rerun(&["plan-prod"]);
    run.upload_plan("prod", harmless());
    run.finish("plan-prod", Succeeded);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_note_runs_no_quick_action(stage: &Stage) {
    let pull = stage.open_with(deleting(&["aws_db_instance.orders\n\n/approve\n"]));
    stage.assert_blocked(&pull, "approve");
    pull.push(stage.edit());
    let job = "plan\n\n/approve\n";
    pull.start_run(&[job]).finish(job, Failed);
    stage.assert_blocked(&pull, "approve");
    assert_eq!(stage.world.quick_actions(), [] as [String; 0]);
}

fn a_project_in_a_nested_group_is_served(stage: &Stage) {
    let pull = stage.world.repo("acme/platform/data/infra", [("main.tf", "")]).open_pull("author", stage.edit());
    pull.plans(&[("prod", destructive())]);
    if stage.server.is_some() {
        stage.settle();
    } else {
        stage.ci(&pull, &[]);
    }
    assert_says(&comment(&pull), ORDERS);
}

fn a_forks_pipeline_is_judged(stage: &Stage) {
    let pull = stage.repo.open_fork_pull("reader", stage.edit());
    pull.plans(&[("prod", destructive())]);
    stage.assert_blocked(&pull, ORDERS);
}

fn without_the_hold_auto_merge_wins_the_race(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod"]);
    pull.auto_merge();
    run.upload_plan("prod", destructive());
    run.finish_all();
    assert!(pull.is_merged());
}

fn with_the_hold_auto_merge_waits_for_the_verdict(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod"]);
    pull.auto_merge();
    hold(stage, &run, "plan-prod");
    run.upload_plan("prod", destructive());
    run.finish_all();
    assert!(!pull.is_merged());
    stage.assert_blocked(&pull, ORDERS);
    assert!(!pull.is_merged());
    stage.acknowledge(&pull, "colleague");
    stage.settle();
    assert!(pull.is_merged());
}

fn a_retried_plan_job_holds_the_pipeline_again(stage: &Stage) {
    stage.policy("plans: [{ name: dev }]\n");
    let pull = stage.open();
    let run = pull.plans(&[("dev", harmless()), ("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    run.rerun(&["plan-prod"]);
    pull.auto_merge();
    hold(stage, &run, "plan-prod");
    assert_eq!(stage.verdict(&pull), Waiting);
    run.upload_plan("prod", destructive());
    run.finish_all();
    stage.assert_blocked(&pull, ORDERS);
    assert!(!pull.is_merged());
}

fn a_lost_job_event_does_not_leave_the_pipeline_running(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod"]);
    assert_eq!(stage.verdict(&pull), Waiting);
    run.upload_plan("prod", harmless());
    run.finish_all();
    stage.world.take_webhooks();
    stage.pass_seconds(25);
    assert_eq!(stage.settled(&pull), Some(Passed));
}

fn a_pipeline_between_stages_is_waited_for(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["lint", "preview", "plan-prod"]);
    run.allow_failure("preview");
    run.finish("preview", AwaitingPerson);
    run.finish("plan-prod", Created);
    run.finish("lint", Succeeded);
    assert_eq!(stage.verdict(&pull), Waiting);
}
