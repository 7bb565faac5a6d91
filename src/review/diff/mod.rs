//! What changes in one object, as lines that a person can read. Made on demand: most are never shown.

use crate::plan::{Path, Resource, Value};

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// Those that force a replacement first.
    pub changes: Vec<Change>,
    /// Attributes left out because they are only recomputed.
    pub hidden: usize,
}

#[derive(Clone, Debug)]
pub struct Change {
    /// Goes on into a JSON or YAML document held in a string.
    pub path: Path,
    pub edit: Edit,
    pub forces_replacement: bool,
}

#[derive(Clone, Debug)]
pub enum Edit {
    Added(Value),
    Removed(Value),
    /// Both sides may show the same, when a secret changes.
    Changed {
        before: Value,
        after: Value,
    },
    /// Long text: the changed lines, with some around them.
    Lines(Vec<Line>),
    /// A document whose text changes and whose meaning does not.
    Reformatted,
}

#[derive(Clone, Debug)]
pub enum Line {
    Same(String),
    Removed(String),
    Added(String),
    /// Unchanged lines left out.
    Skipped(usize),
}

impl Diff {
    /// For a creation, every attribute that is known; for a deletion, nothing.
    pub fn of(_resource: &Resource) -> Self {
        Self::default()
    }

    /// For outputs and drift.
    pub fn between(_before: &Value, _after: &Value) -> Self {
        Self::default()
    }
}
