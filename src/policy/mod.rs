//! `.plangate.yml` and the built-in catalogue: what is protected, and who may acknowledge.

pub mod catalogue;
mod pattern;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::phrase::Phrase;
pub use pattern::Pattern;

/// Looked for at the repository's root, in this order.
pub const FILE_NAMES: [&str; 2] = [".plangate.yml", ".plangate.yaml"];

/// What plangate protects, which plans it expects, and who may acknowledge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// When false, plangate comments and always passes.
    pub enforce: bool,
    /// Names of the artifacts (on GitLab, jobs) that hold plans. Replaces the default rule.
    pub artifacts: Vec<Pattern>,
    /// Changed files that call for no plan.
    pub ignore: Vec<Pattern>,
    /// Environment names, in promotion order.
    pub environments: Vec<String>,
    /// The plans that must be there.
    pub plans: Vec<ExpectedPlan>,
    /// Adds to the built-in protection, and beats `allow`.
    pub protect: Vec<Rule>,
    /// Lifts built-in protection.
    pub allow: Vec<Rule>,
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
    pub address: Option<Pattern>,
    #[serde(rename = "type")]
    pub resource_type: Option<Pattern>,
    pub environments: Option<Vec<Pattern>>,
    pub plans: Option<Vec<Pattern>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Acknowledge {
    /// Users, teams or groups. Without any, everyone with write access.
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

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub Phrase);

impl Policy {
    pub fn parse(_bytes: &[u8]) -> Result<Self, PolicyError> {
        unimplemented!()
    }
}

/// The policy on the base branch, and what the pull request does to it.
#[derive(Clone, Debug, Default)]
pub struct Policies {
    /// The base branch's, or the defaults while that is absent or invalid.
    pub in_force: Policy,
    pub base_error: Option<PolicyError>,
    /// Set when the pull request changes what the policy means, or leaves it invalid.
    pub proposal: Option<Proposal>,
}

#[derive(Clone, Debug)]
pub struct Proposal {
    /// The new file, as the hold's code covers it.
    pub identity: String,
    /// The top-level keys whose meaning changes.
    pub changed: Result<Vec<String>, PolicyError>,
}

impl Policies {
    /// From the base branch's file, if it has one.
    pub fn from_base(_file: Option<&[u8]>) -> Self {
        unimplemented!()
    }

    /// For a pull request that touches the policy: its version of the file, or none if it deletes it.
    pub fn proposing(self, _file: Option<&[u8]>) -> Self {
        unimplemented!()
    }
}
