//! The server: HTTP routes in front of the queue, and the workers behind it.

mod credentials;
mod hold;
pub mod logs;
mod routes;
mod setup;
mod webhooks;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use axum::serve::ListenerExt;
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::bot::worker::Workers;
use crate::bot::{self, Bot};
use crate::forge::{self, Env, Forge, Kind, SettingsError, Webhook};
use crate::store::{self, Location, Store};
pub use credentials::{Credentials, CredentialsError};
pub use setup::Setup;
pub use webhooks::MOST_WEBHOOK_BYTES;

pub const DEFAULT_SWEEP: Duration = Duration::from_secs(300);

/// A client that keeps its request open does not hold up the exit for longer.
const LONGEST_STOP: Duration = Duration::from_secs(25);

/// A forge, and the means to verify its webhooks.
pub type Served = (Arc<dyn Forge>, Webhook);

/// Every forge that these settings configure. Makes no request.
pub fn served(env: Env<'_>) -> Result<Vec<Served>, SettingsError> {
    let configured = forge::settings::served(env)?.into_iter();
    configured.map(|(settings, webhook)| Ok((forge::connect(&settings)?, webhook))).collect()
}

pub struct Settings {
    pub listen: SocketAddr,
    pub database: Location,
    pub sweep: Duration,
    pub forges: Vec<Served>,
    /// Offers `/setup`, until it has made a GitHub App.
    pub setup: Option<Setup>,
    pub bot: bot::Options,
    pub pace: Pace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Jobs run as they come due, starting with a sweep.
    Continuous,
    /// Jobs run only within [`Server::settle`].
    OnRequest,
}

impl Settings {
    /// For a server within another program: a free port on loopback, no file, and no work until asked.
    pub fn new(forges: Vec<Served>) -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            database: Location::memory(),
            sweep: DEFAULT_SWEEP,
            forges,
            setup: None,
            bot: bot::Options::default(),
            pace: Pace::OnRequest,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("cannot use {0}: {1}")]
    Database(Location, Box<store::Error>),
}

/// A running server. Dropping it abandons its jobs, as a crash would.
pub struct Server {
    app: Arc<App>,
    address: SocketAddr,
    tasks: JoinSet<()>,
    stop: DropGuard,
}

/// What the routes share.
struct App {
    workers: Arc<Workers>,
    webhooks: RwLock<BTreeMap<Kind, Webhook>>,
    bot_options: bot::Options,
    setup: tokio::sync::Mutex<Option<Setup>>,
}

impl App {
    /// Serves these forges from now on, and no others.
    fn serve(&self, forges: Vec<Served>) {
        let webhooks = forges.iter().map(|(forge, webhook)| (forge.kind(), webhook.clone())).collect();
        self.workers
            .replace_bot(Bot::new(forges.into_iter().map(|(forge, _)| forge).collect(), self.bot_options.clone()));
        *self.webhooks.write().unwrap_or_else(PoisonError::into_inner) = webhooks;
    }

    fn webhook(&self, forge: Kind) -> Option<Webhook> {
        self.webhooks.read().unwrap_or_else(PoisonError::into_inner).get(&forge).cloned()
    }
}

impl Server {
    pub async fn start(settings: Settings) -> Result<Self, StartError> {
        let Settings { listen, database, sweep, forges, setup, bot: bot_options, pace } = settings;
        let cannot_listen = |error| StartError::Listen(listen, error);
        let cannot_store = |error| StartError::Database(database.clone(), Box::new(error));
        let listener = TcpListener::bind(listen).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let store = Store::open(&database).await.map_err(cannot_store)?;

        let workers = Arc::new(Workers::new(store, Bot::new(Vec::new(), bot_options.clone()), sweep));
        let app = Arc::new(App { workers, webhooks: RwLock::default(), bot_options, setup: setup.into() });
        app.serve(forges);
        let (mut tasks, stop) = (JoinSet::new(), CancellationToken::new());
        if pace == Pace::Continuous {
            app.workers.sweep_all().await.map_err(cannot_store)?;
            tasks.spawn(Arc::clone(&app.workers).run(stop.clone()));
        }
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let http = axum::serve(listener, routes::router(Arc::clone(&app)));
        let http = http.with_graceful_shutdown(stop.clone().cancelled_owned());
        // It outlasts a failed `accept`, and so never returns an error.
        tasks.spawn(async move { drop(http.await) });
        Ok(Self { app, address, tasks, stop: stop.drop_guard() })
    }

    /// With no trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Runs jobs until none is due by the server's clock.
    pub async fn settle(&self) -> store::Result<()> {
        self.app.workers.drain().await
    }

    /// Sweeps every repository now, and settles.
    pub async fn sweep(&self) -> store::Result<()> {
        self.app.workers.sweep_all().await?;
        self.settle().await
    }

    /// When the next reconcile is due: a retry, or another look at a verdict that is waiting.
    pub async fn next_due(&self) -> store::Result<Option<Timestamp>> {
        let workers = &self.app.workers;
        Ok(workers.store.backlog(workers.clock.now()).await?.next_reconcile_at)
    }

    /// Answers the requests in flight, and finishes the running jobs or hands them back to the queue.
    pub async fn stop(mut self) {
        drop(self.stop);
        let _ = tokio::time::timeout(LONGEST_STOP, async { while self.tasks.join_next().await.is_some() {} }).await;
        self.app.workers.store.close().await;
    }
}
