//! GitLab's events.

use serde_json::Value;

use super::commit;
use crate::forge::gitlab::pull_of;
use crate::forge::{Repo, Subject, has_command};

pub fn translate(payload: &Value) -> (Option<Repo>, Vec<Subject>) {
    let (object, request) = (&payload["object_attributes"], &payload["merge_request"]);
    let pull = |request: &Value| request["iid"].as_u64().map(Subject::Pull);
    let by_ref = |of: &Value| of["ref"].as_str().and_then(pull_of).map(Subject::Pull).or_else(|| commit(&of["sha"]));
    let subject = match payload["object_kind"].as_str() {
        Some("merge_request") if !changes_only_labels(payload) => pull(object),
        Some("note") if note_matters(object) => pull(request),
        Some("pipeline") if object["tag"] != true => pull(request).or_else(|| by_ref(object)),
        Some("build") if payload["tag"] != true => by_ref(payload),
        _ => None,
    };
    let projects = [
        &object["target_project_id"],
        &request["target_project_id"],
        &payload["project_id"],
        &payload["project"]["id"],
    ];
    (projects.into_iter().find_map(Value::as_u64).map(|id| Repo(id.to_string())), subject.into_iter().collect())
}

/// The echo of plangate's own labelling.
fn changes_only_labels(payload: &Value) -> bool {
    payload["object_attributes"]["oldrev"].is_null()
        && payload["object_attributes"]["action"] == "update"
        && payload["changes"].as_object().is_some_and(|changes| {
            changes.contains_key("labels") && changes.keys().all(|key| key == "labels" || key.starts_with("updated_"))
        })
}

/// An edit names neither its editor nor the old text, so it always matters.
fn note_matters(note: &Value) -> bool {
    let is_new = note["action"].as_str().map_or(note["created_at"] == note["updated_at"], |action| action == "create");
    !is_new || note["note"].as_str().is_none_or(has_command)
}
