//! Which attributes change without a replacement. A plan has no schema, so this errs on the side of a replacement.

use foldhash::HashMap;

use crate::plan::{Action, Plan, Value};
use crate::review::diff::{members, same};

/// The start of a type's name, and attributes of such types that change in place.
const KNOWN: &[(&str, &[&str])] = &[
    ("", &["deletion_policy", "deletion_protection", "deletion_protection_enabled", "force_delete", "force_destroy"]),
    ("", &["retention_in_days", "tags", "timeouts"]),
    ("aws_db_instance", &["allocated_storage", "instance_class", "max_allocated_storage", "multi_az"]),
    ("aws_db_instance", RDS),
    ("aws_dynamodb_table", &["billing_mode", "point_in_time_recovery", "read_capacity", "ttl", "write_capacity"]),
    ("aws_ebs_volume", &["final_snapshot", "iops", "throughput", "type"]),
    ("aws_ecr_repository", &["image_scanning_configuration", "image_tag_mutability"]),
    ("aws_iam_policy", &["policy"]),
    ("aws_iam_role", &["assume_role_policy", "description", "max_session_duration", "policy"]),
    ("aws_instance", &["credit_specification", "iam_instance_profile", "source_dest_check"]),
    ("aws_instance", &["disable_api_termination", "instance_type", "monitoring", "vpc_security_group_ids"]),
    ("aws_kms_key", &["deletion_window_in_days", "description", "enable_key_rotation", "policy"]),
    ("aws_lambda_function", &["description", "environment", "handler", "memory_size", "runtime", "timeout"]),
    ("aws_rds_cluster", RDS),
    ("aws_s3_bucket", &["policy", "versioning_configuration"]),
    ("aws_secretsmanager_secret", &["description", "recovery_window_in_days"]),
    ("aws_security_group", &["egress", "ingress"]),
    ("aws_sqs_queue", &["delay_seconds", "max_message_size", "message_retention_seconds", "policy"]),
    ("aws_sqs_queue", &["receive_wait_time_seconds", "redrive_policy", "visibility_timeout_seconds"]),
    ("aws_ssm_parameter", &["description", "value"]),
    ("aws_subnet", &["map_public_ip_on_launch"]),
    ("aws_vpc", &["enable_dns_hostnames", "enable_dns_support"]),
    ("google_", &["labels"]),
    ("google_storage_bucket", &["lifecycle_rule", "public_access_prevention", "uniform_bucket_level_access"]),
    ("google_storage_bucket", &["versioning"]),
    ("terraform_data", &["input"]),
];

const RDS: &[&str] =
    &["apply_immediately", "backup_retention_period", "final_snapshot_identifier", "skip_final_snapshot"];

/// What the plan shows of other objects, by type and attribute. It outranks [`KNOWN`].
pub struct InPlace<'a>(HashMap<(&'a str, &'a str), bool>);

impl<'a> InPlace<'a> {
    pub fn seen_in(plan: &'a Plan) -> Self {
        let mut seen = HashMap::default();
        for resource in &plan.resources {
            let resource_type = resource.resource_type();
            if resource.action == Action::Update {
                // Within a block, one member may change in place and the next may not.
                let is_plain = |value: &Value| matches!(value, Value::Bool(_) | Value::Number(_) | Value::String(_));
                let changed =
                    members(&resource.before, &resource.after).filter(|(_, old, new)| is_plain(new) && !same(old, new));
                changed.for_each(|(name, ..)| _ = seen.entry((resource_type, name)).or_insert(true));
            }
            seen.extend(resource.forced_by.iter().filter_map(|path| Some(((resource_type, path.attribute()?), false))));
        }
        Self(seen)
    }

    pub fn allows(&self, resource_type: &'a str, attribute: &'a str) -> bool {
        let is_known = || {
            let applies = |(start, attributes): &(&str, &[&str])| {
                resource_type.starts_with(start) && attributes.contains(&attribute)
            };
            // Nothing in an instance template changes in place.
            KNOWN.iter().any(applies) && !resource_type.ends_with("instance_template")
        };
        self.0.get(&(resource_type, attribute)).copied().unwrap_or_else(is_known)
    }
}
