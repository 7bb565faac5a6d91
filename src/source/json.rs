//! The JSON syntax (`.tf.json`), turned into the blocks that the native syntax would have.

use std::collections::BTreeMap;
use std::ops::Range;

use hcl_edit::Ident;
use hcl_edit::expr::{Expression, Object, ObjectKey};
use hcl_edit::parser::{parse_expr, parse_template};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::template::StringTemplate;
use serde_json::Value;
use serde_json::value::RawValue;

/// The top-level blocks, each with its place in the text.
pub(super) fn blocks(text: &str) -> Option<Vec<(Block, Range<usize>)>> {
    let mut blocks = Vec::new();
    for (kind, content) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok()? {
        let mut bodies = vec![(Vec::new(), content)];
        for _ in 0..label_count(&kind) {
            bodies = bodies.into_iter().flat_map(|(labels, content)| labelled(&labels, content)).collect();
        }
        for (labels, content) in bodies {
            for body in one_or_many(content) {
                let start = body.get().as_ptr().addr() - text.as_ptr().addr();
                let block = block(&kind, &labels, &serde_json::from_str(body.get()).ok()?);
                blocks.extend(block.map(|block| (block, start..start + body.get().len())));
            }
        }
    }
    Some(blocks)
}

fn label_count(kind: &str) -> usize {
    match kind {
        "resource" | "data" | "ephemeral" => 2,
        "module" | "output" | "provider" | "provisioner" | "dynamic" | "backend" => 1,
        _ => 0,
    }
}

/// Wherever the syntax takes an object, it also takes an array of them.
fn one_or_many(content: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(content.get()).unwrap_or_else(|_| vec![content])
}

fn labelled<'a>(labels: &[String], content: &'a RawValue) -> Vec<(Vec<String>, &'a RawValue)> {
    one_or_many(content)
        .into_iter()
        .flat_map(|object| serde_json::from_str::<BTreeMap<String, &RawValue>>(object.get()).unwrap_or_default())
        .map(|(label, content)| ([labels, &[label]].concat(), content))
        .collect()
}

fn block(kind: &str, labels: &[String], body: &Value) -> Option<Block> {
    let mut made = Block::builder(Ident::try_new(kind).ok()?).labels(labels.iter().map(String::as_str)).build();
    for (name, value) in body.as_object()? {
        let is_block = match name.as_str() {
            "lifecycle" | "provisioner" | "dynamic" => !matches!(kind, "locals" | "module"),
            "backend" | "cloud" => kind == "terraform",
            "content" => kind == "dynamic",
            _ => false,
        };
        if is_block {
            made.body.extend(nested_blocks(name, value));
        } else if let Ok(key) = Ident::try_new(name.as_str()) {
            let is_bare = name == "replace_triggered_by" || (kind == "dynamic" && name == "iterator");
            made.body.push(Attribute::new(key, expression(value, if is_bare { bare } else { template })));
        }
    }
    Some(made)
}

fn nested_blocks(kind: &str, content: &Value) -> Vec<Block> {
    fn each(content: &Value) -> &[Value] {
        content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)
    }
    if label_count(kind) == 0 {
        return each(content).iter().filter_map(|body| block(kind, &[], body)).collect();
    }
    let labelled = each(content).iter().filter_map(Value::as_object).flatten();
    labelled
        .flat_map(|(label, bodies)| {
            each(bodies).iter().filter_map(|body| block(kind, std::slice::from_ref(label), body))
        })
        .collect()
}

fn expression(value: &Value, string: fn(&str) -> Option<Expression>) -> Expression {
    match value {
        Value::Null | Value::Number(_) => Expression::null(),
        Value::Bool(flag) => Expression::from(*flag),
        Value::String(text) => string(text).unwrap_or_else(|| Expression::from(text.as_str())),
        Value::Array(items) => items.iter().map(|item| expression(item, string)).collect(),
        Value::Object(members) => {
            let member =
                |(name, value): (&String, _)| (ObjectKey::Expression(name.as_str().into()), expression(value, string));
            Expression::Object(members.iter().map(member).collect::<Object>())
        }
    }
}

fn bare(text: &str) -> Option<Expression> {
    parse_expr(text).ok()
}

/// A string that is one interpolation stands for that expression itself.
fn template(text: &str) -> Option<Expression> {
    let template = parse_template(Some(text).filter(|text| text.contains("${") || text.contains("%{"))?).ok()?;
    let whole = template.as_single_element().and_then(|only| only.as_interpolation()).map(|only| only.expr.clone());
    Some(whole.unwrap_or_else(|| template.into_iter().collect::<StringTemplate>().into()))
}
