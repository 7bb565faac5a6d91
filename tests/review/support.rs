//! The recorded cases, plans made to order, and ways to run plangate on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use assert_cmd::Command;
use plangate::assess::{Inputs, assess};
use plangate::discover::{NamedPlan, PlanName};
use plangate::policy::Policy;
use plangate::{plan, report};
use serde_json::{Value, json};

/// A folder of `tests/plans`: real plans, the code before and after, and the expected answers.
pub struct Case {
    pub name: String,
    pub folder: PathBuf,
    pub expect: Value,
}

impl Case {
    pub fn named(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans").join(name);
        let expect = serde_json::from_slice(&fs::read(folder.join("expect.json")).unwrap()).unwrap();
        Self { name: name.to_owned(), folder, expect }
    }

    /// Those that hold plans.
    pub fn all() -> Vec<Self> {
        let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans")).unwrap();
        let folders = folders.map(Result::unwrap).filter(|entry| entry.path().join("expect.json").exists());
        let mut cases: Vec<_> = folders.map(|entry| Self::named(entry.file_name().to_str().unwrap())).collect();
        cases.retain(|case| case.envs().next().is_some());
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        cases
    }

    /// Each plan's name, and what is expected of it.
    pub fn envs(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.expect["envs"].as_object().unwrap().iter().map(|(env, expect)| (env.as_str(), expect))
    }

    pub fn path(&self, env: &str) -> PathBuf {
        self.folder.join(format!("{env}.json"))
    }

    pub fn bytes(&self, env: &str) -> Vec<u8> {
        fs::read(self.path(env)).unwrap()
    }

    /// `review ENV=PLAN…`.
    pub fn review(&self) -> Command {
        let mut command = plangate();
        command.arg("review").args(self.envs().map(|(env, _)| format!("{env}={}", self.path(env).display())));
        command
    }

    /// The same, with `--source` and `--base`.
    pub fn review_with_code(&self) -> Command {
        let mut command = self.review();
        for (option, folder) in [("--source", "after"), ("--base", "before")] {
            if self.folder.join(folder).exists() {
                command.arg(option).arg(self.folder.join(folder));
            }
        }
        command
    }
}

pub fn plangate() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plangate"));
    command.env_clear();
    command
}

/// Standard output, of a command that must succeed.
pub fn printed(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

pub fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&printed(command.args(["--format", "json"]))).unwrap()
}

/// Standard error, of a command that must refuse its input.
pub fn refusal(command: &mut Command) -> String {
    String::from_utf8(command.assert().code(2).stdout("").get_output().stderr.clone()).unwrap()
}

/// The report's entry for one plan.
pub fn plan_named<'a>(report: &'a Value, name: &str) -> &'a Value {
    list(&report["plans"]).iter().find(|plan| plan["name"] == name).unwrap()
}

/// Empty for null.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An entry of `resource_changes`.
pub fn change(address: &str, actions: &[&str], before: Value, after: Value) -> Value {
    let resource_type = plan::Address::new(address).resource_type().to_owned();
    json!({
        "address": address, "mode": "managed", "type": resource_type,
        "change": { "actions": actions, "before": before, "after": after },
    })
}

pub fn plan_of(changes: impl IntoIterator<Item = Value>) -> Value {
    let changes: Value = changes.into_iter().collect();
    json!({ "format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {}, "resource_changes": changes })
}

/// For the library: these plans, with the default policy and no code.
pub fn inputs<'a>(plans: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Inputs {
    let read = |(name, document): (&str, &Value)| NamedPlan {
        name: PlanName::new(name, &Policy::default()),
        plan: Arc::new(plan::read(document.to_string().as_bytes()).unwrap().remove(0)),
        run: None,
    };
    Inputs { plans: plans.into_iter().map(read).collect(), ..Inputs::default() }
}

pub fn json_report(inputs: &Inputs) -> Value {
    let mut bytes = Vec::new();
    report::json(&assess(inputs), &mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}
