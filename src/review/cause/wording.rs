//! Causes, in words.

use itertools::Itertools;

use super::changes::Changes;
use super::deletion;
use super::leaf::{Leaf, MAX_TRACED, leaves, mentions};
use super::link::{Evidence, Link};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Path, Reason, Resource, Value};
use crate::review::Relocations;
use crate::review::diff::{Paths, mirrored, same};
use crate::review::findings::drift::undone;
use crate::review::words::{brief, brief_pair, is_long, sentences, some};
use crate::source::Trace;

pub struct Wording<'c, 'a> {
    pub changes: &'c Changes<'c, 'a>,
    pub relocations: &'c Relocations<'c, 'a>,
}

impl<'a> Wording<'_, 'a> {
    /// `follows` is the nearest managed object above: the link's own, unless that is a data source.
    pub fn why(&self, resource: &'a Resource, link: Option<&Link<'a>>, follows: Option<&Resource>) -> Phrase {
        let followed = link.map(|link| self.followed(link, follows));
        let hedge = |sure: &'static str, unsure| {
            if link.is_some_and(|it| it.evidence == Evidence::Inferred) { unsure } else { sure }
        };
        let mut parts = Vec::new();
        match (&resource.reason, followed) {
            (_, followed) if resource.action == Action::Delete => {
                parts.push(deletion::reason(resource, self.changes));
                let verb = hedge("goes with", "appears to go with");
                parts.extend(followed.map(|it| phrase!("It {} {}.", verb, it)).or_else(|| self.key_sources(resource)));
            }
            (Some(Reason::Tainted), _) => {
                parts.push(phrase!("It is marked as tainted: its creation failed midway, or someone ran `taint`."));
            }
            (Some(Reason::Requested), _) => parts.push(phrase!("The plan was made with `-replace` for it.")),
            (Some(Reason::Triggered), None) => parts.push(phrase!("Something in its `replace_triggered_by` changes.")),
            (Some(Reason::Triggered), Some(trigger)) => {
                parts.push(phrase!("Its `replace_triggered_by` {} {}.", hedge("names", "appears to name"), trigger));
            }
            (Some(Reason::Other(name)), _) if resource.forced_by.is_empty() => {
                parts.push(phrase!("The plan gives the reason {}.", code(name)));
            }
            _ if resource.forced_by.is_empty() => parts.push(self.unexplained(resource)),
            (_, followed) => {
                let leaves = leaves(resource, &resource.forced_by);
                let linked = link.and_then(|link| link.leaf.as_ref());
                parts.push(phrase!("{}, which cannot be done in place.", some(leaves.iter().map(change))));
                let subject = |leaf: &Leaf| if leaves.len() == 1 { phrase!("The value") } else { code(&leaf.path) };
                let verb = hedge("comes from", "appears to come from");
                parts.extend(linked.zip(followed).map(|(leaf, from)| phrase!("{} {} {}.", subject(leaf), verb, from)));
                let own: Vec<_> = leaves.iter().filter(|leaf| linked.is_none_or(|it| it.path != leaf.path)).collect();
                let origin = |leaf: &&Leaf| Some(phrase!("{} {}.", subject(leaf), self.origin(resource, leaf)?));
                parts.extend(self.by_hand(resource).or_else(|| own.iter().take(MAX_TRACED).find_map(origin)));
            }
        }
        parts.extend(self.relocation(resource));
        if matches!(resource.action, Action::Replace(_)) && resource.import.is_some() {
            parts.push(phrase!("It is imported by this same plan."));
        }
        sentences(parts)
    }

    /// "`aws_vpc.main`, which is replaced".
    fn followed(&self, link: &Link, follows: Option<&Resource>) -> Phrase {
        let name = |resource: &Resource| phrase!("{}, which {}", code(&resource.address), self.fate(resource));
        match follows.filter(|_| !link.from.address.is_managed()) {
            Some(awaited) => phrase!("{} because it depends on {}", name(link.from), name(awaited)),
            None => name(link.from),
        }
    }

    fn fate(&self, resource: &Resource) -> Phrase {
        match &resource.action {
            Action::Read => phrase!("is read only during the apply"),
            Action::Update => phrase!("is updated"),
            Action::Delete => phrase!("is deleted"),
            Action::Create if self.changes.drift(resource).is_some() => {
                phrase!("was deleted outside Terraform and is created again")
            }
            Action::Create => phrase!("is new"),
            Action::Replace(_) | Action::CreateAndForget => phrase!("is replaced"),
            Action::NoOp | Action::Forget | Action::Unknown(_) => phrase!("changes"),
        }
    }

    /// What happens to the object at the start of a cascade, or to that argument of it.
    pub fn root_change(&self, resource: &'a Resource, argument: Option<&str>) -> Phrase {
        let paths = match (&resource.action, &resource.reason, argument) {
            (Action::Create, ..) if let Some(rename) = self.relocations.rename(resource) => {
                return phrase!("it appears to be {} under a new address", code(&rename.from.address));
            }
            (_, _, Some(argument)) => vec![Path::of(argument)],
            (Action::Update, ..) => self.changes.changed_arguments(resource),
            (Action::Replace(_), Some(Reason::Tainted), _) => return phrase!("it is tainted"),
            (Action::Replace(_), Some(Reason::Requested), _) => return phrase!("`-replace` asks for a new one"),
            (Action::Replace(_), Some(Reason::Triggered), _) => return phrase!("its `replace_triggered_by` fires"),
            _ => resource.forced_by.clone(),
        };
        let mut leaves = leaves(resource, &paths);
        let is_copy = |leaf: &Leaf| leaf.path.attribute().is_some_and(|name| !mirrored(name).is_empty());
        if !leaves.iter().all(is_copy) {
            leaves.retain(|leaf| !is_copy(leaf));
        }
        let names = some(leaves.iter().map(|leaf| code(&leaf.path)));
        let (verb, past) = if leaves.len() == 1 { ("changes", "was") } else { ("change", "were") };
        let drifted = self.changes.drifted(resource);
        let drifted = Paths::new(&drifted);
        if leaves.is_empty() {
            phrase!("it {}", self.fate(resource))
        } else if leaves.iter().all(|leaf| drifted.overlaps(&leaf.path)) {
            phrase!("{} {} changed outside Terraform", names, past)
        } else {
            let origins = leaves
                .iter()
                .take(MAX_TRACED)
                .find_map(|leaf| self.inputs(&self.changes.source.trace(&resource.address, &leaf.path), leaf));
            phrase!("{} {}{}", names, verb, origins.map(|it| phrase!(" (from {})", it)).unwrap_or_default())
        }
    }

    fn by_hand(&self, resource: &Resource) -> Option<Phrase> {
        let paths = self.changes.forcing_drift(resource);
        let names = some(paths.first().map(|_| paths.iter().map(code))?);
        let changed = phrase!("{} {} changed outside Terraform", names, if paths.len() == 1 { "was" } else { "were" });
        Some(match self.changes.source.block_changed(resource) {
            Some(false) => phrase!("The block's code did not change: {}.", changed),
            _ => phrase!("{}, and the plan undoes that.", changed),
        })
    }

    /// "comes from `var.size`".
    fn origin(&self, resource: &Resource, leaf: &Leaf) -> Option<Phrase> {
        let source = self.changes.source;
        let trace = source.trace(&resource.address, &leaf.path);
        let is_unset = trace.complete && source.sets(&resource.address, leaf.path.attribute()?) == Some(false);
        if is_unset && !leaf.new.is_empty() {
            return Some(phrase!("is the provider's: the block does not set it"));
        }
        let is_passed_on = trace.variables.iter().any(|variable| source.plan.variables.get(&variable.name) == leaf.new);
        Some(phrase!("{} {}", if is_passed_on { "comes from" } else { "depends on" }, self.inputs(&trace, leaf)?))
    }

    /// The variables, data sources and functions that a leaf's new value may come from.
    fn inputs(&self, trace: &Trace, leaf: &Leaf) -> Option<Phrase> {
        if let Some(function) = trace.volatile {
            return Some(phrase!("{}, which differs in every plan", code(format_args!("{function}()"))));
        }
        // A variable that shows in the new value alone is the one that changed; one that shows in both is not.
        let value = |name: &str| self.changes.source.plan.variables.get(name);
        let showing = |name: &str| (mentions(leaf.old, value(name)), mentions(leaf.new, value(name)));
        let variables = || trace.variables.iter().map(|variable| variable.name.as_str()).unique();
        let changed: Vec<_> = variables().filter(|name| showing(name) == (false, true)).collect();
        if !changed.is_empty() {
            return Some(some(changed.iter().map(|name| code(format_args!("var.{name}")))));
        }
        let is_settled = |name: &str| value(name).as_str().is_some() && showing(name) == (true, true);
        let data = trace.upstream.iter().map(|it| it.block.as_str()).filter(|block| is_data(block)).unique();
        let open = variables().filter(|name| !is_settled(name)).map(|name| format!("var.{name}"));
        named(open.chain(data.map(str::to_owned)).collect(), trace)
    }

    fn key_sources(&self, resource: &Resource) -> Option<Phrase> {
        let lost_its_key = matches!(resource.reason, Some(Reason::EachKey | Reason::CountIndex | Reason::NoModule));
        let trace = lost_its_key.then(|| self.changes.source.trace_repetition(&resource.address))?;
        let variables = trace.variables.iter().map(|variable| format!("var.{}", variable.name)).unique();
        Some(phrase!("That depends on {}.", named(variables.collect(), &trace)?))
    }

    /// Terraform before 0.15.3 names no attribute.
    fn unexplained(&self, resource: &Resource) -> Phrase {
        let changed = self.changes.changed_arguments(resource);
        let which = changed.first().map(|_| phrase!(" What changes: {}.", some(changed.iter().map(code))));
        phrase!("The plan does not say what forces the replacement.{}", which.unwrap_or_default())
    }

    fn relocation(&self, resource: &Resource) -> Option<Phrase> {
        if let Some(rename) = self.relocations.rename(resource) {
            return Some(phrase!("It appears to be renamed to {}, with no `moved` block.", code(&rename.to.address)));
        }
        let (shift, destination) = self.relocations.shift(resource)?;
        let removed = some(shift.removed.iter().map(|gone| code(&gone.address)));
        Some(match (destination, removed.is_empty()) {
            (None, _) => phrase!("It appears to be the element that is meant to go; those after it shift."),
            (Some(to), true) => phrase!(
                "It appears to be collateral: the list behind `count` changes, and this element is now {}.",
                code(to)
            ),
            (Some(_), false) => {
                phrase!("It appears to be collateral: only {} should go, and this element just changes index.", removed)
            }
        })
    }
}

impl Changes<'_, '_> {
    /// What was changed outside Terraform, and is set back.
    fn drifted(&self, resource: &Resource) -> Vec<Path> {
        let Some(drift) = self.drift(resource) else { return Vec::new() };
        // If the code asks for a third value, it would have forced the change anyway.
        let mut paths = undone(drift, resource);
        paths.retain(|path| {
            let (recorded, wanted) = (drift.before.at(path), resource.after.at(path));
            matches!(wanted, Value::List(_)) || same(recorded, wanted)
        });
        paths
    }

    /// The changes made outside Terraform that force a replacement.
    pub fn forcing_drift(&self, resource: &Resource) -> Vec<Path> {
        let mut paths = self.drifted(resource);
        if !paths.is_empty() {
            let forcing = Paths::new(&resource.forced_by);
            paths.retain(|path| forcing.overlaps(path));
        }
        paths
    }
}

/// These names, or failing any, the locals.
fn named(names: Vec<String>, trace: &Trace) -> Option<Phrase> {
    let list = if names.is_empty() { some(trace.locals.iter().map(code)) } else { some(names.iter().map(code)) };
    Some(list).filter(|list| !list.is_empty())
}

fn is_data(block: &str) -> bool {
    block.rsplit('.').nth(2) == Some("data")
}

/// "`length` changes from `22` to `32`".
pub fn change(leaf: &Leaf) -> Phrase {
    let (path, old, new) = (code(&leaf.path), leaf.old, leaf.new);
    let is_shown = |value: &Value| !is_long(value) && !value.has_secret();
    match (old, new) {
        (_, Value::Unknown) if is_shown(old) && !old.is_empty() => {
            phrase!("{} changes from {} to a value known only after apply", path, brief(old))
        }
        (_, Value::Unknown) => phrase!("{} changes to a value known only after apply", path),
        _ if old.has_secret() || new.has_secret() => phrase!("{} (sensitive) changes", path),
        (Value::Null, _) if !new.is_null() => phrase!("{} is now set to {}", path, brief(new)),
        (_, Value::Null) if !old.is_null() => phrase!("{} is no longer set (it was {})", path, brief(old)),
        _ => match brief_pair(old, new) {
            (old, new) if old == new => phrase!("{} changes", path),
            (old, new) => phrase!("{} changes from {} to {}", path, old, new),
        },
    }
}
