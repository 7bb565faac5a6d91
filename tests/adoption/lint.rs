//! The generated files, before the forges' own linters and schemas.

use std::fs;

use crate::checkout::{BACKEND, Checkout, printed};

fn layouts() -> [Checkout; 4] {
    let unit = "dependency \"db\" {\n  config_path = \"../db\"\n}\n";
    [
        Checkout::with(&[("main.tf", BACKEND)]),
        Checkout::with(&[
            ("it's [a] $b/main.tofu", BACKEND),
            ("dev.tfvars", ""),
            ("prod.tfvars", ""),
            ("prod.tfbackend", ""),
        ]),
        Checkout::with(&[
            ("prod/app/terragrunt.hcl", unit),
            ("prod/db/terragrunt.hcl", ""),
            ("bootstrap/main.tf", BACKEND),
        ]),
        Checkout::with(&[("main.tf", BACKEND), (".github/workflows/own.yaml", "# pull_request\nrun: terraform plan")]),
    ]
}

fn assert_passes(checkout: &Checkout, program: &str, arguments: &[&str]) {
    let output = checkout.command(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", printed(&output));
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn workflows_pass_actionlint() {
    for forge in ["github", "gitea"] {
        for checkout in layouts() {
            checkout.init(&["--forge", forge]);
            let files = [".github/workflows", ".gitea/workflows"]
                .into_iter()
                .flat_map(|folder| fs::read_dir(checkout.path(folder)))
                .flatten();
            for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "yml") {
                // Only Gitea takes an action's whole address.
                fs::write(&path, fs::read_to_string(&path).unwrap().replace("uses: https://github.com/", "uses: "))
                    .unwrap();
                assert_passes(&checkout, "actionlint", &[path.to_str().unwrap()]);
            }
        }
    }
}

#[test]
#[ignore = "needs check-jsonschema"]
fn pipelines_pass_gitlabs_schema() {
    for (checkout, options) in
        layouts().iter().zip([&[][..], &["--server", "https://gate.example.com"], &[], &["--no-apply"]])
    {
        checkout.init(&[&["--forge", "gitlab"], options].concat());
        assert_passes(checkout, "check-jsonschema", &["--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml"]);
    }
}
