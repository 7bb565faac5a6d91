//! Access and teams.

use serde_json::Value;

use crate::forge::http::{Api, Call, escape, if_allowed};
use crate::forge::hub::{Hub, model::Account};
use crate::forge::{Result, User};
use crate::gate::Access;

/// Gitea's answer for a collaborator leaves out what a team grants.
pub async fn access(hub: &Hub, user: &User) -> Result<Access> {
    let direct = hub.access(user).await?;
    if direct > Access::Read {
        return Ok(direct);
    }
    // A person's repository has no teams, and refuses the question.
    let teams = if_allowed(hub.api.list::<Value>(hub.get("teams")).await)?.unwrap_or_default();
    for team in teams.iter().filter(|team| team["units_map"]["repo.code"] == "write") {
        if if_allowed(has_member(&hub.api, team, user).await)? == Some(true) {
            return Ok(Access::Write);
        }
    }
    Ok(Access::Read)
}

/// The assignees are the writers and the members of read-only teams, so this errs toward yes.
pub async fn has_writer_besides(hub: &Hub, ids: [u64; 2]) -> Result<bool> {
    let Some(assignees) = if_allowed(hub.api.list::<Account>(hub.get("assignees")).await)? else { return Ok(true) };
    Ok(assignees.into_iter().map(User::from).any(|user| !user.is_bot && !ids.contains(&user.id)))
}

pub async fn in_team(api: &Api, team: &str, user: &User) -> Result<bool> {
    let Some((org, name)) = team.split_once('/') else { return Ok(false) };
    let teams = api.find_list::<Value>(Call::get(format!("/orgs/{}/teams", escape(org)))).await?.unwrap_or_default();
    match teams.iter().find(|team| team["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name))) {
        Some(team) => has_member(api, team, user).await,
        None => Ok(false),
    }
}

async fn has_member(api: &Api, team: &Value, user: &User) -> Result<bool> {
    let (team, login) = (team["id"].as_u64().unwrap_or_default(), escape(&user.login));
    Ok(api.find::<Account>(Call::get(format!("/teams/{team}/members/{login}"))).await?.is_some())
}
