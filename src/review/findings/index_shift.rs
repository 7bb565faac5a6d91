//! A change to a list under `count` slides the elements after it to other indexes.

use itertools::Itertools;

use super::{Found, Scope, some_of};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Address, Key};
use crate::review::IndexShift;

/// The blocks in a counted module shift together, and get one finding.
pub(super) fn find(scope: &Scope) -> Found {
    scope.review.shifts.iter().unique_by(|shift| shift.counted).filter_map(describe).collect()
}

fn describe<'a>(shift: &IndexShift<'a>) -> Option<(String, Phrase)> {
    let (_, first) = shift.moves.first()?;
    let index = |address: &'a Address| {
        address.as_str().strip_prefix(shift.counted).and_then(Key::split).map_or(address.as_str(), |(key, _)| key)
    };
    let cause = match shift.removed.as_slice() {
        [] => phrase!("The list behind `count` changes, and"),
        removed => phrase!("Only {} seems meant to go, but", some_of(removed.iter().map(|gone| index(&gone.address)))),
    };
    let message = phrase!(
        "{} {} of {} {} ({}). Terraform takes that for a change to each; `for_each` avoids it.",
        cause,
        Phrase::count(shift.moves.len(), "other instance", "other instances"),
        code(shift.counted),
        if shift.moves.len() == 1 { "shifts" } else { "shift" },
        some_of(shift.moves.iter().map(|(from, to)| format!("{} → {}", index(from), index(to))))
    );
    Some((shift.removed.first().map_or(*first, |gone| &gone.address).to_string(), message))
}
