//! GitHub's dialect: signing in, the App's own routes, GraphQL, and conditional requests.

mod events;
mod reads;
mod shapes;
mod writes;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{self, KeyPair as _};
use data_encoding::{BASE64, BASE64URL_NOPAD};
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::model::{ACTIONS_BOT, APP_BOT, MACHINE_USER, State};
use super::serve::{Answer, Request};
use super::{Flavor, WEBHOOK_SECRET, git, variables};
pub use events::{announce, job_env, push_env};

const APP_ID: u64 = 4242;
const PERSONAL_TOKEN: &str = "ghp_standin_personal";
const ACTIONS_TOKEN: &str = "ghs_standin_actions";
const HOUR: Duration = Duration::from_secs(3_600);
const EVENTS: [&str; 4] = ["pull_request", "workflow_run", "issue_comment", "merge_group"];

static APP_KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

fn pem() -> String {
    let text = BASE64.encode(APP_KEY.as_der().unwrap().as_ref());
    let lines = text.as_bytes().chunks(64).map(String::from_utf8_lossy).join("\n");
    format!("-----BEGIN PRIVATE KEY-----\n{lines}\n-----END PRIVATE KEY-----\n")
}

fn prefix(state: &State) -> &'static str {
    if state.flavor == Flavor::GitHubEnterprise { "/api/v3" } else { "" }
}

fn api_url(state: &State) -> String {
    format!("{}{}", state.origin, prefix(state))
}

pub fn env(state: &State) -> BTreeMap<String, String> {
    let mut env = match state.flavor {
        Flavor::GitHubToken => variables([("PLANGATE_GITHUB_TOKEN", PERSONAL_TOKEN.into())]),
        Flavor::GitHubActions => variables([("PLANGATE_GITHUB_TOKEN", ACTIONS_TOKEN.into())]),
        _ => variables([("PLANGATE_GITHUB_APP_ID", APP_ID.to_string()), ("PLANGATE_GITHUB_PRIVATE_KEY", pem())]),
    };
    env.insert("PLANGATE_GITHUB_API_URL".into(), api_url(state));
    env.insert("PLANGATE_GITHUB_WEBHOOK_SECRET".into(), WEBHOOK_SECRET.into());
    env
}

pub fn answer(state: &mut State, request: &Request) -> Answer {
    let mut answer = route(state, request).unwrap_or_else(|| Answer::error(404, "Not Found"));
    record(request, prefix(state), &answer);
    if request.method == "GET" && answer.status == 200 {
        let tag = format!("\"{}\"", git::digest(&answer.body));
        let is_unchanged = request.header("if-none-match") == Some(&tag);
        state.calls -= u64::from(is_unchanged);
        answer = if is_unchanged { Answer::bytes(304, "") } else { answer }.with("etag", tag);
    }
    answer.with("x-ratelimit-remaining", 5_000 - state.calls % 4_999)
}

/// Keeps the exchange for `.ci/openapi`, which checks it against GitHub's description of its API.
fn record(request: &Request, prefix: &str, answer: &Answer) {
    let Some(path) = request.path.strip_prefix(prefix) else { return };
    let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
    let Request { method, query, body: sent, .. } = request;
    keep(
        || json!({ "method": method, "path": path, "query": query, "sent": sent, "status": answer.status, "body": body }),
    );
}

fn keep(line: impl FnOnce() -> Value) {
    if let Some(path) = std::env::var_os("STANDIN_RECORDING") {
        let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{}\n", line()).as_bytes()).unwrap();
    }
}

fn route(state: &mut State, request: &Request) -> Option<Answer> {
    if request.path.ends_with("/settings/apps/new") {
        let manifest: Value = serde_json::from_str(request.field("manifest")?).ok()?;
        let (back, nonce) = (manifest["redirect_url"].as_str()?, request.parameter("state")?);
        return Some(Answer::redirect(format!("{back}?code=manifest-code&state={nonce}")));
    }
    let graphql = if prefix(state).is_empty() { "/graphql" } else { "/api/graphql" };
    let segments = if request.path == graphql { Vec::new() } else { request.segments(prefix(state))? };
    let path = &segments.iter().map(String::as_str).collect_vec()[..];
    if let ("POST", ["app-manifests", code, "conversions"]) = (request.method.as_str(), path) {
        let page = format!("{}/apps/plangate", state.origin);
        let app = json!({ "id": APP_ID, "slug": "plangate", "pem": pem(), "webhook_secret": WEBHOOK_SECRET, "html_url": page });
        return (*code == "manifest-code").then(|| Answer::json(201, app));
    }
    if matches!(path, ["app", ..] | ["repos", _, _, "installation"]) {
        let is_app = request.bearer().and_then(is_signed_by_app) == Some(true);
        return if is_app {
            as_app(state, request, path)
        } else {
            Some(Answer::error(401, "A JSON web token could not be decoded"))
        };
    }

    let is_live = |token| state.installation_tokens.get(token).is_some_and(|issued| state.now < *issued + HOUR);
    let caller = match request.bearer() {
        Some(PERSONAL_TOKEN) => MACHINE_USER,
        Some(ACTIONS_TOKEN) => ACTIONS_BOT,
        Some(token) if is_live(token) => APP_BOT,
        _ => return Some(Answer::error(401, "Bad credentials")),
    };
    Some(match (request.method.as_str(), path) {
        ("POST", []) => Answer::ok(query(state, caller, &request.body)?),
        ("GET", ["user"]) if caller == MACHINE_USER => Answer::ok(shapes::user(caller)),
        ("GET", ["user"]) => forbidden(),
        ("GET", ["orgs", ..]) if !sees_members(state, caller) => forbidden(),
        ("GET", ["orgs", _, "memberships", _]) => Answer::ok(json!({ "state": "active", "role": "admin" })),
        ("GET", ["orgs", org, "teams", team, "memberships", user]) => {
            state.teams.get(&(format!("{org}/{team}"), (*user).into()))?;
            Answer::ok(json!({ "state": "active", "role": "member" }))
        }
        ("GET", ["installation", "repositories"]) if caller == APP_BOT => {
            let repos = state.repos.iter().filter(|repo| !repo.removed).map(shapes::repository);
            list(state, request, "repositories", repos)
        }
        (method, ["repos", owner, name, rest @ ..]) => {
            let repo = find_repo(state, owner, name)?;
            let handle = if method == "GET" { reads::answer } else { writes::answer };
            handle(state, request, repo, caller, rest)?
        }
        _ => return None,
    })
}

fn sees_members(state: &State, caller: &str) -> bool {
    caller != ACTIONS_BOT && !state.knobs.lacking_permissions.contains(&"members")
}

fn forbidden() -> Answer {
    Answer::error(403, "Resource not accessible by integration")
}

fn find_repo(state: &State, owner: &str, name: &str) -> Option<usize> {
    let name = format!("{owner}/{name}");
    state.repos.iter().position(|repo| repo.name == name && !repo.removed)
}

/// One page, bare or in this field of an object.
fn list(state: &State, request: &Request, field: &str, items: impl IntoIterator<Item = Value>) -> Answer {
    let items = items.into_iter().collect_vec();
    let total = items.len();
    let (page, next) = request.page(items, 30);
    let count = if field == "commits" { "total_commits" } else { "total_count" };
    let answer = Answer::ok(if field.is_empty() { page.into() } else { json!({ count: total, field: page }) });
    next.into_iter().fold(answer, |answer, next| answer.with("link", request.link_to(&state.origin, next)))
}

fn is_signed_by_app(token: &str) -> Option<bool> {
    let (signed, tag) = token.rsplit_once('.')?;
    let decode = |text: &str| BASE64URL_NOPAD.decode(text.as_bytes()).ok();
    let key = signature::UnparsedPublicKey::new(&signature::RSA_PKCS1_2048_8192_SHA256, APP_KEY.public_key());
    key.verify(signed.as_bytes(), &decode(tag)?).ok()?;
    let claims: Value = serde_json::from_slice(&decode(signed.split_once('.')?.1)?).ok()?;
    let life = claims["exp"].as_i64()? - Timestamp::now().as_second();
    Some(claims["iss"] == APP_ID && (1..=600).contains(&life))
}

fn events(state: &State) -> Vec<&'static str> {
    EVENTS.into_iter().filter(|event| !state.knobs.lacking_events.contains(event)).collect()
}

fn as_app(state: &mut State, request: &Request, path: &[&str]) -> Option<Answer> {
    let writable = ["checks", "pull_requests"].map(|name| (name, "write"));
    let granted = ["actions", "contents", "issues", "metadata"].map(|name| (name, "read")).into_iter().chain(writable);
    let granted = granted.filter(|(name, _)| !state.knobs.lacking_permissions.contains(name));
    let permissions: Map<_, _> = granted.map(|(name, level)| (name.into(), level.into())).collect();
    let installation = json!({
        "id": state.installation, "account": shapes::user("acme"), "suspended_at": null,
        "permissions": permissions, "events": events(state),
    });
    Some(match (request.method.as_str(), path) {
        ("GET", ["app"]) => {
            Answer::ok(json!({ "id": APP_ID, "slug": "plangate", "permissions": permissions, "events": events(state) }))
        }
        ("GET", ["app", "installations"]) => list(state, request, "", [installation]),
        ("GET", ["repos", owner, name, _]) => find_repo(state, owner, name).map(|_| Answer::ok(installation))?,
        ("GET", ["app", "hook", "config"]) => {
            Answer::ok(json!({ "url": state.knobs.hook_url.clone().unwrap_or_default() }))
        }
        ("GET", ["app", "hook", "deliveries"]) => {
            Answer::ok(json!([{ "id": 1, "status_code": if state.knobs.hook_failing { 502 } else { 202 } }]))
        }
        ("POST", ["app", "installations", id, "access_tokens"]) if id.parse() == Ok(state.installation) => {
            let token = format!("ghs_standin_{}", state.new_id());
            state.installation_tokens.insert(token.clone(), state.now);
            let expires_at = shapes::time(state.now.max(Timestamp::now()) + HOUR);
            Answer::json(201, json!({ "token": token, "expires_at": expires_at, "permissions": permissions }))
        }
        _ => return None,
    })
}

/// The two queries that it knows: comments by node id, and blobs by object id.
fn query(state: &State, caller: &str, body: &Value) -> Option<Value> {
    let Some(ids) = body["variables"]["ids"].as_array() else {
        let fields = body["query"].as_str()?.split(": object(oid: \"").tuple_windows();
        let blob = |(before, after): (&str, &str)| {
            let text = state.git.blobs.get(after.split('"').next()?).map(|blob| str::from_utf8(&blob.bytes).ok());
            Some((
                before.rsplit(' ').next()?.into(),
                text.map(|text| json!({ "text": text, "isTruncated": false })).into(),
            ))
        };
        return Some(json!({ "data": { "repository": fields.map(blob).collect::<Option<Map<_, _>>>()? } }));
    };
    if ids.len() > 100 {
        return Some(
            json!({ "errors": [{ "type": "ARGUMENT_LIMIT", "message": "You may not provide more than 100 node ids" }] }),
        );
    }
    let node = |id: &Value| {
        let id = id.as_str()?.strip_prefix("IC_")?.parse::<u64>().ok()?;
        let mut comments = state.repos.iter().flat_map(|repo| &repo.pulls).flat_map(|pull| &pull.comments);
        let comment = comments.find(|comment| comment.id == id && !state.knobs.graphql_lags)?;
        let edited_at = comment.editor.as_ref().map(|_| shapes::time(comment.updated_at));
        Some(json!({ "body": comment.body, "lastEditedAt": edited_at, "viewerDidAuthor": comment.author == caller }))
    };
    let nodes = ids.iter().map(node).collect_vec();
    let mut answer = json!({ "data": { "nodes": nodes } });
    if nodes.contains(&None) {
        answer["errors"] = json!([{ "type": "NOT_FOUND", "message": "Could not resolve to a node" }]);
    }
    Some(answer)
}
