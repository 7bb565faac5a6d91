//! A repository on Gitea, and what people do on it. Each verb returns once Gitea has sent its webhook.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use axum::{Json, Router, routing};
use data_encoding::BASE64;
use reqwest::Method;
use serde_json::{Value, json};

use crate::gitea::{BOT, GITEA, RUNTIME, send, wait_for};
use crate::runner::Run;

pub const SECRET: &str = "a-webhook-secret-for-tests";
const WORKFLOW: &str =
    "name: plan\non: pull_request\njobs:\n  plan:\n    runs-on: ubuntu-latest\n    steps:\n      - run: 'true'\n";

/// By path; None deletes the file.
#[derive(Default)]
pub struct Files(BTreeMap<String, Option<Vec<u8>>>);

impl Files {
    pub fn with(mut self, path: &str, text: impl AsRef<str>) -> Self {
        self.0.insert(path.into(), Some(text.as_ref().into()));
        self
    }

    pub fn without(mut self, path: &str) -> Self {
        self.0.insert(path.into(), None);
        self
    }

    pub fn dir(folder: impl AsRef<Path>) -> Self {
        let entries = walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap);
        entries.filter(|entry| entry.file_type().is_file()).fold(Self::default(), |files, entry| {
            let path = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap();
            files.with(path, std::fs::read_to_string(entry.path()).unwrap())
        })
    }
}

impl<const N: usize> From<[(&str, &str); N]> for Files {
    fn from(files: [(&str, &str); N]) -> Self {
        files.into_iter().fold(Self::default(), |files, (path, text)| files.with(path, text))
    }
}

pub enum Role {
    None,
    Read,
    Write,
    Admin,
}

pub enum Merge {
    Commit,
    Squash,
}

#[derive(Clone)]
pub struct Repo {
    /// `acme/infra-1`.
    pub name: String,
    /// Every webhook so far, by event, as a second hook received it.
    pub webhooks: Arc<Mutex<Vec<(String, Value)>>>,
}

fn unique(prefix: &str) -> String {
    static MADE: AtomicUsize = AtomicUsize::new(1);
    format!("{prefix}-{}", MADE.fetch_add(1, Ordering::Relaxed))
}

impl Repo {
    /// `main` requires the `plangate` status. Webhooks go to `hook` first, if there is one.
    pub fn new(hook: Option<String>) -> Self {
        let options = json!({ "name": unique("infra"), "auto_init": true, "default_branch": "main" });
        let made = GITEA.write("owner", Method::POST, "/orgs/acme/repos", options);
        let repo = Self { name: made["full_name"].as_str().unwrap().into(), webhooks: Arc::default() };
        repo.commit("main", [(".gitea/workflows/plan.yml", WORKFLOW), ("main.tf", "# start\n")]);
        for (user, role) in [("admin", Role::Admin), ("author", Role::Write), ("colleague", Role::Write)] {
            repo.grant(user, role);
        }
        let rule = json!({
            "rule_name": "main", "enable_status_check": true, "status_check_contexts": ["plangate"],
            "block_admin_merge_override": true,
            "enable_push": true, "enable_push_whitelist": true, "push_whitelist_usernames": ["owner"],
        });
        GITEA.write("owner", Method::POST, &repo.path("/branch_protections"), rule);
        for url in hook.into_iter().chain([repo.listen()]) {
            let hook = json!({
                "type": "gitea", "active": true, "config": { "url": url, "content_type": "json", "secret": SECRET },
                "events": ["pull_request_only", "pull_request_sync", "pull_request_comment", "workflow_run"],
            });
            GITEA.write("owner", Method::POST, &repo.path("/hooks"), hook);
        }
        repo
    }

    fn listen(&self) -> String {
        let webhooks = Arc::clone(&self.webhooks);
        let record = move |headers: HeaderMap, Json(payload): Json<Value>| async move {
            webhooks.lock().unwrap().push((headers["x-gitea-event"].to_str().unwrap().into(), payload));
        };
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        RUNTIME.spawn(async { axum::serve(listener, Router::new().route("/", routing::post(record))).await });
        url
    }

    /// Does something, and waits for the webhook with this action.
    #[track_caller]
    pub fn raising<T>(&self, action: &str, act: impl FnOnce() -> T) -> T {
        let count = || self.webhooks.lock().unwrap().iter().filter(|(_, payload)| payload["action"] == action).count();
        let before = count();
        let outcome = act();
        wait_for(&format!("the webhook `{action}`"), || (count() > before).then_some(()));
        outcome
    }

    pub fn path(&self, rest: &str) -> String {
        format!("/repos/{}{rest}", self.name)
    }

    pub fn grant(&self, user: &str, role: Role) {
        let (method, permission) = match role {
            Role::None => (Method::DELETE, ""),
            Role::Read => (Method::PUT, "read"),
            Role::Write => (Method::PUT, "write"),
            Role::Admin => (Method::PUT, "admin"),
        };
        GITEA.write(
            "owner",
            method,
            &self.path(&format!("/collaborators/{user}")),
            json!({ "permission": permission }),
        );
    }

    /// The bot joins too: Gitea shows a team's members only to its own.
    pub fn add_to_team(&self, team: &str, user: &str) {
        let (organisation, name) = team.split_once('/').unwrap();
        let options = json!({ "name": name, "permission": "read", "units": ["repo.code"] });
        let team = GITEA.write("owner", Method::POST, &format!("/orgs/{organisation}/teams"), options);
        for member in [user, BOT] {
            GITEA.write("owner", Method::PUT, &format!("/teams/{}/members/{member}", team["id"]), json!({}));
        }
    }

    pub fn commit(&self, branch: &str, files: impl Into<Files>) -> String {
        self.commit_as("owner", branch, "", files.into())
    }

    fn commit_as(&self, user: &str, branch: &str, new_branch: &str, files: Files) -> String {
        let change = |(path, content): (&String, &Option<Vec<u8>>)| match content {
            Some(bytes) => json!({ "operation": "upload", "path": path, "content": BASE64.encode(bytes) }),
            None => {
                let blob = &GITEA.read(&self.path(&format!("/contents/{path}?ref={branch}")))["sha"];
                json!({ "operation": "delete", "path": path, "sha": blob })
            }
        };
        let changes: Value = files.0.iter().map(change).collect();
        let commit =
            json!({ "branch": branch, "new_branch": new_branch, "message": unique("Change"), "files": changes });
        GITEA.write(user, Method::POST, &self.path("/contents"), commit)["commit"]["sha"].as_str().unwrap().into()
    }

    pub fn open_pull(&self, author: &str, files: impl Into<Files>) -> Pull {
        let branch = unique("change");
        self.commit_as(author, "main", &branch, files.into());
        let proposal = json!({ "title": "Change the infrastructure", "base": "main", "head": branch });
        let made = self.raising("opened", || GITEA.write(author, Method::POST, &self.path("/pulls"), proposal));
        Pull { repo: self.clone(), number: made["number"].as_u64().unwrap(), author: author.into(), branch }
    }
}

pub struct Pull {
    repo: Repo,
    pub number: u64,
    author: String,
    branch: String,
}

pub struct Comment {
    pub id: u64,
    pub user: String,
    pub body: String,
}

impl Pull {
    pub fn read(&self) -> Value {
        GITEA.read(&self.repo.path(&format!("/pulls/{}", self.number)))
    }

    pub fn head(&self) -> String {
        self.read()["head"]["sha"].as_str().unwrap().into()
    }

    pub fn push(&self, files: impl Into<Files>) {
        self.repo.raising("synchronized", || self.repo.commit_as(&self.author, &self.branch, "", files.into()));
    }

    /// The workflow has one job, whatever a story would call its own.
    pub fn start_run(&self, _jobs: &[&str]) -> Run {
        Run::start(&self.repo, &self.head())
    }

    pub fn plans(&self, plans: &[(&str, Vec<u8>)]) {
        let run = self.start_run(&[]);
        plans.iter().for_each(|(name, plan)| run.upload_plan(name, plan.clone()));
        run.finish_all();
    }

    pub fn comment(&self, user: &str, body: &str) -> u64 {
        let path = self.repo.path(&format!("/issues/{}/comments", self.number));
        let id = GITEA.write(user, Method::POST, &path, json!({ "body": body }))["id"].as_u64().unwrap();
        self.await_comment(id, "created");
        id
    }

    pub fn edit_comment(&self, user: &str, id: u64, body: &str) {
        GITEA.write(user, Method::PATCH, &self.repo.path(&format!("/issues/comments/{id}")), json!({ "body": body }));
        self.await_comment(id, "edited");
    }

    pub fn delete_comment(&self, id: u64) {
        GITEA.write("owner", Method::DELETE, &self.repo.path(&format!("/issues/comments/{id}")), json!({}));
        self.await_comment(id, "deleted");
    }

    /// The bot's own comment raises the same actions, so these go by id.
    pub fn await_comment(&self, id: u64, action: &str) {
        let is_it = |(_, payload): &(String, Value)| {
            payload["comment"]["id"] == id && payload["action"] == action && payload["sender"]["login"] != BOT
        };
        wait_for("a comment's webhook", || self.repo.webhooks.lock().unwrap().iter().any(is_it).then_some(()));
    }

    pub fn comments(&self) -> Vec<Comment> {
        let comment = |comment: &Value| Comment {
            id: comment["id"].as_u64().unwrap(),
            user: comment["user"]["login"].as_str().unwrap().into(),
            body: comment["body"].as_str().unwrap().into(),
        };
        let all = GITEA.read(&self.repo.path(&format!("/issues/{}/comments", self.number)));
        all.as_array().unwrap().iter().map(comment).collect()
    }

    pub fn labels(&self) -> Vec<String> {
        self.read()["labels"].as_array().unwrap().iter().map(|label| label["name"].as_str().unwrap().into()).collect()
    }

    /// The `plangate` status of the head commit.
    pub fn status(&self) -> Option<Value> {
        let combined = GITEA.read(&self.repo.path(&format!("/commits/{}/status", self.head())));
        combined["statuses"].as_array()?.iter().find(|status| status["context"] == "plangate").cloned()
    }

    /// The commit on `main`, or Gitea's reason for refusing.
    pub fn merge(&self, how: Merge) -> Result<String, String> {
        let path = self.repo.path(&format!("/pulls/{}/merge", self.number));
        let how = json!({ "Do": match how { Merge::Commit => "merge", Merge::Squash => "squash" } });
        wait_for("Gitea to check for conflicts", || {
            let (status, answer) = send(GITEA.request(&self.author, Method::POST, &path).json(&how));
            match answer["message"].as_str().unwrap_or_default() {
                _ if status == 200 => Some(Ok(self.read()["merge_commit_sha"].as_str().unwrap().into())),
                reason => (!reason.contains("try again later")).then(|| Err(reason.into())),
            }
        })
    }
}
