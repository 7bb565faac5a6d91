//! One plan to its [`Review`]: destructions, causes, renames and findings.

pub mod diff;
pub mod findings;

use crate::discover::NamedPlan;
use crate::phrase::Phrase;
use crate::plan::{Address, Resource};
use crate::policy::Policy;
use crate::policy::catalogue::Setting;
use crate::source::{Code, Location, Source};
use findings::Finding;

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

#[derive(Clone, Copy, Debug)]
pub enum Protection {
    Protected(Ground),
    /// Protected by default, and lifted by the policy's `allow`.
    Allowed,
    /// A replacement of a type that changes that way.
    Routine,
    Unprotected,
}

#[derive(Clone, Copy, Debug)]
pub enum Ground {
    Policy,
    Stateful,
    Guard(&'static Setting),
    PreventDestroy,
    Imported,
}

impl Protection {
    pub fn is_protected(self) -> bool {
        matches!(self, Self::Protected(_))
    }
}

#[derive(Debug)]
pub struct Cause<'a> {
    /// The nearest reason, as sentences: "`storage_encrypted` changes from `false` to `true`, which cannot be done in place."
    pub why: Phrase,
    /// The changing object that this one follows, if any: its parent in the cascade.
    pub follows: Option<&'a Address>,
    /// Data sources on the way from the root.
    pub via: Vec<&'a Address>,
    /// Where the cascade starts: this object itself if nowhere else.
    pub root: &'a Address,
    /// What happens at the root, as a clause: "`cidr_block` changes (from `var.vpc_cidr`)".
    pub root_change: Phrase,
}

#[derive(Clone, Debug)]
pub struct WayOut {
    pub advice: Phrase,
    pub snippet: Option<Snippet>,
}

#[derive(Clone, Debug)]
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
    let source = code.source(named.subject(policy));
    let mut review = Review {
        named,
        source,
        counts: Counts::default(),
        destructions: Vec::new(),
        renames: Vec::new(),
        shifts: Vec::new(),
        findings: Vec::new(),
    };
    review.findings = findings::find(&review);
    review
}
