//! The ways in which an environment's name turns up in addresses and values.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::plan::{Map, Value};

const SYNONYMS: [&[&str]; 6] = [
    &["dev", "develop", "development"],
    &["test", "testing", "tst"],
    &["staging", "stage", "stg"],
    &["preprod", "pre-prod", "pre_prod", "preproduction", "pre-production"],
    &["prod", "production", "prd"],
    &["sandbox", "sbx"],
];

/// In lower case, the longest first.
pub(super) struct Names(Vec<String>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Where {
    /// `orders-dev`.
    AsWord,
    /// `stordersdev`, where a provider allows no separator.
    Anywhere,
}

impl Names {
    pub(super) fn new(environment: &str, variables: &Map) -> Self {
        let given = ["env", "environment", "stage"].into_iter().filter_map(|name| variables.get(name).as_str());
        let own = given.chain([environment]).filter(|name| !name.is_empty()).map(str::to_ascii_lowercase).collect_vec();
        let synonyms = SYNONYMS.into_iter().filter(|group| own.iter().any(|name| group.contains(&name.as_str())));
        let respelled = own.iter().flat_map(|name| [name.replace('-', "_"), name.clone()]);
        let all = synonyms.flatten().map(|name| name.to_string()).chain(respelled);
        Self(all.unique().sorted_by_key(|name| Reverse(name.len())).collect())
    }

    /// The text without the name, and without one separator beside it.
    pub(super) fn strip(&self, text: &str, place: Where) -> String {
        let bytes = text.as_bytes();
        let is_break = |at: usize| place == Where::Anywhere || !bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
        let is_separator = |byte: Option<&u8>| matches!(byte, Some(b'-' | b'_'));
        let (mut kept, mut copied, mut at) = (String::with_capacity(text.len()), 0, 0);
        while at < bytes.len() {
            let stands_here = |name: &&String| {
                let end = at + name.len();
                bytes.get(at..end).is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes())) && is_break(end)
            };
            let Some(name) = is_break(at.wrapping_sub(1)).then(|| self.0.iter().find(stands_here)).flatten() else {
                at += 1;
                continue;
            };
            kept.push_str(&text[copied..at]);
            at += name.len();
            if is_separator(kept.as_bytes().last()) {
                kept.pop();
            } else if is_separator(bytes.get(at)) {
                at += 1;
            }
            copied = at;
        }
        kept + &text[copied..]
    }
}

/// Whether the values are equal once each has lost its own environment's name.
pub(super) fn is_name_only<'v>(values: impl Iterator<Item = (&'v Names, &'v Value)> + Clone) -> bool {
    [Where::AsWord, Where::Anywhere].into_iter().any(|place| {
        let stripped = values.clone().map(|(names, value)| match value {
            Value::String(text) => Some(names.strip(text, place)),
            Value::List(_) | Value::Map(_) => Some(names.strip(&value.to_string(), place)),
            _ => None,
        });
        matches!({ stripped }.all_equal_value(), Ok(Some(_)))
    })
}
