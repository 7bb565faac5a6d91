//! An [`Assessment`] as Markdown, terminal text or JSON.

use std::io;

use crate::assess::Assessment;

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

/// The compiled templates.
#[derive(Debug, Default)]
pub struct Templates {}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TemplateError(String);

impl Templates {
    /// The built-in templates, with these (name, text) in place of theirs.
    pub fn new(_overrides: Vec<(String, String)>) -> Result<Self, TemplateError> {
        Ok(Self {})
    }

    /// Never fails: if a team's template does, the built-in ones are used.
    pub fn markdown(&self, _assessment: &Assessment, _setting: &Setting) -> String {
        unimplemented!()
    }
}

/// The standing comment, marked as outdated by a push whose plans are awaited. Marking twice changes nothing.
pub fn outdated(_previous: &str, _commit: &str) -> String {
    unimplemented!()
}

/// The verdict in one plain line of at most 140 characters, with no emoji.
pub fn headline(_assessment: &Assessment) -> String {
    unimplemented!()
}

/// The labels that the pull request should have, out of [`LABELS`].
pub fn labels(_assessment: &Assessment) -> Vec<&'static str> {
    unimplemented!()
}

pub const LABELS: [&str; 2] = ["plangate:destroy", "plangate:no-changes"];

/// With colour codes, which the caller's stream strips where they are unwanted.
pub fn text(_assessment: &Assessment, _setting: &Setting, _out: &mut dyn io::Write) -> io::Result<()> {
    unimplemented!()
}

pub fn json(_assessment: &Assessment, _out: &mut dyn io::Write) -> io::Result<()> {
    unimplemented!()
}

pub fn json_schema() -> schemars::Schema {
    unimplemented!()
}
