//! The environments of a stack in the JSON report.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Shown;
use super::change::Masked;
use crate::compare::{self, Age};
use crate::phrase::Phrase;
use crate::plan::{Address, Path};
use crate::review::Review;

const REMOVED: &str = "removed";

#[derive(Serialize, JsonSchema)]
pub struct Comparison<'a> {
    /// In promotion order.
    plans: Vec<&'a str>,
    /// Resources that the change treats differently.
    actions: Vec<Actions<'a>>,
    /// Destructions that an earlier environment does not go through.
    unrehearsed: Vec<Unrehearsed<'a>>,
    /// How the environments differ after the change.
    differences: Vec<Difference<'a>>,
    /// Differences that the change ends, with their values before it.
    differences_removed: Vec<Difference<'a>>,
    /// By plan, the resources that it has and another lacks.
    only_in: BTreeMap<&'a str, Vec<Shown<'a, Address>>>,
    /// For those resources, what their `count` or `for_each` depends on.
    conditions: BTreeMap<&'a str, &'a [String]>,
}

#[derive(Serialize, JsonSchema)]
struct Actions<'a> {
    address: Shown<'a, Address>,
    /// Without the plans that lack the resource.
    by_plan: BTreeMap<&'a str, &'static str>,
}

#[derive(Serialize, JsonSchema)]
struct Unrehearsed<'a> {
    plan: &'a str,
    address: Shown<'a, Address>,
    why: Shown<'a, Phrase>,
}

#[derive(Serialize, JsonSchema)]
struct Difference<'a> {
    address: Shown<'a, Address>,
    attribute: Shown<'a, Path>,
    /// By plan.
    values: BTreeMap<&'a str, Masked<'a>>,
    /// The variables and locals that it comes from.
    sources: &'a [String],
    /// `new` or `removed` by this change, or `standing`.
    age: &'static str,
    /// The change touches the resource.
    touched: bool,
    /// The values differ by the environment's name alone.
    name_only: bool,
    /// No variable explains it: the code itself differs.
    diverged: bool,
    /// The last environment is the less protected one.
    less_protected: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(stack: &'a compare::Comparison, reviews: &'a [Review]) -> Self {
        let name = |plan: usize| reviews[plan].named.name.full.as_str();
        let mut report = Self {
            plans: stack.plans.iter().copied().map(name).collect(),
            actions: Vec::new(),
            unrehearsed: Vec::new(),
            differences: Vec::new(),
            differences_removed: Vec::new(),
            only_in: BTreeMap::new(),
            conditions: BTreeMap::new(),
        };
        for resource in &stack.resources {
            report.actions.extend(resource.actions.as_ref().map(|actions| Actions {
                address: Shown(resource.address),
                by_plan: by_plan(&report.plans, actions, |action| action.name()),
            }));
            report.unrehearsed.extend(resource.unrehearsed.iter().map(|lost| Unrehearsed {
                plan: name(lost.plan),
                address: Shown(lost.address),
                why: Shown(&lost.why),
            }));
            report.differences.extend(resource.differences.iter().map(|difference| Difference {
                address: Shown(resource.address),
                attribute: Shown(&difference.attribute),
                values: by_plan(&report.plans, &difference.values, |value| Masked(value)),
                sources: &difference.sources,
                age: match difference.age {
                    Age::New => "new",
                    Age::Standing => "standing",
                    Age::Removed => REMOVED,
                },
                touched: resource.touched,
                name_only: difference.name_only,
                diverged: difference.diverged,
                less_protected: difference.less_protected,
            }));
        }
        report.differences_removed =
            report.differences.extract_if(.., |difference| difference.age == REMOVED).collect();
        for lone in &stack.only_in {
            for &plan in &lone.plans {
                report.only_in.entry(name(plan)).or_default().push(Shown(lone.address));
            }
            if !lone.conditions.is_empty() {
                report.conditions.insert(lone.address.as_str(), &lone.conditions);
            }
        }
        report
    }
}

fn by_plan<'a, T, U>(plans: &[&'a str], columns: &'a [Option<T>], show: impl Fn(&'a T) -> U) -> BTreeMap<&'a str, U> {
    plans.iter().zip(columns).filter_map(|(plan, column)| Some((*plan, show(column.as_ref()?)))).collect()
}
