//! What keeps the gate closed until someone accepts it.

use itertools::Itertools;

use super::{Acceptance, Case, Code};
use crate::discover::{Gap, GapKind};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Completeness};
use crate::policy::Proposal;
use crate::review::Review;

#[derive(Debug)]
pub struct Hold {
    pub kind: HoldKind,
    /// None for `policy`.
    pub plan: Option<String>,
    pub address: Option<String>,
    pub subject: HoldSubject,
    /// None for `stale_plan`, which only a new run opens.
    pub code: Option<Code>,
    pub accepted: Option<Acceptance>,
    /// The code for exactly the holds that its plan has.
    pub(super) set_code: Option<Code>,
    /// Every code that accepts it: its own and its set's, for each of the commits.
    pub(super) opened_by: Vec<Code>,
}

#[derive(Debug)]
pub enum HoldSubject {
    /// Indexes into the reviews, and into that review's destructions.
    Destruction { review: usize, destruction: usize },
    /// Whole sentences: what is wrong, and what mends it.
    Other { cause: Phrase, remedy: Phrase },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HoldKind {
    Destruction,
    MissingPlan,
    StalePlan,
    UnreadablePlan,
    PartialPlan,
    UnknownAction,
    Policy,
}

pub(super) fn find(case: &Case) -> Vec<Hold> {
    let commits: Vec<_> =
        if case.commits.is_empty() { vec![""] } else { case.commits.iter().map(String::as_str).collect() };
    let mut holds = Vec::new();
    for (index, review) in case.reviews.iter().enumerate() {
        let mut of_plan: Vec<_> = destructions(index, review).chain(doubts(review, &commits)).collect();
        give_set_code(&review.named.name.full, &mut of_plan, commits.len());
        holds.append(&mut of_plan);
    }
    holds.extend(case.gaps.iter().map(|gap| of_gap(gap, &commits)));
    holds.extend(case.policies.proposal.as_ref().map(of_proposal));
    holds
}

impl Hold {
    fn new(kind: HoldKind, plan: Option<&str>, subject: HoldSubject, opened_by: Vec<Code>) -> Self {
        let (plan, code) = (plan.map(str::to_owned), opened_by.first().copied());
        Self { kind, plan, address: None, subject, code, accepted: None, set_code: None, opened_by }
    }

    /// A hold on what cannot be seen. Its code names the commit, so a push ends the acknowledgement.
    fn on_plan(kind: HoldKind, plan: &str, detail: &str, commits: &[&str], subject: HoldSubject) -> Self {
        let codes = commits.iter().map(|commit| Code::of(kind, plan, [commit, detail]));
        Self::new(kind, Some(plan), subject, codes.collect())
    }
}

fn destructions<'a>(index: usize, review: &'a Review) -> impl Iterator<Item = Hold> + 'a {
    let plan = &review.named.name.full;
    let protected = review.destructions.iter().enumerate().filter(|(_, it)| it.protection.is_protected());
    protected.map(move |(position, destruction)| {
        let subject = HoldSubject::Destruction { review: index, destruction: position };
        let code = Code::of_destruction(plan, destruction.resource);
        let address = Some(destruction.resource.address.to_string());
        Hold { address, ..Hold::new(HoldKind::Destruction, Some(plan), subject, vec![code]) }
    })
}

/// The ways in which a plan may destroy more than it shows.
fn doubts<'a>(review: &'a Review, commits: &'a [&str]) -> impl Iterator<Item = Hold> + 'a {
    let (name, plan) = (&review.named.name.full, &review.named.plan);
    let partial = match plan.completeness {
        Completeness::Complete => None,
        Completeness::Errored => Some((
            "errored",
            phrase!("Planning stopped with an error, so destructions may be missing from this plan."),
            phrase!("Mend the error in the plan job's log, and plan again."),
        )),
        Completeness::Incomplete => Some((
            "incomplete",
            phrase!(
                "This plan is incomplete (made with `-target`, or with changes deferred), so destructions may be missing from it."
            ),
            phrase!("Plan the whole configuration."),
        )),
    };
    let partial = partial.map(|(detail, cause, remedy)| {
        Hold::on_plan(HoldKind::PartialPlan, name, detail, commits, HoldSubject::Other { cause, remedy })
    });
    let unknown = plan.resources.iter().filter_map(move |resource| {
        let Action::Unknown(steps) = &resource.action else { return None };
        let subject = HoldSubject::Other {
            cause: phrase!(
                "{} has the action {}, which this plangate does not know.",
                code(&resource.address),
                code(format_args!("[{steps}]"))
            ),
            remedy: phrase!("Upgrade plangate, or read the plan's own output to see whether it destroys anything."),
        };
        let detail = format!("{} {} {steps}", resource.address, resource.deposed.as_deref().unwrap_or_default());
        let hold = Hold::on_plan(HoldKind::UnknownAction, name, &detail, commits, subject);
        Some(Hold { address: Some(resource.address.to_string()), ..hold })
    });
    partial.into_iter().chain(unknown)
}

/// The set's code counts however few holds are open, so that it does not lapse as others are accepted.
fn give_set_code(plan: &str, holds: &mut [Hold], commits: usize) {
    if holds.len() < 2 {
        return;
    }
    let for_commit = |commit: usize| {
        let codes = holds.iter().filter_map(|hold| hold.opened_by.get(commit).copied().or(hold.code));
        Code::of_set(plan, codes.sorted())
    };
    let set_codes: Vec<_> = (0..commits).map(for_commit).dedup().collect();
    for hold in holds {
        hold.set_code = set_codes.first().copied();
        hold.opened_by.extend(&set_codes);
    }
}

fn of_gap(gap: &Gap, commits: &[&str]) -> Hold {
    let (kind, commits) = match gap.kind {
        GapKind::Missing => (HoldKind::MissingPlan, commits),
        GapKind::Unreadable => (HoldKind::UnreadablePlan, commits),
        GapKind::Stale => (HoldKind::StalePlan, &[][..]),
    };
    Hold::on_plan(
        kind,
        &gap.plan,
        "",
        commits,
        HoldSubject::Other { cause: gap.cause.clone(), remedy: gap.remedy.clone() },
    )
}

fn of_proposal(proposal: &Proposal) -> Hold {
    let (cause, remedy) = match &proposal.changed {
        Ok(keys) => (
            phrase!(
                "This change alters {} in `.plangate.yml`, which decides what is protected.",
                Phrase::list(keys.iter().map(code))
            ),
            phrase!("The new policy applies once it is merged."),
        ),
        Err(error) => (
            phrase!("This change leaves `.plangate.yml` invalid: {}.", error.0.clone()),
            phrase!("Mend the file: once merged, it would be ignored and only admins could acknowledge."),
        ),
    };
    let code = Code::of(HoldKind::Policy, "", [&proposal.identity]);
    Hold::new(HoldKind::Policy, None, HoldSubject::Other { cause, remedy }, vec![code])
}
