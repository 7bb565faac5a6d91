//! The generated jobs' shell steps, run for real: from `init`, through a blocked pull request, to the apply.

use plangate::gate::Verdict;
use serde_json::json;
use tempfile::TempDir;

use crate::checkout::{Checkout, assert_has};
use crate::runner::{Env, Finished, Job, Jobs};
use crate::standin::{Files, Flavor, Merge, Pull, Repo, World};

const SECRET: &str = "correct-horse-battery";

fn module(engine: &str) -> String {
    format!(
        "variable \"env\" {{}}\nvariable \"password\" {{\n  sensitive = true\n}}\n\
         resource \"terraform_data\" \"db\" {{\n  input = [var.env, var.password]\n  triggers_replace = \"{engine}\"\n}}\n"
    )
}

/// A state outside the checkout, as a remote backend's is.
fn backend(state: &TempDir, name: &str) -> String {
    let folder = state.path().display();
    format!(
        "terraform {{\n  backend \"local\" {{\n    path = \"{folder}/{name}\"\n    workspace_dir = \"{folder}\"\n  }}\n}}\n"
    )
}

struct Project {
    checkout: Checkout,
    /// The file that declares the database.
    module: &'static str,
    plans: &'static [&'static str],
    _state: TempDir,
}

fn one_root() -> Project {
    let state = TempDir::new().unwrap();
    for workspace in ["dev", "prod"] {
        std::fs::create_dir(state.path().join(workspace)).unwrap();
    }
    let checkout = Checkout::with(&[
        ("it's $here/backend.tf", &backend(&state, "default")),
        ("it's $here/env vars/dev.tfvars", "env = \"dev\""),
        ("it's $here/env vars/prod.tfvars", "env = \"prod\""),
    ]);
    Project { checkout, module: "it's $here/main.tf", plans: &["dev", "prod"], _state: state }
}

fn a_folder_for_each_environment() -> Project {
    let (state, checkout) = (TempDir::new().unwrap(), Checkout::with(&[(".opentofu-version", "1.10.0")]));
    for env in ["dev", "prod"] {
        let call = format!(
            "variable \"password\" {{\n  sensitive = true\n}}\n\
             module \"db\" {{\n  source = \"../../../modules/db\"\n  env = \"{env}\"\n  password = var.password\n}}\n"
        );
        checkout.write(&format!("envs/{env}/us-east-1/main.tf"), &(backend(&state, env) + &call));
    }
    Project { checkout, module: "modules/db/main.tf", plans: &["dev/us-east-1", "prod/us-east-1"], _state: state }
}

fn terragrunt() -> Project {
    let state = TempDir::new().unwrap();
    let root = format!(
        "remote_state {{\n  backend = \"local\"\n  generate = {{ path = \"backend.tf\", if_exists = \"overwrite\" }}\n  \
         config = {{ path = \"{}/${{path_relative_to_include()}}/state\" }}\n}}\n",
        state.path().display()
    );
    let checkout = Checkout::with(&[("live/root.hcl", &root)]);
    for env in ["dev", "prod"] {
        let unit = format!(
            "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\n\
             terraform {{\n  source = \"../../../modules//db\"\n}}\ninputs = {{ env = \"{env}\" }}\n"
        );
        checkout.write(&format!("live/{env}/db/terragrunt.hcl"), &unit);
    }
    Project { checkout, module: "modules/db/main.tf", plans: &["dev/db", "prod/db"], _state: state }
}

struct Journey {
    project: Project,
    forge: &'static str,
    repo: Repo,
    jobs: Jobs,
    _world: World,
}

impl Journey {
    fn start(project: Project, forge: &'static str) -> Self {
        project.checkout.write(project.module, &module("first"));
        let jobs = Jobs::init(&project.checkout, forge, &[]);
        let policy = project.checkout.read(".plangate.yml") + "protect: [{ type: terraform_data }]\n";
        project.checkout.write(".plangate.yml", &policy);
        let world = World::start(if forge == "gitlab" { Flavor::GitLab } else { Flavor::GitHubActions });
        let repo = world.repo("acme/infra", Files::dir(project.checkout.top()));
        Self { project, forge, repo, jobs, _world: world }
    }

    /// A workflow gets its token through an expression only.
    fn run(&self, job: &Job, mut env: Env) -> Finished {
        let context = json!({ "github": { "token": env.remove("GITHUB_TOKEN") } });
        env.insert("TF_VAR_password".into(), SECRET.into());
        job.run(&self.project.checkout, &env, &context)
    }

    fn change(&self, engine: &str) -> Files {
        self.project.checkout.write(self.project.module, &module(engine));
        Files::default().with(self.project.module, module(engine))
    }

    fn propose(&self, engine: &str) -> Pull {
        let pull = self.repo.open_pull("author", self.change(engine));
        let run = pull.start_run(&self.jobs.plan.iter().map(|job| job.name.as_str()).collect::<Vec<_>>());
        for job in &self.jobs.plan {
            let finished = self.run(job, Env::new());
            let (name, files) = finished.artifact.expect(&finished.log);
            assert!(files.iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains(SECRET)));
            run.upload(
                &job.name,
                &name,
                &files.iter().map(|(path, bytes)| (path.as_str(), bytes.clone())).collect::<Vec<_>>(),
            );
        }
        run.finish_all();
        pull
    }

    fn is_open(&self, pull: &Pull) -> bool {
        let finished = self.run(&self.jobs.gate[0], pull.job_env("issue_comment"));
        if self.forge == "gitlab" {
            return finished.succeeded;
        }
        assert!(finished.succeeded, "{}", finished.log);
        pull.check().unwrap().verdict == Verdict::Passed
    }

    fn apply(&self, commit: &str) -> Vec<Finished> {
        self.jobs.apply.iter().map(|job| self.run(job, self.repo.job_env(commit))).collect()
    }
}

fn travel(project: fn() -> Project) {
    for forge in ["github", "gitlab"] {
        let journey = Journey::start(project(), forge);
        for applied in journey.apply(&journey.repo.commit("main", [("README.md", "")])) {
            assert_has(&applied.log, "1 added, 0 changed, 0 destroyed");
        }

        let pull = journey.propose("second");
        assert!(!journey.is_open(&pull));
        let comment = pull.bot_comments().remove(0);
        journey.project.plans.iter().for_each(|name| assert_has(&comment, &format!("**{name}**")));
        let ack = comment.lines().find_map(|line| line.find("/plangate ack").map(|start| &line[start..])).unwrap();
        assert_eq!(ack.split(' ').count(), 2 + journey.project.plans.len(), "{comment}");
        pull.comment("colleague", ack);
        assert!(journey.is_open(&pull));

        for applied in journey.apply(&pull.merge(Merge::Squash).unwrap()) {
            assert_has(&applied.log, "1 added, 0 changed, 1 destroyed");
        }
        for stopped in journey.apply(&journey.repo.commit("main", journey.change("third"))) {
            assert_has(&stopped.log, "do not apply");
            assert!(!stopped.succeeded && !stopped.log.contains("Apply complete"));
        }
    }
}

#[test]
#[ignore = "needs terraform"]
fn one_root_with_var_files() {
    travel(one_root);
}

#[test]
#[ignore = "needs tofu"]
fn folders() {
    travel(a_folder_for_each_environment);
}

#[test]
#[ignore = "needs terragrunt and terraform"]
fn terragrunt_units() {
    travel(terragrunt);
}
