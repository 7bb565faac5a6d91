//! Changes and values in the JSON report. Each diff is made as it is written, and dropped.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::Shown;
use crate::plan::{self, Address, Path, Plan, Secret, Value};
use crate::review::diff::{self, Diff, Edit, Line};

/// A value from the plan, with exact numbers. `"(sensitive)"` stands for a secret, and `"(known after apply)"` for
/// what the plan does not know.
#[derive(JsonSchema)]
pub struct Masked<'a>(#[schemars(with = "serde_json::Value")] pub &'a Value);

impl Serialize for Masked<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => serializer.serialize_none(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Number(digits) => {
                serde_json::from_str::<&RawValue>(digits).map_err(S::Error::custom)?.serialize(serializer)
            }
            Value::String(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items.iter().map(Masked)),
            Value::Map(map) => serializer.collect_map(map.iter().map(|(name, value)| (name, Masked(value)))),
            Value::Secret(secret) => serializer.serialize_str(secret.outline().unwrap_or(Secret::PLACEHOLDER)),
            Value::Unknown => serializer.collect_str(self.0),
        }
    }
}

pub struct Changes<'a>(pub &'a Plan);

impl Serialize for Changes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.resources.iter().filter(|resource| resource.changes()).map(|resource| {
            let diff = Diff::of(resource, self.0);
            Change {
                address: Shown(&resource.address),
                deposed: resource.deposed.as_deref(),
                action: resource.action.name(),
                moved_from: resource.moved_from.as_ref().map(Shown),
                imported: resource.import.is_some(),
                recomputed: diff.hidden,
                diff: Attributes(diff),
            }
        }))
    }
}

impl JsonSchema for Changes<'_> {
    fn schema_name() -> Cow<'static, str> {
        "Changes".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<Change>::json_schema(generator)
    }
}

#[derive(Serialize, JsonSchema)]
struct Change<'a> {
    address: Shown<'a, Address>,
    deposed: Option<&'a str>,
    /// `create`, `update`, `delete`, `replace`, `read`, `forget`, `create-and-forget`, `unknown`, or `no-op` for an
    /// object that is only moved or imported.
    action: &'static str,
    moved_from: Option<Shown<'a, Address>>,
    imported: bool,
    /// How many attributes are left out of the diff because they are only recomputed.
    recomputed: usize,
    /// Those that force a replacement first.
    #[schemars(with = "Vec<Attribute>")]
    diff: Attributes,
}

#[derive(Serialize, JsonSchema)]
pub struct Output<'a> {
    name: &'a str,
    action: &'static str,
    before: Masked<'a>,
    after: Masked<'a>,
}

impl<'a> Output<'a> {
    pub fn new(output: &'a plan::Output) -> Self {
        let plan::Output { name, action, before, after } = output;
        Self { name, action: action.name(), before: Masked(before), after: Masked(after) }
    }
}

struct Attributes(Diff);

impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.changes.iter().map(Attribute::new))
    }
}

#[derive(Serialize, JsonSchema)]
struct Attribute<'a> {
    /// Goes on into a JSON or YAML document held in a string.
    path: Shown<'a, Path>,
    /// `added`, `removed`, `changed`, `lines`, `reformatted`, `reordered` or `secret_only`.
    edit: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Masked<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Masked<'a>>,
    /// For long text: each line after `+`, `-` or a space, and `@@` where unchanged lines are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<String>>,
    /// Names the list element that the path goes through.
    #[serde(skip_serializing_if = "Option::is_none")]
    element: Option<&'a str>,
    forces_replacement: bool,
}

impl<'a> Attribute<'a> {
    fn new(change: &'a diff::Change) -> Self {
        let line = |line: &Line| match line {
            Line::Same(text) => format!(" {text}"),
            Line::Removed(text) => format!("-{text}"),
            Line::Added(text) => format!("+{text}"),
            Line::Skipped(_) => "@@".into(),
        };
        let (edit, before, after) = match &change.edit {
            Edit::Added(after) => ("added", None, Some(after)),
            Edit::Removed(before) => ("removed", Some(before), None),
            Edit::Changed { before, after } => ("changed", Some(before), Some(after)),
            Edit::Lines(_) => ("lines", None, None),
            Edit::Reformatted => ("reformatted", None, None),
            Edit::Reordered => ("reordered", None, None),
            Edit::SecretOnly => ("secret_only", None, None),
        };
        Self {
            path: Shown(&change.path),
            edit,
            before: before.map(Masked),
            after: after.map(Masked),
            lines: if let Edit::Lines(lines) = &change.edit { Some(lines.iter().map(line).collect()) } else { None },
            element: change.element.as_deref(),
            forces_replacement: change.forces_replacement,
        }
    }
}
