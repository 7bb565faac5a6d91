//! An object leaves the state and goes on existing.

use super::{Found, Scope};
use crate::phrase;
use crate::plan::Action;

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| match resource.action {
        Action::Forget => Some(phrase!("It is not destroyed, but Terraform stops managing it here.")),
        Action::CreateAndForget => Some(phrase!(
            "A new object takes its place. The old one is not destroyed, but Terraform stops managing it."
        )),
        _ => None,
    })
}
