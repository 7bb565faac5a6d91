//! The files that `init` writes for each forge, and how it treats those already there.

use serde_json::json;

use crate::checkout::{BACKEND, Checkout, PLAN_WORKFLOW, assert_has, printed};

const OWN_WORKFLOW: &str = "name: Terraform [prod]\non: pull_request\njobs:\n  plan:\n    steps:\n      \
                            - run: tofu plan -no-color -out=saved.bin\n      - run: tofu apply saved.bin\n";

pub fn two_environments() -> Checkout {
    let root = format!("{BACKEND}module \"db\" {{\n  source = \"../../modules/db\"\n}}\n");
    Checkout::with(&[("envs/dev/main.tf", &root), ("envs/prod/main.tf", &root), ("modules/db/main.tf", "")])
}

#[test]
fn what_each_forge_gets() {
    for forge in ["github", "gitlab", "gitea"] {
        let checkout = two_environments();
        let printed = checkout.init(&["--forge", forge, "--dry-run"]);
        let templates = include_str!("../../deploy/gitlab/plangate.yml");
        insta::assert_snapshot!(forge, printed.replace(templates, "[deploy/gitlab/plangate.yml]\n"));
        assert!(!checkout.path(".plangate.yml").exists());
    }
}

#[test]
fn the_forge_is_told_from_its_files() {
    for (mark, written) in [
        (".gitlab-ci.yml", ".gitlab/plangate.yml"),
        (".gitea/CODEOWNERS", ".gitea/workflows/plangate.yml"),
        (".github/CODEOWNERS", ".github/workflows/plangate.yml"),
    ] {
        let checkout = Checkout::with(&[("main.tf", BACKEND), (mark, "")]);
        checkout.init(&[]);
        assert_has(&checkout.read(written), "plangate ci");
    }
}

#[test]
fn on_gitea_workflows_in_githubs_folder_are_not_shut_off() {
    let checkout = Checkout::with(&[("main.tf", BACKEND), (".github/workflows/lint.yml", "on: push")]);
    checkout.init(&["--forge", "gitea"]);
    assert_has(&checkout.read(PLAN_WORKFLOW), "gitea-upload-artifact");
    assert!(!checkout.path(".gitea").exists());
}

#[test]
fn nothing_is_overwritten_without_force() {
    let checkout = two_environments();
    checkout.init(&[]);
    let written = checkout.read(PLAN_WORKFLOW);
    assert_has(&checkout.init(&[]), "Left  .plangate.yml, which is up to date");

    let edited = written.clone() + "# ours\n";
    checkout.write(PLAN_WORKFLOW, &edited);
    assert_has(&checkout.init(&[]), &format!("Kept  {PLAN_WORKFLOW}, which differs"));
    assert_eq!(checkout.read(PLAN_WORKFLOW), edited);

    checkout.init(&["--force"]);
    assert_eq!(checkout.read(PLAN_WORKFLOW), written);
}

#[test]
fn a_policy_that_is_kept_is_checked_against_the_jobs() {
    let checkout = two_environments();
    checkout.write(".plangate.yaml", "plans: [{ name: production }]");
    let printed = checkout.init(&[]);
    assert_has(&printed, "Kept  .plangate.yaml");
    assert_has(&printed, "expects the plan `production`, which none of these jobs makes");
}

#[test]
fn a_server_takes_the_gate_jobs_place() {
    let server = ["--server", "https://gate.example.com/"];
    let checkout = two_environments();
    assert_has(&checkout.init(&server), "https://gate.example.com/webhooks/github");
    assert!(!checkout.path(".github/workflows/plangate.yml").exists());
    checkout.init(&[]);
    assert_has(&checkout.init(&server), "Delete .github/workflows/plangate.yml");

    checkout.init(&[&server[..], &["--forge", "gitlab"]].concat());
    let pipeline = checkout.yaml(".gitlab-ci.yml");
    assert_eq!(pipeline["variables"]["PLANGATE_SERVER_URL"], "https://gate.example.com");
    assert_eq!(pipeline["plangate-hold"]["extends"], ".plangate-hold");
    assert!(pipeline.get("plangate").is_none());
}

#[test]
fn a_download_address_is_written_in_unless_it_holds_a_password() {
    let checkout = two_environments();
    let refused = checkout.try_init(&["--download-url", "https://me:hunter2@example.com/plangate"]);
    assert_has(&printed(&refused), "it holds a password");

    assert!(!checkout.init(&["--download-url", "https://example.com/plangate"]).contains("PLANGATE_DOWNLOAD_URL"));
    assert_has(&checkout.read(PLAN_WORKFLOW), "PLANGATE_DOWNLOAD_URL: \"https://example.com/plangate\"");
}

#[test]
fn a_workflow_that_plans_gets_lines_to_add_and_wakes_the_gate() {
    let checkout = two_environments();
    checkout.write(".github/workflows/terraform.yml", OWN_WORKFLOW);
    checkout.write(".github/workflows/lint.yaml", "on: [pull_request]\n");
    checkout.write(".github/workflows/nightly.yml", "on: schedule\n");
    insta::assert_snapshot!(checkout.init(&["--forge", "github", "--force"]));

    assert_eq!(checkout.read(".github/workflows/terraform.yml"), OWN_WORKFLOW);
    assert_eq!(checkout.plans(), [""; 0], "a guessed name would block every pull request");
    assert_eq!(
        checkout.yaml(".github/workflows/plangate.yml")["on"]["workflow_run"]["workflows"],
        json!([".github/workflows/lint.yaml", r"Terraform \[prod\]"])
    );
}

#[test]
fn only_a_line_that_plans_counts_as_a_plan_job() {
    for (line, plans) in [
        ("- run: terraform -chdir=infra plan", true),
        ("  ./bin/terragrunt run --all plan", true),
        ("- run: make plan", true),
        ("- uses: dflook/terraform-plan@v2", true),
        ("- run: terraform validate # before terraform plan", false),
        ("- name: terraform plan comes later", false),
        ("- run: echo run terraform plan yourself", false),
        ("- run: make control-plane", false),
    ] {
        let checkout = Checkout::with(&[("main.tf", BACKEND), (".github/workflows/ci.yml", line)]);
        checkout.init(&[]);
        assert_eq!(checkout.path(PLAN_WORKFLOW).exists(), !plans, "{line}");
    }
}

#[test]
fn someone_elses_pipeline_is_never_replaced_and_lends_its_stages() {
    let own = "stages: [lint, plan, ship]\nplan:\n  script:\n    - !reference [.setup, script]\n    - terraform plan\n";
    let checkout = two_environments();
    checkout.write(".gitlab-ci.yml", own);
    insta::assert_snapshot!(checkout.init(&["--force", "--server", "https://gate.example.com"]));

    assert_eq!(checkout.read(".gitlab-ci.yml"), own);
    assert_eq!(checkout.yaml(".gitlab/plangate.yml")["plangate-hold"]["stage"], "ship");
}

#[test]
fn gitea_applies_one_environment_after_another() {
    let checkout = two_environments();
    checkout.init(&["--forge", "gitea"]);
    let jobs = checkout.yaml(".gitea/workflows/plangate-apply.yml")["jobs"].take();
    assert_eq!(jobs["apply-2"]["needs"], "apply");
    assert_eq!(jobs["apply-2"]["strategy"]["matrix"]["include"], json!([{ "name": "prod", "root": "envs/prod" }]));
}

#[test]
fn no_apply_leaves_the_apply_job_out() {
    let checkout = two_environments();
    checkout.init(&["--no-apply"]);
    checkout.init(&["--no-apply", "--forge", "gitlab"]);
    assert!(!checkout.path(".github/workflows/plangate-apply.yml").exists());
    assert!(checkout.yaml(".gitlab-ci.yml").get("apply prod").is_none());
}

#[cfg(unix)]
#[test]
fn odd_paths_stay_text() {
    let folder = "a: \"b\" #[c]\n${{ d }} $E\u{1b}";
    let checkout = Checkout::with(&[(&format!("{folder}/main.tf"), BACKEND), (&format!("{folder}/it's.tfvars"), "")]);
    assert!(!checkout.init(&[]).contains('\u{1b}'));
    assert_eq!(checkout.plans(), [format!("a-b-c-d-e {folder} {folder}/*")]);
    assert_eq!(checkout.matrix()[0]["root"], "a: \"b\" #[c]\n${{ '${{' }} d }} $E\u{1b}");
    assert_eq!(checkout.matrix()[0]["plan-args"], r"'-var-file=it'\''s.tfvars'");
    assert_eq!(
        checkout.yaml(PLAN_WORKFLOW)["on"]["pull_request"]["paths"][0],
        "a: \"b\" #\\[c\\]\n*{{ d }} $E\u{1b}/**"
    );

    checkout.init(&["--forge", "gitlab"]);
    let job = checkout.yaml(".gitlab-ci.yml")["plan a-b-c-d-e"].take();
    assert_eq!(job["variables"]["TF_ROOT"], folder.replace('$', "$$"));
}

#[test]
#[ignore = "needs git"]
fn git_tells_the_forge_the_branch_and_which_files_ci_will_have() {
    let checkout =
        Checkout::with(&[("infra/main.tf", BACKEND), ("infra/secret.tfvars", ""), (".gitignore", "secret.*")]);
    let git = |arguments: &str| assert!(checkout.command("git").args(arguments.split(' ')).status().unwrap().success());
    git("init --quiet");
    git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/release");
    git("remote add origin https://me:hunter2@code.example.com/acme/infra.git");
    assert_eq!(
        printed(&checkout.try_init(&[])),
        "plangate: cannot tell which forge `code.example.com` is: add `--forge github`, `gitlab` or `gitea`\n"
    );

    git("remote set-url origin git@gitlab.example.com:acme/infra.git");
    assert_has(&checkout.init(&["infra"]), "Wrote .gitlab-ci.yml");
    assert!(!checkout.read(".gitlab-ci.yml").contains("secret.tfvars"));

    git("remote set-url origin ssh://git@github.example.com:2222/acme/infra");
    checkout.init(&[]);
    assert_has(&checkout.read(PLAN_WORKFLOW), "upload-artifact@v3");
    assert_eq!(checkout.yaml(".github/workflows/plangate-apply.yml")["on"]["push"]["branches"], json!(["release"]));
}
