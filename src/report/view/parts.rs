//! The parts of a report. Serialised, they are the templates' context: every string is finished Markdown.

use serde::{Serialize, Serializer};

use super::Totals;
use crate::gate::Verdict;
use crate::phrase::Visible;
use crate::report::markup;
use crate::report::text::Text;

#[derive(Serialize)]
pub struct View {
    pub verdict: Banner,
    pub totals: Totals,
    /// The gravest first.
    pub holds: Vec<Card>,
    pub next: Option<Next>,
    pub refusals: Option<Section>,
    pub help: Option<Section>,
    pub unprotected: Unprotected,
    /// Routine replacements, allowed teardowns, and what could not be checked.
    pub minor: Option<Section>,
    pub counts: Option<Section>,
    pub findings: Option<Section>,
    pub environments: Vec<Section>,
    pub changes: Vec<Fold>,
    pub footer: Footer,
}

#[derive(Serialize)]
pub struct Banner {
    pub state: Verdict,
    pub icon: &'static str,
    pub title: Text,
    pub notes: Vec<Text>,
}

/// Destructions that hold nothing.
#[derive(Default, Serialize)]
pub struct Unprotected {
    /// Set where there are holds to tell them from.
    pub title: Option<Text>,
    pub cards: Vec<Card>,
}

/// One hold or destruction, or many of one kind with a table.
#[derive(Clone, Default, Serialize)]
pub struct Card {
    pub icon: &'static str,
    pub head: Text,
    pub facts: Vec<Fact>,
    pub graph: Option<Fence>,
    pub table: Option<Table>,
    pub folds: Vec<Fold>,
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Fact {
    pub label: Text,
    pub text: Text,
    pub items: Vec<Text>,
    pub snippet: Option<Fence>,
}

impl Fact {
    pub fn new(label: impl Into<Text>, text: impl Into<Text>) -> Self {
        Self { label: label.into(), text: text.into(), ..Self::default() }
    }
}

/// What opens the gate.
#[derive(Serialize)]
pub struct Next {
    pub text: Text,
    pub command: Option<String>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Default, Serialize)]
pub struct Section {
    pub title: Option<Text>,
    pub notes: Vec<Text>,
    pub tables: Vec<Table>,
    pub items: Vec<Text>,
    pub folds: Vec<Fold>,
}

impl Section {
    pub fn unless_empty(self) -> Option<Self> {
        let is_empty = self.notes.is_empty() && self.tables.is_empty() && self.items.is_empty();
        (!is_empty || !self.folds.is_empty()).then_some(self)
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Fold {
    #[serde(serialize_with = "as_html")]
    pub summary: Text,
    pub facts: Vec<Fact>,
    pub tables: Vec<Table>,
    pub items: Vec<Text>,
    pub diff: Option<Fence>,
}

impl Fold {
    pub fn new(summary: Text) -> Self {
        Self { summary, ..Self::default() }
    }

    pub fn unless_empty(self) -> Option<Self> {
        let is_empty = self.facts.is_empty() && self.tables.is_empty() && self.items.is_empty();
        (!is_empty || self.diff.is_some()).then_some(self)
    }
}

fn as_html<S: Serializer>(text: &Text, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&markup::html(text))
}

#[derive(Clone, Default)]
pub struct Table {
    pub caption: Option<Text>,
    pub header: Vec<Text>,
    pub rows: Vec<Vec<Text>>,
    /// Every column but the first holds numbers.
    pub is_numeric: bool,
}

impl Table {
    pub fn new(header: Vec<Text>, rows: Vec<Vec<Text>>) -> Self {
        Self { header, rows, ..Self::default() }
    }

    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column].is_empty()) {
                self.rows.iter_mut().chain([&mut self.header]).for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Context<'a> {
            caption: &'a Option<Text>,
            header: Vec<String>,
            rule: String,
            rows: Vec<Vec<String>>,
        }
        let cells = |row: &Vec<Text>| row.iter().map(markup::cell).collect();
        let others = if self.is_numeric { "--:|" } else { "---|" }.repeat(self.header.len().saturating_sub(1));
        let (header, rows) = (cells(&self.header), self.rows.iter().map(cells).collect());
        Context { caption: &self.caption, header, rule: format!("|---|{others}"), rows }.serialize(serializer)
    }
}

/// A block of code.
#[derive(Clone, PartialEq)]
pub struct Fence {
    language: &'static str,
    /// Each free of line breaks and control characters.
    pub lines: Vec<String>,
}

impl Fence {
    pub fn new(language: &'static str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { language, lines: lines.into_iter().map(|line| Visible(line.as_ref()).to_string()).collect() }
    }
}

impl Serialize for Fence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        markup::fenced(self.language, &self.lines).serialize(serializer)
    }
}

#[derive(Default, Serialize)]
pub struct Footer {
    pub left_out: Option<Text>,
    pub reviewed: Option<Text>,
}
