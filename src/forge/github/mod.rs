//! GitHub and GitHub Enterprise Server, as an App (check runs) or with a token (commit statuses).

mod auth;
mod checks;
mod comments;
mod content;
pub mod manifest;
mod merges;
mod people;
pub(super) mod queue;
mod runs;
mod setup;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;

use super::files::{Batcher, tree_of};
use super::http::{Transport, escape_path};
use super::hub::Hub;
use super::retargets::Retargets;
use super::{
    Changed, Comment, Commented, Download, Forge, Kind, Limits, Listed, Posted, Pull, Pulls, Repo, Result, Settings,
    SettingsError, Snapshot, Status, Target, Usage, User, history, settings,
};
use crate::discover::ci::{Artifact, Run};
use crate::gate::Access;
use crate::source::Wanted;
use auth::Auth;

pub(super) struct GitHub {
    transport: Arc<Transport>,
    auth: Auth,
    web_url: String,
    /// From the REST API's root, beside which Enterprise Server has it.
    graphql: &'static str,
    batcher: Batcher,
    queue: queue::Queue,
    retargets: Retargets,
}

impl GitHub {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let transport = Transport::new(Kind::GitHub, settings.url.as_str(), settings.timeout, setup::advice)?;
        let is_enterprise_server = settings.url.path().trim_end_matches('/').ends_with("/api/v3");
        Ok(Self {
            auth: Auth::new(&transport, &settings.credential)?,
            transport,
            web_url: settings::web_url(Kind::GitHub, &settings.url),
            graphql: if is_enterprise_server { "/../graphql" } else { "/graphql" },
            batcher: Batcher::default(),
            queue: queue::Queue::default(),
            retargets: Retargets::default(),
        })
    }

    async fn hub(&self, repo: &Repo) -> Result<Hub> {
        Ok(Hub::new(self.auth.api(repo).await?, repo))
    }
}

#[async_trait]
impl Forge for GitHub {
    fn kind(&self) -> Kind {
        Kind::GitHub
    }

    fn limits(&self) -> Limits {
        let report_bytes = matches!(self.auth, Auth::App(_)).then_some(checks::SUMMARY_BYTES);
        Limits { comment_bytes: 65_536, report_bytes }
    }

    fn usage(&self) -> Usage {
        self.transport.usage()
    }

    async fn repos(&self) -> Result<Vec<Repo>> {
        match &self.auth {
            Auth::App(app) => app.repos().await,
            Auth::Token(_) => Ok(Vec::new()),
        }
    }

    async fn pull(&self, repo: &Repo, number: u64) -> Result<Option<Pull>> {
        self.hub(repo).await?.pull(number).await
    }

    async fn pulls(&self, repo: &Repo, which: Pulls<'_>) -> Result<Vec<Listed>> {
        let hub = self.hub(repo).await?;
        match which {
            Pulls::Open => hub.open_pulls(None).await,
            Pulls::Latest => hub.latest_pulls().await,
            Pulls::AtHead(commit) => hub.open_pulls(Some(commit)).await,
            Pulls::Merged { commit, since } => {
                history::merged(commit, &hub.range(since, commit).await?, |commit| merges::merged_as(&hub, commit))
                    .await
            }
            Pulls::InGroup(group) => self.queue.members(&hub, group).await,
            Pulls::AheadInTrain(_) => Ok(Vec::new()),
        }
    }

    async fn changed(&self, repo: &Repo, pull: &Pull) -> Result<Changed> {
        self.hub(repo).await?.changed(pull).await
    }

    async fn retargeted_at(&self, repo: &Repo, pull: &Pull) -> Result<Option<Timestamp>> {
        Ok(self.hub(repo).await?.retargeted_at(pull).await?.or(self.retargets.of(repo, pull.number).await))
    }

    async fn tree(&self, repo: &Repo, reference: &str) -> Result<Snapshot> {
        let entries = content::entries(&self.hub(repo).await?, reference).await?;
        let files_url = format!("{}/{}/blob/{}/", self.web_url, escape_path(&repo.0), escape_path(reference));
        Ok(Snapshot { files: tree_of(self, repo, &entries).await?, files_url })
    }

    async fn blobs(&self, repo: &Repo, files: &[Wanted]) -> Result<Vec<Bytes>> {
        let hub = self.hub(repo).await?;
        self.batcher.fetch(files, content::texts(&hub.api, self.graphql, repo, files), |id| hub.blob(id)).await
    }

    async fn parent(&self, repo: &Repo, commit: &str) -> Result<Option<String>> {
        merges::parent(&self.hub(repo).await?, commit).await
    }

    async fn ci(&self, repo: &Repo, target: &Target) -> Result<Vec<Run>> {
        runs::at(&self.hub(repo).await?, &target.commit).await
    }

    async fn download(&self, repo: &Repo, artifact: &Artifact, most_bytes: u64) -> Result<Download> {
        self.hub(repo).await?.download(artifact, most_bytes).await
    }

    async fn comments(&self, repo: &Repo, number: u64) -> Result<Vec<Comment>> {
        comments::on(self, &self.hub(repo).await?, number).await
    }

    async fn comment_texts(&self, repo: &Repo, number: u64) -> Result<Vec<(u64, String)>> {
        let comments = self.hub(repo).await?.comments(number).await?;
        Ok(comments.into_iter().map(|comment| (comment.id, comment.body)).collect())
    }

    async fn access(&self, repo: &Repo, user: &User) -> Result<Access> {
        self.hub(repo).await?.access(user).await
    }

    async fn has_other_writer(&self, repo: &Repo, user: &User) -> Result<bool> {
        people::has_other_writer(&self.hub(repo).await?, &self.auth, repo, user).await
    }

    async fn in_team(&self, repo: &Repo, team: &str, user: &User) -> Result<bool> {
        people::in_team(&self.hub(repo).await?, team, user).await
    }

    async fn status(&self, repo: &Repo, target: &Target) -> Result<Option<Posted>> {
        let hub = self.hub(repo).await?;
        match &self.auth {
            Auth::App(app) => checks::latest(&hub, app.id, &target.commit).await,
            Auth::Token(_) => hub.status(&target.commit, |_| true).await,
        }
    }

    async fn witness(&self, event: &[u8]) -> Result<()> {
        self.retargets.witness(self.kind(), event).await;
        Ok(())
    }

    async fn put_comment(&self, repo: &Repo, number: u64, id: Option<u64>, body: &str) -> Result<Commented> {
        self.hub(repo).await?.put_comment(number, id, body).await
    }

    async fn delete_comment(&self, repo: &Repo, _number: u64, id: u64) -> Result<()> {
        self.hub(repo).await?.delete_comment(id).await
    }

    async fn put_status(&self, repo: &Repo, target: &Target, standing: Option<&Posted>, status: &Status) -> Result<()> {
        let hub = self.hub(repo).await?;
        match self.auth {
            Auth::App(_) => checks::put(&hub, &target.commit, standing, status).await,
            Auth::Token(_) => hub.put_status(&target.commit, standing, status).await,
        }
    }

    async fn put_labels(&self, repo: &Repo, pull: &Pull, among: &[&str], wanted: &[&str]) -> Result<()> {
        let (add, remove) = pull.label_changes(among, wanted);
        let (add, remove) = (add.into_iter().map(Into::into).collect(), remove.into_iter().map(Into::into).collect());
        self.hub(repo).await?.relabel(pull.number, add, remove).await
    }
}
