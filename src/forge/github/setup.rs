//! What plangate needs on GitHub, and what it has.

use async_trait::async_trait;
use http::Method;
use serde_json::Value;

use super::auth::App;
use super::{Auth, GitHub};
use crate::forge::http::{Api, escape_path, if_allowed};
use crate::forge::hub::{Hub, failed_delivery};
use crate::forge::setup::{SeenHook, lacking};
use crate::forge::{CHECK_NAME, Hook, Inspect, Kind, Repo, Required, Result, Setup};

/// Without `issues: read` an App cannot subscribe to comments.
pub const PERMISSIONS: [(&str, &str); 6] = [
    ("actions", "read"),
    ("checks", "write"),
    ("contents", "read"),
    ("issues", "read"),
    ("metadata", "read"),
    ("pull_requests", "write"),
];
pub const OPTIONAL_PERMISSIONS: [(&str, &str); 2] = [("members", "read"), ("merge_queues", "read")];
pub const EVENTS: [&str; 3] = ["pull_request", "workflow_run", "issue_comment"];

pub fn advice(method: &Method, path: &str) -> String {
    let writes = method != Method::GET;
    let permission = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["orgs", ..] => {
            return "Give the App `members: read`, or the token `read:org`. A workflow's own token cannot read teams: \
                    list users in `acknowledge.by` instead."
                .into();
        }
        ["repos", _, _, "actions", ..] => "actions: read",
        ["repos", _, _, "check-runs", ..] | ["repos", _, _, "commits", _, "check-runs"] => "checks: write",
        ["repos", _, _, "statuses", ..] | ["repos", _, _, "commits", _, "status"] => "statuses: write",
        ["repos", _, _, "issues", ..] if writes => "pull-requests: write",
        ["repos", _, _, "git" | "compare", ..] => "contents: read",
        ["repos", _, _] | ["repos", _, _, "collaborators", ..] => "metadata: read",
        _ => "pull-requests: read",
    };
    format!("Give the App, the token or the workflow the permission `{permission}`.")
}

/// Null where plangate may not look.
async fn look(api: &Api, path: String) -> Result<Value> {
    if_allowed(api.get(path).await).map(Option::unwrap_or_default)
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[async_trait]
impl Inspect for GitHub {
    async fn inspect(&self, repo: &Repo) -> Result<Setup> {
        let hub = self.hub(repo).await?;
        let repository = hub.repository().await?;
        let mut setup = Setup::of(repository.default_branch);
        match &self.auth {
            Auth::App(app) => read_app(app, repo, &mut setup).await?,
            Auth::Token(_) => {
                let user = self.auth.user().await?;
                setup.account = user.map_or("an installation's token", |user| &user.login).into();
                (setup.hook, setup.missing_events) = SeenHook::ours(Kind::GitHub, hub.hooks(&EVENTS).await?);
                if user.is_some() && repository.permissions.is_some_and(|can| !can.push) {
                    setup.missing_permissions.push("write access".into());
                }
                // A token does not list its permissions, but a read shows one.
                let probes = [("actions/runs", "actions"), ("commits", "contents"), ("pulls", "pull_requests")];
                for (list, permission) in probes {
                    if hub.api.send(hub.get(format!("{list}?per_page=1"))).await?.status() == 403 {
                        setup.missing_permissions.push(format!("{permission}: read"));
                    }
                }
            }
        }
        read_rules(&hub, &self.auth, &mut setup).await?;
        Ok(setup)
    }
}

async fn read_app(app: &App, repo: &Repo, setup: &mut Setup) -> Result<()> {
    let api = app.api();
    let (own, installation, hook, deliveries) = tokio::try_join!(
        api.get::<Value>("/app".into()),
        app.installation::<Value>(repo),
        look(&api, "/app/hook/config".into()),
        look(&api, "/app/hook/deliveries?per_page=1".into()),
    )?;
    setup.account = own["slug"].as_str().unwrap_or_default().into();
    // What the App asks for counts only once the installation has accepted it.
    let granted = if installation["permissions"].is_object() { &installation } else { &own };
    let has = |name: &str, level: &str| ["write", level].iter().any(|level| granted["permissions"][name] == *level);
    let missing = PERMISSIONS.iter().filter(|(name, level)| !has(name, level));
    setup.missing_permissions = missing.map(|(name, level)| format!("{name}: {level}")).collect();
    let events: Option<Vec<String>> = serde_json::from_value(granted["events"].clone()).ok();
    setup.missing_events = events.map(|events| lacking(&EVENTS, &events));
    setup.hook = match hook["url"].as_str() {
        None => Hook::Unknown,
        Some("") => Hook::Absent,
        Some(url) => Hook::found(url, deliveries[0]["status_code"].as_u64().and_then(failed_delivery)),
    };
    Ok(())
}

/// Rulesets and branch protection can each require the check.
async fn read_rules(hub: &Hub, auth: &Auth, setup: &mut Setup) -> Result<()> {
    let name = escape_path(&setup.default_branch);
    let (rules, branch) = tokio::try_join!(
        look(&hub.api, hub.at(format!("rules/branches/{name}?per_page=100"))),
        look(&hub.api, hub.at(format!("branches/{name}"))),
    )?;
    let protection = &branch["protection"]["required_status_checks"];
    let by_rules = each(&rules).flat_map(|rule| each(&rule["parameters"]["required_status_checks"]));
    let checks = by_rules.chain(each(&protection["checks"])).filter(|check| check["context"] == CHECK_NAME);
    let mut sources: Vec<_> =
        checks.map(|check| check["integration_id"].as_u64().or(check["app_id"].as_u64())).collect();
    sources.extend(each(&protection["contexts"]).filter(|context| *context == CHECK_NAME).map(|_| None));

    setup.required = match sources[..] {
        [] if rules.is_null() && branch.is_null() => Required::Unknown,
        [] => Required::No {
            fix: format!(
                "In Settings > Rules, add a ruleset for {} that requires the status check `{CHECK_NAME}`.",
                setup.default_branch
            ),
        },
        _ => Required::Yes,
    };
    if let Auth::App(app) = auth {
        if sources.iter().flatten().any(|source| *source != app.id) {
            setup
                .warnings
                .push("The required check is expected from another App, so merges would wait for ever.".into());
        } else if !sources.is_empty() && sources.iter().all(Option::is_none) {
            setup.warnings.push(
                "The required check accepts any source, so any writer can post a pass: choose the App as its source."
                    .into(),
            );
        }
    }
    Ok(())
}
