//! A block starts to ignore attributes, whose changes then show in no plan.

use itertools::Itertools;

use super::{Found, Scope, about, some_of};
use crate::phrase;
use crate::phrase::Phrase;
use crate::plan::{Resource, Text};
use crate::source::{Side, Source};

pub(super) fn find(scope: &Scope) -> Found {
    let kept = scope.existing().filter(|resource| !resource.after.is_null());
    let found = kept.filter_map(|resource| Some((resource, added(&scope.review.source, resource)?)));
    let once_a_block = found.unique_by(|(resource, _)| resource.address.in_configuration());
    once_a_block.filter_map(|(resource, sentence)| about(resource, [sentence])).collect()
}

fn added(source: &Source, resource: &Resource) -> Option<Phrase> {
    let (was, is) = (source.lifecycle(resource, Side::Base)?, source.lifecycle(resource, Side::Head)?);
    let covers = |old: &Text, new: &Text| {
        old == "all"
            || new.strip_prefix(old.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let added = is.ignore_changes.iter().filter(|new| !was.ignore_changes.iter().any(|old| covers(old, new)));
    let added = some_of(added);
    (!added.is_empty()).then(|| {
        phrase!("`ignore_changes` now covers {}. Changes there, in the code or by hand, will show in no plan.", added)
    })
}
