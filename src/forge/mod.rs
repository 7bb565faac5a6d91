//! What plangate asks of GitHub, GitLab and Gitea. Adapters translate, and decide nothing.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;

use crate::discover::ci::{Artifact, Run};
use crate::gate::{Access, Verdict};
use crate::source::{BlobId, Tree};

/// The name of the check or status.
pub const CHECK_NAME: &str = "plangate";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    GitHub,
    GitLab,
    Gitea,
}

/// `owner/name`, or a GitLab project's full path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Repo(pub String);

/// What a webhook says to look at.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Key {
    pub forge: Kind,
    pub repo: Repo,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Pull(u64),
    /// Fork runs and GitLab jobs name no pull request.
    Commit(String),
    Group(Group),
}

/// A merge queue's entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Group {
    pub commit: String,
    pub base_commit: String,
    pub base_branch: String,
    pub reference: String,
}

/// Absence is a value, never an error. No message holds a token, a signed URL or a file's content.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Passing trouble. `after` is the wait that a rate limit asks for.
    #[error("{what}")]
    Retry { what: String, after: Option<Duration> },
    /// Lasting trouble, until someone applies the fix.
    #[error("{what}. {fix}")]
    Denied { what: String, fix: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub id: u64,
    pub login: String,
    pub is_bot: bool,
}

/// A pull request as lists give it.
#[derive(Clone, Debug)]
pub struct Listed {
    pub number: u64,
    pub head: String,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub number: u64,
    pub open: bool,
    pub author: Option<User>,
    pub head: String,
    pub head_branch: String,
    pub base_branch: String,
    pub from_fork: bool,
    /// None where the forge does not know, or stopped counting.
    pub changed_files: Option<usize>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// Where its verdict goes, and whose CI counts.
    pub target: Target,
    pub url: String,
}

/// A commit, and on GitLab the head pipeline that a status is pinned to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub commit: String,
    /// None on GitLab while the head commit has no pipeline.
    pub pipeline: Option<Pipeline>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pipeline {
    pub id: u64,
    pub project: u64,
    /// A merge commit, for merged results and trains.
    pub commit: String,
    pub is_train: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Pulls<'a> {
    Open,
    /// Open ones whose head, or head pipeline, is at this commit.
    AtHead(&'a str),
    /// Those merged as this commit, or as any commit after `since` up to it.
    Merged {
        commit: &'a str,
        since: Option<&'a str>,
    },
    /// The entry's own pull request, then those queued ahead of it.
    InGroup(&'a Group),
    /// Those ahead of this one in its merge train.
    AheadInTrain(&'a Pull),
}

#[derive(Clone, Debug, Default)]
pub struct Changed {
    /// Old and new paths alike.
    pub paths: Vec<String>,
    /// False past the forge's cap.
    pub complete: bool,
}

/// A branch or commit, and those of its files that are code or the policy.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub files: Tree,
    /// The web address under which its paths are found, ending in `/`.
    pub files_url: String,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: Option<User>,
    pub body: String,
    /// Written by the account that plangate runs as.
    pub ours: bool,
    /// Exact for a comment that holds a command.
    pub edited: bool,
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub verdict: Verdict,
    pub headline: String,
    /// The longer report, shown where the forge has room for one.
    pub report: Option<String>,
    pub url: Option<String>,
}

/// The status that stands on a commit.
#[derive(Clone, Debug)]
pub struct Posted {
    pub id: u64,
    pub status: Status,
    /// False if someone else posted it under our name.
    pub ours: bool,
    pub posted_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub enum Download {
    Bytes(Bytes),
    /// Expired or deleted.
    Gone,
    TooLarge,
}

#[derive(Clone, Debug)]
pub enum Commented {
    Stored {
        url: Option<String>,
    },
    /// Too long for this forge.
    Refused,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub comment_bytes: usize,
    /// None where a status has no room for a report.
    pub report_bytes: Option<usize>,
}

/// Reads facts, and writes a comment, a status and labels.
#[async_trait]
pub trait Forge: Send + Sync {
    fn kind(&self) -> Kind;
    fn limits(&self) -> Limits;

    async fn pull(&self, repo: &Repo, number: u64) -> Result<Option<Pull>>;
    async fn pulls(&self, repo: &Repo, which: Pulls<'_>) -> Result<Vec<Listed>>;
    async fn changed(&self, repo: &Repo, pull: &Pull) -> Result<Changed>;
    /// When the pull request's base branch was last changed.
    async fn retargeted_at(&self, repo: &Repo, pull: &Pull) -> Result<Option<Timestamp>>;
    /// Whole, however large the repository.
    async fn tree(&self, repo: &Repo, reference: &str) -> Result<Snapshot>;
    async fn blob(&self, repo: &Repo, id: &BlobId) -> Result<Bytes>;
    /// The first parent.
    async fn parent(&self, repo: &Repo, commit: &str) -> Result<Option<String>>;
    /// Every run, job and artifact, unfiltered.
    async fn ci(&self, repo: &Repo, target: &Target) -> Result<Vec<Run>>;
    async fn download(&self, repo: &Repo, artifact: &Artifact, most_bytes: u64) -> Result<Download>;
    /// Oldest first.
    async fn comments(&self, repo: &Repo, number: u64) -> Result<Vec<Comment>>;
    async fn access(&self, repo: &Repo, user: &User) -> Result<Access>;
    /// Whether a person other than this one, and other than plangate's account, has write access.
    async fn has_other_writer(&self, repo: &Repo, user: &User) -> Result<bool>;
    async fn in_team(&self, repo: &Repo, team: &str, user: &User) -> Result<bool>;
    async fn status(&self, repo: &Repo, target: &Target) -> Result<Option<Posted>>;

    /// Edits the comment `id`, or creates one. Never resent on failure, which could double it.
    async fn put_comment(&self, repo: &Repo, number: u64, id: Option<u64>, body: &str) -> Result<Commented>;
    async fn delete_comment(&self, repo: &Repo, number: u64, id: u64) -> Result<()>;
    /// Takes the forge from the status that stands to this one, by whatever steps it demands.
    async fn put_status(&self, repo: &Repo, target: &Target, standing: Option<&Posted>, status: &Status) -> Result<()>;
    /// Of the labels `among`, leaves exactly `wanted` on the pull request.
    async fn put_labels(&self, repo: &Repo, number: u64, among: &[&str], wanted: &[&str]) -> Result<()>;
}
