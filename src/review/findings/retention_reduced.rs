//! Backups, logs or data are kept for less time than before.

use super::safeguards::{goes, weakened};
use super::{Found, Kind, Scope};
use crate::phrase;
use crate::plan::{Action, Path, Step, Value};
use crate::review::diff::elements::{Pair, pair};

pub(super) struct Period {
    /// How the names of its resource types begin.
    types: &'static str,
    pub(super) attribute: &'static str,
    unset: Unset,
}

/// What zero, or no value, keeps.
#[derive(Clone, Copy, PartialEq)]
enum Unset {
    Nothing,
    Everything,
    /// The provider's default, which the plan does not show.
    Default,
}

const fn period(types: &'static str, attribute: &'static str, unset: Unset) -> Period {
    Period { types, attribute, unset }
}

const PERIODS: &[Period] = &[
    period("aws_", "backup_retention_period", Unset::Default),
    period("aws_", "snapshot_retention_limit", Unset::Nothing),
    period("aws_", "automated_snapshot_retention_period", Unset::Default),
    period("aws_", "automatic_backup_retention_days", Unset::Default),
    period("aws_", "retention_period", Unset::Default),
    period("aws_cloudwatch_log_group", "retention_in_days", Unset::Everything),
    period("aws_sqs_queue", "message_retention_seconds", Unset::Default),
    period("aws_kms_", "deletion_window_in_days", Unset::Default),
    period("aws_backup_plan", "rule.lifecycle.delete_after", Unset::Everything),
    period("aws_dynamodb_table", "point_in_time_recovery.recovery_period_in_days", Unset::Default),
    period("aws_s3_bucket_lifecycle_configuration", "rule.expiration.days", Unset::Everything),
    period(
        "aws_s3_bucket_lifecycle_configuration",
        "rule.noncurrent_version_expiration.noncurrent_days",
        Unset::Everything,
    ),
    period("google_storage_bucket", "lifecycle_rule.condition.age", Unset::Everything),
    period("google_storage_bucket", "retention_policy.retention_period", Unset::Nothing),
    period("google_storage_bucket", "soft_delete_policy.retention_duration_seconds", Unset::Default),
    period("google_sql_", "settings.backup_configuration.backup_retention_settings.retained_backups", Unset::Default),
    period("google_sql_", "settings.backup_configuration.transaction_log_retention_days", Unset::Default),
    period("google_logging_", "retention_days", Unset::Default),
    period("google_pubsub_", "message_retention_duration", Unset::Default),
    period("google_bigquery_dataset", "default_table_expiration_ms", Unset::Everything),
    period("google_bigquery_dataset", "default_partition_expiration_ms", Unset::Everything),
    period("google_bigquery_table", "time_partitioning.expiration_ms", Unset::Everything),
    period(
        "google_compute_resource_policy",
        "snapshot_schedule_policy.retention_policy.max_retention_days",
        Unset::Everything,
    ),
    period("azurerm_", "backup_retention_days", Unset::Default),
    period("azurerm_", "soft_delete_retention_days", Unset::Default),
    period("azurerm_log_analytics_", "retention_in_days", Unset::Default),
    period("azurerm_application_insights", "retention_in_days", Unset::Default),
    period("azurerm_eventhub", "message_retention", Unset::Default),
    period("azurerm_mssql_database", "short_term_retention_policy.retention_days", Unset::Default),
    period("azurerm_backup_policy_", "retention_daily.count", Unset::Default),
    period("azurerm_storage_account", "blob_properties.delete_retention_policy.days", Unset::Nothing),
    period("azurerm_storage_account", "blob_properties.container_delete_retention_policy.days", Unset::Nothing),
    period(
        "azurerm_storage_management_policy",
        "rule.actions.base_blob.delete_after_days_since_modification_greater_than",
        Unset::Everything,
    ),
];

pub(super) fn periods(resource_type: &str) -> impl Iterator<Item = &'static Period> {
    PERIODS.iter().filter(move |period| resource_type.starts_with(period.types))
}

impl Period {
    pub(super) fn shortens(&self, from: &Value, to: &Value) -> bool {
        self.length(from).zip(self.length(to)).is_some_and(|(from, to)| to < from)
    }

    /// A lifecycle rule that is switched off, or that only changes the storage class, deletes nothing.
    pub(super) fn applies(&self, object: &Value, path: &Path) -> bool {
        let rule = object.at(&Path(path.0.iter().take(2).cloned().collect()));
        let action = rule.get("action").items().first().and_then(|action| action.get("type").as_str());
        action.is_none_or(|action| action == "Delete")
            && rule.get("status").as_str() != Some("Disabled")
            && *rule.get("enabled") != Value::Bool(false)
    }

    fn length(&self, value: &Value) -> Option<f64> {
        let length = match value {
            Value::Number(text) | Value::String(text) => text.trim_end_matches('s').parse().ok()?,
            Value::Null if self.unset != Unset::Default => 0.0,
            _ => return None,
        };
        Some(if length < 0.0 || length == 0.0 && self.unset == Unset::Everything { f64::INFINITY } else { length })
    }
}

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        let (before, after) = (scope.before(resource), &*resource.after);
        let mut sentences = weakened(Kind::RetentionReduced, resource.resource_type(), before, after);
        if before.is_null() || after.is_null() {
            return sentences;
        }
        for period in periods(resource.resource_type()) {
            follow(before, after, period.attribute, &mut Path::default(), &mut |path, from, to| {
                // A new object lacks what its provider has yet to fill in.
                let is_told = !to.is_null() || resource.action == Action::Update;
                if is_told && period.shortens(from, to) && period.applies(after, path) {
                    let consequence = match period.length(from) {
                        Some(f64::INFINITY) => "What was kept for ever now expires.",
                        _ if period.length(to) == Some(0.0) => "Nothing is kept any more.",
                        _ => "Less is kept than before.",
                    };
                    sentences.push(phrase!("{}. {}", goes(path, from, to), consequence));
                }
            });
        }
        sentences
    })
}

/// Visits the values at a dotted path that differ, in blocks that are the same block before and after.
fn follow(before: &Value, after: &Value, rest: &str, path: &mut Path, visit: &mut impl FnMut(&Path, &Value, &Value)) {
    if before == after {
        return;
    }
    if rest.is_empty() {
        return visit(path, before, after);
    }
    let mut down = |step, before: &Value, after: &Value, rest| {
        path.0.push(step);
        follow(before, after, rest, path, visit);
        path.0.pop();
    };
    if let (Value::List(_), Value::List(_) | Value::Null) | (Value::Null, Value::List(_)) = (before, after) {
        let (old, new) = (before.items(), after.items());
        let pairs = pair(old, new).pairs;
        // With blocks both removed and added, one may stand in for the other.
        let is_rewritten = pairs.iter().any(|pair| matches!(pair, Pair::Removed(_)))
            && pairs.iter().any(|pair| matches!(pair, Pair::Added(_)));
        for pair in pairs {
            match pair {
                Pair::Both(from, to) => down(Step::Index(to), &old[from], &new[to], rest),
                _ if is_rewritten => {}
                Pair::Removed(from) => down(Step::Index(from), &old[from], &Value::Null, rest),
                Pair::Added(to) => down(Step::Index(to), &Value::Null, &new[to], rest),
            }
        }
    } else {
        let (name, rest) = rest.split_once('.').unwrap_or((rest, ""));
        down(Step::Name(name.into()), before.get(name), after.get(name), rest);
    }
}
