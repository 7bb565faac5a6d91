//! A repository on a stand-in forge, with plangate installed. Time moves only when a story moves it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use plangate::bot::{self, Bot, Clock, Permit};
use plangate::forge::{self, Key, Subject};
use plangate::gate::Verdict;
use plangate::report::MARKER;
use plangate::server::{Server, Settings};
use tokio::runtime::Runtime;

use crate::standin::{Files, Flavor, Logged, Pull, Repo, World};

/// Runs each story, a function of a [`Stage`], on each of the listed stages.
macro_rules! stories {
    ($stages:tt $($story:ident),+ $(,)?) => { $(stories!(@one $stages $story);)+ };
    (@one everywhere $story:ident) => { stories!(@one [app token enterprise gitlab actions gitlab_job] $story); };
    (@one servers $story:ident) => { stories!(@one [app token enterprise gitlab] $story); };
    (@one github $story:ident) => { stories!(@one [app token enterprise actions] $story); };
    (@one [$($stage:ident)+] $story:ident) => {
        mod $story {
            $(#[test]
            fn $stage() {
                super::$story(&crate::stage::Stage::$stage());
            })+
        }
    };
}

pub struct Stage {
    pub world: World,
    pub repo: Repo,
    pub flavor: Flavor,
    /// None where `plangate ci` takes its place.
    pub server: Option<Server>,
    pub runtime: Runtime,
    edits: Cell<usize>,
}

/// What a command printed.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Always;

#[async_trait::async_trait]
impl Permit for Always {
    async fn confirm(&self) -> forge::Result<()> {
        Ok(())
    }
}

impl Stage {
    pub fn app() -> Self {
        Self::without_server(Flavor::GitHubApp).served()
    }

    pub fn token() -> Self {
        Self::without_server(Flavor::GitHubToken).served()
    }

    pub fn enterprise() -> Self {
        Self::without_server(Flavor::GitHubEnterprise).served()
    }

    pub fn gitlab() -> Self {
        Self::without_server(Flavor::GitLab).served()
    }

    pub fn actions() -> Self {
        Self::without_server(Flavor::GitHubActions)
    }

    pub fn gitlab_job() -> Self {
        Self::without_server(Flavor::GitLab)
    }

    fn without_server(flavor: Flavor) -> Self {
        let world = World::start(flavor);
        let repo = world.repo("acme/infra", [("main.tf", "# start\n"), ("README.md", "# Infra\n")]);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { world, repo, flavor, server: None, runtime, edits: Cell::new(0) }
    }

    fn served(mut self) -> Self {
        self.server = Some(self.runtime.block_on(async {
            let settings = Settings::new(vec![(self.world.forge(), self.world.webhook())]);
            // No sweep comes unasked, so that each story shows what works without one.
            let sweep = Duration::from_secs(30 * 86_400);
            Server::start(Settings { bot: self.options(), sweep, ..settings }).await.unwrap()
        }));
        self
    }

    pub fn options(&self) -> bot::Options {
        let world = self.world.clone();
        bot::Options { clock: Clock::new(move || world.now()), ..bot::Options::default() }
    }

    /// A bot that remembers nothing.
    pub fn new_bot(&self) -> Bot {
        let _runtime = self.runtime.enter();
        Bot::new(vec![self.world.forge()], self.options())
    }

    pub fn key(&self, pull: &Pull) -> Key {
        Key { forge: self.world.kind(), repo: self.repo.key(), subject: Subject::Pull(pull.number) }
    }

    pub fn is_gitlab(&self) -> bool {
        self.flavor == Flavor::GitLab
    }

    pub fn policy(&self, text: &str) {
        self.repo.commit("main", [(".plangate.yml", text)]);
    }

    /// A change to Terraform, different each time.
    pub fn edit(&self) -> Files {
        self.edits.set(self.edits.get() + 1);
        Files::default().with("main.tf", format!("# edit {}\n", self.edits.get()))
    }

    pub fn open(&self) -> Pull {
        self.repo.open_pull("author", self.edit())
    }

    /// A pull request whose CI has made this plan for prod.
    pub fn open_with(&self, plan: Vec<u8>) -> Pull {
        let pull = self.open();
        pull.plans(&[("prod", plan)]);
        pull
    }

    /// Delivers the webhooks, and lets the server do all that is due.
    pub fn settle(&self) {
        let Some(server) = &self.server else { return };
        self.runtime.block_on(async {
            loop {
                server.settle().await.unwrap();
                let deliveries = self.world.take_webhooks();
                if deliveries.is_empty() {
                    return;
                }
                for delivery in deliveries {
                    assert!((200..300).contains(&delivery.send(&server.url()).await));
                }
            }
        });
    }

    pub fn sweep(&self) {
        self.settle();
        if let Some(server) = &self.server {
            self.runtime.block_on(server.sweep()).unwrap();
        }
    }

    pub fn pass_seconds(&self, seconds: u64) {
        self.world.advance(Duration::from_secs(seconds));
    }

    /// The verdict once plangate has caught up. A second look, with nothing remembered, must write nothing.
    #[track_caller]
    pub fn verdict(&self, pull: &Pull) -> Verdict {
        if self.server.is_none() {
            return self.verdict_of_job(pull);
        }
        let verdict = self.settled(pull).expect("a check");
        let (bot, before) = (self.new_bot(), self.writes().len());
        self.runtime.block_on(bot.reconcile(&self.key(pull), &Always)).unwrap();
        assert_eq!(self.writes()[before..], [] as [String; 0], "a second look wrote again");
        verdict
    }

    /// The check as it stands once the server has caught up.
    pub fn settled(&self, pull: &Pull) -> Option<Verdict> {
        self.settle();
        pull.check().map(|check| check.verdict)
    }

    #[track_caller]
    fn verdict_of_job(&self, pull: &Pull) -> Verdict {
        let ran = self.ci(pull, &["--format", "json"]);
        let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
        let verdict = match (self.is_gitlab(), report["verdict"].as_str()) {
            (false, _) => pull.check().expect("a status").verdict,
            (true, Some("passed")) => Verdict::Passed,
            (true, Some("waiting")) => Verdict::Waiting,
            (true, _) => Verdict::Blocked,
        };
        assert_eq!(ran.status, i32::from(verdict != Verdict::Passed), "{ran:?}");
        verdict
    }

    pub fn ci(&self, pull: &Pull, arguments: &[&str]) -> Ran {
        plangate(&pull.job_env("issue_comment"), &[&["ci"], arguments].concat())
    }

    /// The requests that changed something.
    pub fn writes(&self) -> Vec<String> {
        let is_write = |request: &Logged| {
            request.method != "GET" && !["graphql", "access_tokens"].iter().any(|end| request.path.ends_with(end))
        };
        let writes = self.world.requests().into_iter().filter(is_write);
        writes.map(|request| format!("{} {} {}", request.method, request.path, request.body)).collect()
    }

    /// Posts the line that the comment offers.
    pub fn acknowledge(&self, pull: &Pull, user: &str) -> u64 {
        pull.comment(user, &format!("{} it is restored from a snapshot", ack_line(&comment(pull))))
    }

    /// A pull request that is blocked for deleting the orders database.
    #[track_caller]
    pub fn blocked(&self) -> Pull {
        let pull = self.open_with(crate::plans::destructive());
        assert_eq!(self.verdict(&pull), Verdict::Blocked);
        pull
    }

    /// The same, passed by a colleague's acknowledgement.
    #[track_caller]
    pub fn acknowledged(&self) -> (Pull, u64) {
        let pull = self.blocked();
        let id = self.acknowledge(&pull, "colleague");
        assert_eq!(self.verdict(&pull), Verdict::Passed);
        (pull, id)
    }

    /// Asserts that the gate is closed, and that the comment says this.
    #[track_caller]
    pub fn assert_blocked(&self, pull: &Pull, says: &str) {
        let verdict = self.verdict(pull);
        assert_eq!(verdict, Verdict::Blocked, "{:?}", pull.bot_comments());
        assert_says(&comment(pull), says);
    }
}

/// Runs the program with these variables and no others.
pub fn plangate(variables: &BTreeMap<String, String>, arguments: &[&str]) -> Ran {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_plangate"));
    let output = command.env_clear().envs(variables).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// plangate's one comment.
#[track_caller]
pub fn comment(pull: &Pull) -> String {
    let mut comments = pull.bot_comments();
    comments.retain(|comment| comment.starts_with(MARKER));
    assert_eq!(comments.len(), 1, "{comments:#?}");
    comments.remove(0)
}

#[track_caller]
pub fn ack_line(report: &str) -> String {
    let lines = report.lines().map(|line| line.trim_start_matches(['>', ' ']));
    lines.into_iter().find(|line| line.starts_with("/plangate ack ")).unwrap_or_else(|| panic!("{report}")).into()
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
