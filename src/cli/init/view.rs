//! What the templates are given. Everything from the repository is already quoted for the place where it will stand.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::Args;
use super::checkout::{Checkout, child, parent, relative};
use super::existing::{Existing, GATE_WORKFLOW, Step};
use super::plans::Plan;
use super::quote;
use super::remote::Remote;
use super::roots::{Input, RootKind, shown};
use super::tool::{Tool, Toolchain};
use crate::forge::Kind;
use crate::phrase::{Visible, code};
use crate::source::upwards;

/// `repository` in Cargo.toml: the one place for the project's address. Empty until it has one.
const HOME: &str = env!("CARGO_PKG_REPOSITORY");
const TERRAGRUNT_RELEASES: &str = "https://github.com/gruntwork-io/terragrunt/releases";
/// GitLab's limit on the patterns of one `rules:changes`.
const MOST_GITLAB_PATTERNS: usize = 50;
/// GitHub's limit on the jobs of one matrix.
const LARGEST_MATRIX: usize = 256;

#[derive(Debug, Serialize)]
pub struct View {
    pub forge: Kind,
    forge_name: String,
    enterprise_server: bool,
    pub server: Option<Text>,
    download_url: Option<String>,
    default_branch: Text,
    tofu: bool,
    version: Option<String>,
    terragrunt_url: Option<String>,
    /// What runs every plan, unless that differs between them.
    command: Option<&'static str>,
    /// The same, as a script writes it.
    run: &'static str,
    plans: Vec<PlanView>,
    uses: Uses,
    /// The plans, in the groups that share an apply job.
    waves: Vec<Wave>,
    environments: Vec<String>,
    /// A workflow's filter. Empty when any file may matter.
    paths: Vec<String>,
    pub workflow_folder: &'static str,
    /// Other workflows that the gate may wait for, as it does where the policy lists no plans.
    waking_workflows: Vec<String>,
    stages: Stages,
    pub has_pipeline: bool,
    lacks_include: bool,
    lacks_merge_request_pipelines: bool,
    pub existing_plan: Option<StepView>,
    existing_apply: Option<StepView>,
    pub writes_apply: bool,
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Text {
    shown: String,
    quoted: String,
}

#[derive(Clone, Debug, Serialize)]
struct PlanView {
    name: String,
    /// For an artifact, whose name cannot hold a slash.
    flat_name: String,
    summary: String,
    command: &'static str,
    root: String,
    init_args: Option<String>,
    plan_args: Option<String>,
    workspace: Option<String>,
    policy_root: String,
    policy_paths: Vec<String>,
    /// GitLab's filter, the same for a whole stack so that its environments can be compared.
    changes: Vec<String>,
}

/// The settings that some plan of a matrix has.
#[derive(Debug, Serialize)]
struct Uses {
    init_args: bool,
    plan_args: bool,
    workspace: bool,
}

#[derive(Debug, Serialize)]
struct Wave {
    job: String,
    after: Option<String>,
    uses: Uses,
    plans: Vec<PlanView>,
}

#[derive(Debug, Serialize)]
struct Stages {
    plan: String,
    gate: String,
    apply: String,
}

#[derive(Debug, Serialize)]
pub struct StepView {
    place: String,
    command: &'static str,
    file: String,
    is_saved: bool,
    has_plangate: bool,
}

impl View {
    pub fn new(
        args: &Args,
        forge: Kind,
        checkout: &Checkout,
        toolchain: &Toolchain,
        plans: &[Plan],
        existing: &Existing,
        mut notes: Vec<String>,
    ) -> Self {
        let value = if forge == Kind::GitLab { quote::gitlab_value } else { quote::workflow_value };
        let views = plans.iter().map(|plan| PlanView::new(plan, plans, toolchain.tool, value)).collect_vec();
        let command = views.iter().map(|plan| plan.command).all_equal_value().ok();
        let step = |step: &Step| StepView {
            place: format!("{}:{}", Visible(&step.file), step.line),
            command: step.command.or(command).unwrap_or(toolchain.tool.command()),
            file: step.saved_as.clone().unwrap_or("tfplan".into()),
            is_saved: step.saved_as.is_some(),
            has_plangate: step.has_plangate,
        };
        if forge == Kind::GitHub && plans.len() > LARGEST_MATRIX {
            notes.push(format!("GitHub runs at most {LARGEST_MATRIX} jobs in a matrix: split the workflows' lists."));
        }
        let gate_workflow = child(existing.workflow_folder, GATE_WORKFLOW);
        if args.server.is_some() && checkout.has(&gate_workflow) {
            notes.push(format!("Delete {gate_workflow}: with a server, it would set the check a second time."));
        }
        let kept_policy = existing.policy.as_ref().filter(|_| !args.force);
        let listed = kept_policy.iter().filter(|_| existing.plan.is_none()).flat_map(|policy| &policy.plans);
        for unmade in listed.filter(|listed| plans.iter().all(|plan| plan.name.full != listed.name)) {
            notes.push(format!("Your policy expects the plan {}, which none of these jobs makes.", code(&unmade.name)));
        }
        let release = format!("{HOME}/releases/download/v{}/plangate-linux-x86_64", env!("CARGO_PKG_VERSION"));
        let download_url =
            args.download_url.as_ref().map(|url| url.to_string()).or((!HOME.is_empty()).then_some(release));
        let terragrunt_release = toolchain
            .terragrunt_version
            .as_ref()
            .map_or("latest/download".into(), |version| format!("download/v{version}"));
        let branch = checkout.default_branch();
        let environments = plans.iter().filter_map(|plan| Some((plan.name.rank, plan.name.environment.as_ref()?)));
        Self {
            forge,
            forge_name: forge.to_string(),
            enterprise_server: forge == Kind::GitHub
                && Remote::of(&checkout.top)
                    .is_some_and(|remote| !remote.may_be("github.com") && !remote.may_be("ghe.com")),
            server: args
                .server
                .as_ref()
                .map(|url| url.as_str().trim_end_matches('/'))
                .map(|url| Text { shown: url.into(), quoted: value(url) }),
            download_url: download_url.as_deref().map(value),
            default_branch: Text {
                shown: Visible(&branch).to_string(),
                quoted: quote::yaml(&quote::workflow_glob(&branch)),
            },
            tofu: toolchain.tool == Tool::Tofu,
            version: toolchain.version.clone(),
            terragrunt_url: (plans.iter().any(|plan| plan.root.kind != RootKind::Plain))
                .then(|| format!("{TERRAGRUNT_RELEASES}/{terragrunt_release}/terragrunt_linux_amd64")),
            command,
            run: command.unwrap_or(r#""$TF_COMMAND""#),
            uses: Uses::of(&views),
            waves: waves(forge, plans, &views),
            plans: views,
            environments: environments.sorted().map(|(_, name)| quote::yaml(name)).unique().collect(),
            paths: patterns(plans.iter(), "**", quote::workflow_glob),
            workflow_folder: existing.workflow_folder,
            waking_workflows: existing
                .workflows
                .iter()
                .filter(|_| existing.plan.is_some() || kept_policy.is_some_and(|policy| policy.plans.is_empty()))
                .unique()
                .map(|name| quote::yaml(&quote::workflow_glob(name)))
                .collect(),
            stages: Stages::new(existing.pipeline.as_ref().and_then(|pipeline| pipeline.stages.as_deref())),
            has_pipeline: existing.pipeline.is_some(),
            lacks_include: existing.pipeline.as_ref().is_some_and(|pipeline| !pipeline.includes_ours),
            lacks_merge_request_pipelines: existing
                .pipeline
                .as_ref()
                .is_some_and(|pipeline| !pipeline.runs_for_merge_requests),
            existing_plan: existing.plan.as_ref().map(step),
            existing_apply: existing.apply.as_ref().map(step),
            writes_apply: !args.no_apply && existing.plan.is_none() && existing.apply.is_none(),
            notes,
        }
    }
}

impl PlanView {
    fn new(plan: &Plan, all: &[Plan], tool: Tool, value: fn(&str) -> String) -> Self {
        let (folder, variant) = (&plan.root.folder, &plan.variant);
        let options = |option: &str, files: &[&str]| {
            let words = files.iter().map(|file| quote::word(&format!("{option}={}", relative(folder, file))));
            (!files.is_empty()).then(|| words.collect_vec().join(" "))
        };
        let init_args = options("-backend-config", variant.backend_file.as_slice());
        let plan_args = options("-var-file", &variant.var_files);
        let workspace = variant.workspace.as_ref().map(|name| format!("workspace {name}"));
        let details = [&init_args, &plan_args, &workspace].into_iter().flatten().map(String::as_str);
        let width = all.iter().map(|plan| plan.name.full.len()).max().unwrap_or(0);
        let stack = all.iter().filter(|other| other.name.stack == plan.name.stack);
        let changes = patterns(stack, "**/*", quote::gitlab_glob);
        Self {
            name: plan.name.full.clone(),
            flat_name: plan.name.full.replace('/', "-"),
            summary: format!(
                "{:width$}  {}",
                plan.name.full,
                Visible(&[shown(folder)].into_iter().chain(details).join("  "))
            ),
            command: if plan.root.kind == RootKind::Plain { tool.command() } else { "terragrunt" },
            root: value(shown(folder)),
            init_args: init_args.as_deref().map(value),
            plan_args: plan_args.as_deref().map(value),
            workspace: variant.workspace.as_deref().map(value),
            policy_root: quote::yaml(shown(folder)),
            policy_paths: patterns([plan].into_iter(), "*", str::to_owned),
            changes: if changes.len() > MOST_GITLAB_PATTERNS { Vec::new() } else { changes },
        }
    }
}

/// Patterns for the files that these plans depend on, or none if that is the whole repository.
fn patterns<'a>(plans: impl Iterator<Item = &'a Plan<'a>>, anything: &str, escape: fn(&str) -> String) -> Vec<String> {
    let inputs: BTreeSet<_> = plans.flat_map(Plan::inputs).collect();
    let is_covered = |path: &str| upwards(parent(path)).any(|above| inputs.contains(&Input::Folder(above.into())));
    let patterns = inputs.iter().filter_map(|input| match input {
        Input::Folder(path) | Input::File(path) if is_covered(path) => None,
        Input::Folder(path) => Some(child(&escape(path), anything)),
        Input::File(path) => Some(escape(path)),
    });
    patterns.map(|pattern| quote::yaml(&pattern)).collect()
}

/// GitHub can run a matrix one job at a time. Gitea cannot, and gets a job for each wave.
fn waves(forge: Kind, plans: &[Plan], views: &[PlanView]) -> Vec<Wave> {
    let job = |wave: usize| if wave == 0 { "apply".into() } else { format!("apply-{}", wave + 1) };
    let groups = plans.iter().zip(views).chunk_by(|(plan, _)| if forge == Kind::Gitea { plan.wave } else { 0 });
    let waves = groups.into_iter().map(|(wave, members)| {
        let plans = members.map(|(_, view)| view.clone()).collect_vec();
        Wave { job: job(wave), after: wave.checked_sub(1).map(job), uses: Uses::of(&plans), plans }
    });
    waves.collect()
}

impl Uses {
    fn of(plans: &[PlanView]) -> Self {
        Self {
            init_args: plans.iter().any(|plan| plan.init_args.is_some()),
            plan_args: plans.iter().any(|plan| plan.plan_args.is_some()),
            workspace: plans.iter().any(|plan| plan.workspace.is_some()),
        }
    }
}

impl Stages {
    /// The gate stays out of `.post`: GitLab makes no pipeline of that stage alone, and a merge would wait for ever.
    fn new(declared: Option<&[String]>) -> Self {
        let declared = declared.unwrap_or_default().iter().map(String::as_str);
        let (plan, gate, apply) = match declared.filter(|stage| !matches!(*stage, ".pre" | ".post")).collect_vec()[..] {
            [] => ("build", "test", "deploy"),
            [only] => (".pre", only, only),
            [first, .., last] => (first, last, last),
        };
        Self { plan: quote::yaml(plan), gate: quote::yaml(gate), apply: quote::yaml(apply) }
    }
}
