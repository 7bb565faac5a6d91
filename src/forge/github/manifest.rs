//! Creating the GitHub App from a manifest.

use http::Method;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::setup::{EVENTS, OPTIONAL_PERMISSIONS, PERMISSIONS};
use crate::forge::http::{Call, Transport, escape};
use crate::forge::{Error, Kind, Result, settings};

#[derive(Debug, Deserialize)]
pub struct NewApp {
    pub id: u64,
    pub slug: String,
    pub pem: SecretString,
    pub webhook_secret: SecretString,
    pub html_url: String,
}

/// For a server that GitHub reaches at `base_url`. The caller adds `redirect_url`.
pub fn manifest(base_url: &str) -> Value {
    let base_url = base_url.trim_end_matches('/');
    let permissions = PERMISSIONS.iter().chain(&OPTIONAL_PERMISSIONS);
    json!({
        "name": "plangate",
        "url": base_url,
        "hook_attributes": { "url": format!("{base_url}/webhooks/github") },
        "public": false,
        "default_permissions": permissions.map(|(name, level)| ((*name).into(), json!(level))).collect::<Map<_, _>>(),
        "default_events": EVENTS.iter().chain(&["merge_group"]).collect::<Vec<_>>(),
    })
}

/// Trades the code that GitHub's redirect carries for the new App's credentials.
pub async fn convert(api_url: &Url, code: &str) -> Result<NewApp> {
    const AGAIN: &str = "Start the setup again: a code works once, for an hour.";
    let transport = Transport::new(Kind::GitHub, api_url.as_str(), settings::TIMEOUT, |_, _| AGAIN.into())
        .map_err(|error| Error::denied(error.to_string(), AGAIN))?;
    let code = escape(code);
    let call = Call::new(Method::POST, format!("/app-manifests/{code}/conversions"));
    let app = async { transport.send(call.into_request()?).await?.json() };
    // The code buys the private key, and messages name the path.
    app.await.map_err(|error| match error {
        Error::Retry { what, after } => Error::Retry { what: what.replace(&format!("/{code}/"), "/CODE/"), after },
        Error::Denied { what, .. } => Error::denied(what.replace(&format!("/{code}/"), "/CODE/"), AGAIN),
    })
}
