//! The first line, and what must be known before reading on.

use itertools::Itertools;

use super::{Banner, Room, Totals, findings, plans};
use crate::assess::Assessment;
use crate::gate::{Hold, HoldKind, Verdict};
use crate::report::Venue;
use crate::report::history::History;
use crate::report::text::{Noun, Text, name, strong, text};
use crate::review::Protection;

/// The icon and the sentence.
pub fn title(assessment: &Assessment, totals: &Totals, venue: Venue) -> (&'static str, Text) {
    let gate = &assessment.gate;
    let open = trouble(gate.holds.iter().filter(|hold| hold.accepted.is_none()));
    let awaited = &assessment.inputs.awaited;
    if gate.verdict == Verdict::Waiting || !awaited.is_empty() && gate.verdict == Verdict::Passed && open.is_empty() {
        let waiting = text!("Waiting for {}", Text::some(awaited.iter().map(Text::from), 1));
        return ("⏳", Text::join([waiting, open], "; so far, "));
    }
    if gate.verdict == Verdict::Blocked {
        let blocked = match venue {
            Venue::Local | Venue::PullRequest => "Merge blocked",
            Venue::MergeGroup => "Merge blocked in the queue",
            Venue::BeforeApply => "Apply blocked",
        };
        return ("⛔", text!("{}: {}", blocked, open));
    }
    if !open.is_empty() {
        return ("⚠️", text!("Not enforced: {}", open));
    }
    if !gate.holds.is_empty() {
        return ("✅", text!("Accepted: {}", trouble(gate.holds.iter())));
    }
    let (icon, outcome) = passed(assessment, totals);
    let findings = Noun("finding", "findings").count(totals.findings);
    // A green tick must not stand above a port opened to the world.
    let gravest = assessment.reviews.iter().flat_map(|review| &review.findings).map(|finding| finding.kind).min();
    match gravest.map(findings::label) {
        None => (icon, outcome),
        Some((findings::MILD, _)) => (icon, text!("{}; {}", outcome, findings)),
        Some((_, label)) => ("⚠️", text!("{}. {} ({})", outcome, label, findings)),
    }
}

fn passed(assessment: &Assessment, totals: &Totals) -> (&'static str, Text) {
    let destroyed = totals.delete + totals.replace - totals.routine;
    if destroyed > 0 {
        let is_loss = |lost: &crate::review::Destruction| !matches!(lost.protection, Protection::Routine);
        let losing = assessment.reviews.iter().filter(|review| review.destructions.iter().any(is_loss));
        let what = Noun("unprotected resource is", "unprotected resources are").count(destroyed);
        ("⚠️", text!("Passed: {} destroyed{}", what, place(losing.map(|review| review.named.name.full.as_str()))))
    } else if totals.routine > 0 {
        ("✅", text!("Passed: {}", totals.in_words()))
    } else if !totals.is_empty() {
        ("✅", text!("Nothing is destroyed: {}", totals.in_words()))
    } else if assessment.reviews.is_empty() {
        ("✅", text!("No plan to review"))
    } else {
        ("✅", text!("No changes"))
    }
}

/// "1 protected resource is destroyed in prod, and the plan for dev is missing".
fn trouble<'a>(holds: impl Iterator<Item = &'a Hold>) -> Text {
    let mut kinds = super::gather(holds, |hold| hold.kind);
    kinds.sort_by_key(|holds| holds[0].kind as u8);
    let clause = |holds: &Vec<&Hold>| {
        let names = || holds.iter().filter_map(|hold| hold.plan.as_deref());
        let plan_is = |state: &'static str| match names().unique().exactly_one() {
            Ok(only) => text!("the plan for {} is {}", name(only), state),
            Err(all) => text!("{} plans are {}", all.count(), state),
        };
        match holds[0].kind {
            HoldKind::Destruction => {
                let what = Noun("protected resource is", "protected resources are").count(holds.len());
                text!("{} destroyed{}", what, place(names()))
            }
            HoldKind::MissingPlan => plan_is("missing"),
            HoldKind::StalePlan => plan_is("out of date"),
            HoldKind::UnreadablePlan => plan_is("unreadable"),
            HoldKind::PartialPlan => plan_is("incomplete"),
            HoldKind::UnknownAction => {
                text!("{} unknown{}", Noun("action is", "actions are").count(holds.len()), place(names()))
            }
            HoldKind::Policy => text!("the policy changes"),
        }
    };
    Text::join(kinds.iter().map(clause), "; ")
}

/// " in prod", or nothing for a lone plan that has no name of its own.
fn place<'a>(names: impl Iterator<Item = &'a str>) -> Text {
    let plans = plans(names);
    if plans == name("default") { Text::default() } else { text!(" in {}", plans) }
}

pub fn banner(assessment: &Assessment, totals: &Totals, venue: Venue, history: &History, room: &mut Room) -> Banner {
    let (gate, inputs) = (&assessment.gate, assessment.inputs);
    let (icon, title) = title(assessment, totals, venue);
    let mut notes = Vec::new();
    if !gate.enforced && totals.open > 0 {
        notes.push(text!("The policy says `enforce: false`, so the check passes. Enforced, this would be blocked."));
    }
    if inputs.awaited.len() > 1 {
        notes.push(text!("Still to come: {}.", Text::some(inputs.awaited.iter().map(Text::from), room.readable(8))));
    }
    if !inputs.awaited.is_empty() && !assessment.reviews.is_empty() {
        notes.push(text!(
            "This covers only the {} so far.",
            Noun("plan received", "plans received").count(totals.plans)
        ));
    }
    if let Some(error) = &inputs.policies.base_error {
        let fault = strong("The policy on the base branch is invalid,");
        notes.push(text!("⚠️ {} so the defaults apply and only admins can acknowledge: {}", fault, &error.0));
    }
    notes.extend(history.news.clone());
    let notes = room.share(3, |room| notes.into_iter().filter_map(|note| room.admit(note)).collect());
    Banner { state: gate.verdict, icon, title, notes }
}
