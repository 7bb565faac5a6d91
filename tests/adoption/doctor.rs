//! `doctor`, before installations that are sound and that are not.

use plangate::discover::ci::State;

use crate::checkout::{Checkout, PLANGATE, assert_has, printed};
use crate::init::two_environments;
use crate::runner::Env;
use crate::standin::{Fault, Files, Flavor, Merge, On, Pull, Repo, Role, World};

const PLAN: &str = "tests/plans/aws-rds-encryption/prod.json";
const SERVER: [&str; 2] = ["--server", "https://plangate.example"];
const SERVED: [Flavor; 4] = [Flavor::GitHubApp, Flavor::GitHubToken, Flavor::GitHubEnterprise, Flavor::GitLab];

struct Patient {
    world: World,
    repo: Repo,
    checkout: Checkout,
}

fn doctor(env: &Env, arguments: &[&str]) -> (i32, String) {
    let output =
        Checkout::with(&[]).command(PLANGATE).env_clear().envs(env).arg("doctor").args(arguments).output().unwrap();
    (output.status.code().unwrap(), printed(&output))
}

impl Patient {
    /// With what `init` writes, given these options, on its default branch.
    fn new(flavor: Flavor, options: &[&str]) -> Self {
        let (world, checkout) = (World::start(flavor), two_environments());
        checkout.init(&[&["--forge", world.kind().slug()], options].concat());
        let repo = world.repo("acme/infra", Files::dir(checkout.top()));
        repo.grant("plangate-bot", Role::Admin);
        Self { world, repo, checkout }
    }

    fn open(&self) -> Pull {
        self.repo.open_pull("author", [("envs/prod/more.tf", "")])
    }

    fn edit(&self, path: &str, from: &str, to: &str) {
        assert_has(&self.checkout.read(path), from);
        self.repo.commit("main", Files::default().with(path, self.checkout.read(path).replace(from, to)));
    }

    #[track_caller]
    fn examine(&self, status: i32, arguments: &[&str]) -> String {
        let (ended, report) = doctor(&self.world.env(), &[&["acme/infra"], arguments].concat());
        assert_eq!(ended, status, "{report}");
        let mut lines = report.lines();
        while lines.any(|line| line.starts_with("FAIL")) {
            assert_has(lines.next().unwrap_or_default(), "Fix: ");
        }
        let is_read = |path: &str| path.ends_with("graphql") || path.ends_with("access_tokens");
        assert!(self.world.requests().iter().all(|request| request.method == "GET" || is_read(&request.path)));
        report.split_once("\n\n").unwrap().1.into()
    }
}

fn scrubbed() -> Vec<u8> {
    std::process::Command::new(PLANGATE).args(["scrub", PLAN]).output().unwrap().stdout
}

#[test]
fn a_sound_installation_passes_every_check_and_names_the_latest_plans() {
    for flavor in SERVED {
        let patient = Patient::new(flavor, &SERVER);
        patient.open().plans(&[("dev", scrubbed()), ("prod", scrubbed())]);
        patient.repo.open_pull("author", [("README.md", "")]);
        let report = patient.examine(0, &[]);
        assert!(report.lines().all(|line| line.starts_with("ok ")), "{report}");
        assert_has(&report, "Pull request 1 has `dev` and `prod`.");
    }
}

#[test]
fn every_fault_is_named_with_its_fix() {
    for flavor in [Flavor::GitHubApp, Flavor::GitLab] {
        let patient = Patient::new(flavor, &SERVER);
        patient.world.set(|knobs| {
            (knobs.required, knobs.skipped_pipelines_pass) = (false, true);
            knobs.lacking_events = vec!["workflow_run", "job_events"];
            knobs.lacking_permissions = vec!["checks", "api"];
        });
        let ci_file = if flavor == Flavor::GitLab { ".gitlab-ci.yml" } else { ".github/workflows/plangate-plan.yml" };
        patient.edit(ci_file, "-lock=false", "-refresh=false");
        patient.open().plans(&[("production", std::fs::read(PLAN).unwrap())]);
        insta::with_settings!({ filters => vec![(r"yml:\d+", "yml:LINE")] }, {
            insta::assert_snapshot!(format!("faulty_{flavor:?}"), patient.examine(1, &[]));
        });
    }
}

#[test]
fn a_webhook_is_needed_only_where_no_job_runs_the_gate() {
    for flavor in [Flavor::GitHubToken, Flavor::GitLab] {
        let served = Patient::new(flavor, &SERVER);
        served.world.set(|knobs| knobs.hook_failing = true);
        assert_has(&served.examine(1, &[]), "does not get its events");
        served.world.set(|knobs| knobs.hook_url = None);
        assert_has(&served.examine(1, &[]), "No webhook calls");

        let alone = Patient::new(flavor, &[]);
        alone.world.set(|knobs| knobs.hook_url = None);
        assert_has(&alone.examine(0, &[]), "None is needed");
    }
}

#[test]
fn a_gate_workflow_that_would_sleep_or_cannot_write_fails() {
    let patient = Patient::new(Flavor::GitHubToken, &[]);
    patient.edit(".github/workflows/plangate.yml", "  issue_comment:", "  # issue_comment:");
    assert_has(&patient.examine(1, &[]), "does not run on `issue_comment`");
    patient.edit(".github/workflows/plangate.yml", "statuses: write", "statuses: read");
    assert_has(&patient.examine(1, &[]), "does not give its token `statuses: write`");
}

#[test]
fn gitlabs_templates_count_only_when_a_job_uses_them() {
    let patient = Patient::new(Flavor::GitLab, &[SERVER[0], SERVER[1], "--no-apply"]);
    assert_has(&patient.examine(0, &[]), "None runs `plangate verify`");
    patient.edit(".gitlab-ci.yml", "extends: .plangate-hold", "script: [make]");
    assert_has(&patient.examine(0, &[]), "auto-merge can come before the verdict");

    let ours = patient.checkout.read(".gitlab-ci.yml");
    patient.repo.commit("main", [(".gitlab-ci.yml", "stages: [test]"), (".gitlab/plangate.yml", ours.as_str())]);
    assert_has(&patient.examine(1, &[]), "Nothing includes `.gitlab/plangate.yml`");
}

#[test]
fn a_policy_that_is_invalid_fails_and_one_that_is_off_warns() {
    let patient = Patient::new(Flavor::GitHubApp, &SERVER);
    patient.edit(".plangate.yml", "enforce: true", "enforce: false");
    assert_has(&patient.examine(0, &[]), "so the check always passes");
    patient.edit(".plangate.yml", "enforce: true", "enforc: true");
    assert_has(&patient.examine(1, &[]), "unknown key `enforc`");
}

#[test]
fn a_missing_plan_fails_only_while_its_pull_request_is_open() {
    let patient = Patient::new(Flavor::GitHubApp, &SERVER);
    let pull = patient.open();
    let run = pull.start_run(&["plan prod"]);
    assert_has(&patient.examine(0, &[]), "still waits for");
    run.finish("plan prod", State::Failed);
    assert_has(&patient.examine(1, &["--pull", "1"]), "FAIL  plans");
    pull.force_merge(Merge::Squash);
    assert_has(&patient.examine(0, &[]), "Pull request 1, now closed");
    assert_has(&patient.examine(0, &["--pull", "7"]), "There is no pull request 7");
}

#[test]
fn a_forge_that_refuses_or_fails_is_a_failed_check() {
    for (flavor, fault) in [(Flavor::GitHubToken, Fault::Forbidden), (Flavor::GitLab, Fault::ServerError)] {
        let patient = Patient::new(flavor, &SERVER);
        patient.world.fail(fault, On::any());
        assert!(patient.examine(1, &[]).starts_with("FAIL  access"));
    }
}

#[test]
fn bad_usage_says_what_to_give() {
    let [github, gitlab] = [Flavor::GitHubToken, Flavor::GitLab].map(World::start);
    let both: Env = github.env().into_iter().chain(gitlab.env()).collect();
    for (env, arguments, wanted) in [
        (&Env::new(), &["git@gitlab.example.com:a/b.git"][..], "set PLANGATE_GITLAB_TOKEN"),
        (&github.env(), &[], "name the repository"),
        (&github.env(), &["infra"], "give its whole path"),
        (&both, &["acme/infra"], "several forges are configured"),
    ] {
        let (status, said) = doctor(env, arguments);
        assert_eq!(status, 2);
        assert_has(&said, wanted);
    }
    gitlab.repo("acme/infra", [("main.tf", "")]);
    assert_has(&doctor(&both, &["acme/infra", "--forge", "gitlab"]).1, "Signed in as `plangate-bot`");
}
