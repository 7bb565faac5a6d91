//! Reconciles an entry of a merge queue.

use super::gather::{Case, Gathered, target_of};
use super::publish::{Doubt, QUEUE_MARKER, Sticky, marked};
use super::pull::{POLL, worst};
use super::{Done, Outcome, Permit, Visit};
use crate::forge::{Group, Pull, Pulls, Result, Status};
use crate::gate::Verdict;

struct Entry {
    pull: Pull,
    gathered: Gathered,
    status: Status,
    /// Set when the group's own plans close the gate, which no pull request's comment explains.
    ejection: Option<String>,
}

/// Ties the notice to the commit that was queued.
pub fn ejection_opening(pull: &Pull) -> String {
    format!("{QUEUE_MARKER} {} -->", pull.head)
}

impl Visit<'_> {
    pub(super) async fn reconcile_group(self, group: &Group, permit: &dyn Permit) -> Result<Done> {
        let target = target_of(group);
        let Entry { pull, gathered, mut status, ejection } = match self.judge_group(group).await {
            Ok(Some(entry)) => entry,
            Ok(None) => return Ok(Done::default()),
            Err(error) => {
                self.suspend(Doubt::Perhaps(&target), None, &error, permit).await;
                return Err(error);
            }
        };
        status.url.get_or_insert_with(|| pull.url.clone());
        let status_result = self.put_status(&target, gathered.standing.as_ref(), &status, permit).await;
        let comment_result = match (ejection, status.verdict) {
            (Some(report), _) => {
                let opening = &ejection_opening(&pull);
                let notice = Sticky { number: pull.number, marker: QUEUE_MARKER, gathered: &gathered, opening };
                self.put_sticky(notice, &report, permit).await.map(drop)
            }
            (None, Verdict::Passed) => {
                self.delete(pull.number, marked(&gathered.comments, QUEUE_MARKER).collect(), permit).await
            }
            (None, _) => Ok(()),
        };
        // No sweep lists merge groups.
        let again = gathered.waits_until.map(|until| self.time_until(until, Some(POLL)));
        Ok(Done {
            outcome: Outcome { verdict: Some(status.verdict), again, ..Outcome::default() },
            reviewed: Some(gathered.reviewed),
            status_error: status_result.err(),
            comment_error: comment_result.err(),
        })
    }

    async fn judge_group(self, group: &Group) -> Result<Option<Entry>> {
        let members = self.pulls(&self.forge.pulls(self.repo, Pulls::InGroup(group)).await?).await?;
        let Some((pull, ahead)) = members.split_first().filter(|(pull, _)| pull.open) else { return Ok(None) };
        let mut gathered = self.gather(Case { pull, group: Some(group), ahead }).await?;
        if gathered.attempts_plans || gathered.waits_until.is_some() {
            let rendered = self.render(&gathered.reviewed, None).await?;
            let ejection = (rendered.status.verdict == Verdict::Blocked).then_some(rendered.comment);
            return Ok(Some(Entry { pull: pull.clone(), gathered, status: rendered.status, ejection }));
        }

        let own = self.judge(pull).await?;
        let mut others = Vec::new();
        for member in ahead.iter().filter(|member| member.open) {
            others.push(self.judge(member).await?);
        }
        let status = worst(&own, &others);
        gathered.waits_until = others.iter().chain([&own]).filter_map(|judged| judged.gathered.waits_until).min();
        gathered.reviewed = own.gathered.reviewed;
        Ok(Some(Entry { pull: pull.clone(), gathered, status, ejection: None }))
    }
}
