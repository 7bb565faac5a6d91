//! Findings, each said once for all the plans and resources that share it.

use foldhash::HashSet;
use itertools::Itertools;

use super::{Fold, Room, Section, gather, gravity, plans};
use crate::assess::Assessment;
use crate::report::text::{Noun, Text, code, strong, text};
use crate::review::findings::{Finding, Kind};

/// The icon of findings that only inform.
pub const MILD: &str = "ℹ️";

/// Further lines are folded.
const OPEN_LINES: usize = 8;

/// Each finding with its plan's name.
type Alike<'a> = Vec<(&'a str, &'a Finding)>;

pub struct Findings<'a>(Vec<Alike<'a>>);

impl<'a> Findings<'a> {
    pub fn new(assessment: &'a Assessment<'a>) -> Self {
        let all = assessment.reviews.iter().sorted_by_key(|review| gravity(review)).flat_map(|review| {
            // A card says these already, as "Lost" and "Way out".
            let told = review.destructions.iter().flat_map(|lost| {
                let kinds = [
                    lost.loss.as_ref().map(|_| Kind::NoFinalBackup),
                    lost.ways_out.first().map(|_| Kind::ImportReplaced),
                ];
                kinds.into_iter().flatten().map(|kind| (kind, lost.resource.address.as_str()))
            });
            let told: HashSet<_> = told.collect();
            let is_news = move |finding: &&'a Finding| !told.contains(&(finding.kind, finding.address.as_str()));
            review.findings.iter().filter(is_news).map(|finding| (review.named.name.full.as_str(), finding))
        });
        // A line names some plans and some addresses, so it may join only addresses that have the same plans.
        let by_address = gather(all, |(_, finding)| (finding.kind, &finding.address, &finding.message));
        let key = |alike: &Alike<'a>| (alike[0].1.kind, &alike[0].1.message, alike.iter().map(|it| it.0).collect_vec());
        let mut lines = gather(by_address, key).into_iter().map(|alike| alike.concat()).collect_vec();

        // Each kind's first few come before any kind's many.
        lines.sort_by_key(|alike| alike[0].1.kind);
        let kinds = gather(lines, |alike| alike[0].1.kind);
        let ranked = kinds.into_iter().flat_map(|kind| kind.into_iter().enumerate());
        Self(ranked.sorted_by_key(|(position, _)| *position >= 3).map(|(_, alike)| alike).collect())
    }

    pub fn section(&self, room: &mut Room) -> Option<Section> {
        let most = room.readable(3);
        let mut items = room.fill(self.0.iter().take(room.cap(100)).map(|alike| line(alike, most)));
        room.leave_out(self.0[items.len()..].iter().map(Vec::len).sum(), Noun("finding", "findings"));
        let rest = items.split_off(items.len().min(room.readable(OPEN_LINES)));
        let summary = Noun("more finding", "more findings").count(rest.len());
        let folds = Fold { items: rest, ..Fold::new(summary) }.unless_empty().into_iter().collect();
        Section { title: Some(text!("Findings")), items, folds, ..Section::default() }.unless_empty()
    }
}

fn line(alike: &Alike, most: usize) -> Text {
    let finding = alike[0].1;
    let addresses = alike.iter().map(|(_, finding)| &finding.address).unique().collect_vec();
    let (icon, label) = label(finding.kind);
    let place = [strong(label), plans(alike.iter().map(|it| it.0)), Text::some(addresses.into_iter().map(code), most)];
    text!("{} {}: {}", icon, Text::dotted(place), &finding.message)
}

/// The icon and the name.
pub fn label(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::ApplyWillFail => ("❌", "The apply will fail"),
        Kind::NoFinalBackup => ("⚠️", "No final backup"),
        Kind::ImportReplaced => ("⚠️", "Imported, then replaced"),
        Kind::IndexShift => ("⚠️", "Indexes shift"),
        Kind::PreventDestroyRemoved => ("⚠️", "`prevent_destroy` removed"),
        Kind::OpenToWorld => ("🌐", "Open to the world"),
        Kind::AccessWidened => ("🔑", "Access widened"),
        Kind::GuardRemoved => ("⚠️", "Guard removed"),
        Kind::RetentionReduced => ("⚠️", "Retention reduced"),
        Kind::UnknownName => ("⚠️", "Name unknown until apply"),
        Kind::FailedCheck => ("⚠️", "Check failed"),
        Kind::Drift => ("⚠️", "Changed outside Terraform"),
        Kind::RunsProvisioner => (MILD, "Runs a provisioner"),
        Kind::IgnoreChangesAdded => (MILD, "`ignore_changes` added"),
        Kind::Forgotten => (MILD, "No longer managed"),
        Kind::CosmeticUpdate => (MILD, "Formatting only"),
    }
}
