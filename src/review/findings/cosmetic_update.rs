//! A change that only reformats a JSON or YAML document.

use super::{Found, Scope, some_of};
use crate::phrase;
use crate::plan::{Action, Value};
use crate::review::diff::{Diff, Edit, document, members};

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        if !reformats(&resource.before, &resource.after) {
            return None;
        }
        let is_update = resource.action == Action::Update;
        let mut changes = Diff::of(resource, scope.plan).changes;
        changes.retain(|change| is_update || change.forces_replacement);
        if changes.is_empty() || !changes.iter().all(|change| matches!(change.edit, Edit::Reformatted)) {
            return None;
        }
        let paths = some_of(changes.iter().map(|change| &change.path));
        Some(if is_update {
            phrase!("Only the formatting of {} changes, not its content.", paths)
        } else {
            phrase!("It is replaced although only the formatting of {} changes, not its content.", paths)
        })
    })
}

/// Whether any document is rewritten to the same content. Far cheaper than a diff.
fn reformats(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Map(_), Value::Map(_)) => members(before, after).any(|(_, old, new)| reformats(old, new)),
        (Value::List(old), Value::List(new)) => old.iter().zip(new).any(|(old, new)| reformats(old, new)),
        (Value::String(old), Value::String(new)) => {
            old != new && document::read(old).is_some_and(|old| Some(old) == document::read(new))
        }
        _ => false,
    }
}
