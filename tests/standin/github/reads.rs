//! `GET /repos/OWNER/NAME/…`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::super::git::{Difference, digest};
use super::super::model::{APP_BOT, PLANGATE, Role, State};
use super::super::serve::{Answer, Request};
use super::{APP_ID, events, forbidden, list, sees_members, shapes};

pub fn answer(state: &mut State, request: &Request, index: usize, caller: &str, path: &[&str]) -> Option<Answer> {
    if let ["git", "trees", reference @ ..] = path {
        return tree(state, request, index, &reference.join("/"));
    }
    let (state, repo) = (&*state, &state.repos[index]);
    let page = |field, items: Vec<Value>| list(state, request, field, items);
    let commit = |id: &String| json!({ "sha": id, "parents": state.git.commits[id].parents.iter().map(|id| json!({ "sha": id })).collect_vec() });
    let can = |role| json!({ "admin": role == Role::Admin, "push": role >= Role::Write, "pull": true });
    let latest =
        |commit: &str, is_run| repo.statuses.iter().rfind(|one| one.commit == commit && one.is_check_run == is_run);
    Some(match path {
        [] => {
            let mut repository = shapes::repository(repo);
            repository["permissions"] = can(repo.role(caller));
            repository["owner"] = json!({ "type": if state.teams.is_empty() { "User" } else { "Organization" } });
            Answer::ok(repository)
        }
        ["pulls"] => {
            let wanted = request.parameter("state").unwrap_or("open");
            let pulls = repo.pulls.iter().rev().filter(|pull| wanted == "all" || pull.closed == (wanted == "closed"));
            page("", pulls.map(|pull| shapes::pull(state, repo, pull)).collect())
        }
        ["pulls", number] => {
            let mut pull = shapes::pull(state, repo, repo.find_pull(number)?);
            pull["changed_files"] = state.differences(index, repo.find_pull(number)?).len().into();
            Answer::ok(pull)
        }
        ["pulls", number, "files"] => {
            let differences = state.differences(index, repo.find_pull(number)?);
            page("", differences.into_iter().take(state.knobs.most_files).map(file).collect())
        }
        ["issues", number, "comments"] => {
            let pull = repo.find_pull(number)?;
            page("", pull.comments.iter().map(|comment| shapes::comment(state, repo, pull.number, comment)).collect())
        }
        ["issues", number, "timeline"] => {
            let pull = repo.find_pull(number)?;
            let comments = pull.comments.iter().map(|comment| (comment.id, "commented", comment.created_at));
            let events = comments.chain(pull.retargets.iter().map(|(id, at)| (*id, "base_ref_changed", *at))).sorted();
            page(
                "",
                events
                    .map(|(id, event, at)| json!({ "id": id, "event": event, "created_at": shapes::time(at) }))
                    .collect(),
            )
        }
        ["git", "blobs", id] => {
            let text = data_encoding::BASE64_MIME.encode(&state.git.blobs.get(*id)?.bytes).replace('\r', "");
            Answer::ok(json!({ "sha": id, "encoding": "base64", "content": text }))
        }
        ["git", "commits", id] => Answer::ok(commit(state.git.commits.get_key_value(*id)?.0)),
        ["git", "matching-refs", prefix @ ..] => {
            let entries = repo.queue.iter().map(|entry| (shapes::queue_branch(repo, entry.pull, &entry.parent), entry));
            let matching = entries.filter(|(branch, _)| format!("heads/{branch}").starts_with(&prefix.join("/")));
            let references = matching.map(
                |(branch, entry)| json!({ "ref": format!("refs/heads/{branch}"), "object": { "sha": entry.commit } }),
            );
            Answer::ok(references.collect())
        }
        ["commits"] => page("", vec![commit(&repo.branches["main"])]),
        ["compare", range @ ..] => {
            let range = range.join("/");
            let (base, head) = range.split_once("...")?;
            let commits = state.git.range(&state.resolve(index, base)?, &state.resolve(index, head)?);
            page("commits", commits.iter().map(commit).collect())
        }
        ["commits", id, "pulls"] => {
            let pulls = repo.pulls_with(id).filter(|pull| pull.closed || !pull.is_fork);
            page("", pulls.map(|pull| shapes::pull(state, repo, pull)).collect())
        }
        ["commits", id, "status"] => page("statuses", latest(id, false).map(shapes::status).into_iter().collect()),
        ["commits", id, "check-runs"] => {
            page("check_runs", latest(id, true).map(shapes::check_run).into_iter().collect())
        }
        ["actions", "runs"] => {
            let runs =
                repo.runs.iter().rev().filter(|run| request.parameter("head_sha").is_none_or(|id| id == run.commit));
            page("workflow_runs", runs.map(|run| shapes::run(state, repo, run)).collect())
        }
        ["actions", "runs", id, "jobs"] => page("jobs", repo.find_run(id)?.jobs.iter().map(shapes::job).collect()),
        ["actions", "runs", id, "artifacts"] => {
            let artifacts = repo.find_run(id)?.artifacts.iter().map(|artifact| {
                json!({
                    "id": artifact.id, "name": artifact.name, "size_in_bytes": artifact.zip.len(),
                    "expired": artifact.expired, "created_at": shapes::time(artifact.created_at),
                })
            });
            page("artifacts", artifacts.collect())
        }
        ["actions", "artifacts", id, "zip"] => {
            let artifact = repo.runs.iter().flat_map(|run| &run.artifacts).find(|one| id.parse() == Ok(one.id))?;
            if artifact.expired {
                Answer::error(410, "Artifact has expired")
            } else {
                Answer::to_storage(state, artifact.id)
            }
        }
        ["collaborators"] => {
            let least = if request.parameter("permission") == Some("push") { Role::Write } else { Role::Read };
            // A team's members have their role through it.
            let is_shown = |login: &str| sees_members(state, caller) || state.teams.iter().all(|(_, one)| one != login);
            let collaborators =
                repo.roles.iter().filter(|(login, role)| **role >= least && is_shown(login)).map(|(login, role)| {
                    let mut user = shapes::user(login);
                    user["permissions"] = can(*role);
                    user
                });
            page("", collaborators.collect())
        }
        ["collaborators", user, "permission"] => {
            let permission = format!("{:?}", repo.role(user)).to_lowercase();
            Answer::ok(json!({ "permission": permission, "role_name": permission }))
        }
        ["hooks"] if repo.role(caller) < Role::Admin => forbidden(),
        ["hooks"] => {
            let code = if state.knobs.hook_failing { 502 } else { 202 };
            let hook = |url| json!({ "active": true, "events": events(state), "config": { "url": url }, "last_response": { "code": code } });
            page("", state.knobs.hook_url.iter().map(hook).collect())
        }
        ["branches", name @ ..] => {
            repo.branches.get(&name.join("/")).map(|_| Answer::ok(json!({ "protected": false })))?
        }
        ["rules", "branches", ..] => {
            let mut check = json!({ "context": PLANGATE });
            if caller == APP_BOT {
                check["integration_id"] = APP_ID.into();
            }
            let rule = json!({ "type": "required_status_checks", "parameters": { "required_status_checks": [check] } });
            page("", state.knobs.required.then_some(rule).into_iter().collect())
        }
        _ => return None,
    })
}

fn file(difference: Difference) -> Value {
    match difference {
        (Some(old), Some(new)) if old != new => {
            json!({ "filename": new, "previous_filename": old, "status": "renamed" })
        }
        (Some(_), Some(new)) => json!({ "filename": new, "status": "modified" }),
        (None, new) => json!({ "filename": new, "status": "added" }),
        (old, None) => json!({ "filename": old, "status": "removed" }),
    }
}

fn tree(state: &mut State, request: &Request, repo: usize, reference: &str) -> Option<Answer> {
    let root = state.resolve(repo, reference).map(|commit| (commit, String::new()));
    let (commit, prefix) = root.or_else(|| state.folders.get(reference).cloned())?;
    let mut entries = Vec::new();
    for (path, blob) in state.git.entries(&commit, &prefix) {
        let (kind, mode) = state.git.describe(blob.as_ref());
        let id = blob.unwrap_or_else(|| {
            let folder = (commit.clone(), format!("{prefix}{path}/"));
            let id = digest(format!("{folder:?}"));
            state.folders.insert(id.clone(), folder);
            id
        });
        if request.parameter("recursive").is_some() || !path.contains('/') {
            entries.push(json!({ "path": path, "mode": mode, "type": kind, "sha": id }));
        }
    }
    let truncated = entries.len() > state.knobs.most_tree_entries;
    entries.truncate(state.knobs.most_tree_entries);
    Some(Answer::ok(json!({ "tree": entries, "truncated": truncated })))
}
