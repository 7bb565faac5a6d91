//! Each kind of finding: what trips it, and the near miss that must stay silent.

use std::collections::BTreeSet;

use plangate::assess::assess;
use plangate::review::findings::Kind;
use serde_json::{Value, json};

use crate::support::{Case, change, inputs, json_of, list, plan_named, plan_of, plangate};

/// The messages of one kind, a line each.
pub fn said(kind: Kind, plan: &Value) -> String {
    let inputs = inputs([("prod", plan)]);
    let findings = assess(&inputs).reviews.remove(0).findings;
    let messages = findings.iter().filter(|finding| finding.kind == kind).map(|finding| finding.message.to_string());
    messages.collect::<Vec<_>>().join("\n")
}

pub fn update(resource_type: &str, before: Value, after: Value) -> Value {
    plan_of([change(&format!("{resource_type}.x"), &["update"], before, after)])
}

pub fn create(resource_type: &str, after: Value) -> Value {
    plan_of([change(&format!("{resource_type}.x"), &["create"], Value::Null, after)])
}

pub fn delete(resource_type: &str, before: Value) -> Value {
    plan_of([change(&format!("{resource_type}.x"), &["delete"], before, Value::Null)])
}

fn replace(resource_type: &str, before: Value, after: Value) -> Value {
    plan_of([change(&format!("{resource_type}.x"), &["delete", "create"], before, after)])
}

#[track_caller]
pub fn trips(kind: Kind, plan: Value, words: &str) {
    let said = said(kind, &plan);
    assert!(said.contains(words), "{words:?} is not in {said:?}");
}

#[track_caller]
pub fn silent(kind: Kind, plan: Value) {
    assert_eq!(said(kind, &plan), "");
}

#[test]
fn the_recorded_plans_give_these_findings_and_no_others() {
    let mut lines = Vec::new();
    for case in Case::all() {
        let report = json_of(&mut case.review_with_code());
        for (env, expect) in case.envs() {
            let findings = list(&plan_named(&report, env)["findings"]);
            for (kind, key) in
                [("drift", "changed_by_hand"), ("failed_check", "failed_checks"), ("forgotten", "forgotten")]
            {
                let found = findings.iter().filter(|it| it["kind"] == kind).map(|it| it["address"].as_str());
                let expected = list(&expect[key]).iter().map(Value::as_str);
                assert_eq!(found.collect::<BTreeSet<_>>(), expected.collect(), "{} {env} {kind}", case.name);
            }
            lines.extend(findings.iter().map(|finding| {
                let [kind, address, message] = ["kind", "address", "message"].map(|key| finding[key].as_str().unwrap());
                format!("{} {env} {kind} {address}\n    {message}", case.name)
            }));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn guard_removed() {
    let kind = Kind::GuardRemoved;
    let flip = |resource_type, name: &str, from: Value, to: Value| {
        update(resource_type, json!({ name: from }), json!({ name: to }))
    };
    trips(kind, flip("aws_rds_cluster", "deletion_protection", true.into(), Value::Null), "was `true` and is removed");
    trips(kind, flip("google_storage_bucket", "force_destroy", false.into(), true.into()), "from `false` to `true`");
    trips(kind, flip("other_thing", "deletion_protection", true.into(), false.into()), "no longer stops a deletion");
    trips(kind, delete("azurerm_management_lock", json!({ "name": "keep" })), "The lock is removed");
    silent(kind, flip("aws_rds_cluster", "deletion_protection", false.into(), true.into()));
    silent(kind, flip("aws_s3_bucket", "force_destroy", false.into(), Value::Null));
    silent(kind, flip("google_storage_bucket", "deletion_policy", "PREVENT".into(), "ABANDON".into()));
    silent(kind, create("aws_db_instance", json!({ "deletion_protection": false })));
    silent(kind, delete("aws_db_instance", json!({ "deletion_protection": true })));
}

#[test]
fn apply_will_fail() {
    let kind = Kind::ApplyWillFail;
    let guarded = |on: bool| json!({ "deletion_protection": on });
    trips(kind, delete("google_sql_database_instance", guarded(true)), "`deletion_protection` is still `true`");
    trips(kind, replace("aws_db_instance", guarded(true), guarded(false)), "apply it by itself first");
    trips(kind, delete("aws_db_instance", json!({ "skip_final_snapshot": false })), "no `final_snapshot_identifier`");
    silent(
        kind,
        delete("aws_db_instance", json!({ "skip_final_snapshot": false, "final_snapshot_identifier": "last" })),
    );
    silent(kind, replace("aws_db_instance", guarded(false), guarded(true)));
    silent(kind, delete("aws_s3_bucket", json!({ "force_destroy": false })));
    silent(kind, delete("azurerm_key_vault", json!({ "purge_protection_enabled": true })));
    silent(kind, plan_of([change("aws_db_instance.x", &["forget"], guarded(true), Value::Null)]));
}

#[test]
fn no_final_backup() {
    let kind = Kind::NoFinalBackup;
    let skips = |on: bool| json!({ "skip_final_snapshot": on });
    trips(kind, replace("aws_rds_cluster", skips(true), skips(false)), "reaches only the new object");
    trips(kind, delete("google_compute_disk", json!({ "create_snapshot_before_destroy": false })), "no last backup");
    trips(kind, update("aws_db_instance", skips(false), skips(true)), "a later deletion");
    silent(kind, replace("aws_db_instance", skips(false), skips(true)));
    silent(kind, delete("aws_db_instance", json!({ "skip_final_snapshot": true, "replicate_source_db": "orders" })));
    silent(kind, create("aws_db_instance", skips(true)));
}

#[test]
fn retention_reduced() {
    let kind = Kind::RetentionReduced;
    let days = |resource_type, name: &str, from: u32, to: u32| {
        update(resource_type, json!({ name: from }), json!({ name: to }))
    };
    trips(kind, days("aws_db_instance", "backup_retention_period", 14, 7), "from `14` to `7`");
    trips(kind, days("aws_db_instance", "backup_retention_period", 14, 0), "Nothing is kept");
    trips(kind, days("aws_cloudwatch_log_group", "retention_in_days", 0, 365), "kept for ever now expires");
    trips(kind, days("azurerm_postgresql_flexible_server", "backup_retention_days", 35, 7), "Less is kept");
    silent(kind, days("aws_db_instance", "backup_retention_period", 7, 14));
    silent(kind, days("aws_cloudwatch_log_group", "retention_in_days", 30, 0));

    let rule = |action: &str, age: u32| json!({ "action": [{ "type": action }], "condition": [{ "age": age }] });
    let rules = |from: Value, to: Value| {
        update("google_storage_bucket", json!({ "lifecycle_rule": from }), json!({ "lifecycle_rule": to }))
    };
    trips(kind, rules(json!([rule("Delete", 365)]), json!([rule("Delete", 30)])), "lifecycle_rule[0].condition[0].age");
    trips(kind, rules(json!([]), json!([rule("Delete", 30)])), "now expires");
    silent(kind, rules(json!([rule("Delete", 365)]), json!([rule("SetStorageClass", 30), rule("Delete", 365)])));
    silent(kind, rules(json!([rule("Delete", 365)]), json!([])));

    let recovery = |on: bool| json!({ "point_in_time_recovery": [{ "enabled": on }] });
    trips(kind, update("aws_dynamodb_table", recovery(true), recovery(false)), "no longer be restored");
    silent(kind, update("aws_dynamodb_table", recovery(false), recovery(true)));
}

#[test]
fn unknown_name() {
    let unknown = |mut plan: Value, name: &str, forced_by: &str| {
        plan["resource_changes"][0]["change"]["after_unknown"] = json!({ name: true });
        plan["resource_changes"][0]["change"]["replace_paths"] = json!([[forced_by]]);
        plan
    };
    let named = |resource_type, name: &str| replace(resource_type, json!({ name: "logs" }), json!({}));
    trips(Kind::UnknownName, unknown(named("aws_s3_bucket", "bucket"), "bucket", "bucket"), "`bucket`, now `logs`");
    trips(Kind::UnknownName, unknown(named("azurerm_storage_account", "name"), "name", "name"), "turns out the same");
    silent(Kind::UnknownName, unknown(named("aws_security_group", "name"), "name", "name_prefix"));
    silent(Kind::UnknownName, unknown(named("aws_s3_bucket_policy", "bucket"), "bucket", "bucket"));
    silent(Kind::UnknownName, unknown(create("google_storage_bucket", json!({})), "name", "name"));
}

#[test]
fn cosmetic_update() {
    let kind = Kind::CosmeticUpdate;
    let with = |document: &str, size: u32| json!({ "document": document, "size": size });
    trips(kind, update("t", with("[1,2]", 1), with("[1, 2]", 1)), "Only the formatting of `document`");
    silent(kind, update("t", with("[1,2]", 1), with("[1, 2]", 2)));
    silent(kind, update("t", with("[1,2]", 1), with("[2, 1]", 1)));
    let mut replaced = replace("t", with("[1,2]", 1), with("[1, 2]", 1));
    replaced["resource_changes"][0]["change"]["replace_paths"] = json!([["document"]]);
    trips(kind, replaced, "It is replaced although");
}

#[test]
fn runs_provisioner() {
    let provisioned = |mut plan: Value| {
        plan["configuration"] = json!({ "root_module": { "resources": [
            { "address": "aws_instance.x", "provisioners": [{ "type": "remote-exec" }] },
        ] } });
        plan
    };
    let (old, new) = (json!({ "ami": "a" }), json!({ "ami": "b" }));
    trips(Kind::RunsProvisioner, provisioned(replace("aws_instance", old.clone(), new.clone())), "`remote-exec`");
    silent(Kind::RunsProvisioner, provisioned(update("aws_instance", old.clone(), new.clone())));
    silent(Kind::RunsProvisioner, provisioned(delete("aws_instance", old.clone())));
    silent(Kind::RunsProvisioner, replace("aws_instance", old, new));
}

#[test]
fn drift() {
    let drifted = |recorded: Value, found: Value, wanted: Value| {
        let action = if found == wanted { "no-op" } else { "update" };
        let mut plan = plan_of([change("t.x", &[action], found.clone(), wanted)]);
        plan["resource_drift"] = json!([change("t.x", &["update"], recorded, found)]);
        plan
    };
    let sized = |size: u32, tier: &str| json!({ "size": size, "tier": tier });
    trips(
        Kind::Drift,
        drifted(sized(2, "a"), sized(9, "a"), sized(2, "a")),
        "from `2` to `9` outside Terraform. The apply will undo",
    );
    silent(Kind::Drift, drifted(sized(2, "a"), sized(9, "a"), sized(9, "b")));
    silent(Kind::Drift, drifted(sized(2, "a"), sized(9, "a"), sized(9, "a")));
    silent(Kind::Drift, drifted(json!({}), json!({ "tags": {} }), json!({ "tags": { "a": "b" } })));

    let rules = |ports: &[u32]| json!({ "rule": ports.iter().map(|port| json!({ "port": port })).collect::<Value>() });
    trips(Kind::Drift, drifted(rules(&[1, 2]), rules(&[1, 2, 22]), rules(&[1, 2])), "`rule` was changed");
    trips(Kind::Drift, drifted(rules(&[1, 2]), rules(&[1]), rules(&[1, 2])), "`rule` was changed");
    silent(Kind::Drift, drifted(rules(&[1, 2]), rules(&[1, 2, 22]), rules(&[1, 2, 3, 22])));

    let mut used = drifted(sized(2, "a"), sized(9, "a"), sized(9, "b"));
    used["relevant_attributes"] = json!([{ "resource": "t.x", "attribute": ["size"] }]);
    trips(Kind::Drift, used, "may follow from that");
}

#[test]
fn a_renamed_object_is_held_against_its_old_self() {
    let rule = json!({ "security_group_id": "sg-1", "description": "ssh", "ip_protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_ipv4": "0.0.0.0/0" });
    let lock = json!({ "name": "keep-orders", "scope": "/subscriptions/1", "lock_level": "CanNotDelete" });
    for (kind, resource_type, object) in [
        (Kind::OpenToWorld, "aws_vpc_security_group_ingress_rule", rule),
        (Kind::GuardRemoved, "azurerm_management_lock", lock),
    ] {
        let old = change(&format!("{resource_type}.old"), &["delete"], object.clone(), Value::Null);
        silent(kind, plan_of([old, change(&format!("{resource_type}.new"), &["create"], Value::Null, object)]));
    }
}

#[test]
fn what_only_the_code_tells() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/layouts/lifecycle");
    let found = |options: &[&str]| {
        let report = json_of(plangate().current_dir(folder).args(["review", "plan.json"]).args(options));
        let findings = list(&report["plans"][0]["findings"]).iter();
        findings.map(|it| format!("{} {}", it["kind"], it["address"]).replace('"', "")).collect::<Vec<_>>()
    };
    assert_eq!(
        found(&["--source", "after", "--base", "before"]),
        [
            "prevent_destroy_removed terraform_data.unguarded",
            "runs_provisioner terraform_data.drained[0]",
            "ignore_changes_added terraform_data.ignoring[0]",
        ]
    );
    assert_eq!(found(&[]), [""; 0]);
    assert_eq!(found(&["--base", "before"]), [""; 0]);
}

#[test]
fn dropping_the_last_element_or_importing_in_place_is_no_finding() {
    let file = |name: &str| json!({ "filename": name });
    let kept = change("local_file.x[0]", &["no-op"], file("alpha"), file("alpha"));
    silent(Kind::IndexShift, plan_of([kept, change("local_file.x[1]", &["delete"], file("bravo"), Value::Null)]));
    let mut imported = update("t", json!({ "size": 1 }), json!({ "size": 2 }));
    imported["resource_changes"][0]["change"]["importing"] = json!({ "id": "x" });
    silent(Kind::ImportReplaced, imported);
}
