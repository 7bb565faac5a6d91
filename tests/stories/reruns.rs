//! One commit can have different plans over time.

use plangate::discover::ci::State::{Cancelled, Failed, Skipped, Succeeded};
use plangate::gate::Verdict::{Passed, Waiting};

use crate::plans::{INVOICES, ORDERS, deleting, destructive, harmless};
use crate::stage::{Stage, assert_says, comment};

const BOTH_EXPECTED: &str = "plans: [{ name: dev }, { name: prod }]\n";

stories!(everywhere
    a_rerun_with_a_new_destruction_closes_the_gate,
    a_rerun_of_prod_alone_keeps_dev,
    a_failed_rerun_does_not_pass_on_the_old_artifact,
    nor_does_it_where_the_policy_lists_the_plans,
    an_expired_artifact_needs_a_new_run,
);
stories!(github
    a_failed_rerun_counts_though_no_job_is_named_for_plans,
    a_later_run_takes_the_place_of_a_cancelled_one,
    a_later_run_that_skips_planning_changes_nothing,
    an_attempt_in_the_name_does_not_keep_the_old_plan,
);

fn a_rerun_with_a_new_destruction_closes_the_gate(stage: &Stage) {
    let pull = stage.open();
    let run = pull.plans(&[("prod", destructive())]);
    stage.assert_blocked(&pull, ORDERS);
    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);

    stage.pass_seconds(2 * 86_400);
    run.rerun(&["plan-prod"]);
    assert_eq!(stage.verdict(&pull), Waiting);
    run.upload_plan("prod", deleting(&[ORDERS, INVOICES]));
    run.finish_all();
    stage.assert_blocked(&pull, INVOICES);
}

fn a_rerun_of_prod_alone_keeps_dev(stage: &Stage) {
    let pull = stage.open();
    let run = pull.plans(&[("dev", deleting(&[INVOICES])), ("prod", destructive())]);
    stage.assert_blocked(&pull, ORDERS);
    stage.pass_seconds(5);
    run.rerun(&["plan-prod"]);
    run.upload_plan("prod", harmless());
    run.finish_all();
    stage.assert_blocked(&pull, INVOICES);
    assert!(!comment(&pull).contains(&format!("🔒 **prod** · `{ORDERS}`")));
}

fn a_failed_rerun_does_not_pass_on_the_old_artifact(stage: &Stage) {
    let pull = stage.open();
    let run = pull.plans(&[("dev", harmless()), ("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    stage.pass_seconds(5);
    run.rerun(&["plan-prod"]);
    assert_eq!(stage.verdict(&pull), Waiting);
    run.finish("plan-prod", Failed);
    stage.assert_blocked(&pull, "`plan-prod` failed");
}

fn nor_does_it_where_the_policy_lists_the_plans(stage: &Stage) {
    stage.policy(BOTH_EXPECTED);
    a_failed_rerun_does_not_pass_on_the_old_artifact(stage);
}

fn an_expired_artifact_needs_a_new_run(stage: &Stage) {
    let pull = stage.open();
    let run = pull.plans(&[("prod", destructive())]);
    stage.assert_blocked(&pull, ORDERS);
    run.expire();
    stage.acknowledge(&pull, "colleague");
    stage.assert_blocked(&pull, "has expired");
    assert!(!comment(&pull).contains("/plangate ack"));

    stage.pass_seconds(5);
    run.rerun(&["plan-prod"]);
    run.upload_plan("prod", destructive());
    run.finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_failed_rerun_counts_though_no_job_is_named_for_plans(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["terraform", "lint"]);
    run.upload("terraform", "tfplan", &[("plan.json", harmless())]);
    run.finish("terraform", Succeeded);
    run.finish("lint", Failed);
    assert_eq!(stage.verdict(&pull), Passed);
    stage.pass_seconds(5);
    run.rerun(&["terraform"]);
    run.finish("terraform", Failed);
    stage.assert_blocked(&pull, "`terraform` failed");
}

fn a_later_run_takes_the_place_of_a_cancelled_one(stage: &Stage) {
    let pull = stage.open();
    pull.start_run(&["plan"]).finish("plan", Cancelled);
    stage.assert_blocked(&pull, "was cancelled");
    stage.pass_seconds(5);
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_later_run_that_skips_planning_changes_nothing(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan-dev", "plan-prod"]);
    run.upload_plan("dev", harmless());
    run.finish("plan-prod", Failed);
    run.finish_all();
    stage.pass_seconds(5);
    pull.start_run(&["plan"]).finish("plan", Skipped);
    stage.assert_blocked(&pull, "`plan-prod` failed");
}

fn an_attempt_in_the_name_does_not_keep_the_old_plan(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan"]);
    run.upload("plan", "tfplan-prod-attempt-1", &[("plan.json", destructive())]);
    run.finish_all();
    stage.assert_blocked(&pull, ORDERS);
    stage.pass_seconds(5);
    run.rerun(&["plan"]);
    run.upload("plan", "tfplan-prod-attempt-2", &[("plan.json", harmless())]);
    run.finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
    assert_says(&comment(&pull), "prod");
}
