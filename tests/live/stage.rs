//! A repository on Gitea with plangate installed, as a server or as a job.

use std::cell::Cell;
use std::rc::Rc;

use plangate::gate::Verdict;
use plangate::report::MARKER;
use reqwest::Method;
use serde_json::json;

use crate::gitea::{BOT, GITEA};
use crate::program::{Server, ending, in_job};
use crate::repository::{Files, Pull, Repo, Role};

/// Runs each story through the server and through `plangate ci`, but for those that Gitea cannot stage.
macro_rules! stories {
    (everywhere $($story:ident),+ $(,)?) => { $(stories!(@one $story);)+ };
    // Its API does not say which accounts are bots.
    (@one a_reader_or_a_bot_cannot_give_one) => { const _: fn(&Stage) = a_reader_or_a_bot_cannot_give_one; };
    // An organisation always has an owner, who can write.
    (@one a_sole_maintainer_can_give_their_own) => { const _: fn(&Stage) = a_sole_maintainer_can_give_their_own; };
    // Comments come in one page.
    (@one one_on_the_third_page_counts) => { const _: fn(&Stage) = one_on_the_third_page_counts; };
    // The story expects a job's token to be blind to teams.
    (@one the_policy_can_name_users_and_teams) => { stories!(@on [served] the_policy_can_name_users_and_teams); };
    (@one $story:ident) => { stories!(@on [served job] $story); };
    (@on [$($stage:ident)+] $story:ident) => {
        mod $story {
            $(#[test]
            #[ignore = "needs gitea"]
            fn $stage() {
                super::$story(&crate::stage::Stage::$stage());
            })+
        }
    };
}

pub struct Stage {
    pub world: World,
    pub repo: Repo,
    /// None where `plangate ci` takes its place.
    pub server: Option<Rc<Server>>,
    edits: Cell<usize>,
}

pub struct World {
    repo: Repo,
    server: Option<Rc<Server>>,
}

impl World {
    pub fn take_webhooks(&self) {
        self.repo.webhooks.lock().unwrap().clear();
    }

    /// Into the server's log, or anything written on a pull request.
    pub fn token_leaked(&self) -> bool {
        let written = format!("{:?}", self.repo.webhooks.lock().unwrap());
        self.server.iter().map(|server| server.log()).chain([written]).any(|text| text.contains(GITEA.token(BOT)))
    }
}

impl Stage {
    /// The bot is in a team of administrators.
    pub fn served() -> Self {
        let stage = Self::new(Some(Rc::new(Server::start())));
        GITEA.write("owner", Method::PUT, &format!("{}/repos/{}", GITEA.admin_team, stage.repo.name), json!({}));
        stage
    }

    /// The bot is only a collaborator, to whom Gitea does not list a commit's runs.
    pub fn job() -> Self {
        let stage = Self::new(None);
        stage.repo.grant(BOT, Role::Admin);
        stage
    }

    fn new(server: Option<Rc<Server>>) -> Self {
        let repo = Repo::new(server.as_ref().map(|server| format!("{}/webhooks/gitea", server.url)));
        Self { world: World { repo: repo.clone(), server: server.clone() }, repo, server, edits: Cell::new(0) }
    }

    pub fn is_gitlab(&self) -> bool {
        false
    }

    pub fn policy(&self, text: &str) {
        self.repo.commit("main", [(".plangate.yml", text)]);
    }

    pub fn edit(&self) -> Files {
        self.edits.set(self.edits.get() + 1);
        Files::default().with("main.tf", format!("# edit {}\n", self.edits.get()))
    }

    pub fn open(&self) -> Pull {
        self.repo.open_pull("author", self.edit())
    }

    pub fn open_with(&self, plan: Vec<u8>) -> Pull {
        let pull = self.open();
        pull.plans(&[("prod", plan)]);
        pull
    }

    pub fn sweep(&self) {
        self.server.iter().for_each(|server| server.settle());
    }

    /// The verdict once plangate has caught up.
    #[track_caller]
    pub fn verdict(&self, pull: &Pull) -> Verdict {
        match &self.server {
            Some(server) => server.settle(),
            None => self.run_job(pull),
        }
        match pull.status().expect("a status")["status"].as_str() {
            Some("success") => Verdict::Passed,
            Some("pending") => Verdict::Waiting,
            Some("failure") => Verdict::Blocked,
            other => panic!("the status is {other:?}"),
        }
    }

    /// `plangate ci`, woken by the last event that a workflow would get.
    fn run_job(&self, pull: &Pull) {
        let webhooks = self.repo.webhooks.lock().unwrap().clone();
        let (event, payload) = webhooks.iter().rfind(|(_, payload)| payload["sender"]["login"] != BOT).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        serde_json::to_writer(&file, payload).unwrap();
        let mut job = in_job(&self.repo, &pull.head(), &["ci", "--no-fail"]);
        ending(0, job.env("GITHUB_EVENT_NAME", event).env("GITHUB_EVENT_PATH", file.path()));
    }

    pub fn acknowledge(&self, pull: &Pull, user: &str) -> u64 {
        pull.comment(user, &format!("{} it is restored from a snapshot", ack_line(&comment(pull))))
    }

    #[track_caller]
    pub fn blocked(&self) -> Pull {
        let pull = self.open_with(crate::plans::destructive());
        self.assert_blocked(&pull, crate::plans::ORDERS);
        pull
    }

    #[track_caller]
    pub fn acknowledged(&self) -> (Pull, u64) {
        let pull = self.blocked();
        let id = self.acknowledge(&pull, "colleague");
        assert_eq!(self.verdict(&pull), Verdict::Passed, "{}", comment(&pull));
        (pull, id)
    }

    #[track_caller]
    pub fn assert_blocked(&self, pull: &Pull, says: &str) {
        assert_eq!(self.verdict(pull), Verdict::Blocked, "{}", comment(pull));
        assert_says(&comment(pull), says);
    }
}

/// plangate's one comment.
#[track_caller]
pub fn comment(pull: &Pull) -> String {
    let mut own = pull.comments().into_iter().filter(|comment| comment.user == BOT && comment.body.starts_with(MARKER));
    let first = own.next().expect("a comment");
    assert!(own.next().is_none(), "a second comment");
    first.body
}

#[track_caller]
pub fn ack_line(report: &str) -> String {
    let start = report.find("/plangate ack ").unwrap_or_else(|| panic!("{report}"));
    report[start..].lines().next().unwrap().into()
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
