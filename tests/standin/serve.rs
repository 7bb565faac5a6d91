//! HTTP for both dialects: two origins, the log, faults and paging.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, Response};
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::faults::{Fault, wait_out};
use super::model::State;
use super::{Flavor, Logged, github, gitlab, lock, sparse};

pub struct Request {
    pub method: String,
    /// As it was sent, without the query.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    /// JSON, or a form's fields as strings.
    pub body: Value,
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
}

impl Request {
    /// The path's decoded segments after `prefix`.
    pub fn segments(&self, prefix: &str) -> Option<Vec<String>> {
        let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned();
        Some(self.path.strip_prefix(prefix)?.strip_prefix('/')?.split('/').map(decode).collect())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn bearer(&self) -> Option<&str> {
        self.header("authorization")?.strip_prefix("Bearer ")
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.body[name].as_str()
    }

    /// The page that is asked for, and the next one's number if there is one.
    pub fn page<T>(&self, items: impl IntoIterator<Item = T>, default_size: usize) -> (Vec<T>, Option<usize>) {
        let number = |name| self.parameter(name).and_then(|value| value.parse::<usize>().ok());
        let (size, page) = (number("per_page").unwrap_or(default_size).min(100), number("page").unwrap_or(1));
        let mut rest = items.into_iter().skip((page - 1) * size);
        (rest.by_ref().take(size).collect(), rest.next().map(|_| page + 1))
    }

    pub fn link_to(&self, origin: &str, page: usize) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.query.iter().filter(|(name, _)| *name != "page"));
        format!("<{origin}{}?{}>; rel=\"next\"", self.path, query.append_pair("page", &page.to_string()).finish())
    }
}

impl Answer {
    pub fn bytes(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::bytes(status, body.to_string()).with("content-type", "application/json")
    }

    pub fn ok(body: Value) -> Self {
        Self::json(200, body)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "message": message }))
    }

    pub fn redirect(location: String) -> Self {
        Self::bytes(302, "").with("location", location)
    }

    pub fn to_storage(state: &State, artifact: u64) -> Self {
        Self::redirect(format!("{}/storage/{artifact}?signature=signed-for-a-minute", state.storage))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub fn start(flavor: Flavor) -> (Arc<Mutex<State>>, oneshot::Sender<()>) {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [origin, storage] = listeners.each_ref().map(|listener| format!("http://{}", listener.local_addr().unwrap()));
    let state = Arc::new(Mutex::new(State::new(flavor, origin, storage)));
    let (running, stopped) = oneshot::channel();
    let shared = state.clone();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            for (listener, route) in listeners.into_iter().zip([forge as Route, store]) {
                listener.set_nonblocking(true).unwrap();
                let (listener, state) = (tokio::net::TcpListener::from_std(listener).unwrap(), shared.clone());
                let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
                let app = axum::Router::new().fallback(move |request| handle(state.clone(), route, request));
                tokio::spawn(axum::serve(listener, app).into_future());
            }
            stopped.await.ok();
        });
    });
    (state, running)
}

type Route = fn(&mut State, &Request) -> Answer;

fn forge(state: &mut State, request: &Request) -> Answer {
    state.calls += 1;
    let dialect: Route = if state.is_gitlab() { gitlab::answer } else { github::answer };
    if state.knobs.sparse {
        return sparse::refusal(request).unwrap_or_else(|| sparse::thin(request, dialect(state, request)));
    }
    dialect(state, request)
}

fn store(state: &mut State, request: &Request) -> Answer {
    state.token_leaked |=
        ["authorization", "private-token", "job-token"].iter().any(|name| request.header(name).is_some());
    state.downloads += 1;
    let mut artifacts = state.repos.iter().flat_map(|repo| &repo.runs).flat_map(|run| &run.artifacts);
    match artifacts.find(|artifact| request.path == format!("/storage/{}", artifact.id)) {
        Some(artifact) => Answer::bytes(200, artifact.zip.clone()).with("content-type", "application/zip"),
        None => Answer::bytes(404, ""),
    }
}

async fn handle(state: Arc<Mutex<State>>, route: Route, request: axum::extract::Request) -> Response<Body> {
    let (head, body) = request.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let form = |bytes: &[u8]| url::form_urlencoded::parse(bytes).into_owned().collect::<BTreeMap<_, _>>();
    let request = Request {
        method: head.method.to_string(),
        path: head.uri.path().into(),
        query: form(head.uri.query().unwrap_or_default().as_bytes()),
        headers: head.headers,
        body: match serde_json::from_slice(&bytes) {
            Err(_) if !bytes.is_empty() => json!(form(&bytes)),
            parsed => parsed.unwrap_or_default(),
        },
    };
    let (place, fault, pause, delay) = {
        let mut state = lock(&state);
        let place = state.log.last_key_value().map_or(0, |(place, _)| place + 1);
        let body = if request.body.is_null() { String::new() } else { request.body.to_string() };
        state.log.insert(place, Logged { method: request.method.clone(), path: request.path.clone(), body, status: 0 });
        let (faults, target) = (&mut state.faults, head.uri.to_string());
        (place, faults.failure(&request.method, &target), faults.pause(&request.method, &target), faults.delay)
    };
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }

    let (before, after) = if request.method == "GET" { (None, pause) } else { (pause, None) };
    wait_out(before).await;
    let answer = match fault {
        None => route(&mut lock(&state), &request),
        Some(Fault::Timeout) => std::future::pending().await,
        Some(Fault::Dropped) => {
            let broken = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("dropped"))]);
            return Response::new(Body::from_stream(broken));
        }
        Some(fault) => failure(&mut lock(&state), route, &request, fault),
    };
    wait_out(after).await;

    let mut state = lock(&state);
    state.log.entry(place).and_modify(|logged| logged.status = answer.status);
    let response = Response::builder().status(answer.status);
    let response = response.header("date", state.now.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string());
    let headers = answer.headers.into_iter().unique_by(|(name, _)| *name);
    headers.fold(response, |response, (name, value)| response.header(name, value)).body(answer.body.into()).unwrap()
}

fn failure(state: &mut State, route: Route, request: &Request, fault: Fault) -> Answer {
    match fault {
        Fault::RateLimit(seconds) | Fault::SecondaryRateLimit(seconds) if state.is_gitlab() => {
            Answer::bytes(429, "Retry later\n").with("retry-after", if seconds == 0 { 60 } else { seconds })
        }
        Fault::RateLimit(seconds) => Answer::error(403, "API rate limit exceeded")
            .with("x-ratelimit-remaining", 0)
            .with("x-ratelimit-reset", state.now.as_second().unsigned_abs() + seconds),
        Fault::SecondaryRateLimit(seconds) => {
            let answer = Answer::error(403, "You have exceeded a secondary rate limit.");
            if seconds == 0 { answer } else { answer.with("retry-after", seconds) }
        }
        Fault::Forbidden if state.is_gitlab() => Answer::error(403, "403 Forbidden"),
        Fault::Forbidden => Answer::error(403, "Resource not accessible by integration"),
        Fault::NotFound => Answer::error(404, "Not Found"),
        Fault::Unprocessable => Answer::error(422, "Sorry, this diff is taking too long to generate."),
        _ => {
            if fault == Fault::StoredThenFailed {
                route(state, request);
            }
            Answer::bytes(502, "<html>Bad Gateway</html>")
        }
    }
}
