//! Finds the known secrets of a plan wherever else they stand.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashSet;

use super::{Found, SHORTEST_CREDENTIAL, encodings, inline};
use crate::plan::{Secret, Text};

/// Shorter secrets, such as `"prod"` or `"42"`, are too likely to equal something harmless.
const SHORTEST_EQUAL: usize = 8;
const SHORTEST_SUBSTRING: usize = 12;
/// The automaton holds this much of each secret, so that it stays small however long they are.
const PREFIX: usize = 16;
/// Encodings within encodings, such as JSON in a JSON string in base64.
const MOST_LAYERS: usize = 3;

pub struct Copies {
    equal: HashSet<Text>,
    substrings: HashSet<Text>,
    prefixes: AhoCorasick,
    /// For each prefix, the lengths of the secrets that start with it, longest first.
    lengths: Vec<Vec<usize>>,
}

impl Copies {
    pub fn new(found: &Found) -> Self {
        let at_least = |shortest: usize| move |secret: &&Text| secret.chars().nth(shortest - 1).is_some();
        let substrings: HashSet<Text> = (found.marked.iter().filter(at_least(SHORTEST_SUBSTRING)))
            .chain(found.credentials.iter().filter(at_least(SHORTEST_CREDENTIAL)))
            .cloned()
            .collect();
        let mut by_prefix: BTreeMap<&[u8], BTreeSet<usize>> = BTreeMap::new();
        for secret in &substrings {
            by_prefix.entry(&secret.as_bytes()[..secret.len().min(PREFIX)]).or_default().insert(secret.len());
        }
        let mut builder = AhoCorasick::builder();
        builder.kind(Some(AhoCorasickKind::ContiguousNFA));
        Self {
            equal: found.marked.iter().filter(at_least(SHORTEST_EQUAL)).cloned().collect(),
            prefixes: (builder.build(by_prefix.keys()).or_else(|_| AhoCorasick::new(by_prefix.keys())))
                .expect("a plan within the size limit has too few secrets to overflow the automaton"),
            lengths: by_prefix.values().map(|lengths| lengths.iter().rev().copied().collect()).collect(),
            substrings,
        }
    }

    /// `text`, with a placeholder for each secret in it.
    pub fn outline(&self, text: &str) -> String {
        self.masked(text).unwrap_or_else(|| text.to_owned())
    }

    /// None if `text` holds no secret.
    pub fn masked(&self, text: &str) -> Option<String> {
        let mut spans = self.spans(text, MOST_LAYERS);
        spans.sort_by_key(|span| span.start);
        let outline = (!spans.is_empty()).then(|| {
            let (mut outline, mut shown) = (String::new(), None);
            for span in spans {
                if shown.is_none_or(|shown| span.start > shown) {
                    outline.extend([&text[shown.unwrap_or(0)..span.start], Secret::PLACEHOLDER]);
                }
                shown = shown.max(Some(span.end));
            }
            outline + &text[shown.unwrap_or(0)..]
        });
        // Unescaping loses positions, so what it finds takes the whole text.
        let escaped = self.is_escaped_in(outline.as_deref().unwrap_or(text), MOST_LAYERS);
        if escaped { Some(Secret::PLACEHOLDER.into()) } else { outline }
    }

    fn is_in(&self, text: &str, layers: usize) -> bool {
        !self.spans(text, layers).is_empty() || self.is_escaped_in(text, layers)
    }

    fn is_escaped_in(&self, text: &str, layers: usize) -> bool {
        layers > 0 && encodings::unescaped(text).iter().any(|reading| self.is_in(reading, layers - 1))
    }

    fn spans(&self, text: &str, layers: usize) -> Vec<Range<usize>> {
        let whole = || std::iter::once(0..text.len()).collect();
        if text.len() < SHORTEST_CREDENTIAL {
            return Vec::new();
        }
        if self.equal.contains(text) {
            return whole();
        }
        let Some(mut spans) = self.substrings_in(text) else { return whole() };
        spans.extend(inline::credentials(text));
        if layers > 0 {
            let holds_secret = |decoded: &str| self.is_in(decoded, layers - 1);
            spans.extend(
                encodings::base64_runs(text).filter(|run| encodings::any_in_base64(&text[run.clone()], holds_secret)),
            );
        }
        spans
    }

    /// None if the text is so like the secrets that telling them apart would take quadratic time.
    fn substrings_in(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        if self.substrings.is_empty() {
            return Some(spans);
        }
        let mut budget = 256 * text.len();
        for hit in self.prefixes.find_overlapping_iter(text) {
            for length in &self.lengths[hit.pattern()] {
                let span = hit.start()..hit.start() + length;
                let Some(candidate) = text.get(span.clone()) else { continue };
                budget = budget.checked_sub(*length)?;
                if self.substrings.contains(candidate) && (*length >= SHORTEST_EQUAL || stands_alone(text, &span)) {
                    spans.push(span);
                    break;
                }
            }
        }
        Some(spans)
    }
}

/// A short password, such as `secret`, is not sought inside longer words.
fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    !text[..span.start].ends_with(char::is_alphanumeric) && !text[span.end..].starts_with(char::is_alphanumeric)
}
