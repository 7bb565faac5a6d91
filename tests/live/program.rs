//! The plangate program: `$PLANGATE_BIN`, or else the one built with these tests.

use std::fs::{self, File};
use std::process::{Child, Command, Output};

use tempfile::TempDir;

use crate::gitea::{BOT, GITEA, free_port, get, wait_for};
use crate::repository::{Repo, SECRET};

pub fn plangate(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("PLANGATE_BIN").unwrap_or(env!("CARGO_BIN_EXE_plangate").into()));
    command.env_clear().args(arguments);
    command
}

/// With the settings of an installation.
pub fn installed(arguments: &[&str]) -> Command {
    let mut command = plangate(arguments);
    command.env("PLANGATE_GITEA_URL", &GITEA.url).env("PLANGATE_GITEA_TOKEN", GITEA.token(BOT));
    command.env("PLANGATE_GITEA_WEBHOOK_SECRET", SECRET);
    command
}

/// With what a job of Gitea Actions has.
pub fn in_job(repo: &Repo, commit: &str, arguments: &[&str]) -> Command {
    let mut command = plangate(arguments);
    command.envs([("GITEA_ACTIONS", "true"), ("GITHUB_ACTIONS", "true"), ("GITHUB_SERVER_URL", &GITEA.url)]);
    command.envs([("GITHUB_REPOSITORY", repo.name.as_str()), ("GITHUB_SHA", commit)]);
    command.env("PLANGATE_GITEA_TOKEN", GITEA.token(BOT));
    command
}

/// Standard output, of a command that must end with this status.
#[track_caller]
pub fn ending(status: i32, command: &mut Command) -> String {
    let Output { status: ended, stdout, stderr } = command.output().unwrap();
    let stdout = String::from_utf8(stdout).unwrap();
    assert_eq!(ended.code(), Some(status), "{stdout}\n{}", String::from_utf8_lossy(&stderr));
    stdout
}

/// `plangate serve`, until dropped.
pub struct Server {
    pub url: String,
    process: Child,
    folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", free_port()));
        let log = File::create(folder.path().join("log")).unwrap();
        let mut serve = installed(&["serve"]);
        serve.env("PLANGATE_LISTEN", &address).current_dir(&folder).stdout(log.try_clone().unwrap()).stderr(log);
        let server = Self { url: format!("http://{address}"), process: serve.spawn().unwrap(), folder };
        wait_for("plangate to start", || get(&format!("{}/readyz", server.url)));
        server
    }

    /// Waits until nothing is due or running.
    pub fn settle(&self) {
        wait_for("plangate's queue to drain", || {
            let metrics = get(&format!("{}/metrics", self.url))?;
            let is_zero = |gauge: &&str| metrics.contains(&format!("\nplangate_queue_{gauge} 0\n"));
            ["depth", "running", "failing"].iter().all(is_zero).then_some(())
        });
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
        if std::thread::panicking() {
            eprintln!("plangate's log:\n{}", self.log());
        }
    }
}
