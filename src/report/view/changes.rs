//! The folds at the end: what changes in each object. Objects that change alike share one diff.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash, Hasher};

use itertools::Itertools;

use super::lines::lines;
use super::{Fence, Fold, Room, gather, gravity, plans};
use crate::assess::Assessment;
use crate::plan::{Action, Order, Output, Plan, Resource, Value};
use crate::report::markup::clip;
use crate::report::text::{Noun, text};
use crate::review::diff::{Diff, Edit, members};

/// More plans than this share a fold.
const APART: usize = 4;
/// Addresses above one diff, where room is short.
const NAMED: usize = 5;
const LONGEST_ADDRESS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Replacements,
    Updates,
    Creations,
    Moves,
    Imports,
    Forgets,
    Reads,
    Deferred,
    Invocations,
    Outputs,
}

impl Part {
    pub fn noun(self) -> Noun {
        match self {
            Self::Replacements => Noun("replacement", "replacements"),
            Self::Updates => Noun("update", "updates"),
            Self::Creations => Noun("creation", "creations"),
            Self::Moves => Noun("move", "moves"),
            Self::Imports => Noun("import", "imports"),
            Self::Forgets => Noun("forgotten resource", "forgotten resources"),
            Self::Reads => Noun("data source read at apply", "data sources read at apply"),
            Self::Deferred => Noun("deferred change", "deferred changes"),
            Self::Invocations => Noun("action invoked", "actions invoked"),
            Self::Outputs => Noun("output change", "output changes"),
        }
    }

    fn of(resource: &Resource) -> impl Iterator<Item = Self> {
        let own = match resource.action {
            Action::Replace(_) => Some(Self::Replacements),
            Action::Update => Some(Self::Updates),
            Action::Create | Action::CreateAndForget => Some(Self::Creations),
            Action::Read => Some(Self::Reads),
            _ => None,
        };
        let moved = resource.moved_from.as_ref().map(|_| Self::Moves);
        let imported = resource.import.as_ref().map(|_| Self::Imports);
        [own, moved, imported, resource.action.forgets().then_some(Self::Forgets)].into_iter().flatten()
    }
}

#[derive(Clone, Copy)]
struct Item<'a> {
    name: &'a str,
    plan: &'a Plan,
    subject: Subject<'a>,
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Resource(&'a Resource),
    Output(&'a Output),
    Invocation(&'a str),
}

/// What one fold holds.
struct Batch<'a> {
    part: Part,
    items: Vec<Item<'a>>,
    is_of_many_plans: bool,
    /// Made only for a fold that gets any room.
    alike: OnceCell<Vec<Vec<Item<'a>>>>,
}

pub struct Changes<'a>(Vec<Batch<'a>>);

impl<'a> Changes<'a> {
    pub fn new(assessment: &'a Assessment<'a>) -> Self {
        let all = assessment.reviews.iter().sorted_by_key(|review| gravity(review)).flat_map(|review| {
            let (name, plan) = (review.named.name.full.as_str(), &*review.named.plan);
            let resources =
                plan.resources.iter().flat_map(|it| Part::of(it).map(move |part| (part, Subject::Resource(it))));
            let deferred = plan.deferred.iter().map(|resource| (Part::Deferred, Subject::Resource(resource)));
            let invoked = plan.invocations.iter().map(|address| (Part::Invocations, Subject::Invocation(address)));
            let outputs = plan.outputs.iter().map(|output| (Part::Outputs, Subject::Output(output)));
            let subjects = resources.chain(deferred).chain(invoked).chain(outputs);
            subjects.map(move |(part, subject)| (part, Item { name, plan, subject }))
        });
        let mut batches = Vec::new();
        for items in gather(all, |(part, _)| *part).into_iter().sorted_by_key(|items| items[0].0) {
            let part = items[0].0;
            let by_plan = gather(items.into_iter().map(|(_, item)| item), |item| item.name);
            let is_of_many_plans = by_plan.len() > APART;
            let folds = if is_of_many_plans { vec![by_plan.concat()] } else { by_plan };
            batches.extend(folds.into_iter().map(|items| Batch {
                part,
                items,
                is_of_many_plans,
                alike: OnceCell::new(),
            }));
        }
        Self(batches)
    }

    pub fn folds(&self, room: &mut Room) -> Vec<Fold> {
        let fold = |(position, batch): (usize, &Batch)| {
            let siblings = self.0[position..].iter().filter(|other| other.part == batch.part).count();
            let (fold, told) = room.share(siblings, |room| batch.fold(room)).unzip();
            room.leave_out(batch.items.len() - told.unwrap_or(0), batch.part.noun());
            fold
        };
        self.0.iter().enumerate().filter_map(fold).collect()
    }
}

impl<'a> Batch<'a> {
    /// The fold, and how many items it names.
    fn fold(&self, room: &mut Room) -> Option<(Fold, usize)> {
        let names = plans(self.items.iter().map(|item| item.name).dedup());
        let fold = room.admit(Fold::new(text!("{}: {}", names, self.part.noun().count(self.items.len()))))?;
        let (mut shown, mut named, mut covered) = (Vec::new(), 0, 0);
        let alike = self.alike.get_or_init(|| match self.part {
            Part::Replacements | Part::Updates => gather(self.items.iter().copied(), fingerprint),
            _ => self.items.iter().map(|item| vec![*item]).collect(),
        });
        for group in alike.iter().flat_map(|group| self.split(group)) {
            // No line is shorter than eight bytes, so more than these cannot fit.
            let heads = group.len().min(room.cap(NAMED)).min(room.left() / 8 + 1);
            let mut block = group[..heads].iter().filter_map(|item| self.head(item, room)).collect_vec();
            block.extend((heads < group.len()).then(|| format!("  # and {} more, alike", group.len() - heads)));
            block.extend(self.body(&group[0], room));
            if !room.take(&block) {
                break;
            }
            (named, covered) = (named + heads, covered + group.len());
            shown.push(block);
        }
        let is_spaced = self.part <= Part::Creations && shown.iter().any(|block| block.len() > 1);
        let mut lines = if is_spaced { shown.join(&String::new()) } else { shown.concat() };
        lines.extend((covered < self.items.len()).then(|| format!("  # {} more left out", self.items.len() - covered)));
        (named > 0).then(|| (Fold { diff: Some(Fence::new("diff", lines)), ..fold }, named))
    }

    /// A fingerprint passes over old values that become unknown. Where the diff shows some, they tell objects apart.
    fn split(&self, group: &[Item<'a>]) -> Vec<Vec<Item<'a>>> {
        let ([first, _, ..], Subject::Resource(resource)) = (group, group[0].subject) else {
            return vec![group.to_vec()];
        };
        let mut shown = Diff::of(resource, first.plan).changes;
        shown.retain(|change| matches!(change.edit, Edit::Changed { after: Value::Unknown, .. }));
        gather(group.iter().copied(), |item| match item.subject {
            Subject::Resource(resource) => shown.iter().map(|change| resource.before.at(&change.path)).collect(),
            _ => Vec::new(),
        })
    }

    fn head(&self, item: &Item, room: &Room) -> Option<String> {
        let short = |text: &str| clip(text, room.readable(LONGEST_ADDRESS)).into_owned();
        let plan = if self.is_of_many_plans { format!("  # {}", short(item.name)) } else { String::new() };
        let resource = match item.subject {
            Subject::Resource(resource) => resource,
            Subject::Invocation(address) => return Some(format!("  > {}{plan}", short(address))),
            Subject::Output(_) => return self.is_of_many_plans.then_some(plan),
        };
        let address = short(resource.address.as_str());
        let line = match (self.part, &resource.moved_from, &resource.import) {
            (Part::Moves, Some(from), _) => format!("    {} -> {address}", short(from.as_str())),
            (Part::Imports, _, Some(import)) if !import.id.is_null() => {
                format!("    {address} <- {}", short(&import.id.to_string()))
            }
            (Part::Deferred, ..) => format!("  ? {address} ({})", resource.action.name()),
            (Part::Replacements, ..) if resource.action == Action::Replace(Order::CreateFirst) => {
                format!("+/- {address}")
            }
            (Part::Replacements, ..) => format!("-/+ {address}"),
            (Part::Updates, ..) => format!("  ~ {address}"),
            (Part::Creations, ..) => format!("+ {address}"),
            (Part::Reads, ..) => format!(" <= {address}"),
            _ => format!("    {address}"),
        };
        Some(line + &plan)
    }

    fn body(&self, item: &Item, room: &mut Room) -> Vec<String> {
        match (self.part, item.subject) {
            (Part::Creations, _) if room.is_tight() => Vec::new(),
            (Part::Replacements | Part::Updates | Part::Creations, Subject::Resource(resource)) => {
                let diff = Diff::of(resource, item.plan);
                let mut body = lines(&diff, "", room);
                if self.part == Part::Updates && diff.changes.is_empty() {
                    body.push(
                        "    # no value that the plan shows changes: a sensitivity or a write-only value does".into(),
                    );
                } else if self.part != Part::Creations && diff.hidden > 0 {
                    body.push("    # attributes that are only recomputed are hidden".into());
                }
                body
            }
            (_, Subject::Output(output)) => {
                let body = lines(&Diff::between(&output.before, &output.after), &output.name, room);
                let name = clip(&output.name, LONGEST_ADDRESS);
                if body.is_empty() {
                    vec![format!("!   {name}  # {}, with no value to show", output.action.name())]
                } else {
                    body
                }
            }
            _ => Vec::new(),
        }
    }
}

/// Equal for objects whose diffs read the same, at far less than the cost of a diff.
fn fingerprint(item: &Item) -> u64 {
    /// Tells whether anything becomes unknown.
    fn walk(before: &Value, after: &Value, hasher: &mut impl Hasher) -> bool {
        let mut has_unknown = false;
        match (before, after) {
            (_, Value::Unknown) => {
                before.is_empty().hash(hasher);
                has_unknown = true;
            }
            (Value::Map(_), Value::Map(_)) => {
                for (name, old, new) in members(before, after).filter(|(_, old, new)| old != new) {
                    name.hash(hasher);
                    has_unknown |= walk(old, new, hasher);
                }
            }
            // Longer lists are matched by content, so all of it counts.
            (Value::List(old), Value::List(new)) if old.len() == 1 && new.len() == 1 => {
                has_unknown = walk(&old[0], &new[0], hasher);
            }
            _ => (before, after).hash(hasher),
        }
        hasher.write_u8(0);
        has_unknown
    }

    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    if let Subject::Resource(resource) = item.subject {
        resource.forced_by.hash(&mut hasher);
        // Whether an unknown is shown depends on the block's code.
        if walk(&resource.before, &resource.after, &mut hasher) {
            resource.address.in_configuration().hash(&mut hasher);
        }
    }
    hasher.finish()
}
