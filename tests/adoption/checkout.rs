//! A user's repository on disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const PLANGATE: &str = env!("CARGO_BIN_EXE_plangate");
pub const BACKEND: &str = "terraform {\n  backend \"s3\" {}\n}\n";
pub const PLAN_WORKFLOW: &str = ".github/workflows/plangate-plan.yml";

pub struct Checkout(TempDir);

impl Checkout {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let checkout = Self(TempDir::new().unwrap());
        for (path, text) in files {
            checkout.write(path, text);
        }
        checkout
    }

    pub fn top(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.top().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn yaml(&self, path: &str) -> Value {
        serde_saphyr::from_str(&self.read(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        // Were the temporary folder inside a repository, git would find that one.
        command.current_dir(self.top()).env("GIT_CEILING_DIRECTORIES", self.top().parent().unwrap());
        command
    }

    pub fn try_init(&self, arguments: &[&str]) -> Output {
        self.command(PLANGATE).arg("init").args(arguments).output().unwrap()
    }

    /// What a successful `init` prints.
    pub fn init(&self, arguments: &[&str]) -> String {
        let output = self.try_init(arguments);
        assert!(output.status.success(), "{}", printed(&output));
        printed(&output)
    }

    /// Each plan in the policy, as `name root paths…`.
    pub fn plans(&self) -> Vec<String> {
        let policy = plangate::policy::Policy::parse(self.read(".plangate.yml").as_bytes()).unwrap();
        let line = |plan: &plangate::policy::ExpectedPlan| {
            let root = plan.root.as_deref().filter(|root| !root.is_empty()).unwrap_or(".");
            [plan.name.as_str(), root]
                .into_iter()
                .chain(plan.paths.iter().map(|path| path.0.as_str()))
                .collect::<Vec<_>>()
                .join(" ")
        };
        policy.plans.iter().map(line).collect()
    }

    pub fn matrix(&self) -> Value {
        self.yaml(PLAN_WORKFLOW)["jobs"]["plan"]["strategy"]["matrix"]["include"].take()
    }
}

pub fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr[..]].concat()).into_owned()
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no `{wanted}` in:\n{text}");
}
