//! JSON text to [`Value`]. Each value is taken as raw text first, which is how numbers stay exact.

use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Text, Value};

/// Of lists and maps within one attribute. It bounds every recursion over a value.
pub(super) const MOST_DEPTH: usize = 100;

#[derive(Debug)]
pub(super) struct TooDeep;

pub(super) fn parse(raw: &RawValue) -> Result<Value, TooDeep> {
    // A raw value is well-formed, so depth is all that can be wrong with it.
    Level(0).parse(raw.get()).map_err(|_| TooDeep)
}

#[derive(Clone, Copy)]
struct Level(usize);

impl Level {
    fn parse(self, json: &str) -> serde_json::Result<Value> {
        Ok(match json.as_bytes().first() {
            Some(b'{' | b'[') if self.0 == MOST_DEPTH => return Err(Error::custom("too deep")),
            Some(b'{' | b'[') => serde_json::Deserializer::from_str(json).deserialize_any(Level(self.0 + 1))?,
            Some(b'"') => Value::String(string(json)?),
            Some(b't') => Value::Bool(true),
            Some(b'f') => Value::Bool(false),
            Some(b'n') | None => Value::Null,
            Some(_) => Value::Number(number(json)),
        })
    }
}

impl<'de> Visitor<'de> for Level {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element::<&RawValue>()? {
            items.push(self.parse(item.get()).map_err(Error::custom)?);
        }
        Ok(Value::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut members = Vec::new();
        while let Some((name, value)) = access.next_entry::<Text, &RawValue>()? {
            members.push((name, self.parse(value.get()).map_err(Error::custom)?));
        }
        Ok(Value::Map(members.into_iter().collect()))
    }
}

fn string(quoted: &str) -> serde_json::Result<Text> {
    struct Lossy;
    impl Visitor<'_> for Lossy {
        type Value = Text;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
            Ok(String::from_utf8_lossy(bytes).into())
        }
    }

    if quoted.contains('\\') {
        // As bytes, since a string would refuse half a surrogate pair.
        serde_json::Deserializer::from_str(quoted).deserialize_bytes(Lossy)
    } else {
        Ok(quoted[1..quoted.len() - 1].into())
    }
}

/// One spelling for each number, whichever tool last wrote the file: `1.50` is `1.5`, and `1e3` is `1000`.
fn number(json: &str) -> Text {
    const MOST_ZEROS: i64 = 400;
    if json.bytes().all(|byte| byte.is_ascii_digit()) {
        return json.into();
    }
    let (sign, unsigned) = json.split_at(usize::from(json.starts_with('-')));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let Some(exponent) = exponent.parse::<i64>().ok().filter(|exponent| (-MOST_ZEROS..=MOST_ZEROS).contains(exponent))
    else {
        return json.into();
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let zeros = "0".repeat(exponent.unsigned_abs() as usize);
    let digits = [&zeros, whole, fraction, &zeros].concat();
    let (whole, fraction) = digits.split_at((zeros.len() + whole.len()).saturating_add_signed(exponent as isize));
    match (whole.trim_start_matches('0'), fraction.trim_end_matches('0')) {
        ("", "") => "0".into(),
        (whole, "") => [sign, whole].concat().into(),
        (whole, fraction) => format!("{sign}{whole:0>1}.{fraction}").into(),
    }
}
