//! Codes name what is being accepted. They stand in users' comments, so what goes into one must never change.

use std::fmt::{self, Display, Write};
use std::str::FromStr;

use data_encoding::BASE32_NOPAD;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::HoldKind;
use crate::plan::{Resource, Value};

/// What decides whether the old object leaves a backup. The deletion goes by the values from before the change.
const BACKUP_SETTINGS: [&str; 5] = [
    "final_snapshot_identifier",
    "final_snapshot_name",
    "final_backup_tags",
    "delete_automated_backups",
    "deletion_window_in_days",
];

/// Whether the new object starts from a backup, and whether the old one is kept or backed up.
const RESTORE_SETTINGS: [&str; 30] = [
    "archive_on_destroy",
    "backup_id",
    "clone",
    "create_mode",
    "create_snapshot_before_destroy",
    "creation_source_database_id",
    "deletion_policy",
    "final_snapshot",
    "permanently_delete_on_destroy",
    "permanently_remove_on_delete",
    "recovery_window_in_days",
    "restore_backup_context",
    "restore_backup_source",
    "restore_date_time",
    "restore_point_in_time",
    "restore_source_name",
    "restore_source_table_arn",
    "restore_to_point_in_time",
    "retain_backups_enabled",
    "s3_import",
    "skip_destroy",
    "skip_final_backup",
    "skip_final_snapshot",
    "snapshot",
    "snapshot_arns",
    "snapshot_id",
    "snapshot_identifier",
    "snapshot_name",
    "source_resource_id",
    "source_server_id",
];

/// 16 base32 characters of a SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Code([u8; 10]);

impl Code {
    pub(super) fn of(kind: HoldKind, plan: &str, parts: impl IntoIterator<Item = impl Display>) -> Self {
        let kind = match kind {
            HoldKind::Destruction => "destruction",
            HoldKind::MissingPlan => "missing_plan",
            HoldKind::StalePlan => "stale_plan",
            HoldKind::UnreadablePlan => "unreadable_plan",
            HoldKind::PartialPlan => "partial_plan",
            HoldKind::UnknownAction => "unknown_action",
            HoldKind::Policy => "policy",
        };
        Self::hash(kind, plan, parts)
    }

    pub(super) fn of_set(plan: &str, codes: impl Iterator<Item = Code>) -> Self {
        Self::hash("set", plan, codes)
    }

    /// Values count as they are shown, so two rotations of one secret share a code.
    pub(super) fn of_destruction(plan: &str, resource: &Resource) -> Self {
        let (before, after) = (&*resource.before, &*resource.after);
        let mut parts = vec![
            resource.address.to_string(),
            resource.deposed.as_deref().unwrap_or_default().to_owned(),
            resource.action.steps().join(","),
            resource.reason.as_ref().map_or("", |reason| reason.name()).to_owned(),
            before.get("id").to_string(),
        ];
        let forcing = resource.forced_by.iter().sorted().dedup();
        parts.extend(forcing.map(|path| format!("{path}: {} -> {}", before.at(path), after.at(path))));
        let mut add = |side: &str, name: &str, value: &Value| {
            parts.extend((!value.is_empty()).then(|| format!("{side} {name}: {value}")));
        };
        BACKUP_SETTINGS.iter().for_each(|name| add("before", name, before.get(name)));
        for (side, object) in [("before", before), ("after", after)] {
            RESTORE_SETTINGS.iter().for_each(|name| add(side, name, object.get(name)));
            let settings = object.get("settings").items().first().unwrap_or(&Value::Null);
            add(side, "final_backup_config", settings.get("final_backup_config"));
        }
        Self::of(HoldKind::Destruction, plan, parts)
    }

    fn hash(kind: &str, plan: &str, parts: impl IntoIterator<Item = impl Display>) -> Self {
        let (mut hasher, mut text) = (Sha256::new(), String::new());
        let mut add = |part: &dyn Display| {
            text.clear();
            write!(text, "{part}").expect("writing to a string cannot fail");
            hasher.update((text.len() as u64).to_be_bytes());
            hasher.update(&text);
        };
        add(&kind);
        add(&plan);
        parts.into_iter().for_each(|part| add(&part));
        let digest = hasher.finalize();
        Self(std::array::from_fn(|index| digest[index]))
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE32_NOPAD.encode(&self.0).to_ascii_lowercase())
    }
}

impl FromStr for Code {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = BASE32_NOPAD.decode(text.to_ascii_uppercase().as_bytes()).ok();
        bytes.and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or("a code is 16 characters from a-z and 2-7")
    }
}
