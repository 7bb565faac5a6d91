//! Reviews and gaps to holds; holds and acknowledgements to the verdict.

mod acknowledge;
mod code;
mod command;
mod hold;

use itertools::Itertools;

use crate::discover::Gap;
use crate::phrase::Phrase;
use crate::policy::Policies;
use crate::review::Review;
pub use acknowledge::{Acceptance, Access, Refusal, Remark, Writer};
pub use code::Code;
pub use command::{Command, commands};
pub use hold::{Hold, HoldKind, HoldSubject};

/// Past this many open codes, each plan's holds are offered as one.
const MOST_CODES: usize = 200;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Waiting,
    Blocked,
}

#[derive(Debug)]
pub struct Gate {
    pub verdict: Verdict,
    /// False under `enforce: false`: the verdict is `Passed` whatever is open.
    pub enforced: bool,
    pub holds: Vec<Hold>,
    /// The codes that open every open hold that has one. Past 200, one for each plan's whole set.
    pub codes_to_paste: Vec<Code>,
    /// Who may acknowledge, as a subject: "someone with write access other than the author".
    pub who: Phrase,
    /// Attempts that did not count and still matter, oldest first.
    pub refusals: Vec<Refusal>,
    /// Someone wrote `/plangate help`.
    pub help_asked: bool,
}

/// What the gate judges.
pub struct Case<'a> {
    pub reviews: &'a [Review<'a>],
    pub gaps: &'a [Gap],
    pub is_waiting: bool,
    pub policies: &'a Policies,
    pub commits: &'a [String],
    pub remarks: &'a [Remark],
    pub acks: &'a [Code],
}

impl Case<'_> {
    pub fn judge(&self) -> Gate {
        let mut holds = hold::find(self);
        let refusals = acknowledge::apply(self, &mut holds);
        let open = || holds.iter().filter(|hold| hold.accepted.is_none());
        let enforced = self.policies.in_force.enforce;
        let verdict = if enforced && self.is_waiting {
            Verdict::Waiting
        } else if enforced && open().next().is_some() {
            Verdict::Blocked
        } else {
            Verdict::Passed
        };
        let too_many = open().count() > MOST_CODES;
        let codes = open().filter_map(|hold| hold.set_code.filter(|_| too_many).or(hold.code));
        Gate {
            verdict,
            enforced,
            codes_to_paste: codes.unique().collect(),
            who: acknowledge::who(self.policies),
            refusals,
            help_asked: self.remarks.iter().any(|remark| remark.commands.contains(&Command::Help)),
            holds,
        }
    }
}
