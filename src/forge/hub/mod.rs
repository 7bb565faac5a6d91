//! The part of GitHub's API that Gitea has copied.

pub mod model;

use bytes::Bytes;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::Commit;
use super::http::{Api, Call, escape, escape_path, if_allowed};
use super::setup::{SeenHook, lacking};
use super::{CHECK_NAME, Changed, Commented, Download, Error, Listed, Posted, Pull, Repo, Result, Status, User};
use crate::discover::ci::{Artifact, Job};
use crate::gate::{Access, Verdict};
use crate::source::BlobId;

const DESCRIPTION_BYTES: usize = 140;
const MOST_FILES_LISTED: usize = 3_000;

/// One repository, and the right to call it.
pub struct Hub {
    pub api: Api,
    /// `/repos/owner/name`.
    pub path: String,
}

impl Hub {
    pub fn new(api: Api, repo: &Repo) -> Self {
        Self { api, path: format!("/repos/{}", escape_path(&repo.0)) }
    }

    pub fn at(&self, tail: impl AsRef<str>) -> String {
        format!("{}/{}", self.path, tail.as_ref())
    }

    pub fn get(&self, tail: impl AsRef<str>) -> Call {
        Call::get(self.at(tail))
    }

    pub async fn repository(&self) -> Result<model::Repository> {
        self.api.get(self.path.clone()).await
    }

    pub async fn pull(&self, number: u64) -> Result<Option<Pull>> {
        match self.api.find::<model::Pull>(self.get(format!("pulls/{number}"))).await? {
            Some(pull) => Ok(Some(pull.numbered(number))),
            // A repository that is gone or hidden answers alike.
            None => self.repository().await.map(|_| None),
        }
    }

    /// All of them, or those at one commit. A commit's own list of pull requests leaves out forks.
    pub async fn open_pulls(&self, head: Option<&str>) -> Result<Vec<Listed>> {
        let pulls: Vec<model::Pull> = self.api.list(self.get("pulls?state=open")).await?;
        Ok(pulls.into_iter().map(model::Pull::listed).filter(|pull| head.is_none_or(|id| pull.head == id)).collect())
    }

    pub async fn latest_pulls(&self) -> Result<Vec<Listed>> {
        let pulls: Vec<model::Pull> = self.api.read(self.get("pulls?state=all")).await?;
        Ok(pulls.into_iter().take(super::LATEST_PULLS).map(model::Pull::listed).collect())
    }

    pub async fn changed(&self, pull: &Pull) -> Result<Changed> {
        #[derive(Deserialize)]
        struct File {
            filename: String,
            previous_filename: Option<String>,
        }
        // 422 is for a diff that takes too long to generate, however often it is asked for.
        let listed = self.api.list_unless::<File>(self.get(format!("pulls/{}/files", pull.number)), 422).await?;
        let Some(files) = listed else { return Ok(Changed { paths: Vec::new(), complete: false }) };
        let complete = files.len() < MOST_FILES_LISTED && pull.changed_files.is_none_or(|count| files.len() >= count);
        let paths = files.into_iter().flat_map(|file| [Some(file.filename), file.previous_filename]).flatten();
        Ok(Changed { paths: paths.filter(|path| !path.is_empty()).collect(), complete })
    }

    pub async fn retargeted_at(&self, pull: &Pull) -> Result<Option<Timestamp>> {
        const RETARGETS: [&str; 3] = ["base_ref_changed", "automatic_base_change_succeeded", "change_target_branch"];
        #[derive(Deserialize)]
        struct Event {
            event: Option<String>,
            r#type: Option<String>,
            created_at: Option<Timestamp>,
        }
        let events = self.api.find_list::<Event>(self.get(format!("issues/{}/timeline", pull.number))).await?;
        let is_retarget =
            |event: &Event| event.event.iter().chain(&event.r#type).any(|name| RETARGETS.contains(&name.as_str()));
        Ok(events.into_iter().flatten().filter(is_retarget).filter_map(|event| event.created_at).max())
    }

    pub async fn blob(&self, id: &BlobId) -> Result<Bytes> {
        #[derive(Deserialize)]
        struct Blob {
            content: Option<String>,
        }
        let reply = self.api.send(self.get(format!("git/blobs/{}", escape(&id.0)))).await?;
        let text = reply.json::<Blob>()?.content.unwrap_or_default().replace(['\r', '\n'], "");
        data_encoding::BASE64.decode(text.as_bytes()).map(Bytes::from).map_err(|_| reply.trouble("bad base64"))
    }

    pub async fn parent(&self, commit: &str) -> Result<Option<String>> {
        let commit: model::Commit = self.api.read(self.get(format!("git/commits/{}", escape(commit)))).await?;
        Ok(commit.first_parent())
    }

    /// The commits after `since`, up to `commit`.
    pub async fn range(&self, since: Option<&str>, commit: &str) -> Result<Vec<Commit>> {
        let Some(since) = since else { return Ok(Vec::new()) };
        let call = self.get(format!("compare/{}...{}", escape_path(since), escape_path(commit)));
        let commits: Vec<model::Commit> = self.api.list_in(call, "commits").await?;
        let ids = |parents: Vec<model::Sha>| parents.into_iter().map(|parent| parent.sha).collect();
        Ok(commits.into_iter().map(|commit| Commit { id: commit.sha, parents: ids(commit.parents) }).collect())
    }

    pub async fn jobs(&self, run: u64) -> Result<Vec<Job>> {
        let call = self.get(format!("actions/runs/{run}/jobs?filter=latest"));
        let jobs: Vec<model::Job> = self.api.list_in(call, "jobs").await?;
        Ok(jobs.into_iter().zip(1..).map(|(job, place)| job.read(place)).collect())
    }

    pub async fn artifacts(&self, run: u64) -> Result<Vec<model::Artifact>> {
        self.api.list_in(self.get(format!("actions/runs/{run}/artifacts")), "artifacts").await
    }

    pub async fn download(&self, artifact: &Artifact, most_bytes: u64) -> Result<Download> {
        self.api.download(self.at(format!("actions/artifacts/{}/zip", escape(&artifact.id))), most_bytes).await
    }

    pub async fn comments(&self, number: u64) -> Result<Vec<model::Comment>> {
        self.api.list(self.get(format!("issues/{number}/comments"))).await
    }

    pub async fn access(&self, user: &User) -> Result<Access> {
        let call = self.get(format!("collaborators/{}/permission", escape(&user.login)));
        let answer: Option<Value> = self.api.find(call).await?;
        Ok(match answer.unwrap_or_default()["permission"].as_str() {
            Some("admin" | "owner") => Access::Admin,
            Some("write" | "maintain") => Access::Write,
            _ => Access::Read,
        })
    }

    /// The latest of each context.
    pub async fn statuses(&self, commit: &str) -> Result<Vec<model::CommitStatus>> {
        self.api.list_in(self.get(format!("commits/{}/status", escape(commit))), "statuses").await
    }

    /// GitHub does not say here who posted a status; then it counts as ours.
    pub async fn status(&self, commit: &str, is_us: impl Fn(&User) -> bool) -> Result<Option<Posted>> {
        let statuses = self.statuses(commit).await?.into_iter();
        let named = statuses.filter(|status| status.context.eq_ignore_ascii_case(CHECK_NAME));
        Ok(named.max_by_key(|status| status.id).map(|status| Posted {
            id: status.id,
            ours: status.creator.is_none_or(|creator| is_us(&creator.into())),
            posted_at: status.created_at,
            status: Status {
                verdict: match status.state.as_str() {
                    "success" | "warning" | "skipped" => Verdict::Passed,
                    "pending" => Verdict::Waiting,
                    _ => Verdict::Blocked,
                },
                headline: status.description,
                report: None,
                url: status.target_url.filter(|url| !url.is_empty()),
            },
        }))
    }

    pub async fn put_status(&self, commit: &str, standing: Option<&Posted>, status: &Status) -> Result<()> {
        let status = status.brief(DESCRIPTION_BYTES);
        if status.stands_as(standing) {
            return Ok(());
        }
        let state = match status.verdict {
            Verdict::Passed => "success",
            Verdict::Waiting => "pending",
            Verdict::Blocked => "failure",
        };
        let body =
            json!({ "state": state, "context": CHECK_NAME, "description": status.headline, "target_url": status.url });
        self.api.write(Call::post(self.at(format!("statuses/{}", escape(commit))), body)).await
    }

    pub async fn put_comment(&self, number: u64, id: Option<u64>, body: &str) -> Result<Commented> {
        let call = match id {
            Some(id) => Call::new(Method::PATCH, self.at(format!("issues/comments/{id}"))),
            None => Call::new(Method::POST, self.at(format!("issues/{number}/comments"))),
        };
        let reply = self.api.send(call.json(json!({ "body": body }))).await?;
        match reply.status() {
            404 if id.is_some() => Err(Error::retry("the comment was deleted before it could be edited")),
            413 => Ok(Commented::Refused),
            422 if reply.message().contains("too long") => Ok(Commented::Refused),
            // GitHub's answer to comments made in quick succession.
            422 if reply.message().contains("too quickly") => Err(reply.trouble("a request to slow down")),
            _ => Ok(Commented::Stored { url: reply.json::<model::Comment>()?.html_url }),
        }
    }

    pub async fn delete_comment(&self, id: u64) -> Result<()> {
        self.api.delete(self.at(format!("issues/comments/{id}"))).await
    }

    /// Labels go by name on GitHub and by id on Gitea.
    pub async fn relabel(&self, number: u64, add: Vec<Value>, remove: Vec<String>) -> Result<()> {
        let labels = self.at(format!("issues/{number}/labels"));
        for label in remove {
            self.api.delete(format!("{labels}/{}", escape(&label))).await?;
        }
        if add.is_empty() { Ok(()) } else { self.api.write(Call::post(labels, json!({ "labels": add }))).await }
    }

    /// None unless plangate administers the repository.
    pub async fn hooks(&self, needed: &[&str]) -> Result<Option<Vec<SeenHook>>> {
        let hooks = if_allowed(self.api.list::<Value>(self.get("hooks")).await)?;
        let seen = |hook: Value| {
            let events: Vec<String> = serde_json::from_value(hook["events"].clone()).unwrap_or_default();
            let failing = match hook["last_response"]["code"].as_u64() {
                _ if hook["active"] == false => Some("it is switched off".into()),
                code => code.and_then(failed_delivery),
            };
            let url = hook["config"]["url"].as_str().unwrap_or_default().to_owned();
            SeenHook { url, failing, missing_events: lacking(needed, &events) }
        };
        Ok(hooks.map(|hooks| hooks.into_iter().map(seen).collect()))
    }
}

pub fn failed_delivery(status: u64) -> Option<String> {
    match status {
        200..300 => None,
        0 => Some("its last delivery got no answer".into()),
        _ => Some(format!("its last delivery was answered with {status}")),
    }
}
