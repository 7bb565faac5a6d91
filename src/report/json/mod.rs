//! `review --format json`. The types here are the format, and its schema.

mod change;
mod comparison;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use crate::assess::Assessment;
use crate::gate::{self, HoldKind, HoldSubject, Verdict};
use crate::phrase::Phrase;
use crate::plan::{Action, Address, Completeness, Order, Path};
use crate::review::{self, Ground, Protection, Review, Snippet, findings};
use crate::source::Side;
use change::{Changes, Output};
use comparison::Comparison;

pub fn json(assessment: &Assessment, out: &mut dyn Write) -> io::Result<()> {
    let gate = &assessment.gate;
    let report = Report {
        version: 1,
        verdict: gate.verdict,
        headline: super::headline(assessment),
        enforced: gate.enforced,
        holds: gate.holds.iter().map(Hold::new).collect(),
        codes: gate.codes_to_paste.iter().map(Shown).collect(),
        plans: assessment.reviews.iter().map(Plan::new).collect(),
        comparisons: assessment.comparisons.iter().map(|stack| Comparison::new(stack, &assessment.reviews)).collect(),
    };
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, &report)?;
    writeln!(out)?;
    out.flush()
}

pub fn json_schema() -> Schema {
    schemars::generate::SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Report>()
}

/// Written as a string, with no copy.
struct Shown<'a, T>(&'a T);

impl<T: Display> Serialize for Shown<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self.0)
    }
}

impl<T> JsonSchema for Shown<'_, T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// The review of one or more plans. Later releases may add fields.
#[derive(Serialize, JsonSchema)]
struct Report<'a> {
    version: u32,
    verdict: Verdict,
    /// The verdict in one line.
    headline: String,
    /// False under `enforce: false`: the verdict is `passed` whatever is open.
    enforced: bool,
    holds: Vec<Hold<'a>>,
    /// The codes that together open every open hold that has one.
    codes: Vec<Shown<'a, gate::Code>>,
    plans: Vec<Plan<'a>>,
    comparisons: Vec<Comparison<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Hold<'a> {
    /// Null for `stale_plan`, which only a new run opens.
    code: Option<Shown<'a, gate::Code>>,
    kind: HoldKind,
    plan: Option<&'a str>,
    address: Option<&'a str>,
    acknowledged: bool,
    acknowledged_by: Option<&'a str>,
    /// The reason given with the acknowledgement.
    reason: Option<&'a str>,
    /// What is wrong. Null for a destruction, which its plan describes.
    message: Option<Shown<'a, Phrase>>,
    remedy: Option<Shown<'a, Phrase>>,
}

impl<'a> Hold<'a> {
    fn new(hold: &'a gate::Hold) -> Self {
        let (message, remedy) = match &hold.subject {
            HoldSubject::Destruction { .. } => (None, None),
            HoldSubject::Other { cause, remedy } => (Some(Shown(cause)), Some(Shown(remedy))),
        };
        Self {
            code: hold.code.as_ref().map(Shown),
            kind: hold.kind,
            plan: hold.plan.as_deref(),
            address: hold.address.as_deref(),
            acknowledged: hold.accepted.is_some(),
            acknowledged_by: hold.accepted.as_ref().and_then(|accepted| accepted.by.as_deref()),
            reason: hold.accepted.as_ref().and_then(|accepted| accepted.reason.as_deref()),
            message,
            remedy,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Plan<'a> {
    name: &'a str,
    environment: Option<&'a str>,
    /// Of Terraform or OpenTofu.
    tool_version: Option<&'a str>,
    /// False if planning failed, was targeted or deferred changes.
    complete: bool,
    errored: bool,
    counts: Counts,
    /// Protected ones first.
    destructions: Vec<Destruction<'a>>,
    renames: Vec<Rename<'a>>,
    index_shifts: Vec<IndexShift<'a>>,
    findings: Vec<Finding<'a>>,
    /// Every resource that the apply changes, moves, imports or forgets, and every data source that it reads.
    changes: Changes<'a>,
    outputs: Vec<Output<'a>>,
    /// Changes put off to a later plan.
    deferred: Vec<Shown<'a, Address>>,
    /// Provider actions that the apply invokes.
    invocations: Vec<&'a str>,
}

/// As on Terraform's `Plan:` line: a replacement counts in both `add` and `destroy`.
#[derive(Serialize, JsonSchema)]
struct Counts {
    add: usize,
    change: usize,
    destroy: usize,
    import: usize,
    forget: usize,
}

impl<'a> Plan<'a> {
    fn new(review: &'a Review) -> Self {
        let (plan, counts) = (&*review.named.plan, review.counts);
        let rename = |rename: &'a review::Rename| Rename {
            from: Shown(&rename.from.address),
            to: Shown(&rename.to.address),
            moved_is_enough: rename.moved_is_enough,
            hcl: &rename.hcl,
        };
        let shift = |shift: &'a review::IndexShift| IndexShift {
            removed: shift.removed.iter().map(|resource| Shown(&resource.address)).collect(),
            moves: shift.moves.iter().map(|&(from, to)| Move { from: Shown(from), to: Shown(to) }).collect(),
            hcl: &shift.hcl,
        };
        let finding = |finding: &'a findings::Finding| Finding {
            kind: finding.kind,
            address: &finding.address,
            message: Shown(&finding.message),
        };
        Self {
            name: &review.named.name.full,
            environment: review.named.name.environment.as_deref(),
            tool_version: plan.tool_version.as_deref(),
            complete: plan.completeness == Completeness::Complete,
            errored: plan.completeness == Completeness::Errored,
            counts: Counts {
                add: counts.create + counts.replace,
                change: counts.update,
                destroy: counts.delete + counts.replace,
                import: counts.import,
                forget: counts.forget,
            },
            destructions: review.destructions.iter().map(Destruction::new).collect(),
            renames: review.renames.iter().map(rename).collect(),
            index_shifts: review.shifts.iter().map(shift).collect(),
            findings: review.findings.iter().map(finding).collect(),
            changes: Changes(plan),
            outputs: plan.outputs.iter().map(Output::new).collect(),
            deferred: plan.deferred.iter().map(|resource| Shown(&resource.address)).collect(),
            invocations: plan.invocations.iter().map(|address| address.as_str()).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Destruction<'a> {
    address: Shown<'a, Address>,
    /// The key of an old object that a failed create-before-destroy left behind.
    deposed: Option<&'a str>,
    /// `delete` or `replace`.
    action: &'static str,
    create_before_destroy: bool,
    protected: bool,
    /// Why it is protected (`policy`, `stateful`, `guard`, `prevent_destroy`, `imported`), or why it is not
    /// (`allowed`, `routine`, `none`).
    protection: &'static str,
    /// The code that could hold `prevent_destroy` for it was not read.
    prevent_destroy_unchecked: bool,
    /// Paths such as `a.b[0].c`.
    forced_by: Vec<Shown<'a, Path>>,
    /// The plan's `action_reason`.
    reason: Option<&'a str>,
    lost: Option<Shown<'a, Phrase>>,
    why: Shown<'a, Phrase>,
    /// Where the cascade starts: this object itself if nowhere else.
    root: Shown<'a, Address>,
    root_change: Shown<'a, Phrase>,
    /// Its parent in the cascade.
    follows: Option<Shown<'a, Address>>,
    /// Data sources on the way from the root.
    via: Vec<Shown<'a, Address>>,
    ways_out: Vec<WayOut<'a>>,
    location: Option<Location<'a>>,
}

impl<'a> Destruction<'a> {
    fn new(destruction: &'a review::Destruction) -> Self {
        let (resource, cause) = (destruction.resource, &destruction.cause);
        let way_out = |way: &'a review::WayOut| WayOut {
            advice: Shown(&way.advice),
            hcl: if let Some(Snippet::Hcl(hcl)) = &way.snippet { Some(hcl) } else { None },
            shell: if let Some(Snippet::Shell(command)) = &way.snippet { Some(command) } else { None },
        };
        Self {
            address: Shown(&resource.address),
            deposed: resource.deposed.as_deref(),
            action: resource.action.name(),
            create_before_destroy: resource.action == Action::Replace(Order::CreateFirst),
            protected: destruction.protection.is_protected(),
            protection: match destruction.protection {
                Protection::Protected(Ground::Policy) => "policy",
                Protection::Protected(Ground::Stateful) => "stateful",
                Protection::Protected(Ground::Guard(_)) => "guard",
                Protection::Protected(Ground::PreventDestroy) => "prevent_destroy",
                Protection::Protected(Ground::Imported) => "imported",
                Protection::Allowed => "allowed",
                Protection::Routine => "routine",
                Protection::Unprotected => "none",
            },
            prevent_destroy_unchecked: destruction.prevent_destroy_unchecked,
            forced_by: resource.forced_by.iter().map(Shown).collect(),
            reason: resource.reason.as_ref().map(|reason| reason.name()),
            lost: destruction.loss.as_ref().map(Shown),
            why: Shown(&cause.why),
            root: Shown(cause.root),
            root_change: Shown(&cause.root_change),
            follows: cause.follows.map(Shown),
            via: cause.via.iter().copied().map(Shown).collect(),
            ways_out: destruction.ways_out.iter().map(way_out).collect(),
            location: destruction.location.as_ref().map(|location| Location {
                side: if location.side == Side::Head { "head" } else { "base" },
                path: &location.path,
                line: location.line,
            }),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct WayOut<'a> {
    advice: Shown<'a, Phrase>,
    hcl: Option<&'a str>,
    shell: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Location<'a> {
    /// `head`, or `base` for a block that the change deletes.
    side: &'static str,
    path: &'a str,
    line: usize,
}

#[derive(Serialize, JsonSchema)]
struct Rename<'a> {
    from: Shown<'a, Address>,
    to: Shown<'a, Address>,
    /// With the block, the object is neither destroyed nor replaced.
    moved_is_enough: bool,
    hcl: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct IndexShift<'a> {
    /// The objects that were meant to go.
    removed: Vec<Shown<'a, Address>>,
    moves: Vec<Move<'a>>,
    hcl: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Move<'a> {
    from: Shown<'a, Address>,
    to: Shown<'a, Address>,
}

#[derive(Serialize, JsonSchema)]
struct Finding<'a> {
    kind: findings::Kind,
    address: &'a str,
    message: Shown<'a, Phrase>,
}
