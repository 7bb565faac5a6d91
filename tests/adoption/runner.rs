//! Plays a CI runner's part: runs a job's shell steps for real, and stands in for actions and images.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::checkout::{Checkout, PLANGATE, printed};

pub type Env = BTreeMap<String, String>;
/// Contents, by path.
type Files = Vec<(String, Vec<u8>)>;

/// One job of a CI file. A matrix gives several.
#[derive(Clone)]
pub struct Job {
    pub name: String,
    /// The same on every forge, as `run`, `env`, `working-directory`, `uses` and `with`.
    steps: Vec<Value>,
    env: Value,
    matrix: Value,
    has_expressions: bool,
}

pub struct Finished {
    pub succeeded: bool,
    pub log: String,
    pub artifact: Option<(String, Files)>,
}

/// The jobs that `init` writes.
pub struct Jobs {
    pub plan: Vec<Job>,
    /// With a server: GitLab's hold job, or none.
    pub gate: Vec<Job>,
    pub apply: Vec<Job>,
}

impl Jobs {
    pub fn init(checkout: &Checkout, forge: &str, options: &[&str]) -> Self {
        checkout.init(&[&["--forge", forge], options].concat());
        let [plan, gate, apply] = if forge == "gitlab" {
            ["plan ", "plangate", "apply "].map(|start| pipeline_jobs(&checkout.yaml(".gitlab-ci.yml"), start))
        } else {
            ["-plan", "", "-apply"]
                .map(|end| workflow_jobs(&checkout.yaml(&format!(".github/workflows/plangate{end}.yml"))))
        };
        Self { plan, gate, apply }
    }
}

pub fn workflow_jobs(workflow: &Value) -> Vec<Job> {
    let jobs = workflow["jobs"].as_object().unwrap().iter().flat_map(|(id, job)| {
        let entries = job["strategy"]["matrix"]["include"].as_array().cloned().unwrap_or(vec![Value::Null]);
        entries.into_iter().map(move |matrix| Job {
            name: expand(job["name"].as_str().unwrap_or(id), &json!({ "matrix": matrix })),
            steps: job["steps"].as_array().unwrap().clone(),
            env: job["env"].clone(),
            matrix,
            has_expressions: true,
        })
    });
    jobs.collect()
}

/// The jobs whose name starts so.
fn pipeline_jobs(pipeline: &Value, start: &str) -> Vec<Job> {
    let names = pipeline.as_object().unwrap().keys().filter(|name| name.starts_with(start));
    let jobs = names.map(|name| {
        let mut job = json!({ "variables": pipeline.get("variables").unwrap_or(&json!({})) });
        inherit(&mut job, pipeline, name);
        let lines = ["before_script", "script"].into_iter().filter_map(|key| job[key].as_array()).flatten();
        let script = lines.map(|line| line.as_str().unwrap()).collect::<Vec<_>>().join("\n");
        let mut steps = vec![json!({ "run": script })];
        if let Some(path) = job["artifacts"]["paths"][0].as_str() {
            steps.push(json!({ "uses": "upload-artifact", "with": { "name": name, "path": path } }));
        }
        Job { name: name.clone(), steps, env: job["variables"].clone(), matrix: Value::Null, has_expressions: false }
    });
    jobs.collect()
}

fn inherit(job: &mut Value, pipeline: &Value, name: &str) {
    let parents = &pipeline[name]["extends"];
    for parent in parents.as_array().into_iter().flatten().chain([parents]).filter_map(Value::as_str) {
        inherit(job, pipeline, parent);
    }
    for (key, value) in pipeline[name].as_object().unwrap() {
        match (job[key].as_object_mut(), value.as_object()) {
            (Some(merged), Some(more)) => merged.extend(more.clone()),
            _ => job[key] = value.clone(),
        }
    }
}

impl Job {
    /// `env` is what the forge sets, and `context` what a workflow's expressions read.
    pub fn run(&self, checkout: &Checkout, env: &Env, context: &Value) -> Finished {
        let temp = TempDir::new().unwrap();
        let mut context = context.clone();
        context["matrix"] = self.matrix.clone();
        context["runner"] = json!({ "temp": temp.path() });
        let text = |value: &Value| match self.has_expressions {
            true => expand(value.as_str().unwrap_or_default(), &context),
            false => value.as_str().unwrap_or_default().replace("$$", "$"),
        };

        let mut finished = Finished { succeeded: true, log: String::new(), artifact: None };
        for step in &self.steps {
            if let Some(script) = step["run"].as_str() {
                let added = fs::read_to_string(temp.path().join("path")).unwrap_or_default().replace('\n', ":");
                let mut command = checkout.command("bash");
                command.args(["-e", "-c", script]).current_dir(checkout.path(&text(&step["working-directory"])));
                command.env_clear().envs(env).env("PATH", added + env.get("PATH").unwrap_or(&path_with_plangate()));
                command
                    .env("HOME", temp.path())
                    .env("RUNNER_TEMP", temp.path())
                    .env("GITHUB_PATH", temp.path().join("path"));
                command.env("CI_PROJECT_DIR", checkout.top()).env("CHECKPOINT_DISABLE", "1");
                let own = [&self.env, &step["env"]].into_iter().filter_map(Value::as_object).flatten();
                let output = command.envs(own.map(|(name, value)| (name, text(value)))).output().unwrap();
                finished.log += &printed(&output);
                if !output.status.success() {
                    return Finished { succeeded: false, ..finished };
                }
            } else if step["uses"].as_str().unwrap().contains("upload-artifact") {
                let path = checkout.path(&text(&step["with"]["path"]));
                // GitLab keeps the whole path from the project's top.
                let base = if self.has_expressions {
                    path.ancestors().find(|it| it.is_dir()).unwrap()
                } else {
                    checkout.top()
                };
                finished.artifact = Some((text(&step["with"]["name"]), take_files(&path, base)));
            }
        }
        finished
    }
}

fn path_with_plangate() -> String {
    format!("{}:{}", Path::new(PLANGATE).parent().unwrap().display(), env::var("PATH").unwrap())
}

fn take_files(folder: &Path, base: &Path) -> Files {
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    let take = |path: PathBuf| {
        let bytes = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        (path.strip_prefix(base).unwrap().display().to_string(), bytes)
    };
    paths.map(take).collect()
}

/// Knows lookups, string literals and `||`.
fn expand(text: &str, context: &Value) -> String {
    let Some((before, rest)) = text.split_once("${{ ") else { return text.into() };
    let (expression, after) = rest.split_once(" }}").unwrap();
    let value = expression.split(" || ").find_map(|term| match term.strip_prefix('\'') {
        Some(literal) => literal.strip_suffix('\''),
        None => context.pointer(&format!("/{}", term.replace('.', "/")))?.as_str(),
    });
    format!("{before}{}{}", value.unwrap_or_default(), expand(after, context))
}
