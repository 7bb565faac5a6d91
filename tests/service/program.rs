//! `plangate serve` as a process of its own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use tempfile::NamedTempFile;

use crate::support::eventually;

pub const PLANGATE: &str = env!("CARGO_BIN_EXE_plangate");

pub struct Program {
    pub url: String,
    child: Child,
    log: NamedTempFile,
}

/// The command, to be run in this folder with these settings and no others.
pub fn serve(folder: &Path, settings: BTreeMap<String, String>) -> Command {
    configured(Command::new(PLANGATE), folder, settings)
}

pub fn configured(mut command: Command, folder: &Path, settings: BTreeMap<String, String>) -> Command {
    command.arg("serve").current_dir(folder).env_clear().env("PLANGATE_LISTEN", "127.0.0.1:0").envs(settings);
    command
}

impl Program {
    pub async fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = File::options().append(true).open(&log).unwrap();
        let child = command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
        let mut program = Self { url: String::new(), child, log };
        program.url = program.logged_after("listening on ").await;
        program
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Waits for a line with this text, and returns the word that follows.
    pub async fn logged_after(&mut self, text: &str) -> String {
        let mut word = None;
        eventually(text, async || {
            let (has_exited, log) = (self.child.try_wait().unwrap().is_some(), self.log());
            word = log.split_once(text).and_then(|(_, rest)| Some(rest[..rest.find([' ', '"', '\n'])?].to_owned()));
            assert!(word.is_some() || !has_exited, "the server exited: {log}");
            word.is_some()
        })
        .await;
        word.unwrap()
    }

    pub fn ask_to_stop(&self) {
        let kill = Command::new("sh").args(["-c", &format!("kill -TERM {}", self.child.id())]).status().unwrap();
        assert!(kill.success());
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the exit", async || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap()
    }
}

/// `kill -9`.
impl Drop for Program {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}
