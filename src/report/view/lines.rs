//! A diff as the lines of a `diff` block. The first column is ours alone, so a YAML dash is never a removal.

use unicode_width::UnicodeWidthStr;

use super::Room;
use crate::plan::Value;
use crate::report::markup::{clip, clip_apart};
use crate::report::text::Noun;
use crate::review::diff::{Change, Diff, Edit, Line};

const LONGEST_VALUE: usize = 400;
/// Longer paths are not aligned with the others.
const WIDEST_PATH: usize = 40;
/// For one object, where room is short.
const MOST_LINES: usize = 30;

/// `root` is put before each path: the name of an output.
pub fn lines(diff: &Diff, root: &str, room: &mut Room) -> Vec<String> {
    // No line is shorter than eight bytes, so one more than this cannot fit.
    let most = room.cap(MOST_LINES).min(room.left() / 8 + 1);
    let longest = if room.is_tight() { LONGEST_VALUE / 2 } else { room.readable(LONGEST_VALUE) };
    let path = |change: &Change| {
        let path = change.path.to_string();
        let dot = if root.is_empty() || path.is_empty() || path.starts_with('[') { "" } else { "." };
        clip(&format!("{root}{dot}{path}"), longest).into_owned()
    };
    let paths: Vec<_> = diff.changes.iter().take(most).map(path).collect();
    let width = paths.iter().map(|path| path.width()).filter(|width| *width <= WIDEST_PATH).max().unwrap_or(0);
    let all = diff.changes.iter().zip(&paths).flat_map(|(change, path)| {
        let text = if let Edit::Lines(text) = &change.edit { text.as_slice() } else { &[] };
        let path = format!("{path}{}", " ".repeat(width.saturating_sub(path.width())));
        [first_line(change, &path, longest)].into_iter().chain(text.iter().map(move |line| text_line(line, longest)))
    });
    let mut lines: Vec<_> = all.take(most).collect();

    let length = |change: &Change| if let Edit::Lines(text) = &change.edit { 1 + text.len() } else { 1 };
    let more = diff.changes.iter().map(length).sum::<usize>() - lines.len();
    if more > 0 {
        lines.push(format!("    # {} left out", Noun("more line", "more lines").count(more)));
        room.leave_out(1, Noun("long diff's end", "long diffs' ends"));
    }
    lines
}

fn first_line(change: &Change, path: &str, longest: usize) -> String {
    let one = |value: &Value| format!(" = {}", clip(&value.to_string(), longest));
    let (sign, value, remark) = match &change.edit {
        Edit::Added(value) => ('+', one(value), None),
        Edit::Removed(value) => ('-', one(value), None),
        Edit::Changed { before, after } => {
            let mut sides = [before.to_string(), after.to_string()];
            clip_apart(&mut sides, longest);
            ('!', format!(" = {} -> {}", sides[0], sides[1]), None)
        }
        Edit::Lines(_) => ('!', " =".into(), None),
        Edit::Reformatted => ('!', String::new(), Some("only reformatted")),
        Edit::Reordered => ('!', String::new(), Some("the same elements in another order")),
        Edit::SecretOnly => ('!', String::new(), Some("only a secret within it changes")),
    };
    let element = change.element.as_deref().map(|element| clip(element, longest));
    let remarks = [change.forces_replacement.then_some("forces replacement"), remark, element.as_deref()];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    format!("{sign}   {path}{value}{}{}", if remarks.is_empty() { "" } else { "  # " }, remarks.join("; "))
}

/// The bar keeps any line from starting with `/`, as a GitLab quick action does.
fn text_line(line: &Line, longest: usize) -> String {
    match line {
        Line::Same(text) => format!("      | {}", clip(text, longest)),
        Line::Removed(text) => format!("-     | {}", clip(text, longest)),
        Line::Added(text) => format!("+     | {}", clip(text, longest)),
        Line::Skipped(count) => format!("      # {}", Noun("unchanged line", "unchanged lines").count(*count)),
    }
}
