//! GitLab's dialect: signing in, the routes outside a project, and GraphQL.

mod events;
mod reads;
mod shapes;
mod writes;

use std::collections::BTreeMap;

use itertools::Itertools;
use plangate::discover::ci::State as JobState;
use plangate::gate::Verdict;
use serde_json::{Value, json};

use super::model::{Cause, JobData, MACHINE_USER, PLANGATE, PipelineKind, RepoData, RunData, State, overall, user_id};
use super::serve::{Answer, Request};
use super::{WEBHOOK_SECRET, variables};
pub use events::{announce, announce_pipelines, job_env, push_env};

const PREFIX: &str = "/gitlab";
const TOKEN: &str = "glpat-standin";

fn url(state: &State) -> String {
    format!("{}{PREFIX}", state.origin)
}

pub fn env(state: &State) -> BTreeMap<String, String> {
    variables([
        ("PLANGATE_GITLAB_URL", url(state)),
        ("PLANGATE_GITLAB_TOKEN", TOKEN.into()),
        ("PLANGATE_GITLAB_WEBHOOK_SECRET", WEBHOOK_SECRET.into()),
    ])
}

/// As the API shows it, so perhaps an earlier push's. A merge request's pipeline outranks a newer one of its branch.
pub fn head_pipeline(repo: &RepoData, number: u64) -> Option<&RunData> {
    let own = repo.runs.iter().filter(|run| run.pull() == number && run.parent.is_none());
    own.max_by_key(|run| (run.cause != Cause::Pull(number, PipelineKind::Branch), run.id))
}

/// The head pipeline, if it is for the head commit.
pub fn current_pipeline(state: &State, repo: usize, number: u64) -> Option<&RunData> {
    let head = &state.repos[repo].pull(number).head;
    let is_current =
        |run: &&RunData| run.commit == *head || state.git.commits[&run.commit].parents.get(1) == Some(head);
    head_pipeline(&state.repos[repo], number).filter(is_current)
}

/// A commit status counts as one more job. plangate's own job is left out, as no exit status is known for it.
pub fn pipeline_state(repo: &RepoData, run: &RunData) -> JobState {
    let status = repo.statuses.iter().rfind(|status| status.pipeline == Some(run.id));
    let external = status.map(|status| match status.check.verdict {
        Verdict::Passed => JobState::Succeeded,
        Verdict::Waiting => JobState::Running,
        Verdict::Blocked => JobState::Failed,
    });
    overall(run.jobs.iter().filter(|job| job.name != PLANGATE).map(JobData::weight).chain(external))
}

pub fn answer(state: &mut State, request: &Request) -> Answer {
    let answer = route(state, request).unwrap_or_else(|| Answer::error(404, "404 Not found"));
    answer.with("ratelimit-remaining", 2_000 - state.calls % 1_999)
}

fn route(state: &mut State, request: &Request) -> Option<Answer> {
    let segments = request.segments(&format!("{PREFIX}/api"))?;
    let path = &segments.iter().map(String::as_str).collect_vec()[..];
    let is_signed_in = request.bearer().or(request.header("private-token")) == Some(TOKEN);
    Some(match (request.method.as_str(), path) {
        ("GET", ["v4", "job"]) if !is_signed_in && request.header("job-token") != Some(TOKEN) => {
            calling_job(state, request).unwrap_or_else(|| Answer::error(401, "401 Unauthorized"))
        }
        (_, ["v4", "job"]) => return None,
        _ if !is_signed_in => Answer::error(401, "401 Unauthorized"),
        ("POST", ["graphql"]) => Answer::ok(json!({ "data": { "project": query(state, &request.body["variables"]) } })),
        ("GET", ["v4", "user"]) => Answer::ok(shapes::user(MACHINE_USER)),
        ("GET", ["v4", "personal_access_tokens", "self"]) => Answer::ok(
            json!({ "scopes": [if state.knobs.lacking_permissions.contains(&"api") { "read_api" } else { "api" }] }),
        ),
        ("GET", ["v4", "groups", group, "members", "all", id]) => {
            // A group's members include those of the groups above it.
            let is_above = |team: &str| format!("{group}/").starts_with(&format!("{team}/"));
            state.teams.iter().find(|(team, user)| is_above(team) && id.parse() == Ok(user_id(user)))?;
            Answer::ok(json!({ "access_level": 30, "state": "active" }))
        }
        (method, ["v4", "projects", project, rest @ ..]) => {
            let repo = find_repo(state, project)?;
            if method == "GET" {
                reads::answer(state, request, repo, rest)
            } else {
                writes::answer(state, request, repo, rest)
            }?
        }
        _ => return None,
    })
}

fn find_repo(state: &State, project: &str) -> Option<usize> {
    state.repos.iter().position(|repo| (repo.name == project || project.parse() == Ok(repo.id)) && !repo.removed)
}

/// One page. A null is counted and then left out, as a note is that the caller may not see.
fn list(request: &Request, items: impl IntoIterator<Item = Value>) -> Answer {
    let (page, next) = request.page(items, 20);
    let shown = page.into_iter().filter(|item| !item.is_null());
    Answer::ok(shown.collect()).with("x-next-page", next.map(|page| page.to_string()).unwrap_or_default())
}

fn calling_job(state: &State, request: &Request) -> Option<Answer> {
    let id: u64 = request.header("job-token")?.strip_prefix("glcbt-")?.parse().ok()?;
    state.repos.iter().flat_map(|repo| repo.runs.iter().map(move |run| (repo, run))).find_map(|(repo, run)| {
        let job = run.jobs.iter().find(|job| job.id == id && job.state == JobState::Running)?;
        Some(Answer::ok(
            json!({ "id": id, "name": job.name, "status": "running", "pipeline": shapes::pipeline(state, repo, run) }),
        ))
    })
}

/// The two queries that it knows: a merge request's notes, and files by path.
fn query(state: &State, variables: &Value) -> Option<Value> {
    let index = find_repo(state, variables["project"].as_str().filter(|path| path.contains('/'))?)?;
    if let Some(paths) = variables["paths"].as_array() {
        let tree = &state.git.commits[&state.resolve(index, variables["ref"].as_str()?)?].tree;
        let ids = paths.iter().filter_map(|path| tree.get(path.as_str()?));
        let nodes = ids.map(|id| json!({ "oid": id, "rawTextBlob": str::from_utf8(&state.git.blobs[id].bytes).ok() }));
        return Some(json!({ "repository": { "blobs": { "nodes": nodes.collect_vec() } } }));
    }
    let notes = &state.repos[index].find_pull(variables["iid"].as_str()?)?.comments;
    let start = variables["after"].as_str().map_or(Some(0), |cursor| cursor.parse().ok())?;
    let account = |login: &String| json!({ "id": format!("gid://gitlab/User/{}", user_id(login)), "username": login, "bot": login == "robot" });
    let nodes = notes.iter().skip(start).take(100).filter(|note| !note.hidden).map(|note| {
        json!({
            "id": format!("gid://gitlab/Note/{}", note.id), "body": shapes::stored(&note.body), "author": account(&note.author),
            "lastEditedBy": note.editor.as_ref().map(account), "lastEditedAt": note.updated_at,
        })
    });
    let page = json!({ "hasNextPage": notes.len() > start + 100, "endCursor": (start + 100).to_string() });
    Some(json!({ "mergeRequest": { "notes": { "pageInfo": page, "nodes": nodes.collect_vec() } } }))
}
