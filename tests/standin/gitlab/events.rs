//! GitLab's webhooks, and its jobs' variables.

use std::collections::BTreeMap;

use data_encoding::BASE64;
use serde_json::{Value, json};

use super::super::model::{Cause, Event, PLANGATE, PipelineKind, State};
use super::super::{Delivery, WEBHOOK_SECRET, hmac, variables};
use super::{TOKEN, current_pipeline, pipeline_state, shapes, url};

pub fn announce(state: &mut State, index: usize, event: Event) {
    let repo = &state.repos[index];
    let (name, payload) = match event {
        Event::Pull { number, action, before } => {
            let mut request = shapes::merge_request(state, repo, repo.pull(number));
            let (word, changes) = match action {
                "opened" => ("open", json!({})),
                "closed" => ("close", json!({})),
                "reopened" => ("reopen", json!({})),
                "labeled" => ("update", json!({ "labels": {}, "updated_at": {} })),
                "edited" => ("update", json!({ "target_branch": { "previous": before } })),
                _ => ("update", json!({ "updated_at": {} })),
            };
            request["action"] = word.into();
            request["oldrev"] = (action == "synchronize").then_some(before).into();
            (
                "Merge Request Hook",
                json!({ "object_kind": "merge_request", "object_attributes": request, "changes": changes }),
            )
        }
        // The user is the author, even when someone else edits.
        Event::Comment { number, action: action @ ("created" | "edited"), comment, .. } => {
            let note = json!({
                "id": comment.id, "note": comment.body, "noteable_type": "MergeRequest",
                "action": if action == "created" { "create" } else { "update" },
            });
            let payload = json!({
                "object_kind": "note", "project_id": repo.id, "user": shapes::user(&comment.author),
                "object_attributes": note, "merge_request": { "iid": number, "target_project_id": repo.id },
            });
            ("Note Hook", payload)
        }
        Event::Job { run, name } => {
            let run = repo.run(run);
            let job = run.jobs.iter().find(|job| job.name == name).unwrap();
            let payload = json!({
                "object_kind": "build", "project_id": repo.id, "pipeline_id": run.id, "tag": false,
                "ref": repo.pull(run.pull()).branch, "sha": run.commit, "commit": { "id": run.id },
                "build_id": job.id, "build_name": name, "build_status": shapes::word(job.state),
            });
            ("Job Hook", payload)
        }
        _ => return,
    };
    send(state, name, &payload);
}

/// One event for each pipeline whose status has changed, which a pending commit status can keep it from doing.
pub fn announce_pipelines(state: &mut State, index: usize) {
    for place in 0..state.repos[index].runs.len() {
        let repo = &state.repos[index];
        let (run, pull) = (&repo.runs[place], repo.pull(repo.runs[place].pull()));
        let status = shapes::word(pipeline_state(repo, run));
        if status == run.announced {
            continue;
        }
        let is_of_branch = matches!(run.cause, Cause::Pull(_, PipelineKind::Branch));
        let payload = json!({
            "object_kind": "pipeline", "project": { "id": repo.id },
            "object_attributes": { "id": run.id, "ref": pull.branch, "sha": run.commit, "tag": false, "status": status },
            "merge_request": (!is_of_branch).then(|| json!({ "iid": pull.number, "target_project_id": repo.id })),
        });
        state.repos[index].runs[place].announced = status;
        send(state, "Pipeline Hook", &payload);
    }
}

fn send(state: &mut State, name: &str, payload: &Value) {
    let (id, time, body) = (state.new_id().to_string(), state.now.as_second().to_string(), payload.to_string());
    let key = BASE64.decode(WEBHOOK_SECRET.trim_start_matches("whsec_").as_bytes()).unwrap();
    let signature = format!("v1,{}", BASE64.encode(&hmac(&key, format!("{id}.{time}.{body}").as_bytes())));
    let proof = if state.knobs.signs_webhooks {
        ("webhook-signature", &*signature)
    } else {
        ("x-gitlab-token", WEBHOOK_SECRET)
    };
    let headers = [("x-gitlab-event", name), ("webhook-id", &id), ("webhook-timestamp", &time), proof];
    state.outbox.push(Delivery::new("/webhooks/gitlab", &headers, body.into()));
}

pub fn push_env(state: &mut State, repo: usize, commit: &str) -> BTreeMap<String, String> {
    variables([
        ("GITLAB_CI", "true".into()),
        ("PLANGATE_GITLAB_TOKEN", TOKEN.into()),
        ("CI_SERVER_URL", url(state)),
        ("CI_PROJECT_ID", state.repos[repo].id.to_string()),
        ("CI_PROJECT_PATH", state.repos[repo].name.clone()),
        ("CI_COMMIT_SHA", commit.into()),
        ("CI_PIPELINE_SOURCE", "push".into()),
        ("CI_PIPELINE_ID", state.new_id().to_string()),
        ("CI_JOB_NAME", PLANGATE.into()),
        ("CI_JOB_ID", state.new_id().to_string()),
    ])
}

/// Starts the gate job in the head pipeline, or retries it.
pub fn job_env(state: &mut State, index: usize, number: u64) -> BTreeMap<String, String> {
    let id = current_pipeline(state, index, number).map(|run| run.id).unwrap_or_else(|| {
        let (cause, commit) = state.next_run(index, number);
        state.add_run(index, cause, &commit, &[])
    });
    let job = state.new_job(PLANGATE);
    let (job_id, run) = (job.id, state.repos[index].run_mut(id));
    run.jobs.retain(|job| job.name != PLANGATE);
    run.jobs.push(job);

    let commit = run.commit.clone();
    let mut env = push_env(state, index, &commit);
    let (repo, run) = (&state.repos[index], state.repos[index].run(id));
    let web_url = shapes::web_url(state, repo);
    env.extend(variables([
        ("CI_PIPELINE_ID", id.to_string()),
        ("CI_PIPELINE_URL", format!("{web_url}/-/pipelines/{id}")),
        ("CI_PIPELINE_CREATED_AT", run.created_at.to_string()),
        ("CI_JOB_ID", job_id.to_string()),
        ("CI_JOB_URL", format!("{web_url}/-/jobs/{job_id}")),
    ]));
    let (kind, source) = match run.cause {
        Cause::Pull(_, PipelineKind::Branch) => return env,
        Cause::Pull(_, PipelineKind::Detached) => ("detached", ""),
        Cause::Pull(_, PipelineKind::MergedResults) => ("merged_result", &*repo.pull(number).head),
        Cause::Queue { .. } => ("merge_train", &*repo.pull(number).head),
    };
    env.extend(variables([
        ("CI_PIPELINE_SOURCE", "merge_request_event".into()),
        ("CI_MERGE_REQUEST_IID", number.to_string()),
        ("CI_MERGE_REQUEST_PROJECT_ID", repo.id.to_string()),
        ("CI_MERGE_REQUEST_EVENT_TYPE", kind.into()),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", source.into()),
    ]));
    env
}
