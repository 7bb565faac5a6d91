//! Pieces of the sentences in a review.

use std::fmt::{self, Write};

use itertools::Itertools;

use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::Value;

const LONGEST_VALUE: usize = 60;
const LONGEST_LIST: usize = 3;

/// A value as code, cut if it is long.
pub fn brief(value: &Value) -> Phrase {
    code(cut(value))
}

/// Two values as code. Long texts that start alike are shown from just before where they part.
pub fn brief_pair(old: &Value, new: &Value) -> (Phrase, Phrase) {
    const LEAD: usize = 20;
    if !is_long(old) && !is_long(new) {
        return (brief(old), brief(new));
    }
    let (old, new) = (old.to_string(), new.to_string());
    let shared = old.char_indices().zip(new.chars()).take_while(|((_, a), b)| a == b);
    let start = shared.map(|((at, _), _)| at).tail(LEAD).next().filter(|start| *start >= LEAD);
    let excerpt = |text: &str| code(start.map_or_else(|| cut(text), |start| cut(format_args!("…{}", &text[start..]))));
    (excerpt(&old), excerpt(&new))
}

pub(super) fn is_long(value: &Value) -> bool {
    cut(value).ends_with('…')
}

pub(super) fn cut(value: impl fmt::Display) -> String {
    /// Refuses text once it is full, so that a large value is never spelled out.
    struct Bounded(String, usize);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            text.chars().try_for_each(|character| {
                self.1 = self.1.checked_sub(1).ok_or(fmt::Error)?;
                self.0.write_char(character)
            })
        }
    }
    let mut text = Bounded(String::new(), LONGEST_VALUE);
    if write!(text, "{value}").is_err() {
        text.0.push('…');
    }
    text.0
}

/// "a, b, c and 4 more".
pub fn some(items: impl IntoIterator<Item = Phrase>) -> Phrase {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(LONGEST_LIST + 1).collect();
    // Counting would build each phrase, which for a long list is work for nothing.
    let (least, most) = items.size_hint();
    if let more @ 1.. = if most == Some(least) { least } else { items.count() } {
        shown[LONGEST_LIST] = phrase!("{} more", more + 1);
    }
    Phrase::list(shown)
}

/// Sentences, one after another.
pub(super) fn sentences(parts: impl IntoIterator<Item = Phrase>) -> Phrase {
    parts.into_iter().reduce(|text, next| phrase!("{} {}", text, next)).unwrap_or_default()
}
