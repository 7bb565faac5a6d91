//! From Terraform's own plans to the apply, and the installation's checks.

use std::fs;
use std::path::Path;
use std::process::Command;

use plangate::gate::Verdict::{Passed, Waiting};
use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use crate::gitea::{GITEA, wait_for};
use crate::plans::{ORDERS, harmless};
use crate::program::{ending, in_job, installed, plangate};
use crate::repository::Merge;
use crate::stage::{Stage, ack_line, assert_says, comment};

const PASSWORD: &str = "correct-horse-battery";
const POLICY: &str = "protect: [{ address: terraform_data.orders, environments: [prod] }]\n";
const CODE: &str = r#"variable "engine" {}
variable "size" {}
variable "password" { sensitive = true }

resource "terraform_data" "orders" {
  triggers_replace = var.engine
  input            = { size = var.size, password = var.password, backups = BACKUPS }
}
"#;

/// One environment's working folder and state.
struct Workspace {
    folder: TempDir,
    size: &'static str,
}

impl Workspace {
    fn applied(size: &'static str, engine: &str) -> Self {
        let workspace = Self { folder: tempfile::tempdir().unwrap(), size };
        workspace.plan("7", engine);
        workspace.terraform(&["apply", "tfplan"]);
        workspace
    }

    fn terraform(&self, arguments: &[&str]) -> String {
        let mut terraform = Command::new("terraform");
        terraform.current_dir(&self.folder).env("CHECKPOINT_DISABLE", "1");
        ending(0, terraform.envs([("TF_VAR_size", self.size), ("TF_VAR_password", PASSWORD)]).args(arguments))
    }

    /// The path of the plan's JSON.
    fn plan(&self, backups: &str, engine: &str) -> String {
        fs::write(self.folder.path().join("main.tf"), CODE.replace("BACKUPS", backups)).unwrap();
        self.terraform(&["plan", "-input=false", "-out=tfplan", &format!("-var=engine={engine}")]);
        let path = self.folder.path().join("plan.json");
        fs::write(&path, self.terraform(&["show", "-json", "tfplan"])).unwrap();
        path.to_str().unwrap().into()
    }
}

fn scrubbed(plan: &str) -> Vec<u8> {
    let scrubbed = ending(0, &mut plangate(&["scrub", plan]));
    assert!(fs::read_to_string(Path::new(plan)).unwrap().contains(PASSWORD) && !scrubbed.contains(PASSWORD));
    scrubbed.into()
}

#[test]
#[ignore = "needs gitea and terraform"]
fn gitea_refuses_the_merge_until_a_colleague_accepts_the_loss() {
    let (dev, prod) = (Workspace::applied("small", "postgres"), Workspace::applied("large", "mysql"));
    let stage = Stage::served();
    stage.repo.commit("main", [("main.tf", CODE.replace("BACKUPS", "7").as_str()), (".plangate.yml", POLICY)]);
    let pull = stage.repo.open_pull("author", [("main.tf", CODE.replace("BACKUPS", "14").as_str())]);
    let refused = Err("Not all required status checks successful".to_owned());
    assert_eq!((stage.verdict(&pull), pull.merge(Merge::Commit)), (Waiting, refused.clone()));

    pull.plans(&[("dev", scrubbed(&dev.plan("14", "postgres"))), ("prod", scrubbed(&prod.plan("14", "postgres")))]);
    stage.assert_blocked(&pull, "1 protected resource is destroyed in prod");
    for part in [
        "`triggers_replace` changes from `\"mysql\"` to `\"postgres\"`",
        "| update | **replace** |",
        "main.tf#L5",
        "var.size",
    ] {
        assert_says(&comment(&pull), part);
    }
    assert_eq!(pull.merge(Merge::Commit), refused);

    stage.acknowledge(&pull, "author");
    stage.assert_blocked(&pull, "the author cannot acknowledge");
    stage.acknowledge(&pull, "reader");
    stage.assert_blocked(&pull, "takes write access");
    assert_eq!(pull.merge(Merge::Commit), refused);

    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
    assert_says(&comment(&pull), "it is restored from a snapshot");
    let commit = pull.merge(Merge::Commit).unwrap();

    let verify = |status, engine| {
        ending(status, &mut in_job(&stage.repo, &commit, &["verify", &format!("prod={}", prod.plan("14", engine))]))
    };
    assert_says(&verify(1, "oracle"), "Apply blocked");
    assert_says(&verify(0, "postgres"), "colleague");
    assert_says(&prod.terraform(&["apply", "-no-color", "tfplan"]), "1 added, 0 changed, 1 destroyed");
    assert!(!stage.world.token_leaked());
}

/// Gitea's times count whole seconds, so its API shows such a comment as never edited.
fn an_edit_that_leaves_no_trace_in_the_api_does_not_count(stage: &Stage) {
    let pull = stage.blocked();
    let line = ack_line(&comment(&pull));
    let comments = stage.repo.path(&format!("/issues/{}/comments", pull.number));
    let id = wait_for("an edit within the second", || {
        let id = GITEA.write("colleague", Method::POST, &comments, json!({ "body": "Looking." }))["id"].as_u64()?;
        let path = stage.repo.path(&format!("/issues/comments/{id}"));
        let edited = GITEA.write("author", Method::PATCH, &path, json!({ "body": line }));
        let is_hidden = edited["created_at"] == edited["updated_at"];
        if !is_hidden {
            pull.delete_comment(id);
        }
        is_hidden.then_some(id)
    });
    pull.await_comment(id, "edited");
    stage.assert_blocked(&pull, "edited");

    // A later look has no webhook to tell it of the edit.
    pull.comment("colleague", "/plangate refresh");
    stage.assert_blocked(&pull, "edited");
}

fn a_failed_plan_job_is_a_missing_plan(stage: &Stage) {
    let pull = stage.open();
    pull.start_run(&["plan"]).finish("RESULT_FAILURE");
    stage.assert_blocked(&pull, "plan missing");
    pull.push(stage.edit());
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
}

stories!(everywhere an_edit_that_leaves_no_trace_in_the_api_does_not_count, a_failed_plan_job_is_a_missing_plan);

#[test]
#[ignore = "needs gitea"]
fn a_push_marks_the_comment_outdated_then_says_what_is_gone() {
    let stage = Stage::served();
    let pull = stage.blocked();
    pull.push(stage.edit());
    assert_eq!(stage.verdict(&pull), Waiting);
    assert_says(&comment(&pull), "**Outdated:**");
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    assert_says(&comment(&pull), &format!("1 destruction is gone (`{ORDERS}` in prod)"));
    assert!(!comment(&pull).contains("Outdated"));
}

#[test]
#[ignore = "needs gitea"]
fn doctor_passes_an_installation_and_notices_a_check_that_is_not_required() {
    let stage = Stage::served();
    assert_eq!(stage.verdict(&stage.open_with(harmless())), Passed);
    ending(0, &mut installed(&["doctor", &stage.repo.name]));
    GITEA.write("owner", Method::DELETE, &stage.repo.path("/branch_protections/main"), json!({}));
    assert_says(&ending(1, &mut installed(&["doctor", &stage.repo.name])), "required");
}
