//! The change grants sweeping rights, grants them to anyone, or lifts what kept data private.

use foldhash::HashSet;

use super::safeguards::weakened;
use super::{Found, Kind, Scope, iam_policy, one_or_many, strings, values_at};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Resource, Value};
use crate::review::diff::document::json_in;

const POLICY_ATTRIBUTES: [&str; 7] = [
    "policy",
    "assume_role_policy",
    "inline_policy",
    "access_policies",
    "access_policy",
    "policy_document",
    "resource_policy",
];

const AWS_ADMIN: [&str; 3] = ["AdministratorAccess", "PowerUserAccess", "IAMFullAccess"];
const GOOGLE_ADMIN: [&str; 6] = [
    "roles/owner",
    "roles/editor",
    "roles/iam.securityAdmin",
    "roles/resourcemanager.folderAdmin",
    "roles/resourcemanager.organizationAdmin",
    "roles/resourcemanager.projectIamAdmin",
];
const AZURE_ADMIN: [&str; 4] =
    ["Owner", "Contributor", "User Access Administrator", "Role Based Access Control Administrator"];

/// A role that is sweeping, or that goes to anyone.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Grant {
    role: String,
    /// Null where the object itself holds the role.
    holder: Value,
    on: Value,
}

pub(super) fn find(scope: &Scope) -> Found {
    // Grants move between resources, as when a binding becomes members.
    let held: HashSet<_> = scope.changed.iter().flat_map(|old| grants(old.resource_type(), &old.before)).collect();
    let deleted =
        scope.changed.iter().filter(|old| old.action == Action::Delete && old.resource_type() == "aws_s3_bucket");
    let deleted_buckets: HashSet<_> = deleted.map(|bucket| bucket.before.get("bucket")).collect();
    scope.each(|resource| {
        let (resource_type, before, after) = (resource.resource_type(), scope.before(resource), &*resource.after);
        let mut sentences = policies(resource_type, before, after);
        let mut granted = grants(resource_type, after);
        granted.retain(|grant| !held.contains(grant));
        if granted.iter().any(Grant::is_uncertain) {
            // What is unknown because something is replaced will most likely be what it was.
            let own = grants(resource_type, before);
            let roles: HashSet<_> =
                own.iter().flat_map(|old| [(&old.role, &old.holder), (&old.role, &Value::Unknown)]).collect();
            granted.retain(|grant| !grant.is_uncertain() || !roles.contains(&(&grant.role, &grant.holder)));
        }
        sentences.extend(granted.iter().map(Grant::describe));
        sentences.extend(weakened(Kind::AccessWidened, resource_type, before, after));
        if unblocks(resource)
            && !scope.renamed.contains(&resource.address)
            && !deleted_buckets.contains(before.get("bucket"))
        {
            sentences.push(phrase!("The block on public access is removed. Data can then be made public."));
        }
        sentences
    })
}

fn unblocks(resource: &Resource) -> bool {
    resource.action == Action::Delete
        && resource.deposed.is_none()
        && resource.resource_type().ends_with("_public_access_block")
        && *resource.before.get("block_public_policy") == Value::Bool(true)
}

fn policies(resource_type: &str, before: &Value, after: &Value) -> Vec<Phrase> {
    // An endpoint's policy grants nothing: it only limits what passes.
    if !resource_type.starts_with("aws_") || resource_type.starts_with("aws_vpc_endpoint") || after.is_null() {
        return Vec::new();
    }
    let changed = POLICY_ATTRIBUTES.iter().filter(|attribute| before.get(attribute) != after.get(attribute));
    let widened = changed.filter_map(|attribute| {
        let (old, new) = (documents(before.get(attribute))?, documents(after.get(attribute))?);
        (!new.is_empty()).then(|| iam_policy::widened(&old, &new, after))
    });
    widened.flatten().collect()
}

/// None if one cannot be read: then nothing is proven.
fn documents(attribute: &Value) -> Option<Vec<Value>> {
    let texts =
        one_or_many(attribute).iter().map(|item| if let Value::Map(block) = item { block.get("policy") } else { item });
    texts.filter(|text| !text.is_empty()).map(json_in).collect()
}

impl Grant {
    fn is_uncertain(&self) -> bool {
        self.holder == Value::Unknown || self.on == Value::Unknown
    }

    fn describe(&self) -> Phrase {
        let holder = match self.holder.as_str() {
            Some(ANYONE) => phrase!(" to anyone"),
            Some(public) if is_public(public) => phrase!(" to anyone ({})", code(public)),
            Some(holder) => phrase!(" to {}", code(holder)),
            None => Phrase::default(),
        };
        let on = self.on.as_str().map(|on| phrase!(" on {}", code(on))).unwrap_or_default();
        phrase!("It grants {}{}{}.", code(&self.role), holder, on)
    }
}

const ANYONE: &str = "*";

fn is_public(member: &str) -> bool {
    matches!(member, "allUsers" | "allAuthenticatedUsers")
}

fn grants(resource_type: &str, object: &Value) -> Vec<Grant> {
    let first = |attributes: &[&str]| {
        attributes.iter().map(|name| object.get(name)).find(|value| !value.is_empty()).cloned().unwrap_or_default()
    };
    let grant =
        |role: &str, holders: &[&str], on: &[&str]| Grant { role: role.into(), holder: first(holders), on: first(on) };
    let to_anyone = |attribute: &str, public: &[&str], on: &[&str]| {
        let setting = object.get(attribute).as_str().filter(|setting| public.contains(setting));
        let role = setting.map(|setting| format!("{attribute} = {setting}"));
        Vec::from_iter(role.map(|role| Grant { role, holder: Value::String(ANYONE.into()), on: first(on) }))
    };
    match resource_type {
        "aws_s3_bucket" | "aws_s3_bucket_acl" => {
            to_anyone("acl", &["public-read", "public-read-write", "authenticated-read"], &["bucket"])
        }
        "aws_lambda_function_url" => to_anyone("authorization_type", &["NONE"], &["function_name"]),
        "azurerm_storage_container" => to_anyone("container_access_type", &["blob", "container"], &["name"]),
        "azurerm_role_assignment" => strings(object.get("role_definition_name"))
            .filter(|role| AZURE_ADMIN.contains(role))
            .map(|role| grant(role, &["principal_id"], &["scope"]))
            .collect(),
        "azurerm_role_definition" => values_at(object, "permissions.actions")
            .into_iter()
            .flat_map(strings)
            .filter(|action| *action == "*")
            .map(|action| grant(action, &["name"], &["scope"]))
            .collect(),
        "kubernetes_cluster_role_binding" | "kubernetes_cluster_role_binding_v1" => {
            let is_admin = values_at(object, "role_ref.name").iter().any(|role| role.as_str() == Some("cluster-admin"));
            let subjects = values_at(object, "subject.name").into_iter().filter(|_| is_admin);
            subjects
                .map(|holder| Grant { role: "cluster-admin".into(), holder: holder.clone(), on: Value::Null })
                .collect()
        }
        _ if resource_type.starts_with("aws_iam_") || resource_type.starts_with("aws_ssoadmin_") => {
            let arns = ["policy_arn", "policy_arns", "managed_policy_arn", "managed_policy_arns"];
            let names =
                arns.iter().flat_map(|name| strings(object.get(name))).filter_map(|arn| arn.split_once(":aws:policy/"));
            let holders = ["role", "user", "group", "role_name", "permission_set_arn", "name"];
            names.filter(|(_, name)| AWS_ADMIN.contains(name)).map(|(_, name)| grant(name, &holders, &[])).collect()
        }
        _ if resource_type.starts_with("google_")
            && (resource_type.contains("_iam_") || resource_type.ends_with("_access_control")) =>
        {
            google(object, &first(&["bucket", "dataset_id", "name", "service", "folder", "org_id", "project"]))
        }
        _ => Vec::new(),
    }
}

fn google(object: &Value, on: &Value) -> Vec<Grant> {
    let policy = json_in(object.get("policy_data"));
    let bindings = policy.as_ref().map_or(std::slice::from_ref(object), |policy| policy.get("bindings").items());
    let mut grants = Vec::new();
    for (role, binding) in bindings.iter().filter_map(|binding| Some((binding.get("role").as_str()?, binding))) {
        let holders = ["member", "members", "entity"].into_iter().flat_map(|name| one_or_many(binding.get(name)));
        let notable = holders.filter(|holder| {
            !holder.is_null() && (GOOGLE_ADMIN.contains(&role) || holder.as_str().is_some_and(is_public))
        });
        grants.extend(notable.map(|holder| Grant { role: role.into(), holder: holder.clone(), on: on.clone() }));
    }
    grants
}
