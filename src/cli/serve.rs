//! `plangate serve`.

use std::fmt::Display;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, anyhow};
use tracing::{Level, info, warn};
use tracing_subscriber::filter::Targets;

use super::input;
use crate::bot;
use crate::forge::{self, Env};
use crate::server::{self, Credentials, Pace, Server, Settings, Setup, StartError, logs};
use crate::store::Location;

const LISTEN: &str = "PLANGATE_LISTEN";
const DATABASE_URL: &str = "PLANGATE_DATABASE_URL";

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Settings come from the environment. Each secret can also be read from a file that NAME_FILE names.

  PLANGATE_LISTEN                 127.0.0.1:8080
  PLANGATE_DATABASE_URL           sqlite:plangate.db, or postgres://USER:PASSWORD@HOST/DATABASE
  PLANGATE_SWEEP_SECONDS          300; how often to look for what lost webhooks would have told
  PLANGATE_LOG                    info; or error, warn, debug, trace
  PLANGATE_LOG_FORMAT             text, or json
  PLANGATE_TEMPLATES              a folder of templates that replace the comment's
  PLANGATE_CACHE_MIB              256; memory for plans kept between reviews
  PLANGATE_READING_MIB            512; memory for plans being read
  PLANGATE_CREDENTIALS_FILE       where /setup keeps the GitHub App; beside the database

  PLANGATE_GITHUB_WEBHOOK_SECRET  with PLANGATE_GITHUB_APP_ID and PLANGATE_GITHUB_PRIVATE_KEY,
                                  or PLANGATE_GITHUB_TOKEN; PLANGATE_GITHUB_API_URL for Enterprise
  PLANGATE_GITLAB_WEBHOOK_SECRET  with PLANGATE_GITLAB_TOKEN and PLANGATE_GITLAB_URL
  PLANGATE_GITEA_WEBHOOK_SECRET   with PLANGATE_GITEA_TOKEN and PLANGATE_GITEA_URL

Examples:
  plangate serve                  with no forge set, logs a link that creates the GitHub App
  PLANGATE_GITLAB_TOKEN_FILE=token PLANGATE_GITLAB_WEBHOOK_SECRET_FILE=secret plangate serve")]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    let env =
        |name: &str| std::env::var_os(name).map(|it| it.to_string_lossy().into_owned()).filter(|it| !it.is_empty());
    logs::start(log_levels(&env)?, parse(&env, "PLANGATE_LOG_FORMAT")?.unwrap_or_default());
    let runtime = tokio::runtime::Runtime::new().context("cannot start the worker threads")?;
    let served = runtime.block_on(serve(&env));
    // A review whose job was handed back may still be computing.
    runtime.shutdown_background();
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve(env: Env<'_>) -> anyhow::Result<()> {
    let settings = settings(env)?;
    let forges: Vec<_> = settings.forges.iter().map(|(forge, _)| forge.kind().slug()).collect();
    let (database, setup_link) = (settings.database.to_string(), settings.setup.as_ref().map(Setup::link));
    let told_to_stop = signals().context("cannot listen for signals")?;
    let server = Server::start(settings).await.map_err(|error| match error {
        StartError::Listen(..) => anyhow!("{LISTEN}: {error}"),
        StartError::Database(..) => anyhow!("{DATABASE_URL}: {error}"),
    })?;
    info!(forges = forges.join(","), database, "listening on {}", server.url());
    if let Some(link) = setup_link {
        warn!("no forge is configured. To create the GitHub App, open {}{link}", server.url());
    }
    told_to_stop.await;
    info!("stopping");
    server.stop().await;
    Ok(())
}

fn settings(env: Env<'_>) -> anyhow::Result<Settings> {
    let credentials = Credentials::load(env)?;
    let forges = server::served(&|name| env(name).or_else(|| credentials.get(name)))?;
    let setup = if forges.is_empty() {
        Some(
            Setup::new(forge::settings::url(forge::Kind::GitHub, env)?, Credentials::path(env))
                .map_err(|error| anyhow!("cannot make the setup link: {error}"))?,
        )
    } else {
        None
    };
    let mebibytes = |name| anyhow::Ok(count(env, name)?.map(|count| count << 20));
    let defaults = bot::Options::default();
    let bot = bot::Options {
        templates: input::load_templates(env("PLANGATE_TEMPLATES").as_ref().map(std::path::Path::new))
            .context("PLANGATE_TEMPLATES")?
            .into(),
        cache_bytes: mebibytes("PLANGATE_CACHE_MIB")?.unwrap_or(defaults.cache_bytes),
        reading_bytes: mebibytes("PLANGATE_READING_MIB")?.unwrap_or(defaults.reading_bytes),
        ..defaults
    };
    let sweep = count(env, "PLANGATE_SWEEP_SECONDS")?.map_or(server::DEFAULT_SWEEP, Duration::from_secs);
    Ok(Settings { listen: listen(env)?, database: database(env)?, sweep, forges, setup, bot, pace: Pace::Continuous })
}

fn listen(env: Env<'_>) -> anyhow::Result<SocketAddr> {
    let Some(text) = env(LISTEN) else { return Ok((Ipv4Addr::LOCALHOST, 8080).into()) };
    let address = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    address.with_context(|| format!("{LISTEN}: it must be an address and a port, like 0.0.0.0:8080"))
}

fn database(env: Env<'_>) -> anyhow::Result<Location> {
    match forge::settings::secret(env, DATABASE_URL)? {
        Some(url) => secrecy::ExposeSecret::expose_secret(&url).parse().context(DATABASE_URL),
        None => Ok(Location::file("plangate.db")),
    }
}

/// `RUST_LOG` is a habit of many operators, and is used if it can be read.
fn log_levels(env: Env<'_>) -> anyhow::Result<Targets> {
    let level = parse::<Level>(env, "PLANGATE_LOG")?.map(|level| Targets::new().with_default(level));
    Ok(level.or_else(|| env("RUST_LOG")?.parse().ok()).unwrap_or_else(|| Targets::new().with_default(Level::INFO)))
}

fn count(env: Env<'_>, name: &str) -> anyhow::Result<Option<u64>> {
    let count = parse::<NonZeroU32>(env, name).map_err(|_| anyhow!("{name}: it must be a whole number above 0"))?;
    Ok(count.map(|count| count.get().into()))
}

fn parse<T: FromStr<Err: Display>>(env: Env<'_>, name: &str) -> anyhow::Result<Option<T>> {
    env(name).map(|text| text.trim().parse().map_err(|error| anyhow!("{name}: {error}"))).transpose()
}

#[cfg(unix)]
fn signals() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn signals() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { drop(interrupt.recv().await) })
}
