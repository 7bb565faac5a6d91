//! Escapes text for each place in a Markdown document, so that a template has only to print it.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Serialize, Serializer};

use super::text::{Piece, Text};
use crate::phrase::Visible;

/// The longest code span, in bytes.
const LONGEST_SPAN: usize = 500;

/// What would end a link's target, or the table cell or tag around it.
const IN_URL: &AsciiSet =
    &CONTROLS.add(b' ').add(b'(').add(b')').add(b'<').add(b'>').add(b'|').add(b'\\').add(b'"').add(b'`');

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&prose(self))
    }
}

/// For a paragraph, heading or list item. It takes one line.
pub fn prose(text: &Text) -> String {
    let mut out = String::new();
    for piece in text.pieces() {
        match piece {
            Piece::Name(name) if is_inert(name) => out.push_str(name),
            Piece::Name(code) | Piece::Code(code) => out.push_str(&code_span(code)),
            Piece::Words(words) => {
                for c in words.chars() {
                    out.extend(matches!(c, '\\' | '`' | '*' | '_' | '[' | '<' | '&' | '~' | '$').then_some('\\'));
                    out.push(if c.is_control() { ' ' } else { c });
                }
            }
            Piece::Strong(inner) => out.extend(["**", &prose(inner), "**"]),
            Piece::Aside(inner) => out.extend(["*", &prose(inner), "*"]),
            Piece::Link(label, url) => {
                out.extend(["[", &prose(label), "]("]);
                out.extend(utf8_percent_encode(url, IN_URL).chain([")"]));
            }
        }
    }
    out
}

/// A pipe splits a table cell even inside a code span. Parsers disagree on whether `\\|` does, so an invisible word
/// joiner keeps a backslash of the text apart from ours.
pub fn cell(text: &Text) -> String {
    prose(text).replace("\\|", "\\\u{2060}|").replace('|', "\\|")
}

/// For a `<summary>`, where Markdown is not read.
pub fn html(text: &Text) -> String {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let piece = |piece: &Piece| match piece {
        Piece::Name(name) if is_inert(name) => name.clone(),
        Piece::Name(code) | Piece::Code(code) => format!("<code>{}</code>", escape(&one_line(code))),
        Piece::Words(words) => escape(words),
        Piece::Strong(inner) | Piece::Aside(inner) | Piece::Link(inner, _) => html(inner),
    };
    text.pieces().iter().map(piece).collect()
}

/// The lines of a fenced block, fences included. Each of `lines` must be one line already.
pub fn fenced(language: &str, lines: &[String]) -> Vec<String> {
    let fence = "`".repeat(lines.iter().map(|line| longest_backticks(line) + 1).fold(3, usize::max));
    [format!("{fence}{language}")].into_iter().chain(lines.iter().cloned()).chain([fence]).collect()
}

/// At most `most` bytes, with the middle left out: an address ends in what tells it from its siblings.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    let kept = most.saturating_sub('…'.len_utf8());
    let start = text.floor_char_boundary(kept - kept / 3);
    format!("{}…{}", &text[..start], &text[text.ceil_char_boundary(text.len() - kept / 3)..]).into()
}

/// Shortens values that are shown side by side, and keeps the place where they part.
pub fn clip_apart(values: &mut [String], most: usize) {
    if values.iter().all(|value| value.len() <= most) {
        return;
    }
    let shared = |a: &str, b: &str| a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let alike = values.iter().filter(|value| **value != values[0]).map(|value| shared(value, &values[0])).min();
    let skipped = values[0].floor_char_boundary(alike.unwrap_or(0).saturating_sub(most / 4));
    for value in values {
        *value = format!("{}{}", if skipped > 0 { "…" } else { "" }, clip(&value[skipped..], most));
    }
}

fn one_line(code: &str) -> String {
    Visible(&clip(code, LONGEST_SPAN)).to_string()
}

fn code_span(code: &str) -> String {
    let code = if code.is_empty() { " ".into() } else { one_line(code) };
    let ticks = "`".repeat(longest_backticks(&code) + 1);
    let is_padded = (code.starts_with(['`', ' ']) || code.ends_with(['`', ' '])) && !code.trim().is_empty();
    let pad = if is_padded { " " } else { "" };
    format!("{ticks}{pad}{code}{pad}{ticks}")
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Whether no forge makes anything of this name: no emphasis, host name, commit, or issue such as `GH-12`.
fn is_inert(name: &str) -> bool {
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_plain = |word: &str| {
        let may_be_commit = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_word = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        is_word && word != "gh" && !may_be_commit || word.split('.').all(is_number) && word.contains('.')
    };
    name.len() <= 80 && name.split([' ', '-', '_', '/']).all(is_plain)
}
