//! `/setup`: creates the GitHub App from a manifest, once.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use handlebars::Handlebars;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tracing::{error, info};
use url::Url;

use super::credentials::{self, Credentials};
use super::{App, served};
use crate::forge::github::manifest;
use crate::forge::{Kind, settings};

const PAGE: &str = include_str!("setup.html.hbs");

pub struct Setup {
    api_url: Url,
    credentials_file: PathBuf,
    /// Opens the page. Only the log has it.
    token: String,
    /// Comes back from GitHub with the code. Only the page has it.
    state: String,
}

impl Setup {
    pub fn new(api_url: Url, credentials_file: PathBuf) -> Result<Self, getrandom::Error> {
        Ok(Self { api_url, credentials_file, token: unguessable()?, state: unguessable()? })
    }

    /// The path and query that open the page.
    pub fn link(&self) -> String {
        format!("/setup?token={}", self.token)
    }
}

#[derive(serde::Deserialize)]
struct Visit {
    token: Option<String>,
    code: Option<String>,
    state: Option<String>,
}

pub(super) fn router() -> Router<Arc<App>> {
    Router::new().route("/setup", get(visit))
}

async fn visit(State(app): State<Arc<App>>, headers: HeaderMap, Query(visit): Query<Visit>) -> Response {
    // GitHub hands out the App's key once, so the work goes on if the browser leaves.
    let answer = tokio::spawn(async move {
        let mut pending = app.setup.lock().await;
        let Some(setup) = pending.as_ref() else { return StatusCode::NOT_FOUND.into_response() };
        match visit {
            Visit { code: Some(code), state: Some(state), .. } if is_same(&state, &setup.state) => {
                match finish(&app, setup, &code).await {
                    Ok(created) => {
                        *pending = None;
                        page(StatusCode::OK, json!({ "created": created }))
                    }
                    Err(problem) => {
                        error!("the GitHub App could not be set up: {problem}");
                        page(StatusCode::BAD_GATEWAY, json!({ "problem": problem, "retry": setup.link() }))
                    }
                }
            }
            Visit { token: Some(token), .. } if is_same(&token, &setup.token) => offer(setup, &headers),
            _ => page(
                StatusCode::FORBIDDEN,
                json!({ "problem": "Open the link that plangate logged at its latest start." }),
            ),
        }
    });
    answer.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn offer(setup: &Setup, headers: &HeaderMap) -> Response {
    if let Err(problem) = credentials::draft(&setup.credentials_file) {
        return page(StatusCode::INTERNAL_SERVER_ERROR, json!({ "problem": format!("plangate {problem}.") }));
    }
    // The page's script corrects this guess from the browser's address bar.
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let base = format!("{}://{}", header("x-forwarded-proto").unwrap_or("http"), header("host").unwrap_or("localhost"));
    let mut manifest = manifest::manifest(&base);
    manifest["redirect_url"] = format!("{base}/setup").into();
    let permissions = manifest["default_permissions"].as_object().into_iter().flatten();
    let permissions: Vec<_> = permissions.map(|(name, level)| json!([name.replace('_', " "), level])).collect();
    let form = json!({
        "github": settings::web_url(Kind::GitHub, &setup.api_url),
        "state": setup.state,
        "base": base,
        "manifest": manifest.to_string(),
        "permissions": permissions,
    });
    page(StatusCode::OK, json!({ "form": form }))
}

/// Returns what the last page shows.
async fn finish(app: &App, setup: &Setup, code: &str) -> Result<Value, String> {
    let created = manifest::convert(&setup.api_url, code).await.map_err(|error| error.to_string())?;
    let settings = [
        ("API_URL", setup.api_url.to_string()),
        ("APP_ID", created.id.to_string()),
        ("PRIVATE_KEY", created.pem.expose_secret().to_owned()),
        ("WEBHOOK_SECRET", created.webhook_secret.expose_secret().to_owned()),
    ];
    let credentials = Credentials(settings.map(|(name, value)| (format!("PLANGATE_GITHUB_{name}"), value)).into());
    let stranded = |error: &dyn std::error::Error| {
        format!("GitHub created the App {}, but: {error}. Delete the App on GitHub and start again.", created.slug)
    };
    let forges = served(&|name| credentials.get(name)).map_err(|error| stranded(&error))?;
    credentials.save(&setup.credentials_file).map_err(|error| stranded(&error))?;
    app.serve(forges);
    let file = setup.credentials_file.display().to_string();
    info!(app = created.slug, credentials = file, "the GitHub App is created; install it on your repositories");
    if let Err(error) = app.workers.sweep_all().await {
        error!(%error, "the database failed; repositories become known by their webhooks");
    }
    Ok(json!({ "name": created.slug, "install": format!("{}/installations/new", created.html_url), "file": file }))
}

fn page(status: StatusCode, mut content: Value) -> Response {
    let Ok(nonce) = unguessable() else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
    let policy =
        format!("default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; frame-ancestors 'none'");
    content["nonce"] = nonce.into();
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    match Handlebars::new().render_template(PAGE, &content) {
        Ok(html) => (status, headers, Html(html)).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn unguessable() -> Result<String, getrandom::Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(data_encoding::HEXLOWER.encode(&bytes))
}

/// Compares digests, so that the time taken tells nothing of the secret.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}
