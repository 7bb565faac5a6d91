//! The check between `plan -out` and `apply`.

use std::path::Path;
use std::process::Command;

use plangate::gate::Verdict::{Blocked, Passed};

use crate::plans::{EVENTS, INVOICES, ORDERS, deleting, destructive, harmless};
use crate::policy::GUARDED_ROLE;
use crate::stage::{Ran, Stage, ack_line, assert_says, plangate};
use crate::standin::{Fault, Files, Merge, On};

stories!([token gitlab]
    what_was_acknowledged_may_be_applied_however_it_was_merged,
    a_new_loss_can_be_accepted_on_the_merged_pull_request,
    an_acknowledgement_counts_by_the_same_rules,
    since_takes_in_earlier_merges,
    a_direct_push_is_opened_only_by_ack,
    a_direct_push_cannot_lift_its_own_protection,
    prevent_destroy_is_read_from_before_a_rebase,
    a_failing_forge_or_a_wrong_file_stops_the_apply,
);

fn verify(stage: &Stage, commit: &str, plan: &[u8], arguments: &[&str]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, plan).unwrap();
    let plan = format!("prod={}", file.path().display());
    plangate(&stage.repo.job_env(commit), &[&["verify", &plan], arguments].concat())
}

#[track_caller]
fn assert_status(ran: &Ran, status: i32) {
    assert_eq!(ran.status, status, "{}\n{}", ran.stdout, ran.stderr);
}

fn what_was_acknowledged_may_be_applied_however_it_was_merged(stage: &Stage) {
    for how in [Merge::Commit, Merge::Squash, Merge::Rebase] {
        let commit = stage.acknowledged().0.merge(how).unwrap();
        assert_status(&verify(stage, &commit, &destructive(), &["--since", "", "--ack", ""]), 0);
    }
}

fn a_new_loss_can_be_accepted_on_the_merged_pull_request(stage: &Stage) {
    let (pull, _) = stage.acknowledged();
    let (commit, plan) = (pull.merge(Merge::Squash).unwrap(), deleting(&[ORDERS, INVOICES]));
    let ran = verify(stage, &commit, &plan, &[]);
    assert_status(&ran, 1);
    assert_says(&ran.stdout, INVOICES);
    assert_says(&ran.stderr, &format!("/{} and run this job again", pull.number));
    pull.comment("colleague", &ack_line(&ran.stdout));
    assert_status(&verify(stage, &commit, &plan, &[]), 0);
}

fn an_acknowledgement_counts_by_the_same_rules(stage: &Stage) {
    let (pull, id) = stage.acknowledged();
    let commit = pull.merge(Merge::Commit).unwrap();
    pull.delete_comment(id);
    pull.comment("author", &ack_line(&verify(stage, &commit, &destructive(), &[]).stdout));
    let ran = verify(stage, &commit, &destructive(), &[]);
    assert_status(&ran, 1);
    assert_says(&ran.stdout, "the author cannot");
}

fn since_takes_in_earlier_merges(stage: &Stage) {
    let applied = stage.repo.commit("main", stage.edit());
    let first = stage.acknowledged().0.merge(Merge::Commit).unwrap();
    let second = stage.open_with(harmless());
    assert_eq!(stage.verdict(&second), Passed);
    let commit = second.merge(Merge::Squash).unwrap();
    assert_status(&verify(stage, &commit, &destructive(), &[]), 1);
    assert_status(&verify(stage, &commit, &destructive(), &["--since", &applied]), 0);
    assert_status(&verify(stage, &commit, &destructive(), &["--since", &first]), 1);
}

fn a_direct_push_is_opened_only_by_ack(stage: &Stage) {
    stage.acknowledged().0.merge(Merge::Squash).unwrap();
    let commit = stage.repo.commit("main", stage.edit());
    let ran = verify(stage, &commit, &destructive(), &["--format", "json", "--since", &"0".repeat(40)]);
    assert_status(&ran, 1);
    assert_says(&ran.stderr, "only --ack");
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_status(&verify(stage, &commit, &destructive(), &["--ack", report["holds"][0]["code"].as_str().unwrap()]), 0);
    assert_status(&verify(stage, &commit, &harmless(), &[]), 0);
}

fn a_direct_push_cannot_lift_its_own_protection(stage: &Stage) {
    let commit = stage.repo.commit("main", [(".plangate.yml", "enforce: false\n")]);
    assert_status(&verify(stage, &commit, &destructive(), &[]), 1);
}

fn prevent_destroy_is_read_from_before_a_rebase(stage: &Stage) {
    stage.repo.commit("main", [("roles.tf", GUARDED_ROLE), ("events.tf", EVENTS)]);
    let pull = stage.repo.open_pull("author", Files::default().without("roles.tf"));
    pull.push(stage.edit());
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    let ran = verify(stage, &pull.merge(Merge::Rebase).unwrap(), &deleting(&["aws_iam_role.deploy"]), &[]);
    assert_status(&ran, 1);
    assert_says(&ran.stdout, "prevent_destroy");
}

fn a_failing_forge_or_a_wrong_file_stops_the_apply(stage: &Stage) {
    let commit = stage.repo.commit("main", stage.edit());
    assert_status(&verify(stage, &commit, b"Plan: 0 to add, 0 to change, 1 to destroy.", &[]), 2);
    stage.world.fail(Fault::Forbidden, On::any());
    assert_status(&verify(stage, &commit, &harmless(), &[]), 2);
}

const DATABASES: &str = r#"
resource "terraform_data" "orders" {
  triggers_replace = "ENGINE"
}

resource "terraform_data" "invoices" {}
"#;

fn terraform(folder: &Path, arguments: &[&str]) -> Vec<u8> {
    let output = Command::new("terraform").current_dir(folder).env("CHECKPOINT_DISABLE", "1").args(arguments).output();
    let output = output.expect("terraform on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
#[ignore = "needs terraform"]
fn with_real_terraform_a_loss_that_came_after_the_review_stops_the_apply() {
    let (stage, workspace) = (&Stage::token(), tempfile::tempdir().unwrap());
    let folder = workspace.path();
    let write = |name: &str, text: &str| std::fs::write(folder.join(name), text).unwrap();
    let plan = || {
        terraform(folder, &["plan", "-out", "tfplan"]);
        terraform(folder, &["show", "-json", "tfplan"])
    };
    let (before, after) = (DATABASES.replace("ENGINE", "15"), DATABASES.replace("ENGINE", "16"));
    stage.policy("protect: [{ type: terraform_data }]\n");
    stage.repo.commit("main", [("main.tf", before.as_str())]);
    write("main.tf", &before);
    terraform(folder, &["init"]);
    terraform(folder, &["apply", "-auto-approve"]);

    write("main.tf", &after);
    let pull = stage.repo.open_pull("author", [("main.tf", after.as_str())]);
    pull.plans(&[("prod", plan())]);
    assert_eq!(stage.verdict(&pull), Blocked);
    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
    let commit = pull.merge(Merge::Squash).unwrap();
    assert_status(&verify(stage, &commit, &plan(), &[]), 0);

    // The world moves: the same commit now replaces the second database too.
    terraform(folder, &["taint", "terraform_data.invoices"]);
    let ran = verify(stage, &commit, &plan(), &[]);
    assert_status(&ran, 1);
    assert_says(&ran.stdout, "terraform_data.invoices");
    assert_says(&ran.stdout, "taint");

    pull.comment("colleague", &ack_line(&ran.stdout));
    assert_status(&verify(stage, &commit, &plan(), &[]), 0);
    terraform(folder, &["apply", "tfplan"]);
}
