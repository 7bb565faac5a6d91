//! What `init` makes of the ways in which repositories are laid out.

use serde_json::json;

use crate::checkout::{BACKEND, Checkout, PLAN_WORKFLOW, assert_has, printed};

fn calling(source: &str) -> String {
    format!("module \"it\" {{\n  source = \"{source}\"\n}}\n")
}

fn plans_of(files: &[(&str, &str)]) -> Vec<String> {
    let checkout = Checkout::with(files);
    checkout.init(&[]);
    checkout.plans()
}

#[test]
fn a_root_at_the_top_is_planned_for_any_terraform_file() {
    assert_eq!(plans_of(&[("main.tf", BACKEND), ("modules/db/main.tf", "")]), ["default ."]);
}

#[test]
fn each_environment_watches_its_folder_and_the_local_modules_that_it_reaches() {
    let plans = plans_of(&[
        ("infra/envs/prod/main.tf", &(calling("../../app") + BACKEND)),
        ("infra/envs/staging/main.tf", &(calling("hashicorp/consul/aws") + BACKEND)),
        ("infra/envs/dev/main.tf", &(calling("./parts") + BACKEND)),
        ("infra/envs/dev/parts/main.tf", ""),
        ("infra/app/main.tf", &(calling("../../lib/db") + "provider \"aws\" {}")),
        ("lib/db/main.tf", &calling("../../infra/app")),
        ("lib/unused/main.tf", ""),
        ("examples/basic/main.tf", BACKEND),
        ("infra/envs/dev/.terraform/modules/x/main.tf", BACKEND),
    ]);
    assert_eq!(
        plans,
        [
            "dev infra/envs/dev infra/envs/dev/*",
            "staging infra/envs/staging infra/envs/staging/*",
            "prod infra/envs/prod infra/app/* infra/envs/prod/* lib/db/*"
        ]
    );
}

#[test]
fn var_files_make_a_plan_each_with_its_own_backend_or_workspace() {
    let checkout = Checkout::with(&[
        ("infra/main.tf", BACKEND),
        ("infra/terraform.tfvars", ""),
        ("infra/common.tfvars", ""),
        ("infra/example.tfvars", ""),
        ("infra/vars/dev.tfvars", ""),
        ("infra/vars/prod.tfvars.json", "{}"),
        ("infra/prod.s3.tfbackend", ""),
    ]);
    assert_has(&checkout.init(&[]), "the jobs use the workspaces `dev`,");
    assert_eq!(
        checkout.matrix(),
        json!([
            { "name": "dev", "artifact": "tfplan-dev", "root": "infra", "workspace": "dev",
              "plan-args": "-var-file=common.tfvars -var-file=vars/dev.tfvars" },
            { "name": "prod", "artifact": "tfplan-prod", "root": "infra", "init-args": "-backend-config=prod.s3.tfbackend",
              "plan-args": "-var-file=common.tfvars -var-file=vars/prod.tfvars.json" },
        ])
    );
}

#[test]
fn var_files_beside_a_lone_root_are_read_and_watched() {
    let checkout = Checkout::with(&[
        ("terraform/main.tf", BACKEND),
        ("environments/dev/terraform.tfvars", ""),
        ("environments/dev/backend.hcl", ""),
        ("environments/acme/terraform.tfvars", ""),
        ("environments/acme/backend.hcl", ""),
    ]);
    checkout.init(&[]);
    assert_eq!(
        checkout.plans()[1],
        "dev terraform terraform/* environments/dev/backend.hcl environments/dev/terraform.tfvars"
    );
    assert_eq!(checkout.matrix()[0]["plan-args"], "-var-file=../environments/acme/terraform.tfvars");
    assert_eq!(checkout.matrix()[0]["init-args"], "-backend-config=../environments/acme/backend.hcl");
}

#[test]
fn an_environments_files_are_told_by_their_folder_or_their_name() {
    let checkout = Checkout::with(&[
        ("main.tf", BACKEND),
        ("config/dev/app.tfvars", ""),
        ("config/dev/db.tfvars", ""),
        ("workspace-variables/eu_prod.tfvars", ""),
        ("workspace-variables/eu_prod_backend.tfvars", ""),
        ("backend-qa.hcl", ""),
    ]);
    checkout.init(&[]);
    let matrix = checkout.matrix();
    assert_eq!(checkout.plans(), ["dev .", "qa .", "eu-prod ."]);
    assert_eq!(matrix[0]["plan-args"], "-var-file=config/dev/app.tfvars -var-file=config/dev/db.tfvars");
    assert_eq!(matrix[1]["init-args"], "-backend-config=backend-qa.hcl");
    assert_eq!(matrix[2]["init-args"], "-backend-config=workspace-variables/eu_prod_backend.tfvars");
}

#[test]
fn var_files_that_are_not_environments_go_into_one_plan() {
    let checkout = Checkout::with(&[("prod/main.tf", BACKEND), ("prod/prod.tfvars", ""), ("prod/dns.tfvars", "")]);
    checkout.init(&[]);
    assert_eq!(
        checkout.matrix(),
        json!([{ "name": "prod", "artifact": "tfplan-prod", "root": "prod",
                 "plan-args": "-var-file=dns.tfvars -var-file=prod.tfvars" }])
    );
}

#[test]
fn terragrunt_units_watch_what_they_include_and_come_after_what_they_need() {
    let include = "include \"root\" {\n  path = find_in_parent_folders()\n}\n";
    let app = format!(
        "{include}terraform {{\n  source = \"${{get_repo_root()}}/modules//app\"\n}}\n\
         dependency \"vpc\" {{\n  config_path = \"../vpc\"\n}}\n"
    );
    let vpc = format!(
        "{include}include \"common\" {{\n  path = \"${{dirname(find_in_parent_folders())}}/_common/vpc.hcl\"\n}}\n"
    );
    let plans = plans_of(&[
        ("live/terragrunt.hcl", "locals {\n  env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\"))\n}\n"),
        (
            "live/_common/vpc.hcl",
            "locals {\n  at = \"../../../modules\"\n}\nterraform {\n  source = \"${local.at}/vpc\"\n}\n",
        ),
        ("live/prod/env.hcl", ""),
        ("live/prod/app/terragrunt.hcl", &app),
        ("live/prod/vpc/terragrunt.hcl", &vpc),
        ("live/dev/app/terragrunt.hcl", &app),
        ("live/dev/app/.terragrunt-cache/x/terragrunt.hcl", &app),
        ("modules/app/main.tf", BACKEND),
        ("modules/vpc/main.tf", BACKEND),
    ]);
    assert_eq!(
        plans,
        [
            "dev/app live/dev/app live/dev/app/* modules/app/* live/terragrunt.hcl",
            "prod/vpc live/prod/vpc live/prod/vpc/* modules/vpc/* live/_common/vpc.hcl live/prod/env.hcl live/terragrunt.hcl",
            "prod/app live/prod/app live/prod/app/* modules/app/* live/prod/env.hcl live/terragrunt.hcl",
        ]
    );
}

#[test]
fn a_terragrunt_source_that_cannot_be_read_watches_every_module() {
    let unit = "locals {\n  a = local.a\n}\nterraform {\n  source = \"${local.a}/db\"\n}\n";
    let plans = plans_of(&[("db/terragrunt.hcl", unit), ("modules/db/main.tf", ""), ("stacks/dns/main.tf", BACKEND)]);
    assert_eq!(plans, ["db db db/* modules/db/* stacks/dns/*"]);
}

#[test]
fn a_terragrunt_source_that_is_a_choice_watches_the_local_side() {
    let unit = "terraform {\n  source = get_env(\"CI\") ? \"git::example\" : \"../aws//db\"\n}\n";
    let plans = plans_of(&[("db/terragrunt.hcl", unit), ("aws/db/main.tf", ""), ("aws/dns/main.tf", "")]);
    assert_eq!(plans, ["db db aws/db/* db/*"]);
}

#[cfg(unix)]
#[test]
fn files_shared_by_symbolic_link_are_watched_and_not_planned() {
    let checkout = Checkout::with(&[("shared/main.tf", BACKEND), ("dev/terraform.tfvars", "")]);
    std::os::unix::fs::symlink("../shared/main.tf", checkout.path("dev/main.tf")).unwrap();
    checkout.init(&[]);
    assert_eq!(checkout.plans(), ["dev dev dev/* shared/main.tf"]);
}

#[test]
fn no_two_plans_share_a_name_or_an_artifact() {
    let plans = plans_of(&[
        ("a/b/main.tf", BACKEND),
        ("a_b/main.tf", BACKEND),
        ("plan/main.tf", BACKEND),
        ("日本/main.tf", BACKEND),
    ]);
    assert_eq!(plans, ["a-b-2 a_b a_b/*", "a/b a/b a/b/*", "default plan plan/*", "default-2 日本 日本/*"]);
}

#[test]
fn the_tool_and_its_version_come_from_the_repository() {
    let constrained = |constraint| format!("terraform {{\n  required_version = \"{constraint}\"\n}}\n");
    for (path, text, expected) in [
        ("README.md", String::new(), "terraform_version: \"latest\""),
        (".terraform-version", "1.9.8\n".into(), "terraform_version: \"1.9.8\""),
        (".terraform-version", "min-required\n".into(), "terraform_version: \"latest\""),
        ("versions.tf", constrained("~> 1.5.0"), "terraform_version: \"1.5\""),
        ("versions.tf", constrained(">= 1.3, < 1.6.0"), "terraform_version: \"1.5\""),
        ("versions.tf", constrained("= 1.5.7"), "terraform_version: \"1.5.7\""),
        ("versions.tf", constrained("~> 1.5"), "terraform_version: \"latest\""),
        (".tool-versions", "nodejs 22\nopentofu 1.10.2\n".into(), "tofu_version: \"1.10.2\""),
        ("mise.toml", "[tools]\nopentofu = \"1.9\"\n".into(), "tofu_version: \"1.9\""),
        (".terraform.lock.hcl", "provider \"registry.opentofu.org/hashicorp/aws\" {}".into(), "tofu plan"),
        ("more.tofu", String::new(), "tofu plan"),
    ] {
        let checkout = Checkout::with(&[("main.tf", BACKEND), (path, &text)]);
        checkout.init(&[]);
        assert_has(&checkout.read(PLAN_WORKFLOW), expected);
    }
}

#[test]
fn a_root_with_local_state_gets_a_warning() {
    assert_has(&Checkout::with(&[("main.tf", "")]).init(&[]), "`.` has no remote backend");
}

#[test]
fn a_repository_with_no_root_module_is_an_error_and_stays_untouched() {
    let checkout = Checkout::with(&[("modules/db/main.tf", ""), ("examples/db/main.tf", BACKEND)]);
    let output = checkout.try_init(&[]);
    assert_eq!(output.status.code(), Some(2));
    assert_has(&printed(&output), "found no root module");
    assert!(!checkout.path(".plangate.yml").exists());
}
