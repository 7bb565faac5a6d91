//! GitLab. The `gitlab` crate forms the requests and our transport sends them, since the crate's own client has
//! no timeout, stops paging at a short page, and forwards its token on redirects.

mod content;
mod model;
mod notes;
mod pipelines;
mod requests;
mod setup;
mod statuses;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use ::gitlab::api::projects::members::{AllProjectMember, AllProjectMembers};
use ::gitlab::api::projects::merge_requests::{EditMergeRequest, MergeRequestDiffs};
use ::gitlab::api::{Endpoint, projects, users};
use async_trait::async_trait;
use bytes::Bytes;
use http::Method;
use jiff::Timestamp;
use moka::future::Cache;
use secrecy::SecretString;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::http::{Api, Call, Transport, bad_call, escape, if_allowed};
use super::retargets::Retargets;
use super::{
    CallingJob, Changed, Comment, Commented, Download, Forge, Kind, Limits, Listed, Posted, Pull, Pulls, Repo, Result,
    Settings, SettingsError, Snapshot, Status, Target, Usage, User, is_alone, settings,
};
use crate::discover::ci::{Artifact, Run};
use crate::gate::Access;
use crate::source::Wanted;

const GRAPHQL: &str = "/../graphql";
/// Many releases answer 500 to a larger page of diffs.
const DIFFS_PAGE: &str = "per_page=30";

pub(super) struct GitLab {
    transport: Arc<Transport>,
    api: Api,
    web_url: String,
    us: OnceCell<User>,
    projects: Cache<Repo, model::Project>,
    content: content::Caches,
    /// By pipeline and job, for those that come with no time of their own.
    first_seen: Cache<(u64, u64), Timestamp>,
    retargets: Retargets,
}

/// The merge request that a pipeline's ref names.
pub(super) fn pull_of(reference: &str) -> Option<u64> {
    reference.strip_prefix("refs/merge-requests/")?.split('/').next()?.parse().ok()
}

/// The request for one of the crate's endpoints, as its builder returned it.
fn call(endpoint: Result<impl Endpoint, impl Display>) -> Result<Call> {
    let endpoint = endpoint.map_err(|error| bad_call(&error))?;
    let mut url = url::Url::parse("query:").map_err(|error| bad_call(&error))?;
    endpoint.parameters().add_to_url(&mut url);
    let call = Call::new(endpoint.method(), format!("/{}", endpoint.endpoint())).query(url.query().unwrap_or_default());
    Ok(match endpoint.body().map_err(|error| bad_call(&error))? {
        // Proxies drop the body of a GET.
        Some((_, form)) if endpoint.method() == Method::GET => call.query(&String::from_utf8_lossy(&form)),
        Some((media_type, body)) => call.body(media_type, body),
        None => call,
    })
}

/// A path that the crate has no endpoint for.
fn at(repo: &Repo, tail: impl Display) -> String {
    format!("/projects/{}/{tail}", escape(&repo.0))
}

impl GitLab {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let web_url = settings::web_url(Kind::GitLab, &settings.url);
        let transport = Transport::new(Kind::GitLab, &format!("{web_url}/api/v4"), settings.timeout, setup::advice)?;
        Ok(Self {
            api: Api::with_token(transport.clone(), settings.token()?),
            transport,
            web_url,
            us: OnceCell::new(),
            projects: Cache::builder().max_capacity(10_000).time_to_live(Duration::from_secs(600)).build(),
            content: content::Caches::default(),
            first_seen: Cache::new(10_000),
            retargets: Retargets::default(),
        })
    }

    async fn us(&self) -> Result<&User> {
        let ask = || async { self.api.read::<model::Account>(call(users::CurrentUser::builder().build())?).await };
        self.us.get_or_try_init(|| async { ask().await.map(Into::into) }).await
    }

    async fn read_project(&self, repo: &Repo) -> Result<model::Project> {
        self.api.read(call(projects::Project::builder().project(&repo.0).build())?).await
    }

    async fn project(&self, repo: &Repo) -> Result<model::Project> {
        self.projects.try_get_with_by_ref(repo, self.read_project(repo)).await.map_err(Arc::unwrap_or_clone)
    }

    async fn project_url(&self, repo: &Repo) -> Result<String> {
        let project = self.project(repo).await?;
        Ok(project.web_url.unwrap_or_else(|| format!("{}/{}", self.web_url, project.path_with_namespace)))
    }
}

#[async_trait]
impl Forge for GitLab {
    fn kind(&self) -> Kind {
        Kind::GitLab
    }

    fn limits(&self) -> Limits {
        Limits { comment_bytes: 1_000_000, report_bytes: None }
    }

    fn usage(&self) -> Usage {
        self.transport.usage()
    }

    async fn calling_job(&self, token: &SecretString) -> Result<Option<CallingJob>> {
        requests::calling_job(self, token).await
    }

    async fn pull(&self, repo: &Repo, number: u64) -> Result<Option<Pull>> {
        requests::one(self, repo, number).await
    }

    async fn pulls(&self, repo: &Repo, which: Pulls<'_>) -> Result<Vec<Listed>> {
        requests::many(self, repo, which).await
    }

    async fn changed(&self, repo: &Repo, pull: &Pull) -> Result<Changed> {
        #[derive(Deserialize)]
        struct Diff {
            old_path: String,
            new_path: String,
        }
        let diffs = MergeRequestDiffs::builder().project(&repo.0).merge_request(pull.number).build();
        let diffs: Vec<Diff> = self.api.list(call(diffs)?.query(DIFFS_PAGE)).await?;
        let complete = pull.changed_files.is_some_and(|count| diffs.len() >= count);
        let mut paths: Vec<_> = diffs.into_iter().flat_map(|diff| [diff.new_path, diff.old_path]).collect();
        paths.dedup();
        Ok(Changed { paths, complete })
    }

    async fn retargeted_at(&self, repo: &Repo, pull: &Pull) -> Result<Option<Timestamp>> {
        Ok(notes::retargeted_at(self, repo, pull.number).await?.or(self.retargets.of(repo, pull.number).await))
    }

    async fn tree(&self, repo: &Repo, reference: &str) -> Result<Snapshot> {
        content::snapshot(self, repo, reference).await
    }

    async fn blobs(&self, repo: &Repo, files: &[Wanted]) -> Result<Vec<Bytes>> {
        content::blobs(self, repo, files).await
    }

    async fn parent(&self, repo: &Repo, commit: &str) -> Result<Option<String>> {
        Ok(content::parents(self, repo, commit).await?.into_iter().next())
    }

    async fn ci(&self, _repo: &Repo, target: &Target) -> Result<Vec<Run>> {
        let Some(pipeline) = &target.pipeline else { return Ok(Vec::new()) };
        Ok(vec![pipelines::run(self, pipeline).await?])
    }

    async fn download(&self, _repo: &Repo, artifact: &Artifact, most_bytes: u64) -> Result<Download> {
        self.api.download(format!("/projects/{}/artifacts", artifact.id), most_bytes).await
    }

    async fn comments(&self, repo: &Repo, number: u64) -> Result<Vec<Comment>> {
        notes::comments(self, repo, number).await
    }

    async fn comment_texts(&self, repo: &Repo, number: u64) -> Result<Vec<(u64, String)>> {
        notes::texts(self, repo, number).await
    }

    async fn access(&self, repo: &Repo, user: &User) -> Result<Access> {
        let member = call(AllProjectMember::builder().project(&repo.0).user(user.id).build())?;
        Ok(self.api.find::<model::Member>(member).await?.map_or(Access::Read, |member| member.access()))
    }

    async fn has_other_writer(&self, repo: &Repo, user: &User) -> Result<bool> {
        #[derive(Deserialize)]
        struct Named {
            #[serde(flatten)]
            account: model::Account,
            #[serde(flatten)]
            member: model::Member,
        }
        let (members, us) = (call(AllProjectMembers::builder().project(&repo.0).build())?, self.us().await?);
        let members = if_allowed(self.api.list::<Named>(members).await)?.into_iter().flatten();
        let writers = members.filter(|named| named.member.access() >= Access::Write);
        Ok(!is_alone(user, Some(us), writers.map(|named| named.account.into())))
    }

    async fn in_team(&self, _repo: &Repo, team: &str, user: &User) -> Result<bool> {
        let call = Call::get(format!("/groups/{}/members/all/{}", escape(team), user.id));
        Ok(self.api.find::<model::Member>(call).await?.is_some_and(|member| member.is_active()))
    }

    async fn status(&self, _repo: &Repo, target: &Target) -> Result<Option<Posted>> {
        let Some(pipeline) = &target.pipeline else { return Ok(None) };
        statuses::latest(self, pipeline).await
    }

    async fn witness(&self, event: &[u8]) -> Result<()> {
        self.retargets.witness(self.kind(), event).await;
        Ok(())
    }

    async fn put_comment(&self, repo: &Repo, number: u64, id: Option<u64>, body: &str) -> Result<Commented> {
        notes::put(self, repo, number, id, body).await
    }

    async fn delete_comment(&self, repo: &Repo, number: u64, id: u64) -> Result<()> {
        self.api.delete(at(repo, format!("merge_requests/{number}/notes/{id}"))).await
    }

    async fn put_status(&self, _: &Repo, target: &Target, standing: Option<&Posted>, status: &Status) -> Result<()> {
        // Unpinned, a status would make a pipeline of its own, which could pass the merge request alone.
        let Some(pipeline) = &target.pipeline else { return Ok(()) };
        statuses::put(self, pipeline, standing, status).await
    }

    async fn put_labels(&self, repo: &Repo, pull: &Pull, among: &[&str], wanted: &[&str]) -> Result<()> {
        let (add, remove) = pull.label_changes(among, wanted);
        if add.is_empty() && remove.is_empty() {
            return Ok(());
        }
        let mut edit = EditMergeRequest::builder();
        edit.project(&repo.0).merge_request(pull.number);
        for label in add {
            edit.add_label(label);
        }
        for label in remove {
            edit.remove_label(label);
        }
        self.api.write(call(edit.build())?).await
    }
}
