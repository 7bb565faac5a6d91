//! Why a file gives no plan. No message quotes the file, which may hold secrets.

use serde_json::error::Category;

use super::MOST_BYTES;
use super::json::MOST_DEPTH;
use crate::phrase;
use crate::phrase::{Phrase, code};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}. {}", self.cause(), self.remedy())]
pub enum ReadError {
    Empty,
    /// What `plan -out` writes.
    Binary,
    /// What `plan` and `show` print for people.
    TextPlan,
    /// What `plan -json` prints.
    Log,
    /// What `show -json` prints when given no plan.
    ShownState,
    RawState,
    /// Plans or their changes in a JSON list, as `jq` leaves them.
    Excerpt,
    /// Well-formed JSON that is plainly something else, such as a cost report.
    OtherJson,
    NotJson,
    CutShort,
    /// At this byte of the text.
    Malformed(usize),
    NewerFormat,
    TooLarge,
    TooDeep,
    /// With the limit.
    TooManyFiles(usize),
    BrokenArchive,
    Io(std::io::ErrorKind),
}

impl ReadError {
    /// What the file is, as a clause: "it is a raw state file, not a plan".
    pub fn cause(&self) -> Phrase {
        match self {
            Self::Empty => phrase!("it is empty"),
            Self::Binary => phrase!("it is a saved binary plan, not plan JSON"),
            Self::TextPlan => phrase!("it is a text plan, not plan JSON"),
            Self::Log => phrase!("it is the log that `plan -json` prints, not plan JSON"),
            Self::ShownState => phrase!("it is the state, which `show -json` prints when given no saved plan"),
            Self::RawState => phrase!("it is a raw state file, not a plan"),
            Self::Excerpt => phrase!("it is a JSON list of changes or plans, not a whole plan"),
            Self::OtherJson => phrase!("it is JSON, but not a plan"),
            Self::NotJson => phrase!("it is not JSON"),
            Self::CutShort => phrase!("it is cut short"),
            Self::Malformed(at) => phrase!("it is not valid plan JSON near byte {}", *at),
            Self::NewerFormat => phrase!("its `format_version` is newer than 1.x, the last that this plangate reads"),
            Self::TooLarge => phrase!("it is over the limit of {} GiB unpacked", MOST_BYTES >> 30),
            Self::TooDeep => phrase!("it nests deeper than the limit of {} levels", MOST_DEPTH),
            Self::TooManyFiles(limit) => phrase!("it holds more than the limit of {} files", *limit),
            Self::BrokenArchive => phrase!(
                "it is a zip that is damaged, is encrypted, or unpacks to more than it claims (the limit is {} GiB)",
                MOST_BYTES >> 30
            ),
            Self::Io(kind) => phrase!("reading it fails with {}", code(kind)),
        }
    }

    /// The step that makes the right file, as a sentence.
    pub fn remedy(&self) -> Phrase {
        match self {
            Self::NewerFormat => phrase!("Upgrade plangate."),
            Self::TooLarge | Self::TooManyFiles(_) => {
                phrase!("Upload only the plan JSON, scrubbed, with one artifact for each root module.")
            }
            Self::TooDeep => phrase!("Flatten the value, or pass it through `jsonencode`."),
            _ => phrase!(
                "Save the plan with `terraform plan -out=tfplan`, then make the file with \
                 `terraform show -json tfplan | plangate scrub - > plan.json`."
            ),
        }
    }

    /// Keeps only the position: serde's own message can quote a value.
    pub(super) fn from_json(error: &serde_json::Error, json: &str) -> Self {
        match error.classify() {
            Category::Eof => Self::CutShort,
            Category::Syntax if error.to_string().starts_with("recursion limit") => Self::TooDeep,
            _ => {
                let lines_before = json.split_inclusive('\n').take(error.line().saturating_sub(1));
                Self::Malformed(lines_before.map(str::len).sum::<usize>() + error.column())
            }
        }
    }
}
