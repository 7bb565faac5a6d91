//! Finds what lost webhooks would have told, since no forge sends one twice.
//!
//! An idle sweep lists a repository's open pull requests, and the comments of those that an acknowledgement passed.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::worker::Failure;
use crate::forge::{self, Forge, Key, Kind, Listed, Pulls, Repo, Subject};
use crate::gate;
use crate::store::{Job, Seen, Store};

/// Keeps a restart, after which every verdict is in doubt, from spending the forge's quota at once.
const MOST_RECHECKS_A_SWEEP: u32 = 30;

pub(super) struct Sweep {
    pub interval: Duration,
    rechecks: Mutex<Rechecks>,
}

/// A listing does not show a re-run, an expired artifact, a new policy on the base or a lost right. So unchanged pull
/// requests are reconciled too: after an outage, and otherwise ever more seldom.
struct Rechecks {
    /// Webhooks may have been refused until this time.
    deaf_until: Timestamp,
    left: u32,
    refill_at: Timestamp,
}

impl Sweep {
    pub fn new(interval: Duration, now: Timestamp) -> Self {
        Self { interval, rechecks: Mutex::new(Rechecks { deaf_until: now, left: 0, refill_at: now }) }
    }

    pub fn missed_webhook(&self, now: Timestamp) {
        self.rechecks.lock().unwrap_or_else(PoisonError::into_inner).deaf_until = now;
    }

    /// Queues the repository's pull requests that may need a new verdict.
    pub async fn run(&self, store: &Store, forge: &dyn Forge, repo: &Repo, now: Timestamp) -> Result<(), Failure> {
        let kind = forge.kind();
        let job = |number| Job::Reconcile(Key { forge: kind, repo: repo.clone(), subject: Subject::Pull(number) });
        let mut known: BTreeMap<_, _> = store.seen(kind, repo).await?.into_iter().map(|it| (it.number, it)).collect();
        let mut unchanged = Vec::new();
        for listed in forge.pulls(repo, Pulls::Open).await? {
            match known.remove(&listed.number).filter(|seen| still_stands(seen, &listed)) {
                Some(seen) => unchanged.push(seen),
                None => store.schedule(&job(listed.number), now).await?,
            }
        }
        // These have closed, which can free another pull request on the same commit.
        for number in known.into_keys() {
            store.schedule(&job(number), now).await?;
        }

        unchanged.sort_by_key(|seen| std::cmp::Reverse(seen.updated_at));
        let mut acknowledged = Vec::new();
        for seen in unchanged {
            let due_at = after_blind_spot(kind, &seen).or_else(|| self.takes_recheck(&seen, now).then_some(now));
            if let Some(due_at) = due_at {
                store.schedule(&job(seen.number), due_at).await?;
            }
            if let Some(digest) = seen.acknowledgements.filter(|_| due_at.is_none_or(|due_at| due_at > now)) {
                acknowledged.push((seen.number, digest));
            }
        }

        // GitLab tells nothing of a deleted comment, in a webhook or in the listing.
        let mut reads = stream::iter(acknowledged)
            .map(|(number, digest)| async move { (number, digest, forge.comment_texts(repo, number).await) })
            .buffer_unordered(4);
        while let Some((number, before, comments)) = reads.next().await {
            match comments {
                Ok(comments) if digest(comments.iter().map(|(id, text)| (*id, text.as_str()))) == before => {}
                Err(limit @ forge::Error::Retry { after: Some(_), .. }) => return Err(limit.into()),
                Ok(_) | Err(_) => store.schedule(&job(number), now).await?,
            }
        }
        Ok(())
    }

    fn takes_recheck(&self, seen: &Seen, now: Timestamp) -> bool {
        let mut rechecks = self.rechecks.lock().unwrap_or_else(PoisonError::into_inner);
        if now >= rechecks.refill_at {
            rechecks.left = MOST_RECHECKS_A_SWEEP;
            rechecks.refill_at = now + self.interval;
        }
        let quiet_for = seen.checked_at.duration_since(seen.updated_at);
        let rest = quiet_for.clamp(SignedDuration::from_hours(1), SignedDuration::from_hours(24));
        let is_due = seen.checked_at < rechecks.deaf_until || now.duration_since(seen.checked_at) > rest;
        let takes = is_due && rechecks.left > 0;
        rechecks.left -= u32::from(takes);
        takes
    }
}

fn still_stands(seen: &Seen, listed: &Listed) -> bool {
    seen.settled && seen.head == listed.head && seen.updated_at.as_millisecond() == listed.updated_at.as_millisecond()
}

/// A change soon after another leaves the pull request's time as it is. If it was last read within that span, this is
/// when the span ends.
fn after_blind_spot(forge: Kind, seen: &Seen) -> Option<Timestamp> {
    let span = SignedDuration::from_secs(match forge {
        // A comment moves a merge request's time at most once a minute.
        Kind::GitLab => 62,
        // Times are in whole seconds.
        Kind::GitHub | Kind::Gitea => 2,
    });
    (seen.checked_at.duration_since(seen.updated_at).abs() < span).then(|| seen.updated_at + span)
}

/// Of comments by id and text. It changes when a command is written, reworded or deleted.
pub(super) fn digest<'a>(comments: impl Iterator<Item = (u64, &'a str)>) -> String {
    let mut hash = Sha256::new();
    for (id, text) in comments.filter(|(_, text)| !gate::commands(text).is_empty()) {
        hash.update(format!("{id} {} {text}", text.len()));
    }
    data_encoding::HEXLOWER.encode(&hash.finalize())
}
