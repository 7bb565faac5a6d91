//! Why a job fails, and how long to leave the forge alone.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::forge::{self, Kind, Repo};
use crate::store::{self, Job};

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(300);

/// Every forge's quota is back within the hour, whatever a header says.
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

const REPEAT_REPORT_AFTER: Duration = Duration::from_hours(24);

#[derive(Debug, thiserror::Error)]
pub(in crate::bot) enum Failure {
    #[error(transparent)]
    Forge(#[from] forge::Error),
    #[error("the database failed: {0}")]
    Store(#[from] store::Error),
    #[error("plangate hit a bug of its own; please report it")]
    Panic,
    #[error("the job took too long and was stopped")]
    Timeout,
}

/// Doubles with each attempt. Jitter keeps jobs that failed together from returning together.
pub(super) fn back_off(attempts: u32) -> Duration {
    let wait = FIRST_BACK_OFF.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1))).min(LONGEST_BACK_OFF);
    wait.mul_f64(1.0 - fastrand::f64() / 4.0).max(FIRST_BACK_OFF)
}

type Scope = (Kind, Option<Repo>);

/// What this process remembers of recent failures, by repository.
#[derive(Default)]
pub(super) struct Troubles {
    paused_until: Mutex<HashMap<Scope, Timestamp>>,
    silent_until: Mutex<HashMap<(Scope, String), Timestamp>>,
}

impl Troubles {
    /// Holds back the job's whole repository, as a rate limit asks. Returns until when.
    pub fn pause(&self, job: &Job, now: Timestamp, wait: Duration) -> Timestamp {
        let until = now + wait.clamp(FIRST_BACK_OFF, LONGEST_PAUSE);
        let mut paused = self.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
        paused.retain(|_, until| *until > now);
        *paused.entry(scope(job)).and_modify(|standing| *standing = until.max(*standing)).or_insert(until)
    }

    pub fn paused_until(&self, job: &Job, now: Timestamp) -> Option<Timestamp> {
        let paused = self.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
        paused.get(&scope(job)).copied().filter(|until| *until > now)
    }

    /// True once a day for each repository and fix.
    pub fn is_news(&self, job: &Job, fix: &str, now: Timestamp) -> bool {
        let mut silent = self.silent_until.lock().unwrap_or_else(PoisonError::into_inner);
        silent.retain(|_, until| *until > now);
        let key = (scope(job), fix.to_owned());
        !silent.contains_key(&key) && silent.insert(key, now + REPEAT_REPORT_AFTER).is_none()
    }
}

fn scope(job: &Job) -> Scope {
    (job.forge(), job.repo().cloned())
}
