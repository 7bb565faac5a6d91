//! The provider will refuse a deletion that the plan holds, and leave the apply half done.

use super::{Found, Scope};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Resource, Value};
use crate::policy::catalogue::{Setting, guards};

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        let is_abandoned = resource.before.get("deletion_policy").as_str() == Some("ABANDON");
        (resource.action.destroys() && !is_abandoned)
            .then(|| guarded(resource).or_else(|| unnamed_snapshot(resource)))?
    })
}

fn guarded(resource: &Resource) -> Option<Phrase> {
    let guards = guards(resource.resource_type());
    let guard = guards.iter().find(|guard| guard.is_on(&resource.before) && always_refuses(guard, resource))?;
    let advice = if resource.after.is_null() || guard.is_on(&resource.after) {
        "To delete it, switch that off and apply first."
    } else {
        "The new value reaches only the new object: apply it by itself first."
    };
    Some(phrase!(
        "{} is still {}, so the deletion will be refused and the apply will stop partway. {}",
        code(guard.attribute),
        code(&guard.when),
        advice
    ))
}

fn always_refuses(guard: &Setting, resource: &Resource) -> bool {
    match guard.attribute {
        // The provider lifts these itself, or they guard only against purging what is already deleted.
        "delete_protection" | "purge_protection_enabled" => false,
        "disable_api_termination" => *resource.before.get("force_destroy") != Value::Bool(true),
        "unprotected" | "deletion_allowed" => true,
        // `force_destroy = false` and its like refuse only a container that is not empty, which no plan shows.
        _ => guard.when != Value::Bool(false),
    }
}

fn unnamed_snapshot(resource: &Resource) -> Option<Phrase> {
    let needs_name = matches!(
        resource.resource_type(),
        "aws_db_instance" | "aws_rds_cluster" | "aws_docdb_cluster" | "aws_neptune_cluster" | "aws_redshift_cluster"
    );
    let before = &resource.before;
    (needs_name
        && *before.get("skip_final_snapshot") == Value::Bool(false)
        && before.get("final_snapshot_identifier").is_empty())
    .then(|| {
        phrase!(
            "`skip_final_snapshot` is `false` and there is no `final_snapshot_identifier`, so the deletion will be \
             refused and the apply will stop partway. To delete it, name the snapshot and apply first."
        )
    })
}
