//! Attribute values, after masking.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::address::write_quoted;
use super::{Named, Path, Step, Text, json};

/// Shown on one line, as JSON but for `(known after apply)` and `(sensitive)`.
///
/// `Unknown == Unknown`, though the two may turn out to differ.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// Exact, and spelled one way: `1.0` is read as `1`.
    Number(Text),
    String(Text),
    /// A list, set or tuple: plans do not say which.
    List(Box<[Value]>),
    Map(Map),
    Unknown,
    Secret(Secret),
}

/// Stands for a secret. Within one plan, two are equal exactly when the values were; across plans they do not compare.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Secret {
    pub(super) id: u64,
    pub(super) outline: Option<Arc<str>>,
}

impl Secret {
    pub const PLACEHOLDER: &str = "(sensitive)";

    /// For a string that only contains secrets, the text around them, with [`Self::PLACEHOLDER`] in their place.
    /// An outline of JSON is JSON still.
    pub fn outline(&self) -> Option<&str> {
        self.outline.as_deref()
    }
}

/// Members sorted by name. A null member is the same as none, and is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Map(pub(super) Named<Value>);

impl Map {
    /// Null if absent.
    pub fn get(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn len(&self) -> usize {
        self.0.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }
}

impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(members: I) -> Self {
        Self(members.into_iter().filter(|(_, value)| !value.is_null()).collect())
    }
}

impl Value {
    /// Reads a JSON document held in a string attribute, such as an IAM policy. Numbers stay exact.
    pub fn from_json(text: &str) -> Option<Self> {
        json::parse(serde_json::from_str(text).ok()?).ok()
    }

    /// A map's member. Null if absent; what lies within an unknown or a secret is that unknown or secret.
    pub fn get(&self, name: &str) -> &Value {
        match self {
            Self::Map(map) => map.get(name),
            Self::Unknown | Self::Secret(_) => self,
            _ => &Self::Null,
        }
    }

    /// Follows a path by the rules of [`Self::get`].
    pub fn at(&self, path: &Path) -> &Value {
        path.0.iter().fold(self, |value, step| match (step, value) {
            (Step::Name(name), _) => value.get(name),
            (Step::Index(_), Self::Unknown | Self::Secret(_)) => value,
            (Step::Index(index), _) => value.items().get(*index).unwrap_or(&Self::Null),
        })
    }

    /// A list's items; none for any other value.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A map's members; none for any other value.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Value)> {
        let members: &[_] = if let Self::Map(map) = self { &map.0.0 } else { &[] };
        members.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Null, `""`, `[]` or `{}`, which providers use interchangeably.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::String(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(map) => map.is_empty(),
            _ => false,
        }
    }

    pub fn has_unknown(&self) -> bool {
        self.any(&|value| matches!(value, Self::Unknown))
    }

    pub fn has_secret(&self) -> bool {
        self.any(&|value| matches!(value, Self::Secret(_)))
    }

    /// Calls `visit` on each value that is neither a list nor a map.
    pub(super) fn each_leaf_mut(&mut self, visit: &mut impl FnMut(&mut Value)) {
        match self {
            Self::List(items) => items.iter_mut().for_each(|item| item.each_leaf_mut(visit)),
            Self::Map(map) => map.0.0.iter_mut().for_each(|(_, value)| value.each_leaf_mut(visit)),
            leaf => visit(leaf),
        }
    }

    /// Whether this value, or one within it, passes the test.
    pub fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        test(self) || self.items().iter().chain(self.members().map(|(_, value)| value)).any(|inner| inner.any(test))
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |position| if position == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Number(digits) => f.write_str(digits),
            Self::String(text) => write_quoted(f, text),
            Self::Unknown => f.write_str("(known after apply)"),
            Self::Secret(Secret { outline: Some(outline), .. }) => write_quoted(f, outline),
            Self::Secret(_) => f.write_str(Secret::PLACEHOLDER),
            Self::List(items) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(position, item)| write!(f, "{}{item}", comma(position)))?;
                f.write_str("]")
            }
            Self::Map(map) => {
                f.write_str("{")?;
                for (position, (name, value)) in map.iter().enumerate() {
                    f.write_str(comma(position))?;
                    write_quoted(f, name)?;
                    write!(f, ": {value}")?;
                }
                f.write_str("}")
            }
        }
    }
}
