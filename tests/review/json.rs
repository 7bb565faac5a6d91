//! The JSON report's shape.

use plangate::report::json_schema;
use serde_json::{Value, json};

use crate::support::{Case, json_of, list, plan_named, printed};

#[test]
fn a_replacement_counts_as_terraform_counts_it_and_carries_its_diff() {
    let report = json_of(&mut Case::named("aws-rds-encryption").review_with_code());
    let (prod, address) = (plan_named(&report, "prod"), "module.database.aws_db_instance.main");
    assert_eq!((&report["version"], &report["verdict"]), (&json!(1), &json!("blocked")));
    assert_eq!(report["codes"], json!([report["holds"][0]["code"]]));
    assert_eq!(prod["counts"], json!({ "add": 1, "change": 0, "destroy": 1, "import": 0, "forget": 0 }));
    assert_eq!(
        prod["destructions"][0]["location"],
        json!({ "side": "head", "path": "modules/database/main.tf", "line": 18 })
    );
    assert_eq!(
        prod["changes"][0]["diff"][0],
        json!({ "path": "storage_encrypted", "edit": "changed", "before": false, "after": true, "forces_replacement": true })
    );
    let stack = &report["comparisons"][0];
    assert_eq!(stack["actions"], json!([{ "address": address, "by_plan": { "dev": "update", "prod": "replace" } }]));
    assert_eq!(stack["differences_removed"][0]["values"], json!({ "dev": true, "prod": false }));
}

#[test]
fn big_numbers_stay_exact() {
    let case = Case::named("big-numbers");
    let (plan, report) =
        (String::from_utf8(case.bytes("plan")).unwrap(), printed(case.review().args(["--format", "json"])));
    let numbers = report.lines().filter_map(|line| line.trim().trim_end_matches(',').strip_prefix("\"after\": "));
    let big: Vec<_> =
        numbers.filter(|value| value.len() > 19 && value.starts_with(|c: char| c.is_ascii_digit())).collect();
    assert!(!big.is_empty() && big.iter().all(|number| plan.contains(number)), "{report}");
}

#[test]
fn the_schema_describes_every_report() {
    fn check(value: &Value, schema: &Value, root: &Value) {
        if let Some(reference) = schema["$ref"].as_str() {
            return check(value, root.pointer(&reference[1..]).unwrap(), root);
        }
        if let Some(present) = list(&schema["anyOf"]).first().filter(|_| !value.is_null()) {
            return check(value, present, root);
        }
        list(value).iter().for_each(|item| check(item, &schema["items"], root));
        if let Some(properties) = schema["properties"].as_object() {
            assert!(
                list(&schema["required"]).iter().all(|name| value.get(name.as_str().unwrap()).is_some()),
                "{value}"
            );
            value.as_object().unwrap().iter().for_each(|(name, member)| check(member, &properties[name], root));
        }
    }
    let schema = json_schema().to_value();
    assert!(schema.pointer("/$defs/Attribute/properties/forces_replacement").is_some());
    for case in Case::all() {
        check(&json_of(&mut case.review_with_code()), &schema, &schema);
    }
}
