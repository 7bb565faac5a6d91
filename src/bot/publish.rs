//! Writes what differs from what stands.

use super::gather::Gathered;
use super::{Permit, Visit};
use crate::forge::{Comment, Commented, Error, Posted, Result, Status, Target};
use crate::gate::Verdict;
use crate::report::MARKER;

/// Starts the comment that explains an ejection from a merge queue.
pub const QUEUE_MARKER: &str = "<!-- plangate merge queue";
/// No comment is shortened below this.
const LEAST_COMMENT_BYTES: usize = 2048;
const FAILING: &str = "Cannot read this change from the forge; trying again";

/// Anyone can paste a marker, and a person's own token may be the one that plangate runs with: it takes both.
pub fn marked<'c>(comments: &'c [Comment], marker: &'c str) -> impl Iterator<Item = &'c Comment> {
    comments.iter().filter(move |comment| comment.ours && comment.body.starts_with(marker))
}

pub fn is_report(comment: &Comment) -> bool {
    comment.ours && [MARKER, QUEUE_MARKER].iter().any(|marker| comment.body.starts_with(marker))
}

/// A comment to stand alone under its marker.
#[derive(Debug)]
pub struct Sticky<'a> {
    pub number: u64,
    pub marker: &'static str,
    pub gathered: &'a Gathered,
    /// Takes the place of the report's own marker.
    pub opening: &'a str,
}

/// Where a pass may stand that the failed reconcile could have revoked.
#[derive(Debug)]
pub enum Doubt<'a> {
    /// Known to be awaiting a verdict.
    Open(&'a Target),
    /// It may belong to nothing that is open, so it is given no status that it does not have.
    Perhaps(&'a Target),
}

impl Visit<'_> {
    /// Returns the comment's address.
    pub(super) async fn put_sticky(
        self,
        sticky: Sticky<'_>,
        report: &str,
        permit: &dyn Permit,
    ) -> Result<Option<String>> {
        let mut standing = marked(&sticky.gathered.comments, sticky.marker);
        let kept = standing.next();
        let mut report = report.to_owned();
        let url = loop {
            let body = report.replacen(MARKER, sticky.opening, 1);
            if let Some(kept) = kept.filter(|kept| reads_the_same(&kept.body, &body)) {
                break kept.url.clone();
            }
            permit.confirm().await?;
            match self.forge.put_comment(self.repo, sticky.number, kept.map(|kept| kept.id), &body).await? {
                Commented::Stored { url } => break url,
                Commented::Refused => report = self.shortened(&sticky, kept, body.len()).await?,
            }
        };
        self.delete(sticky.number, standing.collect(), permit).await?;
        Ok(url)
    }

    async fn shortened(self, sticky: &Sticky<'_>, kept: Option<&Comment>, refused_bytes: usize) -> Result<String> {
        let tried = self.memory.comment_bytes.get(&self.here(())).await.unwrap_or(usize::MAX);
        let limit = refused_bytes.min(tried) / 2;
        if limit < LEAST_COMMENT_BYTES {
            // Length was not the trouble, so the next comment need not be short.
            self.memory.comment_bytes.invalidate(&self.here(())).await;
            return Err(Error::Denied {
                what: format!("The forge refused a comment of only {refused_bytes} bytes"),
                fix: "Look for a spam filter, or a proxy that limits the size of requests".into(),
            });
        }
        self.memory.comment_bytes.insert(self.here(()), limit).await;
        Ok(self.render(&sticky.gathered.reviewed, kept.map(|kept| kept.body.as_str())).await?.comment)
    }

    pub(super) async fn delete(self, number: u64, comments: Vec<&Comment>, permit: &dyn Permit) -> Result<()> {
        for comment in comments {
            permit.confirm().await?;
            self.forge.delete_comment(self.repo, number, comment.id).await?;
        }
        Ok(())
    }

    pub(super) async fn put_status(
        self,
        target: &Target,
        standing: Option<&Posted>,
        status: &Status,
        permit: &dyn Permit,
    ) -> Result<()> {
        if self.job.is_some_and(|job| job.is_gate) {
            return Ok(());
        }
        permit.confirm().await?;
        self.forge.put_status(self.repo, target, standing, status).await
    }

    /// Sets the status to pending, if the forge takes it, so that no old pass stands for a state that was not
    /// judged. `last` is the verdict that was last written there. Returns whether it is pending now.
    pub(super) async fn suspend(
        self,
        doubt: Doubt<'_>,
        last: Option<Verdict>,
        error: &Error,
        permit: &dyn Permit,
    ) -> bool {
        let headline = match error {
            // Calls made during a rate limit's wait only prolong it.
            Error::Retry { after: Some(_), .. } => return false,
            Error::Retry { .. } => FAILING.into(),
            Error::Denied { .. } => error.to_string(),
        };
        let (Doubt::Open(target) | Doubt::Perhaps(target)) = doubt;
        let standing = self.forge.status(self.repo, target).await;
        let verdict = standing.as_ref().map_or(last, |standing| standing.as_ref().map(|posted| posted.status.verdict));
        let is_needed = match verdict {
            Some(Verdict::Passed) => true,
            Some(Verdict::Blocked) => false,
            Some(Verdict::Waiting) => standing.is_ok() && matches!(error, Error::Denied { .. }),
            None => matches!(doubt, Doubt::Open(_)),
        };
        let pending = Status { verdict: Verdict::Waiting, headline, report: None, url: None };
        is_needed && self.put_status(target, standing.ok().flatten().as_ref(), &pending, permit).await.is_ok()
    }
}

/// GitLab drops carriage returns and trailing white space.
fn reads_the_same(stored: &str, wanted: &str) -> bool {
    stored.trim_end().lines().map(str::trim_end).eq(wanted.trim_end().lines().map(str::trim_end))
}
