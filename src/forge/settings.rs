//! Where each forge is and how to sign in, read from the environment.

use std::time::Duration;

use octocrab::EncodingKey;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{Kind, Webhook};

/// Looks up an environment variable.
pub type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Names the variable at fault, and never shows its value.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub String);

type Result<T> = std::result::Result<T, SettingsError>;

const APP_ID: &str = "PLANGATE_GITHUB_APP_ID";
const PRIVATE_KEY: &str = "PLANGATE_GITHUB_PRIVATE_KEY";
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug)]
pub struct Settings {
    pub kind: Kind,
    /// GitHub's API, or the web address of GitLab or Gitea.
    pub url: Url,
    pub credential: Credential,
    /// The longest silence to sit through.
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub enum Credential {
    Token(SecretString),
    /// A GitHub App, with its private key as PEM.
    App {
        id: u64,
        key: SecretString,
    },
}

impl Kind {
    pub(super) fn variable(self, suffix: &str) -> String {
        format!("PLANGATE_{}_{suffix}", self.slug().to_ascii_uppercase())
    }

    pub fn url_variable(self) -> String {
        self.variable(if self == Self::GitHub { "API_URL" } else { "URL" })
    }
}

impl Settings {
    /// From the `PLANGATE_*` variables. None if they give this forge no credential.
    pub fn read(kind: Kind, env: Env) -> Result<Option<Self>> {
        let Some(credential) = credential(kind, env)? else { return Ok(None) };
        Ok(Some(Self { kind, url: url(kind, env)?, credential, timeout: TIMEOUT }))
    }

    /// For a command in a CI job: the `PLANGATE_*` variables, and the job's own for what they leave out.
    pub fn for_job(env: Env) -> Result<Self> {
        let Some(kind) = job_forge(env) else {
            return Kind::ALL.into_iter().find_map(|kind| Self::read(kind, env).transpose()).unwrap_or_else(|| {
                Err(SettingsError(
                    "no forge is known: run this in a job of GitHub Actions, GitLab CI or Gitea Actions, or set \
                     PLANGATE_GITHUB_TOKEN, PLANGATE_GITLAB_TOKEN or PLANGATE_GITEA_TOKEN"
                        .into(),
                ))
            });
        };
        let (job_url, job_tokens, advice): (_, &[&str], _) = match kind {
            Kind::GitHub => (
                "GITHUB_API_URL",
                &["GITHUB_TOKEN", "GH_TOKEN"],
                "GITHUB_TOKEN is not set: add `GITHUB_TOKEN: ${{ github.token }}` to the step's `env`",
            ),
            Kind::GitLab => (
                "CI_SERVER_URL",
                &[],
                "PLANGATE_GITLAB_TOKEN is not set: a job's own token cannot write notes or read members, so add a \
                 masked CI/CD variable that holds an access token with the `api` scope and the Developer role",
            ),
            Kind::Gitea => (
                "GITHUB_SERVER_URL",
                &["GITEA_TOKEN", "GITHUB_TOKEN"],
                "PLANGATE_GITEA_TOKEN is not set: pass the step the token of an account that administers the repository",
            ),
        };
        let credential = match credential(kind, env)? {
            Some(credential) => credential,
            None => {
                let token = job_tokens.iter().find_map(|name| token(env, name).transpose());
                Credential::Token(token.unwrap_or_else(|| Err(SettingsError(advice.into())))?)
            }
        };
        let given = [kind.url_variable(), job_url.into()].iter().find_map(|name| address(env, name).transpose());
        Ok(Self { kind, url: given.unwrap_or_else(|| public_url(kind))?, credential, timeout: TIMEOUT })
    }

    pub(super) fn token(&self) -> Result<SecretString> {
        match &self.credential {
            Credential::Token(token) => Ok(token.clone()),
            Credential::App { .. } => {
                Err(SettingsError(format!("{} needs {}", self.kind, self.kind.variable("TOKEN"))))
            }
        }
    }
}

/// The address that is configured for this forge, or else its public one.
pub fn url(kind: Kind, env: Env) -> Result<Url> {
    address(env, &kind.url_variable())?.map_or_else(|| public_url(kind), Ok)
}

fn public_url(kind: Kind) -> Result<Url> {
    let public = match kind {
        Kind::GitHub => "https://api.github.com".parse().ok(),
        Kind::GitLab => "https://gitlab.com".parse().ok(),
        Kind::Gitea => None,
    };
    public.ok_or_else(|| SettingsError(format!("{} is not set: give {kind}'s web address", kind.url_variable())))
}

/// The address of the forge's pages, with no `/` at its end.
pub fn web_url(kind: Kind, url: &Url) -> String {
    let url = url.as_str().trim_end_matches('/');
    match kind {
        Kind::GitHub => url.strip_suffix("/api/v3").map_or_else(|| url.replacen("://api.", "://", 1), Into::into),
        Kind::GitLab => url.trim_end_matches("/api/v4").into(),
        Kind::Gitea => url.trim_end_matches("/api/v1").into(),
    }
}

/// Every forge that the server is to serve. A forge that is set up by halves is an error.
pub fn served(env: Env) -> Result<Vec<(Settings, Webhook)>> {
    let mut forges = Vec::new();
    for kind in Kind::ALL {
        let variable = kind.variable("WEBHOOK_SECRET");
        match (Settings::read(kind, env)?, secret(env, &variable)?) {
            (Some(settings), Some(secret)) => forges.push((settings, Webhook::new(kind, secret))),
            (Some(_), None) => {
                return Err(SettingsError(format!(
                    "{variable} is not set: without it anyone could pose as {kind}. Give it and the webhook one secret"
                )));
            }
            (None, Some(_)) => {
                let or_app = if kind == Kind::GitHub { format!(", or {APP_ID} with {PRIVATE_KEY}") } else { "".into() };
                let token = kind.variable("TOKEN");
                return Err(SettingsError(format!("{variable} is set, but no credential is: set {token}{or_app}")));
            }
            (None, None) => {}
        }
    }
    Ok(forges)
}

/// The variable `name`, or the content of the file that `name_FILE` names.
pub fn secret(env: Env, name: &str) -> Result<Option<SecretString>> {
    let file_variable = format!("{name}_FILE");
    match (value(env, name), value(env, &file_variable)) {
        (Some(_), Some(_)) => Err(SettingsError(format!("both {name} and {file_variable} are set: keep one"))),
        (value, None) => Ok(value.map(Into::into)),
        (None, Some(path)) => match std::fs::read_to_string(path) {
            Ok(text) if text.trim().is_empty() => Err(SettingsError(format!("{file_variable} names an empty file"))),
            Ok(text) => Ok(Some(text.trim().into())),
            Err(error) => Err(SettingsError(format!("{file_variable} names a file that cannot be read: {error}"))),
        },
    }
}

/// Compose files and CI systems turn an unset variable into an empty one.
fn value(env: Env, name: &str) -> Option<String> {
    env(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn job_forge(env: Env) -> Option<Kind> {
    // Gitea's runner sets GitHub's variables too.
    let signs = [
        ("GITEA_ACTIONS", Kind::Gitea),
        ("GITLAB_CI", Kind::GitLab),
        ("CI_SERVER_URL", Kind::GitLab),
        ("GITHUB_ACTIONS", Kind::GitHub),
        ("GITHUB_REPOSITORY", Kind::GitHub),
    ];
    signs.into_iter().find_map(|(name, kind)| value(env, name).map(|_| kind))
}

fn address(env: Env, name: &str) -> Result<Option<Url>> {
    let Some(text) = value(env, name) else { return Ok(None) };
    let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && is_plain(&url) => Ok(Some(url)),
        _ => Err(SettingsError(format!("{name} must be an http:// or https:// address, with no login or query in it"))),
    }
}

fn token(env: Env, name: &str) -> Result<Option<SecretString>> {
    match secret(env, name)? {
        Some(token) if !token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(SettingsError(format!("{name} is not a token: it holds a space, a line break or the like")))
        }
        token => Ok(token),
    }
}

fn credential(kind: Kind, env: Env) -> Result<Option<Credential>> {
    let variable = kind.variable("TOKEN");
    let app = if kind == Kind::GitHub { app(env)? } else { None };
    match (app, token(env, &variable)?) {
        (Some(_), Some(_)) => Err(SettingsError(format!("both {APP_ID} and {variable} are set: keep one"))),
        (app, token) => Ok(app.or(token.map(Credential::Token))),
    }
}

fn app(env: Env) -> Result<Option<Credential>> {
    match (value(env, APP_ID), secret(env, PRIVATE_KEY)?) {
        (None, None) => Ok(None),
        (Some(_), None) => Err(SettingsError(format!("{APP_ID} is set, but {PRIVATE_KEY} is not"))),
        (None, Some(_)) => Err(SettingsError(format!("{PRIVATE_KEY} is set, but {APP_ID} is not"))),
        (Some(id), Some(key)) => {
            let id = id.parse().map_err(|_| {
                SettingsError(format!("{APP_ID} must be a number: the App ID on the App's settings page"))
            })?;
            // Environment files hold the key on one line.
            let key = key.expose_secret().replace("\\n", "\n").into();
            signing_key(&key)?;
            Ok(Some(Credential::App { id, key }))
        }
    }
}

/// Tried once, as a public key parses too and would fail only at the first webhook.
pub(super) fn signing_key(pem: &SecretString) -> Result<EncodingKey> {
    let key = EncodingKey::from_rsa_pem(pem.expose_secret().as_bytes()).ok();
    key.filter(|key| octocrab::auth::create_jwt(0.into(), key).is_ok()).ok_or_else(|| {
        SettingsError(format!(
            "{PRIVATE_KEY} is not an RSA private key: give the content of the App's .pem file, or its path in \
             {PRIVATE_KEY}_FILE"
        ))
    })
}
