//! Dangers in what a plan does that are not destructions. One kind a file.

pub mod drift;

use super::Review;
use crate::phrase::Phrase;

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: Kind,
    /// A resource, or a check such as `check.name`.
    pub address: String,
    /// Whole sentences, which do not repeat the address.
    pub message: Phrase,
}

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    ApplyWillFail,
    NoFinalBackup,
    ImportReplaced,
    IndexShift,
    PreventDestroyRemoved,
    OpenToWorld,
    AccessWidened,
    GuardRemoved,
    RetentionReduced,
    UnknownName,
    FailedCheck,
    Drift,
    RunsProvisioner,
    IgnoreChangesAdded,
    Forgotten,
    CosmeticUpdate,
}

pub(super) fn find(_review: &Review) -> Vec<Finding> {
    Vec::new()
}
