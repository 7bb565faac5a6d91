//! Data is destroyed with no last backup, or will be when its turn comes.

use super::safeguards::{gives_up_backup, goes};
use super::{Found, Scope, about};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Resource};
use crate::policy::catalogue::facts;
use crate::review::Protection;

pub(super) fn find(scope: &Scope) -> Found {
    let losses = scope.review.destructions.iter().filter(|loss| !matches!(loss.protection, Protection::Allowed));
    let now = losses.filter_map(|loss| about(loss.resource, destroyed(loss.resource)));
    now.chain(scope.each(given_up)).collect()
}

fn destroyed(resource: &Resource) -> Option<Phrase> {
    let (facts, before) = (facts(resource.resource_type()), &*resource.before);
    let skips = facts.skips_backup.iter().find(|skips| skips.is_on(before))?;
    let is_replica = ["replicate_source_db", "master_instance_name"].iter().any(|name| !before.get(name).is_empty());
    if is_replica || facts.keeps_data.iter().any(|keeps| keeps.is_on(before)) {
        return None;
    }
    let mut message =
        phrase!("It is destroyed with no last backup, because {} is {}.", code(skips.attribute), code(&skips.when));
    if !skips.value_in(&resource.after).is_null() && !skips.is_on(&resource.after) {
        message.push(" The new value reaches only the new object: apply it by itself first.");
    }
    Some(message)
}

fn given_up(resource: &Resource) -> Option<Phrase> {
    let settings = (resource.action == Action::Update).then(|| &facts(resource.resource_type()).skips_backup)?;
    settings.iter().find_map(|skips| {
        let (from, to) = (skips.value_in(&resource.before), skips.value_in(&resource.after));
        gives_up_backup(skips, from, to)
            .then(|| phrase!("{}, so a later deletion will leave no last backup.", goes(skips.attribute, from, to)))
    })
}
