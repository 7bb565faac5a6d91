//! Which repository to examine, and with which credentials.

use std::path::Path;

use anyhow::{Context, bail};
use itertools::Itertools;
use url::Url;

use super::Args;
use crate::cli::init::remote::Remote;
use crate::forge::settings::web_url;
use crate::forge::{Kind, Repo, Settings};
use crate::phrase::Visible;
use crate::server::Credentials;

pub struct Target {
    pub settings: Settings,
    pub repo: Repo,
}

impl Target {
    pub fn choose(args: &Args) -> anyhow::Result<Self> {
        let remote = match &args.repo {
            Some(address) => Remote::parse(address),
            None => Remote::of(Path::new(".")),
        };
        let settings = choose_settings(args.forge.map(Kind::from), remote.as_ref())?;
        // A forge that is served under a path has that path in its clone addresses too.
        let home = Url::parse(&web_url(settings.kind, &settings.url))?;
        let prefix = format!("{}/", home.path().trim_matches('/'));
        if let Some(remote) = &remote {
            ensure_same_forge(&home, remote, settings.kind)?;
        }
        let path = match &remote {
            Some(remote) => remote.path.strip_prefix(&prefix).unwrap_or(&remote.path),
            None => args
                .repo
                .as_deref()
                .context("there is no remote `origin` here: name the repository, as in `plangate doctor acme/infra`")?,
        };
        let is_path = path.contains('/') && path.split('/').all(|part| !matches!(part, "" | "." | ".."));
        if !is_path && path.parse::<u64>().is_err() {
            bail!("`{}` is not a repository: give its whole path, as in `acme/infra`", Visible(path));
        }
        Ok(Self { repo: Repo(path.into()), settings })
    }
}

/// With no address set, the token of a forge of one's own would be sent to the public one.
fn ensure_same_forge(home: &Url, remote: &Remote, kind: Kind) -> anyhow::Result<()> {
    if let Some(public @ ("github.com" | "gitlab.com")) = home.host_str()
        && !remote.may_be(public)
    {
        bail!(
            "the repository is on `{}`, but the settings are for {public}: set {}. If it is on {public}, name it by its path",
            Visible(&remote.host),
            kind.url_variable()
        );
    }
    Ok(())
}

fn choose_settings(chosen: Option<Kind>, remote: Option<&Remote>) -> anyhow::Result<Settings> {
    let process = |name: &str| std::env::var(name).ok();
    let saved = Credentials::load(&process)?;
    let env = |name: &str| process(name).or_else(|| saved.get(name));
    let mut configured = Vec::new();
    for kind in chosen.map_or(Kind::ALL.to_vec(), |kind| vec![kind]) {
        configured.extend(Settings::read(kind, &env)?);
    }
    if let Some(remote) = remote.filter(|_| configured.len() > 1) {
        let at_host = configured.iter().find(|settings| settings.url.host_str() == Some(&remote.host));
        if let Some(kind) = at_host.map(|settings| settings.kind).or(remote.forge()) {
            configured.retain(|settings| settings.kind == kind);
        }
    }
    match configured.into_iter().at_most_one() {
        Ok(Some(settings)) => Ok(settings),
        Ok(None) => bail!(
            "no credentials for the forge: set {}",
            match chosen.or(remote.and_then(Remote::forge)) {
                Some(Kind::GitHub) =>
                    "PLANGATE_GITHUB_TOKEN, or PLANGATE_GITHUB_APP_ID and PLANGATE_GITHUB_PRIVATE_KEY",
                Some(Kind::GitLab) => "PLANGATE_GITLAB_TOKEN, and PLANGATE_GITLAB_URL unless it is gitlab.com",
                Some(Kind::Gitea) => "PLANGATE_GITEA_TOKEN and PLANGATE_GITEA_URL",
                None => "PLANGATE_GITHUB_TOKEN, PLANGATE_GITLAB_TOKEN, or PLANGATE_GITEA_TOKEN with PLANGATE_GITEA_URL",
            }
        ),
        Err(_) => bail!("several forges are configured: add `--forge github`, `gitlab` or `gitea`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_elsewhere_is_not_looked_for_on_the_public_forge() {
        let check = |home: &str, address| {
            ensure_same_forge(&home.parse().unwrap(), &Remote::parse(address).unwrap(), Kind::GitLab).is_ok()
        };
        assert!(!check("https://gitlab.com", "git@gitlab.example.com:acme/infra.git"));
        assert!(check("https://gitlab.com", "git@gitlab.com-work:acme/infra.git"));
        assert!(check("https://gitlab.example.com", "ssh://git@ssh.example.com/acme/infra"));
    }
}
