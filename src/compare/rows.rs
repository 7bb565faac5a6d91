//! Which resource of one environment is which of another.

use foldhash::HashMap;

use super::Column;
use super::names::Where;
use crate::plan::{Action, Resource};

/// One resource, column by column.
pub(super) struct Row<'a>(pub Vec<Option<&'a Resource>>);

impl<'a> Row<'a> {
    pub(super) fn present(&self) -> impl DoubleEndedIterator<Item = &'a Resource> {
        self.0.iter().flatten().copied()
    }

    pub(super) fn is_touched(&self) -> bool {
        self.present().any(|resource| resource.action != Action::NoOp)
    }
}

/// Equal addresses match first, so that a `for_each` over all environments is not taken apart. The rest match
/// without the environment's name.
pub(super) fn line_up<'a>(columns: &[Column<'_, 'a>]) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> = Vec::new();
    let mut by_address = HashMap::default();
    for (place, column) in columns.iter().enumerate() {
        let resources = column.review.named.plan.resources.iter();
        for resource in resources.filter(|resource| resource.deposed.is_none() && resource.address.is_managed()) {
            let row = *by_address.entry(resource.address.as_str()).or_insert_with(|| {
                rows.push(Row(vec![None; columns.len()]));
                rows.len() - 1
            });
            rows[row].0[place] = Some(resource);
        }
    }
    let mut merged: Vec<Row> = Vec::with_capacity(rows.len());
    let mut by_stem = HashMap::default();
    for row in rows {
        let first = columns.iter().zip(&row.0).find_map(|(column, cell)| Some((column, (*cell)?)));
        let Some((column, resource)) = first.filter(|_| row.0.iter().any(Option::is_none)) else {
            merged.push(row);
            continue;
        };
        let stem = (resource.resource_type(), column.names.strip(resource.address.as_str(), Where::AsWord));
        let twin = *by_stem.entry(stem).or_insert(merged.len());
        match merged.get_mut(twin) {
            Some(twin) if twin.0.iter().zip(&row.0).all(|(a, b)| a.is_none() || b.is_none()) => {
                twin.0.iter_mut().zip(row.0).for_each(|(cell, more)| *cell = cell.or(more));
            }
            _ => merged.push(row),
        }
    }
    merged
}
