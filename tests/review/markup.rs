//! Text from a plan, a branch or a person stays text.

use plangate::assess::{Inputs, assess};
use plangate::discover::{Gap, GapKind, Link};
use plangate::gate::{Command, Remark};
use plangate::phrase::{Visible, code};
use plangate::plan::Key;
use plangate::report::{self, Setting};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::comment::remark;
use crate::markup_check::{FORGE, comment, on_pull_request, parse};
use crate::support::{Case, change, inputs, plan_of, printed};

#[rustfmt::skip]
const HOSTILE: &[&str] = &[
    "`", "```", "~~~", "|", "\\", "\\|", "\n", "\r\n", "\n/merge\n", "\n/plangate help\n", "\n\n# ", "@all", "#1",
    "!2", "GH-3", "</details>", "<!--", "-->", "<img src=x>", "</code>", "[a](https://example.com)", "](", "![a]",
    "www.example.com", "https://example.com", "a@example.com", "*", "**", "_", "~~", "$x$", "&amp;", "\"", "{{x}}",
    ":tada:", " ", "\t", "\u{1b}[2J", "\u{202e}", "\u{2028}", "\0", "é", "🚀", "- ", "> ", "x",
];

fn hostile() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(HOSTILE), 1..5).prop_map(|parts| parts.concat())
}

fn address(block: &str, key: &str) -> String {
    format!("{block}{}", Key::Name(key.into()))
}

fn plan(key: &str, value: &str, environment: &str) -> Value {
    let object =
        |value: &str| json!({ "id": "a", "name": key, "tags": { key: value }, "script": format!("a\n{value}\nb") });
    let (before, after) = (object("old"), object(&format!("{value}{environment}")));
    let entry = |block: &str, actions: &[&str]| {
        let mut entry = change(&address(block, key), actions, before.clone(), after.clone());
        entry["change"]["replace_paths"] = if actions.len() == 2 { json!([["tags", key]]) } else { json!([]) };
        entry
    };
    let mut moved = entry("aws_iam_role.moved", &["update"]);
    moved["previous_address"] = json!(address("aws_iam_role.old", value));
    let crowd = (0..9).map(|number| entry(&format!("aws_ebs_volume.v{number}"), &["delete", "create"]));
    let single =
        ["aws_db_instance.main", "aws_instance.web", "null_resource.hook"].map(|it| entry(it, &["delete", "create"]));
    let mut plan = plan_of(crowd.chain(single).chain([moved]));
    plan["terraform_version"] = json!(value);
    plan["output_changes"] = json!({ key: { "actions": ["update"], "before": "old", "after": value } });
    plan
}

/// A review with a part of every kind, and these words wherever a stranger's can stand.
fn review(key: &str, value: &str, stack: &str, login: &str, reason: &str) -> Inputs {
    let mut inputs = inputs([("dev", &plan(key, value, "1")), ("prod", &plan(key, value, "2"))]);
    for named in &mut inputs.plans {
        named.name.full = format!("{stack}{}", named.name.full);
        named.run = Some(Link { label: format!("run {reason}"), url: Some(format!("{FORGE}{value}")) });
    }
    inputs.commits = vec![format!("{login}0")];
    inputs.gaps =
        vec![Gap { kind: GapKind::Missing, plan: format!("{stack}qa"), cause: code(value), remedy: code(key) }];
    let ack = Command::Ack { codes: assess(&inputs).gate.codes_to_paste[..1].into(), reason: Some(reason.into()) };
    let mut accepted = Remark { commands: vec![ack, Command::Help], ..remark(login, "") };
    accepted.url = Some(format!("{FORGE}{reason}"));
    let edited = Remark { commands: vec![Command::Malformed], ..remark(login, "") };
    inputs.remarks = vec![accepted, edited];
    inputs
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn hostile_text_changes_no_structure_and_does_nothing(
        (key, value, stack, login, reason) in (hostile(), hostile(), hostile(), hostile(), hostile()),
        limit in 2_000..12_000_usize,
    ) {
        let inputs = review(&key, &value, &stack, &login, &reason);
        let setting = Setting { limit: Some(500_000), ..on_pull_request() };
        let parsed = parse(&comment(&inputs, &setting));
        let tame = parse(&comment(&review("key", "value", "stack", "login", "reason"), &setting));
        prop_assert_eq!(parsed.blocks, tame.blocks);
        for shown in [address("aws_db_instance.main", &key), address("aws_ebs_volume.v8", &key), login] {
            let shown = Visible(&shown).to_string();
            prop_assert!(parsed.code_spans.iter().any(|span| span.replace('\u{2060}', "") == shown), "{shown:?}");
        }

        let short = comment(&inputs, &Setting { limit: Some(limit), ..on_pull_request() });
        prop_assert!(short.len() <= limit);
        parse(&short);

        let mut text = Vec::new();
        report::text(&assess(&inputs), &setting, &mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        assert!(!text.contains("\u{1b}[2J") && !text.contains(['\r', '\0', '\u{202e}']));
        let headline = report::headline(&assess(&inputs));
        prop_assert!(headline.len() <= 140 && !headline.contains(|c: char| c.is_control() || c.len_utf8() == 4));
    }
}

#[test]
fn every_recorded_case_gives_a_sound_comment() {
    for case in Case::all() {
        let parsed = parse(&printed(&mut case.review_with_code()));
        assert_eq!(parsed.blocks[0], "heading", "{}", case.name);
    }
}

#[test]
fn a_plans_name_is_plain_only_where_no_forge_would_link_it() {
    let plan = plan_of([change("aws_instance.web", &["delete"], json!({ "id": "a" }), json!(null))]);
    let is_plain =
        |name: &str| !parse(&comment(&inputs([(name, &plan)]), &on_pull_request())).code_spans.contains(&name.into());
    assert!(["prod", "live/eu-west-1/db_2"].into_iter().all(is_plain));
    assert!(!["gh-12", "OPS-12", "deadbeef", "www.example.com", "_prod_", ":tada:"].into_iter().any(is_plain));
}

#[test]
fn a_yaml_dash_is_not_coloured_as_a_removal() {
    let script =
        |word: &str| json!({ "script": format!("#!/bin/sh\ncat <<EOF\n- one\n- {word}\n- three\nEOF: a: b\n") });
    let plan = plan_of([change("aws_instance.web", &["update"], script("old"), script("new"))]);
    let comment = comment(&inputs([("prod", &plan)]), &on_pull_request());
    let signed: Vec<_> = comment.lines().filter(|line| line.starts_with(['-', '+'])).collect();
    assert_eq!(signed, ["-     | - old", "+     | - new"], "{comment}");
    assert!(comment.contains("\n      | - one\n"), "{comment}");
}
