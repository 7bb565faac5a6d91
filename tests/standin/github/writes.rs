//! The calls that change a repository, with GitHub's rules for each.

use plangate::gate::Verdict;
use serde_json::json;

use super::super::model::{APP_BOT, Check, MACHINE_USER, PLANGATE, Role, State, StatusData};
use super::super::serve::{Answer, Request};
use super::{forbidden, shapes};

fn invalid(message: &str) -> Answer {
    Answer::json(422, json!({ "message": "Validation Failed", "errors": [{ "code": "custom", "message": message }] }))
}

pub fn answer(state: &mut State, request: &Request, repo: usize, caller: &str, path: &[&str]) -> Option<Answer> {
    let number = |state: &State, number| state.repos[repo].find_pull(number).map(|pull| pull.number);
    let body = request.field("body");
    Some(match (request.method.as_str(), path) {
        _ if body.is_some_and(|body| body.len() > state.knobs.comment_bytes) => {
            invalid("Body is too long (maximum is 65536 characters)")
        }
        ("POST", ["issues", pull, "comments"]) => {
            let number = number(state, pull)?;
            let comment = state.add_comment(repo, number, caller, body?);
            Answer::json(201, shapes::comment(state, &state.repos[repo], number, &comment))
        }
        ("PATCH", ["issues", "comments", id]) => {
            let comment = state.edit_comment(repo, id.parse().ok()?, caller, body?)?;
            let repo = &state.repos[repo];
            let pull = repo.pulls.iter().find(|pull| pull.comments.iter().any(|one| one.id == comment.id))?;
            Answer::ok(shapes::comment(state, repo, pull.number, &comment))
        }
        ("DELETE", ["issues", "comments", id]) => {
            state.delete_comment(repo, id.parse().ok()?, caller).map(|()| Answer::bytes(204, ""))?
        }
        (method @ ("POST" | "DELETE"), ["issues", pull, "labels", removed @ ..]) => {
            let number = number(state, pull)?;
            let added = request.body["labels"].as_array().into_iter().flatten().filter_map(|label| label.as_str());
            state.change_pull(repo, number, if method == "POST" { "labeled" } else { "unlabeled" }, |pull| {
                pull.labels.retain(|label| !removed.contains(&label.as_str()));
                pull.labels.extend(added.map(Into::into));
                String::new()
            });
            Answer::ok(shapes::labels(state.repos[repo].pull(number)))
        }
        (_, ["statuses", _]) if caller == MACHINE_USER && state.repos[repo].role(caller) < Role::Write => return None,
        ("POST", ["statuses", commit]) => status(state, request, repo, caller, commit)?,
        (_, ["check-runs", ..]) if caller != APP_BOT => forbidden(),
        ("POST", ["check-runs"]) => check_run(state, request, repo, None)?,
        ("PATCH", ["check-runs", id]) => check_run(state, request, repo, Some(id.parse().ok()?))?,
        _ => return None,
    })
}

fn status(state: &mut State, request: &Request, repo: usize, caller: &str, commit: &str) -> Option<Answer> {
    let title = request.field("description").unwrap_or_default();
    if title.chars().count() > 140 || title.chars().any(|c| c.len_utf8() == 4) {
        return Some(invalid("description is too long, or has 4-byte Unicode"));
    }
    if state.repos[repo].statuses.iter().filter(|status| status.commit == commit).count() >= 1_000 {
        return Some(invalid("This SHA and context has reached the maximum number of statuses."));
    }
    let verdict = match request.field("state").filter(|_| request.field("context") == Some(PLANGATE))? {
        "success" => Verdict::Passed,
        "pending" => Verdict::Waiting,
        _ => Verdict::Blocked,
    };
    let check = Check { verdict, title: title.into(), summary: String::new() };
    let status =
        StatusData { url: request.field("target_url").map(Into::into), ..state.new_status(commit, caller, check) };
    let answer = Answer::json(201, shapes::status(&status));
    state.put_status(repo, status);
    Some(answer)
}

fn check_run(state: &mut State, request: &Request, repo: usize, id: Option<u64>) -> Option<Answer> {
    let output = &request.body["output"];
    let (title, summary) = (output["title"].as_str()?.to_owned(), output["summary"].as_str()?.to_owned());
    if summary.len() > 65_535 {
        return Some(invalid("summary exceeds a maximum bytesize of 65535"));
    }
    let verdict = match request.field("conclusion") {
        Some("success" | "neutral" | "skipped") => Verdict::Passed,
        Some(_) => Verdict::Blocked,
        None => Verdict::Waiting,
    };
    let mut run =
        state.new_status(request.field("head_sha").unwrap_or_default(), APP_BOT, Check { verdict, title, summary });
    (run.is_check_run, run.url) = (true, request.field("details_url").map(Into::into));
    if let Some(id) = id {
        let old = state.repos[repo].statuses.iter().find(|old| old.id == id && old.is_check_run)?;
        (run.id, run.commit, run.created_at) = (id, old.commit.clone(), old.created_at);
        // A completed run stays so, though the call succeeds.
        if verdict == Verdict::Waiting {
            run.check.verdict = old.check.verdict;
        }
    }
    let answer = Answer::json(if id.is_some() { 200 } else { 201 }, shapes::check_run(&run));
    state.put_status(repo, run);
    Some(answer)
}
