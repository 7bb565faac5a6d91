//! Artifacts to masked plans, each downloaded once.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::{Visit, off_thread};
use crate::discover::coverage::Found;
use crate::discover::{Contents, Gap, NamedPlan, Upload, name_plans, unpack};
use crate::forge::{Download, Result};
use crate::plan::{self, ReadError};
use crate::policy::Policy;

const MOST_ARTIFACT_BYTES: u64 = plan::MOST_BYTES as u64;
/// Roughly the memory that reading takes, for each byte of a zip of plan JSON.
const EXPANSION: u64 = 30;
const DOWNLOADS_AT_ONCE: usize = 8;

impl Visit<'_> {
    pub(super) async fn plans(self, found: &[Found<'_>], policy: &Policy) -> Result<(Vec<NamedPlan>, Vec<Gap>)> {
        let downloads: Vec<_> = found.iter().map(|found| self.upload(found)).collect();
        let read: Vec<_> = stream::iter(downloads).buffered(DOWNLOADS_AT_ONCE).try_collect().await?;
        let (uploads, mut gaps): (Vec<Upload>, Vec<Gap>) = read.into_iter().partition_result();
        let (plans, unreadable) = name_plans(&uploads, policy);
        gaps.extend(unreadable);
        Ok((plans, gaps))
    }

    async fn upload(self, found: &Found<'_>) -> Result<Result<Upload, Gap>> {
        let artifact = found.artifact;
        // Even if its plans are remembered, so that a restart changes no verdict.
        if artifact.expired {
            return Ok(Err(found.expired()));
        }
        let too_large = || found.upload(Arc::new(Contents::unreadable(ReadError::TooLarge)));
        if artifact.size > MOST_ARTIFACT_BYTES {
            return Ok(Ok(too_large()));
        }
        let key = self.here((artifact.id.clone(), artifact.uploaded_at));
        if let Some(contents) = self.memory.plans.get(&key).await {
            return Ok(Ok(found.upload(contents)));
        }
        let room = self.memory.room_for(artifact.size * EXPANSION).await;
        let bytes = match self.forge.download(self.repo, artifact, MOST_ARTIFACT_BYTES).await? {
            Download::Bytes(bytes) => bytes,
            Download::Gone => return Ok(Err(found.expired())),
            Download::TooLarge => return Ok(Ok(too_large())),
        };
        // The room goes with the work, which runs to its end even if this reconcile is dropped.
        let (contents, _room) = off_thread(move || (Arc::new(unpack(&bytes)), room)).await?;
        self.memory.plans.insert(key, contents.clone()).await;
        Ok(Ok(found.upload(contents)))
    }
}
