//! The objects that GitHub and Gitea share, with only the fields that are read.

use jiff::Timestamp;
use serde::Deserialize;

use crate::discover::ci::{self, State};
use crate::forge::http::or_default;
use crate::forge::{self, Listed, Target, User};

#[derive(Clone, Deserialize)]
pub struct Account {
    /// Negative for Gitea's own accounts.
    pub id: i64,
    #[serde(default)]
    pub login: String,
    r#type: Option<String>,
}

impl From<Account> for User {
    fn from(account: Account) -> Self {
        let is_bot = account.r#type.as_deref() == Some("Bot") || account.login.ends_with("[bot]") || account.id < 0;
        Self { id: account.id.cast_unsigned(), login: account.login, is_bot }
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
pub struct Id {
    pub id: u64,
}

#[derive(Deserialize)]
pub struct Sha {
    pub sha: String,
}

#[derive(Deserialize)]
pub struct Commit {
    #[serde(default)]
    pub sha: String,
    #[serde(default, deserialize_with = "or_default")]
    pub parents: Vec<Sha>,
}

impl Commit {
    pub fn first_parent(self) -> Option<String> {
        self.parents.into_iter().next().map(|parent| parent.sha)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Branch {
    pub sha: String,
    pub r#ref: Option<String>,
    pub repo: Option<Id>,
}

#[derive(Deserialize)]
pub struct Label {
    #[serde(default)]
    pub id: u64,
    pub name: String,
}

#[derive(Deserialize)]
pub struct Pull {
    #[serde(default)]
    pub number: u64,
    state: Option<String>,
    user: Option<Account>,
    head: Branch,
    #[serde(default)]
    pub base: Branch,
    changed_files: Option<usize>,
    created_at: Option<Timestamp>,
    /// Where it is not told, the pull request may just have changed.
    updated_at: Option<Timestamp>,
    pub merged_at: Option<Timestamp>,
    pub merge_commit_sha: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    labels: Vec<Label>,
    html_url: Option<String>,
}

impl Pull {
    pub fn listed(self) -> Listed {
        Listed { number: self.number, head: self.head.sha, updated_at: self.updated_at.unwrap_or_else(Timestamp::now) }
    }

    pub fn numbered(self, number: u64) -> forge::Pull {
        forge::Pull {
            number,
            open: self.state.as_deref() == Some("open"),
            author: self.user.map(Into::into),
            from_fork: self.head.repo.is_none() || self.base.repo.is_some_and(|base| Some(base) != self.head.repo),
            target: Target { commit: self.head.sha.clone(), pipeline: None },
            head: self.head.sha,
            head_branch: self.head.r#ref.unwrap_or_default(),
            base_branch: self.base.r#ref.unwrap_or_default(),
            changed_files: self.changed_files,
            created_at: self.created_at.unwrap_or_default(),
            updated_at: self.updated_at.unwrap_or_else(Timestamp::now),
            labels: self.labels.into_iter().map(|label| label.name).collect(),
            url: self.html_url.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default)]
    pub node_id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    user: Option<Account>,
    pub performed_via_github_app: Option<Id>,
    pub created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    pub html_url: Option<String>,
}

impl Comment {
    /// `edited` misses an edit in the second of the comment's creation.
    pub fn read(self, is_ours: impl FnOnce(&User) -> bool) -> forge::Comment {
        let author = self.user.map(User::from);
        forge::Comment {
            id: self.id,
            ours: author.as_ref().is_some_and(is_ours),
            author,
            body: self.body,
            edited: self.created_at != self.updated_at,
            url: self.html_url,
        }
    }
}

#[derive(Deserialize)]
pub struct Progress {
    status: Option<String>,
    conclusion: Option<String>,
}

impl Progress {
    pub fn state(&self) -> State {
        match (self.status.as_deref(), self.conclusion.as_deref()) {
            (Some("completed") | None, Some("success" | "neutral")) => State::Succeeded,
            (Some("completed") | None, Some("skipped")) => State::Skipped,
            (Some("completed") | None, Some("cancelled" | "stale")) => State::Cancelled,
            (Some("completed") | None, Some("action_required")) => State::AwaitingPerson,
            (Some("completed"), _) => State::Failed,
            (Some("waiting" | "action_required"), _) => State::AwaitingPerson,
            _ => State::Running,
        }
    }
}

#[derive(Deserialize)]
pub struct Job {
    id: Option<u64>,
    name: String,
    #[serde(flatten)]
    progress: Progress,
    started_at: Option<Timestamp>,
}

impl Job {
    /// Its place in the run tells it from the others where no id does.
    pub fn read(self, place: u64) -> ci::Job {
        let (id, started_at) = (self.id.unwrap_or(place), self.started_at.filter(is_set));
        ci::Job { id, name: self.name, state: self.progress.state(), started_at }
    }
}

/// Gitea writes an unset time as the year 1 or 1970.
pub fn is_set(time: &Timestamp) -> bool {
    time.as_second() > 0
}

#[derive(Deserialize)]
pub struct Artifact {
    id: u64,
    name: String,
    #[serde(default)]
    size_in_bytes: u64,
    #[serde(default)]
    expired: bool,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
}

impl Artifact {
    pub fn uploaded(self, at: Option<Timestamp>) -> ci::Artifact {
        let (id, uploaded_at) = (self.id.to_string(), at.unwrap_or_default());
        ci::Artifact { id, name: self.name, uploaded_at, size: self.size_in_bytes, expired: self.expired }
    }
}

#[derive(Deserialize)]
pub struct CommitStatus {
    #[serde(default)]
    pub id: u64,
    pub context: String,
    /// Gitea's name for it is `status`.
    #[serde(alias = "status")]
    pub state: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    pub target_url: Option<String>,
    pub creator: Option<Account>,
    pub created_at: Option<Timestamp>,
}

#[derive(Deserialize)]
pub struct Repository {
    #[serde(default)]
    pub default_branch: String,
    pub owner: Option<Owner>,
    pub permissions: Option<Permissions>,
}

#[derive(Deserialize)]
pub struct Owner {
    pub r#type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub admin: bool,
    pub push: bool,
}
