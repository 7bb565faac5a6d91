//! One line of the doctor's report.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use crate::forge;
use crate::phrase::Visible;

#[derive(Debug)]
pub struct Check {
    subject: &'static str,
    level: Level,
    text: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Passed,
    /// Something is unwise, or could not be seen.
    Warning,
    /// The gate does not work.
    Failed,
}

impl Check {
    pub fn pass(subject: &'static str, text: impl Display) -> Self {
        Self { subject, level: Level::Passed, text: text.to_string(), fix: None }
    }

    pub fn warn(subject: &'static str, text: impl Display) -> Self {
        Self { level: Level::Warning, ..Self::pass(subject, text) }
    }

    pub fn fail(subject: &'static str, text: impl Display, fix: impl Display) -> Self {
        Self { level: Level::Failed, ..Self::pass(subject, text) }.with_fix(fix)
    }

    pub fn with_fix(self, fix: impl Display) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }

    pub fn of_error(subject: &'static str, error: forge::Error) -> Self {
        match error {
            forge::Error::Denied { what, fix } => Self::fail(subject, what, fix),
            forge::Error::Retry { what, after: Some(wait) } => {
                Self::fail(subject, what, format!("Try again in {} seconds.", wait.as_secs()))
            }
            forge::Error::Retry { what, after: None } => {
                Self::fail(subject, what, "Check the forge's address and your proxy settings, then try again.")
            }
        }
    }

    pub fn has_failed(&self) -> bool {
        self.level == Level::Failed
    }
}

pub fn listing(checks: &[Check]) -> String {
    let width = checks.iter().map(|check| check.subject.len()).max().unwrap_or(0);
    let lines = checks.iter().map(|Check { subject, level, text, fix }| {
        let (word, colour) = match level {
            Level::Passed => ("ok  ", AnsiColor::Green),
            Level::Warning => ("warn", AnsiColor::Yellow),
            Level::Failed => ("FAIL", AnsiColor::Red),
        };
        let style = Style::new().fg_color(Some(colour.into())).bold();
        let fix = fix.iter().map(|fix| format!("      {:width$}  Fix: {}\n", "", Visible(fix))).join("");
        format!("{style}{word}{style:#}  {subject:width$}  {}\n{fix}", Visible(text))
    });
    lines.collect()
}
