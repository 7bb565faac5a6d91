//! The calls that change a project, with GitLab's rules for each.

use itertools::Itertools;
use plangate::gate::Verdict;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use super::super::model::{Check, MACHINE_USER, PLANGATE, Role, State, StatusData};
use super::super::serve::{Answer, Request};
use super::shapes;

const QUICK_ACTIONS: [&str; 9] =
    ["merge", "approve", "rebase", "ready", "target_branch", "close", "label", "assign", "draft"];

pub fn answer(state: &mut State, request: &Request, repo: usize, path: &[&str]) -> Option<Answer> {
    let number = |state: &State, number| state.repos[repo].find_pull(number).map(|pull| pull.number);
    let body = request.field("body");
    Some(match (request.method.as_str(), path) {
        _ if body.is_some_and(|body| body.len() > state.knobs.comment_bytes) => {
            Answer::error(400, "400 Bad request - Note {:note=>[\"is too long (maximum is 1000000 characters)\"]}")
        }
        ("POST", ["merge_requests", pull, "notes"]) => {
            let (number, body) = (number(state, pull)?, run_quick_actions(state, body?));
            Answer::json(201, shapes::note(&state.add_comment(repo, number, MACHINE_USER, &body)))
        }
        ("PUT", ["merge_requests", _, "notes", id]) => {
            let body = run_quick_actions(state, body?);
            Answer::ok(shapes::note(&state.edit_comment(repo, id.parse().ok()?, MACHINE_USER, &body)?))
        }
        ("DELETE", ["merge_requests", _, "notes", id]) => {
            state.delete_comment(repo, id.parse().ok()?, MACHINE_USER).map(|()| Answer::bytes(204, ""))?
        }
        _ if state.repos[repo].role(MACHINE_USER) < Role::Write => Answer::error(403, "403 Forbidden"),
        ("PUT", ["merge_requests", pull]) => {
            let number = number(state, pull)?;
            let labels = |field| request.field(field).into_iter().flat_map(|labels| labels.split(','));
            state.change_pull(repo, number, "labeled", |pull| {
                pull.labels.retain(|label| !labels("remove_labels").contains(label.as_str()));
                pull.labels.extend(labels("add_labels").map(Into::into));
                String::new()
            });
            Answer::ok(shapes::merge_request(state, &state.repos[repo], state.repos[repo].pull(number)))
        }
        ("POST", ["statuses", commit]) => status(state, request, repo, commit)?,
        _ => return None,
    })
}

/// Notes each known command that starts a line of a top-level paragraph, and gives the body without them.
fn run_quick_actions(state: &mut State, body: &str) -> String {
    let mut kept = shapes::stored(body);
    let (source, mut depth) = (kept.clone(), 0);
    for (event, range) in Parser::new(&source).into_offset_iter() {
        if depth == 0 && event == Event::Start(Tag::Paragraph) {
            let is_command = |line: &&str| {
                let word = line.strip_prefix('/').and_then(|line| line.split_whitespace().next());
                word.is_some_and(|word| QUICK_ACTIONS.contains(&word.to_lowercase().as_str()))
            };
            for line in source[range].lines().filter(is_command) {
                state.quick_actions.push(line.into());
                kept = kept.replacen(line, "", 1);
            }
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    kept
}

fn status(state: &mut State, request: &Request, index: usize, commit: &str) -> Option<Answer> {
    let repo = &state.repos[index];
    let pinned = request.field("pipeline_id").expect("unpinned, a status could make a pipeline that passes alone");
    let run = repo.find_run(pinned).filter(|run| run.commit == commit && run.parent.is_none())?;
    let verdict = match request.field("state").filter(|_| request.field("name") == Some(PLANGATE))? {
        "success" | "skipped" => Verdict::Passed,
        "pending" | "running" => Verdict::Waiting,
        _ => Verdict::Blocked,
    };
    if ["description", "target_url"]
        .iter()
        .filter_map(|field| request.field(field))
        .any(|text| text.chars().count() > 255)
    {
        return Some(Answer::json(
            400,
            json!({ "message": { "description": ["is too long (maximum is 255 characters)"] } }),
        ));
    }
    if run.jobs.iter().any(|job| job.name == PLANGATE) {
        return Some(Answer::json(400, json!({ "message": { "name": ["has already been taken"] } })));
    }
    let latest = repo.statuses.iter().rfind(|row| row.pipeline == Some(run.id));
    let open = latest.filter(|row| row.author == MACHINE_USER && row.check.verdict == Verdict::Waiting);
    if open.is_some() && request.field("state") == Some("pending") {
        return Some(Answer::error(400, "Cannot transition status via :enqueue from :pending"));
    }

    let (pipeline, open) = (Some(run.id), open.map(|row| (row.id, row.created_at)));
    let check =
        Check { verdict, title: request.field("description").unwrap_or_default().into(), summary: String::new() };
    let url = request.field("target_url").map(Into::into);
    let mut row = StatusData { pipeline, url, ..state.new_status(commit, MACHINE_USER, check) };
    (row.id, row.created_at) = open.unwrap_or((row.id, row.created_at));
    let answer = Answer::json(201, shapes::status(&row));
    state.put_status(index, row);
    Some(answer)
}
