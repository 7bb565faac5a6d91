//! Long text, line by line.

use foldhash::HashMap;
use similar::{Algorithm, DiffTag};

use super::Line;
use crate::plan::Value;

/// Unchanged lines shown on each side of a change.
const CONTEXT: usize = 2;

/// Up to this many lines between the first change and the last, the diff is the shortest. That takes quadratic time.
const EXACT_LINES: usize = 2_000;

/// A longer line is cut down to where it changes.
const LONG_LINE: usize = 200;

/// Bytes kept on each side of the change in a long line.
const MARGIN: usize = 40;

/// A string, or the text around a secret. Null is the empty text.
pub(super) fn of(value: &Value) -> Option<&str> {
    match value {
        Value::Null => Some(""),
        Value::Secret(secret) => secret.outline(),
        _ => value.as_str(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Same,
    Removed,
    Added,
}

pub(super) fn lines(old: &str, new: &str) -> Vec<Line> {
    // A final newline gets a line of its own only when that is what tells the texts apart.
    let ends_alike = old.is_empty() || new.is_empty() || old.ends_with('\n') == new.ends_with('\n');
    let [old, new] = [old, new].map(|text| -> Vec<_> {
        if ends_alike { text.split_terminator('\n').collect() } else { text.split('\n').collect() }
    });
    let script = script(&old, &new);
    let runs: Vec<_> = script.chunk_by(|a, b| (a.0 == Fate::Same) == (b.0 == Fate::Same)).collect();
    let mut lines = Vec::new();
    for (position, run) in runs.iter().enumerate() {
        if run[0].0 != Fate::Same {
            changed(run, &mut lines);
            continue;
        }
        let head = if position == 0 { 0 } else { CONTEXT };
        let tail = if position + 1 == runs.len() { 0 } else { CONTEXT };
        let same = |(_, text): &(Fate, &str)| Line::Same(excerpt(text, 0, LONG_LINE));
        if run.len() <= head + tail + 1 {
            lines.extend(run.iter().map(same));
        } else {
            lines.extend(run[..head].iter().map(same));
            lines.push(Line::Skipped(run.len() - head - tail));
            lines.extend(run[run.len() - tail..].iter().map(same));
        }
    }
    lines
}

fn changed(run: &[(Fate, &str)], lines: &mut Vec<Line>) {
    let [removed, added] = [Fate::Removed, Fate::Added]
        .map(|fate| run.iter().filter(|line| line.0 == fate).map(|line| line.1).collect::<Vec<_>>());
    let against = |texts: &[&str], others: &[&str], position: usize| match others.get(position) {
        Some(other) if texts.len() == others.len() => where_it_differs(texts[position], other),
        _ => texts[position].to_owned(),
    };
    lines.extend((0..removed.len()).map(|position| Line::Removed(against(&removed, &added, position))));
    lines.extend((0..added.len()).map(|position| Line::Added(against(&added, &removed, position))));
}

fn where_it_differs(text: &str, other: &str) -> String {
    if text.len().max(other.len()) <= LONG_LINE {
        return text.to_owned();
    }
    let (head, tail) = equal_ends(text.as_bytes(), other.as_bytes());
    excerpt(text, head.saturating_sub(MARGIN), text.len() - tail + MARGIN)
}

fn excerpt(text: &str, start: usize, end: usize) -> String {
    let (start, end) = (text.floor_char_boundary(start), text.ceil_char_boundary(end));
    let ellipsis = |cut| if cut { "…" } else { "" };
    [ellipsis(start > 0), &text[start..end], ellipsis(end < text.len())].concat()
}

/// How many items are equal at the start, and how many of the rest at the end.
fn equal_ends<T: PartialEq>(a: &[T], b: &[T]) -> (usize, usize) {
    let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    (head, a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a == b).count())
}

fn script<'a>(old: &[&'a str], new: &[&'a str]) -> Vec<(Fate, &'a str)> {
    let (head, tail) = equal_ends(old, new);
    let (old_middle, new_middle) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    let mut script = Vec::new();
    let mut add = |fate, lines: &[&'a str]| script.extend(lines.iter().map(|line| (fate, *line)));
    add(Fate::Same, &old[..head]);
    if old_middle.len() + new_middle.len() <= EXACT_LINES {
        for operation in similar::capture_diff_slices(Algorithm::Myers, old_middle, new_middle) {
            if operation.tag() == DiffTag::Equal {
                add(Fate::Same, &old_middle[operation.old_range()]);
            } else {
                add(Fate::Removed, &old_middle[operation.old_range()]);
                add(Fate::Added, &new_middle[operation.new_range()]);
            }
        }
    } else {
        greedy(old_middle, new_middle, &mut add);
    }
    add(Fate::Same, &old[old.len() - tail..]);
    script
}

/// One pass: where two lines differ, drops the one that is farther from turning up in the other text.
fn greedy<'a>(old: &[&'a str], new: &[&'a str], add: &mut impl FnMut(Fate, &[&'a str])) {
    let mut places: HashMap<&str, [Vec<usize>; 2]> = HashMap::default();
    for (side, lines) in [old, new].into_iter().enumerate() {
        lines.iter().enumerate().for_each(|(place, line)| places.entry(line).or_default()[side].push(place));
    }
    let distance = |line: &str, side: usize, start: usize| {
        let places = &places[line][side];
        places.get(places.partition_point(|place| *place < start)).map_or(usize::MAX, |place| place - start)
    };
    let (mut from, mut to) = (0, 0);
    while from < old.len() && to < new.len() {
        if old[from] == new[to] {
            add(Fate::Same, &[old[from]]);
            (from, to) = (from + 1, to + 1);
        } else if distance(old[from], 1, to) >= distance(new[to], 0, from) {
            add(Fate::Removed, &[old[from]]);
            from += 1;
        } else {
            add(Fate::Added, &[new[to]]);
            to += 1;
        }
    }
    add(Fate::Removed, &old[from..]);
    add(Fate::Added, &new[to..]);
}
