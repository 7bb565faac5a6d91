//! GitHub's webhooks, and the jobs that the same events start.

use std::collections::BTreeMap;
use std::path::Path;

use plangate::discover::ci::State as JobState;
use serde_json::{Value, json};

use super::super::model::{Comment, Event, PLANGATE, State};
use super::super::{Delivery, WEBHOOK_SECRET, hmac, variables};
use super::{ACTIONS_TOKEN, api_url, keep, shapes};

/// The event's name and its payload.
fn describe(state: &State, index: usize, event: Event) -> Option<(&'static str, Value)> {
    let repo = &state.repos[index];
    let (name, mut payload) = match event {
        Event::Pull { number, action, before } => {
            let pull = shapes::pull(state, repo, repo.pull(number));
            let mut payload = json!({ "action": action, "number": number, "pull_request": pull });
            match action {
                "synchronize" => payload["before"] = before.into(),
                "edited" => payload["changes"] = json!({ "base": { "ref": { "from": before } } }),
                _ => {}
            }
            ("pull_request", payload)
        }
        Event::Comment { number, action, sender, comment, before } => {
            let mut payload = json!({
                "action": action, "issue": { "number": number, "pull_request": { "merged_at": null } },
                "comment": shapes::comment(state, repo, number, comment), "sender": shapes::user(sender),
            });
            if action == "edited" {
                payload["changes"] = json!({ "body": { "from": before } });
            }
            ("issue_comment", payload)
        }
        Event::Run { id, action } => {
            ("workflow_run", json!({ "action": action, "workflow_run": shapes::run(state, repo, repo.run(id)) }))
        }
        Event::Queued(entry) => {
            let group = json!({
                "head_sha": entry.commit, "base_sha": entry.parent,
                "head_ref": format!("refs/heads/{}", shapes::queue_branch(repo, entry.pull, &entry.parent)),
                "base_ref": format!("refs/heads/{}", repo.pull(entry.pull).base),
            });
            ("merge_group", json!({ "action": "checks_requested", "merge_group": group }))
        }
        Event::Rerequested { number } => {
            let pull = repo.pull(number);
            let named = (!pull.is_fork).then(|| shapes::brief_pull(repo, pull));
            let run = json!({ "name": PLANGATE, "head_sha": pull.head, "pull_requests": named.as_slice() });
            ("check_run", json!({ "action": "rerequested", "check_run": run }))
        }
        Event::Job { .. } => return None,
    };
    payload["repository"] = shapes::repository(repo);
    Some((name, payload))
}

pub fn announce(state: &mut State, repo: usize, event: Event) {
    let Some((name, payload)) = describe(state, repo, event) else { return };
    keep(|| json!({ "event": name, "body": payload }));
    let body = payload.to_string().into_bytes();
    let signature = format!("sha256={}", data_encoding::HEXLOWER.encode(&hmac(WEBHOOK_SECRET.as_bytes(), &body)));
    let id = state.new_id().to_string();
    let headers = [("x-github-event", name), ("x-github-delivery", &id), ("x-hub-signature-256", &signature)];
    state.outbox.push(Delivery::new("/webhooks/github", &headers, body));
}

pub fn push_env(state: &mut State, repo: usize, commit: &str) -> BTreeMap<String, String> {
    let name = state.repos[repo].name.clone();
    variables([
        ("GITHUB_ACTIONS", "true".into()),
        ("GITHUB_TOKEN", ACTIONS_TOKEN.into()),
        ("GITHUB_API_URL", api_url(state)),
        ("GITHUB_SERVER_URL", state.origin.clone()),
        ("GITHUB_WORKFLOW", PLANGATE.into()),
        ("GITHUB_WORKFLOW_REF", format!("{name}/.github/workflows/{PLANGATE}.yml@refs/heads/main")),
        ("GITHUB_JOB", PLANGATE.into()),
        ("GITHUB_REPOSITORY", name),
        ("GITHUB_EVENT_NAME", "push".into()),
        ("GITHUB_SHA", commit.into()),
        ("GITHUB_RUN_ID", state.new_id().to_string()),
    ])
}

pub fn job_env(state: &mut State, repo: usize, number: u64, event: &str, folder: &Path) -> BTreeMap<String, String> {
    let tip = state.repos[repo].branches["main"].clone();
    let mut env = push_env(state, repo, &tip);
    let earlier =
        state.repos[repo].runs.iter_mut().filter(|run| run.workflow == PLANGATE).flat_map(|run| &mut run.jobs);
    earlier.for_each(|job| job.state = JobState::Succeeded);
    // The other events' runs belong to the default branch.
    if event.starts_with("pull_request") {
        let (cause, commit) = state.next_run(repo, number);
        env.insert("GITHUB_RUN_ID".into(), state.add_run(repo, cause, &commit, &[PLANGATE]).to_string());
    }

    let data = &state.repos[repo];
    let (last, plain) = (data.pull(number).comments.last(), Comment::default());
    let cause = match event {
        "issue_comment" => {
            let comment = last.unwrap_or(&plain);
            Event::Comment { number, action: "created", sender: &comment.author, comment, before: "" }
        }
        "workflow_run" => {
            let run = data.runs.iter().rfind(|run| run.pull() == number && run.workflow != PLANGATE);
            Event::Run { id: run.expect("a run to follow").id, action: "completed" }
        }
        "merge_group" => Event::Queued(data.queue.iter().find(|entry| entry.pull == number).expect("a queued entry")),
        _ => Event::Pull { number, action: "opened", before: "" },
    };
    let path = folder.join(format!("event-{}.json", env["GITHUB_RUN_ID"]));
    std::fs::write(&path, describe(state, repo, cause).unwrap().1.to_string()).unwrap();
    env.extend(variables([("GITHUB_EVENT_NAME", event.into()), ("GITHUB_EVENT_PATH", path.display().to_string())]));
    env
}
