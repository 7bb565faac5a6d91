//! Credentials written inside a longer text: a URL, a connection string, a script, JSON or YAML.

use std::ops::Range;

use super::names::{is_credential, is_no_credential, is_reference};
use crate::plan::Secret;

/// Where `text` spells out a credential, in no particular order.
pub fn credentials(text: &str) -> Vec<Range<usize>> {
    if text.contains("PRIVATE KEY-----") || is_kubernetes_secret(text) {
        return std::iter::once(0..text.len()).collect();
    }
    let mut spans: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        if spans.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let span = if text[at..].starts_with("://") { in_url(text, at + 3) } else { assigned(text, at) };
        spans.extend(span.filter(|span| is_literal(&text[span.clone()])));
    }
    if text.contains("--") {
        let mut end = 0;
        for (at, _) in text.match_indices("--") {
            let span = (at >= end).then(|| option_value(text, at)).flatten();
            end = span.as_ref().map_or(end, |span| span.end);
            spans.extend(span.filter(|span| is_literal(&text[span.clone()])));
        }
    }
    spans
}

/// Whether the text is, or holds, the manifest of a secret with its data.
fn is_kubernetes_secret(text: &str) -> bool {
    let has = |yaml: &[&str], json: &[&str]| {
        text.lines().any(|line| yaml.contains(&line.trim_start_matches([' ', '-']).trim_end()))
            || json.iter().any(|member| text.contains(member))
    };
    text.contains("apiVersion")
        && has(&["kind: Secret"], &[r#""kind":"Secret""#, r#""kind": "Secret""#])
        && has(&["data:", "stringData:"], &[r#""data":"#, r#""stringData":"#])
}

/// The `VALUE` of `--password VALUE` or `"--password", "VALUE"`, where the option starts at `start`.
fn option_value(text: &str, start: usize) -> Option<Range<usize>> {
    let before = text[..start].chars().next_back();
    let option = before.is_none_or(|c| c.is_whitespace() || c == '"').then_some(&text[start..])?;
    let (name, rest) = option.split_at(option.find(|c| !is_in_key(c))?);
    if !names_a_credential_option(name) {
        return None;
    }
    let listed = rest.strip_prefix("\",").map(str::trim_start).filter(|value| value.starts_with('"'));
    let value = listed.or(rest.strip_prefix(' '))?;
    let span = value_at(text, text.len() - value.len(), ends_word)?;
    Some(span).filter(|span| !text[span.clone()].starts_with(['-', '|', '>', '<']))
}

/// `--secret` takes a secret's name, and a switch such as `--no-password` takes nothing.
fn names_a_credential_option(option: &str) -> bool {
    let is_switch = ["--no-", "--ask-", "--with-", "--skip-", "--use-"].iter().any(|start| option.starts_with(start));
    option.len() > 2 && is_credential(option) && option != "--secret" && !is_switch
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

/// From `start`, the password of `user:PASSWORD@host`, the token of `TOKEN@host`, or the path of a chat's webhook.
fn in_url(text: &str, start: usize) -> Option<Range<usize>> {
    const SHORTEST_TOKEN: usize = 20;
    const WEBHOOKS: [&str; 2] = ["hooks.slack.com/services/", "discord.com/api/webhooks/"];
    if let Some(webhook) = WEBHOOKS.iter().find(|webhook| text[start..].starts_with(**webhook)) {
        return value_at(text, start + webhook.len(), ends_word);
    }
    let authority = text[start..].split(|c: char| c.is_whitespace() || matches!(c, '/' | '"')).next()?;
    let (user_info, _) = authority.rsplit_once('@')?;
    // A long name with a hyphen or a dot is a user or a storage container.
    let is_token = user_info.len() >= SHORTEST_TOKEN
        && user_info.contains(|c: char| c.is_ascii_digit())
        && !user_info.contains(['-', '.']);
    let skipped = user_info.find(':').map(|colon| colon + 1).or(is_token.then_some(0))?;
    Some(start + skipped..start + user_info.len())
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
        // The signature of an Azure SAS URL.
        is_credential(key) || (key == "sig" && before_key.ends_with(['?', '&']))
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
    match value.chars().next()? {
        '"' | '\'' => value_at(text, start, ends_word),
        // In JSON a bare value is no string, and `secret:name` is part of an ARN.
        _ if is_colon && (unquoted.len() < spaced.len() || value.len() == after.len()) => None,
        '{' | '[' if is_colon => None,
        '=' | '\\' => None,
        '|' | '>' if is_colon => Some(start..text.len()),
        _ if let Some(scheme) = ["Bearer ", "Basic ", "Token ", "token "].iter().find(|it| value.starts_with(**it)) => {
            value_at(text, start + scheme.len(), ends_word)
        }
        _ if starts_line() => value_at(text, start, |c| c == '\n'),
        _ if before_key.ends_with(';') => value_at(text, start, |c| matches!(c, ';' | '"' | '\n' | '\\')),
        _ => value_at(text, start, ends_word),
    }
}

/// The value from `start`: what its quotes hold, or what comes before a character that `ends` it.
fn value_at(text: &str, start: usize, ends: fn(char) -> bool) -> Option<Range<usize>> {
    let value = &text[start..];
    match value.chars().next()? {
        _ if stands_in(value.strip_prefix(['"', '\'']).unwrap_or(value)) => None,
        quote @ ('"' | '\'') => Some(start + 1..start + 1 + quoted_length(&value[1..], quote)),
        _ => Some(start..start + value.split(ends).next()?.trim_end().len()),
    }
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, ';' | '&' | '"' | '\'' | '\\')
}

fn is_in_key(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn split_last_word(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(is_in_key).len())
}

/// Whether a credential may be only the next word of a sentence, as in "The password: managed elsewhere".
pub fn may_be_prose(text: &str, span: &Range<usize>) -> bool {
    const LONGEST_WORD: usize = 11;
    text[..span.start].ends_with(' ')
        && text[span.end..].starts_with(' ')
        && span.len() <= LONGEST_WORD
        && text[span.clone()].bytes().all(|byte| byte.is_ascii_alphabetic())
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
