//! `plangate scrub`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::input::{read_bytes, shown};
use super::output::{progress, to_stdout};
use crate::plan::{self, ReadError};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  terraform show -json tfplan | plangate scrub - > plan.json")]
pub struct Args {
    /// Plan JSON, or - for standard input
    #[arg(default_value = "-")]
    plan: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let _spinner = progress("Scrubbing");
    let bytes = read_bytes(&args.plan, plan::MOST_BYTES)?.ok_or(ReadError::TooLarge);
    let plans = bytes
        .and_then(|bytes| plan::read(&bytes))
        .with_context(|| format!("{} cannot be scrubbed", shown(&args.plan)))?;
    to_stdout(io::stdout(), |out| plans.leak().iter().try_for_each(|plan| plan::scrub(plan, out)))?;
    Ok(ExitCode::SUCCESS)
}
