//! The CI that a repository already has.

use serde::Deserialize;

use super::checkout::{Checkout, file_name, parent};
use super::tool::Tool;
use crate::forge::{Kind, is_ci_file};
use crate::policy::{FILE_NAMES, Policy};

/// How every file that `init` writes begins.
pub const MARK: &str = "# Written by `plangate init`.";
pub const GATE_WORKFLOW: &str = "plangate.yml";
pub const GITLAB_CI: &str = ".gitlab-ci.yml";
/// Where the jobs go when that file is someone else's.
pub const GITLAB_INCLUDE: &str = ".gitlab/plangate.yml";

/// Commands whose `plan` and `apply` are Terraform's, directly or by custom.
const COMMANDS: [&str; 8] =
    ["terraform", "tofu", "terragrunt", "gitlab-terraform", "gitlab-tofu", "make", "just", "task"];

#[derive(Debug, Default)]
pub struct Existing {
    /// Where this forge reads workflows.
    pub workflow_folder: &'static str,
    /// None if it is absent or invalid.
    pub policy: Option<Policy>,
    pub plan: Option<Step>,
    pub apply: Option<Step>,
    /// The names of the workflows that may run for a pull request.
    pub workflows: Vec<String>,
    /// A `.gitlab-ci.yml` that `init` did not write.
    pub pipeline: Option<Pipeline>,
}

/// A line that plans or applies.
#[derive(Debug)]
pub struct Step {
    pub file: String,
    pub line: usize,
    /// `terraform`, `tofu` or `terragrunt`, where the line shows it.
    pub command: Option<&'static str>,
    /// The file that `-out` names.
    pub saved_as: Option<String>,
    /// Its file already calls plangate to scrub the plan, or to verify it.
    pub has_plangate: bool,
}

#[derive(Debug)]
pub struct Pipeline {
    pub stages: Option<Vec<String>>,
    pub runs_for_merge_requests: bool,
    pub includes_ours: bool,
}

/// The keys that matter here, of a workflow or a pipeline.
#[derive(Debug, Default, Deserialize)]
struct Heading {
    name: Option<String>,
    stages: Option<Vec<String>>,
}

impl Existing {
    pub(super) fn read(checkout: &Checkout, forge: Kind) -> Self {
        let has = |folder| checkout.under(folder).next().is_some();
        // Once Gitea finds its own folder, it no longer runs what is in GitHub's.
        let workflow_folder = match forge {
            Kind::Gitea if has(".gitea/workflows") || !has(".github/workflows") => ".gitea/workflows",
            _ => ".github/workflows",
        };
        let policy = FILE_NAMES.iter().find(|name| checkout.has(name));
        let policy = policy.and_then(|name| Policy::parse(checkout.text(name).as_bytes()).ok());
        let mut existing = Self { workflow_folder, policy, ..Self::default() };
        for path in checkout.under("").filter(|path| is_read_by(forge, path)) {
            let text = checkout.text(path);
            if text.starts_with(MARK) {
                continue;
            }
            let plan = find_step(path, &text, "plan", "plangate scrub");
            let may_plan = plan.is_some() || text.contains("pull_request") || text.contains("push");
            existing.plan = existing.plan.or(plan);
            existing.apply = existing.apply.or_else(|| find_step(path, &text, "apply", "plangate verify"));
            let heading = serde_saphyr::from_multiple::<Heading>(&text).ok().and_then(|mut parts| parts.pop());
            let Heading { name, stages } = heading.unwrap_or_default();
            if path == GITLAB_CI {
                let runs_for_merge_requests = text.to_lowercase().contains("merge_request");
                existing.pipeline =
                    Some(Pipeline { stages, runs_for_merge_requests, includes_ours: text.contains(GITLAB_INCLUDE) });
            } else if parent(path) == workflow_folder && may_plan {
                existing
                    .workflows
                    .push(name.unwrap_or_else(|| if forge == Kind::Gitea { file_name(path) } else { path }.into()));
            }
        }
        // A step in an action that no workflow runs makes no plan.
        existing.plan = existing.plan.filter(|_| forge == Kind::GitLab || !existing.workflows.is_empty());
        existing
    }

    pub fn tool(&self) -> Option<Tool> {
        (self.plan.as_ref()?.command? == "tofu").then_some(Tool::Tofu)
    }
}

/// A mirrored repository can hold the CI files of several forges.
pub fn is_read_by(forge: Kind, path: &str) -> bool {
    let is_actions = ["/workflows/", "/actions/"].iter().any(|folder| path.contains(folder));
    is_ci_file(path)
        && match forge {
            Kind::GitHub => is_actions && !path.starts_with(".gitea/"),
            Kind::Gitea => is_actions,
            Kind::GitLab => !is_actions,
        }
}

fn find_step(path: &str, text: &str, verb: &str, our_call: &str) -> Option<Step> {
    text.lines().enumerate().find_map(|(index, line)| {
        let words: Vec<_> = line
            .split([' ', '\t', '"', '\'', '[', ']', ',', ';', '(', ')'])
            .filter(|word| !matches!(*word, "" | "-"))
            .take_while(|word| !word.starts_with('#') && !matches!(*word, "name:" | "description:" | "echo"))
            .collect();
        (runs(&words, verb) || is_packaged(&words, verb)).then(|| Step {
            file: path.into(),
            line: index + 1,
            command: ["terragrunt", "tofu", "terraform"]
                .into_iter()
                .find(|command| words.iter().any(|word| word.contains(command))),
            saved_as: saved_as(&words),
            has_plangate: text.contains(our_call),
        })
    })
}

/// `terraform -chdir=infra plan`, `terragrunt run --all plan`, `make plan`.
fn runs(words: &[&str], verb: &str) -> bool {
    let mut after = words.iter().skip_while(|word| !COMMANDS.contains(&file_name(word))).skip(1);
    after.any(|word| *word == verb)
}

/// An action, template or component that runs the command.
fn is_packaged(words: &[&str], verb: &str) -> bool {
    match words {
        ["uses:", action] => ["terraform", "tofu"].iter().any(|tool| action.contains(&format!("/{tool}-{verb}@"))),
        ["tg_command:" | "tf_actions_subcommand:", rest @ ..] => rest.contains(&verb),
        ["template:", name] => name.starts_with("Terraform") && !name.contains("Module"),
        ["component:", name] => name.contains("/opentofu/") && (name.contains(verb) || name.contains("full-pipeline")),
        _ => false,
    }
}

/// Only a plain name, which means the same in the step that reads it.
fn saved_as(words: &[&str]) -> Option<String> {
    let mut pieces = words.iter().flat_map(|word| word.split('=')).filter(|piece| !piece.is_empty());
    pieces.find(|piece| matches!(*piece, "-out" | "--out"))?;
    pieces.next().filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))).map(String::from)
}
