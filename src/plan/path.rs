//! Paths to attributes inside an object.

use std::fmt::{self, Display};

use super::Text;
use super::address::write_quoted;

/// Shown as `a.b[0].c`, or `tags["a b"]` for a key that is no identifier.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub Vec<Step>);

/// A plan does not tell attribute names from map keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(untagged)]
pub enum Step {
    Name(Text),
    Index(usize),
}

impl Path {
    pub fn of(attribute: &str) -> Self {
        Self(vec![Step::Name(attribute.into())])
    }

    /// The top-level attribute.
    pub fn attribute(&self) -> Option<&str> {
        self.names().next()
    }

    /// The steps that are not indexes.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Name(name) => Some(name.as_str()),
            Step::Index(_) => None,
        })
    }

    pub fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Whether one of the two paths lies within the other.
    pub fn overlaps(&self, other: &Path) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Name(name) if is_identifier(name) => write!(f, "{}{name}", if position == 0 { "" } else { "." }),
            Step::Name(key) => {
                f.write_str("[")?;
                write_quoted(f, key)?;
                f.write_str("]")
            }
        })
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}
