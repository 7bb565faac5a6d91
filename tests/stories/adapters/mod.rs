//! The adapters alone, against the traps in each forge's API.

mod failures;
mod reading;
mod settings;
mod sparse;
mod webhooks;
mod writing;

use std::sync::Arc;

use plangate::forge::{self, Forge, User};

use crate::standin::{Flavor, Pull, Repo, World};

const FLAVORS: [Flavor; 5] =
    [Flavor::GitHubApp, Flavor::GitHubToken, Flavor::GitHubActions, Flavor::GitHubEnterprise, Flavor::GitLab];
const ACK: &str = "/plangate ack aaaaaaaaaaaaaaaa";

/// One open pull request, and an adapter to look at it with.
struct Rig {
    world: World,
    repo: Repo,
    pull: Pull,
    forge: Arc<dyn Forge>,
    key: forge::Repo,
}

impl Rig {
    fn new(flavor: Flavor) -> Self {
        let world = World::start(flavor);
        let name = if flavor == Flavor::GitLab { "acme/platform/infra" } else { "acme/infra" };
        let repo = world.repo(name, [("main.tf", "# start\n"), ("README.md", "# Infra\n")]);
        let pull = repo.open_pull("author", [("main.tf", "# change\n")]);
        Self { forge: world.forge(), key: repo.key(), world, repo, pull }
    }

    fn each() -> impl Iterator<Item = Self> {
        FLAVORS.into_iter().inspect(|flavor| println!("on {flavor:?}")).map(Self::new)
    }

    async fn read(&self) -> forge::Pull {
        self.forge.pull(&self.key, self.pull.number).await.unwrap().unwrap()
    }

    async fn comments(&self) -> Vec<forge::Comment> {
        self.forge.comments(&self.key, self.pull.number).await.unwrap()
    }

    async fn runs(&self) -> Vec<plangate::discover::ci::Run> {
        self.forge.ci(&self.key, &self.read().await.target).await.unwrap()
    }

    async fn user(&self, login: &str) -> User {
        self.pull.comment(login, "hello");
        self.comments().await.pop().unwrap().author.unwrap()
    }

    fn calls_to(&self, part: &str) -> usize {
        self.world.requests().iter().filter(|request| request.path.contains(part)).count()
    }
}
