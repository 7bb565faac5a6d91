//! The queue of jobs. Its promises:
//!
//! - A job is queued once however often it is marked, for the earliest time asked.
//! - It runs in one worker at a time, and one marked during its run runs again.
//! - A job whose worker died runs again when the lease ends, and the old worker can then change nothing.
//! - Jobs that a webhook awaits go first, and one repository never takes more than a few workers.

use std::time::Duration;

use jiff::Timestamp;

use super::{Result, Store, in_time, repo_column, time};
use crate::forge::{Key, Kind, Repo};

/// How long a claim or a renewal keeps other workers away. Replicas' clocks must agree to well within it.
pub const LEASE: Duration = Duration::from_secs(20);

pub const MOST_RUNNING_IN_A_REPO: i64 = 4;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Reconcile(Key),
    /// Recurs. A repository is known for as long as it has one.
    Sweep(Kind, Repo),
    /// Recurs: asks the forge which repositories there are to sweep.
    ListRepos(Kind),
}

impl Job {
    pub fn forge(&self) -> Kind {
        match self {
            Self::Reconcile(Key { forge, .. }) | Self::Sweep(forge, _) | Self::ListRepos(forge) => *forge,
        }
    }

    pub fn repo(&self) -> Option<&Repo> {
        match self {
            Self::Reconcile(Key { repo, .. }) | Self::Sweep(_, repo) => Some(repo),
            Self::ListRepos(_) => None,
        }
    }

    fn column(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// One worker's hold on a job.
#[derive(Debug)]
pub struct Claim {
    pub job: Job,
    /// Runs since the job last succeeded or a webhook asked for it, this one included.
    pub attempts: u32,
    /// When the oldest webhook that awaits it came.
    pub asked_at: Option<Timestamp>,
    row: String,
    lease: String,
    generation: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backlog {
    /// Jobs that wait for a worker.
    pub due: i64,
    pub oldest_due_at: Option<Timestamp>,
    pub running: i64,
    /// Jobs whose last run failed.
    pub failing: i64,
    /// When the next reconcile can start.
    pub next_reconcile_at: Option<Timestamp>,
}

impl Store {
    /// Queues a job that a webhook asked for at this time, ahead of the others and free of any back-off.
    pub async fn mark(&self, job: &Job, asked_at: Timestamp) -> Result<()> {
        const SQL: &str = "
            INSERT INTO queue (job, repo, due_at, asked_at) VALUES ($1, $2, $3, $3) ON CONFLICT (job) DO UPDATE SET
              generation = queue.generation + 1,
              attempts = 0,
              due_at = CASE WHEN queue.due_at < $3 THEN queue.due_at ELSE $3 END,
              asked_at = CASE WHEN queue.asked_at > 0 THEN queue.asked_at ELSE $3 END";
        self.insert(SQL, job, asked_at).await
    }

    /// Queues a job that no webhook asked for, to run at this time or sooner.
    pub async fn schedule(&self, job: &Job, due_at: Timestamp) -> Result<()> {
        const SQL: &str = "
            INSERT INTO queue (job, repo, due_at) VALUES ($1, $2, $3) ON CONFLICT (job) DO UPDATE SET
              generation = queue.generation + 1,
              due_at = CASE WHEN queue.due_at < $3 THEN queue.due_at ELSE $3 END";
        self.insert(SQL, job, due_at).await
    }

    /// Makes sure of a recurring job by this time. One that is running, or due by then, is left as it is.
    pub async fn keep(&self, job: &Job, due_at: Timestamp) -> Result<()> {
        const SQL: &str = "
            INSERT INTO queue (job, repo, due_at) VALUES ($1, $2, $3) ON CONFLICT (job) DO UPDATE SET due_at = $3
              WHERE queue.due_at > $3 AND queue.lease IS NULL";
        self.insert(SQL, job, due_at).await
    }

    async fn insert(&self, sql: &'static str, job: &Job, at: Timestamp) -> Result<()> {
        let repo = repo_column(job.forge(), job.repo());
        self.execute(sqlx::query(sql).bind(job.column()).bind(repo).bind(at.as_millisecond())).await.map(drop)
    }

    /// Makes the sweep of every known repository due.
    pub async fn hasten_sweeps(&self, now: Timestamp) -> Result<()> {
        const SQL: &str = r#"UPDATE queue SET due_at = $1 WHERE due_at > $1 AND job LIKE '{"sweep":%'"#;
        self.execute(sqlx::query(SQL).bind(now.as_millisecond())).await.map(drop)
    }

    /// Leases the most urgent job that is due. None may also mean that another replica was faster.
    pub async fn claim(&self, now: Timestamp) -> Result<Option<Claim>> {
        // The repeated condition stands in for SKIP LOCKED, which SQLite lacks. Without it PostgreSQL can give one
        // job to two workers.
        const SQL: &str = "
            UPDATE queue SET lease = $1, lease_until = $3, due_at = $3, attempts = attempts + 1
            WHERE job = (
              SELECT job FROM queue
              WHERE due_at <= $2 AND lease_until <= $2
                AND repo NOT IN (SELECT repo FROM queue WHERE lease_until > $2 GROUP BY repo HAVING COUNT(*) >= $4)
              ORDER BY asked_at = 0, due_at LIMIT 1
            ) AND due_at <= $2 AND lease_until <= $2
            RETURNING job, generation, attempts, asked_at";
        loop {
            let lease = format!("{:032x}", fastrand::u128(..));
            let query = sqlx::query_as::<_, (String, i64, i64, i64)>(SQL)
                .bind(lease.clone())
                .bind(now.as_millisecond())
                .bind((now + LEASE).as_millisecond())
                .bind(MOST_RUNNING_IN_A_REPO);
            // Fetching all runs the statement to its end, which is when SQLite commits it.
            let Some((row, generation, attempts, asked_at)) = in_time(query.fetch_all(&self.pool)).await?.pop() else {
                return Ok(None);
            };
            // A job of a newer version stays leased for a while, and is left to a replica that knows it.
            if let Ok(job) = serde_json::from_str(&row) {
                let attempts = attempts.try_into().unwrap_or(u32::MAX);
                let asked_at = (asked_at > 0).then(|| time(asked_at));
                return Ok(Some(Claim { job, attempts, asked_at, row, lease, generation }));
            }
        }
    }

    /// Extends the lease. False means that another worker has taken the job.
    pub async fn renew(&self, claim: &Claim, now: Timestamp) -> Result<bool> {
        const SQL: &str = "UPDATE queue SET lease_until = $3 WHERE job = $1 AND lease = $2";
        self.execute(claim.query(SQL).bind((now + LEASE).as_millisecond())).await
    }

    /// Removes the job, unless it was marked during its run.
    pub async fn finish(&self, claim: &Claim, now: Timestamp) -> Result<()> {
        const SQL: &str = "DELETE FROM queue WHERE job = $1 AND lease = $2 AND generation = $3";
        if self.execute(claim.query(SQL).bind(claim.generation)).await? {
            return Ok(());
        }
        self.repeat(claim, now).await
    }

    /// Ends a good run of a job that is to run again at this time, or sooner if it was marked meanwhile.
    pub async fn repeat(&self, claim: &Claim, due_at: Timestamp) -> Result<()> {
        const SQL: &str = "
            UPDATE queue SET lease = NULL, lease_until = 0, attempts = 0,
              asked_at = CASE WHEN generation = $3 OR asked_at = 0 THEN 0 ELSE due_at END,
              due_at = CASE WHEN generation = $3 THEN $4 ELSE due_at END
            WHERE job = $1 AND lease = $2";
        self.release(SQL, claim, due_at).await
    }

    /// Ends a failed run. The job runs again at this time, or sooner if it was marked meanwhile.
    pub async fn retry(&self, claim: &Claim, due_at: Timestamp) -> Result<()> {
        const SQL: &str = "
            UPDATE queue SET lease = NULL, lease_until = 0, due_at = CASE WHEN generation = $3 THEN $4 ELSE due_at END
            WHERE job = $1 AND lease = $2";
        self.release(SQL, claim, due_at).await
    }

    async fn release(&self, sql: &'static str, claim: &Claim, due_at: Timestamp) -> Result<()> {
        self.execute(claim.query(sql).bind(claim.generation).bind(due_at.as_millisecond())).await.map(drop)
    }

    pub async fn backlog(&self, now: Timestamp) -> Result<Backlog> {
        const SQL: &str = r#"
            SELECT
              COUNT(CASE WHEN due_at <= $1 AND lease_until <= $1 THEN 1 END),
              COALESCE(MIN(CASE WHEN due_at <= $1 AND lease_until <= $1 THEN due_at END), 0),
              COUNT(CASE WHEN lease_until > $1 THEN 1 END),
              COUNT(CASE WHEN lease_until <= $1 AND attempts > 0 THEN 1 END),
              COALESCE(MIN(CASE WHEN job LIKE '{"reconcile":%'
                THEN CASE WHEN due_at > lease_until THEN due_at ELSE lease_until END END), 0)
            FROM queue"#;
        let query = sqlx::query_as::<_, (i64, i64, i64, i64, i64)>(SQL).bind(now.as_millisecond());
        let (due, oldest, running, failing, next) = in_time(query.fetch_one(&self.pool)).await?;
        let some_time = |milliseconds| (milliseconds > 0).then(|| time(milliseconds));
        Ok(Backlog { due, oldest_due_at: some_time(oldest), running, failing, next_reconcile_at: some_time(next) })
    }
}

impl Claim {
    fn query(&self, sql: &'static str) -> sqlx::query::Query<'_, sqlx::Any, sqlx::any::AnyArguments> {
        sqlx::query(sql).bind(self.row.clone()).bind(self.lease.clone())
    }
}
