//! `POST /webhooks/…`: verify, queue, answer. The forge is called only to record an edit that it would hide.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::Semaphore;
use tracing::{debug, warn};

use super::App;
use super::routes::{Answer, unavailable};
use crate::forge::{Kind, Received};

/// No forge sends more.
pub const MOST_WEBHOOK_BYTES: usize = 25 << 20;

/// Anyone can send a body, and it is read whole before its signature is known. Larger ones than this take turns.
const USUAL_BYTES: u64 = 1 << 20;
static LARGE_BODIES: Semaphore = Semaphore::const_new(8);

/// Forges give up on a delivery by then.
const LONGEST_READ: Duration = Duration::from_secs(30);

/// The metric's label, and the answer.
type Refusal = (&'static str, Answer);

const TOO_LARGE: Refusal = ("too_large", (StatusCode::PAYLOAD_TOO_LARGE, "the body is over the limit of 25 MiB\n"));
const CUT_SHORT: Refusal = ("malformed", (StatusCode::BAD_REQUEST, "the body did not arrive whole\n"));
const MALFORMED: Refusal =
    ("malformed", (StatusCode::BAD_REQUEST, "the body is not an event; set the webhook's content type to JSON\n"));
const BAD_SIGNATURE: Refusal = (
    "bad_signature",
    (StatusCode::UNAUTHORIZED, "the signature is missing or wrong; give the webhook the secret that plangate has\n"),
);
const NOT_CONFIGURED: Refusal =
    ("not_configured", (StatusCode::NOT_FOUND, "plangate is not configured for this forge\n"));

pub(super) async fn receive(app: Arc<App>, forge: Kind, request: Request) -> Answer {
    let (result, answer) = match queue(&app, forge, request).await {
        Ok(result) => {
            debug!(forge = forge.slug(), result, "webhook");
            (result, (StatusCode::ACCEPTED, result))
        }
        Err((result, answer)) => {
            warn!(forge = forge.slug(), "webhook refused: {}", answer.1.trim_end());
            (result, answer)
        }
    };
    app.workers.metrics.webhook(forge, result);
    answer
}

async fn queue(app: &App, forge: Kind, request: Request) -> Result<&'static str, Refusal> {
    let webhook = app.webhook(forge).ok_or(NOT_CONFIGURED)?;
    let (request, body) = request.into_parts();
    let body = tokio::time::timeout(LONGEST_READ, read(body)).await.map_err(|_| CUT_SHORT)??;
    let not_stored = |error| ("not_stored", unavailable(error));
    match webhook.receive(&request.headers, &body, app.workers.clock.now()) {
        Received::BadSignature => return Err(BAD_SIGNATURE),
        Received::Malformed => return Err(MALFORMED),
        Received::Ignored => return Ok("ignored"),
        Received::Keys(keys) => {
            if let Some(adapter) = app.workers.bot().forge(forge)
                && let Err(error) = adapter.witness(&body).await
            {
                warn!(forge = forge.slug(), "a comment's edit was not recorded: {error}");
            }
            for key in keys {
                app.workers.accept(key).await.map_err(not_stored)?;
            }
        }
        Received::Repos(repos) => {
            for repo in repos {
                app.workers.watch(forge, repo).await.map_err(not_stored)?;
            }
        }
    }
    Ok("queued")
}

async fn read(body: Body) -> Result<Bytes, Refusal> {
    let _turn = match body.size_hint().exact() {
        Some(size) if size <= USUAL_BYTES => None,
        Some(size) if size > MOST_WEBHOOK_BYTES as u64 => return Err(TOO_LARGE),
        _ => LARGE_BODIES.acquire().await.ok(),
    };
    match Limited::new(body, MOST_WEBHOOK_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(TOO_LARGE),
        Err(_) => Err(CUT_SHORT),
    }
}
