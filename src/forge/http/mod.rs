//! HTTP as every adapter needs it: calls, answers, paging, and what a failure means.

mod reply;
mod transport;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use http::{HeaderName, HeaderValue, Method, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Download, Error, Result};
pub use reply::Reply;
pub use transport::Transport;

const PAGE_SIZE: usize = 100;
const MOST_PAGES: usize = 5_000;
const CALLS_AT_ONCE: usize = 8;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Text as one segment of a path, or one value of a query.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// As [`escape`], keeping the slashes.
pub fn escape_path(text: &str) -> String {
    text.split('/').map(escape).collect::<Vec<_>>().join("/")
}

/// For a field that forges leave out or set to null when it is empty.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

/// Runs calls a few at a time, and gives their results in order.
pub fn together<T, F>(calls: impl IntoIterator<Item = F>) -> impl Future<Output = Result<Vec<T>>>
where
    F: Future<Output = Result<T>>,
{
    futures::stream::iter(calls.into_iter().collect::<Vec<_>>()).buffered(CALLS_AT_ONCE).try_collect()
}

/// For a fact that one can do without: a lasting refusal is None, and passing trouble is still an error.
pub fn if_allowed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Denied { .. }) => Ok(None),
        result => result.map(Some),
    }
}

/// A request whose path starts at the API's root, so that no call can name another host.
#[derive(Clone)]
pub struct Call {
    method: Method,
    path: String,
    headers: http::HeaderMap,
    body: Bytes,
    purpose: Purpose,
}

#[derive(Clone, Copy, Default)]
enum Purpose {
    #[default]
    Api,
    /// May be redirected to another host.
    Download { most_bytes: u64 },
}

impl Call {
    pub fn new(method: Method, path: impl Into<String>) -> Self {
        Self { method, path: path.into(), headers: Default::default(), body: Bytes::new(), purpose: Purpose::Api }
    }

    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path)
    }

    pub fn post(path: impl Into<String>, body: Value) -> Self {
        Self::new(Method::POST, path).json(body)
    }

    /// Fields that are null are left out.
    pub fn json(self, mut body: Value) -> Self {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        self.body("application/json", body.to_string().into())
    }

    pub fn body(mut self, media_type: &'static str, body: Vec<u8>) -> Self {
        self.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        Self { body: body.into(), ..self }
    }

    /// Adds pairs that are already escaped.
    pub fn query(mut self, pairs: &str) -> Self {
        if !pairs.is_empty() {
            self.path = format!("{}{}{pairs}", self.path, if self.path.contains('?') { '&' } else { '?' });
        }
        self
    }

    pub fn credential(mut self, name: HeaderName, value: &str) -> Result<Self> {
        let mut value = HeaderValue::from_str(value)
            .map_err(|_| Error::denied("the token cannot be sent in a header", "Copy it again, on one line."))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(self)
    }

    pub fn into_request(self) -> Result<http::Request<Bytes>> {
        let request = http::Request::builder().method(self.method).uri(self.path).extension(self.purpose);
        let mut request = request.body(self.body).map_err(|error| bad_call(&error))?;
        *request.headers_mut() = self.headers;
        Ok(request)
    }
}

pub fn bad_call(error: &dyn std::fmt::Display) -> Error {
    Error::denied(
        format!("a request could not be formed: {error}"),
        "Check the names of the repository and the branch.",
    )
}

/// Sends a call under some identity.
#[async_trait]
pub trait Sender: Send + Sync {
    async fn send(&self, call: Call) -> Result<Reply>;
}

struct Bearer {
    transport: Arc<Transport>,
    token: SecretString,
}

#[async_trait]
impl Sender for Bearer {
    async fn send(&self, call: Call) -> Result<Reply> {
        let call = call.credential(header::AUTHORIZATION, &format!("Bearer {}", self.token.expose_secret()))?;
        self.transport.send(call.into_request()?).await
    }
}

#[derive(Clone)]
pub struct Api(pub Arc<dyn Sender>);

impl Api {
    pub fn with_token(transport: Arc<Transport>, token: SecretString) -> Self {
        Self(Arc::new(Bearer { transport, token }))
    }

    /// Any answer but passing trouble.
    pub async fn send(&self, call: Call) -> Result<Reply> {
        self.0.send(call).await
    }

    pub async fn read<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        self.send(call).await?.json()
    }

    pub async fn get<T: DeserializeOwned>(&self, path: String) -> Result<T> {
        self.read(Call::get(path)).await
    }

    /// None for 404, and for nothing else.
    pub async fn find<T: DeserializeOwned>(&self, call: Call) -> Result<Option<T>> {
        self.send(call).await?.found().map(|reply| reply.json()).transpose()
    }

    pub async fn write(&self, call: Call) -> Result<()> {
        self.send(call).await?.success().map(drop)
    }

    /// What is gone already needs no deleting.
    pub async fn delete(&self, path: String) -> Result<()> {
        let reply = self.send(Call::new(Method::DELETE, path)).await?;
        reply.found().map_or(Ok(()), |reply| reply.success().map(drop))
    }

    pub async fn list<T: DeserializeOwned>(&self, call: Call) -> Result<Vec<T>> {
        self.list_in(call, "").await
    }

    /// Every page of a list that comes in this field of an object, or bare if the field is empty.
    pub async fn list_in<T: DeserializeOwned>(&self, call: Call, field: &str) -> Result<Vec<T>> {
        self.pages(call, field, 404).await?.map_err(|absent| absent.refusal())
    }

    /// None where the server has no such list.
    pub async fn find_list<T: DeserializeOwned>(&self, call: Call) -> Result<Option<Vec<T>>> {
        self.list_unless(call, 404).await
    }

    /// None where the server answers with this status instead of a first page.
    pub async fn list_unless<T: DeserializeOwned>(&self, call: Call, status: u16) -> Result<Option<Vec<T>>> {
        Ok(self.pages(call, "", status).await?.ok())
    }

    /// The inner error is a first page with the status `absent`.
    async fn pages<T: DeserializeOwned>(&self, call: Call, field: &str, absent: u16) -> Result<Result<Vec<T>, Reply>> {
        let first = if call.path.contains("per_page=") { call } else { call.query(&format!("per_page={PAGE_SIZE}")) };
        let mut items = Vec::new();
        let mut next = first.clone();
        for page in 1..=MOST_PAGES {
            let reply = self.send(next).await?;
            if page == 1 && reply.status() == absent {
                return Ok(Err(reply));
            }
            let batch: Vec<T> = reply.items(field)?;
            // A full last page stays unchanged, and so cached, when a page is added after it.
            let may_have_grown = reply.is_from_cache() && batch.len() >= PAGE_SIZE;
            // Gitea's combined status has pages and no link.
            let total = reply.number("x-total-count").filter(|_| !field.is_empty() && !batch.is_empty());
            items.extend(batch);
            let has_more = may_have_grown || total.is_some_and(|total| total > items.len() as u64);
            next = if let Some(query) = reply.next_query() {
                let path = first.path.split('?').next().unwrap_or_default();
                Call { path: format!("{path}?{query}"), ..first.clone() }
            } else if let Some(number) = reply.number("x-next-page").or(has_more.then_some(page as u64 + 1)) {
                first.clone().query(&format!("page={number}"))
            } else {
                return Ok(Ok(items));
            };
        }
        Err(Error::retry(format!("the list at {} has no end", first.path)))
    }

    pub async fn download(&self, path: String, most_bytes: u64) -> Result<Download> {
        let reply = self.send(Call { purpose: Purpose::Download { most_bytes }, ..Call::get(path) }).await?;
        Ok(match reply.status() {
            404 | 410 => Download::Gone,
            _ if reply.is_too_large() => Download::TooLarge,
            _ => Download::Bytes(reply.success()?.into_body()),
        })
    }

    /// Any error fails the query, but for an object that no longer exists, which is null.
    pub async fn graphql<T: DeserializeOwned>(&self, path: &str, query: &str, variables: Value) -> Result<T> {
        self.try_graphql(path, query, variables).await?
    }

    /// The inner error is for a query that the server would not run at all, as when it lacks one of its fields.
    pub async fn try_graphql<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &str,
        variables: Value,
    ) -> Result<Result<T>> {
        #[derive(Deserialize)]
        struct Answer<T> {
            data: Option<T>,
            #[serde(default, deserialize_with = "or_default")]
            errors: Vec<Problem>,
        }
        #[derive(Deserialize)]
        struct Problem {
            r#type: Option<String>,
            message: Option<String>,
        }

        let reply = self.send(Call::post(path, json!({ "query": query, "variables": variables }))).await?;
        if matches!(reply.status(), 400 | 422) {
            return Ok(Err(reply.refusal()));
        }
        let Answer { data, errors } = reply.json()?;
        let Some(problem) = errors.into_iter().find(|problem| problem.r#type.as_deref() != Some("NOT_FOUND")) else {
            return data.map(Ok).ok_or_else(|| reply.trouble("no data"));
        };
        let trouble = reply.trouble(&problem.message.unwrap_or_default());
        match problem.r#type.as_deref() {
            Some("RATE_LIMITED" | "RATE_LIMIT") => Err(reply.rate_limit()),
            Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => Err(reply.refusal()),
            _ if data.is_none() => Ok(Err(trouble)),
            _ => Err(trouble),
        }
    }
}
