//! What plangate needs on Gitea, and what it has.

use async_trait::async_trait;
use http::Method;
use serde::Deserialize;

use super::Gitea;
use crate::forge::http::{escape_path, if_allowed, or_default};
use crate::forge::setup::SeenHook;
use crate::forge::{CHECK_NAME, Inspect, Kind, Repo, Required, Result, Setup};
use crate::policy::Pattern;

/// As Gitea reports them.
const EVENTS: [&str; 4] = ["pull_request", "pull_request_sync", "pull_request_comment", "workflow_run"];

pub fn advice(_method: &Method, path: &str) -> String {
    if path.starts_with("/teams/") || path.starts_with("/orgs/") {
        "Add plangate's account to that team, and give its token the scope `read:organization`.".into()
    } else {
        "Make plangate's account an administrator of the repository, and give its token the scopes \
         `write:repository`, `write:issue` and `read:user`."
            .into()
    }
}

#[derive(Deserialize)]
struct Branch {
    enable_status_check: bool,
    #[serde(default, deserialize_with = "or_default")]
    status_check_contexts: Vec<String>,
}

#[async_trait]
impl Inspect for Gitea {
    async fn inspect(&self, repo: &Repo) -> Result<Setup> {
        let hub = self.hub(repo);
        let (repository, us, hooks) = tokio::try_join!(hub.repository(), self.us(), hub.hooks(&EVENTS))?;
        let mut setup = Setup { account: us.login.clone(), ..Setup::of(repository.default_branch) };
        // Only an administrator may ask what access someone else has.
        if repository.permissions.is_some_and(|can| !can.admin) {
            setup.missing_permissions.push("admin".into());
        }
        (setup.hook, setup.missing_events) = SeenHook::ours(Kind::Gitea, hooks);

        let branch = hub.get(format!("branches/{}", escape_path(&setup.default_branch)));
        let is_ours = |context: &String| Pattern(context.clone()).matches(CHECK_NAME);
        setup.required = match if_allowed(hub.api.read::<Branch>(branch).await)? {
            None => Required::Unknown,
            Some(branch) if branch.enable_status_check && branch.status_check_contexts.iter().any(is_ours) => {
                Required::Yes
            }
            Some(_) => Required::No {
                fix: format!(
                    "In Settings > Branches, protect {} and require the status check `{CHECK_NAME}`.",
                    setup.default_branch
                ),
            },
        };
        Ok(setup)
    }
}
