//! Finds the known secrets of a plan wherever else they stand.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::{HashMap, HashSet};

use super::encodings::{self, Reading};
use super::{Found, SHORTEST_CREDENTIAL, inline};
use crate::plan::{Secret, Text};

/// Shorter secrets, such as `"prod"` or `"42"`, are too likely to equal something harmless.
const SHORTEST_EQUAL: usize = 8;
const SHORTEST_SUBSTRING: usize = 12;
/// The automaton holds this much of each secret, so that it stays small however long they are.
const PREFIX: usize = 16;
/// Encodings within encodings, such as JSON in a JSON string in base64.
const MOST_LAYERS: usize = 3;

/// Where in a text a secret counts as copied. The shorter it is, the likelier it stands there by chance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// As the whole text, or as a whole value in a document or a script.
    Value,
    /// Not inside a longer word, as for the password `secret`.
    Word,
    Anywhere,
}

pub struct Copies {
    secrets: HashMap<Text, Reach>,
    prefixes: AhoCorasick,
    /// For each prefix, the lengths of the secrets that start with it, longest first.
    lengths: Vec<Vec<usize>>,
    /// Only then can reading `+` as a space bring one to light.
    any_has_space: bool,
}

/// The parts of a text to mask. They may overlap.
#[derive(Default)]
struct Spans {
    /// Of secrets that are known, and so have an exact end.
    known: Vec<Range<usize>>,
    /// Of values that are written as credentials.
    written: Vec<Range<usize>>,
}

impl Copies {
    pub fn new(found: &Found) -> Self {
        let mut secrets: HashMap<Text, Reach> = HashMap::default();
        for (texts, [(shortest, near), (long, far)]) in [
            (&found.marked, [(SHORTEST_EQUAL, Reach::Value), (SHORTEST_SUBSTRING, Reach::Anywhere)]),
            (&found.credentials, [(SHORTEST_CREDENTIAL, Reach::Word), (SHORTEST_EQUAL, Reach::Anywhere)]),
        ] {
            for text in texts.iter().filter(|text| text.chars().nth(shortest - 1).is_some()) {
                let reach = if text.chars().nth(long - 1).is_some() { far } else { near };
                secrets.entry(text.clone()).and_modify(|known| *known = reach.max(*known)).or_insert(reach);
            }
        }
        let mut by_prefix: BTreeMap<&[u8], BTreeSet<usize>> = BTreeMap::new();
        for secret in secrets.keys() {
            by_prefix.entry(&secret.as_bytes()[..secret.len().min(PREFIX)]).or_default().insert(secret.len());
        }
        let mut builder = AhoCorasick::builder();
        builder.kind(Some(AhoCorasickKind::ContiguousNFA));
        Self {
            prefixes: (builder.build(by_prefix.keys()).or_else(|_| AhoCorasick::new(by_prefix.keys())))
                .expect("a plan within the size limit has too few secrets to overflow the automaton"),
            lengths: by_prefix.values().map(|lengths| lengths.iter().rev().copied().collect()).collect(),
            any_has_space: secrets.keys().any(|secret| secret.contains(' ')),
            secrets,
        }
    }

    /// `text`, with a placeholder for each secret in it.
    pub fn outline(&self, text: &str) -> String {
        self.masked(text).unwrap_or_else(|| text.to_owned())
    }

    /// None if `text` holds no secret.
    pub fn masked(&self, text: &str) -> Option<String> {
        let Spans { known: mut spans, written } = self.spans(text, MOST_LAYERS);
        spans.extend(written);
        spans.sort_by_key(|span| span.start);
        (!spans.is_empty()).then(|| {
            let (mut outline, mut shown) = (String::new(), None);
            for span in spans {
                if shown.is_none_or(|shown| span.start > shown) {
                    outline.extend([&text[shown.unwrap_or(0)..span.start], Secret::PLACEHOLDER]);
                }
                shown = shown.max(Some(span.end));
            }
            outline + &text[shown.unwrap_or(0)..]
        })
    }

    fn spans(&self, text: &str, layers: usize) -> Spans {
        if text.len() < SHORTEST_CREDENTIAL {
            return Spans::default();
        }
        let known = self.secrets_in(text).unwrap_or_else(|| std::iter::once(0..text.len()).collect());
        let mut spans = Spans { known, written: inline::credentials(text) };
        let Some(layers) = layers.checked_sub(1) else { return spans };

        let holds_secret = |decoded: &str| {
            let Spans { known, written } = self.spans(decoded, layers);
            !known.is_empty() || !written.is_empty()
        };
        let runs = encodings::base64_runs(text);
        spans.known.extend(runs.filter(|run| encodings::any_in_base64(&text[run.clone()], holds_secret)));

        let readers = [Reading::of_json, Reading::of_url, Reading::of_form];
        for reading in readers.iter().take(2 + usize::from(self.any_has_space)).filter_map(|read| read(text)) {
            let Spans { known, written } = self.spans(&reading.text, layers);
            spans.known.extend(known.into_iter().map(|span| reading.original(span)));
            // Unescaping blurs where a value ends, so one that was seen before keeps the end that it had.
            let seen: HashSet<_> = spans.written.iter().map(|span| span.start).collect();
            let written = written.into_iter().map(|span| reading.original(span));
            spans.written.extend(written.filter(|span| !seen.contains(&span.start)));
        }
        spans
    }

    /// None if the text is so like the secrets that telling them apart would take quadratic time.
    fn secrets_in(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        if self.secrets.is_empty() {
            return Some(spans);
        }
        let mut budget = 256 * text.len();
        for hit in self.prefixes.find_overlapping_iter(text) {
            for length in &self.lengths[hit.pattern()] {
                let span = hit.start()..hit.start() + length;
                let Some(candidate) = text.get(span.clone()) else { continue };
                budget = budget.checked_sub(*length)?;
                if self.secrets.get(candidate).is_some_and(|reach| reach.covers(&text[..span.start], &text[span.end..]))
                {
                    spans.push(span);
                    break;
                }
            }
        }
        Some(spans)
    }
}

impl Reach {
    fn covers(self, before: &str, after: &str) -> bool {
        match self {
            Self::Value => {
                (before.is_empty() || before.ends_with(['"', '\'', '=']) || before.ends_with(": "))
                    && (after.is_empty() || after.starts_with(['"', '\'', '\r', '\n']))
            }
            Self::Word => !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric),
            Self::Anywhere => true,
        }
    }
}
