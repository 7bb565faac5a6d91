//! `plangate verify`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;

use super::input::{self, Acks, PlanArg};
use super::job::{first_of, repository, say, show_warnings, summarize, variable};
use super::output::{Output, exit_code};
use crate::assess::assess;
use crate::bot::{Applied, Bot, Options, Reviewed};
use crate::forge::{self, Repo, Settings};
use crate::gate::Verdict;
use crate::policy::Policies;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  terraform plan -out tfplan
  terraform show -json tfplan | plangate verify prod=-
  terraform apply tfplan

Exit status: 0 if the plan may be applied; 1 if it has a hold that nobody acknowledged; 2 if that cannot be told.")]
pub struct Args {
    /// The plan about to be applied, under the name that it had on the pull request
    #[arg(value_name = "NAME=PLAN", required = true)]
    plans: Vec<PlanArg>,
    /// The last commit that was applied: acknowledgements on the pull requests merged since then count too
    #[arg(long, value_name = "COMMIT")]
    since: Option<String>,
    /// The commit being applied. Default: the job's
    #[arg(long, value_name = "COMMIT")]
    commit: Option<String>,
    /// OWNER/NAME, or a GitLab project's path. Default: the job's
    #[arg(long, value_name = "REPO")]
    repo: Option<String>,
    /// The policy. Default: the repository's, as it was before the change
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The repository's tree after the change. Default: read from the forge
    #[arg(long, value_name = "DIR", requires = "base")]
    source: Option<PathBuf>,
    /// The repository's tree before the change. Default: read from the forge
    #[arg(long, value_name = "DIR")]
    base: Option<PathBuf>,
    #[command(flatten)]
    acks: Acks,
    #[command(flatten)]
    output: Output,
}

#[tokio::main]
pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    show_warnings();
    let templates = input::load_templates(args.output.templates.as_deref())?;
    let in_force = args.config.as_deref().map(input::read_policy).transpose()?;
    let plans = input::readable_plans(&args.plans)?;
    let settings = Settings::for_job(&variable)?;
    let repo = Repo(repository(settings.kind, args.repo)?);
    let commit = args.commit.or_else(|| first_of(&["GITHUB_SHA", "CI_COMMIT_SHA"]));
    let applied = Applied {
        commit: commit.context("the job's environment names no commit: use --commit")?,
        // CI gives zeros, or nothing, for the commit before a branch's first.
        since: args.since.filter(|since| since.chars().any(|digit| digit != '0')),
        plans,
        policies: in_force.map(|in_force| Policies { in_force, ..Policies::default() }),
    };
    let bot = Bot::new(vec![forge::connect(&settings)?], Options::default());
    let (Reviewed { inputs, setting }, pulls) = bot.before_apply(settings.kind, &repo, &applied).await?;

    let mut inputs = Arc::unwrap_or_clone(inputs);
    inputs.acks = args.acks.codes();
    if let Some(base) = &args.base {
        inputs.code = input::read_code(args.source.as_deref(), Some(base), &inputs.plans, &inputs.policies.in_force)?;
    }
    let assessment = assess(&inputs);
    args.output.print(&assessment, &setting)?;
    summarize(&assessment, &setting, &templates);
    if assessment.gate.verdict != Verdict::Passed {
        match pulls.first() {
            Some(url) => say(format_args!("do not apply. Acknowledge on {url} and run this job again, or use --ack")),
            None => say("do not apply. No pull request brought this commit, so only --ack accepts its holds"),
        }
    }
    Ok(exit_code(assessment.gate.verdict))
}
