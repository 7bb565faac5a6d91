//! A plan's name, from its artifact's name and its path. It goes into codes, so it must be the same in every run.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::{Contents, Gap, GapKind, Link, NamedPlan, PlanName};
use crate::phrase;
use crate::phrase::code;
use crate::plan::ReadError;
use crate::policy::Policy;

const PLAN_WORDS: [&str; 4] = ["plan", "plans", "tfplan", "tfplans"];
const FILLER_WORDS: [&str; 3] = ["tf", "terraform", "json"];
/// Words that tell a plan's other forms from its JSON.
const FORM_WORDS: [&str; 9] = ["default", "binary", "bin", "saved", "file", "text", "txt", "out", "output"];
/// Words that introduce a run's number, as in `pr-12`.
const LABELS: [&str; 8] = ["pr", "mr", "pull", "run", "attempt", "sha", "commit", "pipeline"];

/// An artifact that has been read.
#[derive(Clone, Debug)]
pub struct Upload {
    /// The artifact's name (on GitLab, the job's).
    pub name: String,
    pub contents: Arc<Contents>,
    pub run: Option<Link>,
    pub marks: RunMarks,
    /// The name was given with `NAME=`, and is kept as it is.
    pub is_named: bool,
}

/// What workflows put in a name to tell one run from another.
#[derive(Clone, Debug, Default)]
pub struct RunMarks {
    pub commits: Vec<String>,
    pub id: Option<u64>,
    pub attempt: Option<u64>,
    pub pull: Option<u64>,
}

pub(super) struct Word<'a> {
    separator: &'a str,
    pub text: &'a str,
}

pub(super) fn words(mut text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    while let Some(start) = text.find(char::is_alphanumeric) {
        let (separator, rest) = text.split_at(start);
        let (word, rest) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
        words.push(Word { separator: if matches!(separator, "_" | "." | "/") { separator } else { "-" }, text: word });
        text = rest;
    }
    words
}

pub(super) fn join<'a>(words: impl Iterator<Item = &'a Word<'a>>) -> String {
    words.flat_map(|word| [word.separator, word.text]).skip(1).collect()
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| word.eq_ignore_ascii_case(listed))
}

/// Whether an artifact or job is named for plans. `control-plane` is not.
pub fn has_plan_word(name: &str) -> bool {
    words(name).iter().any(|word| is_among(word.text, &PLAN_WORDS))
}

/// An artifact's name less what surely belongs to one run, so that a later upload is known to replace an earlier one.
pub fn lasting_name(name: &str, marks: &RunMarks) -> String {
    let words = words(name);
    let kept = marks.kept(&words, Doubt::Keep);
    if kept.len() == words.len() { name.to_owned() } else { join(kept.into_iter()) }
}

/// What to do with a small number that equals the attempt or the pull request's, but may belong to the name.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    Keep,
    Drop,
}

impl RunMarks {
    fn kept<'a>(&self, words: &'a [Word<'a>], doubt: Doubt) -> Vec<&'a Word<'a>> {
        const REGION_ENDS: [&str; 6] = ["east", "west", "north", "south", "central", "region"];
        let (mut kept, mut follows_mark): (Vec<&Word>, _) = (Vec::new(), false);
        for (position, word) in words.iter().enumerate() {
            let previous =
                position.checked_sub(1).map_or(String::new(), |previous| words[previous].text.to_lowercase());
            let (label, digits) = word.text.split_at(word.text.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
            let number = digits
                .parse::<u64>()
                .ok()
                .filter(|_| !digits.starts_with('0') && (label.is_empty() || is_among(label, &LABELS)));
            let is = |mark: Option<u64>| number.is_some() && number == mark;
            let has_label = !label.is_empty() || is_among(&previous, &LABELS);
            let is_last = words[position + 1..].iter().all(|word| is_filler(word.text));
            let is_sure = (word.text.len() >= 7 && self.commits.iter().any(|commit| commit.starts_with(word.text)))
                || (is(self.id) && (has_label || digits.len() > 2))
                || (is(self.pull) && has_label)
                || (number.is_some() && number <= self.attempt && (follows_mark || previous == "attempt"));
            let is_likely = (is(self.id) || is(self.pull) || (is(self.attempt) && is_last))
                && !REGION_ENDS.iter().any(|end| previous.ends_with(end));
            follows_mark = is_sure || (is_likely && doubt == Doubt::Drop);
            if !follows_mark {
                kept.push(word);
            } else if is_among(&previous, &LABELS) {
                kept.pop();
            }
        }
        kept
    }
}

/// Whether a plan's name leaves this word out.
pub fn is_filler(word: &str) -> bool {
    is_among(word, &PLAN_WORDS) || is_among(word, &FILLER_WORDS)
}

impl Upload {
    /// The names that a file could have, from the plainest to the one that says all.
    fn names(&self, path: &str) -> [String; 3] {
        let path = without_terragrunt_cache(path);
        let plain = |doubt: Doubt| {
            let (folders, file) = path.rsplit_once('/').unwrap_or(("", &path));
            let stem = if file.to_lowercase().ends_with(".json") {
                file
            } else {
                file.rsplit_once('.').map_or(file, |it| it.0)
            };
            let clean = |text: &str, doubt: Doubt| {
                let clean = |segment: &str| {
                    join(self.marks.kept(&words(segment), doubt).into_iter().filter(|word| !is_filler(word.text)))
                };
                text.split('/').map(clean).collect::<Vec<_>>()
            };
            // An artifact's name cannot hold a slash, so one named for its folder is named by that folder.
            let spelled =
                |segments: Vec<String>| segments.iter().flat_map(|it| words(it)).map(|word| word.text).join("-");
            let repeats_folder = spelled(clean(&self.name, Doubt::Keep)) == spelled(clean(folders, Doubt::Keep));
            let artifact = if self.is_named {
                vec![self.name.clone()]
            } else if repeats_folder {
                Vec::new()
            } else {
                clean(&self.name, doubt)
            };
            let inside = [clean(folders, Doubt::Keep), clean(stem, doubt)].concat();
            let inside = inside.into_iter().filter(|_| !self.is_named || self.contents.files.len() > 1);
            let name = artifact.into_iter().chain(inside).filter(|segment| !segment.is_empty()).dedup().join("/");
            if name.is_empty() { "default".to_owned() } else { name }
        };
        let whole = [self.name.as_str(), path.strip_suffix(".json").unwrap_or(&path)];
        [plain(Doubt::Drop), plain(Doubt::Keep), whole.into_iter().filter(|part| !part.is_empty()).join("/")]
    }
}

/// What a plan's JSON and its other forms have in common: the run, and the words of the name.
fn identity<'a>(upload: &'a Upload, path: &str) -> Option<(&'a Link, BTreeSet<String>)> {
    let [_, name, _] = upload.names(path);
    let telling = words(&name).into_iter().filter(|word| !is_among(word.text, &FORM_WORDS));
    Some((upload.run.as_ref()?, telling.map(|word| word.text.to_lowercase()).collect()))
}

fn is_another_form(error: &ReadError) -> bool {
    matches!(error, ReadError::Binary | ReadError::TextPlan | ReadError::Log)
}

/// Terragrunt runs a unit in `.terragrunt-cache/HASH/HASH/…`, and the unit's folder is what names it.
fn without_terragrunt_cache(path: &str) -> String {
    match path.split_once(".terragrunt-cache/") {
        Some((unit, inside)) => format!("{unit}{}", inside.rsplit('/').next().unwrap_or(inside)),
        None => path.to_owned(),
    }
}

/// Gives every file a name of its own, in promotion order within each stack. Unreadable files become gaps.
pub fn name_plans(uploads: &[Upload], policy: &Policy) -> (Vec<NamedPlan>, Vec<Gap>) {
    let files =
        uploads.iter().flat_map(|upload| upload.contents.files.iter().map(move |(path, read)| (upload, path, read)));
    let mut files: Vec<_> = files.sorted_by_key(|(upload, path, _)| (&upload.name, *path)).collect();
    // A run often keeps the saved plan too, for its apply job.
    let readable = files.iter().filter(|(_, _, read)| read.is_ok());
    let readable: HashSet<_> = readable.filter_map(|(upload, path, _)| identity(upload, path)).collect();
    files.retain(|(upload, path, read)| {
        !(read.as_ref().is_err_and(is_another_form) && identity(upload, path).is_some_and(|it| readable.contains(&it)))
    });
    let names = choose(files.iter().map(|(upload, path, _)| upload.names(path)).collect(), policy);
    let (mut plans, mut gaps) = (Vec::new(), Vec::new());
    for ((upload, path, read), name) in files.into_iter().zip(names) {
        match read {
            Ok(plan) => plans.push(NamedPlan {
                name: PlanName::new(&name, policy),
                plan: Arc::clone(plan),
                run: upload.run.clone(),
            }),
            Err(error) => {
                let file = if path.is_empty() || upload.name.is_empty() {
                    code(format_args!("{}{path}", upload.name))
                } else {
                    phrase!("{} in {}", code(path), code(&upload.name))
                };
                let cause = phrase!("{} cannot be reviewed: {}.", file, error.cause());
                let mut remedy = error.remedy();
                if is_another_form(error) && !readable.is_empty() {
                    remedy.push(" If its JSON is here under another name, list only that artifact under `artifacts` in `.plangate.yml`.");
                }
                gaps.push(Gap { kind: GapKind::Unreadable, plan: name, cause, remedy });
            }
        }
    }
    plans.sort_by(|a, b| (&a.name.stack, a.name.rank, &a.name.full).cmp(&(&b.name.stack, b.name.rank, &b.name.full)));
    (plans, gaps)
}

fn choose(candidates: Vec<[String; 3]>, policy: &Policy) -> Vec<String> {
    let without_digits = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let series = candidates.iter().map(|[_, careful, _]| careful).unique().counts_by(|name| without_digits(name));
    // `cluster-1` keeps its number beside `cluster-2`, or where the policy lists it.
    let plain: Vec<&String> = (candidates.iter())
        .map(|[eager, careful, _]| {
            let is_meant =
                series[&without_digits(careful)] > 1 || policy.plans.iter().any(|plan| plan.name == *careful);
            if is_meant { careful } else { eager }
        })
        .collect();
    // Several plans in one file, or in equal files, cannot be told apart but by their order.
    let spellings =
        plain.iter().zip(&candidates).map(|(name, [.., whole])| (*name, whole)).unique().counts_by(|(name, _)| name);
    let mut taken: HashSet<String> = HashSet::default();
    let mut tries = foldhash::HashMap::default();
    let names = plain.iter().zip(&candidates).map(|(name, [.., whole])| {
        let wanted = if spellings[name] > 1 { whole } else { *name };
        loop {
            let number = *tries.entry(wanted).and_modify(|number| *number += 1).or_insert(1);
            let name = if number == 1 { wanted.clone() } else { format!("{wanted}-{number}") };
            if taken.insert(name.clone()) {
                return name;
            }
        }
    });
    names.collect()
}
