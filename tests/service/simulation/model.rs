//! What the verdict must be, worked out from what people did. It calls nothing of plangate's.

use std::collections::BTreeSet;

use plangate::gate::Verdict;

pub const DATABASES: [&str; 2] = ["orders", "users"];

pub type Databases = BTreeSet<&'static str>;

/// The latest attempt of a commit's latest run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ci {
    NotStarted,
    Running,
    Failed,
    Expired,
    Planned { destroys: Databases },
}

/// The pull request at one moment.
#[derive(Clone, Debug)]
pub struct Moment {
    pub head: String,
    pub ci: Ci,
    /// By a colleague's comment that still stands as written.
    pub accepted: Databases,
}

impl Moment {
    fn passes_with(&self, accepted: &Databases) -> bool {
        matches!(&self.ci, Ci::Planned { destroys } if destroys.is_subset(accepted))
    }

    /// Once CI has ended, or is long overdue.
    pub fn final_verdict(&self) -> Verdict {
        if self.passes_with(&self.accepted) { Verdict::Passed } else { Verdict::Blocked }
    }
}

/// Whether a worker that read the forge across these moments may pass this commit. Its calls are not one snapshot, so
/// it may have read CI at one moment and the comments at another.
pub fn may_pass(commit: &str, moments: &[Moment]) -> bool {
    let mut at_commit = moments.iter().filter(|moment| moment.head == commit);
    at_commit.any(|ci| moments.iter().any(|comments| ci.passes_with(&comments.accepted)))
}
