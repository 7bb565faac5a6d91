//! What people do to a pull request, and what they see on it.

use std::collections::BTreeMap;

use plangate::discover::ci::State as JobState;
use plangate::gate::Verdict;

use super::model::{Cause, Check, Comment, Entry, Event, PipelineKind, PullData, State, StatusData, is_plangate};
use super::{Files, Repo, Run, github, gitlab};

#[derive(Clone)]
pub struct Pull {
    pub(super) repo: Repo,
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    Commit,
    Squash,
    Rebase,
}

/// A pull request in the merge queue, or on the merge train.
#[derive(Clone)]
pub struct Queued {
    pull: Pull,
    cause: Cause,
    pub commit: String,
}

impl Pull {
    fn data<T>(&self, act: impl FnOnce(&mut PullData) -> T) -> T {
        self.repo.data(|repo| act(repo.pull_mut(self.number)))
    }

    /// `change` gives the value that it replaced.
    fn change(&self, action: &str, change: impl FnOnce(&mut PullData) -> String) {
        self.repo.with(|state, repo| state.change_pull(repo, self.number, action, change));
    }

    pub fn head(&self) -> String {
        self.data(|pull| pull.head.clone())
    }

    pub fn push(&self, files: impl Into<Files>) -> String {
        let head = self.head();
        let commit = self.repo.with(|state, _| state.git.commit(Some(&head), files.into()));
        self.force_push(&commit);
        commit
    }

    pub fn force_push(&self, commit: &str) {
        self.change("synchronize", |pull| std::mem::replace(&mut pull.head, commit.into()));
    }

    pub fn retarget(&self, branch: &str) {
        let retarget = self.repo.with(|state, _| (state.new_id(), state.now));
        self.change("edited", |pull| {
            pull.retargets.push(retarget);
            std::mem::replace(&mut pull.base, branch.into())
        });
    }

    pub fn close(&self) {
        self.change("closed", |pull| std::mem::replace(&mut pull.closed, true).to_string());
    }

    pub fn reopen(&self) {
        self.change("reopened", |pull| std::mem::replace(&mut pull.closed, false).to_string());
    }

    pub fn mergeable(&self) -> bool {
        self.repo.with(|state, repo| !state.knobs.required || state.is_green(repo, self.number))
    }

    /// The base branch's new tip, if the forge allows the merge.
    pub fn merge(&self, how: Merge) -> Result<String, String> {
        if self.mergeable() { Ok(self.force_merge(how)) } else { Err("the required check has not passed".into()) }
    }

    /// As an administrator who overrules the check.
    pub fn force_merge(&self, how: Merge) -> String {
        self.repo.with(|state, repo| state.merge(repo, self.number, how))
    }

    /// Merges the moment that the forge allows it.
    pub fn auto_merge(&self) {
        self.data(|pull| pull.auto_merge = true);
        self.repo.with(State::react);
    }

    pub fn is_merged(&self) -> bool {
        self.data(|pull| !pull.merged_as.is_empty())
    }

    pub fn comment(&self, user: &str, body: &str) -> u64 {
        self.repo.with(|state, repo| state.add_comment(repo, self.number, user, body).id)
    }

    /// A note that plangate may not see, which shortens GitLab's page.
    pub fn hidden_comment(&self, user: &str) {
        self.comment(user, "for a few");
        self.data(|pull| pull.comments.last_mut().unwrap().hidden = true);
    }

    pub fn edit_comment(&self, user: &str, id: u64, body: &str) {
        self.repo.with(|state, repo| state.edit_comment(repo, id, user, body)).unwrap();
    }

    /// Resolves its thread or hides it, which moves its time and is no edit.
    pub fn touch_comment(&self, id: u64) {
        let now = self.repo.world.now();
        self.data(|pull| pull.comments.iter_mut().find(|comment| comment.id == id).unwrap().updated_at = now);
    }

    pub fn delete_comment(&self, id: u64) {
        self.repo.with(|state, repo| state.delete_comment(repo, id, "admin")).unwrap();
    }

    pub fn comments(&self) -> Vec<Comment> {
        self.data(|pull| pull.comments.clone())
    }

    pub fn bot_comments(&self) -> Vec<String> {
        self.comments().into_iter().filter(|comment| is_plangate(&comment.author)).map(|comment| comment.body).collect()
    }

    pub fn labels(&self) -> Vec<String> {
        self.data(|pull| pull.labels.iter().cloned().collect())
    }

    /// On its head commit; on GitLab, on its head pipeline.
    pub fn check(&self) -> Option<Check> {
        self.repo.with(|state, repo| state.check(repo, self.number))
    }

    pub fn rerequest_check(&self) {
        self.repo.with(|state, repo| state.announce(repo, Event::Rerequested { number: self.number }));
    }

    /// A commit status under plangate's name, which any writer can post.
    pub fn post_status_as(&self, user: &str, verdict: Verdict) {
        self.repo.with(|state, repo| {
            let pipeline = gitlab::head_pipeline(&state.repos[repo], self.number).filter(|_| state.is_gitlab());
            let commit = pipeline.map_or(&state.repos[repo].pull(self.number).head, |run| &run.commit).clone();
            let check = Check { verdict, title: "Posted by hand".into(), summary: String::new() };
            let pipeline = pipeline.map(|run| run.id);
            let status = StatusData { pipeline, ..state.new_status(&commit, user, check) };
            state.put_status(repo, status);
        });
    }

    /// A run whose jobs have all started. Runs whose first jobs start with the same word are of one workflow.
    pub fn start_run(&self, jobs: &[&str]) -> Run {
        let (cause, commit) = self.repo.with(|state, repo| state.next_run(repo, self.number));
        Run::start(&self.repo, cause, &commit, jobs)
    }

    /// A run that has succeeded, with a job `plan-NAME` and an artifact `tfplan-NAME` for each plan.
    pub fn plans(&self, plans: &[(&str, impl AsRef<[u8]>)]) -> Run {
        Run::with_plans(plans, |jobs| self.start_run(jobs))
    }

    /// Behind those that are queued already. If it is one of them, it leaves its place first.
    pub fn enqueue(&self) -> Queued {
        self.repo.with(|state, index| {
            let repo = &mut state.repos[index];
            repo.queue.retain(|entry| entry.pull != self.number);
            let pull = repo.pull(self.number);
            let parent = repo.queue.last().map_or(&repo.branches[&pull.base], |ahead| &ahead.commit).clone();
            let entry =
                Entry { pull: self.number, commit: state.git.merge(&parent, &pull.head), parent: parent.clone() };
            repo.queue.push(entry.clone());
            state.announce(index, Event::Queued(&entry));
            Queued { pull: self.clone(), cause: Cause::Queue { pull: self.number, parent }, commit: entry.commit }
        })
    }

    /// The variables of plangate's own CI job, started by this GitHub event. The job shows as running.
    pub fn job_env(&self, event: &str) -> BTreeMap<String, String> {
        let folder = self.repo.world.folder.path();
        self.repo.with(|state, repo| match state.is_gitlab() {
            true => gitlab::job_env(state, repo, self.number),
            false => github::job_env(state, repo, self.number, event, folder),
        })
    }
}

impl Queued {
    pub fn start_run(&self, jobs: &[&str]) -> Run {
        Run::start(&self.pull.repo, self.cause.clone(), &self.commit, jobs)
    }

    pub fn plans(&self, plans: &[(&str, impl AsRef<[u8]>)]) -> Run {
        Run::with_plans(plans, |jobs| self.start_run(jobs))
    }

    pub fn check(&self) -> Option<Check> {
        self.pull.repo.check_at(&self.commit)
    }
}

impl State {
    pub fn change_pull(
        &mut self,
        repo: usize,
        number: u64,
        action: &str,
        change: impl FnOnce(&mut PullData) -> String,
    ) {
        let pull = self.repos[repo].pull_mut(number);
        pull.updated_at = self.now;
        let before = change(pull);
        self.announce(repo, Event::Pull { number, action, before: &before });
    }

    /// Why the pull request's next run would run, and on what.
    pub fn next_run(&mut self, repo: usize, number: u64) -> (Cause, String) {
        let (repo, kind) = (&self.repos[repo], self.knobs.pipelines);
        let pull = repo.pull(number);
        let commit = match kind {
            PipelineKind::MergedResults if self.is_gitlab() => self.git.merge(&repo.branches[&pull.base], &pull.head),
            _ => pull.head.clone(),
        };
        (Cause::Pull(number, kind), commit)
    }

    fn check(&self, repo: usize, number: u64) -> Option<Check> {
        let pipeline = if self.is_gitlab() { Some(gitlab::current_pipeline(self, repo, number)?.id) } else { None };
        let repo = &self.repos[repo];
        let is_on_it = |status: &&StatusData| match pipeline {
            Some(_) => status.pipeline == pipeline,
            None => status.commit == repo.pull(number).head,
        };
        // A check run and a status of one name must both pass.
        let latest = |is_run| repo.statuses.iter().filter(is_on_it).rfind(|status| status.is_check_run == is_run);
        [latest(false), latest(true)]
            .into_iter()
            .flatten()
            .map(|status| status.check.clone())
            .max_by_key(|check| check.verdict)
    }

    fn is_green(&self, repo: usize, number: u64) -> bool {
        if self.is_gitlab() {
            let head = gitlab::current_pipeline(self, repo, number);
            return head.is_some_and(|run| gitlab::pipeline_state(&self.repos[repo], run) == JobState::Succeeded);
        }
        self.check(repo, number).is_some_and(|check| check.verdict == Verdict::Passed)
    }

    /// What the forge does by itself after a job or a status has changed.
    pub fn react(&mut self, repo: usize) {
        if self.is_gitlab() {
            gitlab::announce_pipelines(self, repo);
        }
        let waiting = self.repos[repo].pulls.iter().filter(|pull| pull.auto_merge && !pull.closed);
        for number in waiting.map(|pull| pull.number).collect::<Vec<_>>() {
            if self.is_green(repo, number) {
                self.merge(repo, number, Merge::Commit);
            }
        }
    }

    fn merge(&mut self, index: usize, number: u64, how: Merge) -> String {
        let repo = &mut self.repos[index];
        let (branch, head) = (repo.pull(number).base.clone(), repo.pull(number).head.clone());
        let commits = match how {
            Merge::Commit => vec![self.git.merge(&repo.branches[&branch], &head)],
            Merge::Squash => vec![self.git.squash(&repo.branches[&branch], &head)],
            Merge::Rebase => self.git.rebase(&repo.branches[&branch], &head),
        };
        let tip = commits.last().unwrap().clone();
        repo.branches.insert(branch, tip.clone());
        repo.queue.retain(|entry| entry.pull != number);
        self.change_pull(index, number, "closed", |pull| {
            (pull.closed, pull.merged_as) = (true, commits);
            String::new()
        });
        tip
    }

    pub fn new_status(&mut self, commit: &str, author: &str, check: Check) -> StatusData {
        let (id, commit, author) = (self.new_id(), commit.into(), author.into());
        StatusData { id, commit, pipeline: None, author, is_check_run: false, check, url: None, created_at: self.now }
    }

    /// Adds it, or replaces the one with its id.
    pub fn put_status(&mut self, index: usize, status: StatusData) {
        let repo = &mut self.repos[index];
        if is_plangate(&status.author) {
            repo.written.push((status.commit.clone(), status.check.verdict));
        }
        match repo.statuses.iter_mut().find(|old| old.id == status.id) {
            Some(old) => *old = status,
            None => repo.statuses.push(status),
        }
        self.react(index);
    }

    pub fn add_comment(&mut self, repo: usize, number: u64, user: &str, body: &str) -> Comment {
        let (id, now) = (self.new_id(), self.now);
        let comment = Comment {
            id,
            author: user.into(),
            body: body.into(),
            created_at: now,
            updated_at: now,
            ..Comment::default()
        };
        let is_throttled = self.is_gitlab();
        let pull = self.repos[repo].pull_mut(number);
        pull.comments.push(comment.clone());
        // GitLab lets a note move this time once a minute at most.
        if !is_throttled || now.duration_since(pull.updated_at).as_secs() > 60 {
            pull.updated_at = now;
        }
        self.announce(repo, Event::Comment { number, action: "created", sender: user, comment: &comment, before: "" });
        comment
    }

    /// The pull request that holds this comment, and its place there.
    fn find_comment(&mut self, repo: usize, id: u64) -> Option<(&mut PullData, usize)> {
        self.repos[repo].pulls.iter_mut().find_map(|pull| {
            let place = pull.comments.iter().position(|comment| comment.id == id)?;
            Some((pull, place))
        })
    }

    pub fn edit_comment(&mut self, repo: usize, id: u64, user: &str, body: &str) -> Option<Comment> {
        let now = self.now;
        let (pull, place) = self.find_comment(repo, id)?;
        let (number, comment) = (pull.number, &mut pull.comments[place]);
        let before = &std::mem::replace(&mut comment.body, body.into());
        (comment.editor, comment.updated_at) = (Some(user.into()), now);
        let comment = comment.clone();
        self.announce(repo, Event::Comment { number, action: "edited", sender: user, comment: &comment, before });
        Some(comment)
    }

    pub fn delete_comment(&mut self, repo: usize, id: u64, user: &str) -> Option<()> {
        let (pull, place) = self.find_comment(repo, id)?;
        let (number, comment) = (pull.number, &pull.comments.remove(place));
        self.announce(repo, Event::Comment { number, action: "deleted", sender: user, comment, before: "" });
        Some(())
    }
}
