//! One run of one job, and what becomes of the job afterwards.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use tracing::{Instrument, Span, debug, error, error_span, field, info, warn};

use super::lease::Lease;
use super::trouble::back_off;
use super::{Failure, Workers};
use crate::bot::metrics::verdict_name;
use crate::bot::{Bot, Outcome, sweep};
use crate::forge::{self, Key, Subject};
use crate::gate::Verdict;
use crate::store::{self, Claim, Job, Seen};

const LONGEST_RUN: Duration = Duration::from_mins(15);

/// New installations announce themselves by webhook, so this only covers a lost one.
const LIST_REPOS_EVERY: Duration = Duration::from_hours(1);

/// A repository that refuses plangate is tried this seldom, and forgotten after a week of it.
const RETRY_DENIED_SWEEP_EVERY: Duration = Duration::from_hours(1);
const MOST_DENIED_SWEEPS: u32 = 24 * 7;

/// When the job is to run again, if at all.
type Again = Option<Timestamp>;

impl Workers {
    pub(super) async fn work(self: Arc<Self>, claim: Claim) {
        let span = span(&claim.job);
        if let Err(error) = self.attend(&claim).instrument(span.clone()).await {
            span.in_scope(|| warn!(%error, "the database failed; the job runs again when its lease ends"));
        }
    }

    async fn attend(&self, claim: &Claim) -> store::Result<()> {
        let (store, job) = (&self.store, &claim.job);
        if let Some(until) = self.troubles.paused_until(job, self.clock.now()) {
            return store.retry(claim, until).await;
        }
        let lease = Lease { store, clock: &self.clock, claim };
        let result = tokio::select! {
            result = AssertUnwindSafe(self.perform(&lease)).catch_unwind() => result.unwrap_or(Err(Failure::Panic)),
            () = tokio::time::sleep(LONGEST_RUN) => Err(Failure::Timeout),
            () = lease.lost() => return self.yield_to_successor(job).await,
            () = self.out_of_time.cancelled() => return store.retry(claim, self.clock.now()).await,
        };
        if !store.renew(claim, self.clock.now()).await? {
            return self.yield_to_successor(job).await;
        }
        match result {
            Ok(again) => {
                self.metrics.job(job.forge(), "done");
                match again {
                    Some(due_at) => store.repeat(claim, due_at).await,
                    None => store.finish(claim, self.clock.now()).await,
                }
            }
            Err(Failure::Forge(forge::Error::Denied { what, fix })) => self.give_up(claim, &what, &fix).await,
            Err(failure) => self.retry(claim, &failure).await,
        }
    }

    /// A write of ours may have landed after the successor's, so the job runs once more.
    async fn yield_to_successor(&self, job: &Job) -> store::Result<()> {
        warn!("the lease ran out, and another worker took the job");
        self.metrics.job(job.forge(), "superseded");
        self.store.schedule(job, self.clock.now()).await
    }

    async fn retry(&self, claim: &Claim, failure: &Failure) -> store::Result<()> {
        let now = self.clock.now();
        let (result, due_at) = match failure {
            Failure::Forge(forge::Error::Retry { after: Some(wait), .. }) => {
                ("rate_limited", self.troubles.pause(&claim.job, now, *wait))
            }
            Failure::Panic => ("panicked", now + back_off(claim.attempts)),
            _ => ("failed", now + back_off(claim.attempts)),
        };
        self.metrics.job(claim.job.forge(), result);
        warn!(attempt = claim.attempts, retry_in_seconds = due_at.duration_since(now).as_secs(), "{failure}");
        self.store.retry(claim, due_at).await
    }

    /// Retrying cannot help. A later sweep or webhook finds out whether someone has applied the fix.
    async fn give_up(&self, claim: &Claim, what: &str, fix: &str) -> store::Result<()> {
        let (store, now) = (&self.store, self.clock.now());
        self.metrics.job(claim.job.forge(), "denied");
        if self.troubles.is_news(&claim.job, fix, now) {
            error!("{what}. {fix}");
        }
        match &claim.job {
            Job::Reconcile(Key { forge, repo, subject: Subject::Pull(number) }) => {
                store.unsettle(*forge, repo, *number).await?;
            }
            Job::Reconcile(Key { forge, repo, .. }) => store.unsettle_repo(*forge, repo).await?,
            Job::Sweep(forge, repo) if claim.attempts >= MOST_DENIED_SWEEPS => store.forget_repo(*forge, repo).await?,
            Job::Sweep(..) | Job::ListRepos(_) => return store.retry(claim, now + RETRY_DENIED_SWEEP_EVERY).await,
        }
        store.finish(claim, now).await
    }

    async fn perform(&self, lease: &Lease<'_>) -> Result<Again, Failure> {
        let (job, started_at) = (&lease.claim.job, self.clock.now());
        let bot = self.bot();
        let forge = bot.configured(job.forge())?;
        match job {
            Job::Reconcile(key) => self.reconcile(&bot, key, lease).await,
            Job::Sweep(_, repo) => {
                self.sweep.run(&self.store, forge, repo, started_at).await?;
                debug!("swept");
                Ok(Some((started_at + self.sweep.interval).max(self.clock.now())))
            }
            Job::ListRepos(kind) => {
                for repo in forge.repos().await? {
                    self.store.keep(&Job::Sweep(*kind, repo), started_at).await?;
                }
                Ok(Some(started_at + LIST_REPOS_EVERY.max(self.sweep.interval)))
            }
        }
    }

    async fn reconcile(&self, bot: &Bot, key: &Key, lease: &Lease<'_>) -> Result<Again, Failure> {
        let (started_at, asked_at) = (self.clock.now(), lease.claim.asked_at);
        self.store.keep(&Job::Sweep(key.forge, key.repo.clone()), started_at + self.sweep.interval).await?;
        let outcome = bot.reconcile(key, lease).await?;
        let now = self.clock.now();
        if let Some(verdict) = outcome.verdict {
            self.metrics.verdict(key.forge, verdict, asked_at, now);
            info!(
                verdict = verdict_name(verdict),
                milliseconds = now.duration_since(started_at).as_millis() as i64,
                "reconciled"
            );
        }
        for key in &outcome.follow {
            let job = Job::Reconcile(key.clone());
            match asked_at {
                Some(asked_at) => self.store.mark(&job, asked_at).await?,
                None => self.store.schedule(&job, now).await?,
            }
        }
        if let Subject::Pull(number) = key.subject {
            self.record(key, number, &outcome, started_at).await?;
        }
        Ok(outcome.again.map(|wait| now + wait))
    }

    async fn record(&self, key: &Key, number: u64, outcome: &Outcome, checked_at: Timestamp) -> store::Result<()> {
        let (store, Key { forge, repo, .. }) = (&self.store, key);
        // The worst verdict on a commit stands, so leaving a commit can free the pull requests that stay on it.
        let head = outcome.seen.as_ref().map(|listed| listed.head.as_str());
        for other in store.left_behind(*forge, repo, number, head).await? {
            store.schedule(&Job::Reconcile(Key { subject: Subject::Pull(other), ..key.clone() }), checked_at).await?;
        }
        let Some(listed) = &outcome.seen else { return store.forget(*forge, repo, number).await };
        let seen = Seen {
            number,
            head: listed.head.clone(),
            updated_at: listed.updated_at,
            checked_at,
            settled: matches!(outcome.verdict, Some(Verdict::Passed | Verdict::Blocked)),
            acknowledgements: outcome
                .acknowledged
                .as_ref()
                .map(|comments| sweep::digest(comments.iter().map(|comment| (comment.id, comment.body.as_str())))),
        };
        store.remember(*forge, repo, &seen).await
    }
}

/// At the highest level, so that every line says what it is about whatever the filter.
fn span(job: &Job) -> Span {
    let repo = job.repo().map(|repo| repo.0.as_str());
    let span = error_span!("job", forge = job.forge().slug(), repo, pull = field::Empty, commit = field::Empty);
    if let Job::Reconcile(key) = job {
        match &key.subject {
            Subject::Pull(number) => span.record("pull", number),
            Subject::Commit(commit) | Subject::Group(forge::Group { commit, .. }) => span.record("commit", commit),
        };
    }
    span
}
