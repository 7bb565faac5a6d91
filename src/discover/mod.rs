//! CI jobs and artifacts to plans: which files are plans, their names, and what is missing.

pub mod ci;
pub mod coverage;
mod environment;
mod name;
mod unpack;

use std::sync::Arc;

use crate::phrase::Phrase;
use crate::plan::Plan;
use crate::policy::Policy;
use crate::source::Subject;
pub use environment::PlanName;
pub use name::{RunMarks, Upload, has_plan_word, is_filler, lasting_name, name_plans};
pub use unpack::{Contents, Entry, MOST_FILES, is_clutter, sort_out, unpack};

#[derive(Clone, Debug)]
pub struct NamedPlan {
    pub name: PlanName,
    pub plan: Arc<Plan>,
    /// The CI run that made it.
    pub run: Option<Link>,
}

impl NamedPlan {
    pub fn subject<'a>(&'a self, policy: &'a Policy) -> Subject<'a> {
        let expected = policy.plans.iter().find(|expected| expected.name == self.name.full);
        Subject {
            name: &self.name.full,
            root: expected.and_then(|expected| expected.root.as_deref()),
            plan: &self.plan,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    /// "run 812".
    pub label: String,
    pub url: Option<String>,
}

/// A plan that should be there and cannot be reviewed.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub kind: GapKind,
    /// The plan's name, or the best stand-in for it: a job's name, a root module's folder. Part of the hold's code.
    pub plan: String,
    /// A whole sentence.
    pub cause: Phrase,
    /// What brings the plan, as a whole sentence.
    pub remedy: Phrase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    Missing,
    Stale,
    Unreadable,
}
