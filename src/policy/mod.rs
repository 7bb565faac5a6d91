//! `.plangate.yml` and the built-in catalogue: what is protected, and who may acknowledge.

pub mod catalogue;
mod file;
mod pattern;
mod proposal;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Address, or_empty};
pub use file::{MOST_BYTES, PolicyError};
pub use pattern::Pattern;
pub use proposal::{Policies, Proposal};

/// Looked for at the repository's root, in this order.
pub const FILE_NAMES: [&str; 2] = [".plangate.yml", ".plangate.yaml"];

/// What plangate protects, which plans it expects, and who may acknowledge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// When false, plangate comments and always passes.
    pub enforce: bool,
    /// Names of the artifacts (on GitLab, jobs) that hold plans. Replaces the default rule.
    #[serde(deserialize_with = "or_empty")]
    pub artifacts: Vec<Pattern>,
    /// Changed files that call for no plan.
    #[serde(deserialize_with = "or_empty")]
    pub ignore: Vec<Pattern>,
    /// Environment names, in promotion order.
    #[serde(deserialize_with = "or_empty")]
    pub environments: Vec<String>,
    /// The plans that must be there.
    #[serde(deserialize_with = "or_empty")]
    pub plans: Vec<ExpectedPlan>,
    /// Adds to the built-in protection, and beats `allow`.
    #[serde(deserialize_with = "or_empty")]
    pub protect: Vec<Rule>,
    /// Lifts built-in protection.
    #[serde(deserialize_with = "or_empty")]
    pub allow: Vec<Rule>,
    #[serde(deserialize_with = "or_empty")]
    pub acknowledge: Acknowledge,
    /// When true, pull requests get the label `plangate:destroy` or `plangate:no-changes`.
    pub labels: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedPlan {
    pub name: String,
    /// The plan is expected when one of these changed. Without any, when a Terraform file did.
    #[serde(default)]
    pub paths: Vec<Pattern>,
    /// The folder of its root module.
    #[serde(default)]
    pub root: Option<String>,
}

/// Matches the objects for which every given key holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    #[serde(deserialize_with = "written")]
    pub address: Option<Pattern>,
    #[serde(rename = "type", deserialize_with = "written")]
    pub resource_type: Option<Pattern>,
    #[serde(deserialize_with = "written")]
    pub environments: Option<Vec<Pattern>>,
    #[serde(deserialize_with = "written")]
    pub plans: Option<Vec<Pattern>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Acknowledge {
    /// Users, teams or groups. Without any, everyone with write access.
    #[serde(deserialize_with = "or_empty")]
    pub by: Vec<String>,
    /// When true, the pull request's author may acknowledge.
    pub author: bool,
    /// When true, an acknowledgement must give a reason.
    pub reason: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            enforce: true,
            artifacts: Vec::new(),
            ignore: Vec::new(),
            environments: Vec::new(),
            plans: Vec::new(),
            protect: Vec::new(),
            allow: Vec::new(),
            acknowledge: Acknowledge::default(),
            labels: false,
        }
    }
}

/// A key with no value must not count as absent, which would widen the rule.
fn written<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl Rule {
    pub fn matches(&self, resource_type: &str, address: &Address, plan: &str, environment: Option<&str>) -> bool {
        let any = |patterns: &[Pattern], text: &str| patterns.iter().any(|pattern| pattern.matches(text));
        // A block's address stands for all its instances, and a module's for all that it holds.
        let names = |pattern: &Pattern| {
            [address.as_str(), address.without_key(), &address.in_configuration()].iter().any(|spelling| {
                let is_within = spelling.strip_prefix(&pattern.0).is_some_and(|rest| rest.starts_with(['.', '[']));
                pattern.matches(spelling) || (is_within && pattern.0.starts_with("module."))
            })
        };
        self.address.as_ref().is_none_or(names)
            && self.resource_type.as_ref().is_none_or(|pattern| pattern.matches(resource_type))
            && self.plans.as_deref().is_none_or(|patterns| any(patterns, plan))
            && self.environments.as_deref().is_none_or(|patterns| {
                let matches =
                    |name: &str| patterns.iter().any(|it| Pattern(it.0.to_lowercase()).matches(&name.to_lowercase()));
                environment.is_some_and(matches)
            })
    }
}

impl Acknowledge {
    /// The entries of `by` that may be teams or groups. On GitLab a top-level group has no slash, so that is all.
    pub fn teams(&self) -> impl Iterator<Item = &str> {
        self.by.iter().map(String::as_str)
    }

    pub fn lists_user(&self, login: &str) -> bool {
        self.by.iter().any(|entry| entry.eq_ignore_ascii_case(login))
    }
}
