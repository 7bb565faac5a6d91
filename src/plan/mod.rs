//! Bytes to [`Plan`]. Secrets are masked while reading, so nothing built on a `Plan` can print one.

mod address;
mod config;
mod error;
mod json;
mod named;
mod path;
mod read;
mod resource;
mod scrub;
mod secrets;
mod value;

use serde::{Deserialize, Deserializer};

pub use address::{Address, Key, ModuleStep};
pub use config::{Argument, Expression, Module, ModuleCall, ResourceBlock};
pub use error::ReadError;
pub use named::Named;
pub use path::{Path, Step};
pub use read::{MOST_BYTES, read};
pub use resource::{Action, Import, Order, Reason, Resource};
pub use scrub::scrub;
pub use value::{Map, Secret, Value};

/// A string that is stored inline when short.
pub type Text = compact_str::CompactString;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// Of Terraform or OpenTofu: the file does not say which.
    pub tool_version: Option<Text>,
    /// Root module inputs.
    pub variables: Map,
    /// Every object, no-ops included, in the file's order. An address repeats for deposed objects.
    pub resources: Vec<Resource>,
    /// What changed outside Terraform, unfiltered.
    pub drift: Vec<Resource>,
    /// Changes put off to a later plan. They count nowhere.
    pub deferred: Vec<Resource>,
    /// The attributes that the planned changes depend on. An empty path covers the whole object.
    pub relevant: Vec<(Address, Path)>,
    /// Root outputs that change.
    pub outputs: Vec<Output>,
    pub failed_checks: Vec<FailedCheck>,
    /// Addresses of the provider actions that the apply will invoke.
    pub invocations: Vec<Text>,
    /// Absent from HCP Terraform's redacted format.
    pub configuration: Option<Module>,
    pub completeness: Completeness,
    /// The file was written by `plangate scrub`.
    pub scrubbed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Completeness {
    /// Complete, or from a version that does not say.
    #[default]
    Complete,
    /// Made with `-target`, or with changes deferred.
    Incomplete,
    /// Planning stopped midway.
    Errored,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub name: Text,
    pub action: Action,
    pub before: Value,
    pub after: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FailedCheck {
    /// As Terraform shows it: `check.name`, `var.name`, `output.name` or a resource.
    pub address: Text,
    pub messages: Vec<String>,
}

/// Reads null as empty: that is how Go writes an empty list, and how YAML reads a key whose items are commented out.
pub(crate) fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
