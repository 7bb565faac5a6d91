//! A setting or a lock that forbids deletion goes away: the first half of losing the object.

use super::safeguards::{goes, lifts};
use super::{Found, Scope};
use crate::phrase;
use crate::plan::Action;
use crate::policy::catalogue::guards;

const LOCKS: [&str; 3] =
    ["azurerm_management_lock", "google_resource_manager_lien", "aws_backup_vault_lock_configuration"];

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        if resource.after.is_null() {
            let unlocks = resource.action == Action::Delete
                && LOCKS.contains(&resource.resource_type())
                && resource.deposed.is_none()
                && !scope.renamed.contains(&resource.address);
            return Vec::from_iter(unlocks.then(|| phrase!("The lock is removed, so what it guards can be deleted.")));
        }
        let lifted = guards(resource.resource_type()).iter().filter_map(|guard| {
            let (from, to) = (guard.value_in(scope.before(resource)), guard.value_in(&resource.after));
            lifts(guard, from, to)
                .then(|| phrase!("{}, so it no longer stops a deletion.", goes(guard.attribute, from, to)))
        });
        lifted.collect()
    })
}
