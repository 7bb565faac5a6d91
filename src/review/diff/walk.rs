//! Goes down two values together, and notes where they part.

use foldhash::HashSet;

use super::elements::{self, Pair};
use super::{Change, Diff, Edit, document, is_zero, members, mirrored, same, text};
use crate::plan::{Action, Path, Plan, Resource, Step, Text, Value};

/// What reads well on one line, in bytes.
const SHORT: usize = 160;

/// Documents within documents are opened this many times: each costs a pass over the text.
const DOCUMENT_DEPTH: usize = 3;

pub(super) enum Hide<'a> {
    Nothing,
    /// Null against empty.
    Empties,
    /// Empties, and what the provider fills in by itself.
    Recomputed(Arguments<'a>),
}

/// What the code sets on one object.
pub(super) struct Arguments<'a> {
    action: &'a Action,
    /// Paths without their indexes. None when the plan has no configuration for the object.
    set: Option<HashSet<Vec<&'a str>>>,
    before: &'a Value,
}

impl<'a> Hide<'a> {
    pub(super) fn recomputed(resource: &'a Resource, plan: &'a Plan) -> Self {
        let block = plan.configuration.as_ref().and_then(|root| root.block_of(&resource.address));
        let set = block.map(|block| block.arguments.iter().map(|argument| argument.path.names().collect()).collect());
        Self::Recomputed(Arguments { action: &resource.action, set, before: &resource.before })
    }
}

impl Arguments<'_> {
    /// Whether a value that becomes unknown here is the provider's own, and not one that the code takes from elsewhere.
    fn leave_to_provider(&self, path: &Path) -> bool {
        let names: Vec<_> = path.names().collect();
        let updated = *self.action == Action::Update;
        let Some(set) = &self.set else {
            return !updated || matches!(names[..], ["id" | "arn" | "etag" | "last_modified" | "last_updated"]);
        };
        let attribute = path.attribute().unwrap_or_default();
        // Plans omit dynamic blocks, so blocks that the configuration lacks may still be the code's.
        let may_be_dynamic = || {
            matches!(self.before.get(attribute).items(), [Value::Map(_), ..])
                && !set.iter().any(|argument| argument.first() == Some(&attribute))
        };
        !((1..=names.len()).any(|length| set.contains(&names[..length])) || updated && may_be_dynamic())
    }
}

pub(super) struct Walk<'a> {
    hide: Hide<'a>,
    path: Path,
    element: Option<String>,
    /// How many documents the path has gone into. In one, an empty value is not an absent one.
    documents: usize,
    diff: Diff,
}

impl<'a> Walk<'a> {
    pub(super) fn new(hide: Hide<'a>) -> Self {
        Self { hide, path: Path::default(), element: None, documents: 0, diff: Diff::default() }
    }

    pub(super) fn under(self, path: &Path) -> Self {
        Self { path: path.clone(), ..self }
    }

    pub(super) fn run(mut self, before: &Value, after: &Value) -> Diff {
        self.value(before, after);
        self.diff
    }

    fn is_strict(&self) -> bool {
        self.documents > 0 || matches!(self.hide, Hide::Nothing)
    }

    fn value(&mut self, before: &Value, after: &Value) {
        if before == after || !self.is_strict() && same(before, after) || self.is_unset_again(before, after) {
            return;
        }
        match (before, after) {
            (_, Value::Unknown) if self.is_recomputed() => self.diff.hidden += 1,
            _ if before.is_empty() && after.is_empty() => self.whole(before, after),
            (Value::Map(_) | Value::Null, Value::Map(_) | Value::Null) => self.map(before, after),
            (Value::List(_) | Value::Null, Value::List(_) | Value::Null) => self.list(before, after),
            _ => match text::of(before).zip(text::of(after)) {
                Some((old, new)) if old == new && !old.is_empty() => self.note(Edit::SecretOnly),
                Some((old, new)) => self.text((before, old), (after, new)),
                None => self.whole(before, after),
            },
        }
    }

    /// The state holds `false` or `0` for an argument that is not set, and a new object holds null.
    fn is_unset_again(&self, before: &Value, after: &Value) -> bool {
        let Hide::Recomputed(arguments) = &self.hide else { return false };
        self.documents == 0 && after.is_null() && is_zero(before) && arguments.action.creates()
    }

    fn is_recomputed(&self) -> bool {
        matches!(&self.hide, Hide::Recomputed(arguments) if arguments.leave_to_provider(&self.path))
    }

    fn map(&mut self, before: &Value, after: &Value) {
        for (name, old, new) in members(before, after).filter(|(_, old, new)| old != new) {
            self.path.0.push(Step::Name(name.into()));
            let originals = if self.is_strict() { &[] } else { mirrored(name) };
            if originals.is_empty() {
                self.value(old, new);
            } else if *new == Value::Unknown {
                self.diff.hidden += 1;
            } else {
                let is_repeat = |key: &str| {
                    originals.iter().any(|original| {
                        let (was, is) = (before.get(original).get(key), after.get(original).get(key));
                        was != is && (is == new.get(key) || is.has_secret())
                    })
                };
                let own = |copy: &Value| {
                    let kept = copy.members().filter(|(key, _)| !is_repeat(key));
                    Value::Map(kept.map(|(key, value)| (key.into(), value.clone())).collect())
                };
                self.value(&own(old), &own(new));
            }
            self.path.0.pop();
        }
    }

    fn list(&mut self, before: &Value, after: &Value) {
        let (old, new) = (before.items(), after.items());
        let is_plain = |list: &Value| is_short(list) && list.items().iter().all(|item| !matches!(item, Value::Map(_)));
        if (old.is_empty() || new.is_empty()) && is_plain(before) && is_plain(after) {
            return self.whole(before, after);
        }
        let matching = elements::pair(old, new);
        if matching.reordered && is_plain(before) && is_plain(after) {
            return self.whole(before, after);
        }
        let shown = self.diff.changes.len();
        for pair in matching.pairs {
            let (Pair::Both(_, index) | Pair::Removed(index) | Pair::Added(index)) = pair;
            self.path.0.push(Step::Index(index));
            match pair {
                Pair::Both(from, to) => self.inside_element(&old[from], &new[to]),
                Pair::Removed(from) => self.lone_element(&old[from], &Value::Null),
                Pair::Added(to) => self.lone_element(&Value::Null, &new[to]),
            }
            self.path.0.pop();
        }
        // Beside a real change, the order of rules is noise. That of arguments or of `ordered_` blocks is not.
        let is_sequence =
            !matches!(new, [Value::Map(_), ..]) || self.path.names().any(|name| name.starts_with("ordered_"));
        if matching.reordered && (is_sequence || self.diff.changes.len() == shown) {
            self.note(Edit::Reordered);
        }
    }

    fn inside_element(&mut self, before: &Value, after: &Value) {
        if before == after {
            return;
        }
        let outer = self.element.clone();
        if !before.is_null() && !after.is_null() {
            self.element = elements::label(before, after).or_else(|| outer.clone());
        }
        self.value(before, after);
        self.element = outer;
    }

    /// An element that comes or goes takes one line if it fits.
    fn lone_element(&mut self, before: &Value, after: &Value) {
        let (old, new) = (self.tidy(before), self.tidy(after));
        let shown = self.diff.changes.len();
        if !is_short(&old) || !is_short(&new) {
            self.inside_element(before, after);
        }
        if self.diff.changes.len() == shown {
            self.whole(&old, &new);
        }
    }

    /// Without the members that say nothing.
    fn tidy(&mut self, value: &Value) -> Value {
        match value {
            _ if self.is_strict() => value.clone(),
            Value::List(items) => Value::List(items.iter().map(|item| self.tidy(item)).collect()),
            Value::Map(map) => {
                let tidy_member = |(name, member): (&str, &Value)| {
                    self.path.0.push(Step::Name(name.into()));
                    let is_noise = member.is_empty() || *member == Value::Unknown && self.is_recomputed();
                    let kept = (!is_noise).then(|| (Text::from(name), self.tidy(member)));
                    self.path.0.pop();
                    kept
                };
                Value::Map(map.iter().filter_map(tidy_member).collect())
            }
            _ => value.clone(),
        }
    }

    fn text(&mut self, (before, old): (&Value, &str), (after, new): (&Value, &str)) {
        let fits = |text: &str| text.len() <= SHORT && !text.trim_end().contains('\n');
        let is_one_sided = old.is_empty() || new.is_empty();
        if self.documents < DOCUMENT_DEPTH && !(is_one_sided && fits(old) && fits(new)) {
            // YAML that is new reads best as it was written.
            let read = |text: &str| match text {
                "" => Some(Value::Null),
                _ if is_one_sided => document::json(text),
                _ => document::read(text),
            };
            if let Some(old_document) = read(old)
                && let Some(new_document) = read(new)
            {
                if old_document != new_document {
                    self.documents += 1;
                    self.value(&old_document, &new_document);
                    self.documents -= 1;
                    return;
                }
                if document::drop_the_same(old, new) && !before.has_secret() && !after.has_secret() {
                    return self.note(Edit::Reformatted);
                }
            }
        }
        if fits(old) && fits(new) || is_one_sided && !old.contains('\n') && !new.contains('\n') {
            return self.whole(before, after);
        }

        self.note(Edit::Lines(text::lines(old, new)));
    }

    fn whole(&mut self, before: &Value, after: &Value) {
        self.note(match (before, after) {
            (Value::Null, _) => Edit::Added(after.clone()),
            (_, Value::Null) => Edit::Removed(before.clone()),
            _ => Edit::Changed { before: before.clone(), after: after.clone() },
        });
    }

    fn note(&mut self, edit: Edit) {
        let change = Change { path: self.path.clone(), edit, forces_replacement: false, element: self.element.clone() };
        self.diff.changes.push(change);
    }
}

/// Stops at the limit, so a large value costs no more than a small one.
fn is_short(value: &Value) -> bool {
    fn room_after(value: &Value, room: usize) -> Option<usize> {
        match value {
            Value::List(items) => items.iter().try_fold(room, |room, item| room_after(item, room.checked_sub(2)?)),
            Value::Map(map) => {
                map.iter().try_fold(room, |room, (name, member)| room_after(member, room.checked_sub(name.len() + 4)?))
            }
            _ => room.checked_sub(text::of(value).map_or(5, str::len)),
        }
    }
    room_after(value, SHORT).is_some()
}
