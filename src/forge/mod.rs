//! What plangate asks of GitHub, GitLab and Gitea. Adapters translate, and decide nothing.

mod files;
mod gitea;
pub mod github;
mod gitlab;
mod history;
mod http;
mod hub;
mod retargets;
pub mod settings;
mod setup;
mod webhook;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use secrecy::SecretString;

use crate::discover::ci::{Artifact, Run};
use crate::gate::{Access, Command, Verdict, commands};
use crate::source::{Tree, Wanted};
pub use files::is_ci_file;
pub use settings::{Credential, Env, Settings, SettingsError};
pub use setup::{Hook, Inspect, Required, Setup};
pub use webhook::{Received, Webhook, subjects_of};

/// The name of the check or status.
pub const CHECK_NAME: &str = "plangate";
const LATEST_PULLS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    GitHub,
    GitLab,
    Gitea,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::GitHub, Self::GitLab, Self::Gitea];

    /// As routes and metrics spell it.
    pub fn slug(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
            Self::Gitea => "gitea",
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// `owner/name`. On GitLab, the project's id, which every event gives, or its full path.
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

impl Error {
    fn retry(what: impl Into<String>) -> Self {
        Self::Retry { what: what.into(), after: None }
    }

    fn denied(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Denied { what: what.into(), fix: fix.into() }
    }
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
    pub labels: Vec<String>,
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
    /// The merge request whose head pipeline it is.
    pub pull: Option<u64>,
    pub created_at: Option<Timestamp>,
    pub url: Option<String>,
}

/// The GitLab job that a job token belongs to.
#[derive(Clone, Debug)]
pub struct CallingJob {
    pub repo: Repo,
    /// The top-level pipeline, even for a job in a child.
    pub target: Target,
    /// The open merge requests that the pipeline decides. With none, no verdict would ever end a hold.
    pub pulls: Vec<u64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Pulls<'a> {
    Open,
    /// The newest few, open or not, newest first.
    Latest,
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

/// A branch or commit, and those of its files that are code, the policy or CI's definition.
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

impl Status {
    /// As a commit status stores it: no report, and a headline of at most `most_bytes`.
    fn brief(&self, most_bytes: usize) -> Self {
        // GitHub refuses characters of four bytes.
        let mut headline: String = self.headline.chars().filter(|c| c.len_utf8() < 4).collect();
        if headline.len() > most_bytes {
            headline.truncate(headline.floor_char_boundary(most_bytes - '…'.len_utf8()));
            headline.push('…');
        }
        let url = self.url.clone().filter(|url| !url.is_empty());
        Self { verdict: self.verdict, headline: headline.trim().to_owned(), report: None, url }
    }

    /// Whether posting it would change nothing. Forges limit how many statuses a commit may have.
    fn stands_as(&self, standing: Option<&Posted>) -> bool {
        standing.is_some_and(|Posted { status, ours, .. }| {
            *ours && (status.verdict, &status.headline, &status.report) == (self.verdict, &self.headline, &self.report)
        })
    }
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

/// Requests to the forge since the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub calls: u64,
    /// Those that got no answer, a server error or a rate limit.
    pub failures: u64,
    /// The quota left, as of the last answer that told it.
    pub remaining: Option<u64>,
}

/// Sends no request. Call it inside a Tokio runtime.
pub fn connect(settings: &Settings) -> Result<Arc<dyn Forge>, SettingsError> {
    Ok(match settings.kind {
        Kind::GitHub => Arc::new(github::GitHub::new(settings)?),
        Kind::GitLab => Arc::new(gitlab::GitLab::new(settings)?),
        Kind::Gitea => Arc::new(gitea::Gitea::new(settings)?),
    })
}

/// Reads facts, and writes a comment, a status and labels.
#[async_trait]
pub trait Forge: Inspect + Send + Sync {
    fn kind(&self) -> Kind;
    fn limits(&self) -> Limits;
    fn usage(&self) -> Usage;

    /// The repositories that a GitHub App is installed on. A token's are learnt from webhooks.
    async fn repos(&self) -> Result<Vec<Repo>> {
        Ok(Vec::new())
    }
    /// None unless this is the token of a running GitLab job.
    async fn calling_job(&self, _token: &SecretString) -> Result<Option<CallingJob>> {
        Ok(None)
    }

    async fn pull(&self, repo: &Repo, number: u64) -> Result<Option<Pull>>;
    async fn pulls(&self, repo: &Repo, which: Pulls<'_>) -> Result<Vec<Listed>>;
    async fn changed(&self, repo: &Repo, pull: &Pull) -> Result<Changed>;
    /// When the pull request's base branch was last changed.
    async fn retargeted_at(&self, repo: &Repo, pull: &Pull) -> Result<Option<Timestamp>>;
    /// Whole, however large the repository.
    async fn tree(&self, repo: &Repo, reference: &str) -> Result<Snapshot>;
    /// In the order asked. Many files cost one call where the forge allows it.
    async fn blobs(&self, repo: &Repo, files: &[Wanted]) -> Result<Vec<Bytes>>;
    /// The first parent.
    async fn parent(&self, repo: &Repo, commit: &str) -> Result<Option<String>>;
    /// Every run, with the jobs and artifacts of those that a pull request, a push or a merge group started.
    async fn ci(&self, repo: &Repo, target: &Target) -> Result<Vec<Run>>;
    async fn download(&self, repo: &Repo, artifact: &Artifact, most_bytes: u64) -> Result<Download>;
    /// Oldest first.
    async fn comments(&self, repo: &Repo, number: u64) -> Result<Vec<Comment>>;
    /// The id and text of each of [`Self::comments`], without the calls that tell more.
    async fn comment_texts(&self, repo: &Repo, number: u64) -> Result<Vec<(u64, String)>> {
        Ok(self.comments(repo, number).await?.into_iter().map(|comment| (comment.id, comment.body)).collect())
    }
    async fn access(&self, repo: &Repo, user: &User) -> Result<Access>;
    /// False only if the forge shows that no other person, plangate's account aside, has write access.
    async fn has_other_writer(&self, repo: &Repo, user: &User) -> Result<bool>;
    async fn in_team(&self, repo: &Repo, team: &str, user: &User) -> Result<bool>;
    async fn status(&self, repo: &Repo, target: &Target) -> Result<Option<Posted>>;

    /// Records what perhaps only this genuine event tells, before the look that it calls for.
    async fn witness(&self, _event: &[u8]) -> Result<()> {
        Ok(())
    }
    /// Edits the comment `id`, or creates one. Never resent on failure, which could double it.
    async fn put_comment(&self, repo: &Repo, number: u64, id: Option<u64>, body: &str) -> Result<Commented>;
    async fn delete_comment(&self, repo: &Repo, number: u64, id: u64) -> Result<()>;
    /// Takes the forge from the status that stands to this one, by whatever steps it demands: none, if it says the same.
    async fn put_status(&self, repo: &Repo, target: &Target, standing: Option<&Posted>, status: &Status) -> Result<()>;
    /// Of the labels `among`, leaves exactly `wanted` on the pull request.
    async fn put_labels(&self, repo: &Repo, pull: &Pull, among: &[&str], wanted: &[&str]) -> Result<()>;
}

impl Pull {
    /// The labels to add and to remove so that, of those `among`, exactly `wanted` are left.
    fn label_changes<'a>(&self, among: &[&'a str], wanted: &[&'a str]) -> (Vec<&'a str>, Vec<&'a str>) {
        let has = |label: &str| self.labels.iter().any(|present| present.eq_ignore_ascii_case(label));
        let add = wanted.iter().copied().filter(|label| !has(label)).collect();
        let remove = among.iter().copied().filter(|label| has(label) && !wanted.contains(label)).collect();
        (add, remove)
    }

    pub fn listed(&self) -> Listed {
        Listed { number: self.number, head: self.head.clone(), updated_at: self.updated_at }
    }
}

/// Whether a list of all the writers proves this one alone. A list that lacks even this one is not of them all.
fn is_alone(user: &User, us: Option<&User>, writers: impl Iterator<Item = User>) -> bool {
    let is_other = |writer: &User| !writer.is_bot && us.is_none_or(|us| us.id != writer.id);
    let (own, rest): (Vec<_>, Vec<_>) = writers.partition(|writer| writer.id == user.id);
    !own.is_empty() && !rest.iter().any(is_other)
}

fn has_command(body: &str) -> bool {
    // plangate's own report shows the line to paste, as code.
    let is_report = body.starts_with(crate::report::MARKER);
    commands(body).iter().any(|command| !(is_report && *command == Command::InCode))
}
