//! Plans for stories: real ones from `tests/plans`, and small ones made to order.

use std::path::PathBuf;

use serde_json::json;

use crate::standin::Files;

pub const ORDERS: &str = "aws_db_instance.orders";
pub const INVOICES: &str = "aws_db_instance.invoices";
/// The code of what every plan made here creates.
pub const EVENTS: &str = "resource \"aws_sns_topic\" \"events\" {}\n";

pub fn case(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/plans").join(path)
}

pub fn real(path: &str) -> Vec<u8> {
    std::fs::read(case(path)).unwrap()
}

/// Creates a topic, and deletes these.
pub fn deleting(addresses: &[&str]) -> Vec<u8> {
    let change = |address: &str, action: &str| {
        let (kind, name) = address.split_once('.').unwrap();
        let object = json!({ "id": name, "name": name });
        let (before, after) = if action == "delete" { (object, json!(null)) } else { (json!(null), object) };
        json!({
            "address": address, "mode": "managed", "type": kind, "name": name,
            "provider_name": "registry.terraform.io/hashicorp/aws",
            "change": { "actions": [action], "before": before, "after": after, "after_unknown": {},
                        "before_sensitive": false, "after_sensitive": false },
        })
    };
    let deletions = addresses.iter().map(|address| change(address, "delete"));
    let changes: Vec<_> = deletions.chain([change("aws_sns_topic.events", "create")]).collect();
    let plan = json!({
        "format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {},
        "resource_changes": changes, "complete": true, "errored": false,
    });
    plan.to_string().into_bytes()
}

pub fn harmless() -> Vec<u8> {
    deleting(&[])
}

pub fn destructive() -> Vec<u8> {
    deleting(&[ORDERS])
}

/// A root module in each of `envs/dev` and `envs/prod`.
pub fn roots(note: &str) -> Files {
    let root = |name: &str| format!("# {note} {name}\nterraform {{\n  backend \"s3\" {{}}\n}}\n{EVENTS}");
    Files::default().with("envs/dev/main.tf", root("dev")).with("envs/prod/main.tf", root("prod"))
}
