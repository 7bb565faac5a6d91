//! A worker's right to a job, kept alive while it works and checked before each write to the forge.

use async_trait::async_trait;

use crate::bot::{Clock, Permit};
use crate::forge;
use crate::store::{Claim, LEASE, Store};

pub(super) struct Lease<'a> {
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub claim: &'a Claim,
}

impl Lease<'_> {
    /// Renews the lease, and returns only if another worker has taken the job.
    pub async fn lost(&self) {
        loop {
            tokio::time::sleep(LEASE / 4).await;
            // Without the database no write is confirmed, so reading on does no harm.
            if let Ok(false) = self.store.renew(self.claim, self.clock.now()).await {
                return;
            }
        }
    }
}

#[async_trait]
impl Permit for Lease<'_> {
    async fn confirm(&self) -> forge::Result<()> {
        let what = match self.store.renew(self.claim, self.clock.now()).await {
            Ok(true) => return Ok(()),
            Ok(false) => "another worker has taken over".to_owned(),
            Err(error) => format!("the lease could not be renewed: {error}"),
        };
        Err(forge::Error::Retry { what, after: None })
    }
}
