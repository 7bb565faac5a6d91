//! How much more a report may hold. Parts are made one at a time, and only while there is room for them.

use std::io;

use serde::Serialize;

use crate::report::text::{Noun, Text};

pub struct Room {
    density: Density,
    left: usize,
    ran_out: bool,
    left_out: Vec<(Noun, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Density {
    /// A terminal: nothing is weighed or shortened.
    Unlimited,
    /// A comment that may hold everything.
    Everything,
    /// A comment that cannot: long lists are cut, to leave room for what follows them.
    Tight,
}

/// About the bytes that a part takes in Markdown.
pub fn weight(part: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, part).map_or(usize::MAX, |()| counter.0)
}

impl Room {
    fn new(density: Density, left: usize) -> Self {
        Self { density, left, ran_out: false, left_out: Vec::new() }
    }

    pub fn unlimited() -> Self {
        Self::new(Density::Unlimited, usize::MAX)
    }

    pub fn for_everything(bytes: usize) -> Self {
        Self::new(Density::Everything, bytes)
    }

    pub fn tight(bytes: usize) -> Self {
        Self::new(Density::Tight, bytes)
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn ran_out(&self) -> bool {
        self.ran_out
    }

    pub fn is_tight(&self) -> bool {
        self.density == Density::Tight
    }

    /// `most` where room is short.
    pub fn cap(&self, most: usize) -> usize {
        if self.is_tight() { most } else { usize::MAX }
    }

    /// `most` in any comment, where more would not be read.
    pub fn readable(&self, most: usize) -> usize {
        if self.density == Density::Unlimited { usize::MAX } else { most }
    }

    /// Makes room for a part, if there is any.
    pub fn take(&mut self, part: &impl Serialize) -> bool {
        if self.density == Density::Unlimited {
            return true;
        }
        let left = self.left.checked_sub(weight(part));
        self.left = left.unwrap_or(self.left);
        self.ran_out |= left.is_none();
        left.is_some()
    }

    pub fn admit<T: Serialize>(&mut self, part: T) -> Option<T> {
        self.take(&part).then_some(part)
    }

    /// The parts up to the first that does not fit. Those after it are never made.
    pub fn fill<T: Serialize>(&mut self, parts: impl IntoIterator<Item = T>) -> Vec<T> {
        parts.into_iter().map_while(|part| self.admit(part)).collect()
    }

    /// Where room is short, keeps `bytes` of it out of reach for a while.
    pub fn keeping<T>(&mut self, bytes: usize, build: impl FnOnce(&mut Self) -> T) -> T {
        let kept = if self.is_tight() { bytes.min(self.left) } else { 0 };
        self.left -= kept;
        let built = build(self);
        self.left += kept;
        built
    }

    /// Where room is short, allows one of `parts` equal shares of it.
    pub fn share<T>(&mut self, parts: usize, build: impl FnOnce(&mut Self) -> T) -> T {
        self.keeping(self.left - self.left / parts.max(1), build)
    }

    pub fn leave_out(&mut self, count: usize, what: Noun) {
        match self.left_out.iter_mut().find(|(known, _)| *known == what) {
            Some((_, total)) => *total += count,
            None if count > 0 => self.left_out.push((what, count)),
            None => {}
        }
    }

    /// "3 findings and 20 updates".
    pub fn left_out(&self) -> Text {
        Text::list(self.left_out.iter().map(|(what, count)| what.count(*count)))
    }
}
