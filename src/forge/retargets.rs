//! The changes of base that webhooks told of. A pull request's history may show one late, or not at all.

use jiff::Timestamp;
use moka::future::Cache;

use super::{Kind, Repo, webhook};

pub struct Retargets(Cache<(Repo, u64), Timestamp>);

impl Default for Retargets {
    fn default() -> Self {
        Self(Cache::new(10_000))
    }
}

impl Retargets {
    pub async fn witness(&self, forge: Kind, event: &[u8]) {
        let Some((pull, at)) = webhook::retarget(forge, event) else { return };
        let latest = self.0.get(&pull).await.map_or(at, |known| known.max(at));
        self.0.insert(pull, latest).await;
    }

    pub async fn of(&self, repo: &Repo, number: u64) -> Option<Timestamp> {
        self.0.get(&(repo.clone(), number)).await
    }
}
