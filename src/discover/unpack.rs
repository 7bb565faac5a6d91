//! The plans inside an artifact or a folder. Archives are read in memory, and never unpacked to disk.

use std::io::{Cursor, Read};
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use zip::ZipArchive;

use super::name::words;
use super::{PlanName, has_plan_word, is_filler};
use crate::plan::{self, MOST_BYTES, Plan, ReadError};
use crate::policy::Policy;

pub const MOST_FILES: usize = 20_000;

/// An artifact's plans, masked, by path inside it. Empty if it holds only other things, such as a cost report.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub files: Vec<(String, Result<Arc<Plan>, ReadError>)>,
    /// Roughly the bytes of memory that it holds.
    pub weight: usize,
}

/// A file in an archive or a folder.
pub struct Entry {
    pub path: String,
    pub size: u64,
}

impl Contents {
    pub fn unreadable(error: ReadError) -> Self {
        Self { files: vec![(String::new(), Err(error))], weight: 0 }
    }

    fn of_file(path: &str, bytes: Result<&[u8], ReadError>) -> Self {
        match bytes.clone().and_then(plan::read) {
            Ok(plans) => Self {
                files: plans.into_iter().map(|plan| (path.to_owned(), Ok(Arc::new(plan)))).collect(),
                weight: bytes.map_or(0, <[u8]>::len),
            },
            Err(ReadError::OtherJson) => Self::default(),
            Err(error) => Self { files: vec![(path.to_owned(), Err(error))], weight: 0 },
        }
    }

    fn merged(mut self, mut other: Self) -> Self {
        self.files.append(&mut other.files);
        Self { weight: self.weight + other.weight, ..self }
    }

    fn plans(&self) -> usize {
        self.files.iter().filter(|(_, read)| read.is_ok()).count()
    }
}

/// Reads an artifact: a zip, or a single file. Heavy on the processor.
pub fn unpack(bytes: &[u8]) -> Contents {
    if !bytes.starts_with(b"PK") {
        return Contents::of_file("", Ok(bytes));
    }
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else {
        return Contents::unreadable(ReadError::BrokenArchive);
    };
    if archive.len() > MOST_FILES {
        return Contents::unreadable(ReadError::TooManyFiles(MOST_FILES));
    }
    let entries = (0..archive.len()).map(|index| {
        let file = archive.by_index_raw(index).ok()?;
        Some(Entry { path: String::from_utf8_lossy(file.name_raw()).replace('\\', "/"), size: file.size() })
    });
    let Some(entries) = entries.collect::<Option<Vec<_>>>() else {
        return Contents::unreadable(ReadError::BrokenArchive);
    };
    // A saved plan is itself a zip.
    if ["tfplan", "tfstate"].iter().all(|name| entries.iter().any(|entry| entry.path == *name)) {
        return Contents::unreadable(ReadError::Binary);
    }
    sort_out(&entries, |index| {
        let (mut archive, claimed) = (archive.clone(), entries[index].size);
        let file = archive.by_index(index).map_err(|_| ReadError::BrokenArchive)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(claimed as usize + 1).map_err(|_| ReadError::TooLarge)?;
        file.take(claimed + 1).read_to_end(&mut bytes).map_err(|_| ReadError::BrokenArchive)?;
        if bytes.len() as u64 > claimed { Err(ReadError::BrokenArchive) } else { Ok(bytes) }
    })
}

/// Whether a file or folder of this name is a tool's own, and never holds a plan.
pub fn is_clutter(name: &str) -> bool {
    matches!(name, ".git" | ".terraform" | "node_modules" | "__MACOSX") || name.starts_with("._")
}

/// Finds the plans among files. `open` gives the bytes of the entry at an index.
pub fn sort_out(entries: &[Entry], open: impl Fn(usize) -> Result<Vec<u8>, ReadError> + Sync) -> Contents {
    let path = |index: &usize| entries[*index].path.as_str();
    let read_all = |indexes: &[usize]| {
        if indexes.iter().map(|index| u128::from(entries[*index].size)).sum::<u128>() > MOST_BYTES as u128 {
            return Contents::unreadable(ReadError::TooLarge);
        }
        let read = |index: &usize| Contents::of_file(path(index), open(*index).as_deref().map_err(Clone::clone));
        indexes.par_iter().map(read).reduce(Contents::default, Contents::merged)
    };
    let files =
        (0..entries.len()).filter(|index| !path(index).ends_with('/') && !path(index).split('/').any(is_clutter));
    let (json, mut others): (Vec<_>, Vec<_>) = files.partition(|index| path(index).to_lowercase().ends_with(".json"));

    let mut contents = read_all(&json);
    if contents.files.is_empty() {
        // No JSON plan: say what the artifact holds instead, once for each plan that it seems to have.
        others.retain(|index| !path(index).ends_with(".zip"));
        let mut instead = read_all(&others);
        instead.files.retain(|(_, read)| !matches!(read, Err(ReadError::NotJson | ReadError::Empty)));
        instead.files.sort_by_cached_key(|(path, read)| (stem(path).to_owned(), read.is_err()));
        instead.files.dedup_by(|(path, read), (kept, _)| read.is_err() && stem(path) == stem(kept));
        return instead;
    }
    if contents.plans() > 0 {
        contents.files.retain(|(path, read)| !read.as_ref().is_err_and(|error| is_meant_as_such(path, error)));
        others.retain(|index| is_saved_plan(path(index)));
        let mut saved = read_all(&unconverted(others, path, &contents));
        saved.files.retain(|(_, read)| *read == Err(ReadError::Binary));
        contents = contents.merged(saved);
    }
    contents
}

/// The saved plans that were never turned into JSON, and whose destructions would go unseen.
fn unconverted<'a>(mut saved: Vec<usize>, path: impl Fn(&usize) -> &'a str, json: &Contents) -> Vec<usize> {
    let name = |path: &str| {
        let words = words(stem(path));
        words.iter().map(|word| word.text).filter(|word| !is_filler(word)).join("-")
    };
    let environment = |name: &str| PlanName::new(name, &Policy::default()).environment;
    let names: HashSet<_> = json.files.iter().map(|(path, _)| name(path)).collect();
    let are_more = saved.len() > json.files.len();
    saved.retain(|index| !names.contains(&name(path(index))));
    if !are_more && !saved.is_empty() {
        // The two may only be named differently, unless they name different environments.
        let converted: Option<HashSet<_>> = names.iter().map(|name| environment(name)).collect();
        let is_missing = |own| converted.as_ref().is_some_and(|converted| !converted.contains(&own));
        saved.retain(|index| environment(&name(path(index))).is_some_and(is_missing));
    }
    saved
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A path without its file's ending.
fn stem(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, ending)| !ending.contains('/')).map_or(path, |(stem, _)| stem)
}

fn is_saved_plan(path: &str) -> bool {
    let name = file_name(path);
    has_plan_word(name)
        && name
            .rsplit_once('.')
            .is_none_or(|(_, ending)| matches!(ending, "tfplan" | "plan" | "bin" | "binary" | "out"))
}

/// A state or a log that is named as one was not meant to be the plan that lies beside it.
fn is_meant_as_such(path: &str, error: &ReadError) -> bool {
    let names: &[&str] = match error {
        ReadError::RawState | ReadError::ShownState => &["state", "tfstate"],
        ReadError::Log => &["log", "logs", "stream", "events"],
        ReadError::Excerpt => &["changes", "summary"],
        ReadError::Empty | ReadError::NotJson => &["cost", "costs", "infracost", "outputs", "log", "report", "tfvars"],
        _ => &[],
    };
    words(file_name(path)).iter().any(|word| names.contains(&word.text.to_lowercase().as_str()))
}
