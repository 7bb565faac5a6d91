//! Who else may write, and who is in a team.

use serde::Deserialize;
use serde_json::Value;

use super::Auth;
use crate::forge::http::{Call, escape, if_allowed};
use crate::forge::hub::{Hub, model};
use crate::forge::{Repo, Result, User, is_alone};

#[derive(Deserialize)]
struct Collaborator {
    #[serde(flatten)]
    account: model::Account,
    permissions: Option<model::Permissions>,
}

pub async fn has_other_writer(hub: &Hub, auth: &Auth, repo: &Repo, user: &User) -> Result<bool> {
    let listed = if_allowed(hub.api.list::<Collaborator>(hub.get("collaborators?permission=push")).await)?;
    let writers = listed.into_iter().flatten().filter(|one| one.permissions.as_ref().is_none_or(|can| can.push));
    let looks_alone = is_alone(user, auth.user().await?, writers.map(|writer| writer.account.into()));
    Ok(!looks_alone || hides_members(hub, auth, repo, user).await?)
}

/// To a caller that may not read an organisation's members, GitHub lists only the direct collaborators, and says
/// nothing of having left out the teams and the owners.
async fn hides_members(hub: &Hub, auth: &Auth, repo: &Repo, user: &User) -> Result<bool> {
    let repository = hub.api.find::<model::Repository>(Call::get(hub.path.clone())).await?;
    if repository.and_then(|repository| repository.owner?.r#type).as_deref() != Some("Organization") {
        return Ok(false);
    }
    let org = repo.0.split('/').next().unwrap_or_default();
    let call = Call::get(format!("/orgs/{}/memberships/{}", escape(org), escape(&user.login)));
    Ok(match hub.api.send(call).await?.status() {
        200 => false,
        // A workflow's token has no rights in the organisation, however it is told so.
        404 => matches!(auth, Auth::Token(_)) && auth.user().await?.is_none(),
        _ => true,
    })
}

pub async fn in_team(hub: &Hub, team: &str, user: &User) -> Result<bool> {
    let Some((org, slug)) = team.split_once('/') else { return Ok(false) };
    let path = format!("/orgs/{}/teams/{}/memberships/{}", escape(org), escape(slug), escape(&user.login));
    let membership: Option<Value> = hub.api.find(Call::get(path)).await?;
    Ok(membership.is_some_and(|membership| membership["state"] == "active"))
}
