//! How plangate is installed on a repository, for `plangate doctor`.

use async_trait::async_trait;

use super::{Kind, Repo, Result};

#[async_trait]
pub trait Inspect {
    /// Reads only. An error means that plangate cannot see the repository at all.
    async fn inspect(&self, repo: &Repo) -> Result<Setup>;
}

#[derive(Clone, Debug)]
pub struct Setup {
    /// Whom plangate acts as.
    pub account: String,
    /// In the forge's own words: `checks: write`, `the Developer role`.
    pub missing_permissions: Vec<String>,
    /// None where the webhook cannot be seen.
    pub missing_events: Option<Vec<String>>,
    pub hook: Hook,
    pub default_branch: String,
    pub required: Required,
    /// Whole sentences, about settings that weaken the gate.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hook {
    /// Reading webhooks takes more access than plangate has.
    Unknown,
    Absent,
    Found {
        /// Without its query and login, which may be secret.
        url: String,
        /// Why deliveries do not arrive.
        failing: Option<String>,
    },
}

/// Whether a failing check stops a merge into the default branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Required {
    Yes,
    No { fix: String },
    Unknown,
}

/// One of a repository's webhooks.
pub(super) struct SeenHook {
    pub url: String,
    pub failing: Option<String>,
    pub missing_events: Vec<String>,
}

impl SeenHook {
    /// Of a repository's webhooks, if they can be seen, the one that calls plangate and the events that it lacks.
    pub fn ours(forge: Kind, hooks: Option<Vec<Self>>) -> (Hook, Option<Vec<String>>) {
        let Some(hooks) = hooks else { return (Hook::Unknown, None) };
        let route = format!("/webhooks/{}", forge.slug());
        let ours = hooks.into_iter().filter(|hook| hook.url.contains(&route));
        ours.min_by_key(|hook| hook.failing.is_some())
            .map_or((Hook::Absent, None), |hook| (Hook::found(&hook.url, hook.failing), Some(hook.missing_events)))
    }
}

impl Hook {
    pub(super) fn found(url: &str, failing: Option<String>) -> Self {
        let url = url::Url::parse(url).map(|url| format!("{}{}", url.origin().ascii_serialization(), url.path()));
        Self::Found { url: url.unwrap_or_default(), failing }
    }
}

/// Those of `needed` that a GitHub or Gitea webhook does not subscribe to.
pub(super) fn lacking(needed: &[&str], subscribed: &[String]) -> Vec<String> {
    let has = |event: &str| subscribed.iter().any(|name| name == event || name == "*");
    needed.iter().filter(|event| !has(event)).map(|event| (*event).to_owned()).collect()
}

impl Setup {
    /// Before anything else is known.
    pub(super) fn of(default_branch: String) -> Self {
        Self {
            account: String::new(),
            missing_permissions: Vec::new(),
            missing_events: None,
            hook: Hook::Unknown,
            default_branch,
            required: Required::Unknown,
            warnings: Vec::new(),
        }
    }
}
