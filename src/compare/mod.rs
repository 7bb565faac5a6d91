//! The environments of one stack, side by side.

use crate::phrase::Phrase;
use crate::plan::{Action, Address, Path, Value};
use crate::review::Review;

/// Every `Vec` of columns below is in the order of `plans`.
#[derive(Debug)]
pub struct Comparison<'a> {
    /// Indexes into the reviews, in promotion order.
    pub plans: Vec<usize>,
    /// Only those that differ somehow; the ones that matter most first.
    pub resources: Vec<Compared<'a>>,
    pub only_in: Vec<OnlyIn<'a>>,
}

/// One resource across environments.
#[derive(Debug)]
pub struct Compared<'a> {
    /// As the last environment that has it spells it.
    pub address: &'a Address,
    /// Set when the pull request does different things to it. None for an environment that lacks it.
    pub actions: Option<Vec<Option<&'a Action>>>,
    /// The pull request changes it somewhere.
    pub touched: bool,
    pub differences: Vec<Difference<'a>>,
    /// For each destruction that an earlier environment does not go through.
    pub unrehearsed: Vec<Unrehearsed<'a>>,
}

#[derive(Debug)]
pub struct Unrehearsed<'a> {
    /// Index into the reviews.
    pub plan: usize,
    pub address: &'a Address,
    /// "dev only updates this resource, because `storage_encrypted` is already `true` there."
    pub why: Phrase,
}

#[derive(Debug)]
pub struct Difference<'a> {
    pub attribute: Path,
    /// After the change. None for an environment that lacks the resource.
    pub values: Vec<Option<&'a Value>>,
    /// `var.tier`, `local.prefix`.
    pub sources: Vec<String>,
    pub age: Age,
    /// The values differ by the environment's name alone.
    pub name_only: bool,
    /// No variable explains it: the code itself differs.
    pub diverged: bool,
    /// The last environment is the less protected one.
    pub less_protected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    /// This pull request creates the difference.
    New,
    Standing,
    /// This pull request ends it: the values are equal afterwards.
    Removed,
}

#[derive(Debug)]
pub struct OnlyIn<'a> {
    pub address: &'a Address,
    /// Indexes into the reviews of the environments that have it afterwards.
    pub plans: Vec<usize>,
    /// What its `count` or `for_each` depends on: `var.private_network`.
    pub conditions: Vec<String>,
    pub touched: bool,
}

/// One comparison for each stack with two environments or more.
pub fn compare<'a>(_reviews: &[Review<'a>]) -> Vec<Comparison<'a>> {
    Vec::new()
}
