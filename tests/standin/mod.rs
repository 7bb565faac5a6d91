//! A forge that remembers: one world, served on loopback in GitHub's or GitLab's dialect.
//!
//! Tests act on it with the verbs of a user, deliver its webhooks (or lose them), and make its calls fail. It serves
//! from a thread of its own, so every verb is synchronous. Its clock starts at the real time, and stands still.

#![allow(dead_code, unused_imports, reason = "each program that includes it uses a part")]

mod faults;
mod git;
mod github;
mod gitlab;
mod model;
mod pull;
mod repo;
mod run;
mod serve;
mod sparse;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use plangate::forge::{self, Forge, Kind, Webhook};
use tempfile::TempDir;

pub use faults::{Fault, On, Paused};
pub use git::Files;
use model::State;
pub use model::{Check, Comment, Knobs, PipelineKind, Role};
pub use pull::{Merge, Pull, Queued};
pub use repo::Repo;
pub use run::Run;

/// Serves as GitLab's signing token too.
pub const WEBHOOK_SECRET: &str = "whsec_c3RhbmQtaW4gc2lnbmluZyBrZXk=";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "the forges are so named")]
pub enum Flavor {
    GitHubApp,
    GitHubToken,
    /// A workflow's own token.
    GitHubActions,
    /// An App, with the API under `/api/v3`.
    GitHubEnterprise,
    /// Under a path prefix.
    GitLab,
}

#[derive(Clone)]
pub struct World {
    state: Arc<Mutex<State>>,
    /// Dropping the last stops the server.
    _running: Arc<tokio::sync::oneshot::Sender<()>>,
    folder: Arc<TempDir>,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Logged {
    pub method: String,
    /// Without its query. A download's second step starts with `/storage/`.
    pub path: String,
    pub body: String,
    /// 0 while unanswered.
    pub status: u16,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn variables<const N: usize>(pairs: [(&str, String); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl World {
    /// With the users `author`, `colleague` and `robot` (a bot), who may write to every repository, `admin` and `reader`.
    pub fn start(flavor: Flavor) -> Self {
        let (state, running) = serve::start(flavor);
        Self { state, _running: Arc::new(running), folder: Arc::new(TempDir::new().unwrap()) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn kind(&self) -> Kind {
        if self.state().is_gitlab() { Kind::GitLab } else { Kind::GitHub }
    }

    /// The settings of a server that is to serve it.
    pub fn env(&self) -> BTreeMap<String, String> {
        let state = self.state();
        if state.is_gitlab() { gitlab::env(&state) } else { github::env(&state) }
    }

    pub fn settings(&self) -> forge::Settings {
        let env = self.env();
        forge::Settings::read(self.kind(), &|name| env.get(name).cloned()).unwrap().unwrap()
    }

    /// A new connection, which remembers nothing. Call it inside a Tokio runtime.
    pub fn forge(&self) -> Arc<dyn Forge> {
        forge::connect(&self.settings()).unwrap()
    }

    pub fn webhook(&self) -> Webhook {
        Webhook::new(self.kind(), WEBHOOK_SECRET.into())
    }

    pub fn now(&self) -> Timestamp {
        self.state().now
    }

    pub fn advance(&self, time: Duration) {
        self.state().now += time;
    }

    /// Changes the forge's limits, or how plangate is installed.
    pub fn set(&self, change: impl FnOnce(&mut Knobs)) {
        change(&mut self.state().knobs);
    }

    pub fn limit_comments(&self, bytes: usize) {
        self.set(|knobs| knobs.comment_bytes = bytes);
    }

    pub fn take_webhooks(&self) -> Vec<Delivery> {
        std::mem::take(&mut self.state().outbox)
    }

    pub fn requests(&self) -> Vec<Logged> {
        self.state().log.values().cloned().collect()
    }

    pub fn clear_requests(&self) {
        self.state().log.clear();
    }

    /// Artifacts served since the start.
    pub fn downloads(&self) -> usize {
        self.state().downloads
    }

    /// Whether a credential ever reached the artifacts' host.
    pub fn token_leaked(&self) -> bool {
        self.state().token_leaked
    }

    /// The quick actions that GitLab ran out of plangate's notes.
    pub fn quick_actions(&self) -> Vec<String> {
        self.state().quick_actions.clone()
    }

    pub fn expire_tokens(&self) {
        self.state().installation_tokens.clear();
    }

    /// Gives the App's installation a new id.
    pub fn reinstall(&self) {
        self.expire_tokens();
        self.state().installation += 1;
    }
}

impl Delivery {
    /// The status that the server at `base_url` answers, or 0 if it does not.
    pub async fn send(&self, base_url: &str) -> u16 {
        // Plain HTTP needs no authorities, and loading them is slow.
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = client.post(format!("{}{}", base_url.trim_end_matches('/'), self.path));
        let answer = request.headers(self.headers.clone()).body(self.body.clone()).send().await;
        answer.map_or(0, |answer| answer.status().as_u16())
    }

    fn new(path: &str, headers: &[(&'static str, &str)], body: Vec<u8>) -> Self {
        let headers = headers.iter().chain(&[("content-type", "application/json")]);
        let headers = headers.map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap()));
        Self { path: path.into(), headers: headers.collect(), body }
    }
}

fn hmac(key: &[u8], message: &[u8]) -> Vec<u8> {
    aws_lc_rs::hmac::sign(&aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, key), message).as_ref().to_vec()
}
