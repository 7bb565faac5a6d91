//! How much each plan does, and all of them together.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::changes::Part;
use super::{Fold, Room, Section, Table, gravity, plan_name};
use crate::assess::Assessment;
use crate::plan::{Action, Completeness};
use crate::report::text::{Noun, Text, aside, strong, text};
use crate::review::{Protection, Review};

/// More plans than this are summed in one row, and folded.
const ROWS: usize = 10;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub plans: usize,
    pub delete: usize,
    pub replace: usize,
    pub update: usize,
    pub create: usize,
    pub moved: usize,
    pub import: usize,
    pub forget: usize,
    pub read: usize,
    pub deferred: usize,
    pub invocations: usize,
    pub outputs: usize,
    pub routine: usize,
    pub protected: usize,
    pub findings: usize,
    /// Holds that nobody has accepted.
    pub open: usize,
}

impl Totals {
    pub fn of(assessment: &Assessment) -> Self {
        let open = assessment.gate.holds.iter().filter(|hold| hold.accepted.is_none()).count();
        Self { open, ..Self::sum(&assessment.reviews) }
    }

    fn sum<'a>(reviews: impl IntoIterator<Item = &'a Review<'a>>) -> Self {
        let mut sum = Self::default();
        for review in reviews {
            let (counts, plan) = (review.counts, &review.named.plan);
            sum.plans += 1;
            sum.delete += counts.delete;
            sum.replace += counts.replace;
            sum.update += counts.update;
            sum.create += counts.create;
            sum.moved += counts.moved;
            sum.import += counts.import;
            sum.forget += counts.forget;
            sum.read += plan.resources.iter().filter(|resource| resource.action == Action::Read).count();
            sum.deferred += plan.deferred.len();
            sum.invocations += plan.invocations.len();
            sum.outputs += plan.outputs.len();
            sum.findings += review.findings.len();
            for destruction in &review.destructions {
                sum.routine += usize::from(matches!(destruction.protection, Protection::Routine));
                sum.protected += usize::from(destruction.protection.is_protected());
            }
        }
        sum
    }

    pub(super) fn ones() -> Self {
        Self {
            plans: 1,
            delete: 1,
            replace: 1,
            update: 1,
            create: 1,
            moved: 1,
            import: 1,
            forget: 1,
            read: 1,
            deferred: 1,
            invocations: 1,
            outputs: 1,
            routine: 1,
            protected: 1,
            findings: 1,
            open: 1,
        }
    }

    fn columns(&self) -> [usize; 7] {
        [self.delete, self.replace, self.update, self.create, self.moved, self.import, self.forget]
    }

    /// The apply would do nothing at all.
    pub fn is_empty(&self) -> bool {
        self.columns() == [0; 7] && self.read + self.deferred + self.invocations + self.outputs == 0
    }

    /// "2 updates and 1 creation": all but the destructions that are not routine.
    pub(super) fn in_words(&self) -> Text {
        let parts = [
            (self.routine, super::cards::ROUTINE),
            (self.update, Part::Updates.noun()),
            (self.create, Part::Creations.noun()),
            (self.moved, Part::Moves.noun()),
            (self.import, Part::Imports.noun()),
            (self.forget, Part::Forgets.noun()),
            (self.read, Part::Reads.noun()),
            (self.deferred, Part::Deferred.noun()),
            (self.invocations, Part::Invocations.noun()),
            (self.outputs, Part::Outputs.noun()),
        ];
        Text::list(parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| noun.count(count)))
    }
}

/// The table of counts, and the plans that it only sums.
pub struct Counts<'a> {
    totals: Totals,
    section: Section,
    summed: Vec<&'a Review<'a>>,
}

pub fn table<'a>(assessment: &'a Assessment<'a>, totals: &Totals, room: &mut Room) -> Counts<'a> {
    let mut counts = Counts { totals: *totals, section: Section::default(), summed: Vec::new() };
    if totals.columns() == [0; 7] {
        return counts;
    }
    let mut reviews = assessment.reviews.iter().collect_vec();
    if reviews.len() > room.readable(ROWS) {
        reviews.sort_by_cached_key(|review| {
            let own = Totals::sum([*review]);
            let destroyed = own.delete + own.replace - own.routine;
            (Reverse((own.protected, destroyed, !own.is_empty())), gravity(review))
        });
    }
    let shown = if reviews.len() > room.readable(ROWS) { ROWS / 2 } else { reviews.len() };
    let mut rows = room.fill(reviews.iter().take(shown).map(|review| counts.plan_row(review)));
    counts.summed = reviews.split_off(rows.len());
    if !counts.summed.is_empty() && !rows.is_empty() {
        let rest = Totals::sum(counts.summed.iter().copied());
        rows.push(counts.row(aside(Noun("more plan", "more plans").count(rest.plans)), &rest));
    }
    if totals.plans > 2 || rows.is_empty() {
        rows.push(counts.row(strong(text!("Total of {}", Noun("plan", "plans").count(totals.plans))), totals));
    }
    counts.section.tables.push(counts.table(rows));
    counts
}

impl Counts<'_> {
    /// Gives the summed plans a row each, in a fold.
    pub fn unfold_the_rest(&mut self, room: &mut Room) {
        let rows = room.share(3, |room| room.fill(self.summed.iter().map(|review| self.plan_row(review))));
        room.leave_out(self.summed.len() - rows.len(), Noun("plan's own counts", "plans' own counts"));
        if !rows.is_empty() {
            let summary = text!("Counts of {}", Noun("more plan", "more plans").count(rows.len()));
            self.section.folds.push(Fold { tables: vec![self.table(rows)], ..Fold::new(summary) });
        }
    }

    pub fn section(self) -> Option<Section> {
        self.section.unless_empty()
    }

    /// The first four columns always, the others when some plan needs them.
    fn cells(&self, first: Text, cells: impl Iterator<Item = Text>) -> Vec<Text> {
        let cells = cells.zip(self.totals.columns()).enumerate();
        let needed = cells.filter(|(column, (_, total))| *column < 4 || *total > 0).map(|(_, (cell, _))| cell);
        [first].into_iter().chain(needed).collect()
    }

    fn table(&self, rows: Vec<Vec<Text>>) -> Table {
        let header = ["Destroy", "Replace", "Update", "Create", "Move", "Import", "Forget"].into_iter().map(Text::from);
        Table { is_numeric: true, ..Table::new(self.cells(text!("Plan"), header), rows) }
    }

    fn row(&self, label: Text, counts: &Totals) -> Vec<Text> {
        let cell = |(column, count): (usize, usize)| match count {
            0 => Text::default(),
            _ if column < 2 => strong(count),
            _ => count.into(),
        };
        self.cells(label, counts.columns().into_iter().enumerate().map(cell))
    }

    fn plan_row(&self, review: &Review) -> Vec<Text> {
        let own = Totals::sum([review]);
        let name = if review.destructions.len() > own.routine { strong(plan_name(review)) } else { plan_name(review) };
        let remark = match review.named.plan.completeness {
            Completeness::Errored => aside("(planning failed)"),
            Completeness::Incomplete => aside("(incomplete)"),
            Completeness::Complete if own.is_empty() => aside("(no changes)"),
            Completeness::Complete => Text::default(),
        };
        self.row(Text::join([name, remark], " "), &own)
    }
}
