//! Environments side by side.

use std::collections::BTreeSet;

use plangate::assess::{Inputs, assess};
use plangate::compare::Age;
use serde_json::{Value, json};

use crate::support::{Case, change, inputs, json_of, list, plan_of, plangate};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The report's differences, as "address attribute <- sources".
fn rows(report: &Value) -> Vec<String> {
    let rows = list(&report["comparisons"][0]["differences"]).iter().map(|row| {
        let sources: Vec<_> = list(&row["sources"]).iter().map(text).collect();
        format!("{} {} <- {}", text(&row["address"]), text(&row["attribute"]), sources.join(" "))
    });
    rows.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn the_recorded_differences_and_no_others_are_found() {
    for case in Case::all().iter().filter(|case| case.envs().count() > 1) {
        let expected = list(&case.expect["differences"]).iter().filter(|row| row["attribute"] != "password");
        for (has_code, mut command) in [(true, case.review_with_code()), (false, case.review())] {
            let comparison = &json_of(&mut command)["comparisons"][0];
            let at = format!("{}, code: {has_code}", case.name);
            let key = |row: &Value| {
                format!("{} {}", row["address"], text(&row["attribute"]).split(['.', '[']).next().unwrap())
            };
            let found = list(&comparison["differences"]);
            assert_eq!(found.iter().map(key).collect::<BTreeSet<_>>(), expected.clone().map(key).collect(), "{at}");
            // Plans omit dynamic blocks.
            for row in expected.clone().filter(|row| has_code || row["attribute"] != "docker_config") {
                let sources = found.iter().filter(|it| key(it) == key(row)).flat_map(|it| list(&it["sources"]));
                let allowed = list(&row["other_sources"]).iter().chain([&row["source"]]);
                assert_eq!(sources.map(text).collect::<BTreeSet<_>>(), allowed.map(text).collect(), "{at}: {row}");
            }
            for (env, _) in case.envs() {
                assert_eq!(list(&comparison["only_in"][env]), list(&case.expect["only_in"][env]), "{at}");
            }
        }
    }
}

fn layout(name: &str) -> Value {
    let mut command = plangate();
    command.current_dir(format!("{}/tests/layouts/{name}", env!("CARGO_MANIFEST_DIR")));
    json_of(command.args(["review", "dev.json", "prod.json", "--source", "code"]))
}

fn from_files(folder: &str) -> Inputs {
    let read = |env| {
        let path = format!("{}/tests/{folder}/{env}.json", env!("CARGO_MANIFEST_DIR"));
        serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()
    };
    inputs([("dev", &read("dev")), ("prod", &read("prod"))])
}

/// Everything in the comparisons, a line each.
fn told(inputs: &Inputs) -> Vec<String> {
    let mut lines = Vec::new();
    for comparison in assess(inputs).comparisons {
        for resource in comparison.resources {
            if let Some(actions) = &resource.actions {
                let names: Vec<_> = actions.iter().map(|action| action.map_or("-", |action| action.name())).collect();
                lines.push(format!("{}: {}", resource.address, names.join(" ")));
            }
            lines.extend(resource.unrehearsed.iter().map(|it| it.why.to_string()));
            for row in &resource.differences {
                let values = row.values.iter().map(|value| value.as_ref().map_or("-".into(), ToString::to_string));
                let marks = [
                    (row.age == Age::New, " new"),
                    (row.age == Age::Removed, " removed"),
                    (row.name_only, " name-only"),
                    (row.diverged, " diverged"),
                    (row.less_protected, " less-protected"),
                ];
                let marks: String = marks.iter().filter(|mark| mark.0).map(|mark| mark.1).collect();
                lines.push(format!(
                    "{} {}: {}{marks}",
                    resource.address,
                    row.attribute,
                    values.collect::<Vec<_>>().join(" ")
                ));
            }
        }
        lines.extend(
            comparison.only_in.iter().map(|it| format!("{} only in {:?} {:?}", it.address, it.plans, it.conditions)),
        );
    }
    lines
}

#[test]
fn a_replacement_that_dev_is_spared_is_explained() {
    assert_eq!(
        told(&from_files("plans/aws-rds-encryption")).join("\n").replace("module.database.aws_db_instance.main", "db"),
        r#"db: update replace
`dev` only updates this resource, because `storage_encrypted` is already `true` there.
db instance_class: "db.t3.micro" "db.m6g.large"
db storage_encrypted: true false removed
db identifier: "orders-dev" "orders-prod" name-only"#
    );
}

#[test]
fn a_rename_makes_no_difference_new() {
    let lines = told(&from_files("plans/gcp-key-rename"));
    assert!(lines.iter().any(|line| line.ends_with(r#"this["audit-logs"] force_destroy: true false"#)), "{lines:?}");
}

#[test]
fn a_resource_in_one_environment_comes_with_its_condition() {
    let line = r#"module.platform.google_compute_network.main[0] only in [1] ["var.create_network"]"#;
    assert!(told(&from_files("plans/gcp-bucket-location")).contains(&line.to_owned()));
}

#[test]
fn folders_with_literals() {
    assert_eq!(
        rows(&layout("folders")),
        [
            "module.app_prod.terraform_data.address input <- var.name",
            "module.app_prod.terraform_data.name input <- var.name",
            "module.app_prod.terraform_data.size input <- var.size",
            "terraform_data.timeout input <- ",
        ]
    );
    let lines = told(&from_files("layouts/folders"));
    let diverged: Vec<_> = lines.iter().filter(|line| line.ends_with("diverged")).collect();
    assert_eq!(diverged, ["terraform_data.timeout input: 30 60 diverged"]);
    assert_eq!(lines.last().unwrap(), "terraform_data.pager only in [1] []");
}

#[test]
fn each_instance_gets_the_variable_that_it_takes() {
    assert_eq!(
        rows(&layout("var-files")),
        [
            r#"terraform_data.alarm["db"] input <- var.db_size"#,
            r#"terraform_data.pool["db"] input <- var.db_size"#,
            r#"terraform_data.pool["web"] input <- var.web_size"#,
            "terraform_data.settings input.cpu <- var.web_size",
        ]
    );
}

#[test]
fn workspaces() {
    assert_eq!(
        rows(&layout("workspaces")),
        ["terraform_data.size input <- local.size", "terraform_data.tier input <- terraform.workspace"]
    );
    assert_eq!(
        told(&from_files("layouts/workspaces")),
        [
            "terraform_data.size input: 1 6",
            r#"terraform_data.tier input: "free" "gold""#,
            r#"terraform_data.replica[0] only in [1] ["terraform.workspace"]"#,
        ]
    );
}

fn standing(address: &str, values: Value) -> Value {
    change(address, &["no-op"], values.clone(), values)
}

fn between(dev: impl IntoIterator<Item = Value>, prod: impl IntoIterator<Item = Value>) -> Vec<String> {
    told(&inputs([("dev", &plan_of(dev)), ("prod", &plan_of(prod))]))
}

fn of_values(dev: Value, prod: Value) -> Vec<String> {
    between([standing("t.x", dev)], [standing("t.x", prod)])
}

#[test]
fn a_terragrunt_tree_is_compared_unit_by_unit() {
    let unit = |size: u32, zone: &str| {
        let mut plan = plan_of([standing("t.x", json!({ "size": size, "id": zone }))]);
        plan["variables"] = json!({ "size": { "value": size }, "zone": { "value": zone }, "team": { "value": "a" } });
        let size = json!({ "references": ["var.size", "var.zone", "var.team"] });
        plan["configuration"] =
            json!({ "root_module": { "resources": [{ "address": "t.x", "expressions": { "size": size } }] } });
        plan
    };
    let (small, large) = (unit(1, "a"), unit(6, "b"));
    let plans = [
        ("live/dev/db", &small),
        ("live/prod/db", &large),
        ("live/dev/app", &small),
        ("live/prod/app", &small),
        ("live/dns", &large),
    ];
    let inputs = inputs(plans);
    let comparisons = assess(&inputs).comparisons;
    assert_eq!(
        comparisons.iter().map(|it| (it.plans.clone(), it.resources.len())).collect::<Vec<_>>(),
        [(vec![2, 3], 0), (vec![0, 1], 1)]
    );
    assert!(matches!(&comparisons[1].resources[0].differences[..], [row] if row.sources == ["var.size"]));
}

#[test]
fn eight_environments_line_up_in_promotion_order() {
    let names = ["dev", "test", "qa", "sandbox", "uat", "staging", "preprod", "prod"];
    let plans = names.map(|name| {
        let values = json!({ "size": if name == "uat" { 9 } else { 1 }, "name": format!("shop-{name}") });
        plan_of([standing(&format!("module.app_{name}.t.x[\"{name}\"]"), values)])
    });
    let inputs = inputs(names.into_iter().zip(&plans).rev());
    let comparison = assess(&inputs).comparisons.remove(0);
    let order: Vec<_> = comparison.plans.iter().map(|plan| inputs.plans[*plan].name.full.as_str()).collect();
    assert_eq!((order.len(), order[7], comparison.only_in.len()), (8, "prod", 0));
    let [size, name] = &comparison.resources[0].differences[..] else { panic!() };
    let odd = size.values.iter().position(|value| value.as_ref().unwrap().to_string() == "9").unwrap();
    assert_eq!((order[odd], size.name_only, name.name_only), ("uat", false, true));
}

#[test]
fn instances_that_both_environments_have_are_not_crossed() {
    let both = || [standing(r#"t.x["dev"]"#, json!({ "size": 1 })), standing(r#"t.x["prod"]"#, json!({ "size": 6 }))];
    assert_eq!(between(both(), both()), [""; 0]);
    let one = |address| [standing(address, json!({ "size": 1 }))];
    assert_eq!(between(one("t.x_dev"), one("t.x")), [""; 0]);
    assert_eq!(between(one("t.device"), one("t.prodice")).len(), 2);
}

#[test]
fn a_value_that_names_another_environment_is_not_folded_away() {
    let host = |dev: &str, prod: &str| of_values(json!({ "host": dev }), json!({ "host": prod })).remove(0);
    assert!(host("stordersdev", "stordersprd").ends_with("name-only"));
    assert!(host("dev-device", "Production-device").ends_with("name-only"));
    assert!(!host("db-dev", "db-staging").ends_with("name-only"));
}

#[test]
fn identifiers_empties_unknowns_and_secrets_are_left_out() {
    let dev = json!({ "id": "1", "subnets": ["subnet-0a1b2c3d"], "tags": {}, "on": false, "late": "a", "note": "plain-text-here" });
    let prod = json!({ "id": "2", "subnets": ["subnet-9f8e7d6c"], "note": "CANARY-note-0001" });
    let mut prod = standing("t.x", prod);
    prod["change"]["after_unknown"] = json!({ "late": true });
    prod["change"]["after_sensitive"] = json!({ "note": true });
    assert_eq!(between([standing("t.x", dev)], [prod]), [""; 0]);
    assert_eq!(of_values(json!({ "ami": "ami-0a1b2c3d" }), json!({ "ami": "ami-9f8e7d6c" })).len(), 1);
}

#[test]
fn lists_and_documents_are_compared_down_to_the_leaf() {
    let rule = |port: u32| json!({ "port": port, "via": "tcp" });
    assert_eq!(
        of_values(json!({ "rule": [rule(22), rule(80), rule(443)] }), json!({ "rule": [rule(80), rule(443)] })),
        [r#"t.x rule[2]: {"port": 22, "via": "tcp"} null"#]
    );
    let tasks = |cpu: u32| json!({ "tasks": json!([{ "name": "web", "cpu": cpu }]).to_string() });
    assert_eq!(of_values(tasks(256), tasks(1024)), ["t.x tasks[0].cpu: 256 1024"]);
}

#[test]
fn differences_that_the_change_makes_or_ends_are_marked() {
    let sized = |a: u32, b: u32, c: u32| json!({ "a": a, "b": b, "c": c });
    assert_eq!(
        between([change("t.x", &["update"], sized(1, 1, 1), sized(2, 5, 2))], [standing("t.x", sized(1, 5, 7))]),
        ["t.x: update no-op", "t.x a: 2 1 new", "t.x b: 1 5 removed", "t.x c: 2 7"]
    );
}

#[test]
fn prod_is_called_out_where_it_is_the_less_protected() {
    let database = |guarded: bool, days: u32| {
        [standing(
            "aws_db_instance.x",
            json!({ "deletion_protection": guarded, "backup_retention_period": days, "multi_az": guarded }),
        )]
    };
    let marked = |lines: Vec<String>| lines.iter().filter(|line| line.ends_with("less-protected")).count();
    assert_eq!(marked(between(database(true, 14), database(false, 7))), 3);
    assert_eq!(marked(between(database(false, 7), database(true, 14))), 0);
}

#[test]
fn a_destruction_is_rehearsed_only_by_an_earlier_one() {
    let deleted = || change("t.x", &["delete"], json!({}), Value::Null);
    let other = || standing("t.other", json!({}));
    assert_eq!(between([deleted()], [deleted()]), [""; 0]);
    assert_eq!(between([other()], [other(), deleted()]), ["t.x: - delete", "`dev` does not have this resource."]);
    assert_eq!(between([deleted()], [standing("t.x", json!({}))]), ["t.x: delete no-op", "t.x only in [1] []"]);
}

#[test]
fn a_routine_type_wants_a_rehearsal_only_where_it_is_protected() {
    let dev = plan_of([standing("null_resource.x", json!({}))]);
    let prod = plan_of([change("null_resource.x", &["delete", "create"], json!({}), json!({}))]);
    let mut inputs = inputs([("dev", &dev), ("prod", &prod)]);
    assert_eq!(told(&inputs), ["null_resource.x: no-op replace"]);
    inputs.policies = plangate::policy::Policies::from_base(Some(b"protect: [{ type: null_resource }]"));
    assert_eq!(told(&inputs), ["null_resource.x: no-op replace", "`dev` leaves this resource as it is."]);
}

#[test]
fn a_targeted_plan_does_not_prove_that_a_resource_is_missing() {
    let mut dev = plan_of([standing("t.x", json!({}))]);
    dev["complete"] = false.into();
    let prod = plan_of([standing("t.x", json!({})), standing("t.y", json!({}))]);
    assert_eq!(told(&inputs([("dev", &dev), ("prod", &prod)])), [""; 0]);
}
