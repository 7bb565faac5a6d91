//! An answer, and the error that it stands for.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::forge::{Error, Kind, Result};

pub struct Reply(pub http::Response<Bytes>);

/// What was asked, for messages. It travels in the response's extensions, as do the marks below.
#[derive(Clone)]
pub(super) struct Asked {
    pub forge: Kind,
    /// `GET /user`, with no query.
    pub call: String,
    /// What lets this call through when it is forbidden.
    pub fix: String,
}

#[derive(Clone)]
pub(super) struct FromCache;

#[derive(Clone)]
pub(super) struct TooLarge;

impl Reply {
    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    pub fn into_body(self) -> Bytes {
        self.0.into_body()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    pub fn number(&self, header: &str) -> Option<u64> {
        self.header(header)?.trim().parse().ok()
    }

    /// The forge's own clock, which its other times are relative to.
    pub fn date(&self) -> Timestamp {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        self.header("date").and_then(|date| parser.parse_timestamp(date).ok()).unwrap_or_else(Timestamp::now)
    }

    pub(super) fn is_from_cache(&self) -> bool {
        self.0.extensions().get::<FromCache>().is_some()
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.0.extensions().get::<TooLarge>().is_some()
    }

    /// The query of the next page's link. Its host and path are not ours to follow.
    pub(super) fn next_query(&self) -> Option<&str> {
        let next = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(next.split_once('>')?.0.split_once('?')?.1)
    }

    pub fn found(self) -> Option<Self> {
        (self.status() != 404).then_some(self)
    }

    pub fn success(self) -> Result<Self> {
        self.check().map(|()| self)
    }

    fn check(&self) -> Result<()> {
        if !self.0.status().is_success() {
            Err(self.refusal())
        } else if self.is_too_large() {
            Err(self.trouble("more than plangate reads"))
        } else {
            Ok(())
        }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.check()?;
        self.parse(self.0.body())
    }

    pub(super) fn items<T: DeserializeOwned>(&self, field: &str) -> Result<Vec<T>> {
        if field.is_empty() {
            // Gitea writes an empty list as null.
            return self.json().map(Option::unwrap_or_default);
        }
        let fields: BTreeMap<String, Box<RawValue>> = self.json()?;
        let items = fields.get(field).ok_or_else(|| self.trouble(&format!("no `{field}`")))?;
        self.parse(items.get().as_bytes()).map(Option::unwrap_or_default)
    }

    fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(bytes).map_err(|error| {
            // Other messages quote the input.
            let missing = Some(error.to_string()).filter(|message| message.starts_with("missing field"));
            let place = missing.unwrap_or_else(|| format!("line {} column {}", error.line(), error.column()));
            self.trouble(&format!("something other than the JSON expected ({place})"))
        })
    }

    /// The forge's own words for a failure.
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(self.0.body()).unwrap_or_default();
        let parts = [&body["message"], &body["error"], &body["errors"][0]["message"], &body["errors"][0]];
        let words = parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(": ");
        if body["message"].is_object() { body["message"].to_string() } else { words }
    }

    /// Some if trying again later may help.
    pub(super) fn passing_trouble(&self) -> Option<Error> {
        let is_limited = || {
            self.header("retry-after").is_some()
                || self.number("x-ratelimit-remaining") == Some(0)
                || ["rate limit", "secondary rate", "abuse"].iter().any(|sign| self.message().contains(sign))
        };
        match self.status() {
            429 => Some(self.rate_limit()),
            403 if is_limited() => Some(self.rate_limit()),
            status @ (408 | 409 | 500..) => Some(Error::Retry {
                what: self.describe(&status.to_string()),
                after: self.number("retry-after").map(bounded),
            }),
            _ => None,
        }
    }

    pub(super) fn rate_limit(&self) -> Error {
        let reset = |prefix: &str| {
            let is_spent = self.number(&format!("{prefix}-remaining")) == Some(0);
            let at = self.number(&format!("{prefix}-reset")).filter(|_| is_spent)?;
            Some(at.saturating_sub(self.date().as_second().unsigned_abs()))
        };
        let seconds = self.number("retry-after").or_else(|| reset("x-ratelimit")).or_else(|| reset("ratelimit"));
        Error::Retry { what: self.describe("a rate limit"), after: Some(bounded(seconds.unwrap_or(60))) }
    }

    pub fn trouble(&self, what: &str) -> Error {
        Error::retry(self.describe(what))
    }

    pub fn refusal(&self) -> Error {
        let fix = self.0.extensions().get::<Asked>().map(|asked| match self.status() {
            401 => format!("Replace the credential that plangate has for {}: it is wrong or has expired.", asked.forge),
            404 | 410 => format!(
                "Check that it still exists, that plangate has access to it, and that {} is right.",
                asked.forge.url_variable()
            ),
            _ => asked.fix.clone(),
        });
        let what = format!("{} {}", self.status(), self.message().trim_start_matches(&format!("{} ", self.status())));
        Error::denied(self.describe(what.trim_end_matches([' ', '.'])), fix.unwrap_or_default())
    }

    fn describe(&self, answer: &str) -> String {
        let answer: String = answer.chars().filter(|c| !c.is_control()).take(300).collect();
        match self.0.extensions().get::<Asked>() {
            Some(Asked { forge, call, .. }) => format!("{forge} answered {call} with {answer}"),
            None => answer,
        }
    }
}

/// No quota lasts longer than an hour.
fn bounded(seconds: u64) -> Duration {
    Duration::from_secs(seconds.clamp(1, 3_600))
}
