//! One resource across environments as a table, which stays narrow however many there are.

use std::borrow::Cow;
use std::cmp::Reverse;

use itertools::Itertools;

use super::{Room, Table, gather};
use crate::compare::{Age, Compared, Difference};
use crate::plan::{Action, Value};
use crate::report::markup::clip_apart;
use crate::report::text::{Text, aside, code, name, strong, text};

/// More environments than this share a column where they are equal.
const APART: usize = 3;
const WIDEST: usize = 4;
const LONGEST_VALUE: usize = 80;

struct Row {
    label: Text,
    /// One for each environment.
    cells: Vec<Text>,
    source: Text,
}

pub fn table(
    names: &[&str],
    resource: &Compared,
    actions: Option<&[Option<&Action>]>,
    differences: &[&Difference],
    room: &Room,
) -> Table {
    let actions = actions.map(|actions| Row {
        label: aside("this pull request"),
        cells: actions.iter().copied().map(action).collect(),
        source: Text::default(),
    });
    let rows =
        actions.into_iter().chain(differences.iter().map(|difference| row(names, difference, room))).collect_vec();

    let column =
        |&plan: &usize| (rows.iter().map(|row| &row.cells[plan]).collect_vec(), (names.len() <= APART).then_some(plan));
    let equal = gather(0..names.len(), column);
    let listed = |plans: &[usize]| Text::some(plans.iter().map(|&plan| name(names[plan])), room.readable(WIDEST));
    let heads = match equal.len() {
        ..=WIDEST => equal.iter().map(|plans| listed(plans)).collect(),
        _ => vec![text!("Most"), text!("Except")],
    };
    let cells = |row: &Row| match equal.len() {
        ..=WIDEST => equal.iter().map(|plans| row.cells[plans[0]].clone()).collect(),
        _ => {
            let mut alike = gather(0..names.len(), |&plan| &row.cells[plan]);
            alike.sort_by_key(|plans| Reverse(plans.len()));
            let is_usual = alike.first().map(Vec::len) > alike.get(1).map(Vec::len);
            let usual = is_usual.then(|| row.cells[alike.remove(0)[0]].clone());
            // The last environment matters most, so it is never the one cut off.
            alike.sort_by_key(|plans| Reverse(plans.last().copied()));
            let odd = alike.iter().map(|plans| text!("{} in {}", row.cells[plans[0]].clone(), strong(listed(plans))));
            vec![usual.unwrap_or_default(), Text::some(odd, room.readable(2 * WIDEST))]
        }
    };
    let line = |first: Text, middle: Vec<Text>, last: Text| [vec![first], middle, vec![last]].concat();
    let lines = rows.iter().map(|row| line(row.label.clone(), cells(row), row.source.clone())).collect();
    Table::new(line(code(resource.address), heads, text!("Comes from")), lines).without_empty_columns()
}

fn action(action: Option<&Action>) -> Text {
    match action {
        None => aside("absent"),
        Some(Action::NoOp) => text!("no change"),
        Some(action) if action.destroys() => strong(action.name()),
        Some(action) => action.name().into(),
    }
}

fn row(names: &[&str], difference: &Difference, room: &Room) -> Row {
    let is_shown = |value: &Value| !value.is_null();
    let values = difference.values.iter().flatten().filter(|value| is_shown(value));
    let mut shown = values.map(ToString::to_string).collect_vec();
    clip_apart(&mut shown, room.readable(LONGEST_VALUE));
    let mut shown = shown.into_iter();
    let cell = |value: &Option<Cow<Value>>| match value {
        None => aside("absent"),
        Some(value) if is_shown(value) => code(shown.next().unwrap_or_default()),
        Some(_) => aside("not set"),
    };
    let age = if difference.age == Age::New && !difference.name_only { aside("new") } else { Text::default() };
    let last = names.last().copied().map(name).unwrap_or_default();
    let weaker = difference.less_protected.then(|| text!("⚠️ {}", strong(text!("{} is less protected", last))));
    let source = match difference.diverged {
        true => text!("⚠️ no variable: the code differs"),
        false => Text::join(difference.sources.iter().map(code), ", "),
    };
    Row {
        label: Text::dotted([code(&difference.attribute), age, weaker.unwrap_or_default()]),
        cells: difference.values.iter().map(cell).collect(),
        source,
    }
}
