//! The environments of each stack side by side: what this change makes matter is open, the rest folded.

use itertools::Itertools;

use super::{Fold, Room, Section, Table, columns, gather};
use crate::assess::Assessment;
use crate::compare::{Age, Compared, Comparison, Difference, OnlyIn};
use crate::report::text::{Noun, Text, code, name, strong, text};
use crate::review::Review;

/// Further stacks share one fold.
const OPEN_STACKS: usize = 2;
/// Further resources of a stack are folded.
const OPEN_TABLES: usize = 5;

const DIFFERENCES: Noun = Noun("difference between environments", "differences between environments");

#[derive(Clone, Copy, PartialEq)]
enum Shelf {
    Open,
    Standing,
    NameOnly,
    Removed,
}

fn shelf(resource: &Compared, difference: &Difference) -> Shelf {
    match difference {
        Difference { age: Age::Removed, .. } => Shelf::Removed,
        Difference { less_protected: true, .. } => Shelf::Open,
        Difference { name_only: true, .. } => Shelf::NameOnly,
        Difference { age: Age::Standing, .. } if !resource.touched => Shelf::Standing,
        _ => Shelf::Open,
    }
}

pub fn sections(assessment: &Assessment, room: &mut Room) -> Vec<Section> {
    let stacks = assessment.comparisons.iter().map(|comparison| Stack::new(comparison, &assessment.reviews));
    let stacks = stacks.filter(|stack| !stack.comparison.resources.is_empty() || !stack.comparison.only_in.is_empty());
    let mut stacks = stacks.collect_vec();
    stacks.sort_by_cached_key(|stack| {
        let any = |test: fn(&Compared) -> bool| stack.comparison.resources.iter().any(test);
        (!any(|it| !it.unrehearsed.is_empty()), !any(|it| it.actions.is_some()), !any(|it| it.touched))
    });
    let rest = stacks.split_off(stacks.len().min(room.readable(OPEN_STACKS)));
    let mut sections = stacks.iter().filter_map(|stack| stack.section(room)).collect_vec();

    let mut fold = Fold::new(text!("Environments of {}", Noun("more stack", "more stacks").count(rest.len())));
    for stack in &rest {
        for shelf in [Shelf::Open, Shelf::Standing, Shelf::NameOnly] {
            fold.tables.extend(stack.tables(shelf, room));
        }
        fold.items.extend(stack.lone(stack.comparison.only_in.iter(), room));
    }
    sections.extend(fold.unless_empty().map(|fold| Section { folds: vec![fold], ..Section::default() }));
    sections
}

struct Stack<'a> {
    comparison: &'a Comparison<'a>,
    reviews: &'a [Review<'a>],
    names: Vec<&'a str>,
}

impl<'a> Stack<'a> {
    fn new(comparison: &'a Comparison<'a>, reviews: &'a [Review<'a>]) -> Self {
        let names = comparison.plans.iter().map(|&plan| reviews[plan].named.name.full.as_str()).collect();
        Self { comparison, reviews, names }
    }

    fn section(&self, room: &mut Room) -> Option<Section> {
        let mut tables = self.tables(Shelf::Open, room);
        let more = tables.split_off(tables.len().min(room.readable(OPEN_TABLES)));
        let (touched, untouched): (Vec<_>, Vec<_>) = self.comparison.only_in.iter().partition(|lone| lone.touched);
        let items = self.lone(touched.into_iter(), room);

        let standing = Noun("long-standing difference", "long-standing differences");
        let diverged = self.on(Shelf::Standing).filter(|difference| difference.diverged).count();
        let diverged = if diverged > 0 { text!("({} that no variable explains)", diverged) } else { Text::default() };
        let standing =
            text!("{} that this pull request leaves alone", standing.count(self.on(Shelf::Standing).count()));
        let name_only = Noun("more difference is", "more differences are").count(self.on(Shelf::NameOnly).count());
        let removed = Noun("difference ends", "differences end").count(self.on(Shelf::Removed).count());
        let lone = Noun("untouched resource is", "untouched resources are").count(untouched.len());
        let with_tables = |summary, tables| Fold { tables, ..Fold::new(summary) };
        let folds = [
            with_tables(Noun("more resource differs", "more resources differ").count(more.len()), more),
            with_tables(
                text!("{} with this change; the values are those before it", removed),
                self.tables(Shelf::Removed, room),
            ),
            with_tables(Text::join([standing, diverged], " "), self.tables(Shelf::Standing, room)),
            with_tables(text!("{} only the environment's name", name_only), self.tables(Shelf::NameOnly, room)),
            Fold {
                items: self.lone(untouched.into_iter(), room),
                ..Fold::new(text!("{} not in every environment", lone))
            },
        ];
        let names = match self.names.as_slice() {
            [first, _, _, _, .., last] => text!("{} environments, {} to {}", self.names.len(), name(first), name(last)),
            few => Text::list(few.iter().copied().map(name)),
        };
        let folds = folds.into_iter().filter_map(Fold::unless_empty).collect();
        Section { title: Some(text!("{}, after this change", names)), notes: Vec::new(), tables, items, folds }
            .unless_empty()
    }

    fn on(&self, wanted: Shelf) -> impl Iterator<Item = &Difference<'a>> {
        let resources = self.comparison.resources.iter();
        resources.flat_map(move |resource| resource.differences.iter().filter(move |it| shelf(resource, it) == wanted))
    }

    fn tables(&self, wanted: Shelf, room: &mut Room) -> Vec<Table> {
        let (mut tables, mut is_full) = (Vec::new(), false);
        for resource in &self.comparison.resources {
            let actions = resource.actions.as_deref().filter(|_| wanted == Shelf::Open);
            let differences = resource.differences.iter().filter(|it| shelf(resource, it) == wanted).collect_vec();
            let rows = differences.len() + usize::from(actions.is_some());
            let mut shown = 0;
            if rows > 0 && !is_full {
                let differences = &differences[..differences.len().min(room.cap(12))];
                let table = room.admit(columns::table(&self.names, resource, actions, differences, room));
                shown = table.as_ref().map_or(0, |table| table.rows.len());
                tables.extend(table);
                is_full = shown == 0 || tables.len() >= room.cap(if wanted == Shelf::Open { 20 } else { 5 });
            }
            room.leave_out(rows - shown, DIFFERENCES);
        }
        tables
    }

    /// A line for each set of environments and condition.
    fn lone<'l>(&self, lone: impl Iterator<Item = &'l OnlyIn<'l>>, room: &mut Room) -> Vec<Text> {
        let (groups, most) = (gather(lone, |lone| (&lone.plans, &lone.conditions)), room.readable(5));
        let named =
            |plans: Vec<&usize>| Text::some(plans.into_iter().map(|&plan| super::plan_name(&self.reviews[plan])), most);
        let line = |group: &Vec<&OnlyIn>| {
            let (having, lacking): (Vec<_>, Vec<_>) =
                self.comparison.plans.iter().partition(|plan| group[0].plans.contains(plan));
            let place = match having.len() > lacking.len() {
                true => text!("Not in {}", named(lacking)),
                false => text!("Only in {}", named(having)),
            };
            let condition = Text::list(group[0].conditions.iter().map(code));
            let condition = if condition.is_empty() { condition } else { text!(", by {}", condition) };
            text!("{}{}: {}", strong(place), condition, Text::some(group.iter().map(|lone| code(lone.address)), most))
        };
        let lines = room.fill(groups.iter().take(room.cap(10)).map(line));
        room.leave_out(groups[lines.len()..].iter().map(Vec::len).sum(), DIFFERENCES);
        lines
    }
}
