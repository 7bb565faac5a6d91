//! What people do to a repository.

use std::collections::BTreeMap;

use plangate::forge;
use plangate::gate::Verdict;

use super::model::{Check, Event, MACHINE_USER, PullData, RepoData, Role, State};
use super::{Files, Flavor, Pull, World, github, gitlab};

#[derive(Clone)]
pub struct Repo {
    pub(super) world: World,
    pub(super) index: usize,
}

impl World {
    /// With these files on `main`, plangate installed and its check required.
    pub fn repo(&self, name: &str, files: impl Into<Files>) -> Repo {
        let mut state = self.state();
        let machine = matches!(state.flavor, Flavor::GitHubToken | Flavor::GitLab).then_some(MACHINE_USER);
        let writers = ["author", "colleague", "robot"].into_iter().chain(machine).map(|user| (user, Role::Write));
        let roles = writers.chain([("admin", Role::Admin), ("reader", Role::Read)]);
        let index = state.repos.len();
        let repo = RepoData {
            id: 40 + 2 * index as u64,
            name: name.into(),
            branches: [("main".into(), state.git.commit(None, files.into()))].into(),
            roles: roles.map(|(user, role)| (user.into(), role)).collect(),
            ..RepoData::default()
        };
        state.repos.push(repo);
        Repo { world: self.clone(), index }
    }
}

impl Repo {
    pub(super) fn with<T>(&self, act: impl FnOnce(&mut State, usize) -> T) -> T {
        act(&mut self.world.state(), self.index)
    }

    pub(super) fn data<T>(&self, act: impl FnOnce(&mut RepoData) -> T) -> T {
        self.with(|state, repo| act(&mut state.repos[repo]))
    }

    /// As its webhooks name it.
    pub fn key(&self) -> forge::Repo {
        let is_gitlab = self.world.state().is_gitlab();
        forge::Repo(self.data(|repo| if is_gitlab { repo.id.to_string() } else { repo.name.clone() }))
    }

    /// Pushes straight to a branch, which starts from `main` if it is new.
    pub fn commit(&self, branch: &str, files: impl Into<Files>) -> String {
        self.with(|state, repo| {
            let branches = &mut state.repos[repo].branches;
            let commit = state.git.commit(Some(branches.get(branch).unwrap_or(&branches["main"])), files.into());
            branches.insert(branch.into(), commit.clone());
            commit
        })
    }

    pub fn grant(&self, user: &str, role: Role) {
        self.data(|repo| repo.roles.insert(user.into(), role));
    }

    pub fn add_to_team(&self, team: &str, user: &str) {
        self.world.state().teams.insert((team.into(), user.into()));
    }

    pub fn remove(&self) {
        self.data(|repo| repo.removed = true);
    }

    pub fn open_pull(&self, author: &str, files: impl Into<Files>) -> Pull {
        self.open_pull_at(author, &self.propose(files.into()), "main")
    }

    pub fn open_fork_pull(&self, author: &str, files: impl Into<Files>) -> Pull {
        let head = self.propose(files.into());
        self.open(PullData { author: author.into(), head, base: "main".into(), is_fork: true, ..PullData::default() })
    }

    /// From a new branch at a commit that exists.
    pub fn open_pull_at(&self, author: &str, commit: &str, base: &str) -> Pull {
        self.open(PullData { author: author.into(), head: commit.into(), base: base.into(), ..PullData::default() })
    }

    fn propose(&self, files: Files) -> String {
        self.with(|state, repo| state.git.commit(Some(&state.repos[repo].branches["main"]), files))
    }

    fn open(&self, pull: PullData) -> Pull {
        self.with(|state, repo| {
            let (number, now) = (state.repos[repo].pulls.len() as u64 + 1, state.now);
            let branch = format!("change/{number}");
            state.repos[repo].pulls.push(PullData { number, branch, created_at: now, updated_at: now, ..pull });
            state.announce(repo, Event::Pull { number, action: "opened", before: "" });
            Pull { repo: self.clone(), number }
        })
    }

    /// The latest on this commit.
    pub fn check_at(&self, commit: &str) -> Option<Check> {
        self.data(|repo| {
            repo.statuses.iter().rfind(|status| status.commit == commit).map(|status| status.check.clone())
        })
    }

    /// Every verdict that plangate wrote on this commit, in order.
    pub fn verdicts_at(&self, commit: &str) -> Vec<Verdict> {
        self.data(|repo| repo.written.iter().filter(|(on, _)| on == commit).map(|(_, verdict)| *verdict).collect())
    }

    /// The variables of a CI job that runs on a push of this commit to `main`.
    pub fn job_env(&self, commit: &str) -> BTreeMap<String, String> {
        self.with(
            |state, repo| if state.is_gitlab() { gitlab::push_env } else { github::push_env }(state, repo, commit),
        )
    }
}
