//! A change to a list under `count` slides the elements after it to other indexes.

use super::{Found, Scope, some_of};
use crate::phrase;
use crate::phrase::Phrase;
use crate::plan::Address;
use crate::review::IndexShift;

pub(super) fn find(scope: &Scope) -> Found {
    scope.review.shifts.iter().filter_map(describe).collect()
}

fn describe(shift: &IndexShift) -> Option<(String, Phrase)> {
    let (_, first) = shift.moves.first()?;
    let others = Phrase::count(shift.moves.len(), "other object shifts", "other objects shift");
    let cause = match shift.removed.as_slice() {
        [] => phrase!("The list behind `count` changes"),
        removed => phrase!("Only {} seems meant to go", some_of(removed.iter().map(|gone| short(&gone.address)))),
    };
    let moves = some_of(shift.moves.iter().map(|(from, to)| format!("{} → {}", short(from), short(to))));
    let message = phrase!(
        "{}, but {} to a new index ({}), which Terraform takes for a change. `moved` blocks or `for_each` avoid that.",
        cause,
        others,
        moves
    );
    Some((shift.removed.first().map_or(*first, |gone| &gone.address).to_string(), message))
}

/// The key alone where no other could be meant: the finding's address gives the rest.
fn short(address: &Address) -> &str {
    let key = &address.as_str()[address.without_key().len()..];
    if key.is_empty() || address.module().contains('[') { address.as_str() } else { key }
}
