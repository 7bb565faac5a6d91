//! Code held in memory, fetched as the bot fetches it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use plangate::assess::Inputs;
use plangate::discover::{NamedPlan, PlanName};
use plangate::policy::Policy;
use plangate::review::{Destruction, Review, review};
use plangate::source::{BlobId, Code, File, Subject, is_code};
use serde_json::{Value, json};

use crate::support::{Case, change};

pub type Files = BTreeMap<String, String>;

pub fn files<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Files {
    entries.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect()
}

pub fn files_in(folder: &Path) -> Files {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let read = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
        (path, std::fs::read_to_string(entry.path()).unwrap())
    };
    entries.map(read).collect()
}

pub fn subjects(inputs: &Inputs) -> Vec<Subject<'_>> {
    inputs.plans.iter().map(|plan| plan.subject(&inputs.policies.in_force)).collect()
}

pub fn changed(head: &Files, base: &Files) -> Vec<String> {
    head.keys().chain(base.keys()).filter(|path| head.get(*path) != base.get(*path)).cloned().collect()
}

/// Gives the inputs their code, and returns the paths fetched in each round. A file's text is its blob id.
pub fn fetch(inputs: &mut Inputs, head: Option<&Files>, base: Option<&Files>) -> Vec<Vec<String>> {
    let tree = |files: &Files| {
        let listed = files.iter().filter(|(path, _)| is_code(path));
        Arc::new(listed.map(|(path, text)| (path.clone(), BlobId(text.clone()))).collect())
    };
    let changed = head.zip(base).map(|(head, base)| changed(head, base)).unwrap_or_default();
    let mut code = Code { head: head.map(tree), base: base.map(tree), ..Code::default() };
    let mut rounds = Vec::new();
    loop {
        let wanted = code.wanted(&subjects(inputs), &changed);
        if wanted.is_empty() {
            inputs.code = code;
            return rounds;
        }
        rounds.push(wanted.iter().map(|file| file.path.clone()).collect());
        for file in wanted {
            let parsed = Arc::new(File::parse(&file.path, file.blob.0.as_bytes()));
            assert!(code.files.insert(file.blob, parsed).is_none(), "{} is fetched twice", file.path);
        }
    }
}

/// A case's plans, with those of its folders `after` and `before` that are named.
pub fn case_inputs(case: &Case, sides: &[&str]) -> Inputs {
    // Straight from the bytes: a `serde_json::Value` would round the big numbers.
    let read = |(env, _)| NamedPlan {
        name: PlanName::new(env, &Policy::default()),
        plan: Arc::new(plangate::plan::read(&case.bytes(env)).unwrap().remove(0)),
        run: None,
    };
    let mut inputs = Inputs { plans: case.envs().map(read).collect(), ..Inputs::default() };
    let [head, base] = ["after", "before"].map(|side| sides.contains(&side).then(|| files_in(&case.folder.join(side))));
    fetch(&mut inputs, head.as_ref(), base.as_ref());
    inputs
}

pub const BOTH: &[&str] = &["after", "before"];

pub fn reviews(inputs: &Inputs) -> Vec<Review<'_>> {
    inputs.plans.iter().map(|plan| review(plan, &inputs.policies.in_force, &inputs.code)).collect()
}

pub fn lost<'r, 'a>(review: &'r Review<'a>, address: &str) -> &'r Destruction<'a> {
    let mut all = review.destructions.iter().filter(|it| it.resource.deposed.is_none());
    all.find(|it| it.resource.address.as_str() == address).unwrap_or_else(|| panic!("{address} is not destroyed"))
}

pub fn deleted(address: &str, before: Value) -> Value {
    let mut entry = change(address, &["delete"], before, Value::Null);
    entry["action_reason"] = json!("delete_because_no_resource_config");
    entry
}

/// `unknown` names the attributes that are known only after apply.
pub fn with_unknown(mut entry: Value, unknown: &[&str]) -> Value {
    entry["change"]["after_unknown"] = unknown.iter().map(|name| (name.to_string(), json!(true))).collect();
    entry
}

pub fn replaced(address: &str, forcing: &str, before: Value, after: Value) -> Value {
    let mut entry = change(address, &["delete", "create"], before, after);
    entry["change"]["replace_paths"] = json!([[forcing]]);
    entry
}

/// Adds a configuration: each block of the root module, with its expressions.
pub fn configured<'a>(mut plan: Value, blocks: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let block = |(address, expressions)| json!({ "address": address, "mode": "managed", "expressions": expressions });
    plan["configuration"] = json!({ "root_module": { "resources": blocks.into_iter().map(block).collect::<Value>() } });
    plan
}
