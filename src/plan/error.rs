//! Why a file gives no plan. No message quotes the file, which may hold secrets.

use crate::phrase;
use crate::phrase::Phrase;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}. {}", self.cause(), self.remedy())]
pub enum ReadError {
    /// Well-formed JSON that is plainly something else, such as a cost report.
    OtherJson,
}

impl ReadError {
    /// What the file is, as a clause: "it is a state file, not a plan".
    pub fn cause(&self) -> Phrase {
        phrase!("it is JSON, but not a plan")
    }

    /// The step that makes the right file, as a sentence.
    pub fn remedy(&self) -> Phrase {
        phrase!("Make the plan with `terraform show -json tfplan | plangate scrub - > plan.json`.")
    }
}
