//! One plan to its [`Review`]: destructions, causes, renames and findings.

mod cause;
pub mod diff;
pub mod findings;
mod loss;
mod protection;
pub mod words;

use crate::discover::NamedPlan;
use crate::phrase::Phrase;
use crate::plan::{Action, Address, Plan, Resource};
use crate::policy::Policy;
use crate::source::{Code, Location, Source};
pub use cause::Cause;
use findings::Finding;
pub use protection::{Ground, Protection};

#[derive(Debug)]
pub struct Review<'a> {
    pub named: &'a NamedPlan,
    pub source: Source<'a>,
    pub counts: Counts,
    /// Protected ones first.
    pub destructions: Vec<Destruction<'a>>,
    pub renames: Vec<Rename<'a>>,
    pub shifts: Vec<IndexShift<'a>>,
    /// The most urgent first.
    pub findings: Vec<Finding>,
}

/// Each object counts once under its action; a replacement is neither a creation nor a deletion here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub delete: usize,
    pub replace: usize,
    pub update: usize,
    pub create: usize,
    pub import: usize,
    pub forget: usize,
    pub moved: usize,
}

#[derive(Debug)]
pub struct Destruction<'a> {
    pub resource: &'a Resource,
    pub protection: Protection,
    /// What is lost, as sentences: "the database `orders-prod` and its data. No final snapshot is taken (…)."
    pub loss: Option<Phrase>,
    pub cause: Cause<'a>,
    /// How to avoid the loss.
    pub ways_out: Vec<WayOut>,
    pub location: Option<Location>,
    /// The code that could hold `prevent_destroy` for this deletion was not to be had.
    pub prevent_destroy_unchecked: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WayOut {
    pub advice: Phrase,
    pub snippet: Option<Snippet>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Snippet {
    Hcl(String),
    Shell(String),
}

/// A deletion and a creation that appear to be the same object.
#[derive(Debug)]
pub struct Rename<'a> {
    pub from: &'a Resource,
    pub to: &'a Resource,
    /// With the block, the object is neither destroyed nor replaced.
    pub moved_is_enough: bool,
    pub hcl: String,
}

/// Instances of one `count` block that slide to other indexes.
#[derive(Debug)]
pub struct IndexShift<'a> {
    /// The objects that were meant to go.
    pub removed: Vec<&'a Resource>,
    /// From where an object is to where it should be.
    pub moves: Vec<(&'a Address, &'a Address)>,
    pub hcl: String,
}

pub fn review<'a>(named: &'a NamedPlan, policy: &'a Policy, code: &'a Code) -> Review<'a> {
    let (plan, source) = (&*named.plan, code.source(named.subject(policy)));
    let destroy = |resource: &'a Resource| {
        let prevent_destroy = source.has_prevent_destroy(resource);
        let protection = Protection::of(resource, prevent_destroy, &named.name, policy);
        Destruction {
            resource,
            protection,
            loss: loss::describe(resource),
            cause: cause::nearest(resource, plan),
            ways_out: Vec::new(),
            location: source.location(resource),
            // While a block stands, the tool itself enforces its `prevent_destroy`.
            prevent_destroy_unchecked: prevent_destroy.is_none()
                && matches!(protection, Protection::Unprotected)
                && resource.action == Action::Delete
                && !source.is_configured(&resource.address),
        }
    };
    let mut destructions: Vec<_> = managed(plan).filter(|resource| resource.action.destroys()).map(destroy).collect();
    destructions.sort_by_key(|destruction| !destruction.protection.is_protected());
    let (renames, shifts) = (Vec::new(), Vec::new());
    let counts = Counts::of(plan);
    let mut review = Review { named, source, counts, destructions, renames, shifts, findings: Vec::new() };
    review.findings = findings::find(&review);
    review
}

/// Data sources are only read: dropping one destroys nothing.
fn managed(plan: &Plan) -> impl Iterator<Item = &Resource> {
    plan.resources.iter().filter(|resource| resource.address.is_managed())
}

impl Counts {
    fn of(plan: &Plan) -> Self {
        let mut counts = Self::default();
        for resource in managed(plan) {
            let action = &resource.action;
            counts.delete += usize::from(*action == Action::Delete);
            counts.replace += usize::from(matches!(action, Action::Replace(_)));
            counts.update += usize::from(*action == Action::Update);
            counts.create += usize::from(matches!(action, Action::Create | Action::CreateAndForget));
            counts.forget += usize::from(action.forgets());
            counts.import += usize::from(resource.import.is_some());
            counts.moved += usize::from(resource.moved_from.is_some());
        }
        counts
    }
}
