//! The policy in force, and what a pull request would make of it.

use itertools::Itertools;
use serde_json::Value;

use super::{Policy, PolicyError};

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
    /// The new file, as the hold's code covers it: its lines, whatever the encoding and the line ends.
    pub identity: String,
    /// The top-level keys whose meaning changes.
    pub changed: Result<Vec<String>, PolicyError>,
}

impl Policies {
    /// From the base branch's file, if it has one.
    pub fn from_base(file: Option<&[u8]>) -> Self {
        match Policy::parse(file.unwrap_or_default()) {
            Ok(in_force) => Self { in_force, ..Self::default() },
            Err(error) => Self { base_error: Some(error), ..Self::default() },
        }
    }

    /// For a pull request that touches the policy: its version of the file, or none if it deletes it.
    pub fn proposing(self, file: Option<&[u8]>) -> Self {
        let file = file.unwrap_or_default();
        let changed = Policy::parse(file).map(|proposed| changed_keys(&self.in_force, &proposed));
        let is_harmless = changed.as_ref().is_ok_and(|keys| keys.is_empty() || self.base_error.is_some());
        let identity = || encoding_rs::UTF_8.decode(file).0.trim_end().lines().map(str::trim_end).join("\n");
        Self { proposal: (!is_harmless).then(|| Proposal { identity: identity(), changed }), ..self }
    }
}

fn changed_keys(old: &Policy, new: &Policy) -> Vec<String> {
    let [old, new] = [old, new].map(|policy| serde_json::to_value(policy).unwrap_or_default());
    let differs = |key: &&String| match key.as_str() {
        "environments" => old[key] != new[key],
        _ => unordered(&old[key]) != unordered(&new[key]),
    };
    old.as_object().into_iter().flat_map(|members| members.keys()).filter(differs).cloned().collect()
}

/// Order and repeats mean nothing in any list but `environments`.
fn unordered(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(unordered).sorted_by_cached_key(Value::to_string).dedup().collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), unordered(value))).collect(),
        other => other.clone(),
    }
}
