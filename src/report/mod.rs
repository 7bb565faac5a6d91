//! An [`Assessment`] as Markdown, terminal text or JSON.
//!
//! `view` chooses what is said and in which words. `templates` and `terminal` only lay it out.

mod history;
mod json;
mod markup;
mod templates;
mod terminal;
mod text;
mod view;

use std::io;

use crate::assess::Assessment;
use crate::gate::Verdict;
pub use history::outdated;
pub use json::{json, json_schema};
pub use templates::{TemplateError, Templates};
use view::{Outline, Room, Totals};

/// Starts plangate's own comment.
pub const MARKER: &str = "<!-- plangate -->";

/// Where a report is read, and what surrounds it there.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    pub venue: Venue,
    /// The most bytes that the Markdown may take. None: a size that GitHub accepts.
    pub limit: Option<usize>,
    /// The web address under which a path of the head commit is found, ending in `/`.
    pub head_files_url: Option<String>,
    /// The same for the base.
    pub base_files_url: Option<String>,
    /// The comment as it stands, for saying what changed since the last reviewed push.
    pub previous: Option<String>,
    /// The gate job, which must be retried after an acknowledgement.
    pub retry_url: Option<String>,
    /// Where the longer report is.
    pub full_report_url: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Venue {
    /// `review`.
    #[default]
    Local,
    /// A comment, check run or job summary.
    PullRequest,
    /// A merge group or train: acknowledgements go on its pull requests.
    MergeGroup,
    /// `verify`.
    BeforeApply,
}

/// The verdict in one plain line of at most 140 characters, with no emoji.
pub fn headline(assessment: &Assessment) -> String {
    let title = view::title(assessment, &Totals::of(assessment), Venue::PullRequest).1.to_string();
    // GitHub refuses a status that holds a character of four bytes, and a plan's name may.
    let title: String = title.chars().map(|c| if c.len_utf8() == 4 { '?' } else { c }).collect();
    markup::clip(&title, 140).into_owned()
}

pub const LABELS: [&str; 2] = ["plangate:destroy", "plangate:no-changes"];

/// The labels that the pull request should have, out of [`LABELS`].
pub fn labels(assessment: &Assessment) -> Vec<&'static str> {
    let (totals, gate) = (Totals::of(assessment), &assessment.gate);
    let is_whole = !assessment.reviews.is_empty() && gate.verdict == Verdict::Passed && gate.holds.is_empty();
    let due = [totals.delete + totals.replace > totals.routine, is_whole && totals.is_empty()];
    LABELS.into_iter().zip(due).filter_map(|(label, is_due)| is_due.then_some(label)).collect()
}

/// With colour codes, which the caller's stream strips where they are unwanted.
pub fn text(assessment: &Assessment, setting: &Setting, out: &mut dyn io::Write) -> io::Result<()> {
    let view = Outline::new(assessment, setting, &history::History::default()).view(&mut Room::unlimited());
    terminal::write(&view, out)
}
