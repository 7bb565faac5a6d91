//! Masking, in two passes: what is secret where it stands, then the copies of that anywhere in the plan.

mod copies;
mod encodings;
mod inline;
mod names;
mod walk;

use std::hash::{BuildHasher, RandomState};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Secret, Text, Value, scrub};
use copies::Copies;
pub use names::is_credential;
use walk::{Key, Walk, is_named_credential, within};

/// The shortest credential whose copies are sought.
const SHORTEST_CREDENTIAL: usize = 6;

/// The values of one object, output or set of variables.
pub struct Sides {
    pub before: Value,
    /// None when it is the same as before, as for most of a large plan.
    pub after: Option<Value>,
    pub import_id: Value,
}

impl Sides {
    pub fn of(value: Value) -> Self {
        Self { before: value, after: None, import_id: Value::Null }
    }

    pub fn after(&self) -> &Value {
        self.after.as_ref().unwrap_or(&self.before)
    }

    fn objects(&self) -> impl Iterator<Item = &Value> {
        [&self.before].into_iter().chain(&self.after)
    }

    fn objects_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        [&mut self.before].into_iter().chain(&mut self.after)
    }

    fn each_leaf_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        self.import_id.each_leaf_mut(&mut visit);
        self.objects_mut().for_each(|object| object.each_leaf_mut(&mut visit));
    }

    fn digests(&self) -> impl Iterator<Item = &str> {
        let attributes = self.objects().flat_map(Value::members);
        attributes.filter_map(|(name, value)| value.as_str().filter(|text| names::is_digest(name, text)))
    }
}

/// Secrets in clear, kept only until their copies are masked.
#[derive(Default)]
pub struct Found {
    marked: Vec<Text>,
    /// Those under a credential's key, which are sought even when short.
    credentials: Vec<Text>,
    /// Marked where they are published. One that names an object of the plan does not make that name secret.
    published: Vec<Text>,
}

impl Found {
    pub fn extend(&mut self, other: Found) {
        self.marked.extend(other.marked);
        self.credentials.extend(other.credentials);
        self.published.extend(other.published);
    }

    fn sort_out_published(&mut self, objects: &[&mut Sides]) {
        if !self.published.is_empty() {
            let objects = objects.iter().flat_map(|sides| sides.objects());
            let identifiers = objects.flat_map(|object| names::IDENTIFIERS.map(|name| object.get(name).as_str()));
            let identifiers: HashSet<_> = identifiers.flatten().collect();
            self.marked.extend(self.published.drain(..).filter(|text| !identifiers.contains(text.as_str())));
        }
    }

    /// Notes the secrets in an argument's literal or a variable's default, which is not kept.
    pub fn note_argument(&mut self, resource_type: &str, name: &str, mut value: Value, sensitive: bool) {
        let mut walk = Walk { masker: &Masker::default(), resource_type, found: self };
        walk.member(name, &mut value, &[&Value::Bool(sensitive)]);
    }
}

/// Gives equal secrets equal ids, with a key that is forgotten once the plan is read.
#[derive(Default)]
pub struct Masker(RandomState);

impl Masker {
    /// Masks what either of the plan's masks marks, and what its name gives away.
    pub fn mask_object(&self, resource_type: &str, sides: &mut Sides, masks: &[&Value], found: &mut Found) {
        let (publishes, earlier) = (
            sides.objects().filter(|it| !it.is_null()).all(|it| names::publishes(resource_type, it)),
            found.marked.len(),
        );
        let mut walk = Walk { masker: self, resource_type, found };
        let masks: Vec<_> = masks.iter().copied().filter(|mask| !mask.is_null()).collect();
        let by_type =
            sides.objects().map(|object| names::secret_attributes(resource_type, object)).max().unwrap_or(&[]);
        let mut marks = Vec::new();
        for object in sides.objects_mut() {
            let Value::Map(attributes) = object else {
                walk.value(object, &masks, Key::Plain);
                continue;
            };
            let value_is_credential = is_named_credential(attributes);
            // Attribute by attribute, so that their names show even where the whole object is marked.
            for (name, value) in &mut attributes.0.0 {
                marks.clear();
                marks.extend(within(&masks, name));
                if let Some(original) = names::mirrored(name) {
                    marks.extend(within(&masks, original));
                }
                if by_type.contains(&name.as_str()) {
                    marks.push(&Value::Bool(true));
                }
                let name = if value_is_credential && name == "value" { "secret_value" } else { name.as_str() };
                walk.member(name, value, &marks);
            }
        }
        let imports_secret = resource_type.starts_with("random_") && !by_type.is_empty();
        walk.value(&mut sides.import_id, &[&Value::Bool(imports_secret)], Key::Plain);
        if publishes {
            found.published.extend(found.marked.drain(earlier..));
        }
        let is_given_secrets = |release: &Value| names::HELM_INPUTS.iter().any(|name| release.get(name).has_secret());
        if resource_type == "helm_release" && sides.objects().any(is_given_secrets) {
            sides.objects_mut().for_each(|release| self.hide_renderings(release, &names::HELM_INPUTS));
        }
    }

    /// Helm's copy of its values is in another format, in which their text cannot be found.
    fn hide_renderings(&self, value: &mut Value, skipped: &[&str]) {
        match value {
            Value::List(items) => items.iter_mut().for_each(|item| self.hide_renderings(item, &[])),
            Value::Map(map) => {
                for (name, member) in map.0.0.iter_mut().filter(|(name, _)| !skipped.contains(&name.as_str())) {
                    if names::HELM_RENDERINGS.contains(&name.as_str()) {
                        self.hide(member);
                    }
                    self.hide_renderings(member, &[]);
                }
            }
            _ => {}
        }
    }

    pub fn mask_named(&self, name: &str, value: &mut Value, sensitive: bool, found: &mut Found) {
        Walk { masker: self, resource_type: "", found }.member(name, value, &[&Value::Bool(sensitive)]);
    }

    pub fn mask_output(&self, name: &str, sides: &mut Sides, sensitive: bool, found: &mut Found) {
        // Terraform makes an output that hands on a whole resource sensitive. Its name and region are no
        // secrets for that, and the resource's own masks tell what is.
        let is_resource = |value: &Value| !value.get("id").is_null() && value.members().count() >= 8;
        for value in sides.objects_mut() {
            self.mask_named(name, value, sensitive && !value.any(&is_resource), found);
            if sensitive {
                self.hide(value);
            }
        }
    }

    /// Masks a value without seeking its copies.
    pub fn hide(&self, value: &mut Value) {
        if !value.is_empty() && !matches!(value, Value::Unknown | Value::Secret(_)) {
            *value = Value::Secret(Secret { id: self.0.hash_one(&*value), outline: None });
        }
    }

    /// The second pass. Returns the means to mask other text of the plan.
    pub fn mask_copies(&self, mut found: Found, objects: &mut [&mut Sides]) -> Copies {
        found.sort_out_published(objects);
        let mut copies = Copies::new(&found);
        let holds_secret = |value: &Value| match value {
            Value::String(text) => copies.masked(text).is_some(),
            other => matches!(other, Value::Secret(_)),
        };
        let digests: Vec<Text> = (objects.par_iter())
            .filter(|sides| sides.digests().next().is_some() && sides.objects().any(|it| it.any(&holds_secret)))
            .flat_map_iter(|sides| sides.digests().map(Text::from))
            .collect();
        if !digests.is_empty() {
            found.marked.extend(digests);
            copies = Copies::new(&found);
        }
        objects.par_iter_mut().for_each(|sides| sides.each_leaf_mut(|leaf| self.mask_copy(leaf, &copies)));

        // Numbered in order of appearance, so that the ids say nothing and are the same on every reading.
        let mut numbers = HashMap::default();
        for sides in objects {
            sides.each_leaf_mut(|leaf| {
                if let Value::Secret(secret) = leaf {
                    let next = numbers.len() as u64 + 1;
                    secret.id = *numbers.entry(secret.id).or_insert(next);
                }
            });
        }
        copies
    }

    fn mask_copy(&self, leaf: &mut Value, copies: &Copies) {
        let (Value::String(text) | Value::Number(text)) = &*leaf else { return };
        // Text that looks like a placeholder would be read as one after scrubbing.
        let Some(outline) = copies.masked(text).or_else(|| scrub::is_placeholder(text).then(|| text.to_string()))
        else {
            return;
        };
        let outline = (outline != Secret::PLACEHOLDER).then(|| outline.into());
        *leaf = Value::Secret(Secret { id: self.0.hash_one(&*leaf), outline });
    }
}
