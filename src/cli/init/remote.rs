//! What git knows of a checkout's home.

use std::path::Path;
use std::process::Command;

use url::Url;

use crate::forge::Kind;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum ForgeName {
    Github,
    Gitlab,
    Gitea,
}

impl From<ForgeName> for Kind {
    fn from(name: ForgeName) -> Self {
        match name {
            ForgeName::Github => Self::GitHub,
            ForgeName::Gitlab => Self::GitLab,
            ForgeName::Gitea => Self::Gitea,
        }
    }
}

/// Where a repository lives, less any credential in its address.
#[derive(Debug)]
pub struct Remote {
    pub host: String,
    /// `acme/infra`.
    pub path: String,
}

impl Remote {
    pub fn of(folder: &Path) -> Option<Self> {
        Self::parse(&git(folder, &["remote", "get-url", "origin"])?)
    }

    /// Takes a URL, or ssh's `user@host:path`.
    pub fn parse(address: &str) -> Option<Self> {
        let url = match address.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(address),
            (host, path) => Url::parse(&format!("ssh://{host}/{path}")),
        };
        let url = url.ok()?;
        let path = url.path().trim_matches('/').trim_end_matches(".git");
        Some(Self { host: url.host_str()?.to_ascii_lowercase(), path: path.into() })
    }

    pub fn forge(&self) -> Option<Kind> {
        let marks =
            [("gitea", Kind::Gitea), ("gitlab", Kind::GitLab), ("github", Kind::GitHub), (".ghe.com", Kind::GitHub)];
        marks.into_iter().find(|(mark, _)| self.host.contains(mark)).map(|(_, kind)| kind)
    }

    /// Whether this is that host, or could be an ssh alias for it, such as `work` or `github.com-work`.
    pub fn may_be(&self, host: &str) -> bool {
        let is_alias = !self.host.contains('.') || self.host.starts_with(&format!("{host}-"));
        is_alias || self.host == host || self.host.ends_with(&format!(".{host}"))
    }
}

/// None where git has no answer, as outside a repository.
pub fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").current_dir(folder).args(arguments).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| text.trim_end_matches(['\n', '\r']).to_owned())
}
