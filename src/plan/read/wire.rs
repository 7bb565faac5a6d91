//! Plan JSON as it is written. Values stay borrowed text, and sections that no review reads are skipped.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::plan::{Named, Step, Text, or_empty};

pub type Raw<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Document<'a> {
    pub format_version: Option<Text>,
    /// HCP Terraform's redacted format has this instead.
    pub plan_format_version: Option<Text>,
    pub terraform_version: Option<Text>,
    pub scrubbed_by_plangate: bool,
    #[serde(borrow, deserialize_with = "or_empty")]
    pub variables: Named<Option<Held<'a>>>,
    pub planned_values: Option<PlannedValues>,
    #[serde(deserialize_with = "or_empty")]
    pub resource_drift: Vec<ResourceChange<'a>>,
    pub resource_changes: Option<Vec<ResourceChange<'a>>>,
    #[serde(deserialize_with = "or_empty")]
    pub deferred_changes: Vec<Deferred<'a>>,
    #[serde(deserialize_with = "or_empty")]
    pub output_changes: Named<Change<'a>>,
    #[serde(deserialize_with = "or_empty")]
    pub action_invocations: Vec<Invocation>,
    #[serde(deserialize_with = "or_empty")]
    pub prior_state: State<'a>,
    pub configuration: Option<Configuration<'a>>,
    #[serde(deserialize_with = "or_empty")]
    pub relevant_attributes: Vec<Relevant>,
    #[serde(deserialize_with = "or_empty")]
    pub checks: Vec<Check>,
    pub complete: Option<bool>,
    pub errored: Option<bool>,
}

impl Document<'_> {
    pub fn is_plan(&self) -> bool {
        self.resource_changes.is_some() || self.planned_values.is_some() || self.plan_format_version.is_some()
    }
}

pub fn is_newer(format_version: &str) -> bool {
    format_version.split('.').next().and_then(|major| major.parse::<u64>().ok()).is_some_and(|major| major > 1)
}

/// A variable, or an output in the state.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Held<'a> {
    #[serde(borrow, alias = "default")]
    pub value: Raw<'a>,
    #[serde(deserialize_with = "or_empty")]
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PlannedValues {
    #[serde(deserialize_with = "or_empty")]
    pub outputs: Named<Sensitivity>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sensitivity {
    #[serde(deserialize_with = "or_empty")]
    pub sensitive: bool,
}

#[derive(Deserialize)]
pub struct ResourceChange<'a> {
    pub address: Text,
    pub previous_address: Option<Text>,
    pub mode: Option<Text>,
    #[serde(rename = "type")]
    pub resource_type: Option<Text>,
    pub deposed: Option<Text>,
    #[serde(borrow)]
    pub change: Change<'a>,
    pub action_reason: Option<Text>,
}

#[derive(Deserialize)]
pub struct Change<'a> {
    pub actions: Box<[Text]>,
    #[serde(borrow)]
    pub before: Raw<'a>,
    pub after: Raw<'a>,
    pub after_unknown: Raw<'a>,
    pub before_sensitive: Raw<'a>,
    pub after_sensitive: Raw<'a>,
    pub replace_paths: Option<Vec<Vec<Step>>>,
    pub importing: Option<Importing<'a>>,
}

#[derive(Deserialize)]
pub struct Importing<'a> {
    #[serde(borrow)]
    pub id: Raw<'a>,
}

#[derive(Deserialize)]
pub struct Deferred<'a> {
    #[serde(borrow)]
    pub resource_change: ResourceChange<'a>,
}

#[derive(Deserialize)]
pub struct Invocation {
    pub address: Text,
}

#[derive(Deserialize)]
pub struct Relevant {
    pub resource: Text,
    pub attribute: Option<Vec<Step>>,
}

#[derive(Deserialize)]
pub struct Check {
    pub address: CheckAddress,
    pub status: Option<Text>,
    pub instances: Option<Vec<Check>>,
    pub problems: Option<Vec<Problem>>,
}

#[derive(Deserialize)]
pub struct CheckAddress {
    #[serde(default)]
    pub to_display: Text,
}

#[derive(Deserialize)]
pub struct Problem {
    #[serde(default)]
    pub message: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State<'a> {
    #[serde(borrow, deserialize_with = "or_empty")]
    pub values: StateValues<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateValues<'a> {
    #[serde(borrow, deserialize_with = "or_empty")]
    pub outputs: Named<Held<'a>>,
    #[serde(deserialize_with = "or_empty")]
    pub root_module: StateModule<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateModule<'a> {
    #[serde(borrow, deserialize_with = "or_empty")]
    pub resources: Box<[StateResource<'a>]>,
    #[serde(deserialize_with = "or_empty")]
    pub child_modules: Box<[StateModule<'a>]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateResource<'a> {
    pub address: Text,
    pub deposed_key: Option<Text>,
    #[serde(borrow)]
    pub values: Raw<'a>,
    pub sensitive_values: Raw<'a>,
    pub depends_on: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration<'a> {
    #[serde(borrow, deserialize_with = "or_empty")]
    pub provider_config: Named<Block<'a>>,
    #[serde(deserialize_with = "or_empty")]
    pub root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module<'a> {
    #[serde(borrow, deserialize_with = "or_empty")]
    pub resources: Box<[Block<'a>]>,
    #[serde(deserialize_with = "or_empty")]
    pub module_calls: Named<Block<'a>>,
    #[serde(deserialize_with = "or_empty")]
    pub outputs: Named<ConfigOutput>,
    #[serde(deserialize_with = "or_empty")]
    pub variables: Named<Held<'a>>,
}

/// A resource, provider, provisioner or module call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    pub address: Text,
    #[serde(rename = "type")]
    pub block_type: Text,
    pub source: Text,
    #[serde(borrow)]
    pub expressions: Raw<'a>,
    pub count_expression: Option<References>,
    pub for_each_expression: Option<References>,
    #[serde(deserialize_with = "or_empty")]
    pub depends_on: Vec<Text>,
    #[serde(deserialize_with = "or_empty")]
    pub provisioners: Vec<Block<'a>>,
    pub module: Option<Box<Module<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigOutput {
    #[serde(deserialize_with = "or_empty")]
    pub expression: References,
    #[serde(deserialize_with = "or_empty")]
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct References {
    #[serde(deserialize_with = "or_empty")]
    pub references: Vec<Text>,
}

/// By hand, since `untagged` would buffer. A step of another type, as into a set, becomes an empty name.
impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        Ok(json.parse().map_or_else(|_| Self::Name(serde_json::from_str(json).unwrap_or_default()), Self::Index))
    }
}
