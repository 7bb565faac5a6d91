//! Gitea, where it departs from the API that it copied from GitHub.

mod edits;
mod people;
mod runs;
mod setup;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;

use super::files::{Entry, tree_of};
use super::http::{Api, Call, Transport, escape, escape_path, or_default, together};
use super::hub::{Hub, model};
use super::{
    Changed, Comment, Commented, Download, Forge, Kind, Limits, Listed, Posted, Pull, Pulls, Repo, Result, Settings,
    SettingsError, Snapshot, Status, Target, Usage, User, history, settings,
};
use crate::discover::ci::{Artifact, Run};
use crate::gate::Access;
use crate::source::Wanted;

pub(super) struct Gitea {
    transport: Arc<Transport>,
    api: Api,
    web_url: String,
    us: OnceCell<User>,
}

/// The pull request in a run's path: `plan.yml@refs/pull/7/head`.
pub(super) fn pull_of(path: &str) -> Option<u64> {
    path.rsplit_once("@refs/pull/")?.1.split('/').next()?.parse().ok()
}

impl Gitea {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let web_url = settings::web_url(Kind::Gitea, &settings.url);
        let transport = Transport::new(Kind::Gitea, &format!("{web_url}/api/v1"), settings.timeout, setup::advice)?;
        Ok(Self { api: Api::with_token(transport.clone(), settings.token()?), transport, web_url, us: OnceCell::new() })
    }

    fn hub(&self, repo: &Repo) -> Hub {
        Hub::new(self.api.clone(), repo)
    }

    async fn us(&self) -> Result<&User> {
        self.us.get_or_try_init(|| async { self.api.get::<model::Account>("/user".into()).await.map(Into::into) }).await
    }
}

async fn merged_as(hub: &Hub, commit: String) -> Result<Vec<Listed>> {
    let pull = hub.api.find::<model::Pull>(hub.get(format!("commits/{}/pull", escape(&commit)))).await?;
    Ok(pull.into_iter().map(model::Pull::listed).collect())
}

#[async_trait]
impl Forge for Gitea {
    fn kind(&self) -> Kind {
        Kind::Gitea
    }

    fn limits(&self) -> Limits {
        Limits { comment_bytes: 1_000_000, report_bytes: None }
    }

    fn usage(&self) -> Usage {
        self.transport.usage()
    }

    async fn pull(&self, repo: &Repo, number: u64) -> Result<Option<Pull>> {
        self.hub(repo).pull(number).await
    }

    async fn pulls(&self, repo: &Repo, which: Pulls<'_>) -> Result<Vec<Listed>> {
        let hub = self.hub(repo);
        match which {
            Pulls::Open => hub.open_pulls(None).await,
            Pulls::Latest => hub.latest_pulls().await,
            Pulls::AtHead(commit) => hub.open_pulls(Some(commit)).await,
            Pulls::Merged { commit, since } => {
                history::merged(commit, &hub.range(since, commit).await?, |commit| merged_as(&hub, commit)).await
            }
            Pulls::InGroup(_) | Pulls::AheadInTrain(_) => Ok(Vec::new()),
        }
    }

    async fn changed(&self, repo: &Repo, pull: &Pull) -> Result<Changed> {
        self.hub(repo).changed(pull).await
    }

    async fn retargeted_at(&self, repo: &Repo, pull: &Pull) -> Result<Option<Timestamp>> {
        self.hub(repo).retargeted_at(pull).await
    }

    async fn tree(&self, repo: &Repo, reference: &str) -> Result<Snapshot> {
        #[derive(Deserialize)]
        struct Page {
            sha: String,
            #[serde(default, deserialize_with = "or_default")]
            tree: Vec<Entry>,
            total_count: usize,
        }
        let hub = self.hub(repo);
        let (mut entries, mut tree) = (Vec::new(), escape(reference));
        for number in 1.. {
            let page: Page = hub.api.read(hub.get(format!("git/trees/{tree}?recursive=true&page={number}"))).await?;
            let is_last = page.tree.is_empty() || entries.len() + page.tree.len() >= page.total_count;
            entries.extend(page.tree);
            if is_last {
                break;
            }
            // A branch could move between two pages.
            tree = escape(&page.sha);
        }
        // Gitea redirects this to `src/branch` or `src/commit`.
        let files_url = format!("{}/{}/src/{}/", self.web_url, escape_path(&repo.0), escape_path(reference));
        Ok(Snapshot { files: tree_of(self, repo, &entries).await?, files_url })
    }

    async fn blobs(&self, repo: &Repo, files: &[Wanted]) -> Result<Vec<Bytes>> {
        let hub = self.hub(repo);
        together(files.iter().map(|file| hub.blob(&file.blob))).await
    }

    async fn parent(&self, repo: &Repo, commit: &str) -> Result<Option<String>> {
        self.hub(repo).parent(commit).await
    }

    async fn ci(&self, repo: &Repo, target: &Target) -> Result<Vec<Run>> {
        runs::at(&self.hub(repo), &target.commit).await
    }

    async fn download(&self, repo: &Repo, artifact: &Artifact, most_bytes: u64) -> Result<Download> {
        self.hub(repo).download(artifact, most_bytes).await
    }

    async fn comments(&self, repo: &Repo, number: u64) -> Result<Vec<Comment>> {
        let hub = self.hub(repo);
        let (comments, us) = tokio::try_join!(hub.comments(number), self.us())?;
        let mut comments: Vec<_> = comments.into_iter().map(|it| it.read(|author| author.id == us.id)).collect();
        edits::recall(&hub, us, &mut comments).await?;
        Ok(comments)
    }

    async fn witness(&self, event: &[u8]) -> Result<()> {
        edits::record(&self.api, event).await
    }

    async fn access(&self, repo: &Repo, user: &User) -> Result<Access> {
        people::access(&self.hub(repo), user).await
    }

    async fn has_other_writer(&self, repo: &Repo, user: &User) -> Result<bool> {
        people::has_writer_besides(&self.hub(repo), [user.id, self.us().await?.id]).await
    }

    async fn in_team(&self, _repo: &Repo, team: &str, user: &User) -> Result<bool> {
        people::in_team(&self.api, team, user).await
    }

    async fn status(&self, repo: &Repo, target: &Target) -> Result<Option<Posted>> {
        let us = self.us().await?;
        self.hub(repo).status(&target.commit, |creator| creator.id == us.id).await
    }

    async fn put_comment(&self, repo: &Repo, number: u64, id: Option<u64>, body: &str) -> Result<Commented> {
        self.hub(repo).put_comment(number, id, body).await
    }

    async fn delete_comment(&self, repo: &Repo, _number: u64, id: u64) -> Result<()> {
        self.hub(repo).delete_comment(id).await
    }

    async fn put_status(&self, repo: &Repo, target: &Target, standing: Option<&Posted>, status: &Status) -> Result<()> {
        self.hub(repo).put_status(&target.commit, standing, status).await
    }

    async fn put_labels(&self, repo: &Repo, pull: &Pull, among: &[&str], wanted: &[&str]) -> Result<()> {
        let (add, remove) = pull.label_changes(among, wanted);
        if add.is_empty() && remove.is_empty() {
            return Ok(());
        }
        let hub = self.hub(repo);
        let known: Vec<model::Label> = hub.api.list(hub.get("labels")).await?;
        let id = |name: &str| known.iter().find(|label| label.name.eq_ignore_ascii_case(name)).map(|label| label.id);
        let mut added = Vec::new();
        for name in add {
            let create = Call::post(hub.at("labels"), json!({ "name": name, "color": "#ededed" }));
            added.push(match id(name) {
                Some(id) => id.into(),
                None => hub.api.read::<model::Label>(create).await?.id.into(),
            });
        }
        hub.relabel(pull.number, added, remove.into_iter().filter_map(id).map(|id| id.to_string()).collect()).await
    }
}
