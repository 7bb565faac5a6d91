//! A replacement runs provisioners, whose effects no plan shows.

use itertools::Itertools;

use super::{Found, Scope, some_of};
use crate::phrase;
use crate::plan::Action;

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        let root = scope.plan.configuration.as_ref().filter(|_| matches!(resource.action, Action::Replace(_)))?;
        let provisioners = &root.block_of(&resource.address)?.provisioners;
        (!provisioners.is_empty()).then(|| {
            phrase!(
                "The replacement runs its {} {}, whose effects the plan does not show.",
                some_of(provisioners.iter().unique()),
                if provisioners.len() == 1 { "provisioner" } else { "provisioners" }
            )
        })
    })
}
