//! The environments of one stack, side by side.

mod differences;
mod generated;
mod inputs;
mod leaves;
mod names;
mod origin;
mod rehearsal;
mod rows;

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use itertools::{Itertools, concat};
use rayon::prelude::*;

use crate::phrase::Phrase;
use crate::plan::{Action, Address, Completeness, Path, Resource, Value};
use crate::review::Review;
use names::Names;
use origin::Origins;
use rows::Row;

/// A large stack is compared in this many parts at most, of at least so many resources.
const MOST_SHARES: usize = 8;
const SMALLEST_SHARE: usize = 1_000;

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
    /// Goes on into a JSON or YAML document held in a string.
    pub attribute: Path,
    /// After the change, or before it for [`Age::Removed`]. None for an environment that lacks the resource.
    pub values: Vec<Option<Cow<'a, Value>>>,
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
pub fn compare<'a>(reviews: &[Review<'a>]) -> Vec<Comparison<'a>> {
    let columns = reviews.iter().enumerate().filter_map(|(index, review)| Column::new(index, review));
    let columns = columns.sorted_by_key(|column| (&column.review.named.name.stack, column.review.named.name.rank));
    let stacks = columns.chunk_by(|column| &column.review.named.name.stack);
    let stacks = stacks.into_iter().map(|(_, columns)| columns.collect_vec());
    stacks.filter(|columns| columns.len() > 1).map(|columns| stack(&columns)).collect()
}

/// One environment of a stack.
struct Column<'r, 'a> {
    index: usize,
    review: &'r Review<'a>,
    environment: &'a str,
    names: Names,
    /// The plan lists every object, so one that it lacks does not exist.
    is_whole: bool,
    /// For a renamed object, what it was under its old address.
    renamed: HashMap<&'a Address, &'a Value>,
    /// The protected objects that it destroys.
    protected: HashSet<&'a Address>,
}

impl<'r, 'a> Column<'r, 'a> {
    fn new(index: usize, review: &'r Review<'a>) -> Option<Self> {
        let (environment, plan) = (review.named.name.environment.as_deref()?, &review.named.plan);
        // A refresh-only plan lists no object.
        let is_whole = plan.completeness == Completeness::Complete && !plan.resources.is_empty();
        let renamed = review.renames.iter().map(|rename| (&rename.to.address, &*rename.from.before)).collect();
        let protected = review.destructions.iter().filter(|it| it.protection.is_protected());
        let protected = protected.map(|it| &it.resource.address).collect();
        Some(Self {
            index,
            review,
            environment,
            names: Names::new(environment, &plan.variables),
            is_whole,
            renamed,
            protected,
        })
    }

    /// None for an object that is new.
    fn before(&self, resource: &'a Resource) -> Option<&'a Value> {
        if resource.action == Action::Create {
            self.renamed.get(&resource.address).copied()
        } else {
            Some(&resource.before)
        }
    }
}

fn stack<'a>(columns: &[Column<'_, 'a>]) -> Comparison<'a> {
    let rows = rows::line_up(columns);
    // The shares do not depend on the number of cores, so neither does what each remembers.
    let shares = rows.par_chunks(rows.len().div_ceil(MOST_SHARES).max(SMALLEST_SHARE)).map(|rows| {
        let mut origins = Origins::new(columns);
        let resources = rows.iter().filter_map(|row| compared(columns, row, &mut origins)).collect_vec();
        (resources, rows.iter().filter_map(|row| only_in(columns, row, &mut origins)).collect_vec())
    });
    let (resources, only_in): (Vec<_>, Vec<_>) = shares.unzip();
    let (mut resources, mut only_in) = (concat(resources), concat(only_in));
    resources.sort_by_cached_key(|resource| {
        let any = |test: fn(&Difference) -> bool| resource.differences.iter().any(test);
        Reverse([
            !resource.unrehearsed.is_empty(),
            resource.actions.is_some(),
            any(|difference| difference.less_protected),
            any(|difference| difference.age == Age::New && !difference.name_only),
            resource.touched,
        ])
    });

    only_in.sort_by_key(|resource| !resource.touched);
    Comparison { plans: columns.iter().map(|column| column.index).collect(), resources, only_in }
}

fn compared<'a>(columns: &[Column<'_, 'a>], row: &Row<'a>, origins: &mut Origins) -> Option<Compared<'a>> {
    let unrehearsed = rehearsal::unrehearsed(columns, row);
    let acts_alike = row.present().map(|resource| resource.action.name()).all_equal() && unrehearsed.is_empty();
    let actions = (!acts_alike).then(|| row.0.iter().map(|cell| cell.map(|resource| &resource.action)).collect());
    let differences = differences::find(columns, row, origins);
    let address = &row.present().next_back()?.address;
    (actions.is_some() || !differences.is_empty()).then(|| Compared {
        address,
        actions,
        touched: row.is_touched(),
        differences,
        unrehearsed,
    })
}

fn only_in<'a>(columns: &[Column<'_, 'a>], row: &Row<'a>, origins: &mut Origins) -> Option<OnlyIn<'a>> {
    let cells = || columns.iter().zip(&row.0).map(|(column, cell)| (column, cell.filter(|resource| stays(resource))));
    if !cells().any(|(column, cell)| cell.is_none() && column.is_whole) {
        return None;
    }
    let (column, resource) = cells().rev().find_map(|(column, cell)| Some((column, cell?)))?;
    Some(OnlyIn {
        address: &resource.address,
        plans: cells().filter(|(_, cell)| cell.is_some()).map(|(column, _)| column.index).collect(),
        conditions: origins.conditions(column, &resource.address),
        touched: row.is_touched(),
    })
}

/// Whether the object is there after the apply.
fn stays(resource: &Resource) -> bool {
    !matches!(resource.action, Action::Delete | Action::Forget)
}
