//! A [`Plan`] as plan JSON again: only what a review reads, with placeholders for secrets.
//!
//! Reading the result gives the same plan, and so the same review, verdict and codes.

use std::collections::BTreeMap;
use std::io;

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::json;
use serde_json::value::RawValue;

use super::{Action, Argument, Completeness, Expression, Module, Plan, Resource, Secret, Step, Text, Value};

type Json = serde_json::Value;

/// `(sensitive:7)`, followed by the outline if there is one. The number only tells which secrets are equal.
const PLACEHOLDER_START: &str = "(sensitive:";

pub(super) fn is_placeholder(text: &str) -> bool {
    text.starts_with(PLACEHOLDER_START)
}

pub(super) fn restore(leaf: &mut Value) {
    let placeholder = leaf.as_str().and_then(|text| text.strip_prefix(PLACEHOLDER_START)?.split_once(')'));
    if let Some((Ok(id), outline)) = placeholder.map(|(id, outline)| (id.parse(), outline)) {
        *leaf = Value::Secret(Secret { id, outline: (!outline.is_empty()).then(|| outline.into()) });
    }
}

/// Writes one line.
pub fn scrub(plan: &Plan, out: &mut impl io::Write) -> io::Result<()> {
    let checks = plan.failed_checks.iter().map(|check| {
        let address = json!({ "to_display": check.address });
        let problems: Vec<_> = check.messages.iter().map(|message| json!({ "message": message })).collect();
        json!({ "address": address, "status": "fail", "instances": [{ "address": address, "problems": problems }] })
    });
    let state = plan.resources.iter().filter(|resource| !resource.depended_on.is_empty()).map(|resource| {
        json!({ "address": resource.address.as_str(), "deposed_key": resource.deposed, "depends_on": resource.depended_on })
    });
    let document = Document {
        format_version: "1.2",
        terraform_version: plan.tool_version.as_deref(),
        scrubbed_by_plangate: true,
        variables: plan.variables.iter().map(|(name, value)| (name, Variable { value: Known(value) })).collect(),
        planned_values: json!({}),
        resource_drift: plan.drift.iter().map(resource_change).collect(),
        resource_changes: plan.resources.iter().map(resource_change).collect(),
        deferred_changes: plan.deferred.iter().map(|it| Deferred { resource_change: resource_change(it) }).collect(),
        output_changes: (plan.outputs.iter())
            .map(|output| (output.name.as_str(), change(&output.action, &output.before, &output.after)))
            .collect(),
        action_invocations: plan.invocations.iter().map(|address| json!({ "address": address })).collect(),
        prior_state: json!({ "values": { "root_module": { "resources": state.collect::<Json>() } } }),
        configuration: plan.configuration.as_ref().map(|root| Configuration { root_module: Configured(root) }),
        relevant_attributes: (plan.relevant.iter())
            .map(|(address, path)| json!({ "resource": address.as_str(), "attribute": path.0 }))
            .collect(),
        checks: checks.collect(),
        complete: plan.completeness == Completeness::Complete,
        errored: plan.completeness == Completeness::Errored,
    };
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    terraform_version: Option<&'a str>,
    scrubbed_by_plangate: bool,
    variables: BTreeMap<&'a str, Variable<'a>>,
    planned_values: Json,
    resource_drift: Vec<ResourceChange<'a>>,
    resource_changes: Vec<ResourceChange<'a>>,
    deferred_changes: Vec<Deferred<'a>>,
    output_changes: BTreeMap<&'a str, Change<'a>>,
    action_invocations: Json,
    prior_state: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    configuration: Option<Configuration<'a>>,
    relevant_attributes: Json,
    checks: Json,
    complete: bool,
    errored: bool,
}

#[derive(Serialize)]
struct Variable<'a> {
    value: Known<'a>,
}

#[derive(Serialize)]
struct Deferred<'a> {
    resource_change: ResourceChange<'a>,
}

#[derive(Serialize)]
struct ResourceChange<'a> {
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_address: Option<&'a str>,
    mode: &'a str,
    r#type: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<&'a str>,
    change: Change<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_reason: Option<&'a str>,
}

#[derive(Serialize)]
struct Change<'a> {
    actions: Vec<&'a str>,
    before: Known<'a>,
    after: Known<'a>,
    after_unknown: Unknowns<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replace_paths: Vec<&'a [Step]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Importing<'a>>,
}

#[derive(Serialize)]
struct Importing<'a> {
    id: Known<'a>,
}

fn change<'a>(action: &'a Action, before: &'a Value, after: &'a Value) -> Change<'a> {
    Change {
        actions: action.steps(),
        before: Known(before),
        after: Known(after),
        after_unknown: Unknowns(after),
        replace_paths: Vec::new(),
        importing: None,
    }
}

fn resource_change(resource: &Resource) -> ResourceChange<'_> {
    ResourceChange {
        address: resource.address.as_str(),
        previous_address: resource.moved_from.as_ref().map(|address| address.as_str()),
        mode: if resource.action.destroys() || resource.address.is_managed() { "managed" } else { "data" },
        r#type: resource.resource_type(),
        name: resource.address.name(),
        deposed: resource.deposed.as_deref(),
        change: Change {
            replace_paths: resource.forced_by.iter().map(|path| path.0.as_slice()).collect(),
            importing: resource.import.as_ref().map(|import| Importing { id: Known(&import.id) }),
            ..change(&resource.action, &resource.before, &resource.after)
        },
        action_reason: resource.reason.as_ref().map(|reason| reason.name()),
    }
}

/// A value, with null for what is unknown.
struct Known<'a>(&'a Value);

impl Serialize for Known<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null | Value::Unknown => serializer.serialize_unit(),
            Value::Bool(flag) => flag.serialize(serializer),
            Value::Number(digits) => {
                serde_json::from_str::<&RawValue>(digits).map_err(Error::custom)?.serialize(serializer)
            }
            Value::String(text) => text.serialize(serializer),
            Value::List(items) => serializer.collect_seq(items.iter().map(Known)),
            Value::Map(map) => serializer.collect_map(map.iter().map(|(name, value)| (name, Known(value)))),
            Value::Secret(secret) => {
                let outline = secret.outline().unwrap_or_default();
                serializer.collect_str(&format_args!("{PLACEHOLDER_START}{}){outline}", secret.id))
            }
        }
    }
}

/// The `after_unknown` mask of a value.
struct Unknowns<'a>(&'a Value);

impl Serialize for Unknowns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::List(items) => serializer.collect_seq(items.iter().map(Unknowns)),
            Value::Map(map) => {
                let unknown = map.iter().filter(|(_, value)| value.has_unknown());
                serializer.collect_map(unknown.map(|(name, value)| (name, Unknowns(value))))
            }
            leaf => serializer.serialize_bool(*leaf == Value::Unknown),
        }
    }
}

#[derive(Serialize)]
struct Configuration<'a> {
    root_module: Configured<'a>,
}

/// Written one module at a time, so that no tree of the whole configuration is built.
struct Configured<'a>(&'a Module);

impl Serialize for Configured<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Written<'a> {
            resources: Vec<Block<'a>>,
            module_calls: BTreeMap<&'a str, Block<'a>>,
            outputs: BTreeMap<&'a str, Json>,
        }
        let Module { resources, calls, outputs } = self.0;
        let resources = resources.iter().map(|(address, block)| Block {
            address: Some(address),
            expressions: nested(&block.arguments, 0),
            count_expression: block.count.as_ref().map(references),
            for_each_expression: block.for_each.as_ref().map(references),
            depends_on: &block.depends_on,
            provisioners: block.provisioners.iter().map(|kind| json!({ "type": kind })).collect(),
            ..Block::default()
        });
        let calls = calls.iter().map(|(name, call)| {
            let block = Block {
                source: call.local_source.as_deref(),
                expressions: call.inputs.iter().map(|(name, input)| (name.as_str(), references(input))).collect(),
                count_expression: call.count.as_ref().map(references),
                for_each_expression: call.for_each.as_ref().map(references),
                depends_on: &call.depends_on,
                module: Some(Configured(&call.module)),
                ..Block::default()
            };
            (name.as_str(), block)
        });
        let outputs = outputs.iter().map(|(name, output)| (name.as_str(), json!({ "expression": references(output) })));
        Written { resources: resources.collect(), module_calls: calls.collect(), outputs: outputs.collect() }
            .serialize(serializer)
    }
}

#[derive(Default, Serialize)]
struct Block<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    expressions: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    count_expression: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    for_each_expression: Option<Json>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    depends_on: &'a [Text],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    provisioners: Vec<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<Configured<'a>>,
}

fn references(expression: &Expression) -> Json {
    if expression.references.is_empty() { json!({}) } else { json!({ "references": expression.references }) }
}

/// Folds arguments whose paths agree up to `depth` back into nested blocks.
fn nested(arguments: &[Argument], depth: usize) -> Json {
    let groups = arguments.chunk_by(|a, b| a.path.0.get(depth) == b.path.0.get(depth));
    let (mut members, mut items) = (serde_json::Map::new(), Vec::new());
    for group in groups {
        match group[0].path.0.get(depth) {
            None => return references(&group[0].expression),
            Some(Step::Name(name)) => drop(members.insert(name.to_string(), nested(group, depth + 1))),
            Some(Step::Index(index)) => {
                items.resize(*index, json!([]));
                items.push(nested(group, depth + 1));
            }
        }
    }
    if items.is_empty() { members.into() } else { items.into() }
}
