//! Puts the unknowns that `after_unknown` marks into a value.

use crate::plan::{Map, Value};

pub fn with_unknowns(value: Value, unknown: &Value) -> Value {
    if !unknown.any(&|mark| *mark == Value::Bool(true)) {
        return value;
    }
    match (value, unknown) {
        (_, Value::Bool(true)) => Value::Unknown,
        (Value::Null, Value::Map(_)) => with_unknowns(Value::Map(Map::default()), unknown),
        (Value::Null, Value::List(_)) => with_unknowns(Value::List(Box::default()), unknown),
        (Value::Map(map), Value::Map(marks)) => {
            // Unknown members are missing from the value.
            let missing: Vec<_> = marks
                .iter()
                .filter(|(name, _)| map.get(name).is_null())
                .map(|(name, _)| (name.into(), Value::Null))
                .collect();
            let members = map.0.0.into_iter().chain(missing).map(|(name, value)| {
                let value = with_unknowns(value, marks.get(&name));
                (name, value)
            });
            Value::Map(members.collect())
        }
        (Value::List(items), Value::List(marks)) => {
            let mut items = items.into_vec();
            items.resize(items.len().max(marks.len()), Value::Null);
            let marks = marks.iter().chain(std::iter::repeat(&Value::Null));
            Value::List(items.into_iter().zip(marks).map(|(item, mark)| with_unknowns(item, mark)).collect())
        }
        (value, _) => value,
    }
}
