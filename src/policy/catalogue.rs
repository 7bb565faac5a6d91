//! What plangate knows of resource types with no configuration.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

use crate::plan::Value;

/// An attribute, and the value at which it takes effect.
#[derive(Debug)]
pub struct Setting {
    /// Dotted, with no index: `settings.deletion_protection_enabled`.
    pub attribute: &'static str,
    pub when: Value,
}

impl Setting {
    /// The attribute's value in `object`, looking into the first of any nested blocks.
    pub fn value_in<'a>(&self, object: &'a Value) -> &'a Value {
        self.attribute.split('.').fold(object, |value, name| value.items().first().unwrap_or(value).get(name))
    }

    pub fn is_on(&self, object: &Value) -> bool {
        *self.value_in(object) == self.when
    }
}

/// What is known of one resource type.
#[derive(Debug, Default)]
pub struct Facts {
    /// What creating it again does not bring back, such as "database and its data". Such a type is protected.
    pub loss: Option<&'static str>,
    guards: Vec<Setting>,
    /// Settings with which a deletion takes no last backup.
    pub skips_backup: Vec<Setting>,
    /// Settings with which a deletion leaves the data in place.
    pub keeps_data: Vec<Setting>,
}

pub fn facts(resource_type: &str) -> &'static Facts {
    static NONE: Facts = Facts { loss: None, guards: Vec::new(), skips_backup: Vec::new(), keeps_data: Vec::new() };
    CATALOGUE.get(resource_type).unwrap_or(&NONE)
}

/// The settings that forbid deletion: the catalogue's, or the usual names for a type that it has none for.
pub fn guards(resource_type: &str) -> &'static [Setting] {
    static USUAL: [Setting; 2] = [
        Setting { attribute: "deletion_protection", when: Value::Bool(true) },
        Setting { attribute: "deletion_protection_enabled", when: Value::Bool(true) },
    ];
    Some(facts(resource_type).guards.as_slice()).filter(|guards| !guards.is_empty()).unwrap_or(&USUAL)
}

/// Types that hold nothing, and are replaced as their normal way of changing.
pub fn is_routine(resource_type: &str) -> bool {
    matches!(
        resource_type,
        "null_resource"
            | "terraform_data"
            | "time_sleep"
            | "aws_api_gateway_deployment"
            | "aws_apigatewayv2_deployment"
            | "aws_appconfig_deployment"
            | "aws_appconfig_hosted_configuration_version"
            | "aws_batch_job_definition"
            | "aws_ecs_task_definition"
            | "aws_lambda_invocation"
            | "aws_lambda_layer_version"
            | "aws_launch_configuration"
            | "google_api_gateway_api_config"
            | "google_compute_instance_template"
            | "google_compute_region_instance_template"
    )
}

static CATALOGUE: LazyLock<HashMap<&'static str, Facts>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'static"))]
    struct File {
        protected: HashMap<&'static str, &'static str>,
        guards: Vec<Row>,
        skips_backup: Vec<Row>,
        keeps_data: Vec<Row>,
    }
    #[derive(Deserialize)]
    struct Row {
        attribute: &'static str,
        when: &'static serde_json::value::RawValue,
        types: Vec<&'static str>,
    }

    let file: File = serde_json::from_str(include_str!("catalogue.json")).expect("the catalogue is compiled in");
    let mut catalogue: HashMap<_, _> =
        file.protected.into_iter().map(|(name, loss)| (name, Facts { loss: Some(loss), ..Facts::default() })).collect();
    let mut add = |rows: Vec<Row>, list: fn(&mut Facts) -> &mut Vec<Setting>| {
        for Row { attribute, when, types } in rows {
            let when = Value::from_json(when.get()).unwrap_or_default();
            for name in types {
                list(catalogue.entry(name).or_default()).push(Setting { attribute, when: when.clone() });
            }
        }
    };
    add(file.guards, |facts| &mut facts.guards);
    add(file.skips_backup, |facts| &mut facts.skips_backup);
    add(file.keeps_data, |facts| &mut facts.keeps_data);
    catalogue
});
