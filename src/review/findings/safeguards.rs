//! Settings that keep data or keep strangers out. Findings report those that a change weakens, and comparisons
//! those in which the last environment is the weaker.

use super::{Kind, is_known, retention_reduced};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Path, Resource, Value};
use crate::policy::catalogue::{self, Setting, guards};

/// A setting with a safe side and an unsafe one.
struct Switch {
    /// How the names of its resource types begin.
    types: &'static str,
    attribute: &'static str,
    /// The values on the unsafe side. An unset value counts as `false`.
    unsafe_at: &'static [&'static str],
    /// None where it is worth a word only between environments.
    finding: Option<(Kind, &'static str)>,
}

const fn switch(
    types: &'static str,
    attribute: &'static str,
    unsafe_at: &'static [&'static str],
    finding: Option<(Kind, &'static str)>,
) -> Switch {
    Switch { types, attribute, unsafe_at, finding }
}

const ON: &[&str] = &["true"];
const OFF: &[&str] = &["false"];
const REACHABLE: Option<(Kind, &str)> = Some((Kind::OpenToWorld, "It can then be reached from the internet."));
const MAY_BE_PUBLIC: Option<(Kind, &str)> = Some((Kind::AccessWidened, "Its data can then be made public."));
const NO_BACKUPS: Option<(Kind, &str)> = Some((Kind::RetentionReduced, "It can no longer be restored that way."));
const NO_VERSIONS: Option<(Kind, &str)> =
    Some((Kind::RetentionReduced, "What is overwritten or deleted is no longer kept."));

const SWITCHES: &[Switch] = &[
    switch("aws_", "publicly_accessible", ON, REACHABLE),
    switch("aws_lb", "internal", OFF, REACHABLE),
    switch("aws_alb", "internal", OFF, REACHABLE),
    switch("aws_eks_cluster", "vpc_config.endpoint_public_access", ON, REACHABLE),
    switch("google_cloud_run_v2_service", "ingress", &["INGRESS_TRAFFIC_ALL"], REACHABLE),
    switch("google_cloudfunctions2_function", "service_config.ingress_settings", &["ALLOW_ALL"], REACHABLE),
    switch("google_container_cluster", "private_cluster_config.enable_private_endpoint", OFF, REACHABLE),
    switch("azurerm_", "public_network_access_enabled", ON, REACHABLE),
    switch("azurerm_storage_account", "network_rules.default_action", &["Allow"], REACHABLE),
    switch("azurerm_storage_account_network_rules", "default_action", &["Allow"], REACHABLE),
    switch("azurerm_", "network_acls.default_action", &["Allow"], REACHABLE),
    switch("aws_s3_", "block_public_acls", OFF, MAY_BE_PUBLIC),
    switch("aws_s3_", "block_public_policy", OFF, MAY_BE_PUBLIC),
    switch("aws_s3_", "ignore_public_acls", OFF, MAY_BE_PUBLIC),
    switch("aws_s3_", "restrict_public_buckets", OFF, MAY_BE_PUBLIC),
    switch("google_storage_bucket", "public_access_prevention", &["inherited"], MAY_BE_PUBLIC),
    switch("azurerm_storage_account", "allow_nested_items_to_be_public", ON, MAY_BE_PUBLIC),
    switch("github_repository", "visibility", &["public"], Some((Kind::AccessWidened, "Anyone can then read it."))),
    switch("aws_dynamodb_table", "point_in_time_recovery.enabled", OFF, NO_BACKUPS),
    switch("google_sql_", "settings.backup_configuration.enabled", OFF, NO_BACKUPS),
    switch("google_sql_", "settings.backup_configuration.point_in_time_recovery_enabled", OFF, NO_BACKUPS),
    switch("google_firestore_", "point_in_time_recovery_enablement", &["POINT_IN_TIME_RECOVERY_DISABLED"], NO_BACKUPS),
    switch("aws_s3_bucket_versioning", "versioning_configuration.status", &["Suspended", "Disabled"], NO_VERSIONS),
    switch("aws_s3_bucket", "versioning.enabled", OFF, NO_VERSIONS),
    switch("google_storage_bucket", "versioning.enabled", OFF, NO_VERSIONS),
    switch("azurerm_storage_account", "blob_properties.versioning_enabled", OFF, NO_VERSIONS),
    switch("aws_", "storage_encrypted", OFF, None),
    switch("aws_", "encrypted", OFF, None),
    switch("aws_", "at_rest_encryption_enabled", OFF, None),
    switch("aws_", "transit_encryption_enabled", OFF, None),
    switch("aws_", "multi_az", OFF, None),
    switch("google_sql_", "settings.availability_type", &["ZONAL"], None),
    switch("azurerm_", "geo_redundant_backup_enabled", OFF, None),
    switch("azurerm_", "zone_redundant", OFF, None),
];

impl Switch {
    fn weakens(&self, from: &Value, to: &Value) -> bool {
        let is_unsafe = |value: &Value| {
            let spelled = match value {
                Value::Bool(true) => "true",
                Value::Bool(false) | Value::Null => "false",
                other => other.as_str().unwrap_or_default(),
            };
            self.unsafe_at.contains(&spelled)
        };
        // A setting that the state did not hold yet tells nothing of how it stood.
        is_known(from) && !from.is_empty() && !is_unsafe(from) && is_unsafe(to)
    }
}

fn switches(resource_type: &str) -> impl Iterator<Item = &'static Switch> {
    SWITCHES.iter().filter(move |switch| resource_type.starts_with(switch.types))
}

/// A sentence for each consequence of the switches of this kind that go to their unsafe side.
pub(super) fn weakened(kind: Kind, resource_type: &str, before: &Value, after: &Value) -> Vec<Phrase> {
    if before.is_null() || after.is_null() {
        return Vec::new();
    }
    let mut flips = Vec::new();
    for switch in SWITCHES {
        if let Some((its_kind, consequence)) = switch.finding
            && its_kind == kind
            && resource_type.starts_with(switch.types)
        {
            let setting = Setting { attribute: switch.attribute, when: Value::Null };
            let (from, to) = (setting.value_in(before), setting.value_in(after));
            if switch.weakens(from, to) {
                flips.push((consequence, goes(switch.attribute, from, to)));
            }
        }
    }
    let sentence = |flips: &[(&'static str, Phrase)]| {
        phrase!("{}. {}", Phrase::list(flips.iter().map(|(_, flip)| flip.clone())), flips[0].0)
    };
    flips.chunk_by(|a, b| a.0 == b.0).map(sentence).collect()
}

/// "`x` goes from `true` to `false`".
pub(super) fn goes(attribute: impl std::fmt::Display, from: &Value, to: &Value) -> Phrase {
    match (from, to) {
        (Value::Null, _) => phrase!("{} is set to {}", code(attribute), code(to)),
        (_, Value::Null) => phrase!("{} was {} and is removed", code(attribute), code(from)),
        _ => phrase!("{} goes from {} to {}", code(attribute), code(from), code(to)),
    }
}

pub(super) fn lifts(guard: &Setting, from: &Value, to: &Value) -> bool {
    // Unset means `false`, and an abandoned object is not deleted either.
    let stays = to.is_null() && guard.when == Value::Bool(false) || to.as_str() == Some("ABANDON");
    *from == guard.when && *to != guard.when && is_known(to) && !stays
}

pub(super) fn gives_up_backup(skips: &Setting, from: &Value, to: &Value) -> bool {
    *to == skips.when && *from != skips.when && is_known(from) && !from.is_null()
}

/// Whether the value `to`, which the resource has at this path, protects it less than `from` would.
pub fn is_weaker(resource: &Resource, path: &Path, to: &Value, from: &Value) -> bool {
    let is_here = |attribute: &str| path.names().eq(attribute.split('.'));
    let resource_type = resource.resource_type();
    let skips_backup = &catalogue::facts(resource_type).skips_backup;
    guards(resource_type).iter().any(|guard| is_here(guard.attribute) && lifts(guard, from, to))
        || skips_backup.iter().any(|skips| is_here(skips.attribute) && gives_up_backup(skips, from, to))
        || switches(resource_type).any(|switch| is_here(switch.attribute) && switch.weakens(from, to))
        || retention_reduced::periods(resource_type).any(|period| {
            is_here(period.attribute) && period.applies(&resource.after, path) && period.shortens(from, to)
        })
}
