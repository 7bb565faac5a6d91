//! The table of routes, and those that report on the server itself.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use tracing::error;

use super::{App, hold, setup, webhooks};
use crate::forge::Kind;
use crate::store;

/// A status, and a line for whoever reads the forge's delivery log or the job's output.
pub(super) type Answer = (StatusCode, &'static str);

pub(super) fn router(app: Arc<App>) -> Router {
    let mut router = Router::new()
        .route("/gitlab/hold", post(hold::hold))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .merge(setup::router());
    for forge in Kind::ALL {
        let receive = move |State(app), request| webhooks::receive(app, forge, request);
        router = router.route(&format!("/webhooks/{}", forge.slug()), post(receive));
    }
    router.with_state(app)
}

async fn ready(State(app): State<Arc<App>>) -> Answer {
    app.workers.store.probe().await.map_or_else(unavailable, |()| (StatusCode::OK, "ok\n"))
}

async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, OPEN_METRICS)], app.workers.scrape().await)
}

pub(super) fn unavailable(error: store::Error) -> Answer {
    error!(%error, "the database cannot be written; check its disk, or the connection to it");
    (StatusCode::SERVICE_UNAVAILABLE, "plangate cannot write to its database; its log says why\n")
}
