//! A stand-in forge with the real server in this process, on the forge's clock.

use std::time::Duration;

use plangate::bot::Clock;
use plangate::gate::Verdict;
use plangate::server::{DEFAULT_SWEEP, Server, Settings};
use serde_json::{Value, json};

use crate::database::Database;
use crate::standin::{Flavor, Pull, Repo, World};

pub const FLAVORS: [Flavor; 3] = [Flavor::GitHubApp, Flavor::GitHubToken, Flavor::GitLab];

pub struct Rig {
    pub world: World,
    pub repo: Repo,
    pub server: Server,
    pub database: Database,
}

impl Rig {
    pub async fn start(flavor: Flavor) -> Self {
        Self::with(flavor, Database::sqlite()).await
    }

    pub async fn with(flavor: Flavor, database: Database) -> Self {
        let world = World::start(flavor);
        let server = Server::start(settings(&world, &database)).await.unwrap();
        Self { repo: repo(&world, "acme/infra"), world, server, database }
    }

    /// Crashes the server, and starts another on the present database.
    pub async fn restart(&mut self) {
        self.server = Server::start(settings(&self.world, &self.database)).await.unwrap();
    }

    pub async fn deliver(&self) {
        deliver(&self.world, &self.server.url()).await;
    }

    pub fn lose_webhooks(&self) {
        assert!(!self.world.take_webhooks().is_empty(), "there was nothing to lose");
    }

    /// Delivers webhooks and runs jobs, until neither brings more of the other.
    pub async fn settle(&self) {
        self.deliver().await;
        self.server.settle().await.unwrap();
        while deliver(&self.world, &self.server.url()).await > 0 {
            self.server.settle().await.unwrap();
        }
    }

    pub async fn wait(&self, time: Duration) {
        self.world.advance(time);
        self.settle().await;
    }

    pub async fn next_sweep(&self) {
        self.wait(DEFAULT_SWEEP).await;
    }

    /// Lets the sweeps catch up with plangate's own writes.
    pub async fn rest(&self) {
        self.settle().await;
        self.next_sweep().await;
        self.next_sweep().await;
        self.world.clear_requests();
    }

    /// The requests that count against a quota: not those that fetch a token.
    pub fn calls(&self) -> Vec<String> {
        let calls = self.world.requests().into_iter().map(|call| format!("{} {}", call.method, call.path));
        calls.filter(|call| !call.contains("/access_tokens")).collect()
    }
}

pub fn settings(world: &World, database: &Database) -> Settings {
    let mut settings = Settings::new(vec![(world.forge(), world.webhook())]);
    settings.database = database.location();
    settings.bot.clock = clock(world);
    settings
}

pub fn clock(world: &World) -> Clock {
    let world = world.clone();
    Clock::new(move || world.now())
}

pub fn repo(world: &World, name: &str) -> Repo {
    world.repo(name, [("main.tf", "# base\n")])
}

/// Returns how many there were.
pub async fn deliver(world: &World, url: &str) -> usize {
    let deliveries = world.take_webhooks();
    for delivery in &deliveries {
        assert_eq!(delivery.send(url).await, 202);
    }
    deliveries.len()
}

/// Opens a pull request whose CI has planned the loss of these databases in prod.
pub fn planned(repo: &Repo, databases: &[&str]) -> Pull {
    let pull = repo.open_pull("author", [("main.tf", change().as_str())]);
    pull.plans(&[("prod", plan(databases))]);
    pull
}

/// Terraform that no other commit has.
pub fn change() -> String {
    format!("# change {}\n", fastrand::u64(..))
}

pub fn plan(databases: &[&str]) -> Vec<u8> {
    let changes = databases.iter().map(|name| {
        json!({
            "address": format!("aws_db_instance.{name}"), "mode": "managed", "type": "aws_db_instance", "name": name,
            "change": { "actions": ["delete"], "before": { "id": name }, "after": null },
        })
    });
    plan_of(changes.collect())
}

pub fn plan_of(resource_changes: Vec<Value>) -> Vec<u8> {
    let plan = json!({
        "format_version": "1.2", "terraform_version": "1.9.0", "planned_values": { "root_module": {} },
        "resource_changes": resource_changes, "configuration": { "root_module": {} }, "complete": true,
    });
    plan.to_string().into_bytes()
}

/// The comment that accepts the loss of this database in prod, with the code that `plangate review` gives.
pub fn ack(database: &str) -> String {
    let mut review = assert_cmd::Command::new(env!("CARGO_BIN_EXE_plangate"));
    let output = review.args(["review", "prod=-", "--format", "json"]).write_stdin(plan(&[database])).unwrap();
    let review: Value = serde_json::from_slice(&output.stdout).unwrap();
    format!("/plangate ack {} it has moved", review["holds"][0]["code"].as_str().unwrap())
}

pub fn verdict(pull: &Pull) -> Option<Verdict> {
    pull.check().map(|check| check.verdict)
}

#[track_caller]
pub fn assert_settled(pull: &Pull, expected: Verdict) {
    assert_eq!((verdict(pull), pull.bot_comments().len()), (Some(expected), 1), "the verdict and the comments");
}

pub fn client() -> reqwest::Client {
    static CLIENT: std::sync::LazyLock<reqwest::Client> = std::sync::LazyLock::new(|| {
        // Each test has a runtime of its own, which a pooled connection would outlive.
        reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap()
    });
    CLIENT.clone()
}

pub async fn get(url: &str) -> (u16, String) {
    let response = client().get(url).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

/// The sum of the series that start with this name and hold this label.
pub async fn metric(server_url: &str, name: &str, label: &str) -> f64 {
    let (_, text) = get(&format!("{server_url}/metrics")).await;
    let series = text.lines().filter(|line| line.starts_with(&format!("plangate_{name}")) && line.contains(label));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// Waits for what another process or task is to bring about. The limit only ends a hang.
pub async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !has_happened().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), poll).await.unwrap_or_else(|_| panic!("never happened: {what}"));
}
