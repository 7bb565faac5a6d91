//! What changes in one object, as lines that a person can read. Made on demand: most are never shown.

pub mod document;
pub mod elements;
mod text;
mod walk;

use foldhash::HashSet;
use itertools::{EitherOrBoth, Itertools};

use crate::plan::{Action, Path, Plan, Resource, Step, Value};
use walk::{Hide, Walk};

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// Those that force a replacement first. None for an update of only a sensitivity or a write-only value.
    pub changes: Vec<Change>,
    /// Attributes left out because they are only recomputed.
    pub hidden: usize,
}

#[derive(Clone, Debug)]
pub struct Change {
    /// Goes on into a JSON or YAML document held in a string. An index is the element's place after the change,
    /// or before it if the element is removed.
    pub path: Path,
    pub edit: Edit,
    pub forces_replacement: bool,
    /// Names the innermost list element on the path that has a name: `name = "DB_HOST"`.
    pub element: Option<String>,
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
    /// The elements that a list keeps stand in another order.
    Reordered,
    /// Text in which only a secret changes.
    SecretOnly,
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
    /// For a creation, every attribute that is known or that the code sets; for a deletion, nothing.
    pub fn of(resource: &Resource, plan: &Plan) -> Self {
        if resource.after.is_null() || resource.action == Action::NoOp {
            return Self::default();
        }
        let mut diff = Walk::new(Hide::recomputed(resource, plan)).run(&resource.before, &resource.after);
        if diff.changes.is_empty() && resource.action == Action::Update {
            diff = Self::between(&resource.before, &resource.after);
        }
        diff.put_forcing_first(resource);
        diff
    }

    /// For outputs and drift.
    pub fn between(before: &Value, after: &Value) -> Self {
        let diff = Walk::new(Hide::Empties).run(before, after);
        if diff.changes.is_empty() { Walk::new(Hide::Nothing).run(before, after) } else { diff }
    }

    /// Gives every forcing path a line, whatever was hidden there.
    fn put_forcing_first(&mut self, resource: &Resource) {
        if resource.forced_by.is_empty() {
            return;
        }
        let shown = Paths::new(self.changes.iter().map(|change| &change.path));
        let unshown: Vec<_> = resource.forced_by.iter().unique().filter(|path| !shown.overlaps(path)).collect();
        for path in unshown {
            let (before, after) = (resource.before.at(path), resource.after.at(path));
            let found = Walk::new(Hide::Nothing).under(path).run(before, after).changes;
            if found.is_empty() {
                let edit = Edit::Changed { before: before.clone(), after: after.clone() };
                self.changes.push(Change { path: path.clone(), edit, forces_replacement: true, element: None });
            }
            self.changes.extend(found);
        }
        let forcing = Paths::new(&resource.forced_by);
        self.changes.iter_mut().for_each(|change| change.forces_replacement = forcing.overlaps(&change.path));
        self.changes.sort_by_key(|change| !change.forces_replacement);
    }
}

/// Tells whether a path overlaps any of many, in a time that does not grow with their number.
pub(super) struct Paths<'a> {
    whole: HashSet<&'a [Step]>,
    prefixes: HashSet<&'a [Step]>,
}

impl<'a> Paths<'a> {
    pub(super) fn new(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let whole: HashSet<_> = paths.into_iter().map(|path| path.0.as_slice()).collect();
        Self { prefixes: whole.iter().flat_map(|steps| prefixes(steps)).collect(), whole }
    }

    pub(super) fn overlaps(&self, path: &Path) -> bool {
        self.prefixes.contains(path.0.as_slice()) || prefixes(&path.0).any(|prefix| self.whole.contains(prefix))
    }
}

fn prefixes(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    (0..=steps.len()).map(|length| &steps[..length])
}

/// Equal, but for null against `""`, `[]` or `{}`, at any depth.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(_), Value::Map(_) | Value::Null) | (Value::Null, Value::Map(_)) => {
            members(a, b).all(|(_, a, b)| same(a, b))
        }
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        _ => a == b || a.is_empty() && b.is_empty(),
    }
}

/// What a provider stores for an argument that is not set.
pub fn is_zero(value: &Value) -> bool {
    value.is_empty() || matches!(value, Value::Bool(false)) || matches!(value, Value::Number(digits) if digits == "0")
}

/// The members of either map, by name, with null for the side that lacks one.
pub fn members<'a>(a: &'a Value, b: &'a Value) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    a.members().merge_join_by(b.members(), |a, b| a.0.cmp(b.0)).map(|member| match member {
        EitherOrBoth::Both((name, a), (_, b)) => (name, a, b),
        EitherOrBoth::Left((name, a)) => (name, a, &Value::Null),
        EitherOrBoth::Right((name, b)) => (name, &Value::Null, b),
    })
}

/// The attributes that a provider copies into this one, along with its own defaults.
pub fn mirrored(attribute: &str) -> &'static [&'static str] {
    match attribute {
        "tags_all" => &["tags"],
        "terraform_labels" => &["labels", "resource_labels", "user_labels"],
        "effective_labels" => &["labels", "resource_labels", "user_labels", "terraform_labels"],
        "effective_annotations" => &["annotations"],
        _ => &[],
    }
}
