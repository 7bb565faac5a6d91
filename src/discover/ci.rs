//! What CI did for a commit, in the same terms on every forge.

use jiff::Timestamp;

use super::Link;

/// A workflow run or a pipeline, with its child pipelines.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: u64,
    pub attempt: u64,
    pub link: Link,
    /// The same for every run of one workflow, so that a later run supersedes an earlier one.
    pub workflow: String,
    pub name: String,
    pub trigger: Trigger,
    pub state: State,
    pub created_at: Timestamp,
    /// When its latest attempt began.
    pub started_at: Timestamp,
    /// The latest attempt of each.
    pub jobs: Vec<Job>,
    pub artifacts: Vec<Artifact>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// With the pull requests that the forge names, which may be none (a fork's run) or too many.
    PullRequest {
        pulls: Vec<RunPull>,
        head_branch: Option<String>,
    },
    Push {
        branch: Option<String>,
    },
    MergeGroup,
    /// A schedule, a comment, another workflow's end, a person.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunPull {
    pub number: u64,
    pub base_branch: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub id: u64,
    pub name: String,
    pub state: State,
    pub started_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Will run once the jobs before it have.
    Blocked,
    /// Queued or running.
    Running,
    /// Waits for an approval or a click.
    AwaitingPerson,
    Succeeded,
    /// Even where the failure is allowed.
    Failed,
    Cancelled,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Artifact {
    /// Tells the forge what to download.
    pub id: String,
    /// On GitLab, the job's name.
    pub name: String,
    /// When these bytes were uploaded. With `id`, it names the content.
    pub uploaded_at: Timestamp,
    pub size: u64,
    pub expired: bool,
}
