//! Findings about who can reach or use a resource.

use plangate::review::findings::Kind::{AccessWidened, OpenToWorld};
use serde_json::{Value, json};

use crate::findings::{create, delete, silent, trips, update};
use crate::support::{change, plan_of};

const WORLD: &str = "0.0.0.0/0";

fn rule(from: u32, to: u32, source: &str) -> Value {
    json!({ "protocol": "tcp", "from_port": from, "to_port": to, "cidr_blocks": [source] })
}

fn group(before: &[Value], after: &[Value]) -> Value {
    update("aws_security_group", json!({ "id": "sg-1", "ingress": before }), json!({ "id": "sg-1", "ingress": after }))
}

#[test]
fn an_aws_port_is_reported_only_when_this_change_opens_it() {
    trips(OpenToWorld, group(&[rule(22, 22, "10.0.0.0/8")], &[rule(22, 22, WORLD)]), "Port `22/tcp` (SSH)");
    trips(OpenToWorld, group(&[rule(22, 22, WORLD)], &[rule(22, 25, WORLD)]), "Ports `22-25/tcp`");
    let every_port = json!({ "ip_protocol": "-1", "cidr_ipv6": "::/0" });
    trips(OpenToWorld, create("aws_vpc_security_group_ingress_rule", every_port.clone()), "Every port");
    silent(OpenToWorld, create("aws_vpc_security_group_egress_rule", every_port));
    silent(OpenToWorld, create("aws_security_group", json!({ "egress": [rule(0, 65535, WORLD)] })));
    silent(OpenToWorld, group(&[rule(22, 22, WORLD)], &[rule(22, 22, WORLD), rule(5432, 5432, "10.0.0.0/8")]));
    silent(OpenToWorld, group(&[rule(0, 1024, WORLD)], &[rule(22, 22, WORLD)]));
    silent(
        OpenToWorld,
        group(&[], &[json!({ "protocol": "icmp", "from_port": 8, "to_port": 0, "cidr_blocks": [WORLD] })]),
    );
}

#[test]
fn a_public_web_port_is_reported_only_if_it_was_private() {
    silent(
        OpenToWorld,
        create("aws_security_group", json!({ "ingress": [rule(80, 80, WORLD), rule(443, 443, WORLD)] })),
    );
    trips(OpenToWorld, group(&[rule(443, 443, "10.0.0.0/8")], &[rule(443, 443, WORLD)]), "`443/tcp`");
}

#[test]
fn a_rule_that_moves_to_a_resource_of_its_own_opens_nothing() {
    let moved_to = |id: &str| {
        let own = json!({ "security_group_id": id, "ip_protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_ipv4": WORLD });
        let emptied = group(&[rule(22, 22, WORLD)], &[])["resource_changes"][0].clone();
        plan_of([emptied, change("aws_vpc_security_group_ingress_rule.ssh", &["create"], Value::Null, own)])
    };
    silent(OpenToWorld, moved_to("sg-1"));
    trips(OpenToWorld, moved_to("sg-2"), "SSH");
}

#[test]
fn google_and_azure_firewalls() {
    let google = |direction: &str, disabled: bool| json!({ "direction": direction, "disabled": disabled, "source_ranges": [WORLD], "allow": [{ "protocol": "tcp", "ports": ["3389"] }] });
    trips(OpenToWorld, update("google_compute_firewall", google("INGRESS", true), google("INGRESS", false)), "RDP");
    silent(OpenToWorld, create("google_compute_firewall", google("EGRESS", false)));

    let azure = |access: &str, source: &str| json!({ "direction": "Inbound", "access": access, "protocol": "*", "source_address_prefix": source, "destination_port_ranges": ["22"] });
    trips(OpenToWorld, create("azurerm_network_security_rule", azure("Allow", "Internet")), "(`Internet`)");
    trips(
        OpenToWorld,
        create("azurerm_network_security_group", json!({ "security_rule": [azure("Allow", "*")] })),
        "SSH",
    );
    silent(OpenToWorld, create("azurerm_network_security_rule", azure("Deny", "*")));
    silent(OpenToWorld, create("azurerm_network_security_rule", azure("Allow", "VirtualNetwork")));
}

#[test]
fn databases_that_become_reachable() {
    let public = |on: bool| json!({ "publicly_accessible": on });
    trips(OpenToWorld, update("aws_db_instance", public(false), public(true)), "reached from the internet");
    silent(OpenToWorld, update("aws_db_instance", public(true), json!({ "publicly_accessible": true, "port": 1 })));
    let networks = |range: &str| json!({ "settings": [{ "ip_configuration": [{ "authorized_networks": [{ "value": range }] }] }] });
    trips(
        OpenToWorld,
        update("google_sql_database_instance", networks("10.0.0.0/8"), networks(WORLD)),
        "whole internet",
    );
    silent(OpenToWorld, update("google_sql_database_instance", networks(WORLD), networks("10.0.0.0/8")));
    let up_to = |end: &str| {
        create("azurerm_mssql_firewall_rule", json!({ "start_ip_address": "0.0.0.0", "end_ip_address": end }))
    };
    trips(OpenToWorld, up_to("255.255.255.255"), "whole internet");
    silent(OpenToWorld, up_to("0.0.0.0"));
}

fn allow(action: &str, resource: &str) -> Value {
    json!({ "Effect": "Allow", "Action": action, "Resource": resource })
}

fn with(mut statement: Value, key: &str, value: Value) -> Value {
    statement[key] = value;
    statement
}

fn holding(statements: &[Value]) -> Value {
    json!({ "policy": json!({ "Statement": statements }).to_string() })
}

fn edit(before: &[Value], after: &[Value]) -> Value {
    update("aws_iam_policy", holding(before), holding(after))
}

#[test]
fn an_identity_policy_that_gains_power() {
    let read = || allow("s3:GetObject", "arn:aws:s3:::logs/*");
    trips(AccessWidened, edit(&[read()], &[allow("s3:*", "arn:aws:s3:::logs/*")]), "now allows `s3:*`");
    trips(AccessWidened, edit(&[read()], &[allow("s3:GetObject", "*")]), "`s3:GetObject` on every resource");
    trips(AccessWidened, edit(&[read()], &[read(), allow("s3:DeleteBucket", "arn:aws:s3:::logs")]), "s3:DeleteBucket");
    trips(AccessWidened, create("aws_iam_role_policy", holding(&[allow("iam:PassRole", "*")])), "iam:PassRole");
    let inverted = json!({ "Effect": "Allow", "NotAction": "iam:*", "Resource": "*" });
    trips(AccessWidened, edit(&[read()], &[inverted]), "every action but `iam:*`");
    let deny = || with(allow("s3:DeleteBucket", "*"), "Effect", "Deny".into());
    trips(AccessWidened, edit(&[read(), deny()], &[read()]), "no longer denies `s3:DeleteBucket`");
    let conditional = with(read(), "Condition", json!({ "Bool": { "aws:MultiFactorAuthPresent": true } }));
    trips(AccessWidened, edit(&[conditional], &[read()]), "without its condition");

    silent(AccessWidened, edit(&[read()], &[read(), deny(), allow("s3:PutObject", "arn:aws:s3:::logs/*")]));
    silent(AccessWidened, edit(&[read()], &[read(), allow("ec2:Describe*", "*")]));
    silent(AccessWidened, edit(&[allow("*", "*")], &[allow("s3:*", "*")]));
    silent(AccessWidened, edit(&[allow("*", "*"), read()], &[read(), allow("*", "*")]));
    silent(AccessWidened, create("aws_iam_policy", holding(&[allow("s3:*", "arn:aws:s3:::logs/*")])));
}

#[test]
fn a_resource_policy_that_lets_strangers_in() {
    let to = |principal: &str| with(allow("kms:*", "*"), "Principal", json!({ "AWS": principal }));
    let (own, other) = ("arn:aws:iam::111111111111:root", "arn:aws:iam::222222222222:root");
    trips(AccessWidened, create("aws_kms_key", holding(&[to("*")])), "allows anyone");
    trips(AccessWidened, update("aws_kms_key", holding(&[to(own)]), holding(&[to(own), to(other)])), "`222222222222`");
    silent(AccessWidened, create("aws_kms_key", holding(&[to(own)])));
    silent(AccessWidened, create("aws_vpc_endpoint", holding(&[to("*")])));
    let in_organisation = with(to("*"), "Condition", json!({ "StringEquals": { "aws:PrincipalOrgID": "o-1" } }));
    silent(AccessWidened, create("aws_kms_key", holding(&[in_organisation])));
}

#[test]
fn sweeping_roles() {
    let attach = |name: &str| {
        create(
            "aws_iam_role_policy_attachment",
            json!({ "role": "ci", "policy_arn": format!("arn:aws:iam::aws:policy/{name}") }),
        )
    };
    trips(AccessWidened, attach("AdministratorAccess"), "`AdministratorAccess` to `ci`");
    silent(AccessWidened, attach("ReadOnlyAccess"));

    let binding = |role: &str, members: &[&str]| json!({ "project": "p", "role": role, "members": members });
    let owners = |before, after| {
        update("google_project_iam_binding", binding("roles/owner", before), binding("roles/owner", after))
    };
    trips(AccessWidened, owners(&["group:a"], &["group:a", "group:b"]), "It grants `roles/owner` to `group:b` on `p`.");
    trips(
        AccessWidened,
        create("google_storage_bucket_iam_binding", binding("roles/viewer", &["allUsers"])),
        "to anyone",
    );
    silent(AccessWidened, owners(&["group:a", "group:b"], &["group:a"]));
    silent(AccessWidened, create("google_project_iam_binding", binding("roles/viewer", &["group:a"])));

    let assign = |role: &str| {
        create("azurerm_role_assignment", json!({ "role_definition_name": role, "scope": "/subscriptions/1" }))
    };
    trips(AccessWidened, assign("Owner"), "`Owner` on `/subscriptions/1`");
    silent(AccessWidened, assign("Reader"));
}

#[test]
fn a_role_for_a_replaced_identity_is_not_a_new_grant() {
    let assignment = |before: Value| {
        let mut entry = change(
            "azurerm_role_assignment.x",
            &["delete", "create"],
            before,
            json!({ "role_definition_name": "Owner" }),
        );
        entry["change"]["after_unknown"] = json!({ "principal_id": true });
        plan_of([entry])
    };
    silent(AccessWidened, assignment(json!({ "role_definition_name": "Owner", "principal_id": "p-1" })));
    trips(AccessWidened, assignment(json!({ "role_definition_name": "Reader", "principal_id": "p-1" })), "`Owner`");
}

#[test]
fn storage_that_can_become_public() {
    let blocks = |on: bool| json!({ "bucket": "logs", "block_public_acls": on, "block_public_policy": on });
    let block = "aws_s3_bucket_public_access_block";
    trips(AccessWidened, update(block, blocks(true), blocks(false)), "made public");
    trips(AccessWidened, delete(block, blocks(true)), "made public");
    let bucket = change("aws_s3_bucket.x", &["delete"], json!({ "bucket": "logs" }), Value::Null);
    silent(AccessWidened, plan_of([bucket, delete(block, blocks(true))["resource_changes"][0].clone()]));
    let container = |access: &str| json!({ "name": "files", "container_access_type": access });
    trips(AccessWidened, update("azurerm_storage_container", container("private"), container("blob")), "to anyone");
    silent(AccessWidened, create("azurerm_storage_container", container("private")));
}
