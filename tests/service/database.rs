//! A fresh database of either kind for each test.

use plangate::store::Location;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

pub struct Database {
    pub url: String,
    _folder: Option<TempDir>,
}

impl Database {
    pub fn sqlite() -> Self {
        // In memory where there is such a folder, so that a busy disk cannot make the database time out.
        let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        Self { url: format!("sqlite:{}", folder.path().join("plangate.db").display()), _folder: Some(folder) }
    }

    pub async fn postgres() -> Self {
        let server = std::env::var("PLANGATE_TEST_POSTGRES").expect("run this test through .ci/postgres");
        let name = format!("test_{}", fastrand::u64(..));
        let mut admin = PgConnection::connect(&format!("{server}/postgres")).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
        Self { url: format!("{server}/{name}"), _folder: None }
    }

    pub fn location(&self) -> Location {
        self.url.parse().unwrap()
    }
}

/// Makes a test for each database out of every named `async fn(Database)`.
macro_rules! on_both_databases {
    ($($name:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $name() {
                super::$name(crate::database::Database::sqlite()).await;
            })*
        }
        mod postgres {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL"]
            async fn $name() {
                super::$name(crate::database::Database::postgres().await).await;
            })*
        }
    };
}
pub(crate) use on_both_databases;
