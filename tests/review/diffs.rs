//! What a diff shows of a change, and what it leaves out.

use plangate::plan::{self, Plan};
use plangate::review::diff::{Diff, Edit, Line};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Case, change, plan_of};

fn shown(plan: &Plan, address: &str) -> Vec<String> {
    let resource = plan.resources.iter().find(|resource| resource.address.as_str() == address).unwrap();
    let line = |line: &Line| match line {
        Line::Same(text) => format!(" {text}"),
        Line::Removed(text) => format!("-{text}"),
        Line::Added(text) => format!("+{text}"),
        Line::Skipped(count) => format!("({count})"),
    };
    let changes = Diff::of(resource, plan).changes.into_iter().map(|change| {
        let edit = match change.edit {
            Edit::Added(value) => format!("+ {value}"),
            Edit::Removed(value) => format!("- {value}"),
            Edit::Changed { before, after } => format!("{before} -> {after}"),
            Edit::Lines(lines) => lines.iter().map(line).collect::<Vec<_>>().join("|"),
            other => format!("{other:?}"),
        };
        let element = change.element.map(|element| format!(" # {element}")).unwrap_or_default();
        format!("{}{}: {edit}{element}", if change.forces_replacement { "!" } else { "" }, change.path)
    });
    changes.collect()
}

fn recorded(case: &str, env: &str, address: &str) -> Vec<String> {
    shown(&plan::read(&Case::named(case).bytes(env)).unwrap()[0], address)
}

fn of(entry: Value) -> Vec<String> {
    shown(&plan::read(plan_of([entry]).to_string().as_bytes()).unwrap()[0], "t.x")
}

fn update(before: Value, after: Value) -> Vec<String> {
    of(change("t.x", &["update"], before, after))
}

fn attribute(before: impl Into<Value>, after: impl Into<Value>) -> Vec<String> {
    update(json!({ "a": before.into() }), json!({ "a": after.into() }))
}

#[test]
fn the_forcing_line_comes_first_and_recomputed_ones_are_hidden() {
    assert_eq!(
        recorded("aws-rds-encryption", "prod", "module.database.aws_db_instance.main"),
        ["!storage_encrypted: false -> true", "backup_retention_period: 7 -> 14"]
    );
}

#[test]
fn every_forcing_path_of_every_recorded_plan_has_a_line() {
    for case in Case::all() {
        for (env, _) in case.envs() {
            let plan = &plan::read(&case.bytes(env)).unwrap()[0];
            for resource in &plan.resources {
                let changes = Diff::of(resource, plan).changes;
                let forcing: Vec<_> = changes.iter().take_while(|change| change.forces_replacement).collect();
                for path in &resource.forced_by {
                    assert!(forcing.iter().any(|change| change.path.overlaps(path)), "{} {path}", case.name);
                }
            }
        }
    }
}

#[test]
fn a_forcing_path_shows_even_when_both_sides_look_equal() {
    let mut entry = change("t.x", &["delete", "create"], json!({ "a": "x", "b": [] }), json!({ "a": "x" }));
    entry["change"]["replace_paths"] = json!([["a"], ["b"]]);
    assert_eq!(of(entry), [r#"!a: "x" -> "x""#, "!b: - []"]);
}

#[test]
fn an_unknown_that_the_code_sets_is_shown() {
    let lines = recorded("aws-vpc-cascade", "plan", "module.app.aws_instance.web");
    assert!(lines.iter().any(|line| line.starts_with("vpc_security_group_ids")), "{lines:?}");
    assert!(!lines.iter().any(|line| line.starts_with("arn") || line.starts_with("private_ip")), "{lines:?}");
}

#[test]
fn an_update_of_nothing_but_unknowns_or_empties_still_says_something() {
    let mut entry = change("t.x", &["update"], json!({ "etag": "1" }), json!({}));
    entry["change"]["after_unknown"] = json!({ "etag": true });
    assert_eq!(of(entry), [r#"etag: "1" -> (known after apply)"#]);
    assert_eq!(update(json!({}), json!({ "a": [] })), ["a: + []"]);
    assert_eq!(update(json!({ "b": 1, "c": "" }), json!({ "a": [], "b": 2 })), ["b: 1 -> 2"]);
}

#[test]
fn a_mirror_shows_only_what_its_original_does_not() {
    assert_eq!(
        update(
            json!({ "tags": { "a": "1" }, "tags_all": { "a": "1", "team": "x" } }),
            json!({ "tags": { "a": "2" }, "tags_all": { "a": "2", "team": "y" } }),
        ),
        [r#"tags.a: "1" -> "2""#, r#"tags_all.team: "x" -> "y""#]
    );
    let labelled = |value: &str| json!({ "labels": { "a": value }, "terraform_labels": { "a": value }, "effective_labels": { "a": value } });
    assert_eq!(update(labelled("1"), labelled("2")), [r#"labels.a: "1" -> "2""#]);
}

#[test]
fn of_shifted_rules_only_the_new_one_shows() {
    let lines = recorded("aws-security-group", "plan", "aws_security_group.api");
    assert!(matches!(&lines[..], [line] if line.starts_with("ingress[0]: + {") && line.contains("22")), "{lines:?}");
}

#[test]
fn an_element_is_followed_by_its_name() {
    let env = |name: &str, value: &str| json!({ "name": name, "value": value });
    assert_eq!(
        attribute([env("A", "1"), env("B", "2"), env("C", "3")], [env("B", "9"), env("C", "3"), env("D", "1")]),
        [
            r#"a[0]: - {"name": "A", "value": "1"}"#,
            r#"a[0].value: "2" -> "9" # name = "B""#,
            r#"a[2]: + {"name": "D", "value": "1"}"#,
        ]
    );
}

#[test]
fn a_new_order_is_not_hidden() {
    assert_eq!(attribute(["-v", "run"], ["run", "-v"]), [r#"a: ["-v", "run"] -> ["run", "-v"]"#]);
    let (first, second) = (json!({ "path": "/a" }), json!({ "path": "/*" }));
    assert_eq!(attribute([first.clone(), second.clone()], [second, first]), ["a: Reordered"]);
}

#[test]
fn reordered_rules_show_only_their_real_change() {
    let rules = |ports: &[u32]| ports.iter().map(|port| json!({ "port": port })).collect::<Value>();
    assert_eq!(attribute(rules(&[80, 443]), rules(&[443, 22, 80])), [r#"a[1]: + {"port": 22}"#]);
}

#[test]
fn json_is_compared_by_structure() {
    let lines = recorded("aws-iam-wildcard", "plan", "aws_iam_policy.deploy");
    assert!(matches!(&lines[..], [line] if line.starts_with("policy.Statement[1]: + {")), "{lines:?}");
    assert_eq!(recorded("aws-json-whitespace", "plan", "aws_ssm_parameter.flags"), ["insecure_value: Reformatted"]);
    assert_eq!(attribute(r#"{"a":[]}"#, "{}"), ["a.a: - []"]);
    assert_eq!(attribute(r#"{"n":9007199254740992}"#, r#"{"n":9007199254740993}"#).len(), 1);
}

#[test]
fn yaml_is_compared_by_structure_where_that_hides_nothing() {
    assert_eq!(attribute("image:\n  tag: 1.1\nn: 2\n", "n: 2\nimage:\n  tag: 1.10\n"), ["a.image.tag: 1.1 -> 1.10"]);
    assert_eq!(attribute("a: 1\nb: [x]\n", "b:\n- x\na: 1\n"), ["a: Reformatted"]);
    assert_eq!(attribute("a: !Ref x\nb: 1\n", "a: !Sub x\nb: 1\n"), ["a: -a: !Ref x|+a: !Sub x| b: 1"]);
    assert_eq!(attribute("#cloud-config\na: 1\nb: 2\n", "a: 1\nb: 2\n"), ["a: -#cloud-config| a: 1| b: 2"]);
    assert_eq!(attribute("a: 1\nb: 2\n", "a: 1\nb: 2\nc: null\n"), ["a:  a: 1| b: 2|+c: null"]);
}

#[test]
fn long_text_goes_by_line_and_a_long_line_is_cut_to_its_change() {
    let script =
        |word: &str| (0..20).map(|n| if n == 10 { format!("{word}\n") } else { format!("{n}\n") }).collect::<String>();
    assert_eq!(attribute(script("old"), script("new")), ["a: (8)| 8| 9|-old|+new| 11| 12|(7)"]);
    let line = |word: &str| format!("{0}{word}{0}", "é".repeat(1_000));
    let margin = "é".repeat(20);
    assert_eq!(attribute(line("old"), line("new")), [format!("a: -…{margin}old{margin}…|+…{margin}new{margin}…")]);
}

#[test]
fn text_with_a_secret_is_compared_around_it() {
    let with = |password: &str, host: &str| json!({ "password": password, "config": json!({ "dsn": format!("app:{password}"), "host": host }).to_string() });
    let (old, new) = ("CANARY-first-0001", "CANARY-second-0002");
    assert_eq!(update(with(old, "a"), with(old, "b")), [r#"config.host: "a" -> "b""#]);
    assert_eq!(update(with(old, "a"), with(new, "a")), ["config: SecretOnly", "password: (sensitive) -> (sensitive)"]);
}

#[test]
fn large_values_give_small_diffs() {
    let rules =
        |edited: u32| (0..20_000).map(|n| json!({ "port": n, "to": "x", "on": n != edited })).collect::<Vec<_>>();
    assert_eq!(attribute(rules(20_000), rules(777)), ["a[777].on: true -> false"]);
    let text =
        |ends: &str| format!("{ends}\n{}{ends}\n", (0..100_000).map(|n| format!("line {n}\n")).collect::<String>());
    assert_eq!(attribute(text("a"), text("b")), ["a: -a|+b| line 0| line 1|(99996)| line 99998| line 99999|-a|+b"]);
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
        "[ab\n:é \\[\\]{}-]{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("name|a|b", inner.clone(), 0..3).prop_map(|map| json!(map)),
            inner.prop_map(|value| value.to_string().into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2_000, ..ProptestConfig::default() })]

    #[test]
    fn a_diff_is_empty_exactly_when_nothing_changes(before in any_value(), after in any_value()) {
        let [before, after] = [before, after].map(|value| plan::Value::from_json(&value.to_string()).unwrap());
        let changes = Diff::between(&before, &after).changes;
        prop_assert_eq!(changes.is_empty(), before == after);
        for change in changes {
            if let Edit::Lines(lines) = change.edit {
                prop_assert!(lines.iter().any(|line| matches!(line, Line::Added(_) | Line::Removed(_))));
            }
        }
    }
}
