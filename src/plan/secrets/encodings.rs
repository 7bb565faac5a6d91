//! Undoes the encodings in which a secret can hide within a text.

use std::ops::Range;
use std::sync::LazyLock;

use data_encoding::{BASE64_NOPAD, Encoding};

/// The shortest base64 that can hold a secret worth seeking.
const SHORTEST_RUN: usize = 8;

/// What `text` reads as with its JSON escapes, or its URL escapes, undone.
pub fn unescaped(text: &str) -> Vec<String> {
    let mut readings = Vec::new();
    if text.contains('\\') {
        readings.push(json_unescaped(text));
    }
    let url_unescaped = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    if text.contains('%') {
        readings.push(url_unescaped(text));
    }
    if text.contains('+') {
        readings.push(url_unescaped(&text.replace('+', " ")));
    }
    readings.retain(|reading| reading != text);
    readings
}

/// Lenient, since the text is seldom one JSON string: it is a document, or a script that holds one.
fn json_unescaped(text: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('\\') {
        plain.push_str(&rest[..at]);
        rest = &rest[at..];
        // A one-letter escape, a code point, or a surrogate pair.
        let decoded = [2, 6, 12].into_iter().find_map(|length| {
            Some((serde_json::from_str::<char>(&format!("\"{}\"", rest.get(..length)?)).ok()?, length))
        });
        let (character, length) = decoded.unwrap_or(('\\', 1));
        plain.push(character);
        rest = &rest[length..];
    }
    plain + rest
}

/// The stretches of `text` that could be base64, with their padding.
pub fn base64_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let in_alphabet = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let start = end + bytes[end..].iter().position(in_alphabet)?;
            end = start + bytes[start..].iter().take_while(|byte| in_alphabet(byte)).count();
            if end - start >= SHORTEST_RUN {
                return Some(start..end + bytes[end..].iter().take(2).take_while(|byte| **byte == b'=').count());
            }
        }
    })
}

/// Whether `test` holds for any text that a run decodes to. Compressed data cannot be searched, and always counts.
pub fn any_in_base64(run: &str, test: impl Fn(&str) -> bool) -> bool {
    static EITHER_ALPHABET: LazyLock<Encoding> = LazyLock::new(|| {
        let mut specification = BASE64_NOPAD.specification();
        specification.translate.from.push_str("-_");
        specification.translate.to.push_str("+/");
        specification.check_trailing_bits = false;
        specification.encoding().expect("the specification is constant")
    });
    const GZIP: &str = "H4sI";

    let digits = run.trim_end_matches('=').as_bytes();
    // The encoding can start anywhere in the run, as in `token-dXNlcg`. Nearly all ids have no capital, and
    // nearly all base64 has, so ids are tried from their start alone.
    let starts = if digits.iter().any(u8::is_ascii_uppercase) { 4 } else { 1 };
    run.starts_with(GZIP)
        || (0..starts).any(|start| {
            let digits = &digits[start..];
            let whole = &digits[..digits.len() - usize::from(digits.len() % 4 == 1)];
            let decoded = EITHER_ALPHABET.decode(whole).unwrap_or_default();
            decoded.utf8_chunks().any(|chunk| chunk.valid().len() >= super::SHORTEST_CREDENTIAL && test(chunk.valid()))
        })
}
