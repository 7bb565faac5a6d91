//! Jobs, artifacts and folders are tied to each other by nothing but their names.

use std::collections::BTreeSet;

const TOOLS: [&str; 5] = ["terraform", "tf", "tofu", "opentofu", "terragrunt"];
const GENERIC: [&str; 5] = ["plan", "plans", "tfplan", "json", "default"];
const OTHER_DUTIES: [&str; 12] =
    ["apply", "deploy", "lint", "tflint", "fmt", "format", "validate", "test", "tests", "docs", "scan", "cost"];

pub fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// The words that tell one plan from another.
pub fn telling(name: &str) -> BTreeSet<String> {
    words(name).filter(|word| !TOOLS.contains(&word.as_str()) && !GENERIC.contains(&word.as_str())).collect()
}

/// Whether two names can be of the same plan: `plan (prod)` and `tfplan-prod`, or `plan` and any.
pub fn agree(one: &str, other: &str) -> bool {
    let (one, other) = (telling(one), telling(other));
    one.is_subset(&other) || other.is_subset(&one)
}

pub fn names_tool(name: &str) -> bool {
    words(name).any(|word| TOOLS.contains(&word.as_str()))
}

pub fn names_other_duty(name: &str) -> bool {
    words(name).any(|word| OTHER_DUTIES.contains(&word.as_str()))
}

/// `plan` for the matrix job `plan (prod)`.
pub fn matrix(job: &str) -> Option<&str> {
    job.split_once(" (").map(|(matrix, _)| matrix)
}
