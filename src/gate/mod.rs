//! Reviews and gaps to holds; holds and acknowledgements to the verdict.

use std::fmt::{self, Display};

use crate::phrase::Phrase;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
/// From best to worst.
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

/// 16 base32 characters that name what is being accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Code([u8; 10]);

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&data_encoding::BASE32_NOPAD.encode(&self.0).to_ascii_lowercase())
    }
}

impl std::str::FromStr for Code {
    type Err = &'static str;

    fn from_str(_text: &str) -> Result<Self, Self::Err> {
        unimplemented!()
    }
}

#[derive(Clone, Debug)]
pub struct Acceptance {
    /// None for `--ack`.
    pub by: Option<String>,
    pub reason: Option<String>,
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub by: String,
    pub url: Option<String>,
    /// A clause: "the author cannot acknowledge their own pull request".
    pub why: Phrase,
}

/// What a comment asks of plangate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Ack {
        codes: Vec<Code>,
        reason: Option<String>,
    },
    Help,
    Refresh,
    /// Starts with `/plangate` and is none of the above.
    Malformed,
}

/// The commands in a comment, less those that are quoted or in a code block.
pub fn commands(_body: &str) -> Vec<Command> {
    unimplemented!()
}

/// A comment that holds commands, with what the forge says of its writer.
#[derive(Clone, Debug)]
pub struct Remark {
    pub commands: Vec<Command>,
    pub writer: Writer,
    pub edited: bool,
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Writer {
    pub login: String,
    pub is_bot: bool,
    pub access: Access,
    /// Wrote the pull request on which the comment stands.
    pub is_author: bool,
    /// Nobody else has write access. Matters for the author alone.
    pub is_sole_writer: bool,
    /// In a team or group that `acknowledge.by` names.
    pub in_listed_team: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Admin,
}
