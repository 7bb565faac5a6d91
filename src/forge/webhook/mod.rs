//! A delivery to the keys that it says to look at. Nothing else is taken from a payload.

mod gitlab;
mod hub;

use data_encoding::{BASE64, HEXLOWER_PERMISSIVE};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::Sha256;

use super::{Key, Kind, Repo, Subject};

/// How far a signed GitLab delivery's time may be from ours.
const TOLERANCE_SECONDS: u64 = 300;

#[derive(Clone, Debug)]
pub struct Webhook {
    forge: Kind,
    secret: SecretString,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Received {
    BadSignature,
    /// Signed, but not a JSON object.
    Malformed,
    /// It cannot change a verdict.
    Ignored,
    Keys(Vec<Key>),
    /// The App was installed on these.
    Repos(Vec<Repo>),
}

impl Webhook {
    pub fn new(forge: Kind, secret: SecretString) -> Self {
        Self { forge, secret }
    }

    pub fn receive(&self, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Received {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let secret = self.secret.expose_secret();
        let is_signed = |hex: &str| {
            HEXLOWER_PERMISSIVE.decode(hex.as_bytes()).is_ok_and(|tag| signs(secret.as_bytes(), &[body], &tag))
        };
        let is_genuine = match self.forge {
            Kind::GitHub => header("x-hub-signature-256").strip_prefix("sha256=").is_some_and(is_signed),
            Kind::Gitea => is_signed(header("x-gitea-signature")),
            Kind::GitLab => {
                let token = headers.get("x-gitlab-token").map_or(&[][..], |token| token.as_bytes());
                equal(secret.as_bytes(), token) || is_signed_by_gitlab(secret, header, body, now)
            }
        };
        if !is_genuine || secret.is_empty() {
            return Received::BadSignature;
        }
        let Some(payload) = payload(body) else { return Received::Malformed };
        let (repo, subjects) = match (self.forge, header("x-github-event")) {
            (Kind::GitHub, "installation" | "installation_repositories") => return hub::installed(&payload),
            (Kind::GitHub, event) => hub::translate(event, &payload),
            (Kind::Gitea, _) => hub::translate(header("x-gitea-event"), &payload),
            (Kind::GitLab, _) => gitlab::translate(&payload),
        };
        match repo.filter(|_| !subjects.is_empty()) {
            Some(repo) => Received::Keys(
                subjects.into_iter().map(|subject| Key { forge: self.forge, repo: repo.clone(), subject }).collect(),
            ),
            None => Received::Ignored,
        }
    }
}

/// What the event that started a job of GitHub Actions or Gitea Actions says to look at.
pub fn subjects_of(event: &str, payload: &Value) -> Vec<Subject> {
    hub::translate(event.strip_suffix("_target").unwrap_or(event), payload).1
}

/// The pull request whose base this event changed, and when.
pub(super) fn retarget(forge: Kind, event: &[u8]) -> Option<((Repo, u64), Timestamp)> {
    let payload = payload(event)?;
    let (change, pull) = match forge {
        Kind::GitLab => ("target_branch", "object_attributes"),
        Kind::GitHub | Kind::Gitea => ("base", "pull_request"),
    };
    // GitLab also lists a new merge request's fields as changed, from nothing.
    payload["changes"].get(change).filter(|change| change.get("previous").is_none_or(Value::is_string))?;
    let (repo, subjects) = match forge {
        Kind::GitLab => gitlab::translate(&payload),
        Kind::GitHub | Kind::Gitea => hub::translate("pull_request", &payload),
    };
    let &[Subject::Pull(number)] = &subjects[..] else { return None };
    let at = payload[pull]["updated_at"].as_str().and_then(|time| time.replace(" UTC", "Z").parse().ok());
    Some(((repo?, number), at.unwrap_or_else(Timestamp::now)))
}

/// JSON, or the form that GitHub's webhook page chooses by default.
fn payload(body: &[u8]) -> Option<Value> {
    let payload: Value = if body.starts_with(b"payload=") {
        serde_json::from_str(&url::form_urlencoded::parse(body).next()?.1).ok()?
    } else {
        serde_json::from_slice(body).ok()?
    };
    payload.is_object().then_some(payload)
}

fn commit(id: &Value) -> Option<Subject> {
    id.as_str().filter(|id| !id.is_empty()).map(|id| Subject::Commit(id.to_owned()))
}

fn mac(key: &[u8], parts: &[&[u8]]) -> Option<Hmac<Sha256>> {
    Some(parts.iter().fold(Hmac::new_from_slice(key).ok()?, Mac::chain_update))
}

/// In constant time.
fn signs(key: &[u8], parts: &[&[u8]], tag: &[u8]) -> bool {
    mac(key, parts).is_some_and(|mac| mac.verify_slice(tag).is_ok())
}

/// Compares digests, so that the time shows neither the secret's content nor its length.
fn equal(secret: &[u8], offered: &[u8]) -> bool {
    mac(secret, &[offered]).is_some_and(|mac| signs(secret, &[secret], &mac.finalize().into_bytes()))
}

fn is_signed_by_gitlab<'a>(secret: &str, header: impl Fn(&str) -> &'a str, body: &[u8], now: Timestamp) -> bool {
    let Some(Ok(key)) = secret.strip_prefix("whsec_").map(|key| BASE64.decode(key.as_bytes())) else { return false };
    let time = header("webhook-timestamp");
    let signed = [header("webhook-id").as_bytes(), b".", time.as_bytes(), b".", body];
    let signatures = header("webhook-signature").split(' ').filter_map(|signature| signature.strip_prefix("v1,"));
    // Each try reads the whole body, and a key's rotation needs only two.
    let mut tags = signatures.take(4).filter_map(|tag| BASE64.decode(tag.as_bytes()).ok());
    !key.is_empty()
        && time.parse().is_ok_and(|time: i64| time.abs_diff(now.as_second()) <= TOLERANCE_SECONDS)
        && tags.any(|tag| signs(&key, &signed, &tag))
}
