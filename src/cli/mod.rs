//! The command line: one file a command.

mod ci;
mod doctor;
mod init;
mod input;
mod job;
mod output;
mod review;
mod scrub;
mod serve;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use crate::policy::Policy;
use crate::report;

/// The exit status for bad input or usage.
const BAD_INPUT: u8 = 2;

/// Reviews Terraform and OpenTofu plans, and blocks the merge until protected deletions are acknowledged.
#[derive(Debug, Parser)]
#[command(
    name = "plangate",
    version,
    after_help = "\
Examples:
  terraform show -json tfplan | plangate review -
  plangate review dev=dev.json prod=prod.json --check
  plangate init

Exit status: 0; 1 when the gate is closed; 2 for bad input or usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Say what plans destroy and why
    Review(review::Args),
    /// Print a plan without its secrets, safe to upload
    Scrub(scrub::Args),
    /// Receive webhooks and gate pull requests
    Serve(serve::Args),
    /// Gate one pull request from inside a CI job, with no server
    Ci(ci::Args),
    /// Before the apply, fail on any hold that nobody acknowledged
    Verify(verify::Args),
    /// Write the policy and the CI files for this repository
    Init(init::Args),
    /// Check an installation, and say how to mend it
    Doctor(doctor::Args),
    /// Print a JSON Schema
    Schema { of: SchemaOf },
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum SchemaOf {
    /// .plangate.yml
    Policy,
    /// The output of `review --format json`
    Review,
}

pub fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        // With standard error gone too, the exit status is all that is left to say.
        let _ = writeln!(anstream::stderr(), "plangate: {error:#}");
        ExitCode::from(BAD_INPUT)
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let mut printed = Vec::new();
    match command {
        Command::Review(args) => return review::run(args),
        Command::Scrub(args) => return scrub::run(args),
        Command::Serve(args) => return serve::run(args),
        Command::Ci(args) => return ci::run(args),
        Command::Verify(args) => return verify::run(args),
        Command::Init(args) => return init::run(args),
        Command::Doctor(args) => return doctor::run(args),
        Command::Schema { of } => {
            let schema = match of {
                SchemaOf::Policy => schemars::schema_for!(Policy),
                SchemaOf::Review => report::json_schema(),
            };
            writeln!(printed, "{:#}", schema.as_value())?;
        }
        Command::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "plangate", &mut printed),
    }
    output::to_stdout(io::stdout(), |out| out.write_all(&printed))?;
    Ok(ExitCode::SUCCESS)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
