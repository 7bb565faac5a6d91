//! What every recorded plan must give.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Case, json_of, list, plan_named, plangate, printed, refusal};

fn strings<'a>(values: impl IntoIterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    values.into_iter().map(|value| value.as_str().unwrap()).collect()
}

#[test]
fn counts_and_destructions_are_exact() {
    for case in Case::all() {
        let report = json_of(&mut case.review());
        for (env, expect) in case.envs() {
            let (plan, at) = (plan_named(&report, env), format!("{} {env}", case.name));
            for (name, count) in expect["counts"].as_object().unwrap() {
                assert_eq!(plan["counts"][name], *count, "{at}: {name}");
            }
            let with_action =
                |action: &'static str| list(&plan["destructions"]).iter().filter(move |it| it["action"] == action);
            assert_eq!(
                strings(with_action("delete").map(|it| &it["address"])),
                strings(list(&expect["destroyed"])),
                "{at}"
            );

            let replaced = expect["replaced"].as_object().unwrap();
            assert_eq!(with_action("replace").count(), replaced.len(), "{at}");
            for found in with_action("replace") {
                let attributes =
                    strings(list(&found["forced_by"])).into_iter().map(|path| path.split(['.', '[']).next().unwrap());
                let expected = &replaced[found["address"].as_str().unwrap()]["paths"];
                assert_eq!(attributes.collect::<BTreeSet<_>>(), strings(list(expected)), "{at}");
            }
            let forgotten = list(&plan["changes"]).iter().filter(|it| it["action"] == "forget");
            assert_eq!(strings(forgotten.map(|it| &it["address"])), strings(list(&expect["forgotten"])), "{at}");
        }
    }
}

#[test]
fn no_format_prints_a_secret() {
    for case in Case::all().iter().filter(|case| !list(&case.expect["never_print"]).is_empty()) {
        let mut outputs: Vec<_> = ["markdown", "text", "json"]
            .map(|format| printed(case.review_with_code().args(["--format", format])))
            .into();
        outputs.extend(case.envs().map(|(env, _)| printed(plangate().arg("scrub").arg(case.path(env)))));
        for secret in strings(list(&case.expect["never_print"])) {
            assert!(outputs.iter().all(|output| !output.contains(secret)), "{}: {secret}", case.name);
        }
    }
}

#[test]
fn a_scrubbed_plan_reads_as_the_original_does() {
    for case in Case::all() {
        for (env, _) in case.envs() {
            let scrubbed = printed(plangate().args(["scrub", "-"]).write_stdin(case.bytes(env)));
            let mut original = plangate::plan::read(&case.bytes(env)).unwrap();
            original[0].scrubbed = true;
            assert_eq!(plangate::plan::read(scrubbed.as_bytes()).unwrap(), original, "{} {env}", case.name);
        }
    }
}

#[test]
fn a_wrong_file_is_named_for_what_it_is_and_not_echoed() {
    let case = Case::named("not-a-plan");
    for (file, what) in [
        ("binary.tfplan", "saved binary plan"),
        ("plan-log-stream.jsonl", "the log that `plan -json` prints"),
        ("show-state.json", "it is the state"),
        ("raw-state.json", "raw state file"),
        ("text-plan.txt", "text plan"),
    ] {
        for command in ["review", "scrub"] {
            let error = refusal(plangate().arg(command).arg(case.folder.join(file)));
            assert!(error.contains(what) && error.contains("terraform show -json tfplan"), "{error}");
            assert!(!error.contains("CANARY"), "{error}");
        }
    }
}

#[test]
fn a_partial_plan_closes_the_gate_and_never_reads_as_no_changes() {
    for name in ["precondition-failed", "prevent-destroy-violation", "target"] {
        let case = Case::named(name);
        let report = json_of(&mut case.review());
        assert!(list(&report["holds"]).iter().any(|hold| hold["kind"] == "partial_plan"), "{name}");
        assert!(!printed(&mut case.review()).to_lowercase().contains("no changes"), "{name}");
        case.review().arg("--check").assert().code(1);
    }
}
