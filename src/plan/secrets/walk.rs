//! The first pass over one value: masks what is secret where it stands, and notes it.

use super::{Found, Masker, inline, is_credential, names};
use crate::plan::{Map, Value};

pub struct Walk<'a> {
    pub masker: &'a Masker,
    pub resource_type: &'a str,
    pub found: &'a mut Found,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Plain,
    Credential,
}

impl Walk<'_> {
    fn key(&self, name: &str, value: &Value) -> Key {
        let holds_text = matches!(value, Value::String(_) | Value::List(_));
        let is_secret = holds_text && is_credential(name) && !names::names_a_secret(self.resource_type, name);
        if is_secret { Key::Credential } else { Key::Plain }
    }

    pub fn member(&mut self, name: &str, value: &mut Value, masks: &[&Value]) {
        self.value(value, masks, self.key(name, value));
    }

    pub fn value(&mut self, value: &mut Value, masks: &[&Value], key: Key) {
        if masks.iter().any(|mask| matches!(mask, Value::Bool(true))) {
            // The walk notes the credentials within; it works on a copy, as the id must be of the value in clear.
            self.value(&mut value.clone(), &[], key);
            value.each_leaf_mut(&mut |leaf| {
                if let Value::String(text) | Value::Number(text) = leaf {
                    self.found.marked.extend([text.trim().into(), text.clone()]);
                }
            });
            return self.masker.hide(value);
        }
        match value {
            Value::String(text) => {
                self.note_inline(text);
                if key == Key::Credential && !names::is_no_credential(text) {
                    self.found.credentials.push(text.trim().into());
                    self.masker.hide(value);
                }
            }
            Value::List(items) => {
                for (position, item) in items.iter_mut().enumerate() {
                    let marks: Vec<_> = masks.iter().filter_map(|mask| mask.items().get(position)).collect();
                    self.value(item, &marks, key);
                }
            }
            Value::Map(map) => {
                let value_is_credential = is_named_credential(map);
                let is_kubernetes_secret = map.get("kind").as_str() == Some("Secret");
                for (name, member) in &mut map.0.0 {
                    let beside_name = value_is_credential && name.eq_ignore_ascii_case("value");
                    let key = if beside_name { Key::Credential } else { self.key(name, member) };
                    let is_data = is_kubernetes_secret && matches!(name.as_str(), "data" | "stringData");
                    let marks: Vec<_> = within(masks, name).chain(is_data.then_some(&Value::Bool(true))).collect();
                    self.value(member, &marks, key);
                }
            }
            _ => {}
        }
    }

    fn note_inline(&mut self, text: &str) {
        let written = inline::credentials(text).into_iter().filter(|span| !inline::may_be_prose(text, span));
        self.found.credentials.extend(written.map(|span| text[span].into()));
        // In a document, a `value` can stand before its `name`, and a secret can be escaped.
        let is_document = text.trim_start().starts_with(['{', '[']);
        if is_document
            && (text.contains("alue\"") || text.contains('\\'))
            && let Some(mut document) = Value::from_json(text)
        {
            self.value(&mut document, &[], Key::Plain);
        }
    }
}

/// The marks on one member, where a mark on the whole counts for each.
pub fn within<'a>(masks: &[&'a Value], name: &str) -> impl Iterator<Item = &'a Value> {
    masks
        .iter()
        .map(move |mask| if matches!(mask, Value::Bool(true)) { *mask } else { mask.get(name) })
        .filter(|it| !it.is_null())
}

/// Whether this is a pair such as `{ name = "API_KEY", value = … }`.
pub fn is_named_credential(map: &Map) -> bool {
    let has_value = !map.get("value").is_null() || !map.get("Value").is_null();
    has_value && ["name", "key", "Name", "Key"].iter().any(|label| map.get(label).as_str().is_some_and(is_credential))
}
