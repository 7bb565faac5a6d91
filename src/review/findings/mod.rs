//! Dangers in what a plan does that are not destructions. One kind a file.

mod access_widened;
mod apply_will_fail;
mod cosmetic_update;
pub mod drift;
mod failed_check;
mod forgotten;
mod guard_removed;
mod iam_policy;
mod ignore_changes_added;
mod import_replaced;
mod index_shift;
mod no_final_backup;
mod open_to_world;
mod prevent_destroy_removed;
mod retention_reduced;
mod runs_provisioner;
pub mod safeguards;
mod unknown_name;

use std::fmt::Display;

use foldhash::{HashMap, HashSet};

use super::{Review, words};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Address, Plan, Resource, ResourceBlock, Value};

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

/// An address, and what is to be said of it.
type Found = Vec<(String, Phrase)>;

type Check = fn(&Scope) -> Found;

const CHECKS: &[(Kind, Check)] = &[
    (Kind::ApplyWillFail, apply_will_fail::find),
    (Kind::NoFinalBackup, no_final_backup::find),
    (Kind::ImportReplaced, import_replaced::find),
    (Kind::IndexShift, index_shift::find),
    (Kind::PreventDestroyRemoved, prevent_destroy_removed::find),
    (Kind::OpenToWorld, open_to_world::find),
    (Kind::AccessWidened, access_widened::find),
    (Kind::GuardRemoved, guard_removed::find),
    (Kind::RetentionReduced, retention_reduced::find),
    (Kind::UnknownName, unknown_name::find),
    (Kind::FailedCheck, failed_check::find),
    (Kind::Drift, drift::find),
    (Kind::RunsProvisioner, runs_provisioner::find),
    (Kind::IgnoreChangesAdded, ignore_changes_added::find),
    (Kind::Forgotten, forgotten::find),
    (Kind::CosmeticUpdate, cosmetic_update::find),
];

pub(super) fn find(review: &Review) -> Vec<Finding> {
    let scope = Scope::new(review);
    let run = |&(kind, check): &(Kind, Check)| {
        check(&scope).into_iter().map(move |(address, message)| Finding { kind, address, message })
    };
    CHECKS.iter().flat_map(run).collect()
}

/// What every check looks at.
struct Scope<'a> {
    review: &'a Review<'a>,
    plan: &'a Plan,
    /// The managed objects that the plan does something to.
    changed: Vec<&'a Resource>,
    /// For a renamed or shifted object, what it was under its old address.
    earlier: HashMap<&'a Address, &'a Value>,
    /// The old addresses of renamed objects.
    renamed: HashSet<&'a Address>,
}

impl<'a> Scope<'a> {
    fn new(review: &'a Review<'a>) -> Self {
        let plan = &*review.named.plan;
        let changed: Vec<_> =
            plan.resources.iter().filter(|resource| resource.changes() && resource.address.is_managed()).collect();
        let mut earlier: HashMap<_, _> =
            review.renames.iter().map(|rename| (&rename.to.address, &*rename.from.before)).collect();
        if !review.shifts.is_empty() {
            let before: HashMap<_, _> = changed.iter().map(|resource| (&resource.address, &*resource.before)).collect();
            let moves = review.shifts.iter().flat_map(|shift| &shift.moves);
            earlier.extend(moves.filter_map(|(from, to)| Some((*to, *before.get(from)?))));
        }
        let renamed = review.renames.iter().map(|rename| &rename.from.address).collect();
        Self { review, plan, changed, earlier, renamed }
    }

    /// The object as it stood, whatever its address was. Null for one that is new.
    fn before(&self, resource: &'a Resource) -> &'a Value {
        self.earlier.get(&resource.address).copied().unwrap_or(&resource.before)
    }

    /// The managed objects that exist already, changed or not.
    fn existing(&self) -> impl Iterator<Item = &'a Resource> {
        let is_existing = |resource: &&Resource| resource.action != Action::Create && resource.deposed.is_none();
        self.plan.resources.iter().filter(is_existing).filter(|resource| resource.address.is_managed())
    }

    fn block_of(&self, resource: &Resource) -> Option<&'a ResourceBlock> {
        self.plan.configuration.as_ref()?.block_of(&resource.address)
    }

    /// One finding for each changed object of which there is something to say.
    fn each<S: IntoIterator<Item = Phrase>>(&self, mut check: impl FnMut(&'a Resource) -> S) -> Found {
        self.changed.iter().filter_map(|resource| about(resource, check(resource))).collect()
    }
}

/// How many sentences a message holds before it counts the rest.
const MOST_SENTENCES: usize = 4;

fn about(resource: &Resource, sentences: impl IntoIterator<Item = Phrase>) -> Option<(String, Phrase)> {
    let mut sentences = sentences.into_iter();
    let mut message = sentences.next()?;
    for sentence in sentences.by_ref().take(MOST_SENTENCES - 1) {
        message.push(phrase!(" {}", sentence));
    }
    match sentences.count() {
        0 => {}
        more => message.push(phrase!(" And {} more of this kind.", more)),
    }
    Some((resource.address.to_string(), message))
}

fn some_of(names: impl IntoIterator<Item = impl Display>) -> Phrase {
    words::some(names.into_iter().map(code))
}

/// The strings in a value that is one, or a list of them.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_str().into_iter().chain(value.items().iter().filter_map(Value::as_str))
}

/// Every value at a dotted path, through all the nested blocks on the way.
fn values_at<'a>(object: &'a Value, dotted: &str) -> Vec<&'a Value> {
    dotted.split('.').fold(vec![object], |values, name| {
        values.into_iter().flat_map(one_or_many).map(|block| block.get(name)).collect()
    })
}

fn one_or_many(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}

fn is_known(value: &Value) -> bool {
    !matches!(value, Value::Unknown | Value::Secret(_))
}
