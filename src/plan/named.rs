//! A small map. A large plan has tens of thousands, so each is one allocation of exactly its size.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Text;

/// Sorted by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Named<T>(pub(super) Box<[(Text, T)]>);

impl<T> Named<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        // Most names differ in length, so among a few dozen a scan compares fewer bytes than a search.
        if self.0.len() <= 64 {
            return self.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        }
        self.0.binary_search_by(|(key, _)| key.as_str().cmp(name)).ok().map(|found| &self.0[found].1)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Text, T)> {
        self.0.iter()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.iter().map(|(_, value)| value)
    }
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<'a, T> IntoIterator for &'a Named<T> {
    type Item = &'a (Text, T);
    type IntoIter = std::slice::Iter<'a, (Text, T)>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Of two members with one name, the first is kept.
impl<T> FromIterator<(Text, T)> for Named<T> {
    fn from_iter<I: IntoIterator<Item = (Text, T)>>(members: I) -> Self {
        let mut members = Vec::from_iter(members);
        if !members.is_sorted_by(|a, b| a.0 < b.0) {
            members.sort_by(|a, b| a.0.cmp(&b.0));
            members.dedup_by(|a, b| a.0 == b.0);
        }
        Self(members.into())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
            type Value = Named<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Named<T>, A::Error> {
                std::iter::from_fn(|| access.next_entry().transpose()).collect()
            }
        }
        deserializer.deserialize_map(Members(PhantomData))
    }
}
