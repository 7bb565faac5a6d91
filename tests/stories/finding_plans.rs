//! A plan that should be there and is not.

use plangate::discover::ci::State::{AwaitingPerson, Cancelled, Failed, Skipped, Succeeded};
use plangate::gate::Verdict::Passed;

use crate::plans::{ORDERS, destructive, harmless, roots};
use crate::stage::{Stage, assert_says, comment};
use crate::standin::Files;

stories!(everywhere
    dev_alone_does_not_pass_for_prod,
    a_missing_plan_is_accepted_for_one_commit,
    a_plan_skipped_after_a_failure_is_missing,
    terraform_without_a_plan_says_how_to_make_one,
    a_wrong_file_says_how_to_make_the_right_one,
    a_cost_report_beside_the_plan_is_skipped,
    a_saved_plan_counts_as_read_once_its_json_is,
    a_changed_root_module_needs_its_own_plan,
    so_does_a_deleted_one,
    devs_plan_does_not_cover_prod_for_fitting_its_code_better,
    files_past_the_forges_cap_still_count,
    the_policy_says_which_plans_a_path_calls_for,
    the_policy_can_name_the_artifacts,
);
stories!(github a_failed_job_in_the_matrix_of_an_uploader_is_a_missing_plan, a_fork_is_judged_though_its_run_names_no_pull_request);

fn dev_alone_does_not_pass_for_prod(stage: &Stage) {
    for (ending, says) in [(Failed, "failed"), (Cancelled, "was cancelled"), (AwaitingPerson, "waits for someone")] {
        let pull = stage.open();
        let run = pull.start_run(&["plan-dev", "plan-prod"]);
        run.upload_plan("dev", harmless());
        run.finish("plan-dev", Succeeded);
        run.finish("plan-prod", ending);
        // GitHub sends no event when a run comes to wait for approval.
        stage.sweep();
        stage.assert_blocked(&pull, &format!("`plan-prod` {says}"));
    }
}

fn a_missing_plan_is_accepted_for_one_commit(stage: &Stage) {
    let pull = stage.open();
    pull.start_run(&["plan"]).finish("plan", Failed);
    stage.assert_blocked(&pull, "`plan` failed");
    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
    pull.push(stage.edit());
    pull.start_run(&["plan"]).finish("plan", Failed);
    stage.assert_blocked(&pull, "`plan` failed");
}

fn a_plan_skipped_after_a_failure_is_missing(stage: &Stage) {
    let open = |build| {
        let pull = stage.open();
        let run = pull.start_run(&["build", "plan-dev", "plan-prod"]);
        run.upload_plan("dev", harmless());
        run.finish("build", build);
        run.finish("plan-prod", Skipped);
        run.finish_all();
        pull
    };
    stage.assert_blocked(&open(Failed), "`plan-prod` was skipped");
    assert_eq!(stage.verdict(&open(Succeeded)), Passed);
}

fn terraform_without_a_plan_says_how_to_make_one(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["control-plane"]);
    run.upload("control-plane", "control-plane", &[("plan.json", harmless())]);
    run.finish_all();
    stage.assert_blocked(&pull, "`main.tf` changed, and CI made no plan");
    assert_says(&comment(&pull), "terraform show -json tfplan | plangate scrub -");
}

fn a_wrong_file_says_how_to_make_the_right_one(stage: &Stage) {
    let state = br#"{"version":4,"terraform_version":"1.15.5","serial":1,"lineage":"hunter2hunter2","resources":[]}"#;
    let pull = stage.open_with(state.to_vec());
    stage.assert_blocked(&pull, "state");
    let report = comment(&pull);
    assert_says(&report, "terraform show -json");
    assert!(!report.contains("hunter2") && !report.contains("made no plan"), "{report}");
}

fn a_cost_report_beside_the_plan_is_skipped(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["plan"]);
    run.upload("plan", "tfplan", &[("plan.json", harmless()), ("cost.json", br#"{"totalMonthlyCost":"12"}"#.to_vec())]);
    run.finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_saved_plan_counts_as_read_once_its_json_is(stage: &Stage) {
    let open = |saved: &str| {
        let pull = stage.open();
        let run = pull.start_run(&["plan-prod", saved]);
        run.upload_plan("prod", destructive());
        run.upload(saved, saved, &[("tfplan", b"binary"), ("tfstate", b"binary")]);
        run.finish_all();
        pull
    };
    let pull = open("prod-tfplan-binary");
    stage.assert_blocked(&pull, "blocked: 1 protected resource is destroyed in prod\n");
    stage.assert_blocked(&open("dev-tfplan-binary"), "saved binary plan");
}

fn a_changed_root_module_needs_its_own_plan(stage: &Stage) {
    stage.repo.commit("main", roots("before"));
    let pull = stage.repo.open_pull("author", roots("after"));
    pull.plans(&[("dev", harmless())]);
    stage.assert_blocked(&pull, "The root module `envs/prod`");
    pull.push(roots("again"));
    pull.plans(&[("dev", harmless()), ("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn so_does_a_deleted_one(stage: &Stage) {
    stage.repo.commit("main", roots("before"));
    let pull = stage.repo.open_pull("author", Files::default().without("envs/prod/main.tf"));
    pull.plans(&[("dev", harmless())]);
    stage.assert_blocked(&pull, "The root module `envs/prod`");
}

fn devs_plan_does_not_cover_prod_for_fitting_its_code_better(stage: &Stage) {
    stage.repo.commit("main", roots("before").with("envs/dev/main.tf", "resource \"aws_vpc\" \"main\" {}\n"));
    let pull = stage.repo.open_pull("author", Files::default().without("envs/prod/main.tf"));
    pull.plans(&[("dev", harmless())]);
    stage.assert_blocked(&pull, "The root module `envs/prod`");
}

fn files_past_the_forges_cap_still_count(stage: &Stage) {
    let notes = (0..3001).fold(Files::default(), |files, n| files.with(&format!(".notes/{n}.md"), "note"));
    let pull = stage.repo.open_pull("author", notes.with("z.tf", "# new").with(".plangate.yml", "enforce: false\n"));
    pull.start_run(&["lint"]).finish_all();
    stage.assert_blocked(&pull, "`z.tf` changed");
    assert_says(&comment(&pull), "`enforce`");
}

fn the_policy_says_which_plans_a_path_calls_for(stage: &Stage) {
    stage.policy("plans:\n  - { name: dev }\n  - { name: prod, paths: [\"config/*\"] }\n");
    let pull = stage.open();
    pull.plans(&[("dev", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    pull.push([("config/prod.yaml", "size: 2")]);
    pull.plans(&[("dev", harmless())]);
    stage.assert_blocked(&pull, "expects the plan `prod`, as `config/prod.yaml` changed");
}

fn the_policy_can_name_the_artifacts(stage: &Stage) {
    stage.policy("artifacts: [\"preview-*\"]\n");
    let pull = stage.open();
    let run = pull.start_run(&["preview-prod", "plan-tests"]);
    run.upload("preview-prod", "preview-prod", &[("out.json", destructive())]);
    run.upload("plan-tests", "plan-tests", &[("plan.json", b"{".to_vec())]);
    run.finish_all();
    stage.assert_blocked(&pull, ORDERS);
    assert!(!comment(&pull).contains("plan-tests"));
}

fn a_failed_job_in_the_matrix_of_an_uploader_is_a_missing_plan(stage: &Stage) {
    let pull = stage.open();
    let run = pull.start_run(&["stack (network)", "stack (storage)", "lint (storage)"]);
    run.upload("stack (network)", "tfplan-network", &[("plan.json", harmless())]);
    run.finish("stack (storage)", Failed);
    run.finish("lint (storage)", Failed);
    run.finish_all();
    stage.assert_blocked(&pull, "`stack (storage)` failed");
    assert!(!comment(&pull).contains("lint"));
}

fn a_fork_is_judged_though_its_run_names_no_pull_request(stage: &Stage) {
    let pull = stage.repo.open_fork_pull("reader", stage.edit());
    stage.settle();
    pull.plans(&[("prod", destructive())]);
    stage.assert_blocked(&pull, ORDERS);
    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
}
