//! `GET /projects/ID/…`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::super::git::digest;
use super::super::model::{MACHINE_USER, PullData, Role, State, user_id};
use super::super::serve::{Answer, Request};
use super::{head_pipeline, list, shapes};

pub fn answer(state: &State, request: &Request, index: usize, path: &[&str]) -> Option<Answer> {
    let (repo, knobs) = (&state.repos[index], &state.knobs);
    let commit = |id: &String| json!({ "id": id, "parent_ids": state.git.commits[id].parents });
    let listed = |pull: &PullData| shapes::merge_request(state, repo, pull);
    let mut members = repo.roles.iter().filter(|(_, role)| **role > Role::None);
    Some(match path {
        [] => Answer::ok(json!({
            "id": repo.id, "path_with_namespace": repo.name, "web_url": shapes::web_url(state, repo),
            "default_branch": "main", "only_allow_merge_if_pipeline_succeeds": knobs.required,
            "allow_merge_on_skipped_pipeline": knobs.skipped_pipelines_pass,
        })),
        ["merge_requests"] => {
            let is_wanted = |pull: &&PullData| {
                request.parameter("state").is_none_or(|wanted| listed(pull)["state"] == wanted)
                    && request.parameter("source_branch").is_none_or(|branch| branch == pull.branch)
            };
            list(request, repo.pulls.iter().rev().filter(is_wanted).map(listed))
        }
        ["merge_requests", number] => {
            let pull = repo.find_pull(number)?;
            let (mut shape, count) = (listed(pull), state.differences(index, pull).len());
            shape["changes_count"] =
                json!(if count > knobs.most_files { format!("{}+", knobs.most_files) } else { count.to_string() });
            shape["head_pipeline"] =
                head_pipeline(repo, pull.number).map(|run| shapes::pipeline(state, repo, run)).into();
            Answer::ok(shape)
        }
        ["merge_requests", _, "diffs"]
            if request.parameter("per_page").is_some_and(|size| size.parse().is_ok_and(|size: u8| size > 30)) =>
        {
            Answer::error(500, "500 Internal Server Error")
        }
        ["merge_requests", number, "diffs"] => {
            let differences = state.differences(index, repo.find_pull(number)?).into_iter().take(knobs.most_files);
            let diff = |(old, new): (Option<String>, Option<String>)| json!({ "old_path": old.as_ref().or(new.as_ref()), "new_path": new.as_ref().or(old.as_ref()) });
            list(request, differences.map(diff))
        }
        ["merge_requests", number, "notes"] => list(request, notes(request, repo.find_pull(number)?)),
        ["merge_trains", _] => {
            let cars = repo.queue.iter().enumerate().rev();
            list(request, cars.map(|(place, entry)| json!({ "id": place + 1, "merge_request": { "iid": entry.pull } })))
        }
        ["repository", "tree"] => {
            let commit = state.resolve(index, request.parameter("ref").unwrap_or("main"))?;
            let is_shown = |path: &str| request.parameter("recursive") == Some("true") || !path.contains('/');
            let entries = state.git.entries(&commit, "").into_iter().filter(|(path, _)| is_shown(path));
            let entries = entries.map(|(path, blob)| {
                let (kind, mode) = state.git.describe(blob.as_ref());
                json!({ "id": blob.unwrap_or_else(|| digest(&path)), "type": kind, "path": path, "mode": mode })
            });
            if request.parameter("pagination") == Some("none") && !knobs.sparse {
                Answer::ok(entries.collect())
            } else {
                list(request, entries)
            }
        }
        ["repository", "blobs", id, "raw"] => Answer::bytes(200, state.git.blobs.get(*id)?.bytes.clone()),
        ["repository", "commits", reference] => Answer::ok(commit(&state.resolve(index, reference)?)),
        ["repository", "commits", id, "merge_requests"] => list(request, repo.pulls_with(id).map(listed)),
        // As an older server does, it ignores `pipeline_id`.
        ["repository", "commits", id, "statuses"] => {
            let latest =
                repo.statuses.iter().rev().filter(|status| status.commit == *id).unique_by(|status| status.pipeline);
            list(request, latest.map(shapes::status))
        }
        ["repository", "compare"] => {
            let [from, to] = ["from", "to"].map(|end| state.resolve(index, request.parameter(end)?));
            Answer::ok(json!({ "commits": state.git.range(&from?, &to?).iter().map(commit).collect_vec() }))
        }
        ["pipelines", id, "jobs"] => {
            let run = repo.find_run(id)?;
            list(request, run.jobs.iter().rev().map(|job| shapes::job(state, run, job)))
        }
        ["pipelines", id, "bridges" | "trigger_jobs"] => {
            let parent = repo.find_run(id)?.id;
            let bridges = repo.runs.iter().filter_map(|child| {
                let (_, name) = child.parent.as_ref().filter(|(id, _)| *id == parent)?;
                let downstream = shapes::pipeline(state, repo, child);
                Some(json!({ "id": child.id, "name": name, "status": "success", "downstream_pipeline": downstream }))
            });
            list(request, bridges)
        }
        ["jobs", id, "artifacts"] => {
            let artifact = repo.runs.iter().flat_map(|run| &run.artifacts).rfind(|one| id.parse() == Ok(one.job))?;
            (!artifact.expired || knobs.keeps_latest_artifacts).then(|| Answer::to_storage(state, artifact.id))?
        }
        ["members", "all"] => list(request, members.map(member)),
        ["members", "all", id] => Answer::ok(member(members.find(|(login, _)| id.parse() == Ok(user_id(login)))?)),
        ["hooks"] if repo.role(MACHINE_USER) < Role::Admin => Answer::error(403, "403 Forbidden"),
        ["hooks"] => list(request, knobs.hook_url.iter().map(|url| hook(state, url))),
        _ => return None,
    })
}

fn notes(request: &Request, pull: &PullData) -> Vec<Value> {
    let written =
        pull.comments.iter().map(|note| (note.id, if note.hidden { Value::Null } else { shapes::note(note) }));
    let by_gitlab = pull.retargets.iter().map(|(id, at)| {
        let body = format!("changed target branch from `earlier` to `{}`", pull.base);
        let author = shapes::user(&pull.author);
        (*id, json!({ "id": id, "body": body, "author": author, "system": true, "created_at": at, "updated_at": at }))
    });
    let notes = written.chain(by_gitlab).sorted_by_key(|(id, _)| *id).map(|(_, note)| note);
    if request.parameter("sort") == Some("asc") { notes.collect() } else { notes.rev().collect() }
}

fn member((login, role): (&String, &Role)) -> Value {
    let mut member = shapes::user(login);
    member["access_level"] = (10 + 10 * *role as u64).into();
    member["state"] = "active".into();
    member
}

fn hook(state: &State, url: &str) -> Value {
    let mut hook =
        json!({ "url": url, "alert_status": if state.knobs.hook_failing { "disabled" } else { "executable" } });
    for event in ["merge_requests_events", "pipeline_events", "job_events", "note_events"] {
        hook[event] = (!state.knobs.lacking_events.contains(&event)).into();
    }
    hook
}
