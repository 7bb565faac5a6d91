//! The code no longer has the `prevent_destroy` that guarded an object. A plan shows no trace of that.

use itertools::Itertools;

use super::{Found, Scope, about};
use crate::phrase;
use crate::source::Side;

pub(super) fn find(scope: &Scope) -> Found {
    let source = &scope.review.source;
    let lifted = scope.existing().filter(|resource| {
        let was_guarded = source.lifecycle(resource, Side::Base).is_some_and(|lifecycle| lifecycle.prevent_destroy);
        // Terraform refuses to plan a destruction that the setting covers, so a block that is gone needs no reading.
        let is_lifted = || match source.lifecycle(resource, Side::Head) {
            Some(lifecycle) => !lifecycle.prevent_destroy,
            None => resource.action.destroys() && scope.block_of(resource).is_none(),
        };
        was_guarded && !resource.action.forgets() && is_lifted()
    });
    // Each destroyed object is named; of those that stay, one stands for its block.
    let (destroyed, kept): (Vec<_>, Vec<_>) = lifted.partition(|resource| resource.action.destroys());
    let destroyed = destroyed.into_iter().filter_map(|resource| {
        let sentence = match scope.block_of(resource) {
            Some(_) => phrase!("`prevent_destroy` is removed by the same change that destroys it."),
            None => phrase!("Its block had `prevent_destroy`. Deleting the block deletes that protection too."),
        };
        about(resource, [sentence])
    });
    let kept = kept.into_iter().unique_by(|resource| resource.address.in_configuration()).filter_map(|resource| {
        about(resource, [phrase!("`prevent_destroy` is removed from its block, so a later change can destroy it.")])
    });
    destroyed.chain(kept).collect()
}
