//! Every wait has an end, and needs no webhook to reach it.

use plangate::discover::ci::State::{AwaitingPerson, Succeeded};
use plangate::gate::Verdict::{Blocked, Passed, Waiting};

use crate::plans::{ORDERS, destructive, harmless};
use crate::stage::{Stage, assert_says, comment};

stories!(servers
    without_terraform_or_ci_it_passes_after_a_minute,
    ci_that_never_starts_becomes_a_missing_plan,
    a_plan_job_that_never_ends_becomes_a_missing_plan,
    another_job_that_never_ends_is_given_up_on,
);
stories!(everywhere
    without_terraform_there_is_a_pass_and_no_comment,
    what_has_arrived_is_reported_meanwhile,
    a_job_that_waits_for_a_person_is_not_waited_for,
    with_listed_plans_other_jobs_are_not_waited_for,
    a_push_marks_the_comment_as_outdated,
    refresh_looks_again,
);
stories!([app] the_rerun_button_looks_again);

fn without_terraform_or_ci_it_passes_after_a_minute(stage: &Stage) {
    let pull = stage.repo.open_pull("author", [("README.md", "# Better\n")]);
    // With no pipeline, GitLab has nowhere to put a status.
    let expected = |verdict| (!stage.is_gitlab()).then_some(verdict);
    assert_eq!(stage.settled(&pull), expected(Waiting));
    stage.pass_seconds(61);
    assert_eq!(stage.settled(&pull), expected(Passed));
    assert_eq!(pull.bot_comments(), [] as [String; 0]);
}

fn ci_that_never_starts_becomes_a_missing_plan(stage: &Stage) {
    let pull = stage.open();
    stage.settle();
    stage.pass_seconds(50);
    pull.comment("colleague", "/plangate refresh");
    stage.settle();
    assert!(pull.bot_comments().is_empty());
    stage.pass_seconds(11);
    stage.settle();
    assert_says(&comment(&pull), "No plan job has started");
    if !stage.is_gitlab() {
        assert_eq!(stage.verdict(&pull), Blocked);
    }
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_plan_job_that_never_ends_becomes_a_missing_plan(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod"]);
    assert_eq!(stage.verdict(&pull), Waiting);
    stage.pass_seconds(3500);
    assert_eq!(stage.verdict(&pull), Waiting);
    stage.pass_seconds(110);
    stage.assert_blocked(&pull, "has not ended after an hour");
    run.upload_plan("prod", harmless());
    run.finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
}

fn another_job_that_never_ends_is_given_up_on(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod", "soak"]);
    run.upload_plan("prod", harmless());
    run.finish("plan-prod", Succeeded);
    assert_eq!(stage.verdict(&pull), Waiting);
    stage.pass_seconds(3610);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn without_terraform_there_is_a_pass_and_no_comment(stage: &Stage) {
    stage.policy("ignore: [\"modules/*\"]\n");
    let files = [("README.md", "# Better\n"), ("examples/basic/main.tf", "# x"), ("modules/queue/main.tf", "# y")];
    let pull = stage.repo.open_pull("author", files);
    pull.start_run(&["lint"]).finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
    assert_eq!(pull.bot_comments(), [] as [String; 0]);
}

fn what_has_arrived_is_reported_meanwhile(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-dev", "plan-prod"]);
    run.upload_plan("dev", destructive());
    run.finish("plan-dev", Succeeded);
    stage.sweep();
    assert_eq!(stage.verdict(&pull), Waiting);
    assert_says(&comment(&pull), ORDERS);
    assert_says(&comment(&pull), "`plan-prod`");
}

fn a_job_that_waits_for_a_person_is_not_waited_for(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod", "deploy"]);
    run.upload_plan("prod", harmless());
    run.finish("plan-prod", Succeeded);
    run.finish("deploy", AwaitingPerson);
    stage.sweep();
    assert_eq!(stage.verdict(&pull), Passed);
}

fn with_listed_plans_other_jobs_are_not_waited_for(stage: &Stage) {
    stage.policy("plans: [{ name: prod }]\n");
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod", "soak"]);
    assert_eq!(stage.verdict(&pull), Waiting);
    run.upload_plan("prod", harmless());
    run.finish("plan-prod", Succeeded);
    stage.pass_seconds(30);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_push_marks_the_comment_as_outdated(stage: &Stage) {
    let pull = stage.blocked();
    pull.push(stage.edit());
    let run = pull.start_run(&["plan-prod"]);
    assert_eq!(stage.verdict(&pull), Waiting);
    assert_says(&comment(&pull).to_lowercase(), "outdated");
    run.upload_plan("prod", harmless());
    run.finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
    assert!(!comment(&pull).to_lowercase().contains("outdated"));
}

fn refresh_looks_again(stage: &Stage) {
    let pull = stage.blocked();
    stage.policy("allow: [{ plans: [prod] }]\n");
    pull.comment("author", "/plangate refresh");
    assert_eq!(stage.verdict(&pull), Passed);
}

fn the_rerun_button_looks_again(stage: &Stage) {
    let pull = stage.blocked();
    stage.policy("allow: [{ plans: [prod] }]\n");
    pull.rerequest_check();
    assert_eq!(stage.verdict(&pull), Passed);
}
