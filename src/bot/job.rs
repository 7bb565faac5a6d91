//! Reconciles from inside a CI job, where there is no queue to come back from.

use std::collections::VecDeque;
use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use tokio::time::{Instant, sleep};

use super::pull::{POLL, SOON};
use super::{Bot, Done, Permit, Reviewed, Visit};
use crate::discover::Upload;
use crate::discover::coverage::Caller;
use crate::forge::{Error, Key, Pipeline, Result, Subject};
use crate::gate::Verdict;

/// How often a pull request that keeps changing under the job is read again.
const MOST_RESTARTS: usize = 3;
/// A job does not sit out a rate limit that asks for longer.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The CI job that plangate runs in.
#[derive(Debug, Default)]
pub struct Job {
    pub caller: Caller,
    /// Plans from the command line, in place of the artifacts.
    pub plans: Option<Vec<Upload>>,
    /// The head commit that this job's plans are for. If there is a later one, nothing is written.
    pub commit: Option<String>,
    pub pipeline: Option<Pipeline>,
    /// The job's own result blocks the merge, so no status is posted.
    pub is_gate: bool,
    pub url: Option<String>,
    /// How long to keep looking while the verdict is `waiting`.
    pub wait: Duration,
}

/// What a job found for one pull request or merge group.
#[derive(Debug)]
pub enum JobReport {
    Judged {
        verdict: Verdict,
        reviewed: Box<Reviewed>,
        status_error: Option<Error>,
        comment_error: Option<Error>,
    },
    /// A later push has a job of its own.
    Overtaken,
}

/// CI's own concurrency groups keep jobs apart.
struct Unleased;

#[async_trait]
impl Permit for Unleased {
    async fn confirm(&self) -> Result<()> {
        Ok(())
    }
}

impl Bot {
    /// Reconciles what the keys lead to. Empty if that is nothing open.
    pub async fn run_job(&self, keys: Vec<Key>, job: &Job) -> Result<Vec<JobReport>> {
        let started = Instant::now();
        let (mut queue, mut visited, mut reports) = (VecDeque::from(keys), Vec::new(), Vec::new());
        while let Some(key) = queue.pop_front() {
            if visited.contains(&key) {
                continue;
            }
            let visit = Visit { job: Some(job), ..self.visit(key.forge, &key.repo)? };
            let Done { outcome, reviewed, status_error, comment_error } =
                visit.settle(&key.subject, job.wait.saturating_sub(started.elapsed())).await?;
            match outcome.verdict.zip(reviewed) {
                Some((verdict, reviewed)) => {
                    reports.push(JobReport::Judged { verdict, reviewed: reviewed.into(), status_error, comment_error })
                }
                None => reports.extend(outcome.seen.map(|_| JobReport::Overtaken)),
            }
            // This job's plans and pipeline say nothing of another pull request.
            if job.commit.is_none() || matches!(key.subject, Subject::Commit(_)) {
                queue.extend(outcome.follow);
            }
            visited.push(key);
        }
        Ok(reports)
    }
}

impl Visit<'_> {
    async fn settle(self, subject: &Subject, wait: Duration) -> Result<Done> {
        let (started, mut restarts) = (Instant::now(), 0);
        loop {
            let mut done = with_retries(|| self.reconcile(subject, &Unleased)).await?;
            let is_unwritten = [&done.status_error, &done.comment_error].into_iter().flatten().any(passes_soon);
            let has_moved = done.outcome.verdict.is_none() && self.job.is_some_and(|job| job.commit.is_none());
            let left = wait.saturating_sub(started.elapsed());
            let pause = match done.outcome.again.take() {
                Some(again) if done.outcome.verdict == Some(Verdict::Waiting) && !left.is_zero() => {
                    again.min(POLL).min(left)
                }
                again if restarts < MOST_RESTARTS && (is_unwritten || (has_moved && again.is_some())) => {
                    restarts += 1;
                    SOON
                }
                _ => return Ok(done),
            };
            sleep(pause).await;
        }
    }
}

/// Tries again what failed for a passing reason, a few times.
pub async fn with_retries<T, F: Future<Output = Result<T>>>(attempt: impl FnMut() -> F) -> Result<T> {
    let pause = |error: &Error, backoff: Option<Duration>| match error {
        Error::Retry { after: Some(after), .. } => backoff.and(Some(*after)).filter(|after| *after <= LONGEST_PAUSE),
        _ => backoff,
    };
    attempt.retry(ExponentialBuilder::default()).when(|error| matches!(error, Error::Retry { .. })).adjust(pause).await
}

fn passes_soon(error: &Error) -> bool {
    matches!(error, Error::Retry { after: None, .. })
}
