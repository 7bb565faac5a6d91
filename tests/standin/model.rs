//! The world as plain data, in no dialect.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use plangate::discover::ci::State as JobState;
use plangate::gate::Verdict;

use super::faults::Faults;
use super::git::Git;
use super::{Delivery, Flavor, Logged, github, gitlab};

/// The name of plangate's check, and of its own CI job.
pub const PLANGATE: &str = "plangate";
/// The accounts that plangate acts as: an App, a workflow, and a token's.
pub const APP_BOT: &str = "plangate[bot]";
pub const ACTIONS_BOT: &str = "github-actions[bot]";
pub const MACHINE_USER: &str = "plangate-bot";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    None,
    Read,
    Write,
    Admin,
}

/// What a GitLab merge request's pipelines run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PipelineKind {
    Detached,
    Branch,
    MergedResults,
}

pub struct Knobs {
    pub comment_bytes: usize,
    /// Where the list of a pull request's files stops.
    pub most_files: usize,
    /// Where GitHub cuts a tree short.
    pub most_tree_entries: usize,
    pub pipelines: PipelineKind,
    /// GitLab signs deliveries instead of sending the secret.
    pub signs_webhooks: bool,
    /// The check is required; on GitLab, pipelines must succeed.
    pub required: bool,
    pub skipped_pipelines_pass: bool,
    /// None for no webhook.
    pub hook_url: Option<String>,
    pub hook_failing: bool,
    /// Events, in the forge's words, that the webhook is shown to lack.
    pub lacking_events: Vec<&'static str>,
    /// Permissions that the App is shown to lack, such as `checks`.
    pub lacking_permissions: Vec<&'static str>,
    /// Only the core of the API is served.
    pub sparse: bool,
    /// GitHub's GraphQL does not know the comments yet.
    pub graphql_lags: bool,
    /// GitLab keeps archives past their date of expiry.
    pub keeps_latest_artifacts: bool,
}

pub struct State {
    pub flavor: Flavor,
    /// `http://127.0.0.1:PORT`, of the forge and of the artifacts' host.
    pub origin: String,
    pub storage: String,
    pub now: Timestamp,
    pub knobs: Knobs,
    pub git: Git,
    pub repos: Vec<RepoData>,
    /// As (team, user).
    pub teams: BTreeSet<(String, String)>,
    pub installation: u64,
    /// With the time of issue.
    pub installation_tokens: HashMap<String, Timestamp>,
    /// GitHub's ids for folders, to their commit and path.
    pub folders: HashMap<String, (String, String)>,
    pub outbox: Vec<Delivery>,
    pub log: BTreeMap<u64, Logged>,
    pub faults: Faults,
    pub downloads: usize,
    pub token_leaked: bool,
    pub quick_actions: Vec<String>,
    pub calls: u64,
    last_id: u64,
}

#[derive(Default)]
pub struct RepoData {
    pub id: u64,
    pub name: String,
    pub removed: bool,
    pub branches: BTreeMap<String, String>,
    pub roles: BTreeMap<String, Role>,
    /// By number, from 1.
    pub pulls: Vec<PullData>,
    pub runs: Vec<RunData>,
    /// Statuses and check runs, oldest first.
    pub statuses: Vec<StatusData>,
    /// Every verdict that plangate wrote, with its commit.
    pub written: Vec<(String, Verdict)>,
    pub queue: Vec<Entry>,
}

#[derive(Default)]
pub struct PullData {
    pub number: u64,
    pub author: String,
    pub branch: String,
    pub base: String,
    pub head: String,
    pub is_fork: bool,
    pub closed: bool,
    /// The commits that its merge put on the base branch.
    pub merged_as: Vec<String>,
    pub auto_merge: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub comments: Vec<Comment>,
    pub labels: BTreeSet<String>,
    /// As (id, time).
    pub retargets: Vec<(u64, Timestamp)>,
}

#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub editor: Option<String>,
    /// GitLab counts it in a page, and then leaves it out.
    pub hidden: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// A place in the merge queue or train.
#[derive(Clone)]
pub struct Entry {
    pub pull: u64,
    pub commit: String,
    pub parent: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Pull(u64, PipelineKind),
    Queue { pull: u64, parent: String },
}

pub struct RunData {
    pub id: u64,
    pub number: usize,
    pub workflow: String,
    pub cause: Cause,
    pub commit: String,
    /// On GitLab, the parent pipeline and the bridge's name.
    pub parent: Option<(u64, String)>,
    pub attempt: u64,
    pub created_at: Timestamp,
    pub started_at: Timestamp,
    /// The latest attempt of each.
    pub jobs: Vec<JobData>,
    pub artifacts: Vec<ArtifactData>,
    /// The status that GitLab's last pipeline event gave.
    pub announced: &'static str,
}

pub struct JobData {
    pub id: u64,
    pub name: String,
    pub state: JobState,
    pub allow_failure: bool,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

pub struct ArtifactData {
    pub id: u64,
    pub name: String,
    pub job: u64,
    pub zip: bytes::Bytes,
    pub created_at: Timestamp,
    pub expired: bool,
}

pub struct StatusData {
    pub id: u64,
    pub commit: String,
    pub pipeline: Option<u64>,
    pub author: String,
    pub is_check_run: bool,
    pub check: Check,
    pub url: Option<String>,
    pub created_at: Timestamp,
}

/// The `plangate` check, as a reviewer sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub verdict: Verdict,
    pub title: String,
    /// Empty but for a check run.
    pub summary: String,
}

/// Something that a dialect may send a webhook for. Actions are in GitHub's words.
pub enum Event<'a> {
    Pull { number: u64, action: &'a str, before: &'a str },
    Comment { number: u64, action: &'a str, sender: &'a str, comment: &'a Comment, before: &'a str },
    Run { id: u64, action: &'a str },
    Job { run: u64, name: &'a str },
    Queued(&'a Entry),
    Rerequested { number: u64 },
}

pub fn is_plangate(user: &str) -> bool {
    [APP_BOT, ACTIONS_BOT, MACHINE_USER].contains(&user)
}

pub fn user_id(login: &str) -> u64 {
    u64::from_str_radix(&super::git::digest(login)[..7], 16).unwrap()
}

impl State {
    pub fn new(flavor: Flavor, origin: String, storage: String) -> Self {
        let is_gitlab = flavor == Flavor::GitLab;
        let knobs = Knobs {
            comment_bytes: if is_gitlab { 1_000_000 } else { 262_144 },
            most_files: 3_000,
            most_tree_entries: 100_000,
            pipelines: PipelineKind::Detached,
            signs_webhooks: false,
            required: true,
            skipped_pipelines_pass: false,
            hook_url: Some(format!(
                "https://plangate.example/webhooks/{}",
                if is_gitlab { "gitlab" } else { "github" }
            )),
            hook_failing: false,
            lacking_events: Vec::new(),
            lacking_permissions: Vec::new(),
            sparse: false,
            graphql_lags: false,
            keeps_latest_artifacts: false,
        };
        Self {
            flavor,
            origin,
            storage,
            now: Timestamp::from_second(Timestamp::now().as_second()).unwrap(),
            knobs,
            git: Git::default(),
            repos: Vec::new(),
            teams: BTreeSet::new(),
            installation: 1,
            installation_tokens: HashMap::new(),
            folders: HashMap::new(),
            outbox: Vec::new(),
            log: BTreeMap::new(),
            faults: Faults::default(),
            downloads: 0,
            token_leaked: false,
            quick_actions: Vec::new(),
            calls: 0,
            last_id: 800,
        }
    }

    pub fn is_gitlab(&self) -> bool {
        self.flavor == Flavor::GitLab
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn announce(&mut self, repo: usize, event: Event) {
        if self.is_gitlab() { gitlab::announce(self, repo, event) } else { github::announce(self, repo, event) }
    }

    /// A branch's tip, or a commit that exists.
    pub fn resolve(&self, repo: usize, reference: &str) -> Option<String> {
        let commit = || self.git.commits.contains_key(reference).then(|| reference.to_owned());
        self.repos[repo].branches.get(reference).cloned().or_else(commit)
    }

    pub fn differences(&self, repo: usize, pull: &PullData) -> Vec<super::git::Difference> {
        let before_merge = pull.merged_as.first().map(|first| &self.git.commits[first].parents[0]);
        self.git.differences(before_merge.unwrap_or(&self.repos[repo].branches[&pull.base]), &pull.head)
    }
}

impl RepoData {
    pub fn pull(&self, number: u64) -> &PullData {
        &self.pulls[number as usize - 1]
    }

    pub fn pull_mut(&mut self, number: u64) -> &mut PullData {
        &mut self.pulls[number as usize - 1]
    }

    pub fn find_pull(&self, number: &str) -> Option<&PullData> {
        self.pulls.get(number.parse::<usize>().ok()?.checked_sub(1)?)
    }

    pub fn run(&self, id: u64) -> &RunData {
        self.runs.iter().find(|run| run.id == id).unwrap()
    }

    pub fn run_mut(&mut self, id: u64) -> &mut RunData {
        self.runs.iter_mut().find(|run| run.id == id).unwrap()
    }

    pub fn find_run(&self, id: &str) -> Option<&RunData> {
        self.runs.iter().find(|run| id.parse() == Ok(run.id))
    }

    pub fn role(&self, user: &str) -> Role {
        self.roles.get(user).copied().unwrap_or(Role::None)
    }

    /// The repository that a pull request's branch is in.
    pub fn source_id(&self, pull: &PullData) -> u64 {
        self.id + u64::from(pull.is_fork)
    }

    /// The pull requests that brought this commit, or still offer it.
    pub fn pulls_with(&self, commit: &str) -> impl Iterator<Item = &PullData> {
        self.pulls.iter().filter(move |pull| pull.head == commit || pull.merged_as.iter().any(|own| own == commit))
    }
}

impl RunData {
    pub fn pull(&self) -> u64 {
        let (Cause::Pull(pull, _) | Cause::Queue { pull, .. }) = self.cause;
        pull
    }

    pub fn job_mut(&mut self, name: &str) -> &mut JobData {
        self.jobs.iter_mut().find(|job| job.name == name).unwrap_or_else(|| panic!("the run has no job {name}"))
    }
}

/// The state of a whole run, from its jobs'.
pub fn overall(states: impl IntoIterator<Item = JobState>) -> JobState {
    use JobState::*;
    let states: Vec<_> = states.into_iter().collect();
    let worst =
        [Running, AwaitingPerson, Blocked, Failed, Cancelled, Succeeded].into_iter().find(|one| states.contains(one));
    worst.map_or(Skipped, |state| if state == Blocked { Running } else { state })
}

impl JobData {
    /// Its state, as it bears on the run's.
    pub fn weight(&self) -> JobState {
        let is_excused = self.allow_failure && matches!(self.state, JobState::Failed | JobState::AwaitingPerson);
        if is_excused { JobState::Succeeded } else { self.state }
    }
}
