//! The generated jobs' shell steps, run for real: from `init`, through a blocked pull request, to the apply.

use std::fs;

use plangate::discover::ci::State;
use plangate::gate::Verdict;
use serde_json::json;
use tempfile::TempDir;

use crate::checkout::{Checkout, PLAN_WORKFLOW, assert_has};
use crate::runner::{Env, Finished, Job, pipeline_jobs, workflow_jobs};
use crate::standin::{Files, Flavor, Merge, Pull, World};

const SECRET: &str = "correct-horse-battery";

fn module(engine: &str) -> String {
    format!(
        "variable \"env\" {{}}\nvariable \"password\" {{\n  sensitive = true\n}}\n\
         resource \"terraform_data\" \"db\" {{\n  input = [var.env, var.password]\n  triggers_replace = \"{engine}\"\n}}\n"
    )
}

/// A state outside the checkout, as a remote backend's is.
fn backend(state: &TempDir, name: &str) -> String {
    let folder = state.path().display();
    format!("terraform {{\n  backend \"local\" {{\n    path = \"{folder}/{name}\"\n    workspace_dir = \"{folder}\"\n  }}\n}}\n")
}

struct Project {
    checkout: Checkout,
    /// The file that declares the database.
    module: &'static str,
    plans: &'static [&'static str],
    _state: TempDir,
}

fn one_root() -> Project {
    let state = TempDir::new().unwrap();
    let checkout = Checkout::with(&[
        ("it's $here/backend.tf", &backend(&state, "default")),
        ("it's $here/a b/dev.tfvars", "env = \"dev\""),
        ("it's $here/a b/prod.tfvars", "env = \"prod\""),
    ]);
    Project { checkout, module: "it's $here/main.tf", plans: &["a-b-dev", "a-b-prod"], _state: state }
}

fn a_folder_for_each_environment() -> Project {
    let (state, checkout) = (TempDir::new().unwrap(), Checkout::with(&[(".opentofu-version", "1.10.0")]));
    for env in ["dev", "prod"] {
        let call = format!(
            "variable \"password\" {{\n  sensitive = true\n}}\n\
             module \"db\" {{\n  source = \"../../../modules/db\"\n  env = \"{env}\"\n  password = var.password\n}}\n"
        );
        checkout.write(&format!("envs/{env}/us-east-1/main.tf"), &(backend(&state, env) + &call));
    }
    Project { checkout, module: "modules/db/main.tf", plans: &["dev/us-east-1", "prod/us-east-1"], _state: state }
}

fn terragrunt() -> Project {
    let state = TempDir::new().unwrap();
    let root = format!(
        "remote_state {{\n  backend = \"local\"\n  generate = {{ path = \"backend.tf\", if_exists = \"overwrite\" }}\n  \
         config = {{ path = \"{}/${{path_relative_to_include()}}/state\" }}\n}}\n",
        state.path().display()
    );
    let checkout = Checkout::with(&[("live/root.hcl", &root)]);
    for env in ["dev", "prod"] {
        let unit = format!(
            "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\n\
             terraform {{\n  source = \"../../../modules//db\"\n}}\ninputs = {{ env = \"{env}\" }}\n"
        );
        checkout.write(&format!("live/{env}/db/terragrunt.hcl"), &unit);
    }
    Project { checkout, module: "modules/db/main.tf", plans: &["dev/db", "prod/db"], _state: state }
}

