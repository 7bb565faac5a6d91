//! JSON and YAML documents held in strings.

use itertools::Itertools;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::plan::Value;

const DEEPEST: usize = 64;

/// The map or list that the text spells, in JSON or in YAML of several lines.
pub fn read(text: &str) -> Option<Value> {
    json(text).or_else(|| yaml(text))
}

pub fn json(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| Value::from_json(text))?
}

/// The JSON document in an attribute, with placeholders where it holds secrets.
pub fn json_in(value: &Value) -> Option<Value> {
    json(super::text::of(value)?)
}

/// Whether two texts agree in what reading leaves out: null members, and comments such as `#cloud-config`.
pub(super) fn drop_the_same(a: &str, b: &str) -> bool {
    let [comments_a, comments_b] = [a, b].map(|text| text.lines().map(str::trim).filter(|line| line.starts_with('#')));
    a.matches("null").count() == b.matches("null").count() && comments_a.eq(comments_b)
}

/// Reads events, not types, so that `1.10` and `0755` stay as they were written. A document with tags or aliases
/// gives nothing: its structure alone would hide a change to them.
fn yaml(text: &str) -> Option<Value> {
    if !text.trim().contains('\n') || text.starts_with("#!") {
        return None;
    }
    let mut open: Vec<Vec<Value>> = vec![Vec::new()];
    for event in Parser::new_from_str(text) {
        let value = match event.ok()?.0 {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } => plain(&value),
            Event::Scalar { value, tag: None, .. } => Value::String(value.into()),
            Event::SequenceStart { tag: None, .. } | Event::MappingStart { tag: None, .. } if open.len() < DEEPEST => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd { .. } => Value::List(open.pop()?.into()),
            Event::MappingEnd { .. } => mapping(open.pop()?)?,
            Event::Scalar { .. }
            | Event::SequenceStart { .. }
            | Event::MappingStart { .. }
            | Event::Alias { .. }
            | Event::UnresolvedAlias { .. } => return None,
            _ => continue,
        };
        open.last_mut()?.push(value);
    }
    let mut documents = open.pop()?;
    documents.retain(|document| !document.is_null());
    // Prose and scripts often parse as YAML, with a sentence for a key.
    let is_data = |document: &Value| match document {
        Value::Map(map) => map.iter().all(|(key, _)| !key.contains(' ')),
        other => matches!(other, Value::List(_)),
    };
    if !documents.iter().all(is_data) {
        return None;
    }
    if documents.len() > 1 { Some(Value::List(documents.into())) } else { documents.pop() }
}

fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" => Value::Null,
        "true" | "false" => Value::Bool(text == "true"),
        _ if serde_json::from_str::<serde_json::Number>(text).is_ok() => Value::Number(text.into()),
        _ => Value::String(text.into()),
    }
}

/// From keys and values in turn. Nothing if a key is no scalar, or is repeated.
fn mapping(items: Vec<Value>) -> Option<Value> {
    let members = items.into_iter().tuples().map(|(key, value)| match key {
        Value::String(name) | Value::Number(name) => Some((name, value)),
        _ => None,
    });
    let members: Vec<_> = members.collect::<Option<_>>()?;
    members.iter().map(|(name, _)| name).all_unique().then(|| Value::Map(members.into_iter().collect()))
}
