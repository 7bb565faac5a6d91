//! Changes made outside Terraform, where they matter to the plan.

use foldhash::HashMap;

use super::{Found, Scope, about, some_of};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Address, Completeness, Path, Resource, Step, Value};
use crate::review::diff::document::json;
use crate::review::diff::elements::{Pair, pair};
use crate::review::diff::{Paths, is_zero, members, mirrored, same};

pub(super) fn find(scope: &Scope) -> Found {
    let plan = scope.plan;
    if plan.drift.is_empty() {
        return Vec::new();
    }
    let planned: HashMap<_, _> =
        scope.changed.iter().map(|change| ((&change.address, &change.deposed), *change)).collect();
    let mut relevant: HashMap<&Address, Vec<&Path>> = HashMap::default();
    // With no change planned, nothing can follow from an attribute.
    if !planned.is_empty() || !plan.outputs.is_empty() {
        plan.relevant.iter().for_each(|(address, path)| relevant.entry(address).or_default().push(path));
    }
    // A plan does not record its mode, but only `-refresh-only` leaves out the objects that stay as they are.
    let is_refresh_only = plan.completeness != Completeness::Errored
        && !plan.resources.iter().any(|resource| resource.address.is_managed());
    let describe = |drift: &Resource| {
        let planned = planned.get(&(&drift.address, &drift.deposed)).copied();
        let relevant = relevant.get(&drift.address).map_or(&[][..], Vec::as_slice);
        // The `local` provider takes a file that was edited for one that is gone.
        let gone = if drift.resource_type().starts_with("local_") { "changed or deleted" } else { "deleted" };
        match (&drift.action, planned) {
            (Action::Delete, Some(planned)) if planned.action.creates() => {
                Some(phrase!("It was {} outside Terraform, and the apply will create it again.", gone))
            }
            (Action::Delete, _) => is_refresh_only
                .then(|| phrase!("It was {} outside Terraform, and the apply will drop it from the state.", gone)),
            _ if is_refresh_only => changed(drift, &drifted(drift), "The apply will record that in the state."),
            _ => planned.and_then(|planned| reverted(drift, planned)).or_else(|| {
                let mut paths = drifted(drift);
                let used = Paths::new(relevant.iter().copied().filter(|used| !used.0.is_empty()));
                paths.retain(|path| used.overlaps(path));
                changed(drift, &paths, "Changes in this plan may follow from that.")
            }),
        }
    };
    plan.drift
        .iter()
        .filter(|drift| drift.address.is_managed())
        .filter_map(|drift| about(drift, describe(drift)))
        .collect()
}

fn reverted(drift: &Resource, planned: &Resource) -> Option<Phrase> {
    let paths = undone(drift, planned);
    let forcing = Paths::new(&planned.forced_by);
    let is_restored = |path: &Path| alike(drift.before.at(path), planned.after.at(path));
    let consequence = if paths.iter().any(|path| forcing.overlaps(path) && is_restored(path)) {
        "Undoing that replaces the object."
    } else if paths.iter().all(is_restored) {
        "The apply will undo that."
    } else {
        "The apply will overwrite that."
    };
    changed(drift, &paths, consequence)
}

fn changed(drift: &Resource, paths: &[Path], consequence: &'static str) -> Option<Phrase> {
    let is_brief = |value: &Value| match value {
        Value::String(text) => text.len() <= 60,
        other => matches!(other, Value::Bool(_) | Value::Number(_)),
    };
    let what = match paths {
        [] => return None,
        [path] if is_brief(drift.before.at(path)) && is_brief(drift.after.at(path)) => {
            let (from, to) = (drift.before.at(path), drift.after.at(path));
            phrase!("{} was changed from {} to {}", code(path), code(from), code(to))
        }
        [_] => phrase!("{} was changed", some_of(paths)),
        _ => phrase!("{} were changed", some_of(paths)),
    };
    Some(phrase!("{} outside Terraform. {}", what, consequence))
}

/// The attributes that truly changed outside Terraform, down to a map's key. None for an object that is gone.
pub fn drifted(drift: &Resource) -> Vec<Path> {
    let mut paths = Vec::new();
    if !drift.before.is_null() && !drift.after.is_null() {
        collect(&drift.before, &drift.after, &mut Path::default(), &mut paths);
    }
    paths
}

/// Those of [`drifted`] that the planned change sets back, or that force its replacement.
pub fn undone(drift: &Resource, planned: &Resource) -> Vec<Path> {
    let (mut paths, forcing) = (drifted(drift), Paths::new(&planned.forced_by));
    paths.retain(|path| {
        let (recorded, found, wanted) = (drift.before.at(path), drift.after.at(path), planned.after.at(path));

        // A new object lacks what the provider had filled in, whoever changed it.
        let is_set = !planned.after.is_null() && (!planned.action.creates() || !wanted.is_empty());
        *wanted != Value::Unknown && (is_set || forcing.overlaps(path)) && sets_back(recorded, found, wanted)
    });
    paths
}

fn sets_back(recorded: &Value, found: &Value, wanted: &Value) -> bool {
    if !matches!(found, Value::List(_)) || !matches!(wanted, Value::List(_) | Value::Null) {
        return !alike(found, wanted);
    }
    // In a list, the plan may change other elements than those that drifted.
    let (recorded, found, wanted) = (recorded.items(), found.items(), wanted.items());
    let (mut fate, mut added) = (vec![None; found.len()], Vec::new());
    for step in pair(found, wanted).pairs {
        match step {
            Pair::Both(from, to) => fate[from] = Some(&wanted[to]),
            Pair::Added(to) => added.push(wanted[to].clone()),
            Pair::Removed(_) => {}
        }
    }
    let mut lost = Vec::new();
    for step in pair(recorded, found).pairs {
        let reverted = match step {
            Pair::Removed(from) => {
                lost.push(recorded[from].clone());
                false
            }
            Pair::Added(at) => fate[at].is_none_or(|wanted| !alike(&found[at], wanted)),
            Pair::Both(from, at) => {
                let mut paths = Vec::new();
                collect(&recorded[from], &found[at], &mut Path::default(), &mut paths);
                paths.iter().any(|path| {
                    fate[at]
                        .is_none_or(|wanted| sets_back(recorded[from].at(path), found[at].at(path), wanted.at(path)))
                })
            }
        };
        if reverted {
            return true;
        }
    }
    pair(&lost, &added).pairs.iter().any(|step| matches!(*step, Pair::Both(from, to) if alike(&lost[from], &added[to])))
}

fn collect(before: &Value, after: &Value, path: &mut Path, paths: &mut Vec<Path>) {
    match (before, after) {
        _ if alike(before, after) => {}
        (Value::Map(_) | Value::Null, Value::Map(_) | Value::Null) => {
            for (name, old, new) in members(before, after).filter(|(name, ..)| !moves_by_itself(name)) {
                if mirrored(name).iter().all(|original| same(before.get(original), after.get(original))) {
                    path.0.push(Step::Name(name.into()));
                    collect(old, new, path, paths);
                    path.0.pop();
                }
            }
        }
        _ => paths.push(path.clone()),
    }
}

/// Equal, but for how a provider spells what is not set, a JSON document, or what it does not know yet.
fn alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(_), Value::Map(_)) => members(a, b).all(|(name, a, b)| moves_by_itself(name) || alike(a, b)),
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b)),
        (Value::String(a), Value::String(b)) => a == b || json(a).is_some_and(|a| Some(a) == json(b)),
        (_, Value::Unknown) => true,
        _ => a == b || is_zero(a) && is_zero(b),
    }
}

/// Clocks, counters and checksums, which nobody sets.
fn moves_by_itself(attribute: &str) -> bool {
    matches!(
        attribute,
        "etag"
            | "fingerprint"
            | "generation"
            | "label_fingerprint"
            | "last_modified"
            | "last_modified_time"
            | "last_updated"
            | "latest_restorable_time"
            | "resource_version"
            | "update_time"
            | "updated_at"
    )
}
