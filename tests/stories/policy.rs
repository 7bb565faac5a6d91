//! The policy is the base branch's, whatever the pull request says.

use plangate::gate::Verdict::{Blocked, Passed};

use crate::plans::{EVENTS, ORDERS, deleting, destructive, harmless};
use crate::stage::{Stage, assert_says, comment};
use crate::standin::Files;

stories!(everywhere
    a_pull_request_cannot_lift_its_own_protection,
    breaking_or_deleting_the_policy_is_held,
    rewording_it_is_not,
    a_change_on_the_base_is_not_the_pull_requests,
    under_a_broken_policy_only_an_admin_acknowledges,
    repairing_it_is_not_held,
    without_enforcement_it_comments_and_passes,
    deleting_a_block_does_not_delete_its_prevent_destroy,
    labels_follow_the_plans,
);

fn a_pull_request_cannot_lift_its_own_protection(stage: &Stage) {
    let pull = stage.repo.open_pull("author", stage.edit().with(".plangate.yml", "enforce: false\n"));
    pull.plans(&[("prod", destructive())]);
    stage.assert_blocked(&pull, ORDERS);
    assert_says(&comment(&pull), "`enforce`");
    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
}

fn breaking_or_deleting_the_policy_is_held(stage: &Stage) {
    stage.policy("protect: [{ type: \"random_*\" }]\n");
    for files in [Files::default().with(".plangate.yml", "protcet: []\n"), Files::default().without(".plangate.yml")] {
        let pull = stage.repo.open_pull("author", files);
        pull.start_run(&["lint"]).finish_all();
        stage.assert_blocked(&pull, "`protect`");
    }
}

fn rewording_it_is_not(stage: &Stage) {
    stage.policy("environments: [dev, prod]\n");
    let pull = stage.repo.open_pull("author", [(".plangate.yml", "# In order\nenvironments:\n  - dev\n  - prod\n")]);
    pull.start_run(&["lint"]).finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_change_on_the_base_is_not_the_pull_requests(stage: &Stage) {
    let pull = stage.open();
    stage.policy("protect: [{ type: \"aws_iam_role\" }]\n");
    pull.plans(&[("prod", deleting(&["aws_iam_role.deploy"]))]);
    stage.assert_blocked(&pull, "aws_iam_role.deploy");
    pull.push(stage.edit());
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn under_a_broken_policy_only_an_admin_acknowledges(stage: &Stage) {
    stage.policy("enforce: [\n");
    let pull = stage.blocked();
    stage.acknowledge(&pull, "colleague");
    stage.assert_blocked(&pull, "only an admin");
    stage.acknowledge(&pull, "admin");
    assert_eq!(stage.verdict(&pull), Passed);
}

fn repairing_it_is_not_held(stage: &Stage) {
    stage.policy("enforce: [\n");
    let pull = stage.repo.open_pull("author", [(".plangate.yml", "enforce: true\n")]);
    pull.start_run(&["lint"]).finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
}

fn without_enforcement_it_comments_and_passes(stage: &Stage) {
    stage.policy("enforce: false\n");
    let pull = stage.open();
    let run = pull.start_run(&["plan-prod"]);
    assert_eq!(stage.verdict(&pull), Passed);
    run.upload_plan("prod", destructive());
    run.finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
    assert_says(&comment(&pull), ORDERS);
}

pub const GUARDED_ROLE: &str =
    "resource \"aws_iam_role\" \"deploy\" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n";

fn deleting_a_block_does_not_delete_its_prevent_destroy(stage: &Stage) {
    stage.repo.commit("main", [("roles.tf", GUARDED_ROLE), ("events.tf", EVENTS)]);
    let pull = stage.repo.open_pull("author", Files::default().without("roles.tf"));
    pull.plans(&[("prod", deleting(&["aws_iam_role.deploy"]))]);
    stage.assert_blocked(&pull, "prevent_destroy");
}

fn labels_follow_the_plans(stage: &Stage) {
    assert!(stage.blocked().labels().is_empty());
    stage.policy("labels: true\n");
    let pull = stage.open_with(destructive());
    assert_eq!(stage.verdict(&pull), Blocked);
    assert_eq!(pull.labels(), ["plangate:destroy"]);
    pull.push(stage.edit());
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    assert!(pull.labels().is_empty());
}
