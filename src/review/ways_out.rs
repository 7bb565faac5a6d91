//! How to avoid a loss.

use super::cause::changes::Changes;
use super::cause::deletion::block_is_gone;
use super::cause::leaf::{Leaf, leaves};
use super::cause::wording::change;
use super::rename::moved_block;
use super::words::{brief, is_long, some};
use super::{Cause, Relocations, Rename};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Path, Reason, Resource};
use crate::policy::catalogue::facts;

/// A longer snippet would be repeated for too many objects, and is in [`IndexShift::hcl`](super::IndexShift) anyway.
const LONGEST_SNIPPET: usize = 4000;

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

impl WayOut {
    fn said(advice: Phrase) -> Self {
        Self { advice, snippet: None }
    }

    fn hcl(advice: Phrase, hcl: String) -> Self {
        Self { advice, snippet: Some(Snippet::Hcl(hcl)) }
    }

    fn command(advice: Phrase, command: &str, resource: &Resource) -> Self {
        // Until the apply, the state has it at the address that it is moved from.
        let address = resource.moved_from.as_ref().unwrap_or(&resource.address);
        let quoted = address.as_str().replace('\'', r"'\''");
        Self { advice, snippet: Some(Snippet::Shell(format!("terraform {command} '{quoted}'"))) }
    }
}

pub(super) fn find<'a>(
    resource: &'a Resource,
    cause: &Cause,
    changes: &Changes,
    relocations: &Relocations<'_, 'a>,
) -> Vec<WayOut> {
    if let Some(rename) = relocations.rename(resource) {
        return vec![moved(rename, relocations)];
    }
    if let Some((shift, destination)) = relocations.shift(resource) {
        let advice =
            phrase!("To spare the objects that only shift, change {} from `count` to `for_each`", code(shift.counted));
        let way_out = match shift.hcl.len() {
            ..=LONGEST_SNIPPET => WayOut::hcl(phrase!("{}, with these keys, and add:", advice), shift.hcl.clone()),
            _ => WayOut::said(phrase!("{}, with a `moved` block from each index to its key.", advice)),
        };
        let keep_order = shift.removed.is_empty().then(|| {
            WayOut::said(phrase!("Keep the list behind `count` in its old order, and add new elements at its end."))
        });
        return destination.map_or_else(Vec::new, |_| keep_order.into_iter().chain([way_out]).collect());
    }
    let ways = match &resource.action {
        _ if resource.deposed.is_some() => Vec::new(),
        Action::Delete => vec![forget(resource, changes)],
        _ if resource.reason == Some(Reason::Tainted) => {
            vec![Some(WayOut::command(phrase!("If the object is sound, remove the mark:"), "untaint", resource))]
        }
        _ => vec![align(resource, changes), read_earlier(cause, changes)],
    };
    ways.into_iter().flatten().collect()
}

fn moved<'a>(rename: &Rename<'a>, relocations: &Relocations<'_, 'a>) -> WayOut {
    let module = relocations.whole_module(rename);
    let hcl = module.map_or_else(|| rename.hcl.clone(), |(from, to)| moved_block(from, to));
    let leaf =
        |name: &&str| Leaf { path: Path::of(name), old: rename.from.before.get(name), new: rename.to.after.get(name) };
    let advice = match module {
        _ if !rename.moved_is_enough => phrase!(
            "A `moved` block is probably not enough, as {}. If it is the same object, undo that, and add:",
            some(rename.obstacles.iter().map(|name| change(&leaf(name)))),
        ),
        Some(_) => phrase!("If the module is only renamed, this block keeps what it holds:"),
        None => phrase!("If it is the same object, this block keeps it:"),
    };
    WayOut::hcl(advice, hcl)
}

fn forget(resource: &Resource, changes: &Changes) -> Option<WayOut> {
    let address = &resource.address;
    if resource.reason == Some(Reason::NoMoveTarget) {
        return Some(WayOut::said(phrase!("To keep it, point the `to` of its `moved` block at a block that exists.")));
    }
    if block_is_gone(resource, changes.source.plan) {
        let hcl = format!(
            "removed {{\n  from = {}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}",
            address.in_configuration()
        );
        return Some(WayOut::hcl(phrase!("To stop managing it without destroying it, add:"), hcl));
    }
    // A `removed` block cannot name one instance.
    let advice = phrase!("To stop managing it without destroying it, run this, then plan again:");
    let holds_data = facts(resource.resource_type()).loss.is_some();
    (resource.reason.is_some() && holds_data).then(|| WayOut::command(advice, "state rm", resource))
}

/// Where the real object is right and the code is not: after an import, or a change made by hand.
fn align(resource: &Resource, changes: &Changes) -> Option<WayOut> {
    let (paths, purpose) = match resource.import {
        Some(_) => (resource.forced_by.clone(), "To import it as it is"),
        None => (changes.forcing_drift(resource), "To keep it as it now is"),
    };
    let setting = |leaf: Leaf| match leaf.old {
        old if old.is_null() => phrase!("leave {} unset", code(leaf.path)),
        old if is_long(old) || old.has_secret() => phrase!("set {} to its present value", code(leaf.path)),
        old => phrase!("set {} to {}", code(leaf.path), brief(old)),
    };
    let settings = some(leaves(resource, &paths).into_iter().map(setting));
    (!paths.is_empty())
        .then(|| WayOut::said(phrase!("{}, {} in the code, or use `ignore_changes`.", purpose, settings)))
}

/// A deferred data source often returns what it did before, so the replacement is for nothing.
fn read_earlier(cause: &Cause, changes: &Changes) -> Option<WayOut> {
    let data = cause.via.last().filter(|data| !changes.source.waits_for(data).is_empty())?;
    Some(WayOut::said(phrase!(
        "The value may not change at all. Drop the `depends_on` that delays {}, or apply the change to {} first.",
        code(data),
        code(cause.root),
    )))
}
