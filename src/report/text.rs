//! A [`Phrase`] with emphasis and links, before it is escaped for any output.

use std::fmt::{self, Display};

use crate::phrase::{Phrase, Span, Visible};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Words(String),
    Code(String),
    /// Not ours, and usually harmless: a plan's name, a version. Shown as code only where it could act as markup.
    Name(String),
    Strong(Text),
    Aside(Text),
    Link(Text, String),
}

/// As [`phrase!`](crate::phrase!), for a [`Text`].
macro_rules! text {
    ($template:literal $(, $part:expr)* $(,)?) => {
        $crate::report::text::Text::fill($template, [$($crate::report::text::Text::from($part)),*])
    };
}
pub(super) use text;

pub fn code(text: impl Display) -> Text {
    Text(vec![Piece::Code(text.to_string())])
}

pub fn name(text: &str) -> Text {
    Text(vec![Piece::Name(text.into())])
}

pub fn strong(text: impl Into<Text>) -> Text {
    Text(vec![Piece::Strong(text.into())])
}

pub fn aside(text: impl Into<Text>) -> Text {
    Text(vec![Piece::Aside(text.into())])
}

/// The label alone, unless there is a web address.
pub fn link(label: impl Into<Text>, url: Option<&str>) -> Text {
    match url.filter(|url| url.starts_with("https://") || url.starts_with("http://")) {
        Some(url) => Text(vec![Piece::Link(label.into(), url.into())]),
        None => label.into(),
    }
}

/// A word or clause in the singular and the plural.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Noun(pub &'static str, pub &'static str);

impl Noun {
    pub fn form(self, count: usize) -> &'static str {
        if count == 1 { self.0 } else { self.1 }
    }

    /// "1 plan", "2 plans".
    pub fn count(self, count: usize) -> Text {
        text!("{} {}", count, self.form(count))
    }
}

impl Text {
    pub fn fill<const N: usize>(template: &'static str, parts: [Text; N]) -> Self {
        debug_assert_eq!(template.matches("{}").count(), N, "{template}");
        let mut parts = parts.into_iter();
        let mut text = Self::default();
        for literal in template.split("{}") {
            text.push(literal);
            text.push(parts.next().unwrap_or_default());
        }
        text
    }

    /// Skips the parts that are empty.
    pub fn join(parts: impl IntoIterator<Item = Text>, separator: &'static str) -> Self {
        let mut text = Self::default();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            if !text.is_empty() {
                text.push(separator);
            }
            text.push(part);
        }
        text
    }

    /// "a · b · c".
    pub fn dotted(parts: impl IntoIterator<Item = Text>) -> Self {
        Self::join(parts, " · ")
    }

    /// "a, b and c".
    pub fn list(items: impl IntoIterator<Item = Text>) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        let last = items.pop().unwrap_or_default();
        Self::join([Self::join(items, ", "), last], " and ")
    }

    /// "a, b and 5 more".
    pub fn some(items: impl ExactSizeIterator<Item = Text>, most: usize) -> Self {
        let more = items.len().saturating_sub(most);
        Self::list(items.take(most).chain((more > 0).then(|| text!("{} more", more))))
    }

    pub fn push(&mut self, more: impl Into<Text>) {
        for piece in more.into().0 {
            match (self.0.last_mut(), piece) {
                // Two code spans side by side would run their backticks together.
                (Some(Piece::Words(last)), Piece::Words(next)) | (Some(Piece::Code(last)), Piece::Code(next)) => {
                    last.push_str(&next);
                }
                (_, piece) => self.0.push(piece),
            }
        }
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<&Phrase> for Text {
    fn from(phrase: &Phrase) -> Self {
        let mut text = Self::default();
        for span in phrase.spans() {
            text.push(Self(vec![match span {
                Span::Words(words) => Piece::Words(words.clone()),
                Span::Code(code) => Piece::Code(code.clone()),
            }]));
        }
        text
    }
}

impl From<&'static str> for Text {
    fn from(literal: &'static str) -> Self {
        Self::from(&Phrase::from(literal))
    }
}

impl From<usize> for Text {
    fn from(number: usize) -> Self {
        Self(vec![Piece::Words(number.to_string())])
    }
}

/// On one line, with no markup.
impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Words(text) | Piece::Code(text) | Piece::Name(text) => Visible(text).fmt(f),
            Piece::Strong(text) | Piece::Aside(text) | Piece::Link(text, _) => text.fmt(f),
        })
    }
}
