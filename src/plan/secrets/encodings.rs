//! Undoes the encodings in which a secret can hide within a text.

use std::ops::Range;
use std::sync::LazyLock;

use data_encoding::{BASE64_NOPAD, Encoding};

/// The shortest base64 that can hold a secret worth seeking.
const SHORTEST_RUN: usize = 8;

/// A text with one kind of escape undone.
pub struct Reading {
    pub text: String,
    /// Where each escape ends: here, and in the original.
    escape_ends: Vec<(usize, usize)>,
}

/// The character that the escape at the start of a text stands for, and the escape's length.
type Unescape = fn(&str) -> Option<(char, usize)>;

impl Reading {
    /// Lenient, since the text is seldom one JSON string: it is a document, or a script that holds one.
    pub fn of_json(text: &str) -> Option<Self> {
        Self::of(text, memchr::memchr_iter(b'\\', text.as_bytes()), json_escape)
    }

    pub fn of_url(text: &str) -> Option<Self> {
        Self::of(text, memchr::memchr_iter(b'%', text.as_bytes()), url_escape)
    }

    /// As in a URL, with `+` for a space.
    pub fn of_form(text: &str) -> Option<Self> {
        let escape = |rest: &str| if rest.starts_with('+') { Some((' ', 1)) } else { url_escape(rest) };
        text.contains('+').then(|| Self::of(text, memchr::memchr2_iter(b'%', b'+', text.as_bytes()), escape))?
    }

    /// None if there is no escape.
    fn of(original: &str, starts: impl Iterator<Item = usize>, unescape: Unescape) -> Option<Self> {
        let (mut text, mut escape_ends, mut read) = (String::new(), Vec::new(), 0);
        for start in starts {
            if start >= read
                && let Some((character, length)) = unescape(&original[start..])
            {
                text.push_str(&original[read..start]);
                text.push(character);
                read = start + length;
                escape_ends.push((text.len(), read));
            }
        }
        (read > 0).then(|| Self { text: text + &original[read..], escape_ends })
    }

    /// Where a part of this text stands in the original.
    pub fn original(&self, span: Range<usize>) -> Range<usize> {
        let position = |at: usize| {
            let passed = &self.escape_ends[..self.escape_ends.partition_point(|(end, _)| *end <= at)];
            passed.last().map_or(at, |(here, there)| there + (at - here))
        };
        position(span.start)..position(span.end)
    }
}

fn json_escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let letter = match *text.as_bytes().get(1)? {
        b'u' => {
            let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
        b'b' => b'\x08',
        b'f' => b'\x0c',
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        itself @ (b'"' | b'\\' | b'/') => itself,
        _ => return None,
    };
    Some((letter.into(), 2))
}

fn url_escape(text: &str) -> Option<(char, usize)> {
    let mut bytes = [0; 4];
    for length in 1..=bytes.len() {
        bytes[length - 1] = u8::from_str_radix(text.get(3 * length - 3..3 * length)?.strip_prefix('%')?, 16).ok()?;
        if let Ok(character) = str::from_utf8(&bytes[..length]) {
            return Some((character.chars().next()?, 3 * length));
        }
    }
    None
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
    let mut decoded = Vec::new();
    run.starts_with(GZIP)
        || (0..starts).any(|start| {
            let digits = &digits[start..];
            let whole = &digits[..digits.len() - usize::from(digits.len() % 4 == 1)];
            decoded.resize(EITHER_ALPHABET.decode_len(whole.len()).unwrap_or(0), 0);
            let length = EITHER_ALPHABET.decode_mut(whole, &mut decoded).unwrap_or(0);
            decoded[..length]
                .utf8_chunks()
                .any(|chunk| chunk.valid().len() >= super::SHORTEST_CREDENTIAL && test(chunk.valid()))
        })
}
