//! Takes jobs from the queue and runs them. A worker never sleeps on a job: it puts it back for later.

mod job;
mod lease;
mod trouble;

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::metrics::Metrics;
use super::sweep::Sweep;
use super::{Bot, Clock};
use crate::forge::{Key, Kind, Repo};
use crate::store::{self, Job, Store};
pub(super) use trouble::Failure;
use trouble::Troubles;

/// Jobs that run at once in one process. Most of a job is waiting for the forge.
const WORKERS: usize = 24;

/// How often to look for jobs that have come due, or that another replica queued.
const POLL: Duration = Duration::from_millis(250);

/// How long running jobs get to finish at shutdown. Orchestrators usually kill after 30 seconds.
const GRACE: Duration = Duration::from_secs(15);

pub struct Workers {
    pub store: Store,
    pub clock: Clock,
    pub metrics: Metrics,
    bot: RwLock<Arc<Bot>>,
    sweep: Sweep,
    troubles: Troubles,
    wake: Notify,
    out_of_time: CancellationToken,
}

impl Workers {
    pub fn new(store: Store, bot: Bot, sweep_interval: Duration) -> Self {
        let clock = bot.clock().clone();
        Self {
            sweep: Sweep::new(sweep_interval, clock.now()),
            store,
            clock,
            metrics: Metrics::default(),
            bot: RwLock::new(Arc::new(bot)),
            troubles: Troubles::default(),
            wake: Notify::new(),
            out_of_time: CancellationToken::new(),
        }
    }

    pub fn bot(&self) -> Arc<Bot> {
        Arc::clone(&self.bot.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// For when a forge is configured while the server runs.
    pub fn replace_bot(&self, bot: Bot) {
        *self.bot.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(bot);
    }

    /// Once this returns, the key will be reconciled, whatever becomes of this process.
    pub async fn accept(&self, key: Key) -> store::Result<()> {
        let now = self.clock.now();
        self.store.mark(&Job::Reconcile(key), now).await.inspect_err(|_| self.sweep.missed_webhook(now))?;
        self.wake.notify_one();
        Ok(())
    }

    /// Sweeps this repository now, and from now on.
    pub async fn watch(&self, forge: Kind, repo: Repo) -> store::Result<()> {
        self.store.schedule(&Job::Sweep(forge, repo), self.clock.now()).await?;
        self.wake.notify_one();
        Ok(())
    }

    /// Sweeps every repository that is known, or that a forge lists.
    pub async fn sweep_all(&self) -> store::Result<()> {
        for forge in self.bot().forges() {
            self.store.keep(&Job::ListRepos(forge.kind()), self.clock.now()).await?;
        }
        self.store.hasten_sweeps(self.clock.now()).await
    }

    /// Works until told to stop, then lets the running jobs finish or hands them back.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let mut running = JoinSet::new();
        let mut has_database = true;
        while !stop.is_cancelled() {
            let filled = self.fill(&mut running).await;
            match &filled {
                Err(error) if has_database => warn!(%error, "the database is failing; no work is done meanwhile"),
                Ok(()) if !has_database => info!("the database answers again"),
                _ => {}
            }
            has_database = filled.is_ok();
            tokio::select! {
                () = self.wake.notified() => {}
                Some(_) = running.join_next() => {}
                () = tokio::time::sleep(POLL) => {}
                () = stop.cancelled() => {}
            }
        }
        let _ = tokio::time::timeout(GRACE, async { while running.join_next().await.is_some() {} }).await;
        self.out_of_time.cancel();
        while running.join_next().await.is_some() {}
    }

    /// Works until no job is due.
    pub async fn drain(self: &Arc<Self>) -> store::Result<()> {
        let mut running = JoinSet::new();
        loop {
            self.fill(&mut running).await?;
            tokio::select! {
                finished = running.join_next() => if finished.is_none() { return Ok(()) },
                () = self.wake.notified() => {}
            }
        }
    }

    async fn fill(self: &Arc<Self>, running: &mut JoinSet<()>) -> store::Result<()> {
        while running.len() < WORKERS
            && let Some(claim) = self.store.claim(self.clock.now()).await?
        {
            running.spawn(Arc::clone(self).work(claim));
        }
        Ok(())
    }

    /// In the OpenMetrics text format.
    pub async fn scrape(&self) -> String {
        let now = self.clock.now();
        self.metrics.backlog(self.store.backlog(now).await.ok(), now);
        for forge in self.bot().forges() {
            self.metrics.usage(forge.kind(), forge.usage());
        }
        self.metrics.text()
    }
}
