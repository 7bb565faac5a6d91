//! What plangate needs on GitLab, and what it has.

use ::gitlab::api::projects::hooks::Hooks;
use async_trait::async_trait;
use http::Method;
use serde_json::Value;

use super::{GitLab, call};
use crate::forge::http::if_allowed;
use crate::forge::setup::SeenHook;
use crate::forge::{CHECK_NAME, Forge, Inspect, Kind, Repo, Required, Result, Setup};
use crate::gate::Access;

const EVENTS: [&str; 4] = ["merge_requests_events", "pipeline_events", "job_events", "note_events"];

pub fn advice(method: &Method, path: &str) -> String {
    let needed = "The token needs the `api` scope, and its user the Developer role in this project";
    if path.ends_with("/artifacts") {
        format!("{needed}; and the job's `artifacts:access` must admit that role.")
    } else if method == Method::POST && path.contains("/statuses/") {
        format!(
            "{needed}; on a protected branch, also the right to update it. Run a fork's pipeline in the target \
             project, and give no CI job the name `{CHECK_NAME}`."
        )
    } else {
        format!("{needed}.")
    }
}

fn seen(hook: Value) -> SeenHook {
    let is_paused = hook["alert_status"].as_str().is_some_and(|status| status != "executable");
    SeenHook {
        url: hook["url"].as_str().unwrap_or_default().into(),
        failing: is_paused.then(|| "GitLab has disabled it after failed deliveries".into()),
        missing_events: EVENTS.into_iter().filter(|event| hook[event] != true).map(Into::into).collect(),
    }
}

#[async_trait]
impl Inspect for GitLab {
    async fn inspect(&self, repo: &Repo) -> Result<Setup> {
        let (project, us) = tokio::try_join!(self.read_project(repo), self.us())?;
        let mut setup = Setup { account: us.login.clone(), ..Setup::of(project.default_branch.unwrap_or_default()) };
        if self.access(repo, us).await? < Access::Write {
            setup.missing_permissions.push("the Developer role".into());
        }
        let token = if_allowed(self.api.get::<Value>("/personal_access_tokens/self".into()).await)?.unwrap_or_default();
        if token["scopes"].as_array().is_some_and(|scopes| !scopes.contains(&"api".into())) {
            setup.missing_permissions.push("the `api` scope".into());
        }

        let hooks = if_allowed(self.api.list::<Value>(call(Hooks::builder().project(&repo.0).build())?).await)?;
        let hooks = hooks.map(|hooks| hooks.into_iter().map(seen).collect());
        (setup.hook, setup.missing_events) = SeenHook::ours(Kind::GitLab, hooks);

        setup.required = match project.only_allow_merge_if_pipeline_succeeds {
            Some(true) => Required::Yes,
            Some(false) => {
                Required::No { fix: "In Settings > Merge requests, turn on \"Pipelines must succeed\".".into() }
            }
            None => Required::Unknown,
        };
        if project.allow_merge_on_skipped_pipeline == Some(true) {
            setup.warnings.push(
                "Skipped pipelines are considered successful, so `[skip ci]` can merge before any verdict: turn that \
                 off in Settings > Merge requests."
                    .into(),
            );
        }
        Ok(setup)
    }
}
