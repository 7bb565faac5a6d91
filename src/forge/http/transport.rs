//! The one place where requests leave the process. Credentials go to the configured origin alone.
//!
//! Proxies come from `HTTPS_PROXY` and `NO_PROXY`, and private authorities from `SSL_CERT_FILE`.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use http::{HeaderMap, Method, Request, StatusCode, header};
use moka::future::Cache;
use url::{Host, Url};

use super::reply::{Asked, FromCache, Reply, TooLarge};
use super::{Purpose, bad_call};
use crate::forge::{Error, Kind, Result, SettingsError, Usage};

const MOST_API_BYTES: u64 = 64 << 20;
const CACHE_BYTES: u64 = 16 << 20;
const MOST_REDIRECTS: usize = 5;
/// Ends an answer that trickles for ever.
const LONGEST_CALL: Duration = Duration::from_secs(600);

/// What lets a forbidden call through, given its method and path.
pub type Advice = fn(&Method, &str) -> String;

pub struct Transport {
    forge: Kind,
    client: reqwest::Client,
    /// The API's root, ending in `/`.
    root: Url,
    advice: Advice,
    usage: Mutex<Usage>,
    /// Answers by address, to revalidate.
    answers: Cache<Url, Arc<(HeaderMap, Bytes)>>,
}

struct Failure {
    error: Error,
    /// Neither a timeout nor a request to wait: asking again at once is cheap.
    is_brief: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { is_brief: matches!(error, Error::Retry { after: None, .. }), error }
    }
}

impl Transport {
    pub fn new(forge: Kind, root: &str, timeout: Duration, advice: Advice) -> Result<Arc<Self>, SettingsError> {
        let root = Url::parse(&format!("{}/", root.trim_end_matches('/')))
            .map_err(|error| SettingsError(format!("{} is not an address: {error}", forge.url_variable())))?;
        let client = reqwest::Client::builder()
            .user_agent(concat!("plangate/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(timeout)
            .read_timeout(timeout)
            .timeout(LONGEST_CALL);
        let client = if is_loopback(&root) { client.no_proxy() } else { client };
        let client = client.build().map_err(|error| {
            SettingsError(format!("cannot prepare HTTPS: {}. Check SSL_CERT_FILE and HTTPS_PROXY", cause(error)))
        })?;
        let weigh = |_: &Url, answer: &Arc<(HeaderMap, Bytes)>| (answer.1.len() + 2_048) as u32;
        let answers = Cache::builder().max_capacity(CACHE_BYTES).weigher(weigh).build();
        Ok(Arc::new(Self { forge, client, root, advice, usage: Mutex::default(), answers }))
    }

    pub fn usage(&self) -> Usage {
        self.count(|usage| *usage)
    }

    fn count<T>(&self, change: impl FnOnce(&mut Usage) -> T) -> T {
        change(&mut self.usage.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Passing trouble is an error, and any other status an answer. A write is sent once, as it may have been stored.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Reply> {
        let retries = if request.method() == Method::GET { 2 } else { 0 };
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(25)).with_factor(4.0);
        let attempt =
            || async { self.attempt(&request).await.inspect_err(|_| self.count(|usage| usage.failures += 1)) };
        let result = attempt.retry(pauses.with_max_times(retries)).when(|failure| failure.is_brief).await;
        result.map_err(|failure| failure.error)
    }

    async fn attempt(&self, request: &Request<Bytes>) -> Result<Reply, Failure> {
        let (method, path) = (request.method(), request.uri().path());
        let call = format!("{method} {}", path.replace("/..", ""));
        let asked = Asked { forge: self.forge, call, fix: (self.advice)(method, path) };
        let purpose = request.extensions().get().copied().unwrap_or_default();
        let url = self.root.join(&format!(".{}", request.uri())).map_err(|error| bad_call(&error))?;

        // Only GitHub spares the quota for an unchanged answer.
        let revalidates = self.forge == Kind::GitHub && method == Method::GET && matches!(purpose, Purpose::Api);
        let cached = if revalidates { self.answers.get(&url).await } else { None };
        let mut headers = request.headers().clone();
        if let Some(tag) = cached.as_ref().and_then(|answer| answer.0.get(header::ETAG)) {
            headers.insert(header::IF_NONE_MATCH, tag.clone());
        }

        let response = self.follow(request, url.clone(), headers, purpose, &asked).await?;
        let most_bytes = match purpose {
            Purpose::Download { most_bytes } if response.status().is_success() => most_bytes,
            _ => MOST_API_BYTES,
        };
        let is_storage = !self.is_api(response.url());
        let mut answer = read(response, most_bytes).await.map_err(|error| unanswered(&asked, error))?;
        if let Some(cached) = cached.filter(|_| answer.status() == StatusCode::NOT_MODIFIED) {
            answer = http::Response::new(cached.1.clone());
            *answer.headers_mut() = cached.0.clone();
            answer.extensions_mut().insert(FromCache);
        } else if revalidates && answer.status() == StatusCode::OK && answer.headers().contains_key(header::ETAG) {
            self.answers.insert(url, Arc::new((answer.headers().clone(), answer.body().clone()))).await;
        }
        answer.extensions_mut().insert(asked);

        let reply = Reply(answer);
        if matches!(purpose, Purpose::Download { .. }) && is_storage && !matches!(reply.status(), 200 | 404 | 410) {
            // Signed addresses expire within a minute, and the store's answer may quote them.
            return Err(reply.trouble(&format!("a redirect to a store, which answered {}", reply.status())).into());
        }
        reply.passing_trouble().map_or(Ok(reply), |error| Err(error.into()))
    }

    fn is_api(&self, url: &Url) -> bool {
        url.origin() == self.root.origin() && url.path().starts_with(self.root.path())
    }

    async fn follow(
        &self,
        request: &Request<Bytes>,
        mut url: Url,
        mut headers: HeaderMap,
        purpose: Purpose,
        asked: &Asked,
    ) -> Result<reqwest::Response, Failure> {
        self.count(|usage| usage.calls += 1);
        for _ in 0..=MOST_REDIRECTS {
            let hop = self.client.request(request.method().clone(), url.clone()).headers(headers.clone());
            let hop = if request.method() == Method::GET { hop } else { hop.body(request.body().clone()) };
            let response = hop.send().await.map_err(|error| unanswered(asked, error))?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let remaining = header("x-ratelimit-remaining").or_else(|| header("ratelimit-remaining"));
            if let Some(remaining) = remaining.filter(|_| self.is_api(&url) && !url.path().ends_with("/graphql")) {
                self.count(|usage| usage.remaining = remaining.parse().ok());
            }

            let location = header("location").filter(|_| response.status().is_redirection());
            let Some(next) = location.and_then(|location| url.join(location).ok()) else { return Ok(response) };
            // A repository that has moved answers 301. A download's 302 is to a signed address, wherever that is.
            let is_signed = self.forge == Kind::GitHub
                && matches!(purpose, Purpose::Download { .. })
                && response.status() == StatusCode::FOUND;
            if is_signed || !self.is_api(&next) {
                if matches!(purpose, Purpose::Api) {
                    let place = next.origin().ascii_serialization();
                    let what = format!("{} redirected {} out of its API, to {place}", self.forge, asked.call);
                    let fix = format!("Set {} to the address that serves the API.", self.forge.url_variable());
                    return Err(Error::denied(what, fix).into());
                }
                headers.clear();
            }
            url = next;
        }
        Err(Error::retry(format!("{} redirected {} too many times", self.forge, asked.call)).into())
    }
}

/// Stops reading past `most_bytes`, whatever length was declared.
async fn read(mut response: reqwest::Response, most_bytes: u64) -> reqwest::Result<http::Response<Bytes>> {
    let mut answer = http::Response::new(Bytes::new());
    *answer.status_mut() = response.status();
    *answer.headers_mut() = std::mem::take(response.headers_mut());
    let declared = response.content_length().unwrap_or(0);
    let mut is_within = declared <= most_bytes;
    let mut body = Vec::with_capacity(if is_within { declared.min(MOST_API_BYTES) as usize } else { 0 });
    while is_within && let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        is_within = body.len() as u64 <= most_bytes;
    }
    if is_within {
        *answer.body_mut() = body.into();
    } else {
        answer.headers_mut().remove(header::ETAG);
        answer.extensions_mut().insert(TooLarge);
    }
    Ok(answer)
}

fn unanswered(asked: &Asked, error: reqwest::Error) -> Failure {
    let is_brief = !error.is_timeout();
    Failure {
        error: Error::retry(format!("{} did not answer {}: {}", asked.forge, asked.call, cause(error))),
        is_brief,
    }
}

/// The innermost cause, without the address, which may be a signed one.
fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
