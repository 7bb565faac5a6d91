//! Reconciles a pull request.

use std::cmp::Reverse;
use std::time::Duration;

use futures::future::try_join_all;
use jiff::Timestamp;

use super::gather::{Case, Gathered, is_in_train, version};
use super::group::ejection_opening;
use super::publish::{Doubt, QUEUE_MARKER, Sticky, marked};
use super::render::Rendered;
use super::{Done, Outcome, Permit, Visit};
use crate::forge::{Kind, Listed, Pull, Pulls, Result, Status, Subject, Target};
use crate::gate::Verdict;
use crate::report::{self, LABELS, MARKER};

/// For waits whose end may bring no webhook: a pending status hides the end of a GitLab pipeline, and the plans
/// that a policy lists can all arrive in the middle of a run.
pub const POLL: Duration = Duration::from_secs(20);
/// A push to one pull request of a shared commit names neither that commit nor the other pull request.
const SHARED_POLL: Duration = Duration::from_secs(120);
pub const SOON: Duration = Duration::from_secs(1);

/// A pull request with its own verdict.
#[derive(Debug)]
pub struct Judged {
    pub pull: Pull,
    pub gathered: Gathered,
    pub rendered: Rendered,
}

impl Visit<'_> {
    pub(super) async fn resolve_commit(self, commit: &str, permit: &dyn Permit) -> Result<Outcome> {
        match self.forge.pulls(self.repo, Pulls::AtHead(commit)).await {
            Ok(pulls) => {
                let follow = pulls.iter().map(|pull| self.key(Subject::Pull(pull.number))).collect();
                Ok(Outcome { follow, ..Outcome::default() })
            }
            Err(error) => {
                let target = Target { commit: commit.into(), pipeline: None };
                self.suspend(Doubt::Perhaps(&target), None, &error, permit).await;
                Err(error)
            }
        }
    }

    pub(super) async fn reconcile_pull(self, number: u64, permit: &dyn Permit) -> Result<Done> {
        let last_key = self.here(number);
        let last = self.memory.last_status.get(&last_key).await;
        let (target, error) = match self.pull(number).await {
            Ok(Some(pull)) if pull.open => match self.judge_commit(&pull).await {
                Ok(Some((own, others))) => return Ok(self.publish(own, &others, permit).await),
                Ok(None) => {
                    return Ok(Outcome { again: Some(SOON), seen: Some(pull.listed()), ..Outcome::default() }.into());
                }
                Err(error) => (Some(pull.target), error),
            },
            Ok(closed) => {
                self.memory.last_status.invalidate(&last_key).await;
                // Its verdict may be the one that holds another pull request on the same commit.
                let follow = closed.map(|pull| self.key(Subject::Commit(pull.head))).into_iter().collect();
                return Ok(Outcome { follow, ..Outcome::default() }.into());
            }
            Err(error) => (None, error),
        };
        if let Some(target) = target.as_ref().or(last.as_ref().map(|(target, _)| target)) {
            let verdict = last.as_ref().filter(|(last, _)| last == target).map(|(_, verdict)| *verdict);
            if self.suspend(Doubt::Open(target), verdict, &error, permit).await {
                self.memory.last_status.insert(last_key, (target.clone(), Verdict::Waiting)).await;
            }
        }
        Err(error)
    }

    /// A gate job judges the pipeline that it is in, whether or not the forge has made that the head pipeline yet.
    async fn pull(self, number: u64) -> Result<Option<Pull>> {
        let mut pull = self.forge.pull(self.repo, number).await?;
        if let Some((pull, pipeline)) = pull.as_mut().zip(self.job.and_then(|job| job.pipeline.as_ref()))
            && pull.target.pipeline.as_ref().is_none_or(|head| head.id != pipeline.id)
        {
            pull.target.pipeline = Some(pipeline.clone());
        }
        Ok(pull)
    }

    pub(super) async fn pulls(self, listed: &[Listed]) -> Result<Vec<Pull>> {
        let reads: Vec<_> = listed.iter().map(|listed| self.forge.pull(self.repo, listed.number)).collect();
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    pub(super) async fn judge(self, pull: &Pull) -> Result<Judged> {
        let ahead = match is_in_train(pull) {
            true => self.pulls(&self.forge.pulls(self.repo, Pulls::AheadInTrain(pull)).await?).await?,
            false => Vec::new(),
        };
        let gathered = self.gather(Case { pull, group: None, ahead: &ahead }).await?;
        let previous = marked(&gathered.comments, MARKER).next().map(|comment| comment.body.as_str());
        let rendered = self.render(&gathered.reviewed, previous).await?;
        Ok(Judged { pull: pull.clone(), gathered, rendered })
    }

    /// Judges the pull request, and the others that share its status. None if it moved on meanwhile.
    async fn judge_commit(self, pull: &Pull) -> Result<Option<(Judged, Vec<Judged>)>> {
        if self.job.and_then(|job| job.commit.as_ref()).is_some_and(|commit| *commit != pull.head) {
            return Ok(None);
        }
        let own = self.judge(pull).await?;
        let at_head = self.forge.pulls(self.repo, Pulls::AtHead(&pull.head)).await?;
        let (itself, rest): (Vec<_>, Vec<_>) = at_head.into_iter().partition(|listed| listed.number == pull.number);
        let mut others = Vec::new();
        for other in self.pulls(&rest).await?.iter().filter(|other| other.open && other.target == pull.target) {
            others.push(self.judge(other).await?);
        }

        // Where nothing was read since, and the status needs no pipeline, that list has just confirmed the head.
        let is_untouched = itself.first().is_some_and(|listed| listed.updated_at == pull.updated_at);
        if !(is_untouched && rest.is_empty() && self.forge.kind() != Kind::GitLab) {
            let is_same = |now: &Pull| now.open && version(now) == version(pull) && now.target == pull.target;
            if !self.pull(pull.number).await?.as_ref().is_some_and(is_same) {
                return Ok(None);
            }
        }
        if own.gathered.listed.complete {
            self.memory.changed.insert(self.here(version(pull)), own.gathered.listed.clone()).await;
        }
        Ok(Some((own, others)))
    }

    async fn publish(self, own: Judged, others: &[Judged], permit: &dyn Permit) -> Done {
        let (target, standing) = (&own.pull.target, own.gathered.standing.as_ref());
        let mut status = if others.is_empty() { own.status() } else { worst(&own, others) };
        let stood = standing.map(|posted| posted.status.verdict);

        // The comment comes first, so that the status can link to it, unless the gate would stand open meanwhile.
        let (status_result, comment_result);
        if stood == Some(Verdict::Passed) && status.verdict != Verdict::Passed {
            status_result = self.put_status(target, standing, &status, permit).await;
            comment_result = self.put_comment(&own, permit).await;
        } else {
            comment_result = self.put_comment(&own, permit).await;
            if let (Ok(Some(url)), []) = (&comment_result, others) {
                status.url = Some(url.clone());
            }
            status_result = self.put_status(target, standing, &status, permit).await;
        }
        if status_result.is_ok() {
            self.memory.last_status.insert(self.here(own.pull.number), (target.clone(), status.verdict)).await;
        }
        let tidied = self.tidy(&own, permit).await;

        let waits = [&own].into_iter().chain(others).filter_map(|judged| judged.gathered.waits_until);
        let lists_plans = !own.gathered.reviewed.inputs.policies.in_force.plans.is_empty();
        let poll = (self.forge.kind() == Kind::GitLab || lists_plans).then_some(POLL);
        let again = [
            waits.min().map(|until| self.time_until(until, poll)),
            (status.verdict != own.rendered.status.verdict).then_some(SHARED_POLL),
            // The other pull request's worker may have written in between, from a later reading.
            (!others.is_empty() && stood != Some(status.verdict)).then_some(SOON),
        ];
        let outcome = Outcome {
            verdict: Some(status.verdict),
            again: again.into_iter().flatten().min(),
            follow: Vec::new(),
            seen: Some(own.pull.listed()),
            acknowledged: own.rendered.passed_by_acknowledgement.then_some(own.gathered.comments),
        };
        let comment_error = comment_result.err().or(tidied.err());
        Done { outcome, reviewed: Some(own.gathered.reviewed), status_error: status_result.err(), comment_error }
    }

    async fn put_comment(self, judged: &Judged, permit: &dyn Permit) -> Result<Option<String>> {
        let Judged { pull, gathered, rendered } = judged;
        let inputs = &gathered.reviewed.inputs;
        let body = match marked(&gathered.comments, MARKER).next() {
            None if !rendered.is_worth_a_comment => return Ok(None),
            Some(standing) if !rendered.is_worth_a_comment && !inputs.awaited.is_empty() => {
                report::outdated(&standing.body, &pull.head)
            }
            _ => rendered.comment.clone(),
        };
        self.put_sticky(Sticky { number: pull.number, marker: MARKER, gathered, opening: MARKER }, &body, permit).await
    }

    /// Sets the labels, and removes the notice of an ejection that a push has overtaken.
    async fn tidy(self, judged: &Judged, permit: &dyn Permit) -> Result<()> {
        let Judged { pull, gathered, rendered } = judged;
        let opening = ejection_opening(pull);
        let overtaken = marked(&gathered.comments, QUEUE_MARKER).filter(|notice| !notice.body.starts_with(&opening));
        self.delete(pull.number, overtaken.collect(), permit).await?;
        let inputs = &gathered.reviewed.inputs;
        if inputs.policies.in_force.labels {
            permit.confirm().await?;
            self.forge.put_labels(self.repo, pull, &LABELS, &rendered.labels).await?;
        }
        Ok(())
    }

    pub(super) fn time_until(self, until: Timestamp, poll: Option<Duration>) -> Duration {
        let left = Duration::try_from(until.duration_since(self.options.clock.now())).unwrap_or_default();
        left.min(poll.unwrap_or(Duration::MAX)).max(SOON)
    }
}

impl Judged {
    fn status(&self) -> Status {
        let url = marked(&self.gathered.comments, MARKER).next().and_then(|comment| comment.url.clone());
        Status { url, ..self.rendered.status.clone() }
    }
}

/// The worst verdict among pull requests that share a status, worded the same whichever of them is asked.
pub fn worst(first: &Judged, others: &[Judged]) -> Status {
    let rank = |judged: &&Judged| (judged.rendered.status.verdict, Reverse(judged.pull.number));
    let worst = others.iter().chain([first]).max_by_key(rank).unwrap_or(first);
    let status = worst.status();
    Status { headline: format!("#{}: {}", worst.pull.number, status.headline), ..status }
}
