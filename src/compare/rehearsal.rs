//! Destructions that no earlier environment goes through, and why.

use super::rows::Row;
use super::{Column, Unrehearsed};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Path, Reason, Resource, Value};
use crate::policy::catalogue::is_routine;
use crate::review::diff::same;
use crate::review::words::{brief, some};

pub(super) fn unrehearsed<'a>(columns: &[Column<'_, 'a>], row: &Row<'a>) -> Vec<Unrehearsed<'a>> {
    let cells = || columns.iter().zip(row.0.iter().copied()).enumerate();
    let Some(first) = row.0.iter().position(|cell| cell.is_some_and(|resource| resource.action.destroys())) else {
        return Vec::new();
    };
    // The nearest earlier environment that has the resource, or failing that, the nearest known to lack it.
    let earlier = cells().take(first).filter(|(_, (column, cell))| cell.is_some() || column.is_whole);
    let Some((_, (witness, there))) = earlier.max_by_key(|(place, (_, cell))| (cell.is_some(), *place)) else {
        return Vec::new();
    };
    // Later environments have this one for their rehearsal.
    let destroyed = row.0[first].filter(|resource| {
        !is_routine(resource.resource_type()) || columns[first].protected.contains(&resource.address)
    });
    Vec::from_iter(destroyed.map(|resource| Unrehearsed {
        plan: columns[first].index,
        address: &resource.address,
        why: why(code(witness.environment), there, resource),
    }))
}

fn why(environment: Phrase, there: Option<&Resource>, here: &Resource) -> Phrase {
    let Some(there) = there else { return phrase!("{} does not have this resource.", environment) };
    let does = match there.action {
        Action::Update => "only updates this resource",
        Action::Create => return phrase!("{} only creates this resource, so nothing is lost there.", environment),
        Action::Forget | Action::CreateAndForget => {
            return phrase!("{} forgets this object, and does not destroy it.", environment);
        }
        Action::NoOp if there.moved_from.is_some() => "only moves this resource",
        Action::NoOp => "leaves this resource as it is",
        _ => return phrase!("{} does not replace or delete this resource.", environment),
    };
    // Each forcing attribute must be accounted for, or the reason would be only part of one.
    let reasons: Option<Vec<_>> = here.forced_by.iter().map(|path| spared(path, there, here)).collect();
    match reasons {
        _ if here.reason == Some(Reason::Tainted) => {
            phrase!("{} {}, because it is not tainted there.", environment, does)
        }
        Some(reasons) if !reasons.is_empty() => phrase!("{} {}, because {} there.", environment, does, some(reasons)),
        _ => phrase!("{} {}.", environment, does),
    }
}

fn spared(path: &Path, there: &Resource, here: &Resource) -> Option<Phrase> {
    let (was, is, wanted) = (there.before.at(path), there.after.at(path), here.after.at(path));
    let is_comparable = |value: &Value| !value.has_secret() && !value.has_unknown();
    same(was, is).then(|| {
        if is_comparable(wanted) && is_comparable(was) && same(was, wanted) {
            phrase!("{} is already {}", code(path), brief(was))
        } else {
            phrase!("{} does not change", code(path))
        }
    })
}
