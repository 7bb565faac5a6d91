//! What plans are called, and the environments that their names tell.

use std::sync::Arc;

use plangate::discover::{Contents, PlanName, RunMarks, Upload, has_plan_word, lasting_name, name_plans};
use plangate::policy::Policy;

fn marks(attempt: u64) -> RunMarks {
    let commits = vec!["3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b".into()];
    RunMarks { commits, id: Some(812), attempt: Some(attempt), pull: Some(12) }
}

/// Each file is `ARTIFACT|PATH`.
fn names(files: &[&str], attempt: u64) -> Vec<String> {
    let upload = |file: &&str| {
        let (name, path) = file.split_once('|').unwrap();
        let contents = Arc::new(Contents { files: vec![(path.into(), Ok(Arc::default()))], weight: 0 });
        Upload { name: name.into(), contents, run: None, marks: marks(attempt), is_named: false }
    };
    let (plans, _) = name_plans(&files.iter().map(upload).collect::<Vec<_>>(), &Policy::default());
    plans.into_iter().map(|plan| plan.name.full).collect()
}

#[test]
fn a_name_is_what_is_left_of_the_artifact_and_the_path() {
    for (file, name) in [
        ("tfplan-prod|plan.json", "prod"),
        ("tfplan|live/dev/db/tfplan.json", "live/dev/db"),
        ("terraform-plan|tf.plan.json", "default"),
        ("plan: [prod, eu]|tfplan.json", "prod-eu"),
        ("tfplan-prod|prod.json", "prod"),
        ("prod.tfplan.json|", "prod"),
        ("tfplan-prod-db|prod/db/plan.json", "prod/db"),
        ("tfplan|prod/db/.terragrunt-cache/aB3/xY9/tfplan.json", "prod/db"),
        ("tfplan-prod-3f2a9c1|plan.json", "prod"),
        ("tfplan-prod-812-1|plan.json", "prod"),
        ("tfplan-prod-1|plan.json", "prod"),
        ("pr-12-tfplan-prod|plan-pr12.json", "prod"),
        ("tfplan-12-prod|plan.json", "prod"),
        ("tfplan-prod-us-east-1|plan.json", "prod-us-east-1"),
        ("tfplan-1-network|plan.json", "1-network"),
        ("tfplan|stacks/12/plan.json", "stacks/12"),
    ] {
        assert_eq!(names(&[file], 1), [name], "{file}");
    }
}

#[test]
fn a_series_keeps_its_numbers_on_every_attempt() {
    for attempt in 1..=3 {
        assert_eq!(names(&["plan-cell-1|plan.json", "plan-cell-2|plan.json"], attempt), ["cell-1", "cell-2"]);
        assert_ne!(lasting_name("plan-cell-1", &marks(attempt)), lasting_name("plan-cell-2", &marks(attempt)));
    }
    assert_eq!(lasting_name("plan-prod-812-1", &marks(2)), lasting_name("plan-prod-812-2", &marks(2)));
}

#[test]
fn two_files_never_share_a_name() {
    assert_eq!(names(&["plan-prod|plan.json", "tfplan|prod.json"], 1), ["plan-prod/plan", "tfplan/prod"]);
    assert_eq!(names(&["plan|plan.json", "plan|plan.json"], 1), ["default", "default-2"]);
}

#[test]
fn a_name_tells_its_environment_and_stack() {
    let policy = Policy::parse(b"environments: [blue, prod]").unwrap();
    for (name, environment, stack) in [
        ("live/dev/db", Some("dev"), "live/db"),
        ("network-PROD-eu", Some("prod"), "network-eu"),
        ("app_pre_prod", Some("pre-prod"), "app"),
        ("prod/dev-tools", Some("prod"), "dev-tools"),
        ("blue/app", Some("blue"), "app"),
        ("dev-to-staging", None, "dev-to-staging"),
        ("products", None, "products"),
    ] {
        let found = PlanName::new(name, &policy);
        assert_eq!((found.environment.as_deref(), found.stack.as_str()), (environment, stack), "{name}");
    }
    assert_eq!(
        names(&["plan|prod.json", "plan|dev.json", "plan|staging.json", "plan|qa.json"], 1),
        ["dev", "qa", "staging", "prod"]
    );
}

#[test]
fn plan_must_be_a_word_of_its_own() {
    assert!(["tfplan-prod", "Terraform Plan (dev)", "plans", "prod:plan"].into_iter().all(has_plan_word));
    assert!(!["control-plane", "explanation", "planet"].into_iter().any(has_plan_word));
}
