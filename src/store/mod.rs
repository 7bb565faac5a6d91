//! The queue, and what has been seen, on SQLite or PostgreSQL.
//!
//! It holds keys and times, never a plan's content, and nothing that the forge cannot tell again.

mod location;
mod queue;
mod seen;

use std::time::Duration;

use jiff::Timestamp;
use sqlx::AnyPool;
use sqlx::any::{AnyArguments, AnyPoolOptions};
use sqlx::query::Query;

use crate::forge::{Kind, Repo};
pub use location::{Location, LocationError};
pub use queue::{Backlog, Claim, Job, LEASE, MOST_RUNNING_IN_A_REPO};
pub use seen::Seen;

/// Short enough that a webhook gets its 503 before any forge gives up on it.
const PATIENCE: Duration = Duration::from_secs(4);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Query(sqlx::Error),
    #[error("{0}")]
    Migration(sqlx::migrate::MigrateError),
    #[error("the database did not answer within {} seconds", PATIENCE.as_secs())]
    Silent,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every operation is one statement, so dropping one halfway leaves nothing open.
#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
}

impl Store {
    /// Connects, and creates or upgrades the tables.
    pub async fn open(location: &Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let options = if location.is_sqlite() { sqlite_pool() } else { AnyPoolOptions::new().max_connections(8) };
        let pool = options.acquire_timeout(PATIENCE * 2).connect(location.url()).await.map_err(Error::Query)?;
        // An older replica keeps starting while a newer one is rolled out.
        sqlx::migrate!().set_ignore_missing(true).run(&pool).await.map_err(Error::Migration)?;
        Ok(Self { pool })
    }

    /// Fails unless the database takes a write: a full disk still answers reads.
    pub async fn probe(&self) -> Result<()> {
        self.execute(sqlx::query("UPDATE probe SET writes = writes + 1")).await.map(drop)
    }

    pub async fn close(&self) {
        // A database that has gone silent must not hold up the exit.
        let _ = tokio::time::timeout(PATIENCE, self.pool.close()).await;
    }

    /// Returns whether any row changed.
    async fn execute(&self, query: Query<'_, sqlx::Any, AnyArguments>) -> Result<bool> {
        Ok(in_time(query.execute(&self.pool)).await?.rows_affected() > 0)
    }
}

/// SQLite has one writer at a time, and waiting for one connection is fairer and faster than its busy loop.
fn sqlite_pool() -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(1)
        .idle_timeout(None)
        .max_lifetime(None)
        .test_before_acquire(false)
        .after_connect(|connection, _| {
            // A commit then survives the process. What a power cut takes, the sweep after it finds.
            let pragmas = sqlx::raw_sql("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
            Box::pin(async move { sqlx::Executor::execute(connection, pragmas).await.map(drop) })
        })
}

async fn in_time<T>(query: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, query).await.map_err(|_| Error::Silent)?.map_err(Error::Query)
}

fn repo_column(forge: Kind, repo: Option<&Repo>) -> String {
    serde_json::json!([forge, repo]).to_string()
}

fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::UNIX_EPOCH)
}
