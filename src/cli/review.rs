//! `plangate review`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::input::{self, Acks, PlanArg};
use super::output::{Output, exit_code, progress};
use crate::assess::{Inputs, assess};
use crate::policy::Policies;
use crate::report::Setting;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  terraform show -json tfplan | plangate review -
  plangate review dev=dev.json prod=prod.json --source . --base ../main
  plangate review tfplan.zip --format json
  plangate review prod=plan.json --check --ack k7m2qx4vt5bnw3ra")]
pub struct Args {
    /// Plan JSON, a folder or zip of it, or - for standard input
    #[arg(value_name = "[NAME=]PLAN", required = true)]
    plans: Vec<PlanArg>,
    /// The policy. Default: .plangate.yml in --base, else in --source, else here
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The repository's tree after the change, for causes that run through locals
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The repository's tree before the change, for prevent_destroy
    #[arg(long, value_name = "DIR")]
    base: Option<PathBuf>,
    #[command(flatten)]
    acks: Acks,
    /// Exit with 1 if the gate is closed
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let policies = args.policies()?;
    let spinner = progress("Reading the plans");
    let plans = input::plans_or_error(&args.plans, &policies.in_force)?;
    spinner.set_message("Reviewing");
    let code = input::read_code(args.source.as_deref(), args.base.as_deref(), &plans, &policies.in_force)?;
    // The process is about to end, and freeing a large plan takes a tenth of the time of reading it.
    let inputs = Box::leak(Box::new(Inputs { plans, policies, code, acks: args.acks.codes(), ..Inputs::default() }));
    let assessment = Box::leak(Box::new(assess(inputs)));
    drop(spinner);
    args.output.print(assessment, &Setting::default())?;
    Ok(if args.check { exit_code(assessment.gate.verdict) } else { ExitCode::SUCCESS })
}

impl Args {
    fn policies(&self) -> anyhow::Result<Policies> {
        let folder = self.base.as_deref().or(self.source.as_deref()).unwrap_or(Path::new(""));
        let file = self.config.clone().or_else(|| input::policy_file_in(folder));
        let in_force = file.as_deref().map(input::read_policy).transpose()?.unwrap_or_default();
        let policies = Policies { in_force, ..Policies::default() };
        Ok(match (&self.config, &self.base, &self.source) {
            (None, Some(_), Some(source)) => {
                let proposed = input::policy_file_in(source).as_deref().map(input::policy_bytes).transpose()?;
                policies.proposing(proposed.as_deref())
            }
            _ => policies,
        })
    }
}
