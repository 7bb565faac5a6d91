//! The log, as text or JSON lines.

use std::io::{self, IsTerminal};
use std::str::FromStr;

use tracing::{Subscriber, error};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, fmt};

#[derive(Clone, Copy, Debug, Default)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err("it must be `text` or `json`"),
        }
    }
}

/// Sends this process's log, and its panics, to standard error.
pub fn start(levels: Targets, format: Format) {
    // Only a second call fails, and the first one's log then stands.
    let _ = tracing::subscriber::set_global_default(subscriber(levels, format));
    // A panic's message can quote the text that was being read, which may be a secret.
    std::panic::set_hook(Box::new(|panic| {
        error!(at = panic.location().map(ToString::to_string), "plangate panicked");
    }));
}

fn subscriber(levels: Targets, format: Format) -> impl Subscriber + Send + Sync {
    let layer = fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let layer = match format {
        Format::Text => layer.with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).boxed(),
        Format::Json => layer.json().flatten_event(true).with_span_list(false).boxed(),
    };
    // Libraries log headers, signed URLs and connection settings, so no level lets them in.
    let ours = filter_fn(|metadata| metadata.target().starts_with(env!("CARGO_CRATE_NAME")));
    tracing_subscriber::registry().with(layer).with(ours).with(levels)
}
