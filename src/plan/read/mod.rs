//! Finds the JSON documents in a file, and says what a file is when it is no plan.

mod build;
mod config;
mod unknown;
mod wire;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Plan, ReadError, Text};

/// Of one file, and of all that is read from one artifact.
pub const MOST_BYTES: usize = 1 << 30;

/// Reads the plans in a file: one, unless several stand one after another.
pub fn read(bytes: &[u8]) -> Result<Vec<Plan>, ReadError> {
    if bytes.len() > MOST_BYTES {
        return Err(ReadError::TooLarge);
    }
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"tfplan") {
        return Err(ReadError::Binary);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let (mut plans, mut rest) = (Vec::new(), skip_wrapper_lines(&text));
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let (plan, length) = read_document(rest).map_err(|error| match error {
            ReadError::Malformed(at) => ReadError::Malformed(start + at),
            // What follows a plan may be what is left of another, so it is never skipped.
            ReadError::OtherJson | ReadError::NotJson | ReadError::TextPlan if !plans.is_empty() => {
                ReadError::Malformed(start)
            }
            other => other,
        })?;
        plans.push(plan);
        rest = skip_wrapper_lines(&rest[length..]);
    }
    if plans.is_empty() { Err(ReadError::Empty) } else { Ok(plans) }
}

/// Older `setup-terraform` and `setup-opentofu` wrappers put workflow commands around the JSON.
fn skip_wrapper_lines(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if !text.starts_with("[command]") && !text.starts_with("::") {
            return text;
        }
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
}

/// The plan at the start of `text`, and its length.
fn read_document(text: &str) -> Result<(Plan, usize), ReadError> {
    if !text.starts_with('{') {
        return Err(identify(text));
    }
    match first::<wire::Document>(text) {
        Ok((document, length)) if document.is_plan() => Ok((build::plan(document)?, length)),
        Ok(_) => Err(identify(text)),
        Err(error) => Err(match identify(text) {
            ReadError::Excerpt => error,
            other => other,
        }),
    }
}

fn first<'a, T: Deserialize<'a>>(text: &'a str) -> Result<(T, usize), ReadError> {
    let mut documents = serde_json::Deserializer::from_str(text).into_iter();
    let document = documents.next().ok_or(ReadError::Empty)?.map_err(|error| ReadError::from_json(&error, text))?;
    Ok((document, documents.byte_offset()))
}

/// What `text` is, given that it did not read as a plan.
fn identify(text: &str) -> ReadError {
    #[derive(Deserialize)]
    struct Version {
        #[serde(alias = "plan_format_version")]
        format_version: Text,
    }
    let has_plan_parts = |json: &str| {
        ["\"resource_changes\"", "\"planned_values\"", "\"after_unknown\""].iter().any(|key| json.contains(key))
    };

    if !text.starts_with('{') {
        return match first::<IgnoredAny>(text) {
            Ok((_, length)) if text.starts_with('[') && text[length..].trim().is_empty() => {
                if has_plan_parts(text) {
                    ReadError::Excerpt
                } else {
                    ReadError::OtherJson
                }
            }
            _ if TEXT_PLAN_SIGNS.iter().any(|sign| text.contains(sign)) => ReadError::TextPlan,
            _ => ReadError::NotJson,
        };
    }
    let (keys, length): (BTreeSet<_>, _) = match first::<std::collections::BTreeMap<Text, IgnoredAny>>(text) {
        Ok((members, length)) => (members.into_keys().collect(), length),
        Err(error) => return error,
    };
    let has = |key: &str| keys.contains(key);
    let is_state_key = |key: &Text| ["format_version", "terraform_version", "values", "checks"].contains(&key.as_str());
    let is_newer = || first::<Version>(text).is_ok_and(|(version, _)| wire::is_newer(&version.format_version));
    if (has("terraform_version") || has("resource_changes") || has("plan_format_version")) && is_newer() {
        ReadError::NewerFormat
    } else if has("resource_changes") || has("planned_values") || has("plan_format_version") {
        ReadError::Excerpt
    } else if has("@level") {
        ReadError::Log
    } else if has("lineage") && has("serial") {
        ReadError::RawState
    } else if has("encrypted_data") {
        ReadError::Binary
    } else if has("format_version") && (has("values") || keys.iter().all(is_state_key)) {
        ReadError::ShownState
    } else if has_plan_parts(&text[length..]) {
        ReadError::Malformed(0)
    } else {
        ReadError::OtherJson
    }
}

const TEXT_PLAN_SIGNS: [&str; 5] =
    ["will perform the following actions", " to destroy.", "No changes.", "Changes to Outputs", "Refreshing state..."];
