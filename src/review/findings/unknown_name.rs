//! An object that has a name gets one that is not known until apply.

use super::{Found, Scope};
use crate::phrase;
use crate::phrase::code;
use crate::plan::{Action, Path, Value};
use crate::policy::catalogue::is_routine;

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        let attribute = naming_attribute(resource.resource_type());
        if *resource.after.get(attribute) != Value::Unknown || is_routine(resource.resource_type()) {
            return None;
        }
        let name = resource.before.get(attribute).as_str().filter(|name| !name.is_empty())?;
        let path = Path::of(attribute);
        // A name that the provider makes up is unknown in every replacement.
        let block = scope.block_of(resource);
        let is_set = block.is_some_and(|block| block.arguments.iter().any(|argument| argument.path == path));
        let consequence = match resource.action {
            _ if resource.forced_by.contains(&path) => "The object is replaced even if the name turns out the same.",
            Action::Update | Action::Replace(_) if is_set => "Whatever uses the present name may break.",
            _ => return None,
        };
        Some(phrase!("Its {}, now {}, is not known until apply. {}", code(attribute), code(name), consequence))
    })
}

/// On other types, `bucket` or `dataset_id` names the parent, and not the object itself.
fn naming_attribute(resource_type: &str) -> &'static str {
    match resource_type {
        "aws_s3_bucket" | "aws_s3_directory_bucket" => "bucket",
        "aws_db_instance" | "aws_rds_cluster_instance" => "identifier",
        "aws_rds_cluster" | "aws_docdb_cluster" | "aws_neptune_cluster" | "aws_redshift_cluster" => {
            "cluster_identifier"
        }
        "aws_elasticache_cluster" => "cluster_id",
        "aws_elasticache_replication_group" => "replication_group_id",
        "aws_lambda_function" => "function_name",
        "aws_msk_cluster" => "cluster_name",
        "aws_opensearch_domain" | "aws_elasticsearch_domain" => "domain_name",
        "google_artifact_registry_repository" => "repository_id",
        "google_bigquery_dataset" => "dataset_id",
        "google_bigquery_table" => "table_id",
        "google_project" => "project_id",
        "google_secret_manager_secret" => "secret_id",
        "google_service_account" => "account_id",
        "local_file" | "local_sensitive_file" => "filename",
        _ => "name",
    }
}
