//! Sentences that keep our words apart from users' text, so that each output can escape the latter.

use std::fmt::{self, Display};

/// A sentence. Build one with [`phrase!`](crate::phrase!).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Phrase(Vec<Span>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Span {
    /// Our own words.
    Words(String),
    /// Anything from a plan, a repository or a person. It can hold any character.
    Code(String),
}

/// Marks text as not ours.
pub fn code(text: impl Display) -> Phrase {
    Phrase(vec![Span::Code(text.to_string())])
}

/// Fills each `{}` of a literal with a number, another literal or a [`Phrase`]. Backticks in a literal mark code.
///
/// Text read at run time has no conversion but [`code`], so it cannot become markup by accident.
#[macro_export]
macro_rules! phrase {
    ($template:literal $(, $part:expr)* $(,)?) => {
        $crate::phrase::Phrase::fill($template, [$($crate::phrase::Phrase::from($part)),*])
    };
}

impl Phrase {
    #[doc(hidden)]
    pub fn fill<const N: usize>(template: &'static str, parts: [Phrase; N]) -> Self {
        debug_assert_eq!(template.matches("{}").count(), N, "{template}");
        let mut parts = parts.into_iter();
        let mut phrase = Self::default();
        for literal in template.split("{}") {
            phrase.push(literal);
            phrase.push(parts.next().unwrap_or_default());
        }
        phrase
    }

    /// "a, b and c".
    pub fn list(items: impl IntoIterator<Item = Phrase>) -> Self {
        let mut items = items.into_iter().peekable();
        let mut phrase = items.next().unwrap_or_default();
        while let Some(item) = items.next() {
            phrase.push(if items.peek().is_some() { ", " } else { " and " });
            phrase.push(item);
        }
        phrase
    }

    /// "1 plan", "2 plans".
    pub fn count(count: usize, one: &'static str, many: &'static str) -> Self {
        phrase!("{} {}", count, if count == 1 { one } else { many })
    }

    pub fn push(&mut self, more: impl Into<Phrase>) {
        for span in more.into().0 {
            match (self.0.last_mut(), span) {
                (Some(Span::Words(words)), Span::Words(next)) => words.push_str(&next),
                (_, span) => self.0.push(span),
            }
        }
    }

    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<&'static str> for Phrase {
    fn from(literal: &'static str) -> Self {
        let pieces = literal.split('`').enumerate().filter(|(_, piece)| !piece.is_empty());
        Self(
            pieces
                .map(|(n, piece)| if n % 2 == 0 { Span::Words(piece.into()) } else { Span::Code(piece.into()) })
                .collect(),
        )
    }
}

impl From<usize> for Phrase {
    fn from(number: usize) -> Self {
        Self(vec![Span::Words(number.to_string())])
    }
}

/// Plain text for logs, errors and JSON: code in backticks, with control characters escaped.
impl Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|span| match span {
            Span::Words(words) => f.write_str(words),
            Span::Code(text) => write!(f, "`{}`", Visible(text)),
        })
    }
}

/// Shows text on one line, with escapes for the characters that would move a cursor or reorder what is shown.
pub struct Visible<'a>(pub &'a str);

impl Display for Visible<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let mut shown = 0;
        for (at, character) in self.0.match_indices(hidden) {
            write!(f, "{}{}", &self.0[shown..at], character.escape_default())?;
            shown = at + character.len();
        }
        f.write_str(&self.0[shown..])
    }
}
