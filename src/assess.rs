//! The one entry that every command calls: all that is known of a change in, its review and verdict out.

use rayon::prelude::*;

use crate::compare::{Comparison, compare};
use crate::discover::{Gap, NamedPlan};
use crate::gate::{self, Case, Gate, Remark};
use crate::phrase::Phrase;
use crate::policy::Policies;
use crate::review::{Review, review};
use crate::source::Code;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub plans: Vec<NamedPlan>,
    pub gaps: Vec<Gap>,
    /// What is still to come, each as a noun: "the job `plan (prod)`". While there is any, the verdict is `waiting`.
    pub awaited: Vec<Phrase>,
    pub policies: Policies,
    pub code: Code,
    /// The head commits whose holds on plans can be acknowledged; codes are shown for the first. None for `review`,
    /// several for a merge group or `verify`.
    pub commits: Vec<String>,
    /// Oldest first.
    pub remarks: Vec<Remark>,
    /// Codes given with `--ack`.
    pub acks: Vec<gate::Code>,
}

#[derive(Debug)]
pub struct Assessment<'a> {
    pub inputs: &'a Inputs,
    /// In the order of the plans.
    pub reviews: Vec<Review<'a>>,
    pub comparisons: Vec<Comparison<'a>>,
    pub gate: Gate,
}

/// Heavy on the processor for large plans.
pub fn assess(inputs: &Inputs) -> Assessment<'_> {
    let policy = &inputs.policies.in_force;
    let reviews: Vec<_> = inputs.plans.par_iter().map(|plan| review(plan, policy, &inputs.code)).collect();
    let case = Case {
        reviews: &reviews,
        gaps: &inputs.gaps,
        is_waiting: !inputs.awaited.is_empty(),
        policies: &inputs.policies,
        commits: &inputs.commits,
        remarks: &inputs.remarks,
        acks: &inputs.acks,
    };
    let (comparisons, gate) = rayon::join(|| compare(&reviews), || case.judge());
    Assessment { inputs, reviews, comparisons, gate }
}
