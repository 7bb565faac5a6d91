//! The plans inside an artifact.

use std::sync::Arc;

use super::{Gap, Link, NamedPlan};
use crate::plan::{Plan, ReadError};
use crate::policy::Policy;

/// An artifact's plans, masked, by path inside it. Empty if it holds only other things, such as a cost report.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub files: Vec<(String, Result<Arc<Plan>, ReadError>)>,
    /// Roughly the bytes of memory that it holds.
    pub weight: usize,
}

/// Reads an artifact: a zip, or a single file. Heavy on the processor.
pub fn unpack(_bytes: &[u8]) -> Contents {
    unimplemented!()
}

/// An artifact that has been read.
#[derive(Clone, Debug)]
pub struct Upload {
    /// The artifact's name (on GitLab, the job's).
    pub name: String,
    pub contents: Arc<Contents>,
    pub run: Option<Link>,
    /// Words to leave out of names: the run's commit, id, attempt and pull request number.
    pub noise: Vec<String>,
}

/// Gives every file a name of its own, in promotion order within each stack. Unreadable files become gaps.
pub fn name_plans(_uploads: &[Upload], _policy: &Policy) -> (Vec<NamedPlan>, Vec<Gap>) {
    unimplemented!()
}
