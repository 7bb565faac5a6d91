//! How commands print an assessment, and show that they are at work.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::input::load_templates;
use crate::assess::Assessment;
use crate::gate::Verdict;
use crate::report::{self, Setting};

#[derive(Debug, clap::Args)]
pub struct Output {
    /// Default: text on a terminal, else markdown
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// A folder of templates that replace the built-in ones
    #[arg(long, value_name = "DIR", env = "PLANGATE_TEMPLATES")]
    pub templates: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Markdown,
    Text,
    Json,
}

impl Output {
    pub fn print(&self, assessment: &Assessment, setting: &Setting) -> anyhow::Result<()> {
        match self.format.unwrap_or(if io::stdout().is_terminal() { Format::Text } else { Format::Markdown }) {
            Format::Markdown => {
                let markdown = load_templates(self.templates.as_deref())?.markdown(assessment, setting);
                to_stdout(io::stdout(), |out| writeln!(out, "{}", markdown.trim_end()))
            }
            Format::Text => to_stdout(anstream::stdout(), |out| report::text(assessment, setting, out)),
            Format::Json => to_stdout(io::stdout(), |out| report::json(assessment, out)),
        }
    }
}

/// A reader that leaves early, such as `head`, is no error: the exit status must still be the verdict's.
pub fn to_stdout<W: Write>(stdout: W, write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, stdout);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(()),
    }
}

pub fn exit_code(verdict: Verdict) -> ExitCode {
    if verdict == Verdict::Passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A spinner on standard error, if that is a terminal, which goes away when dropped.
pub fn progress(doing: &'static str) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("the template is constant");
    let spinner =
        ProgressBar::new_spinner().with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
