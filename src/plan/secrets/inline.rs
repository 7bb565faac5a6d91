//! Credentials written inside a longer text: a URL, a connection string, a script, JSON or YAML.

use std::ops::Range;

use super::names::{is_credential, is_no_credential, is_reference};
use crate::plan::Secret;

/// Where `text` spells out a credential, in order and without overlap.
pub fn credentials(text: &str) -> Vec<Range<usize>> {
    if text.contains("PRIVATE KEY-----") {
        return std::iter::once(0..text.len()).collect();
    }
    let mut spans: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        if spans.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let span = if text[at..].starts_with("://") { url_password(text, at + 3) } else { assigned(text, at) };
        spans.extend(span.filter(|span| is_literal(&text[span.clone()])));
    }
    spans
}

/// False for a word that says there is no secret, or a shell variable that stands for it.
fn is_literal(text: &str) -> bool {
    let is_shell_variable = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    !(is_no_credential(text) || stands_in(text) || text.strip_prefix('$').is_some_and(is_shell_variable))
}

/// Told by its start alone, so that the end of such a value is never sought.
fn stands_in(text: &str) -> bool {
    is_reference(text) || ["${", "$(", "{{", Secret::PLACEHOLDER].iter().any(|start| text.starts_with(start))
}

/// `user:PASSWORD@host`, from `start`.
fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    let authority = text[start..].split(|c: char| c.is_whitespace() || matches!(c, '/' | '"')).next()?;
    let (user_info, _) = authority.rsplit_once('@')?;
    Some(start + user_info.find(':')? + 1..start + user_info.len())
}

/// The value after the `=` or `:` at `separator`, if its key is a credential's, or is the `value` beside such a name.
fn assigned(text: &str, separator: usize) -> Option<Range<usize>> {
    let spaced = text[..separator].trim_end_matches([' ', '\t']);
    let unquoted = spaced.strip_suffix(['"', '\'']).unwrap_or(spaced);
    let (before_key, key) = split_last_word(unquoted);
    let is_secret = if key.eq_ignore_ascii_case("value") {
        let previous = before_key.trim_end_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | ','));
        is_credential(split_last_word(previous).1)
    } else {
        is_credential(key)
    };
    if !is_secret {
        return None;
    }

    let after = &text[separator + 1..];
    let value = after.trim_start_matches([' ', '\t']);
    let start = text.len() - value.len();
    let is_colon = text[separator..].starts_with(':');
    let starts_line = || {
        let indent = before_key.strip_suffix("export ").unwrap_or(before_key).trim_end_matches([' ', '\t', '-']);
        indent.is_empty() || indent.ends_with('\n')
    };
    let until = |ends: &dyn Fn(char) -> bool| Some(start..start + value.split(ends).next()?.trim_end().len());
    match value.chars().next()? {
        _ if stands_in(value.strip_prefix(['"', '\'']).unwrap_or(value)) => None,
        quote @ ('"' | '\'') => Some(start + 1..start + 1 + quoted_length(&value[1..], quote)),
        // In JSON a bare value is no string, and `secret:name` is part of an ARN.
        _ if is_colon && (unquoted.len() < spaced.len() || value.len() == after.len()) => None,
        '{' | '[' if is_colon => None,
        '=' | '\\' => None,
        '|' | '>' if is_colon => Some(start..text.len()),
        _ if starts_line() => until(&|c| c == '\n'),
        _ => until(&|c| c.is_whitespace() || matches!(c, ';' | '&' | '"' | '\'' | '\\')),
    }
}

fn split_last_word(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')).len())
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut escaped = false;
    let closing = text.find(|c| {
        let closes = c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    closing.unwrap_or(text.len())
}
