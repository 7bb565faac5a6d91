//! What `ci` and `verify` share: a CI job's variables, its log and its summary.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::Context;

use crate::assess::Assessment;
use crate::forge::Kind;
use crate::report::{Setting, Templates};

/// GitHub drops a summary of more than 1 MiB.
const SUMMARY_BYTES: usize = 1_000_000;

/// CI sets many variables to nothing, rather than leaving them unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn first_of(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

pub fn repository(kind: Kind, given: Option<String>) -> anyhow::Result<String> {
    let names: &[&str] = match kind {
        Kind::GitLab => &["CI_PROJECT_ID", "CI_PROJECT_PATH"],
        Kind::GitHub | Kind::Gitea => &["GITHUB_REPOSITORY"],
    };
    // A fork's pipeline runs in another project than its merge request's.
    let of_job = || variable("CI_MERGE_REQUEST_PROJECT_ID").or_else(|| first_of(names));
    given.or_else(of_job).with_context(|| format!("{} is not set: name the repository with --repo", names[0]))
}

/// Adds the report to the job's summary, where the runner keeps one.
pub fn summarize(assessment: &Assessment, setting: &Setting, templates: &Templates) {
    let Some(path) = variable("GITHUB_STEP_SUMMARY") else { return };
    let write = || {
        let mut file = OpenOptions::new().append(true).create(true).open(&path)?;
        let used = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        let setting = Setting { limit: Some(SUMMARY_BYTES.saturating_sub(used)), ..setting.clone() };
        writeln!(file, "{}", templates.markdown(assessment, &setting))
    };
    if let Err(error) = write() {
        say(format_args!("cannot write the job summary: {error}"));
    }
}

pub fn show_warnings() {
    let printer = tracing_subscriber::fmt().with_writer(std::io::stderr).with_env_filter("plangate=warn");
    printer.with_ansi(false).with_target(false).without_time().init();
}

pub fn say(message: impl std::fmt::Display) {
    // Without standard error, the exit status still tells.
    let _ = writeln!(anstream::stderr(), "plangate: {message}");
}
