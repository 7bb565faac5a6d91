//! A `check` block, a condition or a variable's validation does not hold.

use super::{Found, Scope, some_of};
use crate::phrase;
use crate::plan::FailedCheck;

pub(super) fn find(scope: &Scope) -> Found {
    let describe = |check: &FailedCheck| {
        let message = match check.messages.as_slice() {
            [] => phrase!("A condition fails."),
            messages => phrase!("A condition fails: {}", some_of(messages)),
        };
        (check.address.to_string(), message)
    };
    scope.plan.failed_checks.iter().map(describe).collect()
}
