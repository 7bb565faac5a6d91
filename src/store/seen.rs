//! What each open pull request looked like when it was last reconciled, for the sweep to compare with.

use jiff::Timestamp;

use super::{Result, Store, in_time, repo_column, time};
use crate::forge::{Kind, Repo};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    pub number: u64,
    pub head: String,
    /// By the forge's clock.
    pub updated_at: Timestamp,
    /// When the reconcile began.
    pub checked_at: Timestamp,
    /// Passed or blocked, and published.
    pub settled: bool,
    /// A digest of its commands, if it passed thanks to one.
    pub acknowledgements: Option<String>,
}

impl Store {
    pub async fn seen(&self, forge: Kind, repo: &Repo) -> Result<Vec<Seen>> {
        const SQL: &str =
            "SELECT number, head, updated_at, checked_at, settled, acknowledgements FROM seen WHERE repo = $1";
        let query = sqlx::query_as::<_, (i64, String, i64, i64, i64, String)>(SQL).bind(repo_column(forge, Some(repo)));
        let rows = in_time(query.fetch_all(&self.pool)).await?;
        let seen = rows.into_iter().map(|(number, head, updated_at, checked_at, settled, acknowledgements)| Seen {
            number: number.cast_unsigned(),
            head,
            updated_at: time(updated_at),
            checked_at: time(checked_at),
            settled: settled != 0,
            acknowledgements: Some(acknowledgements).filter(|digest| !digest.is_empty()),
        });
        Ok(seen.collect())
    }

    pub async fn remember(&self, forge: Kind, repo: &Repo, seen: &Seen) -> Result<()> {
        const SQL: &str = "
            INSERT INTO seen (repo, number, head, updated_at, checked_at, settled, acknowledgements)
            VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (repo, number) DO UPDATE SET
              head = $3, updated_at = $4, checked_at = $5, settled = $6, acknowledgements = $7";
        let query = about_pull(SQL, forge, repo, seen.number)
            .bind(seen.head.clone())
            .bind(seen.updated_at.as_millisecond())
            .bind(seen.checked_at.as_millisecond())
            .bind(i64::from(seen.settled))
            .bind(seen.acknowledgements.clone().unwrap_or_default());
        self.execute(query).await.map(drop)
    }

    pub async fn forget(&self, forge: Kind, repo: &Repo, number: u64) -> Result<()> {
        const SQL: &str = "DELETE FROM seen WHERE repo = $1 AND number = $2";
        self.execute(about_pull(SQL, forge, repo, number)).await.map(drop)
    }

    pub async fn forget_repo(&self, forge: Kind, repo: &Repo) -> Result<()> {
        const SQL: &str = "DELETE FROM seen WHERE repo = $1";
        self.execute(sqlx::query(SQL).bind(repo_column(forge, Some(repo)))).await.map(drop)
    }

    /// Has the next sweep revisit this pull request.
    pub async fn unsettle(&self, forge: Kind, repo: &Repo, number: u64) -> Result<()> {
        const SQL: &str = "UPDATE seen SET settled = 0 WHERE repo = $1 AND number = $2";
        self.execute(about_pull(SQL, forge, repo, number)).await.map(drop)
    }

    /// Has the next sweep revisit every pull request of the repository.
    pub async fn unsettle_repo(&self, forge: Kind, repo: &Repo) -> Result<()> {
        const SQL: &str = "UPDATE seen SET settled = 0 WHERE repo = $1";
        self.execute(sqlx::query(SQL).bind(repo_column(forge, Some(repo)))).await.map(drop)
    }

    /// The other pull requests on the commit where this one was last seen, unless it is still at `head`.
    pub async fn left_behind(&self, forge: Kind, repo: &Repo, number: u64, head: Option<&str>) -> Result<Vec<u64>> {
        const SQL: &str = "
            SELECT number FROM seen WHERE repo = $1 AND number <> $2
              AND head = (SELECT head FROM seen WHERE repo = $1 AND number = $2 AND head <> $3)";
        let query = sqlx::query_scalar::<_, i64>(SQL)
            .bind(repo_column(forge, Some(repo)))
            .bind(number.cast_signed())
            .bind(head.unwrap_or_default().to_owned());
        Ok(in_time(query.fetch_all(&self.pool)).await?.into_iter().map(i64::cast_unsigned).collect())
    }
}

fn about_pull(
    sql: &'static str,
    forge: Kind,
    repo: &Repo,
    number: u64,
) -> sqlx::query::Query<'static, sqlx::Any, sqlx::any::AnyArguments> {
    sqlx::query(sql).bind(repo_column(forge, Some(repo))).bind(number.cast_signed())
}
