//! One plan to its [`Review`]: destructions, causes, renames and findings.

mod cause;
pub mod diff;
pub mod findings;
mod loss;
mod protection;
mod relocations;
mod rename;
mod shift;
mod ways_out;
pub mod words;

use foldhash::HashSet;

use crate::discover::{NamedPlan, PlanName};
use crate::phrase::Phrase;
use crate::plan::{Action, Plan, Resource};
use crate::policy::Policy;
use crate::source::{Code, Location, Source};
use cause::Cascades;
pub use cause::Cause;
use cause::changes::Changes;
use findings::Finding;
pub use protection::{Ground, Protection};
use relocations::Relocations;
pub use rename::Rename;
pub use shift::IndexShift;
pub use ways_out::{Snippet, WayOut};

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

pub fn review<'a>(named: &'a NamedPlan, policy: &'a Policy, code: &'a Code) -> Review<'a> {
    let (plan, source) = (&*named.plan, code.source(named.subject(policy)));
    let (counts, shifts) = (Counts::of(plan), shift::find(plan));
    let (mut renames, mut destructions) = (Vec::new(), Vec::new());
    if counts.delete + counts.replace > 0 {
        let changes = Changes::new(&source);
        let shifted: HashSet<_> = shifts.iter().flat_map(IndexShift::addresses).collect();
        renames = rename::find(&changes, |resource| shifted.contains(&resource.address));
        let relocations = Relocations::new(plan, &renames, &shifts);
        destructions = explain(&changes, &relocations, &named.name, policy);
    }
    let mut review = Review { named, source, counts, destructions, renames, shifts, findings: Vec::new() };
    review.findings = findings::find(&review);
    review
}

fn explain<'a>(
    changes: &Changes<'_, 'a>,
    relocations: &Relocations<'_, 'a>,
    name: &PlanName,
    policy: &Policy,
) -> Vec<Destruction<'a>> {
    let (source, mut cascades) = (changes.source, Cascades::new(changes, relocations));
    let destruction = |resource: &'a Resource| {
        let prevent_destroy = source.has_prevent_destroy(resource);
        let protection = Protection::of(resource, prevent_destroy, name, policy);
        let cause = cascades.cause(resource);
        Destruction {
            resource,
            protection,
            loss: loss::describe(resource),
            ways_out: ways_out::find(resource, &cause, changes, relocations),
            cause,
            location: source.location(resource),
            // While a block stands, the tool itself enforces its `prevent_destroy`.
            prevent_destroy_unchecked: prevent_destroy.is_none()
                && matches!(protection, Protection::Unprotected)
                && resource.action == Action::Delete
                && !source.is_configured(&resource.address),
        }
    };
    let mut all: Vec<_> = managed(source.plan).filter(|resource| resource.action.destroys()).map(destruction).collect();
    all.sort_by_key(|destruction| !destruction.protection.is_protected());
    all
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
