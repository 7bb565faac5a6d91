//! The changed files that can call for a plan.

use crate::policy::{ExpectedPlan, Policy};

const TERRAFORM: [&str; 4] = [".tf", ".tofu", ".tfvars", ".hcl"];
/// HCL that no plan reads.
const OTHER_HCL: [&str; 7] =
    [".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tflint.hcl", ".pkr.hcl", ".nomad.hcl", "docker-bake.hcl"];

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Less those that the policy ignores.
    paths: Vec<String>,
    terraform: Vec<String>,
    /// Other files than Terraform's may have changed too.
    has_unlisted: bool,
}

impl Changes {
    pub fn new(paths: &[String], policy: &Policy) -> Self {
        let is_ignored = |path: &str| policy.ignore.iter().any(|pattern| pattern.matches(path));
        let paths: Vec<String> = paths.iter().filter(|path| !is_ignored(path)).cloned().collect();
        let terraform = paths.iter().filter(|path| is_terraform(path)).cloned().collect();
        Self { paths, terraform, has_unlisted: false }
    }

    /// For a list that the forge cut short.
    pub fn and_unlisted(self) -> Self {
        Self { has_unlisted: true, ..self }
    }

    /// The Terraform files, outside examples and tests.
    pub fn terraform(&self) -> &[String] {
        &self.terraform
    }

    /// Why this plan is expected: none if it is not, else the changed file, where one is known.
    pub(super) fn calling_for(&self, plan: &ExpectedPlan) -> Option<Option<&String>> {
        if plan.paths.is_empty() {
            return self.terraform.first().map(Some);
        }
        let path = self.paths.iter().find(|path| plan.paths.iter().any(|pattern| pattern.matches(path)));
        (path.is_some() || self.has_unlisted).then_some(path)
    }
}

fn is_terraform(path: &str) -> bool {
    let name = path.strip_suffix(".json").unwrap_or(path);
    TERRAFORM.iter().any(|ending| name.ends_with(ending))
        && !OTHER_HCL.iter().any(|ending| name.ends_with(ending))
        && !path.split('/').any(|folder| matches!(folder, "examples" | "tests"))
}
