//! A replacement or a deletion runs provisioners, whose effects no plan shows.

use itertools::Itertools;

use super::{Found, Scope, some_of};
use crate::phrase;
use crate::plan::Action;

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        let is_deleted = resource.action == Action::Delete;
        // Terraform runs none for a deposed object.
        let runs_any = resource.action.destroys() && resource.deposed.is_none();
        let mut provisioners = runs_any.then(|| scope.review.source.provisioners(resource))?;
        provisioners.retain(|provisioner| !is_deleted || provisioner.on_destroy == Some(true));
        (!provisioners.is_empty()).then(|| {
            phrase!(
                "The {} runs its {} {}, whose effects the plan does not show.",
                if is_deleted { "deletion" } else { "replacement" },
                some_of(provisioners.iter().map(|provisioner| &provisioner.kind).unique()),
                if provisioners.len() == 1 { "provisioner" } else { "provisioners" }
            )
        })
    })
}
