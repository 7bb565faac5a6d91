//! GitLab's objects, with only the fields that are read.

use jiff::Timestamp;
use serde::Deserialize;

use crate::forge::http::or_default;
use crate::forge::{self, Listed, Target, User};
use crate::gate::Access;

const DEVELOPER: u64 = 30;
const MAINTAINER: u64 = 40;

#[derive(Clone, Deserialize)]
pub struct Account {
    pub id: u64,
    #[serde(default)]
    username: String,
    #[serde(default)]
    bot: bool,
}

impl From<Account> for User {
    fn from(account: Account) -> Self {
        // Lists do not flag bots, but GitLab names them: `project_7_bot_…`, `group_7_bot_…`, `service_account_…`.
        let is_bot = match account.username.split('_').collect::<Vec<_>>()[..] {
            ["project" | "group", id, word, ..] => id.parse::<u64>().is_ok() && word.starts_with("bot"),
            ["service", "account", _, ..] => true,
            _ => false,
        };
        Self { id: account.id, is_bot: is_bot || account.bot, login: account.username }
    }
}

#[derive(Deserialize)]
pub struct Member {
    access_level: u64,
    state: Option<String>,
    membership_state: Option<String>,
}

impl Member {
    pub fn is_active(&self) -> bool {
        self.state.iter().chain(&self.membership_state).all(|state| state == "active")
    }

    pub fn access(&self) -> Access {
        match self.access_level {
            MAINTAINER.. if self.is_active() => Access::Admin,
            DEVELOPER.. if self.is_active() => Access::Write,
            _ => Access::Read,
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Project {
    pub path_with_namespace: String,
    pub web_url: Option<String>,
    pub default_branch: Option<String>,
    pub only_allow_merge_if_pipeline_succeeds: Option<bool>,
    pub allow_merge_on_skipped_pipeline: Option<bool>,
}

#[derive(Deserialize)]
pub struct Commit {
    #[serde(default)]
    pub id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub parent_ids: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct Pipeline {
    pub id: u64,
    pub project_id: u64,
    pub sha: String,
    #[serde(default, deserialize_with = "or_default")]
    pub r#ref: String,
    pub source: Option<String>,
    pub status: Option<String>,
    created_at: Option<Timestamp>,
    web_url: Option<String>,
}

impl Pipeline {
    pub fn is_train(&self) -> bool {
        self.runs_on("/train")
    }

    pub fn is_merged_result(&self) -> bool {
        self.runs_on("/merge")
    }

    fn runs_on(&self, suffix: &str) -> bool {
        super::pull_of(&self.r#ref).is_some() && self.r#ref.ends_with(suffix)
    }

    pub fn deciding(self, pull: Option<u64>) -> forge::Pipeline {
        forge::Pipeline {
            id: self.id,
            project: self.project_id,
            is_train: self.is_train(),
            commit: self.sha,
            pull,
            created_at: self.created_at,
            url: self.web_url,
        }
    }
}

#[derive(Deserialize)]
pub struct MergeRequest {
    #[serde(default)]
    pub iid: u64,
    pub state: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub sha: String,
    author: Option<Account>,
    source_project_id: Option<u64>,
    #[serde(default)]
    target_project_id: Option<u64>,
    source_branch: Option<String>,
    target_branch: Option<String>,
    /// Empty while GitLab prepares the diff, and ending in `+` at its cap.
    changes_count: Option<String>,
    created_at: Option<Timestamp>,
    /// Where it is not told, the merge request may just have changed.
    updated_at: Option<Timestamp>,
    merge_commit_sha: Option<String>,
    squash_commit_sha: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    labels: Vec<String>,
    web_url: Option<String>,
    /// May be left over from an earlier push.
    pub head_pipeline: Option<Pipeline>,
}

impl MergeRequest {
    /// A fast-forward makes no commit of its own.
    pub fn ends_at(&self, commit: &str) -> bool {
        self.merge_commit_sha.as_ref().or(self.squash_commit_sha.as_ref()).unwrap_or(&self.sha) == commit
    }

    pub fn listed(self) -> Listed {
        Listed { number: self.iid, head: self.sha, updated_at: self.updated_at.unwrap_or_else(Timestamp::now) }
    }

    pub fn numbered(self, number: u64) -> forge::Pull {
        let pipeline = self.head_pipeline.map(|pipeline| pipeline.deciding(Some(number)));
        forge::Pull {
            number,
            open: matches!(self.state.as_deref(), Some("opened" | "locked")),
            author: self.author.map(Into::into),
            target: Target { commit: self.sha.clone(), pipeline },
            head: self.sha,
            head_branch: self.source_branch.unwrap_or_default(),
            base_branch: self.target_branch.unwrap_or_default(),
            from_fork: self.target_project_id.is_some_and(|target| Some(target) != self.source_project_id),
            changed_files: self.changes_count.and_then(|count| count.parse().ok()),
            created_at: self.created_at.unwrap_or_default(),
            updated_at: self.updated_at.unwrap_or_else(Timestamp::now),
            labels: self.labels,
            url: self.web_url.unwrap_or_default(),
        }
    }
}
